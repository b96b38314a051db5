//! The HTTP routes. Each answers from memory.

use std::convert::Infallible;
use std::sync::Arc;

use axum::Router;
use axum::body::Body;
use axum::http::header::{ACCEPT_ENCODING, CONTENT_ENCODING, CONTENT_LENGTH, CONTENT_TYPE, VARY};
use axum::http::{HeaderMap, HeaderValue, StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use lagline_export::catalogue::Selection;
use lagline_export::prometheus::{self, Encoding};
use lagline_export::{Board, Health};

use crate::pace::Pace;

const INDEX: &str = "lagline serves /metrics, /api/v1/alerts, /healthz, /readyz and /healthz/kafka\n";

pub fn router(board: Arc<Board>, selection: Arc<Selection>, pace: Arc<Pace>) -> Router {
    let probe = |passes: fn(&Health) -> bool, otherwise: &'static str| {
        let board = board.clone();
        get(
            async move || {
                if passes(&board.view().health) { Ok("ok") } else { Err((StatusCode::SERVICE_UNAVAILABLE, otherwise)) }
            },
        )
    };
    let (board_to_scrape, board_to_list) = (board.clone(), board.clone());
    let scrape = async move |uri: Uri, headers: HeaderMap| {
        if uri.query().is_some_and(|query| query.split('&').any(|pair| pair.eq_ignore_ascii_case("primary=true"))) {
            pace.note_primary_scrape();
        }
        metrics(&board_to_scrape, &headers, selection).await
    };
    Router::new()
        .route("/", get(INDEX))
        .route("/healthz", get("ok"))
        .route("/readyz", probe(|health| health.snapshot_age.is_some(), "no snapshot has been published yet"))
        .route("/healthz/kafka", probe(|health| health.up, "no broker answered in the last cycle"))
        .route("/metrics", get(scrape))
        .route("/api/v1/alerts", get(async move || alerts(&board_to_list).await))
        .fallback((StatusCode::NOT_FOUND, INDEX))
}

async fn metrics(board: &Board, request: &HeaderMap, selection: Arc<Selection>) -> Response {
    let accepted = request.get_all(ACCEPT_ENCODING).iter().filter_map(|value| value.to_str().ok()).any(accepts_gzip);
    let encoding = if accepted { Encoding::Gzip } else { Encoding::Plain };
    let pieces = match prometheus::scrape(board.view(), encoding, selection).await {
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

async fn alerts(board: &Board) -> Response {
    let alerts = board.view().health.alerts;
    match tokio::task::spawn_blocking(move || lagline_export::alerts::listing(&alerts)).await {
        Ok(json) => ([(CONTENT_TYPE, "application/json")], json).into_response(),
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
