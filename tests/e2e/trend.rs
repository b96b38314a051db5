//! Tests that the direction shown for a group's lag is never better than that of its worst partition.

use std::time::Duration;

use lagline_rig::Lagline;
use lagline_rig::traffic::{Producer, Repeating};
use serde_json::Value;

use crate::Case;

/// Every 50 ms, adds `produced[n]` records to partition `n`, and moves the group's commit there on by `consumed[n]`.
fn traffic(case: &Case, group: &str, produced: Vec<i64>, consumed: Vec<i64>) -> Repeating {
    let (topic, group) = (case.name, group.to_owned());
    let producer = Producer::new(&case.direct);
    let mut admin = lagline_rig::Admin::new(&case.direct);
    let mut steps = 0;
    Repeating::start(move || {
        steps += 1;
        producer.send(topic, &produced);
        admin.commit(&group, topic, &Vec::from_iter(consumed.iter().map(|step| step * steps)));
        std::thread::sleep(Duration::from_millis(50));
    })
}

/// Waits until the group's lag is shown as growing, and checks that it stays so.
#[track_caller]
fn expect_growing(lagline: &Lagline, group: &str, is_ready: impl Fn(&Value) -> bool) {
    let path = format!("groups/{group}");
    lagline.api_until(&path, |group| is_ready(group) && group["trend"] == "growing");
    for _ in 0..10 {
        let scrape = lagline.after_cycles(1);
        let figures = lagline.api(&path).1;
        assert!(figures["trend"] == "growing" && figures["catch_up_seconds"].is_null(), "{figures}");
        assert_eq!(scrape.of_group("lagline_group_catch_up_seconds", group), Some(f64::INFINITY));
    }
}

#[test]
fn a_group_with_a_stuck_partition_is_not_catching_up_while_another_partition_drains() {
    let mut case = Case::new("half-stuck").topic(&[100, 80_000]);
    let group = case.group("g", &[0, 0]);
    let _traffic = traffic(&case, &group, vec![0, 0], vec![0, 20]);
    let lagline = case.lagline(&["--rate.window=3s"]);
    expect_growing(&lagline, &group, |group| group["consumed_per_second"].as_f64() > Some(0.0));
}

#[test]
fn one_stuck_partition_in_thirty_is_growing() {
    let mut case = Case::new("thirty").topic(&[0; 30]);
    let group = case.group("g", &[0; 30]);
    let mut consumed = vec![2; 30];
    consumed[7] = 0;
    let _traffic = traffic(&case, &group, vec![2; 30], consumed);
    let lagline = case.lagline(&["--rate.window=3s"]);
    expect_growing(&lagline, &group, |group| group["stalled_seconds"].as_f64() > Some(5.0));
}

#[test]
fn a_consumer_that_is_three_percent_too_slow_is_growing() {
    let mut case = Case::new("percent").topic(&[20_000]);
    let group = case.group("g", &[0]);
    let _traffic = traffic(&case, &group, vec![100], vec![97]);
    let lagline = case.lagline(&["--rate.window=10s", "--status.window=16s"]);
    expect_growing(&lagline, &group, |group| group["status"] == "falling-behind");
}
