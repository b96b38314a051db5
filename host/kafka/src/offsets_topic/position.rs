//! How far the follower has come on one partition, and as of when that is all there was.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

#[derive(Debug, Default)]
pub(super) struct Position {
    next: u64,
    /// The last stable offset before the first fetch. A transaction that stays open must not hold up the start.
    first_goal: Option<u64>,
    /// High watermarks that are not reached yet, each with when it was asked for. None is older than the delay allowed.
    ends: VecDeque<(u64, Instant)>,
    current_as_of: Option<Instant>,
    /// The last attempt to read its end failed.
    pub is_unreachable: bool,
}

impl Position {
    /// Where to read from, once there is a goal.
    pub fn next(&self) -> Option<u64> {
        self.first_goal.map(|_| self.next)
    }

    pub fn aim_at(&mut self, stable: u64) {
        self.first_goal.get_or_insert(stable);
    }

    pub fn note_end(&mut self, end: u64, asked_at: Instant, max_delay: Duration) {
        self.ends.retain(|&(_, at)| asked_at.duration_since(at) <= max_delay);
        self.ends.push_back((end, asked_at));
        self.advance_to(0);
    }

    pub fn advance_to(&mut self, next: u64) {
        self.next = self.next.max(next);
        while let Some((_, at)) = self.ends.pop_front_if(|(end, _)| *end <= self.next) {
            self.current_as_of = Some(at);
        }
    }

    /// The broker had nothing more to send. Compaction may have left no record at the last offsets.
    pub fn note_exhausted(&mut self) {
        self.advance_to(self.first_goal.unwrap_or(0));
    }

    pub fn has_caught_up(&self) -> bool {
        self.first_goal.is_some_and(|goal| self.next >= goal)
    }

    pub fn is_current(&self, now: Instant, max_delay: Duration) -> bool {
        self.current_as_of.is_some_and(|at| now.duration_since(at) <= max_delay)
    }

    pub fn unread(&self) -> u64 {
        self.ends.back().map_or(0, |&(end, _)| end.saturating_sub(self.next))
    }
}

#[test]
fn it_is_current_while_it_trails_the_end_by_no_more_than_the_delay() {
    let (began, delay) = (Instant::now(), Duration::from_secs(10));
    let at = |seconds| began + Duration::from_secs(seconds);
    let mut position = Position::default();
    position.aim_at(90);
    position.note_end(100, at(0), delay);
    position.note_exhausted();
    assert!(position.has_caught_up() && !position.is_current(at(0), delay), "a transaction is open");

    for second in 1..100 {
        position.note_end(100 + second, at(second), delay);
        position.advance_to(99 + second.min(50));
        assert_eq!(position.is_current(at(second), delay), second <= 59, "after {second} s");
    }
    assert_eq!((position.unread(), position.ends.len()), (50, 11));
}
