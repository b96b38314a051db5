//! Brackets when a position's oldest unread record arrived, and asks for the lookups that would tell more.

use super::commit_progress::{CommitStep, Sample};
use super::partition_readers::PartitionReaders;
use super::position_context::PositionContext;
use crate::collect::background::{BatchHeader, Resolution, UnreadOffset, WantedOffset};
use crate::model::Millis;

/// After a start, lagline waits this many intervals for a commit on a tiered topic to reach offsets that it saw arrive.
const INTERVALS_TO_WAIT: Millis = 3;
/// The wait for such a commit is never longer than this.
const LONGEST_WAIT: Millis = 90_000;

/// Resolves offsets near one position's commit.
pub(super) struct ArrivalFinder<'a> {
    context: &'a PositionContext<'a>,
    pub readers: &'a mut PartitionReaders,
    batch: Option<BatchHeader>,
    is_active: bool,
    will_soon_be_seen: bool,
}

impl<'a> ArrivalFinder<'a> {
    /// `batch` is the nearest batch that was read, and `is_active` tells whether the group is consuming the partition.
    #[inline]
    pub fn new(
        context: &'a PositionContext<'a>,
        readers: &'a mut PartitionReaders,
        batch: Option<BatchHeader>,
        is_active: bool,
        will_soon_be_seen: bool,
    ) -> Self {
        Self { context, readers, batch, is_active, will_soon_be_seen }
    }

    /// Keeps the partition's history at `offset`, and with `may_look_up` also asks for any lookup that would narrow its
    /// bracket. Returns `None` if `offset` is not below the end.
    #[inline]
    pub fn find(&mut self, offset: u64, may_look_up: bool) -> Option<Resolution> {
        let PositionContext { settings, clock, topic, log, .. } = *self.context;
        let Self { is_active, will_soon_be_seen, .. } = *self;
        let seen = log.timeline.bracket(offset)?.shifted(clock.unix_offset);
        let unread = UnreadOffset { offset, seen, batch: self.batch.as_ref() };
        let resolution = log.timestamps.resolve(&unread, topic.may_be_compacted, &clock.tolerance, 0);
        let wants_lookup = may_look_up && settings.timestamp_lookups && resolution.next_lookup.is_some();
        self.readers.add(offset, wants_lookup.then(|| WantedOffset::new(offset, seen, is_active, will_soon_be_seen)));
        Some(resolution)
    }

    /// Like [`Self::find`], for an offset whose bracket is not needed yet.
    #[inline]
    pub fn prepare(&mut self, offset: u64) {
        let PositionContext { clock, log, .. } = *self.context;
        match log.timeline.bracket(offset) {
            Some(seen) if clock.tolerance.allows_seen(seen.shifted(clock.unix_offset)) => {
                self.readers.add(offset, None)
            }
            _ => _ = self.find(offset, true),
        }
    }
}

impl PositionContext<'_> {
    /// Whether the commit lies before the offsets that lagline saw arrive, but is expected to reach them soon.
    #[inline]
    pub fn will_soon_reach_seen_offsets(&self, sample: &Sample, oldest_unread: u64, step: &CommitStep) -> bool {
        let first_seen = self.log.timeline.first_end().unwrap_or(0);
        let offsets_to_go = first_seen.saturating_sub(oldest_unread);
        if offsets_to_go == 0 {
            return false;
        }
        let interval = self.clock.interval;
        let longest_wait = LONGEST_WAIT.min(INTERVALS_TO_WAIT * interval);
        let watched_for = self.clock.ended - self.log.since;
        // The commit has had no time to move yet, and most consumers are only seconds behind.
        if watched_for < interval / 2 {
            return sample.has_member && interval < longest_wait;
        }
        let cycles_left = ((longest_wait - watched_for + interval / 2) / interval).max(1);
        step.length.saturating_mul(cycles_left as u64) >= offsets_to_go
    }
}
