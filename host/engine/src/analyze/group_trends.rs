//! Visits every position, and adds the positions' trends up to subscriptions, members and groups.

use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use super::commit_cadence::{CommitCadence, GroupWindows};
use super::cycle_times::CycleClock;
use super::diagnosis::{CommitNotes, GroupWatch};
use super::partition_readers::PartitionReaders;
use super::position_context::PositionContext;
use super::progress_row::{COLUMNS, Progress};
use super::record_reads::ReadQueue;
use super::settings::AnalyzerSettings;
use super::topic_history::TopicHistory;
use crate::model::packed::Packed;
use crate::model::positions::PositionRow;
use crate::model::{Group, Millis, Name, Snapshot, Topic, TopicId, Trend, TrendSum, child_rows, seconds};

/// What is remembered of a group from one snapshot to the next.
#[derive(Debug, Serialize, Deserialize)]
pub(super) struct GroupHistory {
    cadence: CommitCadence,
    /// The subscriptions are ordered by topic name.
    subscriptions: Vec<SubscriptionHistory>,
    #[serde(default)]
    pub watch: GroupWatch,
}

#[derive(Debug, Serialize, Deserialize)]
struct SubscriptionHistory {
    topic: Name,
    topic_id: TopicId,
    /// The encoded [`Progress`] on each partition.
    progress: Packed<COLUMNS>,
}

impl GroupHistory {
    /// Packed rows that are all alike take no room, so a damaged file could claim any number of them.
    pub fn fits(&self, topics: &HashMap<Name, TopicHistory>) -> bool {
        self.subscriptions.iter().all(|subscription| {
            topics.get(&subscription.topic).is_some_and(|topic| subscription.progress.len() <= topic.logs.len())
        })
    }
}

/// One group while its positions are being visited.
struct GroupState {
    history: GroupHistory,
    windows: GroupWindows,
    sum: TrendSum,
    /// The shortest time for which records had waited at a commit that moved in this cycle.
    moved_after: Option<Millis>,
    commit_notes: CommitNotes,
}

/// The indices that locate a subscription in the snapshot and in its group's history.
struct SubscriptionRef {
    topic: u32,
    group: u32,
    subscription: u32,
    index_in_group: u32,
}

/// One pass over all the positions of a snapshot.
pub(super) struct GroupPass<'a> {
    settings: &'a AnalyzerSettings,
    clock: &'a CycleClock,
    /// The histories are in the order of the snapshot's topics.
    topics: &'a [TopicHistory],
    /// The readers are in the order of the snapshot's partitions.
    readers: &'a mut [PartitionReaders],
    read_queue: &'a mut ReadQueue,
    member_sums: Vec<TrendSum>,
    imprecise_positions: u32,
}

impl<'a> GroupPass<'a> {
    pub fn new(
        settings: &'a AnalyzerSettings,
        clock: &'a CycleClock,
        topics: &'a [TopicHistory],
        readers: &'a mut [PartitionReaders],
        read_queue: &'a mut ReadQueue,
    ) -> Self {
        Self { settings, clock, topics, readers, read_queue, member_sums: Vec::new(), imprecise_positions: 0 }
    }

    /// Fills in the trend of every position, subscription, member and group. Returns the groups' new histories, in the
    /// groups' order.
    pub fn run(mut self, snapshot: &mut Snapshot, earlier: HashMap<Name, GroupHistory>) -> Vec<GroupHistory> {
        let (mut groups, mut subscriptions) = self.match_histories(snapshot, earlier);
        self.member_sums = vec![TrendSum::default(); snapshot.members.len()];
        // Going topic by topic keeps a partition's history in the processor's cache for all the groups on it.
        subscriptions.sort_unstable_by_key(|subscription| (subscription.topic, subscription.subscription));
        for on_one_topic in subscriptions.chunk_by(|left, right| left.topic == right.topic) {
            for subscription in on_one_topic {
                let trend = self.analyze_subscription(snapshot, subscription, &mut groups[subscription.group as usize]);
                snapshot.subscriptions[subscription.subscription as usize].trend = trend;
            }
            let partitions = child_rows(&snapshot.partitions, |partition| partition.topic, on_one_topic[0].topic);
            self.readers[partitions].iter_mut().for_each(PartitionReaders::finish);
        }

        snapshot.summary.imprecise_positions = self.imprecise_positions;
        for (member, sum) in snapshot.members.iter_mut().zip(self.member_sums) {
            member.trend = sum.finish();
        }
        snapshot.groups.iter_mut().zip(groups).map(|(group, state)| state.finish(group)).collect()
    }

    /// Fits the earlier histories to the snapshot's groups and subscriptions, and drops the histories of all others.
    fn match_histories(
        &self,
        snapshot: &Snapshot,
        mut earlier: HashMap<Name, GroupHistory>,
    ) -> (Vec<GroupState>, Vec<SubscriptionRef>) {
        let now = self.clock.ended;
        let mut groups = Vec::with_capacity(snapshot.groups.len());
        let mut subscriptions = Vec::with_capacity(snapshot.subscriptions.len());
        let mut rows = (0..).zip(&snapshot.subscriptions).peekable();
        for (group_index, group) in (0..).zip(&snapshot.groups) {
            let (mut cadence, mut earlier_subscriptions, watch) = match earlier.remove(&group.name) {
                Some(history) => (history.cadence, history.subscriptions, history.watch),
                None => (CommitCadence::new(now), Vec::new(), GroupWatch::default()),
            };
            let mut histories = Vec::with_capacity(earlier_subscriptions.len());
            while let Some((subscription, row)) = rows.next_if(|(_, row)| row.group == group_index) {
                let index_in_group = histories.len() as u32;
                subscriptions.push(SubscriptionRef {
                    topic: row.topic,
                    group: row.group,
                    subscription,
                    index_in_group,
                });
                histories.push(take_history(&mut earlier_subscriptions, &snapshot.topics[row.topic as usize]));
            }
            let windows = cadence.begin_cycle(group, self.settings, self.clock);
            groups.push(GroupState {
                history: GroupHistory { cadence, subscriptions: histories, watch },
                windows,
                sum: TrendSum::default(),
                moved_after: None,
                commit_notes: CommitNotes::default(),
            });
        }
        (groups, subscriptions)
    }

    /// Fills in the trends of the subscription's positions, and returns their sum.
    fn analyze_subscription(
        &mut self,
        snapshot: &mut Snapshot,
        subscription: &SubscriptionRef,
        group: &mut GroupState,
    ) -> Trend {
        let Self { settings, clock, .. } = *self;
        let Snapshot { partitions, positions, .. } = snapshot;
        let topic = &self.topics[subscription.topic as usize];
        let history = &mut group.history.subscriptions[subscription.index_in_group as usize];
        // No row has been dropped yet, so each subscription has the block with its own index.
        let block = &mut positions.blocks[subscription.subscription as usize];
        let mut rows = block.unpack();
        let mut progress_rows = history.progress.unpack();
        progress_rows.resize(rows.len(), [0; COLUMNS]);
        let topic_has_member = rows.iter().any(PositionRow::is_assigned);

        let mut sum = TrendSum::default();
        for ((row, progress_row), log) in rows.iter_mut().zip(&mut progress_rows).zip(&topic.logs) {
            let mut position = row.position(subscription.subscription, partitions);
            let mut progress = Progress::decode(progress_row);
            let partition = &partitions[position.partition as usize];
            let readers = &mut self.readers[position.partition as usize];
            let windows = &group.windows;
            let context = PositionContext { settings, clock, topic, log, partition, windows, topic_has_member };

            let notes = context.analyze(&mut position, &mut progress, readers);
            sum.add_position(&position);
            if let Some(member) = position.member {
                self.member_sums[member as usize].add_position(&position);
            }
            if let Some(waited) = notes.moved_after {
                group.moved_after = Some(group.moved_after.map_or(waited, |shortest| shortest.min(waited)));
                group.commit_notes.add_move(waited, notes.waited_a_whole_gap, &position.trend);
            }
            if let (Some(from), Some(to)) = (notes.went_back_from, position.commit) {
                group.commit_notes.add_step_back(&history.topic, partition.number, from, to);
            }
            if let Some(read) = notes.wanted_read {
                self.read_queue.push(read);
            }
            self.imprecise_positions += u32::from(notes.is_imprecise);
            if let Progress::Committed(progress) = &progress {
                position.seconds_since_move = progress.moved_at.map(|moved_at| seconds(clock.ended - moved_at));
            }

            row.set_analysis(&position);
            *progress_row = progress.encode();
        }
        block.replace(&rows);
        history.progress = Packed::new(&progress_rows);
        group.sum.add_sum(&sum);
        sum.finish()
    }
}

impl GroupState {
    /// Fills in the group's trend, and returns what to remember of the group.
    fn finish(mut self, group: &mut Group) -> GroupHistory {
        if let Some(waited) = self.moved_after {
            self.history.cadence.record_commit(&self.windows, waited);
        }
        self.history.watch.note_commits(self.commit_notes, &self.windows);
        // The group may have unreadable positions that have no row, and they make its trend unknown too.
        if !group.complete() {
            self.sum.add(&Trend::default());
        }
        group.trend = self.sum.finish();
        self.history
    }
}

/// The history starts empty if the group is new on the topic, or the topic was created again under its name.
fn take_history(earlier: &mut [SubscriptionHistory], topic: &Topic) -> SubscriptionHistory {
    let progress = match earlier.binary_search_by(|history| history.topic.cmp(&topic.name)) {
        Ok(index) if earlier[index].topic_id == topic.id => std::mem::take(&mut earlier[index].progress),
        _ => Packed::default(),
    };
    SubscriptionHistory { topic: topic.name.clone(), topic_id: topic.id, progress }
}
