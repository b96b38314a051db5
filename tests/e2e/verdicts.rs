//! Tests that a group is `ok` only when lagline knows that it is, and that an outage changes no verdict.

use std::time::Duration;

use kafka_protocol::messages::{ApiKey, ListGroupsResponse};
use lagline_rig::backlog::{HOUR_MS, unix_ms};
use lagline_rig::tap::Action;
use lagline_rig::traffic::{Committer, Pace, Producer, Protocol, Repeating, consume};
use lagline_rig::{Kafka, KafkaOptions, Lagline, wait_until};
use serde_json::Value;

use crate::lag_command::{arguments, run};
use crate::plugins::plugin;
use crate::receiver::Receiver;
use crate::secured_broker::CLIENTS;
use crate::{Case, firing_on, group_with_status, never_ok_until};

const STUCK: &str = "KafkaConsumerStuck";

#[track_caller]
fn expect_alerts(lagline: &Lagline, group: &str, alerts: &[&str]) {
    wait_until("an alert", || !firing_on(lagline, group).is_empty());
    lagline.after_cycles(2);
    assert_eq!(firing_on(lagline, group), alerts);
}

#[test]
fn a_partition_that_a_member_never_commits_draws_a_warning() {
    let mut case = Case::new("nocommit").topic(&[10, 10, 0]);
    let partly = case.group("partly", &[10, 10]);
    let new = "nocommit-new";
    let _members =
        [&*partly, new].map(|group| consume(&case.direct, group, "nocommit", Protocol::Classic, Pace::Stuck));
    let lagline = case.lagline(&["--plugin=alert", "--status.window=2s"]);
    let warning = ["KafkaConsumerNeverCommitted warning"];

    lagline.api_until(&format!("groups/{new}"), |group| {
        assert_eq!(group["status"], "unknown");
        group["stalled_seconds"].is_number()
    });
    expect_alerts(&lagline, new, &warning);

    assert_eq!(group_with_status(&lagline, &partly, "ok")["trend"], "caught-up");
    case.produce(&[0, 0, 4_000]);
    assert_eq!(group_with_status(&lagline, &partly, "stalled")["trend"], "growing");
    expect_alerts(&lagline, &partly, &warning);
}

#[test]
fn a_group_that_was_dead_before_the_start_is_never_ok_and_draws_a_warning_for_a_day() {
    let mut case = Case::new("dead").topic(&[0]);
    let timestamps = [unix_ms() - 30 * HOUR_MS, unix_ms() - 2 * HOUR_MS];
    Producer::new(&case.direct).send_with_timestamps("dead", 0, &timestamps);
    let [retired, dead] = [("retired", 0), ("two-hours", 1)].map(|(name, commit)| case.group(name, &[commit]));
    let console = "console-consumer-1717";
    case.admin.commit(console, "dead", &[1]);

    let (_, json, _) = run(&arguments(&case, &[&dead, "--json"]));
    let once: Value = serde_json::from_str(&json).unwrap();
    assert!(once["status"] == "unknown" && once["stalled_uncertainty_seconds"].is_null(), "{once}");

    let lagline = case.lagline(&["--plugin=alert", "--status.window=2s", &format!("--group.name={console}")]);
    let stopped = never_ok_until(&lagline, &dead, "stopped");
    assert!(stopped["stalled_uncertainty_seconds"].is_null() && stopped["lag_seconds"].as_f64() >= Some(7_200.0));
    let scrape = lagline.scrape();
    assert_eq!(scrape.of_group("lagline_stalled_uncertainty_seconds", &dead), Some(f64::INFINITY));
    expect_alerts(&lagline, &dead, &["KafkaConsumerInactive warning"]);
    for group in [&*retired, console] {
        group_with_status(&lagline, group, "stopped");
        assert_eq!(firing_on(&lagline, group), [""; 0]);
    }
}

#[test]
fn a_listing_without_groups_changes_nothing_and_a_deleted_group_goes() {
    let mut case = Case::new("unlisted").topic(&[10]);
    for (client, name, protocol) in [(CLIENTS[0], "a", Protocol::Consumer), (CLIENTS[1], "b", Protocol::Classic)] {
        let group = case.group(name, &[4]);
        let member = consume(&case.direct, &group, "unlisted", protocol, Pace::Stuck);
        let webhook = Receiver::start();
        let lagline = case.lagline(&["--plugin=alert", "--status.window=1s", &webhook.flag(), client]);
        webhook.expect(STUCK, &["firing"]);

        case.tap.rule(|request| match request.api {
            ApiKey::ListGroups => Action::rewrite(request, |response: &mut ListGroupsResponse| response.groups.clear()),
            _ => Action::Pass,
        });
        let scrape = lagline.after_cycles(10);
        assert_eq!((scrape.lags(&group), scrape.one("lagline_group_listing_complete")), ([Some(6.0)], Some(0.0)));
        assert_eq!(lagline.api(&format!("groups/{group}")).1["status"], "stalled");
        assert_eq!(webhook.states(STUCK), ["firing"]);

        case.tap.restore();
        drop(member);
        group_with_status(&lagline, &group, "stopped");
        case.admin.delete_group(&group);
        webhook.expect(STUCK, &["firing", "resolved"]);
        assert_eq!(lagline.api(&format!("groups/{group}")).0, 404);
    }
}

#[test]
fn kafka_being_away_for_longer_than_the_window_counts_toward_nothing() {
    let mut kafka = Kafka::start(KafkaOptions::default());
    let mut case = Case::on(&kafka, "away").topic(&[10]);
    let stuck = case.group("stuck", &[0]);
    let stuck_rule = "{name: Stuck, status: [stalled, stopped]}";
    let rules = plugin("alert", &format!("rules: [{stuck_rule}, {{name: Behind, offsets: {{above: 0}}, for: 8s}}]"));
    let webhook = Receiver::start();
    let lagline = case.lagline(&[&rules.0, &webhook.flag(), "--status.window=8s", "--kafka.timeout=3s"]);
    webhook.expect("Stuck", &["firing"]);
    webhook.expect("Behind", &["firing"]);

    // This group has had a record waiting for a moment when Kafka goes away.
    let healthy = case.group("healthy", &[9]);
    lagline.scrape_until("the healthy group", |scrape| scrape.lags(&healthy) == [Some(1.0)]);
    kafka.stop_broker(1);
    lagline.scrape_until("more than the window", |scrape| scrape.one("lagline_snapshot_age_seconds") > Some(10.0));
    kafka.restart_broker(1);
    let back = lagline.scrape_until("the healthy group again", |scrape| {
        scrape.one("lagline_snapshot_age_seconds") < Some(10.0) && scrape.lags(&healthy) == [Some(1.0)]
    });
    assert!(back.of_group("lagline_stalled_seconds", &healthy) < Some(8.0));
    kafka.admin().commit(&healthy, "away", &[10]);
    group_with_status(&lagline, &healthy, "ok");

    never_ok_until(&lagline, &stuck, "stopped");
    assert_eq!([webhook.states("Stuck"), webhook.states("Behind")], [["firing"]; 2]);
}

#[test]
fn falling_behind_outlasts_a_broker_that_hangs() {
    let kafka = Kafka::start(KafkaOptions::default());
    let mut case = Case::on(&kafka, "hang").topic(&[10]);
    let group = case.group("slow", &[0]);
    let producer = Producer::new(&case.direct);
    let committer = Committer::new(&case.direct, &group);
    let mut commit = 0;
    let _traffic = Repeating::start(move || {
        producer.send("hang", &[10]);
        commit += 5;
        committer.try_commit("hang", 1, commit);
        std::thread::sleep(Duration::from_millis(50));
    });
    let lagline = case.lagline(&["--status.window=4s", "--rate.window=3s", "--kafka.timeout=3s"]);
    group_with_status(&lagline, &group, "falling-behind");

    kafka.broker(1).signal("STOP");
    lagline.scrape_until("more than the window", |scrape| scrape.one("lagline_snapshot_age_seconds") > Some(5.0));
    kafka.broker(1).signal("CONT");
    let cycles = || lagline.scrape().one("lagline_cycles_total").unwrap();
    let last_cycle = cycles() + 30.0;
    lagline.api_until(&format!("groups/{group}"), |group| {
        assert_ne!(group["status"], "ok");
        cycles() > last_cycle && group["status"] == "falling-behind"
    });
}
