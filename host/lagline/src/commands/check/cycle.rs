//! Runs one cycle, and reports what it found.

use lagline_config::Monitoring;
use lagline_engine::collect::{Collected, Collector};
use lagline_engine::model::Snapshot;
use lagline_kafka::offsets_topic::FollowingClient;
use lagline_kafka::{Client, Settings};
use lagline_runtime::SystemClock;
use lagline_runtime::scheduler::{describe_broker_error, describe_cycle_error, describe_denied_groups};

use super::report::{Report, count};

pub async fn check(monitoring: &Monitoring, client: &Settings, report: &mut Report) -> Option<Snapshot> {
    // The scheduler's type of client, so that the cycle is compiled only once.
    let client = FollowingClient::new(Client::new(client.clone()), None);
    match Collector::new(monitoring.cycle_settings()).collect(&client, &SystemClock).await {
        Ok(collected) => {
            report_contents(&collected, report);
            Some(collected.snapshot)
        }
        Err(error) => {
            report.fail(format!("a cycle: {}", describe_cycle_error(&error)));
            None
        }
    }
}

fn report_contents(collected: &Collected, report: &mut Report) {
    let snapshot = &collected.snapshot;
    if collected.denied_groups > 0 {
        report.note(describe_denied_groups(collected.denied_groups));
    }
    for error in &collected.errors {
        report.fail(describe_broker_error(error));
    }
    report_count("topic", snapshot.topics.len(), collected.saw_no_topics, report);
    report_count("group", snapshot.groups.len(), collected.saw_no_groups, report);
    match snapshot.positions().filter(|position| position.lag.offsets().is_some()).count() {
        0 if snapshot.groups.is_empty() => {}
        0 => report.note("no group shows a commit: if they have some, allow Describe on their topics"),
        known => report.ok(format!("lag on {}, read in {} ms", count(known, "position"), snapshot.collected_in_ms)),
    }
}

fn report_count(noun: &str, number: usize, kafka_shows_none: bool, report: &Report) {
    match number {
        0 if kafka_shows_none => {
            report.note(format!("Kafka shows no {noun}s: if there are some, allow Describe on them"))
        }
        0 => report.note(format!("no {noun} is left: check --{noun}.filter and --{noun}.exclude")),
        _ => report.ok(count(number, noun)),
    }
}
