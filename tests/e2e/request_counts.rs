//! Counts, at the tap, the requests that a cycle sends to the brokers.

use std::collections::BTreeMap;
use std::process::Command;

use kafka_protocol::messages::ApiKey;
use lagline_rig::built;
use lagline_rig::tap::Request;
use lagline_rig::traffic::{Pace, Protocol, consume};

use crate::Case;

const BROKERS: usize = 3;

/// Runs lagline until it has taken three snapshots, and returns its requests and the number of its connections.
fn requests_of_three_cycles(case: &Case) -> (Vec<Request>, usize) {
    let before = case.tap.requests().len();
    let folder = tempfile::tempdir().unwrap();
    let mut record = Command::new(built("lagline"));
    record.arg("record").arg(folder.path().join("recording")).arg(format!("--kafka.server={}", case.tapped));
    record.args(["--snapshots=3", "--collect.interval=200ms", "--kafka.timeout=90s", "--kafka.client-id=count"]);
    let output = record.args(["--topic.filter=^count$", "--group.filter=^count-"]).output().unwrap();
    assert!(output.status.success(), "{output:?}");

    let is_handshake = |request: &Request| matches!(request.api, ApiKey::ApiVersions | ApiKey::DescribeCluster);
    let (handshakes, requests): (Vec<_>, Vec<_>) =
        case.tap.requests().split_off(before).into_iter().partition(is_handshake);
    (requests, handshakes.iter().filter(|request| request.api == ApiKey::ApiVersions).count())
}

#[test]
fn a_cycle_takes_seven_requests_a_broker_plus_one_for_10_groups_as_for_300() {
    let mut case = Case::new("count").topic(&[10; 6]);
    // The most expensive case has live groups of both protocols on every broker.
    let mut members = Vec::new();
    for broker in 1..=BROKERS as i32 {
        for (protocol, prefix) in [(Protocol::Classic, "count-classic"), (Protocol::Consumer, "count-848")] {
            let group = case.admin.group_on(broker, prefix);
            case.admin.commit(&group, "count", &[1; 6]);
            members.push(consume(&case.direct, &group, "count", protocol, Pace::Stuck));
        }
    }
    let mut groups = members.len();
    for wanted in [10, 300] {
        for number in groups..wanted {
            _ = case.group(&number.to_string(), &[1; 6]);
        }
        groups = wanted;

        let (requests, connections) = requests_of_three_cycles(&case);
        let (metadata, others): (Vec<_>, Vec<_>) =
            requests.into_iter().partition(|request| request.api == ApiKey::Metadata);
        let mut by_broker = BTreeMap::<_, usize>::new();
        for request in others {
            *by_broker.entry(request.broker).or_default() += 1;
        }
        // All commits are new to the first cycle, so it refreshes the end offsets. On an idle cluster later cycles need
        // not.
        assert_eq!(
            (metadata.len(), by_broker),
            (3, [1, 2, 3].map(|broker| (broker, 7 + 6 + 6)).into()),
            "{groups} groups"
        );
        assert_eq!(connections, BROKERS + 1, "one to bootstrap, and one kept for each broker");
    }
}

#[test]
fn scrapes_add_no_request_and_the_count_is_exported() {
    let mut case = Case::new("memory").topic(&[10]);
    let group = case.group("g", &[4]);
    let lagline = case.lagline(&[
        "--collect.interval=1h",
        "--time-lag.probes=0",
        "--topic-settings.interval=0",
        "--cluster-info.interval=0",
        "--no-kafka.read-records",
    ]);
    let first = lagline.scrape_until("a snapshot", |scrape| scrape.lags(&group) == [Some(6.0)]);
    let requests = case.tap.requests();
    for _ in 0..20 {
        assert_eq!(lagline.scrape().lags(&group), [Some(6.0)]);
    }
    assert_eq!(case.tap.requests(), requests);

    let mut by_api = BTreeMap::<String, f64>::new();
    for request in requests.iter() {
        *by_api.entry(format!("{:?}", request.api)).or_default() += 1.0;
    }
    let exported =
        first.series["lagline_kafka_requests_total"].iter().map(|(labels, &count)| (labels["api"].clone(), count));
    assert_eq!(exported.collect::<BTreeMap<_, _>>(), by_api);

    let phases: f64 = first.series["lagline_phase_duration_seconds"].values().sum();
    assert_eq!(first.series["lagline_phase_duration_seconds"].len(), 3);
    assert!(phases > 0.0 && phases <= first.one("lagline_cycle_duration_seconds").unwrap());
    lagline_rig::wait_until("the cycle's log line", || {
        ["offsets_ms=", "groups_ms=", "refresh_ms="].iter().all(|field| lagline.process.log().contains(field))
    });
}
