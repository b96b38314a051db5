//! How far the follower has read one partition of the offsets topic, and how old that makes its commits.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

#[derive(Debug, Default)]
pub struct PartitionProgress {
    next_offset: u64,
    /// The last stable offset from before the first fetch. The target is not the high watermark, because a transaction
    /// that stays open must not hold up the start.
    catch_up_target: Option<u64>,
    /// The high watermarks that have not been reached yet, each with the time of its request. None is older than the
    /// allowed delay.
    unreached_ends: VecDeque<(u64, Instant)>,
    /// Every record that was written before this time has been read.
    current_as_of: Option<Instant>,
    /// The last request for the partition's high watermark failed.
    pub is_unreachable: bool,
}

impl PartitionProgress {
    /// The offset to fetch from. Fetching must not start until there is a catch-up target.
    pub fn fetch_offset(&self) -> Option<u64> {
        self.catch_up_target.map(|_| self.next_offset)
    }

    pub fn has_catch_up_target(&self) -> bool {
        self.catch_up_target.is_some()
    }

    /// Only the first target counts.
    pub fn set_catch_up_target(&mut self, last_stable_offset: u64) {
        self.catch_up_target.get_or_insert(last_stable_offset);
    }

    pub fn record_high_watermark(&mut self, high_watermark: u64, requested_at: Instant, max_delay: Duration) {
        self.unreached_ends.retain(|&(_, earlier)| requested_at.duration_since(earlier) <= max_delay);
        self.unreached_ends.push_back((high_watermark, requested_at));
        self.remove_reached_ends();
    }

    pub fn advance_to(&mut self, next_offset: u64) {
        self.next_offset = self.next_offset.max(next_offset);
        self.remove_reached_ends();
    }

    /// The broker had nothing more to send. Compaction may have left no record at the offsets just before the target.
    pub fn record_end_of_partition(&mut self) {
        self.advance_to(self.catch_up_target.unwrap_or(0));
    }

    pub fn has_caught_up(&self) -> bool {
        self.catch_up_target.is_some_and(|target| self.next_offset >= target)
    }

    pub fn is_current(&self, now: Instant, max_delay: Duration) -> bool {
        self.current_as_of.is_some_and(|as_of| now.duration_since(as_of) <= max_delay)
    }

    pub fn unread_offsets(&self) -> u64 {
        self.unreached_ends.back().map_or(0, |&(end, _)| end.saturating_sub(self.next_offset))
    }

    fn remove_reached_ends(&mut self) {
        while let Some((_, requested_at)) = self.unreached_ends.pop_front_if(|(end, _)| *end <= self.next_offset) {
            self.current_as_of = Some(requested_at);
        }
    }
}

#[test]
fn a_partition_is_current_while_it_trails_the_end_by_no_more_than_the_delay() {
    let start = Instant::now();
    let delay = Duration::from_secs(10);
    let after = |seconds| start + Duration::from_secs(seconds);
    let mut partition = PartitionProgress::default();
    partition.set_catch_up_target(90);
    partition.record_high_watermark(100, after(0), delay);
    partition.record_end_of_partition();
    assert!(partition.has_caught_up() && !partition.is_current(after(0), delay), "a transaction is open");

    for second in 1..100 {
        partition.record_high_watermark(100 + second, after(second), delay);
        partition.advance_to(99 + second.min(50));
        assert_eq!(partition.is_current(after(second), delay), second <= 59, "after {second} s");
    }
    assert_eq!(partition.unread_offsets(), 50);
    assert_eq!(partition.unreached_ends.len(), 11);
}
