//! What probes have shown of a partition's stamps, and which probe to send next. Its times are Unix milliseconds.
//!
//! A probe at time T gives the first offset stamped T or later. So what it bounds is the newest stamp at or before an
//! offset, which is the record's own when stamps are in order.

use super::Millis;
use super::timeline::Bracket;
use crate::extras::Stamped;

/// The share of a lag that its bracket may span.
const RELATIVE_TOLERANCE: f64 = 0.02;

#[derive(Clone, Copy, Debug)]
struct Fact {
    offset: u64,
    /// No record below `offset` is stamped later than this.
    earlier_until: Millis,
    /// `None` when `offset` was the log's end.
    stamp: Option<Millis>,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Stamps {
    /// Ordered by offset.
    facts: Vec<Fact>,
    /// Probes contradicted each other, so none is believed.
    pub contradictory: bool,
    pub newest: Option<Millis>,
    /// The log's end when its newest stamp was last asked for.
    pub newest_asked_at: Option<u64>,
    /// How often to halve the requests that it is part of, because they timed out.
    pub halvings: u8,
}

/// How narrow a bracket must be.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Tolerance {
    pub now: Millis,
    pub floor: Millis,
    /// Two cycles in a row are a little over one interval apart, and that must not draw probes.
    pub cycle_slack: Millis,
}

impl Tolerance {
    fn allows(&self, earliest: Millis, latest: Millis) -> bool {
        latest.saturating_sub(earliest) <= self.width_at(latest)
    }

    /// How wide a bracket that ends at `latest` may be.
    fn width_at(&self, latest: Millis) -> Millis {
        let relative = self.now.saturating_sub(latest) as f64 * RELATIVE_TOLERANCE;
        self.floor.max(relative as Millis)
    }

    /// Halves a span as measured in tolerances: evenly for recent times, and by the logarithm of age for old ones.
    fn middle(&self, earliest: Millis, latest: Millis) -> Millis {
        let knee = self.floor as f64 / RELATIVE_TOLERANCE;
        let [older, younger] = [earliest, latest].map(|time| self.now.saturating_sub(time).max(0) as f64 + knee);
        self.now - ((older * younger).sqrt() - knee) as Millis
    }
}

/// What is known of when one record arrived.
pub(crate) struct Resolution {
    pub bracket: Option<Bracket>,
    pub within_tolerance: bool,
    /// A time to probe at, if that can still help.
    pub probe: Option<Millis>,
}

impl Stamps {
    /// Takes in the answer to a probe at `time`, sent when the log ended at `end` or later.
    pub fn learn(&mut self, time: Millis, found: Option<Stamped>, end: u64) {
        self.insert(match found {
            Some(Stamped { offset, stamp }) => Fact { offset, earlier_until: time - 1, stamp: Some(stamp) },
            // Kafka also answers so when it searched the wrong segment. The newest stamp then contradicts it.
            None => Fact { offset: self.past_all(end), earlier_until: time - 1, stamp: None },
        });
        self.contradictory |= found.is_some_and(|found| found.stamp < time);
    }

    pub fn learn_newest(&mut self, found: Option<Stamped>, start: u64, end: u64) {
        self.newest_asked_at = Some(end);
        let Some(Stamped { offset, stamp }) = found.filter(|found| found.stamp >= 0) else { return };
        self.newest = Some(stamp);
        // Kafka also finds it among deleted records.
        if offset >= start {
            self.insert(Fact { offset, earlier_until: stamp, stamp: Some(stamp) });
        }
        self.insert(Fact { offset: self.past_all(end), earlier_until: stamp, stamp: None });
    }

    fn past_all(&self, end: u64) -> u64 {
        self.facts.iter().rfind(|fact| fact.stamp.is_some()).map_or(end, |last| end.max(last.offset.saturating_add(1)))
    }

    fn insert(&mut self, new: Fact) {
        let clashes = |low: &Fact, high: &Fact| low.offset < high.offset && low.stamp > Some(high.earlier_until);
        self.contradictory |= self.facts.iter().any(|old| clashes(old, &new) || clashes(&new, old));
        match self.facts.binary_search_by_key(&new.offset, |fact| fact.offset) {
            Ok(at) => {
                let old = &mut self.facts[at];
                self.contradictory |= old.stamp.zip(new.stamp).is_some_and(|(old, new)| old != new);
                old.earlier_until = old.earlier_until.min(new.earlier_until);
                old.stamp = old.stamp.or(new.stamp);
            }
            Err(at) => {
                self.facts.reserve_exact(1);
                self.facts.insert(at, new);
            }
        }
    }

    pub fn len(&self) -> usize {
        self.facts.len()
    }

    pub fn has_fact_above(&self, offset: u64) -> bool {
        self.facts.last().is_some_and(|fact| fact.offset > offset)
    }

    /// Forgets deleted records and what all `commits` (in order) have passed. Past `limit`, keeps only their brackets.
    /// The newest stamp always stays, since it is what exposes a false "nothing found".
    pub fn prune(&mut self, start: u64, commits: &[u64], limit: usize) {
        let lowest = commits.first().copied().unwrap_or(u64::MAX);
        let last_passed = self.facts.iter().rposition(|fact| fact.offset <= lowest && fact.stamp.is_some());
        self.facts.drain(..last_passed.unwrap_or(0));
        self.facts.retain(|fact| fact.offset >= start);
        if self.facts.len() > limit {
            let mut bounds_a_commit = vec![false; self.facts.len()];
            for &commit in commits {
                let (below, above) = self.facts.split_at(self.facts.partition_point(|fact| fact.offset <= commit));
                let lower = below.iter().rposition(|fact| fact.stamp.is_some());
                lower.into_iter().chain(above.first().map(|_| below.len())).for_each(|at| bounds_a_commit[at] = true);
            }
            let newest = self.facts.iter().rposition(|fact| fact.stamp.is_some());
            newest.into_iter().for_each(|at| bounds_a_commit[at] = true);
            let mut flags = bounds_a_commit.into_iter();
            self.facts.retain(|_| flags.next() == Some(true));
        }
        self.facts.shrink_to_fit();
    }

    /// The next time to look up while no record at or before `offset` has been found. Each step goes three times as far
    /// back as all before it, starting at the newest timestamp, so the search stays near the segment that it needs.
    pub fn step_back(&self, offset: u64, seen: Bracket, tolerance: &Tolerance) -> Millis {
        let above = &self.facts[self.facts.partition_point(|fact| fact.offset <= offset)..];
        let at_latest = above.iter().map(|fact| fact.earlier_until).fold(seen.latest, Millis::min);
        let newest = above.iter().filter_map(|fact| fact.stamp).max().unwrap_or(seen.latest).min(seen.latest);
        let step = newest.saturating_sub(at_latest).saturating_mul(3).max(tolerance.width_at(at_latest));
        at_latest.saturating_sub(step).max(0)
    }

    /// Combines stamps with what lagline `seen` itself, which wins where they disagree. `round` varies the search.
    pub fn resolve(
        &self,
        offset: u64,
        seen: Bracket,
        may_be_compacted: bool,
        tolerance: &Tolerance,
        round: u32,
    ) -> Resolution {
        let seen_is_narrow = seen.earliest.is_some_and(|it| tolerance.allows(it + tolerance.cycle_slack, seen.latest));
        let as_seen = |probe: Option<Millis>| Resolution {
            // While a probe may still tell its age, a mere lower bound would mislead.
            bracket: Some(seen).filter(|seen| seen.earliest.is_some() || probe.is_none()),
            within_tolerance: seen_is_narrow,
            probe: probe.filter(|_| !seen_is_narrow),
        };
        if self.contradictory {
            return as_seen(None);
        }

        let (below, above) = self.facts.split_at(self.facts.partition_point(|fact| fact.offset <= offset));
        let searchable_until = above.iter().map(|fact| fact.earlier_until).min().unwrap_or(Millis::MAX);
        let mut lower = below.iter().rev().find_map(|fact| Some((fact.offset, fact.stamp?)));
        if lower.is_none() && searchable_until < 0 && may_be_compacted {
            // Nothing lies before the log's first record, so that is the oldest unread one.
            lower = above.first().and_then(|first| Some((offset, first.stamp?)));
        }
        // A stamp from before the record was seen to arrive says nothing, so that is ruled out first.
        let not_before = seen.earliest.unwrap_or(0).max(0);
        let Some((lower_offset, earliest)) = lower.filter(|&(_, stamp)| stamp >= not_before) else {
            let is_exact = lower.is_some_and(|(lower_offset, _)| lower_offset == offset);
            return as_seen((!is_exact && searchable_until >= not_before).then_some(not_before));
        };
        if earliest > seen.latest {
            return as_seen(None);
        }

        let searchable_until =
            if lower_offset == offset { earliest } else { searchable_until.clamp(earliest, seen.latest) };
        // If compaction removed the record, the oldest unread one may be the next that a probe returned.
        let next_stamp =
            || above.iter().map(|fact| fact.stamp.unwrap_or(fact.earlier_until)).min().unwrap_or(Millis::MAX);
        let widen = may_be_compacted && lower_offset != offset;
        let latest = if widen { next_stamp().clamp(searchable_until, seen.latest) } else { searchable_until };

        let span = searchable_until - earliest;
        let share =
            above.first().map_or(0.5, |next| (offset - lower_offset) as f64 / (next.offset - lower_offset) as f64);
        let within_tolerance = tolerance.allows(earliest, latest);
        let probe = (!within_tolerance && span > 0).then(|| {
            let time = if tolerance.allows(earliest, searchable_until) {
                earliest + step_toward(offset, below, span, round)
            } else {
                tolerance.middle(earliest, searchable_until)
            };
            time.clamp(earliest + 1, searchable_until)
        });
        let likeliest = earliest + (span as f64 * share) as Millis;
        Resolution { bracket: Some(Bracket { earliest: Some(earliest), likeliest, latest }), within_tolerance, probe }
    }
}

/// How far past the last stamp `below` to probe for the record at `offset`, which lies within `span` and before a gap.
/// Only that record, or one after it, can show that the bracket need not reach across the gap.
fn step_toward(offset: u64, below: &[Fact], span: Millis, round: u32) -> Millis {
    let mut stamped = below.iter().rev().filter_map(|fact| Some((fact.offset, fact.stamp?)));
    let Some((last_offset, last_stamp)) = stamped.next() else { return span / 2 };
    // Aims at the record before, since a probe finds the next one from its time on.
    let to_go = (offset - last_offset).saturating_sub(1) as f64;
    let spacing = stamped.next().map(|(earlier, stamp)| (last_stamp - stamp) as f64 / (last_offset - earlier) as f64);
    match spacing.map(|spacing| (spacing * to_go * 0.9) as Millis).filter(|&step| step < span) {
        _ if to_go == 0.0 => 1,
        // Every third round halves the span, in case the guess is wrong every time.
        _ if round % 3 == 2 => span / 2,
        Some(step) => step,
        // With no pace to go by: bursts are short.
        None => ((span as f64 * to_go).sqrt() as Millis).min(span / 2),
    }
}
