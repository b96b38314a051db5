//! The status of a partition that a member holds and has never committed.

use lagline_engine::model::{Course, Status, Trend};

use crate::fixtures::Scenario;

/// The member holds three empty partitions, and has a commit on the first.
fn scenario() -> Scenario {
    let scenario = Scenario::new();
    scenario.world().topic("t", &[0; 3]).member("g", "m", "t", &[0, 1, 2]);
    scenario
}

fn group_trend_after(scenario: &mut Scenario, cycles: u32, records_per_cycle: u64) -> Trend {
    let mut trend = Trend::default();
    for _ in 0..cycles {
        scenario.world().log("t", 2).end += records_per_cycle;
        trend = scenario.monitor.cycle().groups[0].trend;
    }
    trend
}

#[test]
fn records_that_arrive_are_a_stall_if_the_group_commits_elsewhere() {
    let mut scenario = scenario();
    assert_eq!(group_trend_after(&mut scenario, 100, 0).status, Status::Ok);
    assert_eq!(group_trend_after(&mut scenario, 29, 100).status, Status::Ok);
    let trend = group_trend_after(&mut scenario, 2, 100);
    assert_eq!((trend.status, trend.course, trend.stalled), (Status::Stalled, Course::Growing, Some(300.0)));
    assert_eq!(trend.stuck_partitions, Some(0.0), "no partition with a commit is stuck");

    scenario.world().commit("g", "t", 2, 3_100);
    assert_eq!(group_trend_after(&mut scenario, 1, 0).status, Status::Ok);
}

#[test]
fn a_group_that_has_never_committed_is_unknown() {
    let mut scenario = scenario();
    scenario.world().group("g").commits.clear();
    scenario.world().log("t", 2).end = 50;
    let trend = group_trend_after(&mut scenario, 30, 0);
    assert_eq!((trend.status, trend.stalled), (Status::Unknown, None));
    assert_eq!(group_trend_after(&mut scenario, 1, 0).stalled, Some(300.0));
    let trend = group_trend_after(&mut scenario, 100, 100);
    assert!(trend.status == Status::Unknown && trend.stalled > Some(300.0), "{trend:?}");
}

#[test]
fn old_records_that_the_member_may_have_skipped_are_unknown_and_a_partition_that_nobody_holds_is_ok() {
    let mut scenario = scenario();
    scenario.world().log("t", 2).end = 50;
    let trend = group_trend_after(&mut scenario, 100, 0);
    assert_eq!((trend.status, trend.course), (Status::Unknown, Course::Unknown));
    scenario.world().group("g").members.clear();
    assert_eq!(group_trend_after(&mut scenario, 100, 10).status, Status::Ok);
}
