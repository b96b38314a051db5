//! Learns how often a group commits, and stretches its status and rate windows to match.

use super::lag_growth::SPANS;
use super::settings::AnalyzerSettings;
use crate::model::{Group, Millis, millis};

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
    /// This cycle ends one of the status window's spans.
    pub span_ended: bool,
    pub membership: Membership,
    /// The group was empty in the last cycle.
    pub was_empty: bool,
    pub has_had_members: bool,
}

#[derive(Debug)]
pub(super) struct CommitCadence {
    /// How long records waited before each of the last commits, newest first. Time in which no record waits does not
    /// count, so a quiet topic makes no gap.
    gaps: [Option<Millis>; GAPS_KEPT],
    waiting_since: Option<Millis>,
    span_began: Millis,
    was_empty: bool,
    has_had_members: bool,
}

impl CommitCadence {
    pub fn new(now: Millis) -> Self {
        Self { gaps: [None; GAPS_KEPT], waiting_since: None, span_began: now, was_empty: false, has_had_members: false }
    }

    /// The usual gap is the second longest, so that one outage does not count as a habit.
    fn usual_gap(&self) -> Millis {
        let mut gaps = self.gaps;
        gaps.sort_unstable();
        let [.., second_longest, longest] = gaps;
        second_longest.or(longest).unwrap_or(0)
    }

    pub fn begin_cycle(&mut self, group: &Group, settings: &AnalyzerSettings, now: Millis) -> GroupWindows {
        let is_stable = group.state.as_deref() == Some("Stable");
        let membership = if group.member_count == Some(0) {
            Membership::Empty
        } else if is_stable && group.assigned_member_count.is_some() {
            Membership::Stable
        } else {
            Membership::Unsettled
        };
        let was_empty = self.was_empty;
        self.was_empty = membership == Membership::Empty;
        self.has_had_members |= is_stable || group.member_count.is_some_and(|count| count > 0);

        let gap = self.usual_gap();
        let span_length = gap.max(millis(settings.status_window) / Millis::from(SPANS));
        let span_ended = now - self.span_began >= span_length;
        if span_ended {
            self.span_began = now;
        }
        GroupWindows {
            now,
            status_window: millis(settings.status_window).max(GAPS_IN_A_WINDOW * gap),
            rate_window: millis(settings.rate_window).max(GAPS_IN_A_WINDOW * gap),
            span_ended,
            membership,
            was_empty,
            has_had_members: self.has_had_members,
        }
    }

    /// Call this only for a cycle in which the group's commits were read.
    pub fn end_cycle(&mut self, windows: &GroupWindows, some_commit_moved: bool, records_wait: bool) {
        if some_commit_moved {
            self.gaps.rotate_right(1);
            self.gaps[0] = Some(self.waiting_since.take().map_or(0, |since| windows.now - since));
            // An empty group's first commit is taken for a reset. If more follow, it has gone over to manual
            // assignment.
            if windows.was_empty && windows.membership == Membership::Empty {
                self.has_had_members = false;
            }
        }
        if records_wait {
            self.waiting_since.get_or_insert(windows.now);
        } else {
            self.waiting_since = None;
        }
    }
}
