//! Compares a group with the other groups of the cluster. Each part is worked out when a suspect first needs it.

use std::cell::OnceCell;
use std::collections::{BTreeMap, BTreeSet};

use super::group_watch::{certain_age, stalled};
use super::suspect_group::{SeenPosition, Suspect};
use crate::model::{BrokerId, Millis, Position, Snapshot};

/// A broker is blamed only when this many groups have stopped on it.
const GROUPS_TO_BLAME_A_BROKER: usize = 3;
/// The most positions that are read to tell on which brokers groups have stopped.
const MAX_TALLIED_POSITIONS: usize = 20_000;
/// The most other groups on a topic, and the most stuck positions of a group, that are compared for equal offsets.
const MAX_WITNESSES: usize = 8;
pub(super) const MAX_COMPARED_POSITIONS: usize = 64;

pub(super) struct OtherGroups<'a> {
    snapshot: &'a Snapshot,
    /// Another group counts as stopped once its commit has stood still for this long.
    pause: Millis,
    interval: Millis,
    pub coordinators: BTreeMap<BrokerId, CoordinatorTally>,
    /// The topic and the index of each subscription that has members and a commit that has stopped, in ascending order.
    stopped: OnceCell<Vec<(u32, u32)>>,
    /// The leaders on which most consuming has stopped, each with its number of stopped groups.
    failing_leaders: OnceCell<BTreeMap<BrokerId, usize>>,
}

/// Counts the groups with members that one broker coordinates.
#[derive(Default)]
pub(super) struct CoordinatorTally {
    /// Records wait, and the group has stopped committing altogether.
    pub silent: usize,
    pub committing: usize,
}

#[derive(Default)]
struct LeaderTally {
    groups: BTreeSet<u32>,
    partitions: BTreeSet<u32>,
    positions: usize,
}

impl<'a> OtherGroups<'a> {
    pub fn new(snapshot: &'a Snapshot, pause: Millis, interval: Millis) -> Self {
        let coordinators = BTreeMap::new();
        Self { snapshot, pause, interval, coordinators, stopped: OnceCell::new(), failing_leaders: OnceCell::new() }
    }

    fn stopped(&self) -> &[(u32, u32)] {
        self.stopped.get_or_init(|| {
            let mut stopped = Vec::new();
            for (index, subscription) in (0..).zip(&self.snapshot.subscriptions) {
                let has_members = self.snapshot.groups[subscription.group as usize].member_count > Some(0);
                if has_members && stalled(&subscription.trend) >= self.pause {
                    stopped.push((subscription.topic, index));
                }
            }
            stopped.sort_unstable();
            stopped
        })
    }

    /// Returns the stuck positions at whose offsets other groups have stopped too, each with the number of those groups.
    pub fn shared_offsets<'p>(
        &self,
        suspect: &Suspect,
        stuck: &[&'p SeenPosition<'a>],
    ) -> Vec<(&'p SeenPosition<'a>, usize)> {
        if stuck.len() > MAX_COMPARED_POSITIONS {
            return Vec::new();
        }
        let shared = stuck.iter().filter_map(|&position| {
            let topic = position.partition.topic;
            let on_topic = &self.stopped()[self.stopped().partition_point(|&(other, _)| other < topic)..];
            let others = on_topic.iter().take_while(|&&(other, _)| other == topic).map(|&(_, index)| index);
            let others = others.filter(|&index| self.snapshot.subscriptions[index as usize].group != suspect.index);
            let count = others.take(MAX_WITNESSES).filter(|&index| self.has_stopped_at(index, position)).count();
            (count > 0).then_some((position, count))
        });
        shared.collect()
    }

    fn has_stopped_at(&self, subscription: u32, stuck: &SeenPosition) -> bool {
        let Some(index) = self.snapshot.positions.find(subscription, stuck.partition_index) else { return false };
        let other = self.snapshot.position(index as usize);
        other.commit == Some(stuck.commit) && stalled(&other.trend) >= self.pause
    }

    /// How many groups have stopped committing at a coordinator, if most have while other coordinators' groups work.
    pub fn stopped_at_coordinator(&self, broker: BrokerId) -> Option<usize> {
        let tally = self.coordinators.get(&broker)?;
        let others_work =
            self.coordinators.iter().any(|(&other, tally)| other != broker && tally.committing > tally.silent);
        (tally.silent >= GROUPS_TO_BLAME_A_BROKER && tally.silent > 2 * tally.committing && others_work)
            .then_some(tally.silent)
    }

    /// How many groups have stopped on a leader's partitions, if most have while other leaders serve their consumers.
    pub fn stopped_on_leader(&self, broker: BrokerId) -> Option<usize> {
        self.failing_leaders.get_or_init(|| self.find_failing_leaders()).get(&broker).copied()
    }

    fn find_failing_leaders(&self) -> BTreeMap<BrokerId, usize> {
        let mut tallies = BTreeMap::<BrokerId, LeaderTally>::new();
        let positions = self.stopped().iter().flat_map(|&(_, subscription)| self.snapshot.positions_of(subscription));
        for position in positions.take(MAX_TALLIED_POSITIONS) {
            if let Some(leader) = self.leader_of(&position)
                && stalled(&position.trend) >= self.pause
            {
                let tally = tallies.entry(leader).or_default();
                tally.groups.insert(self.snapshot.subscriptions[position.subscription as usize].group);
                tally.partitions.insert(position.partition);
                tally.positions += 1;
            }
        }
        // Groups that all stop on one partition point to a record there.
        tallies.retain(|_, tally| tally.groups.len() >= GROUPS_TO_BLAME_A_BROKER && tally.partitions.len() > 1);

        let mut served_counts = BTreeMap::<BrokerId, usize>::new();
        for position in self.snapshot.positions() {
            if tallies.is_empty() {
                break;
            }
            if let Some(leader) = self.leader_of(&position)
                && self.is_served(&position)
            {
                let served = served_counts.entry(leader).or_default();
                *served += 1;
                if tallies.get(&leader).is_some_and(|tally| tally.positions <= 2 * *served) {
                    tallies.remove(&leader);
                }
            }
        }
        tallies.retain(|broker, _| served_counts.keys().any(|other| other != broker));
        tallies.into_iter().map(|(broker, tally)| (broker, tally.groups.len())).collect()
    }

    fn leader_of(&self, position: &Position) -> Option<BrokerId> {
        Some(self.snapshot.partitions[position.partition as usize].leader?.broker)
    }

    /// Whether the position's consumer has read records that arrived after the other groups had stopped.
    fn is_served(&self, position: &Position) -> bool {
        let has_just_moved =
            position.seconds_since_move.is_some_and(|seconds| ((seconds * 1e3) as Millis) < self.pause);
        has_just_moved && certain_age(&position.trend, self.interval) < self.pause
    }
}
