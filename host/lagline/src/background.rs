//! Starts what talks to Kafka beside the cycle, each on a thread and connections of its own.

use std::convert::Infallible;
use std::io;
use std::sync::Arc;
use std::time::Duration;

use lagline_engine::cycle::Problem;
use lagline_engine::extras::{Errands, Findings, TieredLookups, TieredPauses};
use lagline_engine::survey::{Results, Survey};
use lagline_engine::{FaultKind, Resource};
use lagline_export::Board;
use lagline_kafka::end_to_end::{self, Plan};
use lagline_kafka::offsets_topic::Follower;
use lagline_kafka::{ExtrasClient, Settings, Warnings};
use tokio::sync::oneshot;

use crate::cli::Watch;
use crate::clock::SystemClock;
use crate::lane::Lane;
use crate::on_own_thread;

/// It closes if the thread crashes.
pub type Endless = oneshot::Receiver<Infallible>;
/// Each lot comes with how long it may go on probing.
pub type ErrandLane = Lane<(Errands, Duration), Findings>;

/// Without the broker, since a missing right is the same on all.
pub fn describe(problem: &Problem) -> String {
    format!("cannot read {}: {}", problem.subject, problem.fault)
}

/// The names are left out, since the operator has chosen not to show them.
pub fn describe_denied(count: usize) -> String {
    format!(
        "groups that lagline's principal may not describe are left out ({count} found): allow Describe on them to see \
         them. A group that lagline could read before is shown as unknown for an hour first"
    )
}

pub fn errands(watch: &Watch, settings: Settings, board: Arc<Board>) -> io::Result<ErrandLane> {
    let (budget, read_committed, keys) = (watch.budget(), watch.kafka.read_committed(), watch.facts.topic_keys());
    let only_for_lag = watch.facts.only_for_lag;
    Lane::start("errands", move || {
        let (client, mut warnings) = (ExtrasClient::new(&settings, read_committed, &keys), Warnings::default());
        async move |(errands, probing_time): (Errands, Duration)| {
            let mut findings = errands.run(&client, &SystemClock, budget, probing_time).await;
            if only_for_lag {
                findings.problems.retain(|problem| problem.fault.kind != FaultKind::Denied(Resource::Topic));
            }
            board.record(|health| health.probes += findings.probes_sent);
            let reading_fault = findings.reading_fault.iter().map(|fault| format!("--kafka.read-records: {fault}"));
            findings.problems.iter().map(describe).chain(reading_fault).for_each(|it| warnings.give(it));
            findings
        }
    })
}

pub fn tiered_lookups(
    watch: &Watch,
    settings: Settings,
    board: Arc<Board>,
) -> io::Result<Lane<TieredLookups, Findings>> {
    let budget = watch.budget();
    Lane::start("tiered lookups", move || {
        let (client, mut warnings) = (ExtrasClient::new(&settings, false, &[]), Warnings::default());
        let mut pauses = TieredPauses::default();
        async move |lookups: TieredLookups| {
            let findings = lookups.run(&client, &SystemClock, budget, &mut pauses).await;
            board.record(|health| health.probes += findings.probes_sent);
            findings.problems.iter().map(describe).for_each(|it| warnings.give(it));
            findings
        }
    })
}

pub fn surveys(watch: &Watch, settings: Settings) -> io::Result<Lane<Survey, Results>> {
    let within = watch.budget().within;
    Lane::start("surveys", move || {
        let (client, mut warnings) = (ExtrasClient::new(&settings, false, &[]), Warnings::default());
        async move |survey: Survey| {
            let results = survey.run(&client, within).await;
            results.problems.iter().map(describe).for_each(|it| warnings.give(it));
            results
        }
    })
}

pub fn follow(follower: Follower, settings: Settings, board: Arc<Board>) -> io::Result<Endless> {
    board.record(|health| health.offsets_topic = Some(Default::default()));
    let report = move |progress| board.record(|health| health.offsets_topic = Some(progress));
    on_own_thread("offsets topic", async move || follower.run(&settings, report).await)
}

pub fn probe_end_to_end(plan: Plan, settings: Settings, board: Arc<Board>) -> io::Result<Endless> {
    on_own_thread("end to end", async move || end_to_end::run(&settings, plan, move |it| board.observe(it)).await)
}
