//! Searches partitions for the timestamps at their commits, with ListOffsets lookups by timestamp.
//!
//! A broker answers a lookup on a local topic from an index, so one request carries a lookup for every partition that
//! it leads. Lookups that need a remote reader are left to [`super::tiered`].

use std::collections::BTreeMap;
use std::time::Duration;

use futures_util::future::join_all;

use super::{Budget, Extras, Findings, Probe, Search, Stamped};
use crate::cluster::PartitionRef;
use crate::cycle::Problem;
use crate::trends::stamps::Tolerance;
use crate::{BrokerId, Fault, FaultKind};

/// Leaves at least a 256th of the partitions in a request.
const MAX_HALVINGS: u8 = 8;

/// Returns each broker's searches that must go on with lookups on tiered topics.
pub(super) async fn run(
    kafka: &impl Extras,
    searches: Vec<Search>,
    tolerance: &Tolerance,
    budget: &Budget,
    in_time: impl Fn() -> bool,
    findings: &mut Findings,
) -> BTreeMap<BrokerId, Vec<Search>> {
    let mut by_leader = BTreeMap::<BrokerId, Vec<Search>>::new();
    for mut search in searches {
        search.wanted.sort_by_key(|wanted| wanted.live);
        by_leader.entry(search.log.leader.broker).or_default().push(search);
    }
    let leaders = by_leader.iter_mut().map(async |(&leader, searches)| {
        let mut lookups = Lookups::new(kafka, leader, tolerance, budget, &in_time);
        let tiered = lookups.search(searches).await;
        (lookups, tiered)
    });
    let mut tiered_by_leader = BTreeMap::new();
    for (lookups, tiered) in join_all(leaders).await {
        if !tiered.is_empty() {
            tiered_by_leader.insert(lookups.leader, tiered);
        }
        lookups.report(findings);
    }
    // One that has learnt nothing could overwrite what tiered lookups have found meanwhile.
    let has_news = |search: &Search| !search.may_be_tiered || search.lookups > 0 || search.has_failed;
    findings.searches.extend(by_leader.into_values().flatten().filter(has_news));
    tiered_by_leader
}

/// The lookups at one broker between two cycles. They are sent one request at a time.
pub(super) struct Lookups<'a, Kafka, InTime> {
    kafka: &'a Kafka,
    leader: BrokerId,
    pub tolerance: &'a Tolerance,
    pub budget: &'a Budget,
    pub in_time: &'a InTime,
    /// Requests.
    sent: u64,
    first_error: Option<Fault>,
}

impl<'a, Kafka: Extras, InTime: Fn() -> bool> Lookups<'a, Kafka, InTime> {
    pub fn new(
        kafka: &'a Kafka,
        leader: BrokerId,
        tolerance: &'a Tolerance,
        budget: &'a Budget,
        in_time: &'a InTime,
    ) -> Self {
        Self { kafka, leader, tolerance, budget, in_time, sent: 0, first_error: None }
    }

    pub fn report(self, findings: &mut Findings) {
        findings.probes_sent += self.sent;
        findings.problems.extend(self.first_error.map(|fault| Problem {
            broker: self.leader,
            subject: "timestamps",
            fault,
        }));
    }

    /// Returns the searches that must go on with lookups on tiered topics.
    async fn search(&mut self, searches: &mut [Search]) -> Vec<Search> {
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
        if !broker_responds || !searches.iter().any(Search::needs_tiered_lookup) {
            return Vec::new();
        }
        if let Err(error) = may_send_tiered {
            self.first_error.get_or_insert(error);
            return Vec::new();
        }
        searches.iter().filter(|search| search.needs_tiered_lookup()).cloned().collect()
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

    /// Returns the searches that can go on, and the kind of error if the whole request failed.
    pub async fn send<'s>(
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
pub(super) fn next_batch<'s>(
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

    pub(super) fn next_tiered_lookup(&mut self, tolerance: &Tolerance) -> Option<Probe> {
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
            Probe::From(time) => {
                self.stamps.learn(time, answer?, self.end);
                self.has_succeeded = true;
            }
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
