//! Estimates how long it is until retention deletes a position's oldest unread record.

use crate::model::{Retention, TimeLag};

/// What is known of when one topic's records are deleted.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct RetentionOutlook {
    /// `None` until the topic's configs are known.
    pub limits: Option<Retention>,
    /// The average size that an offset takes in one replica. `None` unless the topic's size has been read.
    pub bytes_per_offset: Option<f32>,
}

impl RetentionOutlook {
    /// The headroom is the shorter of that by time and that by size, and is unknown if either is.
    #[inline]
    pub fn headroom(&self, time_lag: Option<TimeLag>, waiting_offsets: u64, produce_rate: Option<f32>) -> Option<f32> {
        let limits = self.limits?;
        let mut headroom = f32::INFINITY;
        if let Some(kept_for) = limits.time {
            let time_lag = time_lag.filter(|lag| lag.at_most.is_finite())?;
            headroom = (kept_for.as_secs_f64() - time_lag.seconds) as f32;
        }
        if let Some(kept_bytes) = limits.bytes {
            let offsets_left = kept_bytes as f32 / self.bytes_per_offset? - waiting_offsets as f32;
            headroom = headroom.min(if offsets_left > 0.0 { offsets_left / produce_rate? } else { 0.0 });
        }
        Some(headroom.max(0.0))
    }
}
