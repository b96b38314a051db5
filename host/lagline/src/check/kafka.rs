//! Tries each broker, and each thing that lagline asks of a cluster.

use std::collections::BTreeMap;
use std::time::Duration;

use futures_util::future::join_all;
use lagline_engine::Fault;
use lagline_engine::cluster::{Batch, PartitionRef};
use lagline_engine::cycle::{Collected, Collector};
use lagline_engine::extras::{Extras, Peek, Probe};
use lagline_engine::snapshot::Snapshot;
use lagline_kafka::{Client, ExtrasClient, Settings};

use super::{Report, count};
use crate::cli::Watch;
use crate::clock::SystemClock;

pub(super) async fn check(watch: &Watch, settings: Settings, report: &mut Report) {
    let within = watch.budget().within;
    if !brokers(&settings, within, report).await {
        return;
    }
    match Collector::new(watch.cycle_settings()).collect(&Client::new(settings.clone()), &SystemClock).await {
        Ok(collected) => {
            cycle(&collected, report);
            let client = ExtrasClient::new(settings, watch.kafka.read_committed());
            extras(watch, &client, &collected.snapshot, report).await;
        }
        Err(error) => report.fails(format!("a cycle: {error}")),
    }
}

/// Tells whether any can be used.
async fn brokers(settings: &Settings, within: Duration, report: &mut Report) -> bool {
    let security = &settings.security;
    let ways = [security.tls.as_ref().map(|_| "TLS"), security.sign_in.as_ref().map(|how| how.mechanism())];
    let way = ways.into_iter().flatten().map(str::to_owned).reduce(|a, b| format!("{a} and {b}"));
    let way = way.map_or(String::new(), |way| format!(", with {way}"));

    let mut advertised = BTreeMap::new();
    let answers = join_all(settings.bootstrap.iter().map(|address| settings.greet(address, within))).await;
    for (address, answer) in settings.bootstrap.iter().zip(answers) {
        match answer {
            Ok(brokers) => {
                report.works(format!(
                    "--kafka.server {address} answers{way}, and names {}",
                    count(brokers.len(), "broker")
                ));
                advertised.extend(brokers);
            }
            Err(fault) => report.fails(format!("--kafka.server {fault}")),
        }
    }
    let mut any_works = false;
    let answers = join_all(advertised.values().map(|address| settings.greet(address, within))).await;
    for ((id, address), answer) in advertised.iter().zip(answers) {
        any_works |= answer.is_ok();
        match answer {
            Ok(_) => report.works(format!("broker {id} answers at {address}")),
            Err(fault) => report.fails(format!(
                "broker {id}, at its advertised address {fault}\nIf it is up, make that address reachable from here, \
                 or correct its advertised.listeners"
            )),
        }
    }
    any_works
}

fn cycle(Collected { snapshot, problems, saw_no_topics, saw_no_groups, .. }: &Collected, report: &mut Report) {
    problems.iter().for_each(|problem| report.fails(problem));
    let seen = [("topic", snapshot.topics.len(), *saw_no_topics), ("group", snapshot.groups.len(), *saw_no_groups)];
    for (what, number, saw_none) in seen {
        match number {
            0 if saw_none => {
                report.remark(format!("Kafka shows no {what}s: if there are some, allow Describe on them"))
            }
            0 => report.remark(format!("no {what} is left: check --{what}.filter and --{what}.exclude")),
            _ => report.works(count(number, what)),
        }
    }
    match snapshot.positions.iter().filter(|position| position.lag.offsets().is_some()).count() {
        0 if snapshot.groups.is_empty() => {}
        0 => report.remark("no group shows a commit: if they have some, allow Describe on their topics"),
        known => report.works(format!("lag on {}, read in {} ms", count(known, "position"), snapshot.collected_in_ms)),
    }
}

/// Each on one partition, for choice one that is consumed and holds records.
async fn extras(watch: &Watch, client: &ExtrasClient, snapshot: &Snapshot, report: &mut Report) {
    let readable = snapshot.partitions.iter().filter_map(|it| Some((it, it.leader?, it.bounds.start?, it.bounds.end?)));
    let Some((partition, leader, start, end)) = readable.max_by_key(|(it, _, start, end)| (it.consumed, end > start))
    else {
        return;
    };
    let (topic, budget) = (&snapshot.topics[partition.topic as usize].name, watch.budget());
    client.use_brokers(&snapshot.brokers);

    if budget.probes > 0 {
        let asked = [PartitionRef { topic, number: partition.number, leader_epoch: leader.epoch }];
        let answers = client.probe(leader.broker, &asked, &[Probe::From(0)], budget.within).await;
        match first_fault(answers) {
            Ok(()) => report.works("probes for lag in seconds"),
            Err(fault) => {
                report.fails(format!("probes for lag in seconds: {fault}; --time-lag.probes=0 turns them off"))
            }
        }
    }
    if !watch.time.topic_settings_interval.is_zero() {
        let answers = client.topic_settings(leader.broker, std::slice::from_ref(topic), budget.within).await;
        match first_fault(answers) {
            Ok(()) => report.works("topics' retention settings"),
            Err(fault) => report.remark(fault),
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
