//! Tries each broker, and a cycle.

use std::collections::BTreeMap;
use std::time::Duration;

use futures_util::future::join_all;
use lagline_engine::cycle::{Collected, Collector};
use lagline_kafka::{Client, Settings};

use super::{Report, count, extras};
use crate::background::describe_denied;
use crate::cli::Flags;
use crate::clock::SystemClock;

pub(super) async fn check(flags: &Flags, settings: Settings, report: &mut Report) {
    let watch = &flags.watch;
    let within = watch.budget().within;
    if !brokers(&settings, within, report).await {
        return;
    }
    match Collector::new(watch.cycle_settings()).collect(&Client::new(settings.clone()), &SystemClock).await {
        Ok(collected) => {
            cycle(&collected, report);
            extras::check(flags, &settings, collected.snapshot, report).await;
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

fn cycle(
    Collected { snapshot, problems, saw_no_topics, saw_no_groups, denied_groups, .. }: &Collected,
    report: &mut Report,
) {
    if *denied_groups > 0 {
        report.remark(describe_denied(*denied_groups));
    }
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
    match snapshot.positions().filter(|position| position.lag.offsets().is_some()).count() {
        0 if snapshot.groups.is_empty() => {}
        0 => report.remark("no group shows a commit: if they have some, allow Describe on their topics"),
        known => report.works(format!("lag on {}, read in {} ms", count(known, "position"), snapshot.collected_in_ms)),
    }
}
