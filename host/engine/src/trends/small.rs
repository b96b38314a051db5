//! A number in five bytes, for what is remembered of each position.

use super::Millis;

/// It stops at a trillion: 34 years of milliseconds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Small([u8; 5]);

impl Small {
    pub const MAX: Self = Self([u8::MAX; 5]);

    pub fn of(number: u64) -> Self {
        let [_, _, _, bytes @ ..] = number.min((1 << 40) - 1).to_be_bytes();
        Self(bytes)
    }

    /// A monotonic time, if there is one.
    pub fn of_time(time: Option<Millis>) -> Self {
        time.map_or(Self::MAX, |it| Self::of(it as u64))
    }

    pub fn get(self) -> u64 {
        let [a, b, c, d, e] = self.0;
        u64::from_be_bytes([0, 0, 0, a, b, c, d, e])
    }

    pub fn time(self) -> Option<Millis> {
        (self != Self::MAX).then(|| self.get() as Millis)
    }
}
