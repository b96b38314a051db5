//! The state of one client connection: what it is being used for, whether it is stalled, and whether it was evicted.

use std::convert::Infallible;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use axum::extract::FromRequestParts;
use axum::http::request::Parts;
use tokio::sync::Notify;

use crate::lock::lock;
use crate::metrics::{EvictionReason, count_eviction};

/// A client that has read none of its response for this long is stalled.
const STALL_TIME: Duration = Duration::from_secs(1);

/// The sender of a request. The listener adds it to each request's extensions.
#[derive(Clone, Default)]
pub struct Client {
    pub connection: Arc<Connection>,
    /// Whether the client presented a trusted certificate in the TLS handshake.
    pub has_certificate: bool,
}

impl<State: Sync> FromRequestParts<State> for Client {
    type Rejection = Infallible;

    /// A request that did not come through the listener gets a connection of its own, with no certificate.
    async fn from_request_parts(parts: &mut Parts, _state: &State) -> Result<Self, Infallible> {
        Ok(parts.extensions.get::<Self>().cloned().unwrap_or_default())
    }
}

/// What a connection is being used for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Usage {
    /// A scrape, or an autoscaler's request.
    Priority,
    /// Any other request to the API.
    Api,
    /// The connection waits for a request, or for the rest of a TLS handshake.
    Idle,
}

impl Usage {
    pub const ALL: [Self; 3] = [Self::Priority, Self::Api, Self::Idle];
}

pub struct Connection {
    state: Mutex<ConnectionState>,
    eviction: Notify,
}

#[derive(Clone, Copy)]
pub struct ConnectionState {
    /// The number of unfinished responses, indexed by [`Usage`]. A client that pipelines can have more than one.
    pub responses: [u32; Usage::ALL.len()],
    /// When the connection was accepted, or when a request last began or ended.
    pub changed_at: Instant,
    /// Since when the socket has been too full to take more of a response.
    pub blocked_since: Option<Instant>,
    pub is_evicted: bool,
}

impl ConnectionState {
    pub fn usage(&self) -> Usage {
        Usage::ALL.into_iter().find(|&usage| self.responses[usage as usize] > 0).unwrap_or(Usage::Idle)
    }

    pub fn is_stalled(&self, now: Instant) -> bool {
        self.blocked_since.is_some_and(|since| now.saturating_duration_since(since) >= STALL_TIME)
    }
}

impl Default for Connection {
    fn default() -> Self {
        let state =
            ConnectionState { responses: [0; 3], changed_at: Instant::now(), blocked_since: None, is_evicted: false };
        Self { state: Mutex::new(state), eviction: Notify::new() }
    }
}

impl Connection {
    pub fn state(&self) -> ConnectionState {
        *lock(&self.state)
    }

    pub fn note_request(&self) {
        lock(&self.state).changed_at = Instant::now();
    }

    pub fn note_write(&self, would_block: bool) {
        let mut state = lock(&self.state);
        if would_block {
            state.blocked_since.get_or_insert_with(Instant::now);
        } else {
            state.blocked_since = None;
        }
    }

    pub fn blocked_since(&self) -> Option<Instant> {
        self.state().blocked_since
    }

    pub fn is_stalled(&self) -> bool {
        self.state().is_stalled(Instant::now())
    }

    pub fn use_for(self: Arc<Self>, usage: Usage) -> InUse {
        lock(&self.state).responses[usage as usize] += 1;
        InUse { connection: self, usage }
    }

    /// Tells the connection's task to close the connection.
    pub fn evict(&self, reason: EvictionReason) {
        let was_evicted = std::mem::replace(&mut lock(&self.state).is_evicted, true);
        if !was_evicted {
            count_eviction(reason);
            self.eviction.notify_one();
        }
    }

    pub fn is_evicted(&self) -> bool {
        self.state().is_evicted
    }

    pub async fn until_evicted(&self) {
        self.eviction.notified().await;
    }
}

/// Counts as one unfinished response of a connection, until it is dropped.
pub struct InUse {
    pub connection: Arc<Connection>,
    usage: Usage,
}

impl Drop for InUse {
    fn drop(&mut self) {
        let mut state = lock(&self.connection.state);
        state.responses[self.usage as usize] -= 1;
        state.changed_at = Instant::now();
    }
}
