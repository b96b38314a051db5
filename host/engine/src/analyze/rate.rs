//! A rate over a sliding window, in constant space.

use serde::{Deserialize, Serialize};

use crate::model::{Millis, seconds};

const BUCKETS: usize = 4;
/// There is no rate until the samples cover 1/N of the window. Over less, one commit more or less would look like a
/// spike or a stall.
const MIN_COVERAGE_DIVISOR: Millis = 6;

/// The buckets are ordered newest first. Each but the newest spans at least a third of the window.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Rate([Bucket; BUCKETS]);

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
struct Bucket {
    offsets: f32,
    seconds: f32,
}

impl Rate {
    pub fn add(&mut self, offsets: u64, elapsed: Millis, window: Millis) {
        let Self(buckets) = self;
        if buckets[0].seconds * (BUCKETS - 1) as f32 >= seconds(window) {
            buckets.rotate_right(1);
            buckets[0] = Bucket::default();
        }
        buckets[0].offsets += offsets as f32;
        buckets[0].seconds += seconds(elapsed);
    }

    pub fn per_second(&self, window: Millis) -> Option<f32> {
        let mut offsets = 0.0;
        let mut covered = 0.0;
        for bucket in self.0.iter().filter(|bucket| bucket.seconds > 0.0) {
            // A bucket that reaches out of the window counts in proportion.
            let inside = bucket.seconds.min(seconds(window) - covered).max(0.0);
            offsets +=
                if inside < bucket.seconds { bucket.offsets * (inside / bucket.seconds) } else { bucket.offsets };
            covered += inside;
        }
        let covers_enough = covered > 0.0 && covered >= seconds(window / MIN_COVERAGE_DIVISOR);
        covers_enough.then(|| offsets / covered)
    }

    /// The offsets are encoded as integers, because integers differ in fewer bytes than floats and so pack smaller.
    #[inline]
    pub fn encode(&self) -> [[u64; 2]; BUCKETS] {
        self.0.map(|bucket| [bucket.offsets as i64 as u64, bucket.seconds.to_bits().into()])
    }

    #[inline]
    pub fn decode(buckets: [[u64; 2]; BUCKETS]) -> Self {
        Self(buckets.map(|[offsets, seconds]| Bucket {
            offsets: offsets as i64 as f32,
            seconds: f32::from_bits(seconds as u32),
        }))
    }
}
