//! The health checks for orchestrators and load balancers.

use std::sync::Arc;
use std::time::Instant;

use axum::Router;
use axum::extract::State;
use axum::http::StatusCode;
use axum::routing::get;
use lagline_export::catalogue::Scheme;

use crate::advice;
use crate::served_cluster::ServedCluster;

pub const LIVENESS_PATH: &str = "/healthz";
pub const READINESS_PATH: &str = "/readyz";
const KAFKA_PATH: &str = "/healthz/kafka";
const KMINION_READINESS_PATH: &str = "/ready";

/// The paths that are always served, and that the telemetry path therefore cannot be.
pub const FIXED_PATHS: [&str; 3] = [LIVENESS_PATH, READINESS_PATH, KAFKA_PATH];

pub fn routes(clusters: Arc<[ServedCluster]>) -> Router {
    let mut router = Router::new()
        .route(LIVENESS_PATH, get("ok"))
        .route(READINESS_PATH, get(check_readiness))
        .route(KAFKA_PATH, get(check_kafka));
    if clusters.iter().any(|cluster| cluster.selection.schemes.contains(&Scheme::Kminion)) {
        router = router.route(KMINION_READINESS_PATH, get(check_readiness));
    }
    router.with_state(clusters)
}

/// A replica whose data is stale is not ready, so that a load balancer sends autoscalers to another. One fresh cluster
/// is enough, since a cluster that is down for every replica must not take the other clusters out of service.
async fn check_readiness(State(clusters): State<Arc<[ServedCluster]>>) -> (StatusCode, &'static str) {
    let now = Instant::now();
    if clusters.iter().any(|cluster| cluster.feed.current().fresh_snapshot(now).is_some()) {
        (StatusCode::OK, "ok")
    } else {
        (StatusCode::SERVICE_UNAVAILABLE, advice::NOT_READY)
    }
}

async fn check_kafka(State(clusters): State<Arc<[ServedCluster]>>) -> (StatusCode, &'static str) {
    let now = Instant::now();
    if clusters.iter().all(|cluster| cluster.feed.current().is_kafka_up(now)) {
        (StatusCode::OK, "ok")
    } else {
        (StatusCode::SERVICE_UNAVAILABLE, "no broker responded in the last cycle")
    }
}
