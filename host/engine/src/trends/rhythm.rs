//! How often a group commits, and the windows that follow from that.

use super::progress::SPANS;
use super::{Millis, Settings, millis};
use crate::snapshot::Group;

const GAPS_KEPT: usize = 5;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Membership {
    Stable,
    Empty,
    /// In a rebalance, not described, or with assignments that cannot be read.
    Unsettled,
}

/// What all positions of one group share in one cycle.
pub(super) struct Beat {
    pub now: Millis,
    pub status_window: Millis,
    pub rate_window: Millis,
    pub span_ended: bool,
    pub membership: Membership,
    pub was_empty: bool,
    pub has_had_members: bool,
}

#[derive(Debug)]
pub(super) struct Rhythm {
    /// How long records waited before each of the last commits, newest first. A quiet topic makes no gap.
    gaps: [Option<Millis>; GAPS_KEPT],
    waiting_since: Option<Millis>,
    span_began: Millis,
    was_empty: bool,
    has_had_members: bool,
}

impl Rhythm {
    pub fn new(now: Millis) -> Self {
        Self { gaps: [None; GAPS_KEPT], waiting_since: None, span_began: now, was_empty: false, has_had_members: false }
    }

    /// The second longest, so that one outage does not count as a habit.
    fn usual_gap(&self) -> Millis {
        let mut gaps = self.gaps;
        gaps.sort_unstable();
        gaps[GAPS_KEPT - 2].or(gaps[GAPS_KEPT - 1]).unwrap_or(0)
    }

    pub fn beat(&mut self, group: &Group, settings: &Settings, now: Millis) -> Beat {
        let membership = match (group.member_count, group.state.as_deref()) {
            (Some(0), _) => Membership::Empty,
            (_, Some("Stable")) if group.assigned_member_count.is_some() => Membership::Stable,
            _ => Membership::Unsettled,
        };
        let gap = self.usual_gap();
        let span_ended = now - self.span_began >= gap.max(millis(settings.status_window) / Millis::from(SPANS));
        if span_ended {
            self.span_began = now;
        }
        self.has_had_members |= group.member_count > Some(0) || group.state.as_deref() == Some("Stable");
        Beat {
            now,
            status_window: millis(settings.status_window).max(3 * gap),
            rate_window: millis(settings.rate_window).max(3 * gap),
            span_ended,
            membership,
            was_empty: std::mem::replace(&mut self.was_empty, membership == Membership::Empty),
            has_had_members: self.has_had_members,
        }
    }

    /// Ends a cycle in which the group's commits were read.
    pub fn note(&mut self, beat: &Beat, some_commit_moved: bool, records_wait: bool) {
        if some_commit_moved {
            self.gaps.rotate_right(1);
            self.gaps[0] = Some(self.waiting_since.take().map_or(0, |since| beat.now - since));
            // One such move is a reset. If more follow, the group has gone over to manual assignment.
            self.has_had_members &= !(beat.was_empty && beat.membership == Membership::Empty);
        }
        self.waiting_since = records_wait.then(|| self.waiting_since.unwrap_or(beat.now));
    }
}
