//! Follows the offsets topic, and answers the cycle's questions about commits from what it has read.

mod answers;
mod follow;
mod position;

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use lagline_engine::cycle;
use lagline_engine::offsets_topic::Progress;
use lagline_formats::offsets::{Filter, Table};
use tokio::sync::Notify;

pub use self::answers::FollowingClient;
use self::position::Position;

/// Clones are the same follower. It does nothing until it is [run](Self::run).
#[derive(Clone)]
pub struct Follower(Arc<Shared>);

struct Shared {
    /// How far behind it may be on a partition before that partition's groups are unknown.
    max_delay: Duration,
    max_keys: usize,
    state: Mutex<State>,
    stopped_withholding: Notify,
}

struct State {
    table: Table,
    /// By partition.
    positions: Vec<Position>,
    /// Until it first catches up, or is refused. After that, commits are asked for while it is not in use.
    withholds: bool,
    progress: Progress,
}

impl Follower {
    pub fn new(watched: cycle::Settings, max_delay: Duration) -> Self {
        let (topics, max_keys) = (watched.topics.clone(), watched.max_positions as usize);
        let filter = Filter {
            groups: Box::new(move |group| watched.watches_group(group)),
            topics: Box::new(move |topic| topics.keeps(topic)),
        };
        let state =
            State { table: Table::new(filter), positions: Vec::new(), withholds: true, progress: Progress::default() };
        Self(Arc::new(Shared { max_delay, max_keys, state: state.into(), stopped_withholding: Notify::new() }))
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.0.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Returns once, when the first snapshot can be taken.
    pub async fn until_ready(&self) {
        self.0.stopped_withholding.notified().await;
    }

    fn set_in_use(&self, in_use: bool) {
        let mut state = self.state();
        state.progress.in_use = in_use;
        if std::mem::take(&mut state.withholds) {
            self.0.stopped_withholding.notify_one();
        }
    }

    fn progress(&self) -> Progress {
        let (state, now) = (self.state(), Instant::now());
        let behind = state.positions.iter().filter(|it| !it.is_current(now, self.0.max_delay));
        Progress {
            partitions_behind: behind.count() as u32,
            unread_offsets: state.positions.iter().map(Position::unread).fold(0, u64::saturating_add),
            keys: state.table.keys() as u64,
            ..state.progress
        }
    }
}
