//! Everything that a recommendation for one group depends on, apart from the request.

use std::sync::Arc;

use super::busy_members::Activity;
use super::consumer_watch::FailedSize;
use super::subscription_load::Backlog;

#[derive(Debug)]
pub(super) struct Situation {
    pub topics: Vec<TopicWork>,
    pub sharing: Sharing,
    pub members: u32,
    pub activity: Activity,
    /// The offsets a second that one consumer can read.
    pub throughput: Option<f32>,
    pub is_throughput_recent: bool,
    pub failed: Option<FailedSize>,
    /// How many rate windows have passed since the group last rebalanced.
    pub steady_windows: f32,
    /// How many rate windows have passed since a member was last busy.
    pub windows_kept_up: f32,
    pub lag_seconds: Option<f64>,
}

#[derive(Debug)]
pub(super) struct TopicWork {
    /// The produce rate of each partition, if all are known.
    pub inputs: Option<Arc<[f32]>>,
    pub recent_rise: f32,
    pub backlogs: Option<Arc<[Backlog]>>,
}

/// How a group's assignor shares the partitions among the members.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Sharing {
    /// Each topic is shared out by itself, as by the `range` assignor.
    EachTopic,
    #[default]
    AllTopics,
    /// The members of a share group share each partition's records.
    Records,
}
