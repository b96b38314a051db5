//! Serves the metrics.
//!
//! One task for each encoding builds the bodies. All requests that arrive while it renders share its next body, so
//! a request waits for at most two renderings, and holds no snapshot while it waits.

use std::convert::Infallible;
use std::sync::Arc;

use axum::body::{Body, Bytes};
use axum::http::header::{ACCEPT_ENCODING, CONTENT_ENCODING, CONTENT_LENGTH, CONTENT_TYPE, VARY};
use axum::http::{HeaderMap, HeaderValue, StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use lagline_export::prometheus::{self, Encoding, Scrape};
use tokio::sync::{mpsc, oneshot};

use super::connections::{Connection, Use};
use super::scrape_memory::ScrapeMemory;
use super::{Holding, Watched};

/// Further requests wait for a place in the queue.
const MAX_QUEUED: usize = 1_024;

type Reply = oneshot::Sender<Result<Arc<Scrape>, String>>;

pub struct Scrapes {
    clusters: Arc<[Watched]>,
    memory: Arc<ScrapeMemory>,
    plain: mpsc::Sender<Reply>,
    gzip: mpsc::Sender<Reply>,
}

impl Scrapes {
    pub fn start(clusters: Arc<[Watched]>, max_bytes: usize) -> Self {
        let memory = Arc::new(ScrapeMemory::new(max_bytes));
        let [plain, gzip] = [Encoding::Plain, Encoding::Gzip].map(|encoding| {
            let (queue, requests) = mpsc::channel(MAX_QUEUED);
            tokio::spawn(build_bodies(requests, clusters.clone(), memory.clone(), encoding));
            queue
        });
        Self { clusters, memory, plain, gzip }
    }

    pub async fn respond(&self, uri: &Uri, request: &HeaderMap, connection: Arc<Connection>) -> Response {
        let in_use = connection.use_for(Use::Priority);
        if uri.query().is_some_and(|query| query.split('&').any(|pair| pair.eq_ignore_ascii_case("primary=true"))) {
            for cluster in self.clusters.iter() {
                cluster.pace.note_primary_scrape();
            }
        }
        let gzip = request.get_all(ACCEPT_ENCODING).iter().filter_map(|value| value.to_str().ok()).any(accepts_gzip);
        let scrape = match next_body(if gzip { &self.gzip } else { &self.plain }).await {
            Ok(scrape) => scrape,
            Err(error) => return (StatusCode::INTERNAL_SERVER_ERROR, error).into_response(),
        };
        let mut headers = HeaderMap::new();
        headers.insert(CONTENT_TYPE, HeaderValue::from_static(prometheus::CONTENT_TYPE));
        headers.insert(CONTENT_LENGTH, scrape.body_bytes().into());
        headers.insert(VARY, ACCEPT_ENCODING.into());
        if gzip {
            headers.insert(CONTENT_ENCODING, HeaderValue::from_static("gzip"));
        }
        let reader = self.memory.add(scrape, in_use);
        let pieces = (0..reader.scrape.len()).map(move |at| {
            Ok::<_, Infallible>(Bytes::from_owner(Holding { bytes: reader.scrape[at].clone(), _held: reader.clone() }))
        });
        (headers, Body::from_stream(futures_util::stream::iter(pieces))).into_response()
    }
}

async fn next_body(queue: &mpsc::Sender<Reply>) -> Result<Arc<Scrape>, String> {
    let (reply, body) = oneshot::channel();
    // If the queue is closed, the reply is dropped, which is the error below.
    _ = queue.send(reply).await;
    body.await.map_err(|_| "the task that renders scrapes has stopped".to_owned())?
}

async fn build_bodies(
    mut requests: mpsc::Receiver<Reply>,
    clusters: Arc<[Watched]>,
    memory: Arc<ScrapeMemory>,
    encoding: Encoding,
) {
    let mut waiting = Vec::new();
    while requests.recv_many(&mut waiting, MAX_QUEUED).await > 0 {
        memory.evict_excess();
        let views = clusters.iter().map(|cluster| (cluster.source.board.view(), cluster.selection.clone())).collect();
        // In a task of its own, so that a panic fails only these requests.
        let body = match tokio::spawn(prometheus::scrape(views, encoding)).await {
            Ok(built) => built.map(Arc::new).map_err(|error| error.to_string()),
            Err(crash) => Err(crash.to_string()),
        };
        for reply in waiting.drain(..) {
            _ = reply.send(body.clone());
        }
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
