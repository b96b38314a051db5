//! Tells whether records follow a position's commit, or only transaction markers and aborted records.

use super::commit_progress::{CommitProgress, CommitStep, Sample};
use super::marker_evidence::{MAX_MARKERS, MarkerEvidence};
use super::oldest_arrival::ArrivalFinder;
use super::position_context::PositionContext;
use super::record_reads::{Finding, Next, Urgency, WantedRead};
use crate::collect::background::Resolution;
use crate::model::{Millis, Position};

/// The offsets between a commit and the end of the log.
pub(super) struct Unread {
    pub finding: Finding,
    /// The commit, moved past known transaction markers and deleted records.
    pub oldest: u64,
    /// How many offsets a consumer can read now.
    pub readable: u64,
    /// How many offsets an open transaction holds back, under `read_committed`.
    pub held_back: u64,
    /// Retention has deleted unread records.
    pub records_lost: bool,
    /// The oldest unread offset is known to hold a record.
    pub starts_with_record: bool,
    /// Reading would tell more, and is allowed as far as lagline knows.
    can_read: bool,
}

impl PositionContext<'_> {
    /// Also updates the evidence about markers, and sets the position's markers.
    #[inline]
    pub fn measure_unread(
        &self,
        position: &mut Position,
        sample: &Sample,
        step: &CommitStep,
        evidence: &mut MarkerEvidence,
    ) -> Unread {
        let Self { settings, clock, log, .. } = *self;
        let bounds = &self.partition.bounds;
        let finding = log.record_reads.find(sample.commit);
        let distance = sample.end.saturating_sub(sample.commit);
        let record_was_read = !matches!(finding.next, Next::NotRead);
        if record_was_read && finding.past_markers == sample.commit {
            evidence.rule_out_markers();
        } else if sample.commit <= sample.end && sample.start < Some(sample.end) {
            // A commit on an empty log, or past the end, shows nothing about markers.
            evidence.observe(distance, !step.is_at_rest, log.has_just_grown);
        }
        position.markers = finding.past_markers - sample.commit;
        if !record_was_read && position.markers == 0 {
            let visible = bounds.visible_end.unwrap_or(sample.end).saturating_sub(sample.commit);
            position.markers = evidence.markers_within(distance).min(visible);
        }

        let past_markers = sample.commit + position.markers;
        let oldest = past_markers.max(sample.start.unwrap_or(0));
        let is_before_start = past_markers < oldest;
        // Retention also deletes the marker at the commit of an idle topic, which loses no record.
        let may_be_one_marker =
            sample.end.saturating_sub(past_markers) <= 1 && !record_was_read && !evidence.has_reached_end;
        let can_read = settings.read_records
            && !matches!(finding.next, Next::Record(_))
            && sample.start <= Some(finding.past_markers)
            && log.record_reads.may_read(finding.past_markers, clock.ended);
        // All that has been read so far holds no record, and the rest is still to be read.
        let is_being_read = can_read && finding.past_markers > sample.commit;
        Unread {
            oldest,
            readable: position.unread(bounds).unwrap_or(0),
            held_back: sample.end.saturating_sub(oldest.max(bounds.visible_end.unwrap_or(sample.end))),
            records_lost: is_before_start && !may_be_one_marker,
            starts_with_record: record_was_read
                || oldest == 0
                || is_before_start
                || (evidence.has_reached_end && !is_being_read),
            can_read,
            finding,
        }
    }

    /// Returns the Unix millisecond by which some unread record had arrived, or `None` if all the unread offsets may be
    /// markers and aborted records. `oldest` is the arrival of the oldest unread offset.
    #[inline]
    pub fn a_record_arrived_by(
        &self,
        sample: &Sample,
        unread: &Unread,
        progress: &CommitProgress,
        oldest: &Resolution,
        arrivals: &mut ArrivalFinder,
    ) -> Option<Millis> {
        let Self { windows, clock, .. } = *self;
        let arrived_by = |arrival: &Resolution| arrival.bracket.map_or(clock.tolerance.now, |bracket| bracket.latest);
        if unread.starts_with_record || unread.held_back > 0 {
            return Some(arrived_by(oldest));
        }
        if unread.readable <= MAX_MARKERS.into() {
            return None;
        }
        // So many offsets without a record could only be an aborted transaction. A consumer does not keep advancing
        // through one, and producers do not write one for minutes.
        let is_being_read = unread.can_read && unread.finding.past_markers > sample.commit;
        if !is_being_read && progress.moved_within(windows.status_window.min(3 * windows.commit_gap), windows.now) {
            return Some(arrived_by(oldest));
        }
        let arrived_early_by = self.log.newest_arrival(sample.end, clock)? - windows.status_window / 2;
        if is_being_read || arrived_by(oldest) > arrived_early_by {
            return None;
        }
        // The first offsets may be the markers of transactions that ended long before the next record.
        let mut find_after = |markers: u64| arrivals.find(unread.oldest + markers, !unread.can_read);
        if arrived_by(&find_after(MAX_MARKERS.into())?) > arrived_early_by {
            return None;
        }
        Some(arrived_by(&find_after(1)?).max(arrived_by(oldest)))
    }

    /// A healthy consumer's commit moves on before a read could tell anything, so it gets none.
    #[inline]
    pub fn wanted_read(
        &self,
        position: &Position,
        sample: &Sample,
        unread: &Unread,
        step: &CommitStep,
    ) -> Option<WantedRead> {
        let from = unread.finding.past_markers;
        let to_read = position.lag.offsets()?.saturating_sub(from - sample.commit);
        if to_read == 0 || !unread.can_read {
            return None;
        }
        let was_seen_to_arrive = self.log.timeline.first_end().is_some_and(|first_end| from >= first_end);
        let urgency = if !step.is_at_rest {
            if was_seen_to_arrive {
                return None;
            }
            Urgency::Moving
        } else if to_read <= MAX_MARKERS.into() {
            Urgency::NearTheEnd
        } else if was_seen_to_arrive && step.waited <= self.windows.commit_gap {
            return None;
        } else if position.assigned {
            Urgency::HeldByMember
        } else {
            Urgency::AtRest
        };
        Some(WantedRead { urgency, partition: position.partition, commit: sample.commit, from })
    }
}
