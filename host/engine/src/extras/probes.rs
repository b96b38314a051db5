//! Bisects on all partitions at once: each request carries one probe for every partition that a broker leads.

use std::collections::BTreeMap;

use futures_util::future::join_all;

use super::{Budget, Extras, Findings, Probe, Search, Stamped};
use crate::cluster::PartitionRef;
use crate::cycle::Problem;
use crate::trends::stamps::Tolerance;
use crate::{BrokerId, Fault, FaultKind};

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
    let mut open: Vec<_> = searches.iter_mut().collect();
    open.iter_mut().for_each(|search| search.wanted.sort_by_key(|wanted| wanted.live));
    let (mut sent, mut first_fault) = (0, None);
    while sent < budget.probes && (sent == 0 || in_time()) {
        let mut probes = Vec::with_capacity(open.len());
        open.retain_mut(|search| search.next_probe(tolerance, sent).map(|probe| probes.push(probe)).is_some());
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
            Err(fault) => return (sent, Some(fault)),
        };
        let mut answers = probes.into_iter().zip(answers);
        // A partition that fails waits for the next cycle, which knows its leader afresh.
        open.retain_mut(|search| {
            let outcome = answers.next().map(|(probe, answer)| search.learn(probe, answer));
            outcome.is_some_and(|outcome| outcome.map_err(|fault| _ = first_fault.get_or_insert(fault)).is_ok())
        });
    }
    (sent, first_fault)
}

impl Search {
    /// Works from the back of `wanted`, where the live groups are.
    fn next_probe(&mut self, tolerance: &Tolerance, round: u32) -> Option<Probe> {
        if self.ask_newest {
            return Some(Probe::Newest);
        }
        while let Some(wanted) = self.wanted.last() {
            match self.stamps.resolve(wanted.offset, wanted.seen, self.may_be_compacted, tolerance, round).probe {
                Some(time) => return Some(Probe::From(time)),
                None => self.wanted.pop(),
            };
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
