//! Works out one position's trend from its commit, its partition's history and its own.

use super::commit_cadence::GroupWindows;
use super::commit_progress::{CommitProgress, CommitStep, Sample};
use super::cycle_times::CycleClock;
use super::partition_readers::{PartitionReaders, ReaderCommit};
use super::settings::AnalyzerSettings;
use super::topic_history::{LogHistory, TopicHistory};
use crate::collect::background::{Bracket, FirstRecord, Resolution, WantedOffset};
use crate::model::{Lag, Millis, Partition, Position, Retention, Status, TimeLag, Trend};

/// Reading at a commit is meant for a few trailing transaction markers. A longer lag is taken to hold records.
const MAX_LAG_TO_READ: u64 = 16;
/// After a start, lagline waits this many intervals for a commit on a tiered topic to reach offsets that it saw arrive.
const INTERVALS_TO_WAIT: Millis = 3;
/// The wait for such a commit is never longer than this.
const LONGEST_WAIT: Millis = 90_000;

/// Everything about a position's partition, group and cycle that its trend depends on.
pub(super) struct PositionContext<'a> {
    pub settings: &'a AnalyzerSettings,
    pub clock: &'a CycleClock,
    pub topic: &'a TopicHistory,
    pub log: &'a LogHistory,
    pub partition: &'a Partition,
    pub windows: &'a GroupWindows,
    /// Some member of the group is assigned a partition of the topic.
    pub topic_has_member: bool,
}

/// A position's trend, and what its group's sums need besides. The default is that of an unreadable position.
#[derive(Default)]
pub(super) struct PositionTrend {
    pub trend: Trend,
    pub unread: u64,
    pub records_wait: bool,
    /// The time lag is unknown, or less certain than the tolerance.
    pub is_imprecise: bool,
}

/// What lies between a commit and the end of the log.
struct Backlog {
    sample: Sample,
    visible_end: u64,
    /// The commit, moved past known transaction markers and deleted records.
    oldest_unread: u64,
    /// The offsets from `oldest_unread` on may all be transaction markers, and reading them would tell.
    may_be_only_markers: bool,
}

impl PositionContext<'_> {
    /// Updates `progress` and the position's markers, and adds the position to its partition's `readers`. Returns
    /// `None` for a position without a commit.
    #[inline]
    pub fn analyze(
        &self,
        position: &mut Position,
        progress: &mut Option<CommitProgress>,
        readers: &mut PartitionReaders,
    ) -> Option<PositionTrend> {
        let Some(backlog) = self.measure_backlog(position) else {
            return self.analyze_without_lag(position.lag, progress, readers);
        };
        let sample = &backlog.sample;
        let progress = progress.get_or_insert_with(|| CommitProgress::new(sample, self.windows.now));
        let (mut trend, step) = progress.update(sample, self.windows);
        trend.produce_rate = self.partition.produce_rate;
        if self.settings.read_records {
            let needs_read = step.is_at_rest && backlog.may_be_only_markers;
            readers.commits.push(ReaderCommit { offset: sample.commit, needs_read });
        }

        let is_active = position.assigned || (progress.moved_at.is_some() && trend.status != Status::Abandoned);
        let mut is_imprecise = false;
        match self.bracket_oldest_unread(&backlog, &step, is_active, readers) {
            Some(resolution) => {
                trend.time_lag = resolution.bracket.map(|bracket| time_lag(bracket, self.clock.tolerance.now));
                is_imprecise = !resolution.is_within_tolerance;
            }
            None => trend.time_lag = Some(TimeLag::default()),
        }
        trend.retention_headroom = retention_headroom(self.topic.retention, trend.time_lag);
        Some(PositionTrend { trend, unread: sample.unread, records_wait: sample.records_wait, is_imprecise })
    }

    /// Handles a position that has no commit, or that could not be read.
    #[inline]
    fn analyze_without_lag(
        &self,
        lag: Lag,
        progress: &mut Option<CommitProgress>,
        readers: &mut PartitionReaders,
    ) -> Option<PositionTrend> {
        if lag == Lag::Uncommitted {
            *progress = None;
        }
        // The partition's history must outlast an outage, so the last known commit still counts.
        if let Some(CommitProgress { commit, .. }) = *progress {
            readers.add(commit, None);
            if self.settings.read_records {
                readers.commits.push(ReaderCommit { offset: commit, needs_read: false });
            }
        }
        (lag == Lag::Unknown).then(PositionTrend::default)
    }

    /// Also sets the position's markers. Returns `None` unless the position has a lag.
    #[inline]
    fn measure_backlog(&self, position: &mut Position) -> Option<Backlog> {
        let bounds = &self.partition.bounds;
        position.lag.offsets()?;
        let commit = position.commit?;
        let visible_end = bounds.visible_end?;
        let end = bounds.end?;

        let first_record = self.log.first_record_from(commit);
        let past_markers = match first_record {
            Some(FirstRecord::At(offset) | FirstRecord::NoneBefore(offset)) => offset,
            Some(FirstRecord::Denied) | None => commit,
        };
        position.markers = past_markers.saturating_sub(commit).try_into().unwrap_or(u8::MAX);
        let oldest_unread = past_markers.max(bounds.start.unwrap_or(0));
        let unread = position.unread(bounds).unwrap_or(0);

        // A single offset may be a transaction marker, unless a record was read there.
        let record_was_read = matches!(first_record, Some(FirstRecord::At(_)));
        let records_wait = unread > 1 || (unread == 1 && record_was_read);
        // Retention also deletes the marker at the commit of an idle topic, which loses no record.
        let is_before_start = past_markers < oldest_unread;
        let records_lost = is_before_start && (end.saturating_sub(past_markers) > 1 || record_was_read);
        let may_be_only_markers = matches!(first_record, None | Some(FirstRecord::NoneBefore(_)))
            && !is_before_start
            && (1..=MAX_LAG_TO_READ).contains(&unread);

        let sample = Sample {
            commit,
            start: bounds.start,
            end,
            unread,
            records_wait,
            records_lost,
            has_member: position.assigned,
            topic_has_member: self.topic_has_member,
        };
        Some(Backlog { sample, visible_end, oldest_unread, may_be_only_markers })
    }

    /// Finds out when the oldest unread record arrived, and adds to `readers` the lookups that would tell more. Returns
    /// `None` if nothing is unread.
    #[inline]
    fn bracket_oldest_unread(
        &self,
        backlog: &Backlog,
        step: &CommitStep,
        is_active: bool,
        readers: &mut PartitionReaders,
    ) -> Option<Resolution> {
        let Self { settings, clock, topic, log, .. } = *self;
        let will_soon_be_seen = self.will_soon_reach_seen_offsets(backlog, step);
        let resolve = |offset: u64| {
            if offset >= backlog.visible_end {
                return None;
            }
            let seen = log.timeline.bracket(offset)?.shifted(clock.unix_offset);
            let resolution = log.timestamps.resolve(offset, seen, topic.may_be_compacted, &clock.tolerance, 0);
            let wants_lookup = settings.timestamp_lookups && resolution.next_lookup.is_some();
            Some((resolution, wants_lookup.then_some(WantedOffset { offset, seen, is_active, will_soon_be_seen })))
        };

        let resolved = if backlog.sample.unread > 0 { resolve(backlog.oldest_unread) } else { None };
        let (resolution, wanted) = match resolved {
            Some((resolution, wanted)) => (Some(resolution), wanted),
            None => (None, None),
        };
        readers.add(backlog.oldest_unread, wanted);

        // Lookups return a cycle late, so they also go to where a moving commit will be by then.
        let predicted = backlog.oldest_unread.saturating_add(step.length);
        if predicted > backlog.oldest_unread
            && let Some((_, wanted)) = resolve(predicted)
        {
            readers.add(predicted, wanted);
        }
        resolution
    }

    /// Whether the commit lies before the offsets that lagline saw arrive, but is expected to reach them soon.
    #[inline]
    fn will_soon_reach_seen_offsets(&self, backlog: &Backlog, step: &CommitStep) -> bool {
        let first_seen = self.log.timeline.first_end().unwrap_or(0);
        let offsets_to_go = first_seen.saturating_sub(backlog.oldest_unread);
        if offsets_to_go == 0 {
            return false;
        }
        let interval = self.clock.interval;
        let longest_wait = LONGEST_WAIT.min(INTERVALS_TO_WAIT * interval);
        let watched_for = self.clock.ended - self.log.since;
        // The commit has had no time to move yet, and most consumers are only seconds behind.
        if watched_for < interval / 2 {
            return backlog.sample.has_member && interval < longest_wait;
        }
        let cycles_left = ((longest_wait - watched_for + interval / 2) / interval).max(1);
        step.length.saturating_mul(cycles_left as u64) >= offsets_to_go
    }
}

fn time_lag(bracket: Bracket, now_unix_ms: Millis) -> TimeLag {
    let age = |time: Millis| (now_unix_ms - time).max(0) as f64 / 1e3;
    TimeLag {
        seconds: age(bracket.likeliest),
        at_least: age(bracket.latest),
        at_most: bracket.earliest.map_or(f64::INFINITY, age),
    }
}

fn retention_headroom(retention: Retention, time_lag: Option<TimeLag>) -> Option<f32> {
    match (retention, time_lag) {
        (Retention::Unlimited, _) => Some(f32::INFINITY),
        (Retention::Time(kept_for), Some(lag)) if lag.at_most.is_finite() => {
            Some((kept_for.as_secs_f64() - lag.seconds).max(0.0) as f32)
        }
        _ => None,
    }
}
