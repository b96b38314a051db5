//! One pass over a snapshot: its partitions, and what follows for a position on one.

use foldhash::HashMap;

use super::logs::{LogHistory, TopicHistory};
use super::progress::{Progress, Sample};
use super::rhythm::Beat;
use super::stamps::Tolerance;
use super::timeline::Bracket;
use super::{Millis, Moment, Settings, millis};
use crate::Name;
use crate::extras::{Peeked, Wanted};
use crate::snapshot::{Lag, Partition, Position, Retention, Snapshot, Status, TimeLag, Topic, Trend};

/// Reading at a commit is for a few trailing markers. A longer run of offsets is taken to hold records.
const MAX_PEEKED_LAG: u64 = 16;
/// After a start, lagline waits up to so many intervals, and at most so long, for a commit on a tiered topic to reach
/// offsets that it saw arrive.
const INTERVALS_TO_WAIT: Millis = 3;
const LONGEST_WAIT: Millis = 90_000;

/// Where the groups on one partition have come to.
#[derive(Default)]
pub(super) struct Readers {
    lowest: Option<u64>,
    /// Each one's oldest unread offset, but only if the partition's history has to be thinned.
    all: Option<Vec<u64>>,
    /// The brackets that a probe can narrow.
    pub wanted: Vec<Wanted>,
    /// With whether to read there. Empty unless records are read.
    pub commits: Vec<(u64, bool)>,
}

impl Readers {
    fn add(&mut self, oldest_unread: u64, wanted: Option<Wanted>) {
        self.lowest = Some(self.lowest.map_or(oldest_unread, |lowest| lowest.min(oldest_unread)));
        self.all.iter_mut().for_each(|all| all.push(oldest_unread));
        // At a start every position wants one, so no room is set aside.
        self.wanted.reserve_exact(wanted.iter().len());
        self.wanted.extend(wanted);
    }

    /// Prunes a partition's history to what these still need.
    pub fn prune(&mut self, log: &mut LogHistory, start: u64, limit: usize, now: Millis) {
        self.all.iter_mut().for_each(|all| all.sort_unstable());
        let oldest_unread = self.all.as_deref().unwrap_or(self.lowest.as_slice());
        log.prune(start, |commit| self.commits.iter().any(|it| it.0 == commit), oldest_unread, limit, now);
    }
}

pub(super) struct Pass<'a> {
    pub settings: &'a Settings,
    pub moment: Moment,
    interval: Millis,
    pub tolerance: Tolerance,
    /// In the order of the snapshot's topics.
    pub topics: Vec<TopicHistory>,
    /// In the order of its partitions.
    pub readers: Vec<Readers>,
    pub imprecise_positions: u32,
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
        let topics: Vec<_> = snapshot.topics.iter_mut().zip(logs).map(observe).collect();
        let tolerance = Tolerance {
            now: moment.ended + moment.to_unix,
            floor: settings.tolerance.map_or(interval, millis).max(1),
            cycle_slack: 2 * (moment.ended - moment.began) + interval / 10,
        };
        let readers = topics.iter().flat_map(|topic| &topic.logs).map(|log| log.is_over(settings.history));
        let readers =
            readers.map(|is_crowded| Readers { all: is_crowded.then(Vec::new), ..Readers::default() }).collect();
        Self { settings, moment, interval: interval.max(1), tolerance, topics, readers, imprecise_positions: 0 }
    }

    /// `None` for a position without a commit.
    #[inline]
    pub fn follow(
        &mut self,
        position: &mut Position,
        partition: &Partition,
        rank: usize,
        topic_has_member: bool,
        progress: &mut Option<Progress>,
        beat: &Beat,
    ) -> Option<Followed> {
        let bounds = partition.bounds;
        let readers = &mut self.readers[position.partition as usize];
        let read = position.lag.offsets().and(position.commit).zip(bounds.readable.zip(bounds.end));
        let Some((commit, (readable, end))) = read else {
            progress.take_if(|_| position.lag == Lag::Uncommitted);
            // Its history must outlast the outage.
            if let Some(Progress { commit, .. }) = *progress {
                readers.add(commit, None);
                readers.commits.extend(self.settings.read_records.then_some((commit, false)));
            }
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
        let (mut trend, step) = progress.update(&sample, beat);
        trend.produce_rate = partition.produce_rate;
        if self.settings.read_records {
            let unexplained = matches!(peeked, None | Some(Peeked::NothingBefore(_))) && past_markers == oldest_unread;
            readers.commits.push((commit, step.at_rest && unexplained && (1..=MAX_PEEKED_LAG).contains(&unread)));
        }

        let live = has_member || (progress.moved_at.is_some() && trend.status != Status::Abandoned);
        let watched_for = self.moment.ended - log.since;
        let unseen = log.timeline.first_end().map_or(0, |first_seen| first_seen.saturating_sub(oldest_unread));
        let soon_seen = unseen > 0 && will_soon_pass(unseen, step.length, has_member, watched_for, self.interval);
        let resolve = |offset: u64| {
            let seen = log.timeline.bracket(offset).filter(|_| offset < readable)?.shifted(self.moment.to_unix);
            let resolution = log.stamps.resolve(offset, seen, topic.may_be_compacted, &self.tolerance, 0);
            Some((
                resolution.probe.filter(|_| self.settings.probes).map(|_| Wanted { offset, seen, live, soon_seen }),
                resolution,
            ))
        };
        let (wanted, resolution) = (unread > 0).then(|| resolve(oldest_unread)).flatten().unzip();
        readers.add(oldest_unread, wanted.flatten());
        trend.time_lag = resolution
            .as_ref()
            .map_or(Some(TimeLag::default()), |it| it.bracket.map(|it| time_lag(it, self.tolerance.now)));
        self.imprecise_positions += u32::from(resolution.is_some_and(|it| !it.within_tolerance));
        // Probes answer a cycle late, so they also go to where a moving commit will be by then.
        let foreseen = oldest_unread.saturating_add(step.length);
        if let Some((wanted, _)) = (foreseen > oldest_unread).then(|| resolve(foreseen)).flatten() {
            readers.add(foreseen, wanted);
        }
        trend.retention_headroom = headroom(topic.retention, trend.time_lag);
        Some(Followed { trend, unread, records_wait })
    }
}

/// Whether a commit that moved by `step` in the last cycle is expected to pass so many more `offsets` soon.
fn will_soon_pass(offsets: u64, step: u64, has_member: bool, watched_for: Millis, interval: Millis) -> bool {
    let longest_wait = LONGEST_WAIT.min(INTERVALS_TO_WAIT * interval);
    // It has had no time to move yet, and most consumers are only seconds behind.
    if watched_for < interval / 2 {
        return has_member && interval < longest_wait;
    }
    let cycles_left = ((longest_wait - watched_for + interval / 2) / interval).max(1);
    step.saturating_mul(cycles_left as u64) >= offsets
}

fn headroom(retention: Retention, lag: Option<TimeLag>) -> Option<f32> {
    match retention {
        Retention::Unlimited => Some(f32::INFINITY),
        Retention::Time(kept_for) => {
            lag.filter(|lag| lag.at_most.is_finite()).map(|lag| (kept_for.as_secs_f64() - lag.seconds).max(0.0) as f32)
        }
        Retention::Unpredictable => None,
    }
}

#[derive(Default)]
pub(super) struct Followed {
    pub trend: Trend,
    pub unread: u64,
    pub records_wait: bool,
}

fn time_lag(bracket: Bracket, now: Millis) -> TimeLag {
    let age = |time: Millis| (now - time).max(0) as f64 / 1e3;
    TimeLag {
        seconds: age(bracket.likeliest),
        at_least: age(bracket.latest),
        at_most: bracket.earliest.map_or(f64::INFINITY, age),
    }
}
