//! What the follower has read. The follower's tasks write this state, and the cycle reads it.

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use lagline_engine::collect::CollectorSettings;
use lagline_engine::model::offsets_topic::Progress;
use lagline_formats::offsets_topic::{Filter, Table};
use tokio::sync::Notify;

use super::partition_progress::PartitionProgress;

pub struct SharedState {
    /// How far behind the follower may be on a partition before that partition's groups are unknown.
    pub max_delay: Duration,
    pub max_keys: usize,
    state: Mutex<State>,
    became_ready: Notify,
}

pub struct State {
    pub table: Table,
    /// The list is indexed by partition number.
    pub partitions: Vec<PartitionProgress>,
    /// No snapshot is taken until the follower has first caught up or stopped. After that, commits come from
    /// OffsetFetch whenever the table is not in use.
    pub is_ready: bool,
    /// Only `in_use` and `records` are kept up to date here. [`SharedState::progress`] works out the rest.
    pub progress: Progress,
}

impl SharedState {
    pub fn new(settings: CollectorSettings, max_delay: Duration) -> Self {
        let max_keys = settings.max_positions as usize;
        let topics = settings.topics.clone();
        let filter = Filter {
            groups: Box::new(move |group| settings.watches_group(group)),
            topics: Box::new(move |topic| topics.keeps(topic)),
        };
        let state =
            State { table: Table::new(filter), partitions: Vec::new(), is_ready: false, progress: Progress::default() };
        Self { max_delay, max_keys, state: Mutex::new(state), became_ready: Notify::new() }
    }

    pub fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub async fn until_ready(&self) {
        self.became_ready.notified().await;
    }

    pub fn set_in_use(&self, in_use: bool) {
        let mut state = self.lock();
        state.progress.in_use = in_use;
        if !state.is_ready {
            state.is_ready = true;
            self.became_ready.notify_one();
        }
    }

    /// Forgets all that was read.
    pub fn reset(&self, partition_count: usize) {
        let mut state = self.lock();
        state.table.reset(partition_count);
        state.partitions = (0..partition_count).map(|_| PartitionProgress::default()).collect();
    }

    /// A partition whose leader is down does not hold up the others. Its groups are unknown instead.
    pub fn has_caught_up(&self) -> bool {
        let state = self.lock();
        state.partitions.iter().any(PartitionProgress::has_caught_up)
            && state.partitions.iter().all(|partition| partition.has_caught_up() || partition.is_unreachable)
    }

    pub fn progress(&self) -> Progress {
        let state = self.lock();
        let now = Instant::now();
        let behind = state.partitions.iter().filter(|partition| !partition.is_current(now, self.max_delay));
        Progress {
            partitions_behind: behind.count() as u32,
            unread_offsets: state.partitions.iter().map(PartitionProgress::unread_offsets).fold(0, u64::saturating_add),
            keys: state.table.keys() as u64,
            ..state.progress
        }
    }
}

impl State {
    pub fn partition_mut(&mut self, number: i32) -> Option<&mut PartitionProgress> {
        self.partitions.get_mut(usize::try_from(number).ok()?)
    }
}
