//! Tries each thing that lagline asks of a cluster beside the cycle.

use std::collections::BTreeSet;
use std::time::Duration;

use lagline_engine::cluster::{Batch, PartitionRef};
use lagline_engine::extras::{Extras, Peek, Probe};
use lagline_engine::snapshot::Snapshot;
use lagline_engine::survey::Surveyor;
use lagline_engine::{Fault, FaultKind};
use lagline_kafka::offsets_topic::Follower;
use lagline_kafka::{ExtrasClient, Settings};

use super::Report;
use crate::background::describe;
use crate::cli::{Flags, Watch};

pub(super) async fn check(flags: &Flags, settings: &Settings, snapshot: Snapshot, report: &mut Report) {
    let watch = &flags.watch;
    let client = ExtrasClient::new(settings, watch.kafka.read_committed(), &watch.facts.topic_keys());
    errands(watch, &client, &snapshot, report).await;
    survey(flags, &client, snapshot, report).await;
    if watch.offsets.follows_topic() {
        match Follower::new(watch.cycle_settings(), watch.offsets.max_delay)
            .try_reading(settings, watch.kafka.timeout)
            .await
        {
            Ok(()) => report.works("reading the offsets topic"),
            Err(why) => report.fails(format!("--offsets.source=topic: {why}")),
        }
    }
    if flags.end_to_end.is_on() {
        report.remark("the end-to-end probe is not tried, since it would write");
    }
}

async fn survey(flags: &Flags, client: &ExtrasClient, mut snapshot: Snapshot, report: &mut Report) {
    let mut surveyor = Surveyor::new(flags.watch.facts.intervals(flags.selection().needs_sizes()));
    let Some(survey) = surveyor.update(&mut snapshot, Duration::ZERO, Duration::ZERO) else { return };
    let results = survey.run(client, flags.watch.budget().within).await;
    BTreeSet::from_iter(results.problems.iter().map(describe)).into_iter().for_each(|it| report.remark(it));
    surveyor.learn(results);
    surveyor.update(&mut snapshot, Duration::ZERO, Duration::ZERO);
    let found = [
        ("the controller", snapshot.cluster.is_some_and(|it| it.controller.is_some())),
        ("brokers' settings", snapshot.brokers.iter().any(|it| it.retention_ms.is_some())),
        ("sizes", snapshot.brokers.iter().any(|it| it.size_bytes().is_some())),
    ];
    found.into_iter().filter(|&(_, was_found)| was_found).for_each(|(what, _)| report.works(what));
}

/// Each on one partition, for choice one that is consumed and holds records.
async fn errands(watch: &Watch, client: &ExtrasClient, snapshot: &Snapshot, report: &mut Report) {
    let readable = snapshot.partitions.iter().filter_map(|it| Some((it, it.leader?, it.bounds.start?, it.bounds.end?)));
    let Some((partition, leader, start, end)) = readable.max_by_key(|(it, _, start, end)| (it.consumed, end > start))
    else {
        return;
    };
    let (topic, budget) = (&snapshot.topics[partition.topic as usize].name, watch.budget());
    client.use_brokers(&snapshot.brokers);

    let mut may_be_tiered = true;
    if watch.facts.topic_settings_interval().is_some() {
        let answers = client.topic_settings(leader.broker, std::slice::from_ref(topic), budget.within).await;
        may_be_tiered = !answers.iter().flatten().flatten().any(|configs| !configs.may_be_tiered());
        match first_fault(answers) {
            Ok(()) => report.works("topics' settings"),
            Err(fault) => report.remark(format!("cannot read topic settings: {fault}")),
        }
    }
    if budget.probes > 0 {
        let lookup = async {
            if may_be_tiered {
                client.supports_tiering(leader.broker, budget.within).await?;
            }
            // The present time, since an early one would open a segment in the remote tier.
            let now = [Probe::From(snapshot.taken_at_unix_ms as i64)];
            let asked = [PartitionRef { topic, number: partition.number, leader_epoch: leader.epoch }];
            first_fault(client.probe(leader.broker, &asked, &now, budget.within).await)
        };
        match lookup.await {
            Ok(()) => report.works("probes for lag in seconds"),
            Err(fault) if fault.kind == FaultKind::Unsupported => report.remark(fault),
            Err(fault) => {
                report.fails(format!("probes for lag in seconds: {fault}; --time-lag.probes=0 turns them off"))
            }
        }
    }
    if watch.kafka.read_records && end > start {
        match client.peek(&[Peek::trial(topic.clone(), partition.number, leader, start, end)], budget.within).await {
            (_, Some(fault)) => report.fails(format!("--kafka.read-records: {fault}")),
            (found, None) if found == [None] => {
                report.fails("--kafka.read-records: nothing came in time: see --log.level=debug")
            }
            _ => report.works("reading records"),
        }
    }
}

fn first_fault<T>(answers: Batch<T>) -> Result<(), Fault> {
    answers?.into_iter().try_for_each(|answer| answer.map(drop))
}
