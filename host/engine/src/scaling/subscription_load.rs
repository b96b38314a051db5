//! Sums up the work that one group has left on one topic.

use std::sync::Arc;

use super::consumer_watch::ConsumerWatch;
use crate::model::{Bounds, Lag, Position, Status, Subscription};

#[derive(Debug, Default)]
pub(super) struct SubscriptionLoad {
    pub topic: u32,
    /// Every position was read.
    pub is_complete: bool,
    pub is_abandoned: bool,
    /// The sum of the committed offsets when they were last all read. `None` if the group has no commit on the topic.
    pub commit_sum: Option<u64>,
    pub unread: u64,
    /// The most unread offsets on one partition.
    pub worst_unread: u64,
    pub lag_seconds: Option<f64>,
    pub uncommitted_partitions: u32,
    /// How many partitions have no valid commit, so that a consumer would apply its reset policy.
    pub partitions_to_reset: u32,
    /// How many offsets those partitions hold.
    pub offsets_to_reset: Option<u64>,
    pub assigned_members: Option<u32>,
    /// The backlog on each partition. `None` unless the group has members and is behind.
    pub backlogs: Option<Arc<[Backlog]>>,
    /// Watches the consumers on this topic alone. If the group has no other topic, its own watch serves instead.
    pub watch: ConsumerWatch,
}

/// The offsets that wait on one partition.
#[derive(Clone, Copy, Debug)]
pub(super) struct Backlog {
    pub offsets: f32,
    /// The index of the partition's owner among the group's members. The members of a share group count as one.
    pub owner: Option<u16>,
    pub kind: BacklogKind,
    /// The partition has no valid commit, and `offsets` is all that it holds.
    pub needs_reset: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum BacklogKind {
    /// The owner is busy, or there is none. Only this kind is drained sooner by more consumers.
    Work,
    /// The owner keeps pace, and has yet to commit these offsets.
    Uncommitted,
    /// The commit stands still, although the owner has time to spare.
    Stuck,
    /// An open transaction holds the offsets back.
    Blocked,
}

impl SubscriptionLoad {
    /// Add each position next, and then call [`Self::finish`].
    pub fn new(subscription: &Subscription) -> Self {
        Self {
            topic: subscription.topic,
            is_complete: subscription.totals.complete(),
            is_abandoned: subscription.trend.status == Status::Abandoned,
            commit_sum: subscription.totals.partial_commit_sum(),
            lag_seconds: subscription.trend.time_lag.map(|lag| lag.seconds),
            uncommitted_partitions: subscription.totals.uncommitted_partitions(),
            offsets_to_reset: Some(0),
            assigned_members: subscription.assigned.map(|assigned| assigned.members),
            ..Self::default()
        }
    }

    /// The load on a topic where the group has neither a commit nor an assignment.
    pub fn without_commits(topic: u32, partitions: u32, visible_offsets: Option<u64>) -> Self {
        Self {
            topic,
            is_complete: true,
            uncommitted_partitions: partitions,
            partitions_to_reset: partitions,
            offsets_to_reset: visible_offsets,
            assigned_members: Some(0),
            ..Self::default()
        }
    }

    /// This function is always inlined, so that only the position's fields that it uses are unpacked.
    #[inline(always)]
    pub fn add_position(&mut self, position: &Position, bounds: &Bounds) {
        let unread = position.unread(bounds).unwrap_or(0);
        self.unread = self.unread.saturating_add(unread);
        self.worst_unread = self.worst_unread.max(unread);
        if self.is_abandoned {
            self.is_abandoned = position.commit.is_none() || position.trend.status == Status::Abandoned;
        }
        if needs_reset(position, bounds) {
            self.partitions_to_reset += 1;
            self.offsets_to_reset = match (self.offsets_to_reset, bounds.visible_offsets()) {
                (Some(sum), Some(offsets)) => Some(sum.saturating_add(offsets)),
                _ => None,
            };
        }
    }

    /// `earlier` is the same subscription's load in the last cycle.
    pub fn finish(&mut self, earlier: Option<&Self>) {
        let earlier_commit_sum = earlier.and_then(|earlier| earlier.commit_sum);
        // An empty group has no abandoned status, but scaling a group to zero must not make its abandoned topics count.
        let is_untouched = self.assigned_members.unwrap_or(0) == 0 && self.commit_sum == earlier_commit_sum;
        self.is_abandoned |= earlier.is_some_and(|earlier| earlier.is_abandoned) && (is_untouched || !self.is_complete);
        if !self.is_complete {
            self.commit_sum = earlier_commit_sum;
        }
    }

    /// Most groups without members are long dead, so their backlogs are not kept. They are estimated from the sums.
    pub fn backlogs_or_estimate(&self, partitions: u32) -> Option<Arc<[Backlog]>> {
        if self.backlogs.is_some() || self.assigned_members != Some(0) {
            return self.backlogs.clone();
        }
        let committed = partitions.saturating_sub(self.partitions_to_reset);
        let estimate = |index: u32| {
            let offsets = match index {
                _ if index >= committed => self.offsets_to_reset.unwrap_or(0) as f32 / self.partitions_to_reset as f32,
                0 => self.worst_unread as f32,
                _ => (self.unread - self.worst_unread) as f32 / (committed - 1) as f32,
            };
            Backlog { offsets, owner: None, kind: BacklogKind::Work, needs_reset: index >= committed }
        };
        Some((0..partitions).map(estimate).collect())
    }

    /// Records may wait on a partition that has no valid commit. Without a reset policy they cannot be counted, but the
    /// lag must not be 0.
    pub fn may_have_uncounted_records(&self) -> bool {
        self.offsets_to_reset != Some(0)
    }
}

#[inline(always)]
pub(super) fn needs_reset(position: &Position, bounds: &Bounds) -> bool {
    position.lag == Lag::Uncommitted || position.commit.zip(bounds.end).is_some_and(|(commit, end)| commit > end)
}
