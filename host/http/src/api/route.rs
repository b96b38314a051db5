//! The definition of one API route, from which both the router and the OpenAPI document are built.

use schemars::{JsonSchema, Schema, SchemaGenerator};

use super::capacity::Pool;
use super::query::Parameter;
use super::request::{ClusterRequest, GlobalRequest};
use super::response::JsonResult;

pub const PREFIX: &str = "/api/v1/";

pub struct Route {
    /// The path after [`PREFIX`]. axum and OpenAPI both write a parameter as `{name}`.
    pub pattern: &'static str,
    pub summary: &'static str,
    pub query: &'static [Parameter],
    /// Only lists reject unknown query parameters. On other routes a client may add its own, as autoscalers do.
    pub rejects_unknown_parameters: bool,
    pub pool: Pool,
    pub response_schema: fn(&mut SchemaGenerator) -> Schema,
    pub handler: Handler,
}

#[derive(Clone, Copy)]
pub enum Handler {
    /// The OpenAPI document. The router calls its generator, because the generator reads the route table.
    OpenApi,
    /// The route covers all clusters.
    AllClusters(fn(&GlobalRequest) -> JsonResult),
    /// The route covers all clusters, or one cluster under `clusters/{cluster}/`.
    AllClustersOrOne(fn(&GlobalRequest) -> JsonResult),
    /// The route is under `clusters/{cluster}/`, which may be left out if there is only one cluster.
    OneCluster(fn(&ClusterRequest) -> JsonResult),
}

impl Route {
    pub const fn new<Body: JsonSchema>(pattern: &'static str, summary: &'static str, handler: Handler) -> Self {
        Self {
            pattern,
            summary,
            query: &[],
            rejects_unknown_parameters: false,
            pool: Pool::General,
            response_schema: SchemaGenerator::subschema_for::<Body>,
            handler,
        }
    }

    pub const fn with_query(self, query: &'static [Parameter]) -> Self {
        Self { query, ..self }
    }

    pub const fn with_strict_query(self, query: &'static [Parameter]) -> Self {
        Self { query, rejects_unknown_parameters: true, ..self }
    }

    /// The route's pattern, and its form under `clusters/{cluster}/` if it has one.
    pub fn patterns(&self) -> Vec<String> {
        let mut patterns = vec![self.pattern.to_owned()];
        if matches!(self.handler, Handler::AllClustersOrOne(_) | Handler::OneCluster(_)) {
            patterns.push(format!("clusters/{{cluster}}/{}", self.pattern));
        }
        patterns
    }
}
