//! Which route serves a path: the metrics, a health check, the page or the index page.

mod common;

use std::sync::Arc;
use std::time::Instant;

use axum::Router;
use axum::http::header::CONTENT_TYPE;
use lagline_engine::sim;
use lagline_export::catalogue::{Scheme, Selection};
use lagline_export::prometheus;
use lagline_http::{RouteSettings, ServedCluster, router};

use self::common::{MINUTE, cluster, default_settings, get, published};

fn serve(settings: RouteSettings, scheme: Scheme, cycle_began: Instant) -> Router {
    let selection = Arc::new(Selection { schemes: vec![scheme], ..Selection::default() });
    let cluster = cluster("default", published(sim::snapshot(|_| {}), cycle_began));
    router(vec![ServedCluster { selection, ..cluster }], settings)
}

async fn serves_metrics(router: &Router, path: &str) -> bool {
    get(router, path).await.headers().get(CONTENT_TYPE).is_some_and(|value| value == prometheus::CONTENT_TYPE)
}

async fn serves_index_page(router: &Router, path: &str) -> bool {
    let response = get(router, path).await;
    response.status() == 200 && response.body().contains("<a href=\"/healthz\">")
}

#[tokio::test]
async fn any_telemetry_path_is_matched_literally_and_before_other_routes() {
    let paths = [
        "/",
        "//",
        "/ready",
        "/page/x",
        "/page/main.js",
        "/api/",
        "/api/v1",
        "/api/metrics",
        "/metrics/",
        "/healthz/",
        "/:name",
        "/*",
        "/*rest",
        "/{",
        "/}",
        "/{}",
        "/}{",
        "/{name}",
        "/{{name}}",
        "/{*rest}",
        "/a/{b}/{{{c",
        "/%ff",
    ];
    for path in paths {
        let settings = RouteSettings { telemetry_path: path.to_owned(), ..default_settings() };
        let router = serve(settings, Scheme::Kminion, Instant::now());
        assert!(serves_metrics(&router, path).await, "{path}");
        assert!(serves_index_page(&router, "/other").await, "{path}");
        assert!(!serves_metrics(&router, &format!("{path}x")).await, "{path}");
        assert_eq!(get(&router, "/healthz").await.body(), "ok", "{path}");
        assert_eq!(get(&router, "/api/v1/groups").await.status(), 200, "{path}");
    }
}

#[tokio::test]
async fn the_eviction_counters_start_at_zero() {
    let metrics = get(&serve(default_settings(), Scheme::Kminion, Instant::now()), "/metrics").await.into_body();
    for limit in ["connections", "response_memory"] {
        assert!(metrics.contains(&format!("lagline_http_connections_evicted_total{{limit=\"{limit}\"}} 0\n")));
    }
}

#[tokio::test]
async fn unknown_paths_get_the_index_page_except_under_api() {
    let router = serve(default_settings(), Scheme::Koffset, Instant::now());
    for path in ["/other", "/ready", "/page/", "/page/index.html", "/page/missing.js", "/api", "/%ff"] {
        assert!(serves_index_page(&router, path).await, "{path}");
    }
    for path in ["/api/", "/api/v1", "/api/v2/groups"] {
        assert_eq!(get(&router, path).await.status(), 404, "{path}");
    }
    assert!(get(&router, "/").await.body().contains("main.js"));
    assert_eq!(get(&router, "/page/style.css").await.headers()[CONTENT_TYPE], "text/css; charset=utf-8");
}

#[tokio::test]
async fn the_api_and_the_page_can_be_turned_off() {
    let settings = RouteSettings { serves_api: false, serves_page: false, ..default_settings() };
    let router = serve(settings, Scheme::Koffset, Instant::now());
    for path in ["/api/v1/", "/api/v1/groups", "/api/v1/groups/%ff"] {
        let response = get(&router, path).await;
        assert!(response.status() == 404 && response.body().contains("--web.api=true"), "{path}");
    }
    assert!(serves_index_page(&router, "/").await);
    assert!(serves_index_page(&router, "/page/main.js").await);
}

#[tokio::test]
async fn a_stale_snapshot_fails_readiness_but_not_liveness() {
    let fresh = serve(default_settings(), Scheme::Kminion, Instant::now());
    let stale = serve(default_settings(), Scheme::Kminion, Instant::now() - 2 * MINUTE);
    for (path, status_when_stale) in [("/healthz", 200), ("/readyz", 503), ("/ready", 503)] {
        assert_eq!(get(&fresh, path).await.body(), "ok", "{path}");
        assert_eq!(get(&stale, path).await.status(), status_when_stale, "{path}");
    }
}
