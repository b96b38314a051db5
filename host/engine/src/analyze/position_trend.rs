//! Works out one position's trend from its commit, its partition's history and its own.

use super::commit_cadence::Membership;
use super::commit_progress::{Backlog, CommitProgress, Sample, Waiting};
use super::oldest_arrival::ArrivalFinder;
use super::partition_readers::PartitionReaders;
use super::position_context::PositionContext;
use super::progress_row::Progress;
use super::record_reads::WantedRead;
use super::uncommitted_wait::UncommittedWait;
use crate::collect::background::Bracket;
use crate::model::{Lag, Millis, Position, TimeLag, Trend};

/// What the analysis of a position tells its group and the background requests.
#[derive(Default)]
pub(super) struct PositionNotes {
    /// The commit moved, after records had waited for this long.
    pub moved_after: Option<Millis>,
    /// Records had waited ever since the commit before, so `moved_after` is a whole gap between two commits.
    pub waited_a_whole_gap: bool,
    /// The commit is lower than this earlier one.
    pub went_back_from: Option<u64>,
    /// The time lag is unknown, or less certain than the tolerance.
    pub is_imprecise: bool,
    pub wanted_read: Option<WantedRead>,
}

impl PositionContext<'_> {
    /// Sets the position's trend and markers, updates `progress`, and adds the position to its partition's `readers`.
    #[inline]
    pub fn analyze(
        &self,
        position: &mut Position,
        progress: &mut Progress,
        readers: &mut PartitionReaders,
    ) -> PositionNotes {
        let bounds = &self.partition.bounds;
        if let (Lag::Offsets(_), Some(commit), Some(end)) = (position.lag, position.commit, bounds.end) {
            if !matches!(progress, Progress::Committed(_)) {
                *progress = Progress::Committed(CommitProgress::new(commit, self.windows.now));
            }
            if let Progress::Committed(progress) = progress {
                let has_member = position.assigned;
                let topic_has_member = self.topic_has_member;
                let sample = Sample { commit, start: bounds.start, end, has_member, topic_has_member };
                return self.analyze_committed(position, &sample, progress, readers);
            }
        }
        if position.lag == Lag::Uncommitted {
            position.trend = self.analyze_uncommitted(position.assigned, progress);
        } else {
            position.trend = Trend::default();
            // The partition's history must outlast an outage, so the last known commit still counts.
            if let Progress::Committed(CommitProgress { commit, .. }) = *progress {
                readers.add(self.log.record_reads.find(commit).past_markers, None);
            }
        }
        PositionNotes::default()
    }

    fn analyze_uncommitted(&self, is_assigned: bool, progress: &mut Progress) -> Trend {
        let was_held = matches!(progress, Progress::Uncommitted(_));
        let may_still_be_held = was_held && self.windows.membership == Membership::Unsettled;
        if !is_assigned && !may_still_be_held {
            *progress = Progress::Nothing;
            return Trend::without_commits();
        }
        let (Some(start), Some(end)) = (self.partition.bounds.start, self.partition.bounds.end) else {
            return Trend::default();
        };
        let mut wait = match progress {
            Progress::Uncommitted(wait) => wait.clone(),
            _ => UncommittedWait::new(start, end, self.windows.now),
        };
        let trend = wait.update(start, end, self.windows, self.clock);
        *progress = Progress::Uncommitted(wait);
        trend
    }

    #[inline]
    fn analyze_committed(
        &self,
        position: &mut Position,
        sample: &Sample,
        progress: &mut CommitProgress,
        readers: &mut PartitionReaders,
    ) -> PositionNotes {
        let Self { clock, windows, partition, .. } = *self;
        let moved_before = progress.moved_at;
        let step = progress.follow(sample, windows, clock);
        let unread = self.measure_unread(position, sample, &step, &mut progress.markers);
        let offsets = unread.readable + unread.held_back;

        let is_active = position.assigned || (progress.moved_at.is_some() && !progress.is_abandoned);
        let will_soon_be_seen = self.will_soon_reach_seen_offsets(sample, unread.oldest, &step);
        let mut arrivals =
            ArrivalFinder::new(self, readers, unread.finding.nearest_batch, is_active, will_soon_be_seen);
        let oldest = if offsets > 0 { arrivals.find(unread.oldest, true) } else { None };
        // Lookups return a cycle late, so they also go to where a moving commit will be by then.
        if step.length > 0 {
            arrivals.prepare(unread.oldest.saturating_add(step.length));
        }

        let mut backlog = Backlog {
            waiting: Waiting::Nothing,
            offsets,
            oldest_age: Some(0),
            records_lost: unread.records_lost,
            produce_rate: partition.produce_rate,
        };
        let mut time_lag = Some(TimeLag::default());
        let mut is_imprecise = false;
        if let Some(oldest) = &oldest {
            let tolerance = &clock.tolerance;
            let arrived_by = self.a_record_arrived_by(sample, &unread, progress, oldest, &mut arrivals);
            backlog.waiting = if arrived_by.is_some() { Waiting::Records } else { Waiting::Undecided };
            let earliest = oldest.bracket.and_then(|bracket| bracket.earliest);
            backlog.oldest_age = earliest.map(|earliest| tolerance.now - earliest);
            let latest = arrived_by.unwrap_or(tolerance.now);
            // Where no record may be waiting, a lag that is only a lower bound would be false.
            let bracket = oldest.bracket.filter(|_| arrived_by.is_some() || earliest.is_some());
            time_lag = bracket.map(|bracket| time_lag_of(Bracket { latest, ..bracket }, tolerance.now));
            let is_widened = bracket.is_none_or(|bracket| latest > bracket.latest)
                && !earliest.is_some_and(|earliest| tolerance.allows(earliest + tolerance.cycle_slack, latest));
            is_imprecise = !oldest.is_within_tolerance || is_widened;
        } else {
            arrivals.readers.add(unread.oldest, None);
        }

        position.trend = Trend {
            time_lag,
            retention_headroom: self.topic.retention.headroom(time_lag, offsets, partition.produce_rate),
            unchecked_partitions: Some(oldest.is_some_and(|oldest| oldest.assumes_order).into()),
            ..progress.judge(sample, &backlog, windows, clock.interval)
        };
        position.trend.derive_figures(unread.readable, partition.produce_rate);
        PositionNotes {
            moved_after: (!step.is_at_rest).then_some(step.waited),
            waited_a_whole_gap: moved_before
                .is_some_and(|time| clock.ended - time <= step.waited + clock.interval * 3 / 2),
            went_back_from: progress.went_back_once.then_some(progress.commit),
            is_imprecise,
            wanted_read: self.wanted_read(position, sample, &unread, &step),
        }
    }
}

fn time_lag_of(bracket: Bracket, now_unix_ms: Millis) -> TimeLag {
    let age = |time: Millis| (now_unix_ms - time).max(0) as f64 / 1e3;
    TimeLag {
        seconds: age(bracket.likeliest),
        at_least: age(bracket.latest),
        at_most: bracket.earliest.map_or(f64::INFINITY, age),
    }
}
