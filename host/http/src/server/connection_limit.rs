//! Limits the open connections, and chooses which to close when a new one arrives at the limit.
//!
//! Making the new connection wait would let idle connections and stalled readers lock out health checks and scrapes.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::timeout;

use crate::connection::{Connection, ConnectionState, Usage};
use crate::lock::lock;
use crate::metrics::EvictionReason;

/// A connection has this long to send its request and get a quick response, whatever the load.
const GRACE_PERIOD: Duration = Duration::from_millis(50);
/// Priority requests get longer, because a scrape may first have to be rendered.
const PRIORITY_GRACE_PERIOD: Duration = Duration::from_secs(1);
/// Choosing looks at every connection, so 1/N of them are closed at once, which makes room for as many new ones.
const EVICTION_BATCH_DIVISOR: usize = 16;
/// How often the connections are checked again while none of them can be closed.
const RECHECK_INTERVAL: Duration = Duration::from_millis(10);

pub struct OpenConnections {
    limit: usize,
    free_slots: Arc<Semaphore>,
    /// The key is [`key_of`] the connection. A connection is removed as soon as it is evicted to make room.
    open: Mutex<HashMap<usize, Arc<Connection>>>,
}

/// One connection's place under the limit. Dropping the slot frees the place.
pub struct Slot {
    pub connection: Arc<Connection>,
    owner: Arc<OpenConnections>,
    _permit: OwnedSemaphorePermit,
}

impl OpenConnections {
    pub fn new(limit: u32) -> Arc<Self> {
        let limit = limit as usize;
        Arc::new(Self { limit, free_slots: Arc::new(Semaphore::new(limit)), open: Mutex::default() })
    }

    /// Finds a slot for a connection that has been accepted. At the limit, other connections are closed to free one.
    pub async fn admit(self: &Arc<Self>) -> Slot {
        let permit = self.acquire_permit().await;
        let connection = Arc::new(Connection::default());
        lock(&self.open).insert(key_of(&connection), connection.clone());
        Slot { connection, owner: self.clone(), _permit: permit }
    }

    async fn acquire_permit(&self) -> OwnedSemaphorePermit {
        if let Ok(permit) = self.free_slots.clone().try_acquire_owned() {
            return permit;
        }
        loop {
            self.make_room();
            if let Ok(Ok(permit)) = timeout(RECHECK_INTERVAL, self.free_slots.clone().acquire_owned()).await {
                return permit;
            }
        }
    }

    fn make_room(&self) {
        let mut open = lock(&self.open);
        if open.len() < self.limit {
            return;
        }
        let (keys, states): (Vec<_>, Vec<_>) = open.iter().map(|(&key, connection)| (key, connection.state())).unzip();
        let batch_size = self.limit.div_ceil(EVICTION_BATCH_DIVISOR);
        for index in choose_to_evict(&states, Instant::now()).into_iter().take(batch_size) {
            if let Some(connection) = open.remove(&keys[index]) {
                connection.evict(EvictionReason::Connections);
            }
        }
    }
}

impl Drop for Slot {
    fn drop(&mut self) {
        lock(&self.owner.open).remove(&key_of(&self.connection));
    }
}

fn key_of(connection: &Arc<Connection>) -> usize {
    Arc::as_ptr(connection).addr()
}

/// The indexes of the connections that may be closed, best choice first. Stalled readers go first. Otherwise the
/// oldest connections of the most common usage go, so that a flood of one usage leaves the others alone.
fn choose_to_evict(states: &[ConnectionState], now: Instant) -> Vec<usize> {
    let stalled: Vec<usize> = (0..states.len()).filter(|&index| states[index].is_stalled(now)).collect();
    if !stalled.is_empty() {
        return stalled;
    }
    let usage = most_common_usage(states);
    let grace_period = if usage == Usage::Priority { PRIORITY_GRACE_PERIOD } else { GRACE_PERIOD };
    let mut chosen = Vec::new();
    for (index, state) in states.iter().enumerate() {
        if state.usage() == usage && now.saturating_duration_since(state.changed_at) >= grace_period {
            chosen.push(index);
        }
    }
    chosen.sort_unstable_by_key(|&index| states[index].changed_at);
    chosen
}

/// A tie goes to the less important usage, which comes later in [`Usage::ALL`].
fn most_common_usage(states: &[ConnectionState]) -> Usage {
    let count = |usage: &Usage| states.iter().filter(|state| state.usage() == *usage).count();
    Usage::ALL.into_iter().max_by_key(count).unwrap_or(Usage::Idle)
}

#[test]
fn a_flood_of_one_usage_evicts_only_its_own_connections() {
    use Usage::{Api, Idle, Priority};

    let now = Instant::now() + Duration::from_secs(60);
    let ago = |millis| now - Duration::from_millis(millis);
    let state = |usage: Usage, age_ms| {
        let mut responses = [0; 3];
        responses[usage as usize] = 1;
        ConnectionState { responses, changed_at: ago(age_ms), blocked_since: None, is_evicted: false }
    };
    let choose = |states: &[ConnectionState]| choose_to_evict(states, now);
    let scrape = ConnectionState { blocked_since: Some(ago(300)), ..state(Priority, 9_000) };

    assert_eq!(choose(&[scrape, state(Api, 5_000), state(Idle, 200), state(Idle, 300)]), [3, 2]);
    assert_eq!(choose(&[scrape, state(Api, 500), state(Api, 200), state(Idle, 900)]), [1, 2]);
    assert_eq!(choose(&[scrape, state(Idle, 10), state(Idle, 900)]), [2]);

    let stalled = ConnectionState { blocked_since: Some(ago(1_500)), ..scrape };
    assert_eq!(choose(&[state(Idle, 9_000), state(Idle, 9_000), stalled]), [2]);
}
