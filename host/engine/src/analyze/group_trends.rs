//! Matches each group with its history, has its positions visited, and adds their trends up to members and groups.

use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use super::commit_cadence::{CommitCadence, GroupWindows};
use super::cycle_times::CycleClock;
use super::diagnosis::GroupWatch;
use super::partition_readers::PartitionReaders;
use super::position_pass::{GroupSum, PositionPass, SubscriptionHistory, SubscriptionWork};
use super::record_reads::ReadQueue;
use super::settings::AnalyzerSettings;
use super::topic_history::TopicHistory;
use crate::model::packed::Packed;
use crate::model::{Group, Name, Snapshot, Topic, Trend};

/// Each history is boxed, because it is large and moves between a map and a list in every cycle.
pub(super) type GroupHistories = HashMap<Name, Box<GroupHistory>>;

/// What is remembered of a group from one snapshot to the next.
#[derive(Debug, Serialize, Deserialize)]
pub(super) struct GroupHistory {
    cadence: CommitCadence,
    /// The subscriptions are ordered by topic name.
    subscriptions: Vec<SubscriptionHistory>,
    #[serde(default)]
    pub watch: GroupWatch,
}

impl GroupHistory {
    /// Packed rows that are all alike take no room, so a damaged file could claim any number of them.
    pub fn fits(&self, topics: &HashMap<Name, TopicHistory>) -> bool {
        self.subscriptions.iter().all(|subscription| {
            topics.get(&subscription.topic).is_some_and(|topic| subscription.progress.len() <= topic.logs.len())
        })
    }

    /// Fills in the group's trend, and notes its commits.
    fn finish_cycle(&mut self, group: &mut Group, mut sum: GroupSum, windows: &GroupWindows) {
        if let Some(waited) = sum.moved_after {
            self.cadence.record_commit(windows, waited);
        }
        self.watch.note_commits(sum.commit_notes, windows);
        // The group may have unreadable positions that have no row, and they make its trend unknown too.
        if !group.complete() {
            sum.trend.add(&Trend::default());
        }
        group.trend = sum.trend.finish();
    }
}

pub(super) struct GroupPass<'a> {
    pub settings: &'a AnalyzerSettings,
    pub clock: &'a CycleClock,
    /// The histories are in the order of the snapshot's topics.
    pub topics: &'a mut [TopicHistory],
    /// The readers are in the order of the snapshot's partitions.
    pub readers: &'a mut [PartitionReaders],
}

impl GroupPass<'_> {
    /// Fills in the trend of every position, subscription, member and group. Returns the groups' new histories, in the
    /// groups' order, and the record reads that the positions want.
    #[expect(clippy::vec_box, reason = "the boxes move on into `GroupHistories`")]
    pub fn run(self, snapshot: &mut Snapshot, earlier: GroupHistories) -> (Vec<Box<GroupHistory>>, ReadQueue) {
        let Self { settings, clock, topics, readers } = self;
        let mut histories = Vec::from_iter(match_histories(snapshot, earlier, clock));
        let with_groups = histories.iter_mut().zip(&snapshot.groups);
        let windows =
            Vec::from_iter(with_groups.map(|(history, group)| history.cadence.begin_cycle(group, settings, clock)));

        let Snapshot { partitions, members, subscriptions, positions, .. } = snapshot;
        let position_count = positions.len();
        // No row has been dropped yet, so each subscription has the block with its own index.
        let rows = (0..).zip(subscriptions).zip(&mut positions.blocks);
        let subscription_histories = histories.iter_mut().flat_map(|history| &mut history.subscriptions);
        let work = rows.zip(subscription_histories).map(|(((index, row), block), history)| SubscriptionWork {
            index,
            row,
            block,
            history,
        });
        let pass = PositionPass { settings, clock, partitions, windows: &windows, member_count: members.len() };
        let sums = pass.run(work.collect(), position_count, topics, readers);

        snapshot.summary.imprecise_positions = sums.imprecise_positions;
        for (member, sum) in snapshot.members.iter_mut().zip(sums.members) {
            member.trend = sum.finish();
        }
        for (((group, history), sum), windows) in
            snapshot.groups.iter_mut().zip(&mut histories).zip(sums.groups).zip(&windows)
        {
            history.finish_cycle(group, sum, windows);
        }
        (histories, sums.read_queue)
    }
}

/// Fits the earlier histories to the snapshot's groups and subscriptions, and drops the histories of all others.
fn match_histories(
    snapshot: &Snapshot,
    mut earlier: GroupHistories,
    clock: &CycleClock,
) -> impl Iterator<Item = Box<GroupHistory>> {
    let mut rows = snapshot.subscriptions.iter().peekable();
    (0..).zip(&snapshot.groups).map(move |(index, group)| {
        let mut history = earlier.remove(&group.name).unwrap_or_else(|| {
            let cadence = CommitCadence::new(clock.ended);
            Box::new(GroupHistory { cadence, subscriptions: Vec::new(), watch: GroupWatch::default() })
        });
        let mut subscriptions = Vec::with_capacity(history.subscriptions.len());
        while let Some(row) = rows.next_if(|row| row.group == index) {
            subscriptions.push(take_history(&mut history.subscriptions, &snapshot.topics[row.topic as usize]));
        }
        history.subscriptions = subscriptions;
        history
    })
}

/// The history starts empty if the group is new on the topic, or the topic was created again under its name.
fn take_history(earlier: &mut [SubscriptionHistory], topic: &Topic) -> SubscriptionHistory {
    let progress = match earlier.binary_search_by(|history| history.topic.cmp(&topic.name)) {
        Ok(index) if earlier[index].topic_id == topic.id => std::mem::take(&mut earlier[index].progress),
        _ => Packed::default(),
    };
    SubscriptionHistory { topic: topic.name.clone(), topic_id: topic.id, progress }
}
