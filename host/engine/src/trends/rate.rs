//! A rate over a sliding window, in constant space.

use super::Millis;

const BUCKETS: usize = 4;
/// Over less than this part of the window, one commit more or less would be a spike or a stall.
const MIN_PARTS: Millis = 6;

/// Offsets and seconds in each bucket, newest first. All but the newest span at least a third of the window.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Rate([(f32, f32); BUCKETS]);

impl Rate {
    pub fn add(&mut self, offsets: u64, over: Millis, window: Millis) {
        if self.0[0].1 * (BUCKETS - 1) as f32 >= seconds(window) {
            self.0.rotate_right(1);
            self.0[0] = (0.0, 0.0);
        }
        self.0[0].0 += offsets as f32;
        self.0[0].1 += seconds(over);
    }

    /// Offsets are whole, and as such differ in fewer bytes.
    #[inline]
    pub fn numbers(&self) -> [[u64; 2]; BUCKETS] {
        self.0.map(|(offsets, time)| [offsets as i64 as u64, time.to_bits().into()])
    }

    #[inline]
    pub fn from_numbers(numbers: [[u64; 2]; BUCKETS]) -> Self {
        Self(numbers.map(|[offsets, time]| (offsets as i64 as f32, f32::from_bits(time as u32))))
    }

    pub fn per_second(&self, window: Millis) -> Option<f32> {
        let (mut offsets, mut time) = (0.0, 0.0);
        for &(bucket_offsets, bucket_time) in self.0.iter().filter(|bucket| bucket.1 > 0.0) {
            let inside = bucket_time.min(seconds(window) - time).max(0.0);
            offsets += if inside < bucket_time { bucket_offsets * (inside / bucket_time) } else { bucket_offsets };
            time += inside;
        }
        (time > 0.0 && time >= seconds(window / MIN_PARTS)).then(|| offsets / time)
    }
}

pub(super) fn seconds(time: Millis) -> f32 {
    time as f32 / 1e3
}
