//! Puts all routes together in one axum router.

use std::sync::Arc;

use axum::Router;

use crate::served_cluster::ServedCluster;
use crate::{api, health_checks, index_page, metrics, page, scrape};

pub struct RouteSettings {
    pub telemetry_path: String,
    pub serves_api: bool,
    pub serves_page: bool,
    /// The memory that the API's unfinished responses may hold together. Stalled scrapes may hold half as much again.
    pub max_response_bytes: u32,
}

/// Must be called inside a tokio runtime, because it starts the tasks that render scrapes.
pub fn router(clusters: Vec<ServedCluster>, settings: RouteSettings) -> Router {
    metrics::create_series();
    let clusters: Arc<[ServedCluster]> = clusters.into();
    let scrape_route = scrape::route(clusters.clone(), settings.max_response_bytes as usize / 2);
    // The telemetry path is matched before all others, so it may be `/`, `/ready` or a path under `/page/`.
    Router::new()
        .without_v07_checks()
        .route(&literal_pattern(&settings.telemetry_path), scrape_route)
        .fallback_service(built_in_routes(clusters, &settings))
}

fn built_in_routes(clusters: Arc<[ServedCluster]>, settings: &RouteSettings) -> Router {
    let mut router = health_checks::routes(clusters.clone());
    if settings.serves_api {
        router = router.merge(api::routes(clusters, settings.max_response_bytes));
    } else {
        router = router.merge(api::disabled_routes());
    }
    if settings.serves_page {
        router = router.merge(page::routes());
    }
    router.fallback_service(index_page::route(&settings.telemetry_path, settings.serves_api))
}

/// The pattern that matches only `path`. axum reads single braces as a parameter, and it rejects a segment that
/// starts with `:` or `*` unless the router is built `without_v07_checks`.
fn literal_pattern(path: &str) -> String {
    path.replace('{', "{{").replace('}', "}}")
}
