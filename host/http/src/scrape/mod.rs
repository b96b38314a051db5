//! Serves the Prometheus metrics on the telemetry path.

mod memory;
mod renderer;

use std::convert::Infallible;
use std::sync::Arc;

use axum::body::Body;
use axum::extract::State;
use axum::http::header::{ACCEPT_ENCODING, CONTENT_ENCODING, CONTENT_LENGTH, CONTENT_TYPE, VARY};
use axum::http::{HeaderMap, HeaderValue, StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use axum::routing::{MethodRouter, get};
use lagline_engine::collect::Scrape;
use lagline_export::prometheus::{self, Encoding};

use self::memory::{Reader, ScrapeMemory};
use self::renderer::Renderer;
use crate::connection::{Client, Usage};
use crate::guarded_bytes::guarded_bytes;
use crate::served_cluster::ServedCluster;

struct ScrapeState {
    clusters: Arc<[ServedCluster]>,
    memory: Arc<ScrapeMemory>,
    plain_renderer: Renderer,
    gzip_renderer: Renderer,
}

/// Stalled scrapes may hold `max_bytes` of memory together.
pub fn route(clusters: Arc<[ServedCluster]>, max_bytes: usize) -> MethodRouter {
    let memory = Arc::new(ScrapeMemory::new(max_bytes));
    let plain_renderer = Renderer::start(clusters.clone(), memory.clone(), Encoding::Plain);
    let gzip_renderer = Renderer::start(clusters.clone(), memory.clone(), Encoding::Gzip);
    get(respond).with_state(Arc::new(ScrapeState { clusters, memory, plain_renderer, gzip_renderer }))
}

async fn respond(State(state): State<Arc<ScrapeState>>, client: Client, uri: Uri, headers: HeaderMap) -> Response {
    let in_use = client.connection.use_for(Usage::Priority);
    let kind = if is_primary(&uri) { Scrape::Primary } else { Scrape::Plain };
    for cluster in state.clusters.iter() {
        cluster.hints.note_scrape(kind);
    }
    let uses_gzip = headers.get_all(ACCEPT_ENCODING).iter().any(|value| value.to_str().is_ok_and(accepts_gzip));
    let renderer = if uses_gzip { &state.gzip_renderer } else { &state.plain_renderer };
    match renderer.next_scrape().await {
        Ok(scrape) => response(state.memory.add(scrape, in_use), uses_gzip),
        Err(error) => (StatusCode::INTERNAL_SERVER_ERROR, error.to_string()).into_response(),
    }
}

fn response(reader: Arc<Reader>, uses_gzip: bool) -> Response {
    let mut headers = HeaderMap::new();
    headers.insert(CONTENT_TYPE, HeaderValue::from_static(prometheus::CONTENT_TYPE));
    headers.insert(CONTENT_LENGTH, reader.scrape.body_bytes().into());
    headers.insert(VARY, ACCEPT_ENCODING.into());
    if uses_gzip {
        headers.insert(CONTENT_ENCODING, HeaderValue::from_static("gzip"));
    }
    let pieces = (0..reader.scrape.len())
        .map(move |index| Ok::<_, Infallible>(guarded_bytes(reader.scrape[index].clone(), reader.clone())));
    (headers, Body::from_stream(futures_util::stream::iter(pieces))).into_response()
}

fn is_primary(uri: &Uri) -> bool {
    uri.query().unwrap_or_default().split('&').any(|pair| pair.eq_ignore_ascii_case("primary=true"))
}

fn accepts_gzip(accept_encoding: &str) -> bool {
    accept_encoding.split(',').any(|coding| {
        let mut parts = coding.split(';').map(str::trim);
        let is_gzip = parts.next().is_some_and(|name| name.eq_ignore_ascii_case("gzip"));
        is_gzip && !parts.any(is_zero_weight)
    })
}

fn is_zero_weight(parameter: &str) -> bool {
    parameter.strip_prefix("q=").is_some_and(|weight| weight.parse() == Ok(0.0))
}

#[test]
fn gzip_is_used_only_when_the_client_accepts_it() {
    assert!(["gzip", "zstd, GZIP", "br;q=1.0, gzip;q=0.5"].into_iter().all(accepts_gzip));
    assert!(!["", "identity", "gzip;q=0", "gzip; q=0.0, br", "gzipped"].into_iter().any(accepts_gzip));
}
