//! Tells whether a position's lag rises, falls or stays level, over times that are longer than the rate window.
//!
//! Lag rises and falls like a saw between commits, so only the lowest lag of each span counts. A *step* is a change of
//! that lowest lag by more than the saw's height. Slow growth takes many spans for a step, and is still found.

use crate::model::packed::{decode_option, encode_option};

/// The status window is split into this many spans.
pub(super) const SPANS: u8 = 4;
/// A lag has stopped moving when its next step takes this many times as long as its last.
const PATIENCE_FACTOR: u8 = 3;
const SLOWEST_STEP_SPANS: u8 = 16;
/// A lag that has never made a step is level after this many spans.
const SPANS_UNTIL_LEVEL: u8 = 2 * SPANS;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Direction {
    #[default]
    Unknown,
    Level,
    Rising,
    Falling,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct LagGrowth {
    pub direction: Direction,
    /// The lowest lag in the current span.
    lowest: Option<u64>,
    /// The lowest lag of the span that made the last step. `None` until a span has ended since the last gap.
    anchor: Option<u64>,
    /// The lowest lag of the span that went furthest in the current direction, or of the last span.
    furthest: u64,
    spans_since_step: u8,
    spans_of_last_step: u8,
    /// How many spans the lag has been rising for. It is 0 until the second step, since one step may be one burst.
    rising_spans: u8,
}

impl LagGrowth {
    /// What the lag did during a gap is left out, and what was known before the gap stays.
    pub fn skip_gap(&mut self) {
        self.lowest = None;
        self.anchor = None;
    }

    /// `noise` is the height of the saw.
    #[inline]
    pub fn add(&mut self, lag: u64, noise: u64, span_ended: bool) {
        let lowest = self.lowest.map_or(lag, |lowest| lowest.min(lag));
        self.lowest = (!span_ended).then_some(lowest);
        if self.direction == Direction::Rising {
            // The end of a rise need not wait for the end of the span, whose lowest lag can only be lower still.
            if self.anchor.is_some() && lag.saturating_add(noise) < self.furthest {
                return self.step(Direction::Falling, lag, noise);
            }
            if lag == 0 {
                self.rising_spans = 0;
            }
        }
        if span_ended {
            self.end_span(lowest, noise);
        }
    }

    fn end_span(&mut self, lowest: u64, noise: u64) {
        let Some(anchor) = self.anchor else {
            self.anchor = Some(lowest);
            self.furthest = lowest;
            return;
        };
        self.spans_since_step = self.spans_since_step.saturating_add(1);
        let rises_from = if self.direction == Direction::Falling { self.furthest } else { anchor };
        if lowest > rises_from.saturating_add(noise) {
            return self.step(Direction::Rising, lowest, noise);
        }
        if lowest.saturating_add(noise) < anchor {
            return self.step(Direction::Falling, lowest, noise);
        }
        let (furthest, patience) = match self.direction {
            Direction::Rising => (self.furthest.max(lowest), PATIENCE_FACTOR * self.spans_of_last_step),
            Direction::Falling => (self.furthest.min(lowest), PATIENCE_FACTOR * self.spans_of_last_step),
            Direction::Unknown | Direction::Level => (lowest, SPANS_UNTIL_LEVEL),
        };
        self.furthest = furthest;
        if self.spans_since_step >= patience {
            self.direction = Direction::Level;
            self.rising_spans = 0;
        }
    }

    fn step(&mut self, direction: Direction, lowest: u64, noise: u64) {
        let mut spans = u64::from(self.spans_since_step);
        if direction != self.direction {
            // The lag may have been level for long, so the last span's change shows how long this step took.
            spans = spans.min(noise.div_ceil(lowest.abs_diff(self.furthest).max(1)));
            self.rising_spans = 0;
        }
        let spans = spans.clamp(1, SLOWEST_STEP_SPANS.into()) as u8;
        if direction == Direction::Rising && self.direction == Direction::Rising {
            self.rising_spans = self.rising_spans.max(self.spans_of_last_step).saturating_add(spans);
        }
        self.direction = direction;
        self.anchor = Some(lowest);
        self.furthest = lowest;
        self.spans_since_step = 0;
        self.spans_of_last_step = spans;
    }

    #[inline]
    pub fn has_risen_for_a_window(&self) -> bool {
        self.rising_spans >= SPANS
    }

    #[inline]
    pub fn encode(&self) -> [u64; 4] {
        let counts = [self.direction as u8, self.spans_since_step, self.spans_of_last_step, self.rising_spans];
        [encode_option(self.lowest), encode_option(self.anchor), self.furthest, u32::from_le_bytes(counts).into()]
    }

    #[inline]
    pub fn decode([lowest, anchor, furthest, counts]: [u64; 4]) -> Self {
        let [direction, spans_since_step, spans_of_last_step, rising_spans] = (counts as u32).to_le_bytes();
        let directions = [Direction::Unknown, Direction::Level, Direction::Rising, Direction::Falling];
        Self {
            direction: directions[usize::from(direction % 4)],
            lowest: decode_option(lowest),
            anchor: decode_option(anchor),
            furthest,
            spans_since_step,
            spans_of_last_step: spans_of_last_step.min(SLOWEST_STEP_SPANS),
            rising_spans,
        }
    }
}
