//! Limits how many API responses are built at once, and how much memory unfinished responses hold together.

use std::sync::{Arc, Mutex, Weak};
use std::time::Duration;

use axum::http::StatusCode;
use axum::http::header::RETRY_AFTER;
use axum::response::{IntoResponse, Response};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::task::spawn_blocking;
use tokio::time::timeout;

use super::error::{ApiError, json_response};
use super::response::JsonResult;
use crate::advice;
use crate::connection::{Connection, InUse, Usage};
use crate::guarded_bytes::guarded_bytes;
use crate::lock::lock;
use crate::metrics::EvictionReason;

/// The limit for each [`Pool`]. Further requests wait.
const MAX_CONCURRENT_BUILDS: usize = 2;
/// A request that has waited this long for a thread and for memory gets a 503.
const MAX_WAIT: Duration = Duration::from_secs(10);
/// A response of up to this size fits into its socket's buffer, so it needs no memory reservation.
const SMALL_RESPONSE_BYTES: usize = 16 * 1024;
/// How often a response that waits for memory looks for stalled readers to evict.
const RECHECK_INTERVAL: Duration = Duration::from_millis(50);

/// Autoscalers' requests have threads of their own and small responses, so they never wait for the other routes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Pool {
    Scaling,
    General,
}

pub struct Capacity {
    max_bytes: u32,
    general_builds: Arc<Semaphore>,
    scaling_builds: Arc<Semaphore>,
    /// One permit for each byte.
    memory: Arc<Semaphore>,
    reservations: Mutex<Vec<Weak<Reservation>>>,
}

/// The memory of one response that has not been sent in full.
struct Reservation {
    connection: Arc<Connection>,
    _bytes: OwnedSemaphorePermit,
}

impl Capacity {
    pub fn new(max_bytes: u32) -> Self {
        Self {
            max_bytes,
            general_builds: Arc::new(Semaphore::new(MAX_CONCURRENT_BUILDS)),
            scaling_builds: Arc::new(Semaphore::new(MAX_CONCURRENT_BUILDS)),
            memory: Arc::new(Semaphore::new(max_bytes as usize)),
            reservations: Mutex::default(),
        }
    }

    /// Runs `build` on a blocking thread of `pool`, and reserves memory for the response until it has been sent.
    pub async fn run(
        &self,
        pool: Pool,
        connection: Arc<Connection>,
        build: impl FnOnce() -> JsonResult + Send + 'static,
    ) -> Response {
        let in_use = match pool {
            Pool::Scaling => connection.use_for(Usage::Priority),
            Pool::General => connection.use_for(Usage::Api),
        };
        match timeout(MAX_WAIT, self.build_response(pool, in_use, build)).await {
            Ok(result) => result.into_response(),
            Err(_) => ([(RETRY_AFTER, "1")], ApiError::unavailable(advice::API_IS_OVERLOADED)).into_response(),
        }
    }

    async fn build_response(
        &self,
        pool: Pool,
        in_use: InUse,
        build: impl FnOnce() -> JsonResult + Send + 'static,
    ) -> Result<Response, ApiError> {
        let builds = match pool {
            Pool::Scaling => &self.scaling_builds,
            Pool::General => &self.general_builds,
        };
        let permit = builds.clone().acquire_owned().await.map_err(ApiError::internal)?;
        // The permit moves to the thread, because the thread keeps working if the client disconnects. The permit then
        // lives until the response has its memory, which bounds the number of responses that wait for memory.
        let (result, _permit) = spawn_blocking(move || (build(), permit)).await.map_err(ApiError::internal)?;
        let (status, json) = match result {
            Ok(json) => (StatusCode::OK, json),
            Err(error) => (error.status, error.to_json()),
        };
        let mut reservation = None;
        if pool == Pool::General && json.len() > SMALL_RESPONSE_BYTES {
            reservation = Some(self.reserve(json.len(), in_use.connection.clone()).await?);
        }
        Ok(json_response(status, guarded_bytes(json, (in_use, reservation))))
    }

    async fn reserve(&self, bytes: usize, connection: Arc<Connection>) -> Result<Arc<Reservation>, ApiError> {
        // Only an error that quotes a long request can be over the limit.
        let bytes = bytes.min(self.max_bytes as usize) as u32;
        let mut acquire = std::pin::pin!(self.memory.clone().acquire_many_owned(bytes));
        let permit = loop {
            match timeout(RECHECK_INTERVAL, &mut acquire).await {
                Ok(permit) => break permit.map_err(ApiError::internal)?,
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
                reservation.connection.evict(EvictionReason::ResponseMemory);
            }
        }
    }
}
