//! Bisects on all partitions at once: each request carries one probe for every partition that a broker leads.

use std::collections::BTreeMap;

use futures_util::future::join_all;

use super::{Budget, Extras, Findings, Probe, Search, Stamped};
use crate::cluster::PartitionRef;
use crate::cycle::Problem;
use crate::trends::stamps::Tolerance;
use crate::{BrokerId, Fault, FaultKind};

/// Leaves at least a 256th of the partitions in a request.
const MAX_HALVINGS: u8 = 8;

pub(super) async fn run(
    kafka: &impl Extras,
    searches: Vec<Search>,
    tolerance: &Tolerance,
    budget: &Budget,
    in_time: impl Fn() -> bool,
    findings: &mut Findings,
) {
    let mut by_leader = BTreeMap::<BrokerId, Vec<Search>>::new();
    searches.into_iter().for_each(|search| by_leader.entry(search.log.leader.broker).or_default().push(search));
    let leaders =
        by_leader.iter_mut().map(|(&leader, searches)| bisect(kafka, leader, searches, tolerance, budget, &in_time));
    let outcomes = join_all(leaders).await;
    for ((broker, searches), (sent, fault)) in by_leader.into_iter().zip(outcomes) {
        findings.searches.extend(searches);
        findings.probes_sent += u64::from(sent);
        findings.problems.extend(fault.map(|fault| Problem { broker, subject: "stamps", fault }));
    }
}

/// Returns how many requests it sent, and the first thing that went wrong.
async fn bisect(
    kafka: &impl Extras,
    leader: BrokerId,
    searches: &mut [Search],
    tolerance: &Tolerance,
    budget: &Budget,
    in_time: impl Fn() -> bool,
) -> (u32, Option<Fault>) {
    // A slow disk would otherwise get the same request that it cannot finish, for ever.
    let halvings = searches.iter().map(|search| search.stamps.halvings).max().unwrap_or(0);
    let at_once = searches.len().div_ceil(1 << halvings);
    searches.iter_mut().for_each(|search| search.wanted.sort_by_key(|wanted| wanted.live));
    let (mut waiting, mut open) = (searches.iter_mut(), Vec::<&mut Search>::new());
    let (mut sent, mut first_fault, mut timed_out) = (0, None, false);
    while sent < budget.probes && (sent == 0 || in_time()) {
        let unsettled = open
            .into_iter()
            .chain(&mut waiting)
            .filter_map(|search| Some((search.next_probe(tolerance, sent)?, search)));
        let probes: Vec<_>;
        (probes, open) = unsettled.take(at_once).unzip();
        if open.is_empty() {
            break;
        }
        let logs = open.iter().map(|search| &search.log);
        let partitions: Vec<_> = logs
            .map(|log| PartitionRef { topic: &log.topic, number: log.number, leader_epoch: log.leader.epoch })
            .collect();
        sent += 1;
        let answers = match kafka.probe(leader, &partitions, &probes, budget.within).await {
            Ok(answers) => answers,
            Err(fault) => {
                (timed_out, first_fault) = (fault.kind == FaultKind::Unreachable, Some(fault));
                break;
            }
        };
        let mut answers = probes.into_iter().zip(answers);
        // A partition that fails waits for the next cycle, which knows its leader afresh.
        open.retain_mut(|search| {
            let outcome = answers.next().map(|(probe, answer)| search.learn(probe, answer));
            outcome.is_some_and(|outcome| outcome.map_err(|fault| _ = first_fault.get_or_insert(fault)).is_ok())
        });
    }
    let halvings = if timed_out { MAX_HALVINGS.min(halvings + 1) } else { halvings.saturating_sub(1) };
    searches.iter_mut().for_each(|search| search.stamps.halvings = halvings);
    (sent, first_fault)
}

impl Search {
    /// Works from the back of `wanted`, where the live groups are.
    fn next_probe(&mut self, tolerance: &Tolerance, round: u32) -> Option<Probe> {
        // Only the first time does it go first, or a growing log would leave no probe for the lags.
        if self.ask_newest && self.stamps.newest_asked_at.is_none() {
            return Some(Probe::Newest);
        }
        while let Some(wanted) = self.wanted.last() {
            match self.stamps.resolve(wanted.offset, wanted.seen, self.may_be_compacted, tolerance, round).probe {
                Some(time) => return Some(Probe::From(time)),
                None => self.wanted.pop(),
            };
        }
        self.ask_newest.then_some(Probe::Newest)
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
