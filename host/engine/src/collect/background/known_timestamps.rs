//! What lookups have shown of one partition's timestamps, and which time to look up next.
//!
//! A lookup at time T returns the first offset whose timestamp is T or later. So lookups bound the newest timestamp at
//! or before an offset, which is the record's own timestamp when timestamps are in order. All times here are Unix
//! milliseconds.

use serde::{Deserialize, Serialize};

use super::arrival_span::{Bracket, Tolerance};
use super::batch_header::BatchHeader;
use super::client::OffsetAndTimestamp;
use crate::model::Millis;

/// An `Option` would make a fact a quarter larger, and facts are most of the memory soon after a start.
const NO_RECORD: Millis = Millis::MIN;

/// What lookups have shown about one offset.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(from = "StoredFact", into = "StoredFact")]
struct Fact {
    offset: u64,
    /// No record below `offset` has a later timestamp than this.
    newest_below: Millis,
    /// The timestamp of the record at `offset`. [`NO_RECORD`] when `offset` was the log's end.
    timestamp: Millis,
}

/// A fact in the trends file, which has a fourth number that is not used.
type StoredFact = (u64, Millis, Millis, Millis);

impl From<StoredFact> for Fact {
    fn from((offset, newest_below, timestamp, _): StoredFact) -> Self {
        Self { offset, newest_below, timestamp }
    }
}

impl From<Fact> for StoredFact {
    fn from(Fact { offset, newest_below, timestamp }: Fact) -> Self {
        (offset, newest_below, timestamp, 0)
    }
}

impl Fact {
    fn new(offset: u64, newest_below: Millis, timestamp: Option<Millis>) -> Self {
        Self { offset, newest_below, timestamp: timestamp.unwrap_or(NO_RECORD) }
    }

    #[inline]
    fn timestamp(&self) -> Option<Millis> {
        (self.timestamp != NO_RECORD).then_some(self.timestamp)
    }

    fn record(&self) -> Option<OffsetAndTimestamp> {
        Some(OffsetAndTimestamp { offset: self.offset, timestamp: self.timestamp()? })
    }

    fn contradicts_later(&self, later: &Self) -> bool {
        self.offset < later.offset && self.timestamp().is_some_and(|timestamp| timestamp > later.newest_below)
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct KnownTimestamps {
    /// The facts are ordered by offset.
    facts: Vec<Fact>,
    /// Lookups contradicted each other, so none of them is trusted.
    pub contradictory: bool,
    pub newest: Option<Millis>,
    /// The log's end offset when its newest timestamp was last looked up.
    pub newest_read_at_end: Option<u64>,
    /// How many times to halve the requests that include this partition, because larger ones timed out.
    #[serde(skip)]
    pub request_halvings: u8,
    /// Redpanda before 24.3 responds to a time inside a compressed batch with the batch's first record. This has the
    /// latest time that found each such offset, ordered by offset.
    #[serde(skip)]
    found_until: Vec<(u64, Millis)>,
}

/// An oldest unread offset whose bracket a lookup can narrow. Just after a start, every position has one or two.
#[derive(Clone, Copy, Debug)]
pub(crate) struct WantedOffset {
    pub offset: u64,
    seen_by: Millis,
    /// How long before `seen_by` the record had yet to arrive. `u32::MAX` if that is unknown, or no shorter.
    seen_within: u32,
    /// The group is consuming the partition.
    pub is_active: bool,
    /// The commit is expected to soon reach offsets that lagline saw arrive, and will then need no lookup.
    pub will_soon_be_seen: bool,
}

impl WantedOffset {
    /// `seen` is when lagline itself saw the record arrive.
    pub fn new(offset: u64, seen: Bracket, is_active: bool, will_soon_be_seen: bool) -> Self {
        let seen_within = seen.earliest.and_then(|earliest| (seen.latest - earliest).try_into().ok());
        Self {
            offset,
            seen_by: seen.latest,
            seen_within: seen_within.unwrap_or(u32::MAX),
            is_active,
            will_soon_be_seen,
        }
    }

    /// Lookups depend only on the bracket's ends.
    pub fn seen(&self) -> Bracket {
        let earliest = (self.seen_within < u32::MAX).then(|| self.seen_by - Millis::from(self.seen_within));
        Bracket { earliest, likeliest: self.seen_by, latest: self.seen_by }
    }
}

/// An oldest unread offset, with all that is known of it apart from lookups.
#[derive(Clone, Copy)]
pub(crate) struct UnreadOffset<'a> {
    pub offset: u64,
    /// When lagline itself saw the record arrive. This overrides the timestamps where they disagree.
    pub seen: Bracket,
    /// The record's batch or, if that was not read, the last batch before it that was.
    pub batch: Option<&'a BatchHeader>,
}

/// What is known of when one record arrived.
pub(crate) struct Resolution {
    pub bracket: Option<Bracket>,
    pub is_within_tolerance: bool,
    /// The bracket holds only if timestamps are in order, since neither a lookup nor a read has found the record.
    pub assumes_order: bool,
    /// The time to look up next, if a lookup can still narrow the bracket.
    pub next_lookup: Option<Millis>,
}

impl Resolution {
    /// The resolution when no timestamp is usable, and only what lagline saw itself is left.
    #[inline]
    fn as_seen(seen: Bracket, tolerance: &Tolerance, next_lookup: Option<Millis>) -> Self {
        let is_narrow = tolerance.allows_seen(seen);
        // While a lookup may still find the record's age, a mere lower bound would mislead.
        let is_misleading = seen.earliest.is_none() && next_lookup.is_some();
        Self {
            bracket: if is_misleading { None } else { Some(seen) },
            is_within_tolerance: is_narrow,
            assumes_order: false,
            next_lookup: if is_narrow { None } else { next_lookup },
        }
    }
}

impl KnownTimestamps {
    /// Adds the response to a lookup at `time`, which was sent when the log ended at `end` or later.
    pub fn add_lookup(&mut self, time: Millis, found: Option<OffsetAndTimestamp>, end: u64) {
        let newest_below = time - 1;
        match found {
            Some(OffsetAndTimestamp { offset, timestamp }) => {
                self.insert(Fact::new(offset, newest_below, Some(timestamp)));
                if time > timestamp {
                    self.add_late_find(offset, time);
                }
                self.contradictory |= timestamp < 0;
            }
            // Kafka also finds nothing when it searches the wrong segment. The newest timestamp then contradicts this.
            None => self.insert(Fact::new(self.offset_past_all_records(end), newest_below, None)),
        }
    }

    fn add_late_find(&mut self, offset: u64, time: Millis) {
        match self.found_until.binary_search_by_key(&offset, |&(offset, _)| offset) {
            Ok(index) => self.found_until[index].1 = time.max(self.found_until[index].1),
            Err(index) => self.found_until.insert(index, (offset, time)),
        }
    }

    /// A lookup at this time or earlier would only find `record` again, or one before it.
    fn searched_until(&self, record: OffsetAndTimestamp) -> Millis {
        let index = self.found_until.binary_search_by_key(&record.offset, |&(offset, _)| offset);
        index.map_or(record.timestamp, |index| self.found_until[index].1)
    }

    /// Adds the response to a lookup of the newest timestamp.
    pub fn add_newest(&mut self, found: Option<OffsetAndTimestamp>, start: u64, end: u64) {
        self.newest_read_at_end = Some(end);
        let Some(OffsetAndTimestamp { offset, timestamp: timestamp @ 0.. }) = found else { return };
        self.newest = Some(timestamp);
        // Kafka also finds the newest timestamp among deleted records.
        if offset >= start {
            self.insert(Fact::new(offset, timestamp, Some(timestamp)));
        }
        self.insert(Fact::new(self.offset_past_all_records(end), timestamp, None));
    }

    /// The log may have grown since `end` was read, so a lookup may have found a record past it.
    fn offset_past_all_records(&self, end: u64) -> u64 {
        match self.facts.iter().rev().find_map(Fact::record) {
            Some(last) => end.max(last.offset.saturating_add(1)),
            None => end,
        }
    }

    fn insert(&mut self, new: Fact) {
        self.contradictory |= self.facts.iter().any(|old| old.contradicts_later(&new) || new.contradicts_later(old));
        match self.facts.binary_search_by_key(&new.offset, |fact| fact.offset) {
            Ok(index) => {
                let old = &mut self.facts[index];
                self.contradictory |= old.timestamp().zip(new.timestamp()).is_some_and(|(old, new)| old != new);
                old.newest_below = old.newest_below.min(new.newest_below);
                old.timestamp = old.timestamp().unwrap_or(new.timestamp);
            }
            Err(index) => {
                self.facts.reserve_exact(1);
                self.facts.insert(index, new);
            }
        }
    }

    /// Reads a fact in each cache line.
    #[inline]
    pub fn prefetch(&self) -> u64 {
        self.facts.iter().step_by(2).fold(0, |all, fact| all ^ fact.offset)
    }

    pub fn len(&self) -> usize {
        self.facts.len()
    }

    /// The newest timestamp that any lookup has found. Brokers before Kafka 3.0 cannot look up the newest itself.
    pub fn newest_found(&self) -> Option<Millis> {
        let last_found = self.facts.iter().rev().find_map(|fact| fact.timestamp());
        self.newest.max(last_found).filter(|_| !self.contradictory)
    }

    pub fn has_fact_above(&self, offset: u64) -> bool {
        self.facts.last().is_some_and(|fact| fact.offset > offset)
    }

    /// The facts at or below `offset`, and the facts above it.
    fn split_after(&self, offset: u64) -> (&[Fact], &[Fact]) {
        self.facts.split_at(self.facts.partition_point(|fact| fact.offset <= offset))
    }

    /// Forgets deleted records, and the facts that all `commits` have passed. `commits` must be in ascending order.
    pub fn prune(&mut self, start: u64, commits: &[u64], limit: usize) {
        let lowest = commits.first().copied().unwrap_or(u64::MAX);
        let last_passed = self.facts.iter().rposition(|fact| fact.offset <= lowest && fact.timestamp().is_some());
        self.facts.drain(..last_passed.unwrap_or(0));
        self.facts.retain(|fact| fact.offset >= start);
        if self.facts.len() > limit {
            self.keep_only_facts_around(commits);
        }
        self.facts.shrink_to_fit();
        let facts = &self.facts;
        self.found_until.retain(|(offset, _)| facts.binary_search_by_key(offset, |fact| fact.offset).is_ok());
    }

    /// Keeps the facts that bracket a commit. The last record stays too, since it exposes a false "nothing found".
    fn keep_only_facts_around(&mut self, commits: &[u64]) {
        let last_record_in = |facts: &[Fact]| facts.iter().rposition(|fact| fact.timestamp().is_some());
        let mut is_kept = vec![false; self.facts.len()];
        for &commit in commits {
            let (below, above) = self.split_after(commit);
            if let Some(index) = last_record_in(below) {
                is_kept[index] = true;
            }
            if !above.is_empty() {
                is_kept[below.len()] = true;
            }
        }
        if let Some(index) = last_record_in(&self.facts) {
            is_kept[index] = true;
        }
        let mut flags = is_kept.into_iter();
        self.facts.retain(|_| flags.next() == Some(true));
    }

    /// The next time to look up while no record at or before `offset` has been found. Each step goes three times as far
    /// back as all before it, starting at the newest timestamp, so the search stays near the segment that it needs.
    pub fn step_back(&self, offset: u64, seen: Bracket, tolerance: &Tolerance) -> Millis {
        let (_, above) = self.split_after(offset);
        let at_latest = above.iter().map(|fact| fact.newest_below).fold(seen.latest, Millis::min);
        let newest = above.iter().filter_map(|fact| fact.timestamp()).max().unwrap_or(seen.latest).min(seen.latest);
        let step = newest.saturating_sub(at_latest).saturating_mul(3).max(tolerance.width_at(at_latest));
        at_latest.saturating_sub(step).max(0)
    }

    /// Brackets the arrival of the unread record. `lookups_so_far` varies the search.
    pub fn resolve(
        &self,
        unread: &UnreadOffset,
        may_be_compacted: bool,
        tolerance: &Tolerance,
        lookups_so_far: u32,
    ) -> Resolution {
        let UnreadOffset { offset, seen, batch } = *unread;
        if self.contradictory {
            return Resolution::as_seen(seen, tolerance, None);
        }
        let (below, above) = self.split_after(offset);
        // Facts that do not contradict each other add nothing beyond the first record.
        let above = above.split_inclusive(|fact| fact.timestamp().is_some()).next().unwrap_or_default();
        // A lookup at any later time would only find a record that is known to lie above `offset`.
        let searchable_until = above.iter().map(|fact| fact.newest_below).min().unwrap_or(Millis::MAX);
        let mut lower = below.iter().rev().find_map(Fact::record);
        let searched_until = lower.map_or(-1, |record| self.searched_until(record));
        if lower.is_none() && searchable_until < 0 && may_be_compacted {
            // Nothing lies before the log's first record, so that record is the oldest unread one.
            lower = above.first().and_then(|first| Some(OffsetAndTimestamp { offset, timestamp: first.timestamp()? }));
        }
        let is_exact = lower.is_some_and(|lower| lower.offset == offset);

        // A timestamp from before the record was seen to arrive says nothing, so the first lookup rules that out.
        let not_before = seen.earliest.unwrap_or(0).max(0);
        let Some(lower) = lower.filter(|lower| lower.timestamp >= not_before) else {
            let can_help = !is_exact && searched_until < not_before && searchable_until >= not_before;
            return Resolution::as_seen(seen, tolerance, can_help.then_some(not_before));
        };
        let earliest = lower.timestamp;
        if earliest > seen.latest {
            return Resolution::as_seen(seen, tolerance, None);
        }

        let searchable_until = if is_exact { earliest } else { searchable_until.clamp(earliest, seen.latest) };
        let latest = if may_be_compacted && !is_exact {
            // If compaction removed the record, the oldest unread one may be the next that a lookup found.
            let next_timestamp = above.iter().map(|fact| fact.timestamp().unwrap_or(fact.newest_below)).min();
            next_timestamp.unwrap_or(Millis::MAX).clamp(searchable_until, seen.latest)
        } else {
            searchable_until
        };
        let span = searchable_until - earliest;
        let fraction = match above.first() {
            Some(upper) => (offset - lower.offset) as f64 / (upper.offset - lower.offset) as f64,
            None => 0.5,
        };
        let likeliest = earliest + (span as f64 * fraction) as Millis;

        let mut bracket = Bracket { earliest: Some(earliest), likeliest, latest };
        let mut needs_lookup = !tolerance.allows(earliest, latest);

        // Lookups find the newest timestamp up to the offset. The header shows if the record's own is older than that.
        let batch = batch.filter(|batch| batch.first_timestamp >= 0 && !is_exact);
        let mut widest_from = earliest;
        if let Some(batch) = batch.filter(|batch| batch.first_timestamp < earliest) {
            if lower.offset < batch.first_offset {
                widest_from = batch.first_timestamp.max(not_before);
                bracket.likeliest = batch.timestamp_near(offset).clamp(widest_from, latest);
            } else if batch.holds(offset) {
                // Only finding the record itself shows that the timestamps inside its batch are in order.
                widest_from = batch.first_timestamp.max(not_before);
                needs_lookup = !tolerance.allows(widest_from, latest);
            }
            bracket.earliest = Some(widest_from);
        }

        let mut next_lookup = None;
        let search_from = searched_until.max(earliest);
        let is_inside_a_batch = search_from > earliest && tolerance.allows(search_from, searchable_until);
        if needs_lookup && search_from < searchable_until && !is_inside_a_batch {
            let time = if tolerance.allows(earliest, searchable_until) {
                earliest + step_toward(offset, below, span, lookups_so_far)
            } else {
                tolerance.middle(search_from, searchable_until)
            };
            next_lookup = Some(time.clamp(search_from + 1, searchable_until));
        }
        Resolution {
            bracket: Some(bracket),
            is_within_tolerance: tolerance.allows(widest_from, latest),
            assumes_order: seen.earliest.is_none() && !is_exact && !batch.is_some_and(|batch| batch.holds(offset)),
            next_lookup,
        }
    }
}

/// How far past the last timestamp in `below` to look for the record at `offset`, which lies within `span` and before a
/// gap in time. Only finding that record, or one after it, can show that the bracket need not reach across the gap.
fn step_toward(offset: u64, below: &[Fact], span: Millis, lookups_so_far: u32) -> Millis {
    let mut records = below.iter().rev().filter_map(Fact::record);
    let Some(last) = records.next() else { return span / 2 };
    // The step aims at the record before `offset`, since a lookup finds the next record from its time on.
    let records_to_go = (offset - last.offset).saturating_sub(1);
    if records_to_go == 0 {
        return 1;
    }
    // Every third lookup halves the span, in case the estimate below is wrong every time.
    if lookups_so_far % 3 == 2 {
        return span / 2;
    }
    if let Some(previous) = records.next() {
        let time_per_record = (last.timestamp - previous.timestamp) as f64 / (last.offset - previous.offset) as f64;
        let step = (time_per_record * records_to_go as f64 * 0.9) as Millis;
        if step < span {
            return step;
        }
    }
    // With no produce rate to go by, assume that the burst of records is short.
    ((span as f64 * records_to_go as f64).sqrt() as Millis).min(span / 2)
}
