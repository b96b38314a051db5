//! Sums up the work that one group has left on one topic.

use super::throughput::{ConsumerThroughput, RateClock};
use crate::model::{Bounds, Lag, Position, Snapshot, Status};

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct SubscriptionLoad {
    pub topic: u32,
    /// Every position was read.
    pub is_complete: bool,
    pub is_abandoned: bool,
    /// The sum of the committed offsets when they were last all read. `None` if the group has no commit on the topic.
    pub commit_sum: Option<u64>,
    pub unread: u64,
    pub lag_seconds: Option<f64>,
    pub uncommitted_partitions: u32,
    /// How many partitions have no valid commit, so that a consumer would apply its reset policy.
    pub partitions_to_reset: u32,
    /// How many offsets those partitions hold.
    pub offsets_to_reset: Option<u64>,
    pub throughput: ConsumerThroughput,
}

impl SubscriptionLoad {
    /// `earlier` is the same subscription's load in the last cycle.
    pub fn new(snapshot: &Snapshot, index: u32, earlier: &Self, clock: RateClock) -> Self {
        let subscription = &snapshot.subscriptions[index as usize];
        let mut load = Self {
            topic: subscription.topic,
            is_complete: subscription.totals.complete(),
            is_abandoned: subscription.trend.status == Status::Abandoned,
            commit_sum: subscription.totals.partial_commit_sum(),
            lag_seconds: subscription.trend.time_lag.map(|lag| lag.seconds),
            uncommitted_partitions: subscription.totals.uncommitted_partitions(),
            offsets_to_reset: Some(0),
            ..Self::default()
        };
        for position in snapshot.positions_of(index) {
            load.add_position(&position, &snapshot.partitions[position.partition as usize].bounds);
        }

        // An empty group has no abandoned status, but scaling a group to zero must not make its abandoned topics count.
        let members = subscription.assigned.map(|assigned| assigned.members);
        let is_untouched = members.unwrap_or(0) == 0 && load.commit_sum == earlier.commit_sum;
        load.is_abandoned |= earlier.is_abandoned && (is_untouched || !load.is_complete);
        if !load.is_complete {
            load.commit_sum = earlier.commit_sum;
        }
        load.throughput = earlier.throughput.updated(members, &subscription.trend, load.unread, clock);
        load
    }

    /// The load on a topic where the group has neither a commit nor an assignment.
    pub fn without_commits(partitions: u32, visible_offsets: Option<u64>) -> Self {
        Self {
            is_complete: true,
            uncommitted_partitions: partitions,
            partitions_to_reset: partitions,
            offsets_to_reset: visible_offsets,
            throughput: ConsumerThroughput::without_members(),
            ..Self::default()
        }
    }

    /// This function is always inlined, so that only the position's fields that it uses are unpacked.
    #[inline(always)]
    fn add_position(&mut self, position: &Position, bounds: &Bounds) {
        self.unread = self.unread.saturating_add(position.unread(bounds).unwrap_or(0));
        self.is_abandoned &= position.commit.is_none() || position.trend.status == Status::Abandoned;

        let is_past_the_end = position.commit.zip(bounds.end).is_some_and(|(commit, end)| commit > end);
        if position.lag == Lag::Uncommitted || is_past_the_end {
            self.partitions_to_reset += 1;
            self.offsets_to_reset = match (self.offsets_to_reset, bounds.visible_offsets()) {
                (Some(sum), Some(offsets)) => Some(sum.saturating_add(offsets)),
                _ => None,
            };
        }
    }

    /// Records may wait on a partition that has no valid commit. Without a reset policy they cannot be counted, but the
    /// lag must not be 0.
    pub fn may_have_uncounted_records(&self) -> bool {
        self.offsets_to_reset != Some(0)
    }
}
