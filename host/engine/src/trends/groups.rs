//! Follows every position, and adds the trends up to subscriptions, members and groups.

use foldhash::HashMap;

use super::pass::Pass;
use super::progress::{COLUMNS, Progress};
use super::rate::seconds;
use super::rhythm::{Beat, Rhythm};
use crate::Name;
use crate::cluster::TopicId;
use crate::packed::Packed;
use crate::positions::Row;
use crate::snapshot::{Snapshot, Trend};
use crate::trend::TrendSum;

#[derive(Debug)]
pub(super) struct GroupHistory {
    rhythm: Rhythm,
    /// Ordered by topic name. Each has the [`Progress`] on every partition.
    subscriptions: Vec<(Name, TopicId, Packed<COLUMNS>)>,
}

/// One group while its positions are followed.
struct Walk {
    history: GroupHistory,
    beat: Beat,
    sum: TrendSum,
    some_commit_moved: bool,
    records_wait: bool,
}

/// Where to find a subscription, and what is remembered of it.
struct Stop {
    topic: u32,
    group: u32,
    subscription: u32,
    rank_in_group: u32,
}

impl Pass<'_> {
    pub fn follow_groups(
        &mut self,
        snapshot: &mut Snapshot,
        known: HashMap<Name, GroupHistory>,
    ) -> HashMap<Name, GroupHistory> {
        let (mut walks, mut stops) = self.recall(snapshot, known);
        // Topic by topic, so that a partition's history stays in the processor's cache for all the groups on it.
        stops.sort_unstable_by_key(|stop| (stop.topic, stop.subscription));
        let mut member_sums = vec![TrendSum::default(); snapshot.members.len()];
        for stop in stops {
            let walk = &mut walks[stop.group as usize];
            snapshot.subscriptions[stop.subscription as usize].trend =
                self.follow_subscription(snapshot, &stop, walk, &mut member_sums);
        }

        snapshot.summary.imprecise_positions = self.imprecise_positions;
        snapshot.members.iter_mut().zip(member_sums).for_each(|(member, sum)| member.trend = sum.finish());
        let histories = snapshot.groups.iter_mut().zip(walks).map(|(group, mut walk)| {
            if group.commits_read {
                walk.history.rhythm.note(&walk.beat, walk.some_commit_moved, walk.records_wait);
            }
            if !group.complete() {
                walk.sum.add(Trend::default(), 0);
            }
            group.trend = walk.sum.finish();
            (group.name.clone(), walk.history)
        });
        histories.collect()
    }

    /// Fits what is remembered to the snapshot's rows.
    fn recall(&self, snapshot: &Snapshot, mut known: HashMap<Name, GroupHistory>) -> (Vec<Walk>, Vec<Stop>) {
        let (now, mut rows) = (self.moment.ended, (0..).zip(&snapshot.subscriptions).peekable());
        let mut stops = Vec::with_capacity(snapshot.subscriptions.len());
        let walks = snapshot.groups.iter().enumerate().map(|(index, group)| {
            let fresh = || GroupHistory { rhythm: Rhythm::new(now), subscriptions: Vec::new() };
            let mut history = known.remove(&group.name).unwrap_or_else(fresh);
            let mut earlier = std::mem::take(&mut history.subscriptions);
            history.subscriptions.reserve_exact(earlier.len());
            while let Some((subscription, row)) = rows.next_if(|(_, row)| row.group as usize == index) {
                let topic = &snapshot.topics[row.topic as usize];
                let found = earlier.binary_search_by(|(name, ..)| name.cmp(&topic.name)).ok();
                let found = found.filter(|&at| earlier[at].1 == topic.id);
                let progresses = found.map(|at| std::mem::take(&mut earlier[at].2)).unwrap_or_default();

                let rank_in_group = history.subscriptions.len() as u32;
                stops.push(Stop { topic: row.topic, group: row.group, subscription, rank_in_group });
                history.subscriptions.push((topic.name.clone(), topic.id, progresses));
            }
            let beat = history.rhythm.beat(group, self.settings, now);
            Walk { history, beat, sum: TrendSum::default(), some_commit_moved: false, records_wait: false }
        });
        (walks.collect(), stops)
    }

    fn follow_subscription(
        &mut self,
        snapshot: &mut Snapshot,
        stop: &Stop,
        walk: &mut Walk,
        member_sums: &mut [TrendSum],
    ) -> Trend {
        let (Snapshot { partitions, positions, .. }, now) = (snapshot, self.moment.ended);
        let (_, _, remembered) = &mut walk.history.subscriptions[stop.rank_in_group as usize];
        // No row has been dropped yet, so each subscription has its block.
        let block = &mut positions.blocks[stop.subscription as usize];
        let (mut rows, mut progresses) = (block.unpack(), remembered.unpack());
        progresses.resize(rows.len(), [0; COLUMNS]);
        let (topic_has_member, mut sum) = (rows.iter().any(Row::is_held), TrendSum::default());
        for (rank, (row, numbers)) in rows.iter_mut().zip(&mut progresses).enumerate() {
            let (mut position, progress) =
                (row.position(stop.subscription, partitions), &mut Progress::from_numbers(numbers));
            let partition = &partitions[position.partition as usize];
            position.trend = TrendSum::default().finish();
            if let Some(followed) = self.follow(&mut position, partition, rank, topic_has_member, progress, &walk.beat)
            {
                let member_sum = position.member.map(|member| &mut member_sums[member as usize]);
                [&mut sum, &mut walk.sum]
                    .into_iter()
                    .chain(member_sum)
                    .for_each(|sum| sum.add(followed.trend, followed.unread));
                position.trend = followed.trend;
                walk.records_wait |= followed.records_wait;
            }
            let moved_at = progress.as_ref().and_then(|it| it.moved_at);
            walk.some_commit_moved |= moved_at == Some(now);
            position.seconds_since_move = moved_at.map(|at| seconds(now - at));
            row.set_trend(&position);
            *numbers = progress.as_ref().map_or([0; COLUMNS], Progress::numbers);
        }
        block.replace(&rows);
        *remembered = Packed::of(&progresses);
        sum.finish()
    }
}
