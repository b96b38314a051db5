//! Tests that a restart of lagline with default settings changes no status, alert, stalled time or chart.

use std::time::Duration;

use lagline_rig::traffic::{Pace, Protocol, consume};
use lagline_rig::{Alertmanager, Lagline, free_address, wait_for, wait_until};
use serde_json::Value;
use tempfile::TempDir;

use crate::receiver::Receiver;
use crate::{Case, group_with_status};

const STUCK: &str = "KafkaConsumerStuck";

/// Starts a lagline that keeps its state under `home`, as it does for a user who has set nothing.
pub fn start_at_home(case: &Case, home: &TempDir, flags: &[&str]) -> Lagline {
    case.lagline_with(flags, &[("XDG_STATE_HOME", ""), ("HOME", home.path().to_str().unwrap())])
}

pub fn stop(mut lagline: Lagline, signal: &str) {
    lagline.process.signal(signal);
    lagline.process.wait();
}

fn chart(lagline: &Lagline, group: &str) -> Vec<Value> {
    lagline.api_until(&format!("groups/{group}/history"), |_| true)["samples"].as_array().unwrap().clone()
}

#[test]
fn a_dead_consumers_status_alert_stalled_time_and_chart_outlast_any_restart() {
    let mut case = Case::new("restart").topic(&[10]);
    let group = case.group("g", &[10]);
    let member = consume(&case.direct, &group, "restart", Protocol::Classic, Pace::Stuck);
    let home = tempfile::tempdir().unwrap();
    let webhook = Receiver::start();
    let flags = ["--plugin=alert", "--status.window=3s", "--rate.window=3s", &webhook.flag()];
    let mut lagline = start_at_home(&case, &home, &flags);
    group_with_status(&lagline, &group, "ok");
    drop(member);
    case.produce(&[5]);
    webhook.expect(STUCK, &["firing"]);
    let fired_at = lagline.alerts()[0]["fired_at"].clone();

    for signal in ["TERM", "KILL"] {
        let before = group_with_status(&lagline, &group, "stopped");
        let first_point = chart(&lagline, &group).remove(0);
        // The state is written beside the cycle, so a kill may lose the last one.
        lagline.after_cycles(5);
        stop(lagline, signal);

        lagline = start_at_home(&case, &home, &flags);
        assert_eq!(lagline.alerts()[0]["fired_at"], fired_at);
        let after = lagline.api_until(&format!("groups/{group}"), |_| true);
        assert_eq!(after["status"], "stopped");
        for figure in ["stalled_seconds", "lag_seconds", "produced_per_second"] {
            assert!(after[figure].is_number(), "{after}");
        }
        assert!(after["stalled_seconds"].as_f64() >= before["stalled_seconds"].as_f64());
        assert_eq!(chart(&lagline, &group)[0], first_point);
    }
    lagline.after_cycles(5);
    assert_eq!(webhook.states(STUCK), ["firing"]);
    assert!(home.path().join(".local/state/lagline").is_dir());

    case.group("g", &[12]);
    webhook.expect(STUCK, &["firing", "resolved"]);
}

#[test]
fn a_notification_that_was_not_delivered_outlasts_a_restart_and_is_delivered_once() {
    let mut case = Case::new("outbox").topic(&[10]);
    let group = case.group("g", &[4]);
    let home = tempfile::tempdir().unwrap();
    let webhook = Receiver::start();
    webhook.respond_with(503);
    let rules = crate::plugins::plugin("alert", crate::alerts::BEHIND);
    let flags = [&*rules.0, &webhook.flag()];

    let lagline = start_at_home(&case, &home, &flags);
    wait_until("the alert", || !lagline.alerts().is_empty());
    case.admin.commit(&group, "outbox", &[10]);
    wait_until("its end", || lagline.alerts().is_empty());
    lagline.after_cycles(5);
    stop(lagline, "KILL");

    webhook.respond_with(200);
    for _ in 0..2 {
        let lagline = start_at_home(&case, &home, &flags);
        lagline.after_cycles(5);
        stop(lagline, "TERM");
        webhook.expect("Behind", &["firing", "resolved"]);
    }
}

#[test]
fn an_abandoned_topic_of_a_group_that_was_scaled_to_zero_stays_left_out() {
    let mut case = Case::new("left").topic(&[10]);
    case.admin.create_topics(&["left-current"], 1);
    let group = case.group("g", &[4]);
    case.admin.commit(&group, "left-current", &[0]);
    let member = consume(&case.direct, &group, "left-current", Protocol::Classic, Pace::Stuck);
    let home = tempfile::tempdir().unwrap();
    let lagline = start_at_home(&case, &home, &[]);
    group_with_status(&lagline, &group, "abandoned");
    drop(member);
    lagline.api_until(&format!("groups/{group}"), |group| group["members"] == 0);
    stop(lagline, "TERM");
    assert_eq!(start_at_home(&case, &home, &[]).api_until(&format!("scale/{group}"), |_| true)["lag"], 0);
}

#[test]
fn alertmanager_keeps_an_alert_for_longer_than_a_new_process_takes_to_make_up_its_mind() {
    let mut case = Case::new("lapse").topic(&[10]);
    case.group("g", &[4]);
    let address = free_address();
    let alertmanager = Alertmanager::start(&address, &Receiver::start().url);
    let rules = crate::plugins::plugin("alert", crate::alerts::BEHIND);
    let _lagline = case.lagline(&[&rules.0, &format!("--alerts.alertmanager=http://{address}")]);
    let alert = wait_for("the alert", || alertmanager.alerts().pop());
    let time = |name: &str| humantime::parse_rfc3339_weak(alert[name].as_str().unwrap()).unwrap();
    let two_status_windows = Duration::from_secs(600);
    assert!(time("endsAt") > time("startsAt") + two_status_windows + Duration::from_secs(180), "{alert}");
}
