//! Tells whether a position's lag has grown over the whole status window.

/// The status window is split into this many spans, and lag must grow in each.
pub(super) const SPANS: u8 = 4;

/// Compares the lowest lag of successive spans, since lag rises and falls like a saw between commits.
#[derive(Clone, Debug)]
pub(super) struct LagGrowth {
    /// The lowest lag in the current span. It is `u64::MAX` until the span has a sample.
    pub lowest: u64,
    /// The highest lag in the current span.
    pub highest: u64,
    pub lowest_in_last_span: u64,
    /// The highest lag in the first of the spans that grew. Growth that stays under it may be noise.
    pub noise_ceiling: u64,
    /// How many spans in a row have grown.
    pub spans_grown: u8,
}

impl LagGrowth {
    pub fn new(lag: u64) -> Self {
        Self { lowest: u64::MAX, highest: 0, lowest_in_last_span: lag, noise_ceiling: 0, spans_grown: 0 }
    }

    #[inline]
    pub fn add(&mut self, lag: u64, span_ended: bool) {
        self.lowest = self.lowest.min(lag);
        self.highest = self.highest.max(lag);
        if !span_ended {
            return;
        }
        let has_grown = self.lowest > self.lowest_in_last_span;
        self.spans_grown = if has_grown { self.spans_grown.saturating_add(1) } else { 0 };
        if self.spans_grown == 1 {
            self.noise_ceiling = self.highest;
        }
        self.lowest_in_last_span = self.lowest;
        self.lowest = u64::MAX;
        self.highest = 0;
    }

    #[inline]
    pub fn is_falling_behind(&self) -> bool {
        self.spans_grown >= SPANS
            && self.lowest_in_last_span > self.noise_ceiling
            && self.lowest >= self.lowest_in_last_span
    }
}
