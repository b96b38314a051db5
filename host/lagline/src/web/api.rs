//! Serves the JSON API, with a bound on the memory that its unfinished responses hold together.
//!
//! Autoscalers' requests have threads of their own and small responses, so they never wait for the other routes.

use std::sync::{Arc, Mutex, Weak};
use std::time::Duration;

use axum::body::Bytes;
use axum::http::header::{CACHE_CONTROL, CONTENT_TYPE, RETRY_AFTER, X_CONTENT_TYPE_OPTIONS};
use axum::http::{StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use lagline_export::HttpLimit;
use lagline_export::api::{self, Answer, Source};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::timeout;

use super::connections::{Connection, InUse, Use};
use super::{Holding, lock};

/// For autoscalers' requests, and again for all others. Further requests wait.
const MAX_BUILT_AT_ONCE: usize = 2;
/// A request that has waited this long for its turn and for memory is refused.
const MAX_WAIT: Duration = Duration::from_secs(10);
/// A response of up to this size fits into its socket's buffer, so it needs no share of the memory.
const SMALL_BYTES: usize = 16 * 1024;
/// How often a response that waits for memory looks for stalled readers.
const RECHECK_INTERVAL: Duration = Duration::from_millis(50);

pub struct Api {
    sources: Arc<[Source]>,
    max_bytes: u32,
    turns: Arc<Semaphore>,
    scaling_turns: Arc<Semaphore>,
    /// One permit for each byte.
    memory: Arc<Semaphore>,
    reservations: Mutex<Vec<Weak<Reservation>>>,
}

/// The memory of one response that has not been sent in full.
struct Reservation {
    connection: Arc<Connection>,
    _bytes: OwnedSemaphorePermit,
}

impl Api {
    pub fn new(sources: Arc<[Source]>, max_bytes: u32) -> Self {
        let semaphore = |permits| Arc::new(Semaphore::new(permits));
        Self {
            sources,
            max_bytes,
            turns: semaphore(MAX_BUILT_AT_ONCE),
            scaling_turns: semaphore(MAX_BUILT_AT_ONCE),
            memory: semaphore(max_bytes as usize),
            reservations: Mutex::default(),
        }
    }

    /// The path of `uri` must start with [`api::PREFIX`].
    pub async fn respond(&self, uri: Uri, connection: Arc<Connection>) -> Response {
        let is_scaling = api::is_scaling(&uri.path()[api::PREFIX.len()..]);
        let in_use = connection.use_for(if is_scaling { Use::Priority } else { Use::Api });
        match timeout(MAX_WAIT, self.build(uri, is_scaling, in_use)).await {
            Ok(Ok(response)) => response,
            Ok(Err(crash)) => error(StatusCode::INTERNAL_SERVER_ERROR, &crash.to_string()),
            Err(_) => {
                let advice = "the API is overloaded, or slow clients hold all of --web.max-response-memory: try again";
                ([(RETRY_AFTER, "1")], error(StatusCode::SERVICE_UNAVAILABLE, advice)).into_response()
            }
        }
    }

    async fn build(&self, uri: Uri, is_scaling: bool, in_use: InUse) -> anyhow::Result<Response> {
        let turns = if is_scaling { &self.scaling_turns } else { &self.turns };
        let turn = turns.clone().acquire_owned().await?;
        let sources = self.sources.clone();
        let max_bytes = self.max_bytes as usize;
        // The turn goes with the work, since a client that leaves does not stop that.
        let work = tokio::task::spawn_blocking(move || {
            let path = &uri.path()[api::PREFIX.len()..];
            (api::answer(&sources, path, uri.query().unwrap_or_default(), max_bytes), turn)
        });
        // The turn is kept until the response has its memory, which bounds the responses that wait for some.
        let (Answer { status, json }, _turn) = work.await?;
        let mut reservation = None;
        if !is_scaling && json.len() > SMALL_BYTES {
            reservation = Some(self.reserve(json.len(), in_use.connection.clone()).await?);
        }
        Ok(response(status, Bytes::from_owner(Holding { bytes: json, _held: (in_use, reservation) })))
    }

    async fn reserve(&self, bytes: usize, connection: Arc<Connection>) -> anyhow::Result<Arc<Reservation>> {
        // Only an error that quotes a long request can be over the limit.
        let bytes = bytes.min(self.max_bytes as usize) as u32;
        let mut acquire = std::pin::pin!(self.memory.clone().acquire_many_owned(bytes));
        let permit = loop {
            match timeout(RECHECK_INTERVAL, &mut acquire).await {
                Ok(permit) => break permit?,
                Err(_) => self.evict_stalled_readers(),
            }
        };
        let reservation = Arc::new(Reservation { connection, _bytes: permit });
        let mut reservations = lock(&self.reservations);
        reservations.retain(|earlier| earlier.strong_count() > 0);
        reservations.push(Arc::downgrade(&reservation));
        Ok(reservation)
    }

    fn evict_stalled_readers(&self) {
        for reservation in lock(&self.reservations).iter().filter_map(Weak::upgrade) {
            if reservation.connection.is_stalled() {
                reservation.connection.evict(HttpLimit::ResponseMemory);
            }
        }
    }
}

pub fn error(status: StatusCode, message: &str) -> Response {
    response(status, Answer::error(status, message).json.into())
}

fn response(status: StatusCode, json: Bytes) -> Response {
    let headers =
        [(CONTENT_TYPE, "application/json"), (CACHE_CONTROL, "no-store"), (X_CONTENT_TYPE_OPTIONS, "nosniff")];
    (status, headers, json).into_response()
}
