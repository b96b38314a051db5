//! Learns a group's input while the group keeps pace.

use serde::{Deserialize, Serialize};

use crate::model::{Millis, seconds};

/// The mean covers about this long.
const MEMORY_SECONDS: f32 = 1_800.0;

/// A surge is noticed only some time after it began, so each sample waits before it counts as usual.
#[derive(Debug, Default, Serialize, Deserialize)]
pub(super) struct UsualInput {
    settled: Mean,
    waiting: Mean,
    newest: Mean,
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
struct Mean {
    per_second: f32,
    seconds: f32,
}

impl Mean {
    fn add(&mut self, other: Self) {
        let total = self.seconds + other.seconds;
        if total > 0.0 {
            self.per_second += (other.per_second - self.per_second) * other.seconds / total;
            self.seconds = total.min(MEMORY_SECONDS);
        }
    }
}

impl UsualInput {
    /// A sample counts after one to two times `delay`.
    pub fn add(&mut self, per_second: f32, elapsed: Millis, delay: Millis) {
        self.newest.add(Mean { per_second, seconds: seconds(elapsed) });
        if self.newest.seconds >= seconds(delay).min(MEMORY_SECONDS) {
            self.settled.add(self.waiting);
            self.waiting = std::mem::take(&mut self.newest);
        }
    }

    pub fn per_second(&self) -> Option<f32> {
        [self.settled, self.waiting].iter().find(|mean| mean.seconds > 0.0).map(|mean| mean.per_second)
    }
}
