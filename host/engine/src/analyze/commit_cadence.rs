//! Learns how often a group commits, and stretches its status and rate windows to match.

use serde::{Deserialize, Serialize};

use super::cycle_times::CycleClock;
use super::lag_growth::SPANS;
use super::settings::AnalyzerSettings;
use crate::model::{Group, GroupType, Millis, millis};

const GAPS_KEPT: usize = 5;
/// A window is at least this many times the group's usual gap between commits.
const GAPS_IN_A_WINDOW: Millis = 3;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Membership {
    Stable,
    Empty,
    /// The group is rebalancing, could not be described, or has assignments that cannot be decoded.
    Unsettled,
}

/// What all positions of one group share in one cycle.
pub(super) struct GroupWindows {
    pub now: Millis,
    pub status_window: Millis,
    pub rate_window: Millis,
    /// The usual time from one commit to the next, and at least one cycle interval.
    pub commit_gap: Millis,
    /// This cycle ends one of the status window's spans.
    pub span_ended: bool,
    pub membership: Membership,
    /// The group was empty when it was last described.
    pub was_empty: bool,
    /// The group was empty, and has members now.
    pub has_left_empty_state: bool,
    pub has_had_members: bool,
    /// The group has a commit on some partition.
    pub has_commits: bool,
    /// The offsets come from a source plugin, so the group has no members even while it consumes.
    pub is_external: bool,
}

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct CommitCadence {
    /// How long records waited before each of the last commits, newest first. Time in which no record waits does not
    /// count, so a quiet topic makes no gap.
    gaps: [Option<Millis>; GAPS_KEPT],
    sampled_at: Millis,
    /// How long the current span of the status window has been watched.
    span_age: Millis,
    was_empty: bool,
    has_had_members: bool,
}

impl CommitCadence {
    pub fn new(now: Millis) -> Self {
        Self { gaps: [None; GAPS_KEPT], sampled_at: now, span_age: 0, was_empty: false, has_had_members: false }
    }

    /// The usual gap is the second longest, so that one outage does not count as a habit.
    fn usual_gap(&self) -> Millis {
        let mut gaps = self.gaps;
        gaps.sort_unstable();
        let [.., second_longest, longest] = gaps;
        second_longest.or(longest).unwrap_or(0)
    }

    pub fn begin_cycle(&mut self, group: &Group, settings: &AnalyzerSettings, clock: &CycleClock) -> GroupWindows {
        let is_stable = group.state.as_deref() == Some("Stable");
        let membership = if group.member_count == Some(0) {
            Membership::Empty
        } else if is_stable && group.assigned_member_count.is_some() {
            Membership::Stable
        } else {
            Membership::Unsettled
        };
        let was_empty = self.was_empty;
        if group.member_count.is_some() {
            self.was_empty = membership == Membership::Empty;
        }
        self.has_had_members |= is_stable || group.member_count.is_some_and(|count| count > 0);

        let gap = self.usual_gap();
        let span_length = gap.max(millis(settings.status_window) / Millis::from(SPANS));
        if group.commits_read {
            self.span_age += clock.watched_time(self.sampled_at).unwrap_or(0);
            self.sampled_at = clock.ended;
        }
        let span_ended = self.span_age >= span_length;
        if span_ended {
            self.span_age = 0;
        }
        GroupWindows {
            now: clock.ended,
            status_window: millis(settings.status_window).max(GAPS_IN_A_WINDOW * gap),
            rate_window: millis(settings.rate_window).max(GAPS_IN_A_WINDOW * gap),
            commit_gap: gap.max(clock.interval),
            span_ended,
            membership,
            was_empty,
            has_left_empty_state: was_empty && !self.was_empty,
            has_had_members: self.has_had_members,
            has_commits: group.totals.partial_commit_sum().is_some(),
            is_external: group.group_type == GroupType::External,
        }
    }

    /// Call this for a cycle in which some commit moved. `waited` is the shortest time for which records had waited at
    /// a commit that moved, so that a partition that was stuck does not count while the others work.
    pub fn record_commit(&mut self, windows: &GroupWindows, waited: Millis) {
        self.gaps.rotate_right(1);
        self.gaps[0] = Some(waited);
        // An empty group's first commit is taken for a reset. If more follow, it has gone over to manual assignment.
        if windows.was_empty && windows.membership == Membership::Empty {
            self.has_had_members = false;
        }
    }
}
