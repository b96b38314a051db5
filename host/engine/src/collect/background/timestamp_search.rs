//! The state of one partition's search for the timestamps at its commits.

use super::arrival_span::Tolerance;
use super::batch_header::BatchHeader;
use super::client::{FirstRecord, LogRef, OffsetAndTimestamp, TimestampLookup};
use super::known_timestamps::{KnownTimestamps, UnreadOffset, WantedOffset};
use crate::model::{KafkaError, KafkaErrorKind, Millis};

/// A search is planned with a copy of the partition's known timestamps, and comes back with what it has added.
#[derive(Clone, Debug)]
pub(crate) struct Search {
    pub log: LogRef,
    pub start: u64,
    pub end: u64,
    pub may_be_compacted: bool,
    /// Tiering can be turned on at any time, so only topic configs that were read just before the lookups rule it out.
    pub may_be_tiered: bool,
    /// The newest timestamp has yet to be looked up.
    pub wants_newest: bool,
    /// An output shows the newest timestamp, so it is needed whether or not a group lags.
    pub newest_is_shown: bool,
    /// The offsets whose brackets have yet to be narrowed.
    pub wanted: Vec<WantedOffset>,
    /// The batches that have been read, ordered by offset.
    pub batches: Vec<BatchHeader>,
    pub timestamps: KnownTimestamps,
    pub last_searched_at: Millis,
    /// An earlier search of this partition failed.
    pub failed_before: bool,
    /// How many lookups the broker has responded to.
    pub lookups: u32,
    pub has_failed: bool,
    /// A lookup by time has succeeded. A lookup of the newest timestamp does not count, since that works even when the
    /// remote tier does not.
    pub has_succeeded: bool,
}

impl Search {
    /// Moves the search for the offset `from` on to the record that reading has found, if there is one.
    pub(super) fn apply_record_read(&mut self, from: u64, found: FirstRecord) {
        let Some(index) = self.wanted.iter().position(|wanted| wanted.offset == from) else { return };
        match found {
            FirstRecord::At { offset, batch } => {
                self.wanted[index].offset = offset;
                self.batches.insert(self.batches_up_to(batch.first_offset).len(), batch);
            }
            FirstRecord::NoneBefore(offset) if offset >= self.end => {
                self.wanted.remove(index);
                self.wants_newest &= self.newest_is_shown || !self.wanted.is_empty();
            }
            _ => {}
        }
    }

    /// The batches that begin at `offset` or before it.
    fn batches_up_to(&self, offset: u64) -> &[BatchHeader] {
        &self.batches[..self.batches.partition_point(|batch| batch.first_offset <= offset)]
    }

    pub(super) fn needs_tiered_lookup(&self) -> bool {
        self.may_be_tiered && !self.has_failed && !self.wanted.is_empty()
    }

    /// The next lookup that needs no remote reader. A broker finds the newest timestamp in its local log, even on a
    /// tiered topic.
    pub(super) fn next_local_lookup(&mut self, tolerance: &Tolerance) -> Option<TimestampLookup> {
        // The newest timestamp goes first only once, or a growing log would leave no lookups for the commits.
        let newest_goes_first = self.wants_newest && self.timestamps.newest_read_at_end.is_none();
        if !newest_goes_first
            && !self.may_be_tiered
            && let Some(time) = self.next_time(tolerance)
        {
            return Some(TimestampLookup::From(time));
        }
        self.wants_newest.then_some(TimestampLookup::Newest)
    }

    pub(super) fn next_tiered_lookup(&mut self, tolerance: &Tolerance) -> Option<TimestampLookup> {
        let time = self.next_time(tolerance)?;
        if time > 0 {
            return Some(TimestampLookup::From(time));
        }
        // Time 0 would open the oldest segment in the remote tier, however little the group is behind.
        let wanted = self.wanted.last()?;
        Some(TimestampLookup::From(self.timestamps.step_back(wanted.offset, wanted.seen(), tolerance)))
    }

    /// Works from the back of `wanted`, where the active groups are, and drops the offsets that need no further lookup.
    fn next_time(&mut self, tolerance: &Tolerance) -> Option<i64> {
        while let Some(wanted) = self.wanted.last() {
            let batch = self.batches_up_to(wanted.offset).last();
            let unread = UnreadOffset { offset: wanted.offset, seen: wanted.seen(), batch };
            let resolution = self.timestamps.resolve(&unread, self.may_be_compacted, tolerance, self.lookups);
            if resolution.next_lookup.is_some() {
                return resolution.next_lookup;
            }
            self.wanted.pop();
        }
        None
    }

    /// Returns the response's error if the search cannot go on.
    pub(super) fn apply_response(
        &mut self,
        lookup: TimestampLookup,
        response: Result<Option<OffsetAndTimestamp>, KafkaError>,
    ) -> Result<(), KafkaError> {
        self.lookups += 1;
        let found = match response {
            Ok(found) => found,
            Err(error) if lookup == TimestampLookup::Newest && error.kind == KafkaErrorKind::Unsupported => None,
            Err(error) => {
                // A moved leader is no failure on a local topic, since the next cycle finds the new one. On a tiered
                // topic it is, because the remote reader logs an error for it.
                self.has_failed = self.may_be_tiered || error.kind != KafkaErrorKind::Moved;
                return Err(error);
            }
        };
        match lookup {
            TimestampLookup::From(time) => {
                self.timestamps.add_lookup(time, found, self.end);
                self.has_succeeded = true;
            }
            TimestampLookup::Newest => {
                self.timestamps.add_newest(found, self.start, self.end);
                self.wants_newest = false;
            }
        }
        Ok(())
    }
}
