//! The HTTP routes. Each answers from memory.

use std::convert::Infallible;
use std::sync::Arc;

use axum::Router;
use axum::body::Body;
use axum::extract::State;
use axum::http::header::{
    ACCEPT_ENCODING, CACHE_CONTROL, CONTENT_ENCODING, CONTENT_LENGTH, CONTENT_TYPE, VARY, X_CONTENT_TYPE_OPTIONS,
};
use axum::http::{HeaderMap, HeaderValue, StatusCode, Uri};
use axum::response::{Html, IntoResponse, Response};
use axum::routing::get;
use lagline_export::api;
use lagline_export::catalogue::{Scheme, Selection};
use lagline_export::prometheus::{self, Encoding};
use tokio::sync::Semaphore;

use super::page;
use crate::pace::Pace;

/// Of the API. Further requests wait.
const MAX_ANSWERS_AT_ONCE: usize = 4;
pub const FIXED_PATHS: [&str; 3] = ["/healthz", "/readyz", "/healthz/kafka"];

/// What the routes know of one cluster.
#[derive(Clone)]
pub struct Watched {
    pub source: api::Source,
    pub selection: Arc<Selection>,
    pub pace: Arc<Pace>,
}

type Clusters = State<Arc<[Watched]>>;

pub fn router(clusters: Arc<[Watched]>, telemetry_path: String, serves_page: bool) -> Router {
    let sources: Arc<[_]> = clusters.iter().map(|it| it.source.clone()).collect();
    let kafka_is_up = async |State(clusters): Clusters| {
        probe(clusters.iter().all(|it| it.source.board.view().health.up), "no broker answered in the last cycle")
    };
    // The operator's path is only compared, since the router would take parts of it for patterns.
    let any_other = async move |State(clusters): Clusters, uri: Uri, headers: HeaderMap| match uri.path() {
        path if path == telemetry_path => metrics(&clusters, &uri, &headers).await,
        "/ready" if clusters.iter().any(|it| it.selection.schemes.contains(&Scheme::Kminion)) => {
            readiness(&clusters).into_response()
        }
        path if path.starts_with(api::PREFIX) => json(sources, uri).await,
        path if serves_page && let Some(file) = page::file(path) => file,
        path if path.starts_with("/api/") => StatusCode::NOT_FOUND.into_response(),
        // As kafka_exporter does, whose users' probes may ask for any path.
        _ => index(&telemetry_path).into_response(),
    };
    let [healthz, readyz, kafka] = FIXED_PATHS;
    Router::new()
        .route(healthz, get("ok"))
        .route(readyz, get(async |State(clusters): Clusters| readiness(&clusters)))
        .route(kafka, get(kafka_is_up))
        .fallback(get(any_other))
        .with_state(clusters)
}

/// One cluster that is down must not take the others' metrics out of service.
fn readiness(clusters: &[Watched]) -> (StatusCode, &'static str) {
    probe(
        clusters.iter().any(|it| it.source.board.view().health.snapshot_age.is_some()),
        "no snapshot has been published yet",
    )
}

fn probe(passes: bool, otherwise: &'static str) -> (StatusCode, &'static str) {
    if passes { (StatusCode::OK, "ok") } else { (StatusCode::SERVICE_UNAVAILABLE, otherwise) }
}

fn index(telemetry_path: &str) -> Html<String> {
    let link = |path: &str| {
        let path = path.replace('&', "&amp;").replace('<', "&lt;").replace('"', "&quot;");
        format!("<li><a href=\"{path}\">{path}</a>\n")
    };
    let links: String = [telemetry_path, "/api/v1/openapi.json"].into_iter().chain(FIXED_PATHS).map(link).collect();
    Html(format!("<!doctype html>\n<title>lagline</title>\n<h1>lagline</h1>\n<ul>\n{links}</ul>\n"))
}

async fn metrics(clusters: &[Watched], uri: &Uri, request: &HeaderMap) -> Response {
    if uri.query().is_some_and(|query| query.split('&').any(|pair| pair.eq_ignore_ascii_case("primary=true"))) {
        clusters.iter().for_each(|cluster| cluster.pace.note_primary_scrape());
    }
    let accepted = request.get_all(ACCEPT_ENCODING).iter().filter_map(|value| value.to_str().ok()).any(accepts_gzip);
    let encoding = if accepted { Encoding::Gzip } else { Encoding::Plain };
    let views = clusters.iter().map(|it| (it.source.board.view(), it.selection.clone())).collect();
    let pieces = match prometheus::scrape(views, encoding).await {
        Ok(pieces) => pieces,
        Err(error) => return (StatusCode::INTERNAL_SERVER_ERROR, error.to_string()).into_response(),
    };
    let mut headers = HeaderMap::new();
    headers.insert(CONTENT_TYPE, HeaderValue::from_static(prometheus::CONTENT_TYPE));
    headers.insert(CONTENT_LENGTH, pieces.iter().map(|piece| piece.len()).sum::<usize>().into());
    headers.insert(VARY, ACCEPT_ENCODING.into());
    if accepted {
        headers.insert(CONTENT_ENCODING, HeaderValue::from_static("gzip"));
    }
    (headers, Body::from_stream(futures_util::stream::iter(pieces.into_iter().map(Ok::<_, Infallible>))))
        .into_response()
}

async fn json(sources: Arc<[api::Source]>, uri: Uri) -> Response {
    static TURNS: Semaphore = Semaphore::const_new(MAX_ANSWERS_AT_ONCE);
    let turn = TURNS.acquire().await;
    let answer = tokio::task::spawn_blocking(move || {
        // It is held here, since a client that leaves does not stop the work.
        let _turn = turn;
        api::answer(&sources, &uri.path()[api::PREFIX.len()..], uri.query().unwrap_or_default())
    });
    let headers =
        [(CONTENT_TYPE, "application/json"), (CACHE_CONTROL, "no-store"), (X_CONTENT_TYPE_OPTIONS, "nosniff")];
    match answer.await {
        Ok(api::Answer { status, json }) => (status, headers, json).into_response(),
        Err(error) => (StatusCode::INTERNAL_SERVER_ERROR, error.to_string()).into_response(),
    }
}

fn accepts_gzip(header: &str) -> bool {
    header.split(',').any(|choice| {
        let mut parts = choice.split(';').map(str::trim);
        let refused = |parameter: &str| parameter.strip_prefix("q=").is_some_and(|weight| weight.parse() == Ok(0.0));
        parts.next().is_some_and(|name| name.eq_ignore_ascii_case("gzip")) && !parts.any(refused)
    })
}

#[test]
fn gzip_is_used_only_when_asked_for() {
    assert!(["gzip", "zstd, GZIP", "br;q=1.0, gzip;q=0.5"].into_iter().all(accepts_gzip));
    assert!(!["", "identity", "gzip;q=0", "gzip; q=0.0, br", "gzipped"].into_iter().any(accepts_gzip));
}
