//! One walk over a snapshot: first its partitions, then its positions.

use foldhash::HashMap;

use super::logs::{LogHistory, TopicHistory};
use super::progress::{Progress, Sample};
use super::rate::seconds;
use super::rhythm::{Beat, Rhythm};
use super::stamps::Tolerance;
use super::timeline::Bracket;
use super::{Millis, Moment, Settings, millis};
use crate::Name;
use crate::cluster::TopicId;
use crate::extras::{Peeked, Wanted};
use crate::snapshot::{Lag, Partition, Position, Retention, Snapshot, Status, TimeLag, Topic, Trend};
use crate::trend::TrendSum;

/// Reading at a commit is for a few trailing markers. A longer run of offsets is taken to hold records.
const MAX_PEEKED_LAG: u64 = 16;

#[derive(Debug)]
pub(super) struct GroupHistory {
    rhythm: Rhythm,
    /// Ordered by topic name.
    subscriptions: Vec<(Name, TopicId, Vec<Option<Progress>>)>,
}

/// Where one group has come to on one partition.
pub(super) struct Reader {
    pub partition: u32,
    pub oldest_unread: u64,
    pub commit: u64,
    /// Set when a probe can narrow its bracket.
    pub wanted: Option<Wanted>,
    pub wants_peek: bool,
}

pub(super) struct Pass<'a> {
    pub settings: &'a Settings,
    pub moment: Moment,
    pub tolerance: Tolerance,
    /// In the order of the snapshot's topics.
    pub topics: Vec<TopicHistory>,
    pub readers: Vec<Reader>,
    imprecise_positions: u32,
}

impl<'a> Pass<'a> {
    pub fn begin(
        settings: &'a Settings,
        moment: Moment,
        interval: Millis,
        snapshot: &mut Snapshot,
        mut known: HashMap<Name, TopicHistory>,
    ) -> Self {
        let rate_window = millis(settings.rate_window);
        let logs = snapshot.partitions.chunk_by_mut(|a, b| a.topic == b.topic);
        let observe = |(topic, partitions): (&mut Topic, &mut [Partition])| {
            let kept = known.remove(&topic.name).filter(|history| history.id == topic.id);
            let mut history = kept.unwrap_or_else(|| TopicHistory::new(topic.id));
            history.logs.resize_with(partitions.len(), LogHistory::default);
            for (partition, log) in partitions.iter_mut().zip(&mut history.logs) {
                log.observe(&partition.bounds, &moment, rate_window);
                partition.produce_rate = partition.bounds.end.and(log.rate.per_second(rate_window));
                partition.newest_stamp_ms = log.stamps.newest.filter(|_| settings.newest_stamps).map(|it| it as u64);
            }
            topic.produce_rate = partitions.iter().map(|partition| partition.produce_rate).sum();
            topic.settings = history.settings.clone();
            history
        };
        let topics = snapshot.topics.iter_mut().zip(logs).map(observe).collect();
        let tolerance = Tolerance {
            now: moment.ended + moment.to_unix,
            floor: settings.tolerance.map_or(interval, millis).max(1),
            cycle_slack: 2 * (moment.ended - moment.began) + interval / 10,
        };
        let readers = Vec::with_capacity(snapshot.positions.len());
        Self { settings, moment, tolerance, topics, readers, imprecise_positions: 0 }
    }

    pub fn follow_groups(
        &mut self,
        snapshot: &mut Snapshot,
        mut known: HashMap<Name, GroupHistory>,
    ) -> HashMap<Name, GroupHistory> {
        let now = self.moment.ended;
        let Snapshot { topics, partitions, groups, members, subscriptions, positions, summary, .. } = snapshot;
        let mut member_sums = vec![TrendSum::default(); members.len()];
        let mut rows =
            subscriptions.iter_mut().zip(positions.chunk_by_mut(|a, b| a.subscription == b.subscription)).peekable();
        let mut histories = HashMap::with_capacity_and_hasher(groups.len(), Default::default());

        for (index, group) in (0..).zip(groups) {
            let fresh = || GroupHistory { rhythm: Rhythm::new(now), subscriptions: Vec::new() };
            let mut history = known.remove(&group.name).unwrap_or_else(fresh);
            let mut earlier = std::mem::take(&mut history.subscriptions);
            let beat = history.rhythm.beat(group, self.settings, now);
            let (mut group_sum, mut moved, mut records_wait) = (TrendSum::default(), false, false);

            while let Some((subscription, positions)) = rows.next_if(|(subscription, _)| subscription.group == index) {
                let topic = &topics[subscription.topic as usize];
                let found = earlier
                    .binary_search_by(|(name, ..)| name.cmp(&topic.name))
                    .ok()
                    .filter(|&at| earlier[at].1 == topic.id);
                let mut progresses = found.map(|at| std::mem::take(&mut earlier[at].2)).unwrap_or_default();
                progresses.resize(positions.len(), None);
                let topic_has_member = positions.iter().any(|position| position.held);

                let mut sum = TrendSum::default();
                for (rank, (position, progress)) in positions.iter_mut().zip(&mut progresses).enumerate() {
                    let partition = &partitions[position.partition as usize];
                    let mut own = TrendSum::default();
                    if let Some(followed) = self.follow(position, partition, rank, topic_has_member, progress, &beat) {
                        let member_sum = position.member.map(|member| &mut member_sums[member as usize]);
                        let sums = [&mut own, &mut sum, &mut group_sum].into_iter().chain(member_sum);
                        sums.for_each(|sum| sum.add(followed.trend, followed.unread));
                        records_wait |= followed.records_wait;
                    }
                    let moved_at = progress.as_ref().and_then(|progress| progress.moved_at);
                    moved |= moved_at == Some(now);
                    position.seconds_since_move = moved_at.map(|at| seconds(now - at));
                    position.trend = own.finish();
                }
                subscription.trend = sum.finish();
                history.subscriptions.push((topic.name.clone(), topic.id, progresses));
            }

            if group.commits_read {
                history.rhythm.note(&beat, moved, records_wait);
            }
            if !group.complete() {
                group_sum.add(Trend::default(), 0);
            }
            group.trend = group_sum.finish();
            histories.insert(group.name.clone(), history);
        }
        summary.imprecise_positions = self.imprecise_positions;
        members.iter_mut().zip(member_sums).for_each(|(member, sum)| member.trend = sum.finish());
        histories
    }

    /// `None` for a position without a commit.
    fn follow(
        &mut self,
        position: &mut Position,
        partition: &Partition,
        rank: usize,
        topic_has_member: bool,
        progress: &mut Option<Progress>,
        beat: &Beat,
    ) -> Option<Followed> {
        let bounds = partition.bounds;
        let read = position.lag.offsets().zip(position.commit).zip(bounds.readable.zip(bounds.end));
        let Some(((_, commit), (readable, end))) = read else {
            progress.take_if(|_| position.lag == Lag::Uncommitted);
            // Its history must outlast the outage.
            let reader = |&Progress { commit, .. }| Reader::at(position.partition, commit, commit);
            self.readers.extend(progress.as_ref().map(reader));
            return (position.lag == Lag::Unknown).then(Followed::default);
        };

        let topic = &self.topics[partition.topic as usize];
        let log = &topic.logs[rank];
        let peeked = log.peeked_at(commit);
        let past_markers = match peeked {
            Some(Peeked::RecordAt(offset) | Peeked::NothingBefore(offset)) => offset,
            Some(Peeked::Refused) | None => commit,
        };
        let oldest_unread = past_markers.max(bounds.start.unwrap_or(0));
        position.markers = past_markers.saturating_sub(commit).try_into().unwrap_or(u8::MAX);
        let unread = position.unread(&bounds).unwrap_or(0);
        let record_seen = matches!(peeked, Some(Peeked::RecordAt(_)));
        let records_wait = unread > 1 || (unread == 1 && record_seen);
        // Retention also deletes the marker that a consumer of an idle topic stands before.
        let records_lost = past_markers < oldest_unread && (end.saturating_sub(past_markers) > 1 || record_seen);

        let has_member = position.held;
        let sample = Sample {
            commit,
            start: bounds.start,
            end,
            unread,
            records_wait,
            records_lost,
            has_member,
            topic_has_member,
        };
        let progress = progress.get_or_insert_with(|| Progress::new(&sample, beat.now));
        let mut trend = Trend { produce_rate: partition.produce_rate, ..progress.update(&sample, beat) };

        let mut reader = Reader::at(position.partition, oldest_unread, commit);
        let unexplained = matches!(peeked, None | Some(Peeked::NothingBefore(_))) && past_markers == oldest_unread;
        reader.wants_peek =
            self.settings.read_records && progress.at_rest && unexplained && (1..=MAX_PEEKED_LAG).contains(&unread);
        let live = has_member || (progress.moved_at.is_some() && trend.status != Status::Abandoned);
        let resolve = |offset: u64| {
            let seen = log.timeline.bracket(offset).filter(|_| offset < readable)?.shifted(self.moment.to_unix);
            let resolution = log.stamps.resolve(offset, seen, topic.may_be_compacted, &self.tolerance, 0);
            Some((resolution.probe.map(|_| Wanted { offset, seen, live }), resolution))
        };
        trend.time_lag = Some(TimeLag::default());
        if let Some((wanted, resolution)) = resolve(oldest_unread).filter(|_| unread > 0) {
            trend.time_lag = resolution.bracket.map(|bracket| time_lag(bracket, self.tolerance.now));
            self.imprecise_positions += u32::from(!resolution.within_tolerance);
            reader.wanted = wanted;
        }
        // Probes answer a cycle late, so they also go to where a moving commit will be by then.
        let foreseen = oldest_unread.saturating_add(progress.last_step);
        if let Some((wanted, _)) = (foreseen > oldest_unread).then(|| resolve(foreseen)).flatten() {
            self.readers.push(Reader { wanted, ..Reader::at(position.partition, foreseen, commit) });
        }
        trend.retention_headroom = match topic.retention {
            Retention::Unlimited => Some(f32::INFINITY),
            Retention::Time(kept_for) => {
                let lag = trend.time_lag.filter(|lag| lag.at_most.is_finite());
                lag.map(|lag| (kept_for.as_secs_f64() - lag.seconds).max(0.0) as f32)
            }
            Retention::Unpredictable => None,
        };
        self.readers.push(reader);
        Some(Followed { trend, unread, records_wait })
    }
}

#[derive(Default)]
struct Followed {
    trend: Trend,
    unread: u64,
    records_wait: bool,
}

impl Reader {
    fn at(partition: u32, oldest_unread: u64, commit: u64) -> Self {
        Self { partition, oldest_unread, commit, wanted: None, wants_peek: false }
    }
}

fn time_lag(bracket: Bracket, now: Millis) -> TimeLag {
    let age = |time: Millis| (now - time).max(0) as f64 / 1e3;
    TimeLag {
        seconds: age(bracket.likeliest),
        at_least: age(bracket.latest),
        at_most: bracket.earliest.map_or(f64::INFINITY, age),
    }
}
