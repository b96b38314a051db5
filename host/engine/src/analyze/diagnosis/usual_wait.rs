//! Learns how long a group lets records wait when all is well, and so how far behind it may be before it needs a cause.

use serde::{Deserialize, Serialize};

use crate::model::Millis;

/// A whole gap between two commits tells as much as this many waits that began somewhere within a gap.
const WEIGHT_OF_A_WHOLE_GAP: u8 = 5;
const WEIGHT_TO_TRUST: u8 = 10;
/// Patience is at least the status window divided by this number, which is 25 s by default.
const WINDOWS_IN_LEAST_PATIENCE: Millis = 12;

/// How far behind a group may be.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Patience {
    /// The longest usual time from one commit to the next, and at least one cycle interval.
    pub gap: Millis,
    /// A group that is this far behind needs a cause.
    pub limit: Millis,
    /// The limit for trouble that no rhythm of commits could explain, such as an offline broker.
    pub least: Millis,
    /// The group's status window.
    pub window: Millis,
}

impl Patience {
    pub fn least_for(status_window: Millis) -> Millis {
        status_window / WINDOWS_IN_LEAST_PATIENCE
    }

    /// A member whose oldest unread record is younger than this keeps pace.
    pub fn pace(&self) -> Millis {
        self.gap.midpoint(self.limit)
    }
}

/// The longest waits that ended in a commit. Unlike the status window's cadence, which follows the quickest partition,
/// this follows the slowest.
#[derive(Debug, Default, Serialize, Deserialize)]
pub(super) struct Rhythm {
    /// The longest wait in this period, and in the one before.
    longest: [Millis; 2],
    period_began: Millis,
    weight: u8,
    pub is_trusted: bool,
    /// The longest wait that ended in trouble, in this period or the one before.
    in_trouble: [Millis; 2],
}

impl Rhythm {
    pub fn add_wait(&mut self, waited: Millis, is_a_whole_gap: bool, now: Millis, window: Millis) {
        if self.weight >= WEIGHT_TO_TRUST && now - self.period_began >= 2 * window {
            self.longest = [0, self.longest[0]];
            self.in_trouble = [0, self.in_trouble[0]];
            self.weight = 0;
        }
        if self.weight == 0 {
            self.period_began = now;
        }
        self.longest[0] = self.longest[0].max(waited);
        self.weight = self.weight.saturating_add(if is_a_whole_gap { WEIGHT_OF_A_WHOLE_GAP } else { 1 });
        self.is_trusted |= self.weight >= WEIGHT_TO_TRUST;
    }

    /// One long wait is an incident, but a second shows that the group's rhythm has changed.
    pub fn add_wait_in_trouble(&mut self, waited: Millis) {
        let earlier = self.in_trouble[0].max(self.in_trouble[1]);
        self.longest[0] = self.longest[0].max(waited.min(earlier));
        self.in_trouble[0] = self.in_trouble[0].max(waited);
    }

    /// `window` is the group's own status window, and `least` follows from the setting.
    pub fn patience(&self, interval: Millis, window: Millis, least: Millis) -> Patience {
        let gap = self.longest[0].max(self.longest[1]).max(interval);
        let limit = if self.is_trusted { (gap * 3 / 2 + interval).max(least).min(window) } else { window };
        Patience { gap: gap.min(limit), limit, least: least.max(2 * interval).min(limit), window }
    }
}
