//! Searches partitions for the timestamps at their commits, with ListOffsets lookups by timestamp.
//!
//! A broker answers a lookup on a local topic from an index, so one request carries a lookup for every partition that
//! it leads. On a tiered topic each lookup takes one of the broker's remote reader threads, even for local data. Those
//! threads also serve consumers, and each lookup that overflows their queue is logged as an error.

use std::collections::BTreeMap;
use std::time::Duration;

use futures_util::future::join_all;

use super::{Budget, Extras, Findings, Probe, Search, Stamped};
use crate::cluster::PartitionRef;
use crate::cycle::Problem;
use crate::trends::backoff::Backoff;
use crate::trends::stamps::Tolerance;
use crate::{BrokerId, Fault, FaultKind};

/// Leaves at least a 256th of the partitions in a request.
const MAX_HALVINGS: u8 = 8;
/// Kafka's default pool has 10 remote readers, so two lagline replicas together still leave some free.
const MAX_TIERED_LOOKUPS: usize = 4;
/// The shortest wait for lookups on tiered topics. Reading from an object store can take many seconds.
const TIERED_TIMEOUT: Duration = Duration::from_secs(60);

pub(super) async fn run(
    kafka: &impl Extras,
    searches: Vec<Search>,
    backoffs: &BTreeMap<BrokerId, Backoff>,
    tolerance: &Tolerance,
    budget: &Budget,
    in_time: impl Fn() -> bool,
    findings: &mut Findings,
) {
    let mut by_leader = BTreeMap::<BrokerId, Vec<Search>>::new();
    for mut search in searches {
        search.wanted.sort_by_key(|wanted| wanted.live);
        by_leader.entry(search.log.leader.broker).or_default().push(search);
    }
    let leaders = by_leader.iter_mut().map(async |(&leader, searches)| {
        let mut lookups = Lookups { kafka, leader, tolerance, budget, in_time: &in_time, sent: 0, first_error: None };
        let backoff = backoffs.get(&leader).copied().unwrap_or_default();
        let tiered_succeeded = lookups.search(searches, backoff).await;
        (lookups, tiered_succeeded)
    });
    for (lookups, tiered_succeeded) in join_all(leaders).await {
        let broker = lookups.leader;
        findings.probes_sent += lookups.sent;
        findings.problems.extend(lookups.first_error.map(|fault| Problem { broker, subject: "timestamps", fault }));
        findings.tiered_outcomes.extend(tiered_succeeded.map(|succeeded| (broker, succeeded)));
    }
    findings.searches.extend(by_leader.into_values().flatten());
}

/// The lookups at one broker between two cycles. They are sent one request at a time.
struct Lookups<'a, Kafka, InTime> {
    kafka: &'a Kafka,
    leader: BrokerId,
    tolerance: &'a Tolerance,
    budget: &'a Budget,
    in_time: &'a InTime,
    /// Requests.
    sent: u64,
    first_error: Option<Fault>,
}

impl<Kafka: Extras, InTime: Fn() -> bool> Lookups<'_, Kafka, InTime> {
    /// Returns whether all lookups on tiered topics succeeded, or `None` if none was sent.
    async fn search(&mut self, searches: &mut [Search], backoff: Backoff) -> Option<bool> {
        let mut may_send_tiered = Ok(true);
        if searches.iter().any(Search::needs_tiered_lookup) {
            may_send_tiered = self.kafka.supports_tiering(self.leader, self.budget.within).await;
        }
        for search in searches.iter_mut() {
            search.may_be_tiered &= may_send_tiered != Ok(false);
            if search.may_be_tiered {
                search.wanted.retain(|wanted| !wanted.soon_seen);
                search.ask_newest &= search.newest_is_shown || !search.wanted.is_empty();
            }
        }
        let broker_responds = self.search_local(searches).await;
        if !broker_responds || backoff.is_paused() || !searches.iter().any(Search::needs_tiered_lookup) {
            return None;
        }
        match may_send_tiered {
            Ok(_) => self.search_tiered(searches, backoff).await,
            Err(error) => {
                self.first_error.get_or_insert(error);
                None
            }
        }
    }

    /// Sends every lookup that needs no remote reader. Returns false if a whole request failed.
    async fn search_local(&mut self, searches: &mut [Search]) -> bool {
        // A slow disk would otherwise get the same request that it cannot finish, for ever.
        let halvings = searches.iter().map(|search| search.stamps.halvings).max().unwrap_or(0);
        let at_once = searches.len().div_ceil(1 << halvings);
        let (mut waiting, mut open) = (searches.iter_mut(), Vec::new());
        let mut outcome = Ok(());
        for request in 0..self.budget.probes {
            if outcome.is_err() || (request > 0 && !(self.in_time)()) {
                break;
            }
            let batch = next_batch(open, &mut waiting, at_once, |search| search.next_local_lookup(self.tolerance));
            if batch.is_empty() {
                break;
            }
            (open, outcome) = self.send(batch, self.budget.within).await;
        }
        let halvings = match outcome {
            Err(FaultKind::Unreachable) => MAX_HALVINGS.min(halvings + 1),
            _ => halvings.saturating_sub(1),
        };
        for search in searches {
            search.stamps.halvings = halvings;
        }
        outcome.is_ok()
    }

    /// Stops at the first error, which the broker has probably logged.
    async fn search_tiered(&mut self, searches: &mut [Search], backoff: Backoff) -> Option<bool> {
        let at_once = (MAX_TIERED_LOOKUPS >> backoff.failures().min(MAX_HALVINGS)).max(1);
        let (timeout, most) = (self.budget.within.max(TIERED_TIMEOUT), self.budget.probes);
        let mut waiting = Vec::from_iter(searches.iter_mut().filter(|search| search.needs_tiered_lookup()));
        // The time may not do for all, so those that have waited longest go first, and of those the live groups.
        waiting.sort_by_key(|search| {
            (search.failed_before, search.last_searched_at, !search.wanted.iter().any(|wanted| wanted.live))
        });
        let (mut waiting, mut open) = (waiting.into_iter(), Vec::new());
        let mut succeeded = None;
        while succeeded.is_none() || (self.in_time)() {
            let next =
                |search: &mut Search| search.next_tiered_lookup(self.tolerance).filter(|_| search.lookups < most);
            let batch = next_batch(open, &mut waiting, at_once, next);
            let (count, sound) = (batch.len(), batch.iter().filter(|(search, _)| !search.failed_before).count());
            if count == 0 {
                break;
            }
            let outcome;
            (open, outcome) = self.send(batch, timeout).await;
            if open.len() < count {
                // A partition that keeps failing has a pause of its own, and must not hold up the broker's others.
                let is_news = outcome.is_err() || open.iter().filter(|search| !search.failed_before).count() < sound;
                return if is_news { Some(false) } else { succeeded };
            }
            succeeded = Some(true);
        }
        succeeded
    }

    /// Returns the searches that can go on, and the kind of error if the whole request failed.
    async fn send<'s>(
        &mut self,
        batch: Vec<(&'s mut Search, Probe)>,
        timeout: Duration,
    ) -> (Vec<&'s mut Search>, Result<(), FaultKind>) {
        let probes = Vec::from_iter(batch.iter().map(|&(_, probe)| probe));
        let partitions = Vec::from_iter(batch.iter().map(|(search, _)| PartitionRef {
            topic: &search.log.topic,
            number: search.log.number,
            leader_epoch: search.log.leader.epoch,
        }));
        self.sent += 1;
        let responses = match self.kafka.probe(self.leader, &partitions, &probes, timeout).await {
            Ok(responses) => responses,
            Err(error) => {
                let kind = error.kind;
                self.first_error.get_or_insert(error);
                return (Vec::new(), Err(kind));
            }
        };
        let mut open = Vec::new();
        for ((search, probe), response) in batch.into_iter().zip(responses) {
            search.lookups += 1;
            match search.learn(probe, response) {
                Ok(()) => open.push(search),
                Err(error) => {
                    // The next cycle knows a local partition's new leader. A remote reader logs that error too.
                    search.has_failed = search.may_be_tiered || error.kind != FaultKind::Moved;
                    self.first_error.get_or_insert(error);
                }
            }
        }
        (open, Ok(()))
    }
}

/// Up to `size` searches with their next lookups, in the order of their partitions. Open searches are finished first.
fn next_batch<'s>(
    open: Vec<&'s mut Search>,
    waiting: &mut impl Iterator<Item = &'s mut Search>,
    size: usize,
    next_lookup: impl Fn(&mut Search) -> Option<Probe>,
) -> Vec<(&'s mut Search, Probe)> {
    let unfinished =
        open.into_iter().chain(waiting).filter_map(|search| next_lookup(search).map(|probe| (search, probe)));
    let mut batch = Vec::from_iter(unfinished.take(size));
    batch.sort_by(|(a, _), (b, _)| (&a.log.topic, a.log.number).cmp(&(&b.log.topic, b.log.number)));
    batch
}

impl Search {
    fn needs_tiered_lookup(&self) -> bool {
        self.may_be_tiered && !self.has_failed && !self.wanted.is_empty()
    }

    /// A broker finds the newest timestamp in its local log, on a tiered topic too.
    fn next_local_lookup(&mut self, tolerance: &Tolerance) -> Option<Probe> {
        // Only the first time does it go first, or a growing log would leave no lookup for the lags.
        let newest_goes_first = self.ask_newest && self.stamps.newest_asked_at.is_none();
        if !newest_goes_first
            && !self.may_be_tiered
            && let Some(time) = self.next_time(tolerance)
        {
            return Some(Probe::From(time));
        }
        self.ask_newest.then_some(Probe::Newest)
    }

    fn next_tiered_lookup(&mut self, tolerance: &Tolerance) -> Option<Probe> {
        let time = self.next_time(tolerance)?;
        let wanted = self.wanted.last()?;
        // Time 0 would open the oldest segment in the remote tier, however little the group is behind.
        Some(Probe::From(if time > 0 { time } else { self.stamps.step_back(wanted.offset, wanted.seen, tolerance) }))
    }

    /// Works from the back of `wanted`, where the live groups are, and drops the offsets that need no further lookup.
    fn next_time(&mut self, tolerance: &Tolerance) -> Option<i64> {
        while let Some(wanted) = self.wanted.last() {
            let known = self.stamps.resolve(wanted.offset, wanted.seen, self.may_be_compacted, tolerance, self.lookups);
            if known.probe.is_some() {
                return known.probe;
            }
            self.wanted.pop();
        }
        None
    }

    fn learn(&mut self, probe: Probe, answer: Result<Option<Stamped>, Fault>) -> Result<(), Fault> {
        match probe {
            Probe::From(time) => self.stamps.learn(time, answer?, self.end),
            Probe::Newest => {
                let found =
                    answer.or_else(|fault| if fault.kind == FaultKind::Unsupported { Ok(None) } else { Err(fault) })?;
                self.stamps.learn_newest(found, self.start, self.end);
                self.ask_newest = false;
            }
        }
        Ok(())
    }
}
