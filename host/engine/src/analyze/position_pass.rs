//! Visits every position, topic by topic. A large snapshot's topics are shared among several threads.

use std::sync::{Mutex, PoisonError};
use std::thread;

use serde::{Deserialize, Serialize};

use super::commit_cadence::GroupWindows;
use super::cycle_times::CycleClock;
use super::diagnosis::CommitNotes;
use super::partition_readers::PartitionReaders;
use super::position_context::PositionContext;
use super::progress_row::{COLUMNS, Progress};
use super::record_reads::ReadQueue;
use super::settings::AnalyzerSettings;
use super::topic_history::TopicHistory;
use crate::model::packed::Packed;
use crate::model::positions::{Block, PositionRow};
use crate::model::{Millis, Name, Partition, Subscription, TopicId, TrendSum, seconds};

const MAX_THREADS: usize = 4;
/// Fewer groups on a topic read only a small part of its history.
const MIN_GROUPS_FOR_PREFETCH: usize = 4;

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct SubscriptionHistory {
    pub topic: Name,
    pub topic_id: TopicId,
    /// The encoded [`Progress`] on each partition.
    pub progress: Packed<COLUMNS>,
}

/// All that the pass changes for one subscription.
pub(super) struct SubscriptionWork<'a> {
    pub index: u32,
    pub row: &'a mut Subscription,
    pub block: &'a mut Block,
    pub history: &'a mut SubscriptionHistory,
}

/// What the visited positions add up to. The lists are in the order of the snapshot's groups and members.
pub(super) struct Sums {
    pub groups: Vec<GroupSum>,
    pub members: Vec<TrendSum>,
    pub read_queue: ReadQueue,
    pub imprecise_positions: u32,
}

#[derive(Default)]
pub(super) struct GroupSum {
    pub trend: TrendSum,
    /// The shortest time for which records had waited at a commit that moved in this cycle.
    pub moved_after: Option<Millis>,
    pub commit_notes: CommitNotes,
}

/// One topic, with the subscriptions on it.
struct TopicWork<'a, 'b> {
    history: &'a mut TopicHistory,
    readers: &'a mut [PartitionReaders],
    subscriptions: &'a mut [SubscriptionWork<'b>],
}

pub(super) struct PositionPass<'a> {
    pub settings: &'a AnalyzerSettings,
    pub clock: &'a CycleClock,
    pub partitions: &'a [Partition],
    /// The windows are in the order of the snapshot's groups.
    pub windows: &'a [GroupWindows],
    pub member_count: usize,
}

impl PositionPass<'_> {
    /// `topics` and `readers` must be in the order of the snapshot's topics and partitions.
    pub fn run(
        &self,
        mut subscriptions: Vec<SubscriptionWork>,
        position_count: usize,
        topics: &mut [TopicHistory],
        mut readers: &mut [PartitionReaders],
    ) -> Sums {
        // Going topic by topic keeps a partition's history in the processor's cache for all the groups on it.
        subscriptions.sort_by_cached_key(|subscription| subscription.row.topic);
        let mut by_topic = subscriptions.chunk_by_mut(|left, right| left.row.topic == right.row.topic).peekable();
        // The shares depend only on the snapshot, so that sums are rounded alike on every machine.
        let share_count = (position_count / self.settings.positions_per_thread).clamp(1, MAX_THREADS);
        let mut shares = Vec::from_iter((0..share_count).map(|_| Vec::new()));
        let mut positions_so_far = 0;
        for (index, history) in (0..).zip(topics) {
            let readers = readers.split_off_mut(..history.logs.len()).unwrap_or_default();
            let Some(subscriptions) = by_topic.next_if(|on_topic| on_topic[0].row.topic == index) else { continue };
            let share = positions_so_far * share_count / position_count;
            positions_so_far += subscriptions.len() * readers.len();
            shares[share].push(TopicWork { history, readers, subscriptions });
        }
        self.visit_shares(shares).into_iter().flatten().reduce(Sums::merge).unwrap_or_else(|| self.no_sums())
    }

    fn visit_shares(&self, shares: Vec<Vec<TopicWork>>) -> Vec<Option<Sums>> {
        let helpers = shares.len() - 1;
        let mut sums = Vec::from_iter(shares.iter().map(|_| None));
        let queue = Mutex::new(shares.into_iter().zip(&mut sums));
        let next = || queue.lock().unwrap_or_else(PoisonError::into_inner).next();
        let drain_queue = || {
            while let Some((share, result)) = next() {
                *result = Some(self.visit_topics(share));
            }
        };
        thread::scope(|scope| {
            for _ in 0..helpers {
                // If a thread cannot be started, the other threads do its share.
                _ = thread::Builder::new().spawn_scoped(scope, drain_queue);
            }
            drain_queue();
        });
        sums
    }

    fn no_sums(&self) -> Sums {
        Sums {
            groups: self.windows.iter().map(|_| GroupSum::default()).collect(),
            members: vec![TrendSum::default(); self.member_count],
            read_queue: ReadQueue::default(),
            imprecise_positions: 0,
        }
    }

    fn visit_topics(&self, topics: Vec<TopicWork>) -> Sums {
        let mut sums = self.no_sums();
        for TopicWork { history, readers, subscriptions } in topics {
            if subscriptions.len() >= MIN_GROUPS_FOR_PREFETCH {
                history.prefetch();
            }
            for subscription in subscriptions {
                self.visit_subscription(subscription, history, readers, &mut sums);
            }
            readers.iter_mut().for_each(PartitionReaders::finish);
        }
        sums
    }

    /// Fills in the trends of the subscription and its positions.
    fn visit_subscription(
        &self,
        SubscriptionWork { index, row: subscription, block, history }: &mut SubscriptionWork,
        topic: &TopicHistory,
        all_readers: &mut [PartitionReaders],
        sums: &mut Sums,
    ) {
        let Self { settings, clock, partitions, .. } = *self;
        let windows = &self.windows[subscription.group as usize];
        let group = &mut sums.groups[subscription.group as usize];
        let mut rows = block.unpack();
        let mut progress_rows = history.progress.unpack();
        progress_rows.resize(rows.len(), [0; COLUMNS]);
        let topic_has_member = rows.iter().any(PositionRow::is_assigned);

        let mut sum = TrendSum::default();
        for (((row, progress_row), log), readers) in
            rows.iter_mut().zip(&mut progress_rows).zip(&topic.logs).zip(all_readers)
        {
            let mut position = row.position(*index, partitions);
            let mut progress = Progress::decode(progress_row);
            let partition = &partitions[position.partition as usize];
            let context = PositionContext { settings, clock, topic, log, partition, windows, topic_has_member };

            let notes = context.analyze(&mut position, &mut progress, readers);
            sum.add_position(&position);
            if let Some(member) = position.member {
                sums.members[member as usize].add_position(&position);
            }
            if let Some(waited) = notes.moved_after {
                group.add_move_after(waited);
                group.commit_notes.add_move(waited, notes.waited_a_whole_gap, &position.trend);
            }
            if let (Some(from), Some(to)) = (notes.went_back_from, position.commit) {
                group.commit_notes.add_step_back(&history.topic, partition.number, from, to);
            }
            if let Some(read) = notes.wanted_read {
                sums.read_queue.push(read);
            }
            sums.imprecise_positions += u32::from(notes.is_imprecise);
            if let Progress::Committed(progress) = &progress {
                position.seconds_since_move = progress.moved_at.map(|moved_at| seconds(clock.ended - moved_at));
            }

            row.set_analysis(&position);
            *progress_row = progress.encode();
        }
        block.replace(&rows);
        history.progress = Packed::new(&progress_rows);
        group.trend.add_sum(&sum);
        subscription.trend = sum.finish();
    }
}

impl GroupSum {
    #[inline]
    fn add_move_after(&mut self, waited: Millis) {
        self.moved_after = Some(self.moved_after.map_or(waited, |shortest| shortest.min(waited)));
    }
}

impl Sums {
    fn merge(mut self, later: Self) -> Self {
        for (group, other) in self.groups.iter_mut().zip(later.groups) {
            group.trend.add_sum(&other.trend);
            if let Some(waited) = other.moved_after {
                group.add_move_after(waited);
            }
            group.commit_notes.merge(other.commit_notes);
        }
        for (member, other) in self.members.iter_mut().zip(&later.members) {
            member.add_sum(other);
        }
        self.read_queue.merge(later.read_queue);
        self.imprecise_positions += later.imprecise_positions;
        self
    }
}
