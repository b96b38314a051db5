//! Registers the API's routes with axum, and runs a route's handler for each request.

use std::sync::Arc;

use axum::Router;
use axum::extract::{RawQuery, State};
use axum::response::Response;
use axum::routing::{MethodRouter, get};

use super::capacity::Capacity;
use super::error::ApiError;
use super::openapi;
use super::query::Query;
use super::request::{ClusterRequest, GlobalRequest, PathParameters};
use super::response::{JsonResult, to_json};
use super::route::{Handler, PREFIX, Route};
use super::route_table::ROUTES;
use crate::advice;
use crate::connection::Client;
use crate::served_cluster::ServedCluster;

/// Together these patterns match every path under [`PREFIX`].
const ANY_PATH: [&str; 2] = ["", "{*rest}"];
/// Together these patterns match every path that names a cluster.
const ANY_CLUSTER_PATH: [&str; 3] = ["clusters/{cluster}", "clusters/{cluster}/", "clusters/{cluster}/{*rest}"];

struct Api {
    clusters: Arc<[ServedCluster]>,
    capacity: Capacity,
    max_response_bytes: usize,
}

pub fn routes(clusters: Arc<[ServedCluster]>, max_response_bytes: u32) -> Router {
    let mut router = Router::new();
    for route in ROUTES {
        for pattern in route.patterns() {
            router = router.route(&format!("{PREFIX}{pattern}"), method_router(route));
            router = router.route(&format!("{PREFIX}{pattern}/"), method_router(route));
        }
    }
    for pattern in ANY_PATH.into_iter().chain(ANY_CLUSTER_PATH) {
        router = router.route(&format!("{PREFIX}{pattern}"), get(unknown_route));
    }
    let capacity = Capacity::new(max_response_bytes);
    router.with_state(Arc::new(Api { clusters, capacity, max_response_bytes: max_response_bytes as usize }))
}

/// The routes that stand in for the API while it is turned off.
pub fn disabled_routes() -> Router {
    let mut router = Router::new();
    for pattern in ANY_PATH {
        router = router.route(&format!("{PREFIX}{pattern}"), get(async || ApiError::not_found(advice::API_IS_OFF)));
    }
    router
}

fn method_router(route: &'static Route) -> MethodRouter<Arc<Api>> {
    get(move |state, client, path, query| respond(route, state, client, path, query))
}

async fn respond(
    route: &'static Route,
    State(api): State<Arc<Api>>,
    client: Client,
    path: PathParameters,
    RawQuery(query): RawQuery,
) -> Response {
    let build = {
        let api = api.clone();
        move || api.call_handler(route, &path, query.as_deref().unwrap_or_default())
    };
    api.capacity.run(route.pool, client.connection, build).await
}

async fn unknown_route(State(api): State<Arc<Api>>, path: PathParameters) -> ApiError {
    match api.select_cluster(&path) {
        Ok(_) => ApiError::not_found("there is no such route: see /api/v1/openapi.json"),
        Err(error) => error,
    }
}

impl Api {
    /// A handler can take milliseconds, so this must run on a blocking thread.
    fn call_handler(&self, route: &Route, path: &PathParameters, query: &str) -> JsonResult {
        let max_bytes = self.max_response_bytes;
        match route.handler {
            Handler::OpenApi => to_json(&openapi::document(), max_bytes),
            Handler::AllClusters(handler) | Handler::AllClustersOrOne(handler) => {
                let clusters = match path.cluster() {
                    Some(_) => std::slice::from_ref(self.select_cluster(path)?),
                    None => &self.clusters[..],
                };
                handler(&GlobalRequest { clusters, query: parse_query(route, query)?, max_bytes })
            }
            Handler::OneCluster(handler) => {
                let cluster = self.select_cluster(path)?;
                handler(&ClusterRequest::new(cluster, path, parse_query(route, query)?, max_bytes))
            }
        }
    }

    /// The cluster that the path names. The path may leave the name out if there is only one cluster.
    fn select_cluster(&self, path: &PathParameters) -> Result<&ServedCluster, ApiError> {
        match (path.cluster(), &self.clusters[..]) {
            (Some(name), clusters) => {
                let cluster = clusters.iter().find(|cluster| cluster.name == name);
                cluster.ok_or_else(|| ApiError::not_found("there is no such cluster: see /api/v1/clusters"))
            }
            (None, [only_cluster]) => Ok(only_cluster),
            (None, _) => Err(ApiError::not_found("there are several clusters: put /clusters/{cluster} after /api/v1")),
        }
    }
}

fn parse_query<'a>(route: &Route, text: &'a str) -> Result<Query<'a>, ApiError> {
    let query = Query::parse(text);
    if route.rejects_unknown_parameters {
        query.check_names(route.query)?;
    }
    Ok(query)
}
