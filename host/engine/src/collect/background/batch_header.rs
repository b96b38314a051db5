//! What the header of a record batch says about its records' timestamps.

use serde::{Deserialize, Serialize};

use crate::model::Millis;

/// The timestamps are Unix milliseconds, and are negative if the records have none.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct BatchHeader {
    pub first_offset: u64,
    pub last_offset: u64,
    /// The timestamp of the first record.
    pub first_timestamp: i64,
    pub max_timestamp: i64,
}

impl BatchHeader {
    pub fn of_one_record(offset: u64, timestamp: i64) -> Self {
        Self { first_offset: offset, last_offset: offset, first_timestamp: timestamp, max_timestamp: timestamp }
    }

    pub(super) fn holds(&self, offset: u64) -> bool {
        (self.first_offset..=self.last_offset).contains(&offset)
    }

    /// The likeliest timestamp at `offset`. For an offset past the batch, it is that of the batch's last record.
    pub(super) fn timestamp_near(&self, offset: u64) -> Millis {
        let records = self.last_offset.saturating_sub(self.first_offset).max(1);
        let fraction = offset.saturating_sub(self.first_offset).min(records) as f64 / records as f64;
        let span = self.max_timestamp.saturating_sub(self.first_timestamp).max(0);
        self.first_timestamp.saturating_add((span as f64 * fraction) as Millis)
    }
}
