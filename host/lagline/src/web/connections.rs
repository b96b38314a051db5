//! The open connections, and which of them is closed when a new one arrives at the limit.
//!
//! Making the new one wait would let idle connections and stalled readers lock out health checks and scrapes.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::{Duration, Instant};

use lagline_export::{HttpLimit, count_evicted_connection};
use tokio::sync::{Notify, OwnedSemaphorePermit, Semaphore};

use super::lock;

/// A client that has taken none of its response for this long is stalled.
const STALL_TIME: Duration = Duration::from_secs(1);
/// A connection has this long to send its request and get a quick response, whatever the load.
const GRACE: Duration = Duration::from_millis(50);
/// A scrape may first have to be rendered.
const PRIORITY_GRACE: Duration = Duration::from_secs(1);
/// Choosing looks at every connection, so 1/N of them are closed at once, which makes room for as many new ones.
const EVICTION_BATCH_DIVISOR: usize = 16;
/// How often the connections are looked at again while none of them can be closed.
const RECHECK_INTERVAL: Duration = Duration::from_millis(10);

/// What a connection is being used for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Use {
    /// A scrape, or an autoscaler's request.
    Priority,
    /// Any other request to the API.
    Api,
    /// It waits for a request, or for the rest of a TLS handshake.
    Idle,
}

pub struct Connection {
    state: Mutex<State>,
    eviction: Notify,
}

#[derive(Clone, Copy)]
struct State {
    /// Unfinished responses by their [`Use`]. A client that pipelines can have more than one.
    responses: [u32; 3],
    /// When it was accepted, or a request last began or ended.
    changed_at: Instant,
    /// Since when the socket has refused to take more of a response.
    blocked_since: Option<Instant>,
    is_evicted: bool,
}

impl State {
    fn current_use(&self) -> Use {
        [Use::Priority, Use::Api].into_iter().find(|&used| self.responses[used as usize] > 0).unwrap_or(Use::Idle)
    }

    fn is_stalled(&self, now: Instant) -> bool {
        self.blocked_since.is_some_and(|since| now.saturating_duration_since(since) >= STALL_TIME)
    }
}

/// Marks a connection as in use, until it is dropped.
pub struct InUse {
    pub connection: Arc<Connection>,
    used: Use,
}

impl Connection {
    pub fn new() -> Self {
        let state = State { responses: [0; 3], changed_at: Instant::now(), blocked_since: None, is_evicted: false };
        Self { state: Mutex::new(state), eviction: Notify::new() }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        lock(&self.state)
    }

    pub fn note_request(&self) {
        self.state().changed_at = Instant::now();
    }

    pub fn note_write(&self, was_refused: bool) {
        let mut state = self.state();
        if was_refused {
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

    pub fn use_for(self: Arc<Self>, used: Use) -> InUse {
        self.state().responses[used as usize] += 1;
        InUse { connection: self, used }
    }

    /// Tells the connection's task to close it.
    pub fn evict(&self, limit: HttpLimit) {
        if !std::mem::replace(&mut self.state().is_evicted, true) {
            count_evicted_connection(limit);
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

impl Drop for InUse {
    fn drop(&mut self) {
        let mut state = self.connection.state();
        state.responses[self.used as usize] -= 1;
        state.changed_at = Instant::now();
    }
}

pub struct Connections {
    limit: usize,
    free_slots: Arc<Semaphore>,
    /// By their addresses in memory. Those that are being closed to make room are no longer here.
    open: Mutex<HashMap<usize, Arc<Connection>>>,
}

/// One connection's place under the limit. Dropping it frees the place.
pub struct Slot {
    pub connection: Arc<Connection>,
    table: Arc<Connections>,
    _permit: OwnedSemaphorePermit,
}

impl Connections {
    pub fn new(limit: u32) -> Arc<Self> {
        let limit = limit as usize;
        Arc::new(Self { limit, free_slots: Arc::new(Semaphore::new(limit)), open: Mutex::default() })
    }

    /// Finds a place for a connection that has been accepted. At the limit, it closes others for that.
    pub async fn admit(self: &Arc<Self>) -> Slot {
        let mut permit = self.free_slots.clone().try_acquire_owned().ok();
        loop {
            if let Some(permit) = permit {
                let connection = Arc::new(Connection::new());
                lock(&self.open).insert(Arc::as_ptr(&connection).addr(), connection.clone());
                return Slot { connection, table: self.clone(), _permit: permit };
            }
            self.make_room();
            let freed = tokio::time::timeout(RECHECK_INTERVAL, self.free_slots.clone().acquire_owned());
            permit = freed.await.ok().and_then(Result::ok);
        }
    }

    fn make_room(&self) {
        let mut open = lock(&self.open);
        if open.len() < self.limit {
            return;
        }
        let (addresses, states): (Vec<_>, Vec<_>) =
            open.iter().map(|(&address, connection)| (address, *connection.state())).unzip();
        let batch = self.limit.div_ceil(EVICTION_BATCH_DIVISOR);
        for at in choose_to_evict(&states, Instant::now()).into_iter().take(batch) {
            if let Some(connection) = open.remove(&addresses[at]) {
                connection.evict(HttpLimit::Connections);
            }
        }
    }
}

impl Drop for Slot {
    fn drop(&mut self) {
        lock(&self.table.open).remove(&Arc::as_ptr(&self.connection).addr());
    }
}

/// The connections that may be closed, in the order in which they should be. Stalled readers go first. Otherwise the
/// oldest of the use that holds the most connections go, so that a flood of one use leaves the others alone.
fn choose_to_evict(states: &[State], now: Instant) -> Vec<usize> {
    let stalled = Vec::from_iter((0..states.len()).filter(|&at| states[at].is_stalled(now)));
    if !stalled.is_empty() {
        return stalled;
    }
    let mut by_use = [Use::Priority, Use::Api, Use::Idle].map(|used| (used, Vec::new()));
    for (at, state) in states.iter().enumerate() {
        by_use[state.current_use() as usize].1.push(at);
    }
    // In a tie the last of them is chosen.
    let Some((used, mut chosen)) = by_use.into_iter().max_by_key(|(_, rows)| rows.len()) else { return Vec::new() };
    let grace = if used == Use::Priority { PRIORITY_GRACE } else { GRACE };
    chosen.retain(|&at| now.saturating_duration_since(states[at].changed_at) >= grace);
    chosen.sort_unstable_by_key(|&at| states[at].changed_at);
    chosen
}

#[test]
fn a_flood_of_one_use_evicts_only_its_own_connections() {
    let now = Instant::now() + Duration::from_secs(60);
    let ago = |millis| now - Duration::from_millis(millis);
    let state = |used: Use, age_ms| {
        let mut responses = [0; 3];
        responses[used as usize] = 1;
        State { responses, changed_at: ago(age_ms), blocked_since: None, is_evicted: false }
    };
    let choose = |states: &[State]| choose_to_evict(states, now);
    let scrape = State { blocked_since: Some(ago(300)), ..state(Use::Priority, 9_000) };

    assert_eq!(choose(&[scrape, state(Use::Api, 5_000), state(Use::Idle, 200), state(Use::Idle, 300)]), [3, 2]);
    assert_eq!(choose(&[scrape, state(Use::Api, 500), state(Use::Api, 200), state(Use::Idle, 900)]), [1, 2]);
    assert_eq!(choose(&[scrape, state(Use::Idle, 10), state(Use::Idle, 900)]), [2]);

    let stalled = State { blocked_since: Some(ago(1_500)), ..scrape };
    assert_eq!(choose(&[state(Use::Idle, 9_000), state(Use::Idle, 9_000), stalled]), [2]);
}
