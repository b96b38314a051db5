//! What a handler gets: the path's parameters, the query, and the published data to respond from.

use std::sync::Arc;
use std::time::Instant;

use axum::extract::{FromRequestParts, Path};
use axum::http::request::Parts;
use lagline_engine::model::Snapshot;
use lagline_export::Published;
use lagline_export::views::name_in;
use serde::{Deserialize, Serialize};

use super::error::ApiError;
use super::query::Query;
use super::response::{JsonResult, Timestamped, to_json};
use crate::served_cluster::ServedCluster;

/// The parameters of a route's pattern, percent-decoded. The methods also remove the `~` that escapes a name.
#[derive(Deserialize)]
pub struct PathParameters {
    cluster: Option<String>,
    group: Option<String>,
    topic: Option<String>,
    instance: Option<String>,
    pub time: Option<String>,
    pub reset: Option<String>,
}

impl PathParameters {
    pub fn cluster(&self) -> Option<&str> {
        self.cluster.as_deref().map(name_in)
    }

    pub fn group(&self) -> Option<&str> {
        self.group.as_deref().map(name_in)
    }

    pub fn topic(&self) -> Option<&str> {
        self.topic.as_deref().map(name_in)
    }

    pub fn instance(&self) -> Option<&str> {
        self.instance.as_deref().map(name_in)
    }
}

impl<State: Send + Sync> FromRequestParts<State> for PathParameters {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, state: &State) -> Result<Self, ApiError> {
        match Path::from_request_parts(parts, state).await {
            Ok(Path(parameters)) => Ok(parameters),
            // Every parameter is an optional string, so only decoding can fail.
            Err(_) => Err(ApiError::bad_request("the path is not UTF-8")),
        }
    }
}

/// A request to a route that can cover several clusters.
pub struct GlobalRequest<'a> {
    pub clusters: &'a [ServedCluster],
    pub query: Query<'a>,
    /// The size limit of the response.
    pub max_bytes: usize,
}

/// A request to a route that covers one cluster.
pub struct ClusterRequest<'a> {
    pub cluster: &'a ServedCluster,
    /// The feed is read once, so that a cycle that ends during the request cannot make the response inconsistent.
    pub published: Arc<Published>,
    pub now: Instant,
    pub path: &'a PathParameters,
    pub query: Query<'a>,
    /// The size limit of the response.
    pub max_bytes: usize,
}

impl<'a> ClusterRequest<'a> {
    pub fn new(cluster: &'a ServedCluster, path: &'a PathParameters, query: Query<'a>, max_bytes: usize) -> Self {
        Self { cluster, published: cluster.feed.current(), now: Instant::now(), path, query, max_bytes }
    }

    pub fn fresh_snapshot(&self) -> Result<&Snapshot, ApiError> {
        match self.published.fresh_snapshot(self.now) {
            Some(fresh) => Ok(&fresh.snapshot),
            None => Err(ApiError::stale()),
        }
    }

    /// Serializes `body` with the time and the age of the snapshot.
    pub fn respond(&self, body: impl Serialize) -> JsonResult {
        let taken_at_unix_ms = self.fresh_snapshot()?.taken_at_unix_ms;
        let age = self.published.snapshot_age(self.now).unwrap_or_default();
        to_json(&Timestamped::new(body, taken_at_unix_ms, age), self.max_bytes)
    }
}
