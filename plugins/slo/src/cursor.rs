//! Judges each offset of a position once: when it is committed, or when it becomes overdue, whichever is first.

use std::ops::AddAssign;

use lagline_plugin::{Lateness, Position};
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Default, Deserialize, PartialEq, Serialize)]
pub struct Tally {
    pub all: u64,
    pub late: u64,
    /// These are not among `late`.
    pub maybe_late: u64,
}

impl AddAssign for Tally {
    fn add_assign(&mut self, other: Self) {
        self.all += other.all;
        self.late += other.late;
        self.maybe_late += other.maybe_late;
    }
}

#[derive(Deserialize, Serialize)]
pub struct Cursor {
    /// The first offset that has not been judged.
    pub next: u64,
    last_commit: u64,
    pub seen_in_minute: u64,
}

impl Cursor {
    /// Offsets from before the plugin first saw the position are not judged.
    pub fn at(end: u64) -> Self {
        Self { next: end, last_commit: 0, seen_in_minute: 0 }
    }

    pub fn advance(&mut self, position: Position, end: u64, within_seconds: f64) -> Option<Tally> {
        // The log is shorter after a truncation, or when the topic was created again.
        self.next = self.next.min(end);
        let Lateness { waiting, consumed } = position.lateness(within_seconds, self.next)?;
        let commit = position.commit()?.min(end);
        let was_rewound = commit < self.last_commit;
        self.last_commit = commit;

        let tally = if was_rewound {
            // The group may have committed any of these offsets in time before it went back.
            let undecided = end - self.next;
            Tally { all: undecided, late: 0, maybe_late: undecided }
        } else {
            Tally {
                all: commit.saturating_sub(self.next) + waiting.at_least,
                late: consumed.at_least + waiting.at_least,
                maybe_late: consumed.at_most.saturating_sub(consumed.at_least),
            }
        };
        self.next += tally.all;
        Some(tally)
    }
}
