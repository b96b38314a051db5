//! Telling transaction markers and aborted records from waiting records, with and without the Read ACL.

use lagline_engine::collect::{Collector, CollectorSettings};
use lagline_engine::model::{Course, Status, TimeLag, Trend};
use lagline_engine::sim;

use crate::fixtures::Scenario;

/// A member of `g` is on a topic that holds ten records from two hours ago.
fn scenario(may_read: bool) -> Scenario {
    let scenario = Scenario::new().with_member();
    scenario.world().denies_reads = !may_read;
    scenario.append([7_200.0; 10]);
    scenario.commit(10);
    scenario
}

fn append_markers(scenario: &Scenario, count: usize, age: f64) {
    let end = scenario.world().log("t", 0).end;
    scenario.append(vec![age; count]);
    scenario.world().log("t", 0).markers.extend(end..end + count as u64);
}

/// A transaction of five records, which the member reads and commits.
fn consume_a_transaction(scenario: &mut Scenario) {
    scenario.append([1.0; 5]);
    let end = scenario.world().log("t", 0).end;
    scenario.commit(end as i64);
    append_markers(scenario, 1, 1.0);
    scenario.run(3, 0, 0);
}

#[track_caller]
fn assert_caught_up(trend: Trend) {
    assert_eq!((trend.status, trend.course, trend.time_lag), (Status::Ok, Course::CaughtUp, Some(TimeLag::default())));
    assert_eq!((trend.stalled, trend.catch_up), (Some(0.0), Some(0.0)));
}

#[track_caller]
fn assert_undecided(trend: Trend) {
    assert_eq!((trend.status, trend.time_lag.unwrap().at_least, trend.stalled), (Status::Unknown, 0.0, Some(0.0)));
}

#[test]
fn any_number_of_markers_is_no_lag_in_seconds_and_is_read_only_once() {
    for count in [1, 2, 502, 100_000] {
        let mut scenario = scenario(true);
        append_markers(&scenario, count, 7_200.0);
        assert_eq!(scenario.cycle().status, Status::Unknown);
        assert_caught_up(scenario.cycle());
        assert_caught_up(scenario.run(100, 0, 0));
        assert_eq!(scenario.world().record_reads, 1);
        assert_eq!(scenario.monitor.cycle().groups[0].totals.lag(), Some(count as u64));
    }
}

#[test]
fn a_record_after_the_markers_has_its_own_age_and_can_stall() {
    let mut scenario = scenario(true);
    append_markers(&scenario, 502, 7_200.0);
    scenario.run(3, 0, 0);
    let trend = scenario.run(1, 1, 0);
    assert!(trend.status == Status::Ok && trend.time_lag.unwrap().at_most <= 10.0, "{trend:?}");
    assert_eq!(scenario.run(30, 0, 0).status, Status::Stalled);
}

#[test]
fn a_consumer_that_is_stuck_on_the_last_record_is_never_ok() {
    let mut scenario = scenario(true);
    scenario.commit(9);
    assert!((0..30).all(|_| scenario.cycle().status == Status::Unknown));
    assert_eq!(scenario.cycle().status, Status::Stalled);
}

#[test]
fn a_healthy_consumer_causes_no_reads_after_the_start() {
    let mut scenario = scenario(true);
    scenario.run(3, 100, 70);
    let reads = scenario.world().record_reads;
    scenario.run(100, 100, 100);
    assert_eq!(scenario.world().record_reads, reads);
}

#[test]
fn without_read_and_without_evidence_the_bracket_starts_at_zero() {
    for count in [1, 2, 502] {
        let mut scenario = scenario(false);
        append_markers(&scenario, count, 7_200.0);
        assert_undecided(scenario.run(100, 0, 0));
        assert!(scenario.world().record_reads <= 2, "a denied read is tried again only after ten minutes");
    }
}

#[test]
fn an_offset_in_the_remote_tier_is_treated_as_without_read() {
    let mut scenario = scenario(true);
    append_markers(&scenario, 1, 7_200.0);
    scenario.world().log("t", 0).local_start = 11;
    assert_undecided(scenario.run(100, 0, 0));
    assert_eq!(scenario.world().record_reads, 1);
}

#[test]
fn without_read_commits_that_rest_at_the_same_distance_show_markers() {
    let mut scenario = scenario(false);
    append_markers(&scenario, 1, 7_200.0);
    assert_undecided(scenario.run(3, 0, 0));
    consume_a_transaction(&mut scenario);
    assert_caught_up(scenario.run(100, 0, 0));

    append_markers(&scenario, 501, 1.0);
    assert_undecided(scenario.run(100, 0, 0));
    consume_a_transaction(&mut scenario);
    assert_caught_up(scenario.cycle());
    assert_eq!(scenario.run(32, 5, 0).status, Status::Stalled, "records that keep arriving are no aborted transaction");
}

#[test]
fn without_read_an_old_marker_does_not_date_what_follows_it() {
    let mut scenario = scenario(false);
    append_markers(&scenario, 1, 7_200.0);
    append_markers(&scenario, 501, 600.0);
    assert_undecided(scenario.run(100, 0, 0));

    let mut scenario = self::scenario(false);
    append_markers(&scenario, 1, 7_200.0);
    scenario.append((0..1_000).map(|nth| 3_600.0 - f64::from(nth)));
    let trend = scenario.run(31, 0, 0);
    let lag = trend.time_lag.unwrap();
    assert!(trend.status == Status::Stalled && (lag.at_least..=lag.at_most).contains(&3_900.0), "{trend:?}");
}

#[test]
fn without_read_known_markers_stay_markers_when_a_denied_read_is_retried_or_a_record_follows() {
    let mut scenario = scenario(false);
    append_markers(&scenario, 1, 7_200.0);
    scenario.run(3, 0, 0);
    consume_a_transaction(&mut scenario);
    for _ in 0..200 {
        assert_caught_up(scenario.cycle());
    }
    let trend = scenario.run(1, 3, 0);
    assert!(trend.status == Status::Ok && trend.time_lag.unwrap().at_most <= 10.0, "{trend:?}");
}

#[test]
fn without_read_a_commit_that_has_reached_the_end_shows_that_there_are_no_markers() {
    let mut scenario = scenario(false);
    scenario.cycle();
    scenario.run(1, 1, 0);
    assert_eq!(scenario.run(30, 0, 0).status, Status::Stalled);
}

#[test]
fn a_consumer_that_an_open_transaction_blocks_is_not_ok_in_either_isolation_level() {
    for (read_committed, lag) in [(false, 5), (true, 0)] {
        let mut scenario = scenario(true);
        scenario.monitor.collector = Collector::new(CollectorSettings { read_committed, ..sim::collector_settings() });
        scenario.cycle();
        scenario.world().log("t", 0).open_transaction_at = Some(10);
        scenario.run(1, 5, 0);
        let trend = scenario.run(48, 0, 0);
        assert_eq!((trend.status, trend.course), (Status::Stalled, Course::Growing));
        assert!(trend.time_lag.unwrap().at_least >= 470.0, "{trend:?}");
        assert_eq!(scenario.monitor.cycle().groups[0].totals.lag(), Some(lag));

        scenario.world().log("t", 0).open_transaction_at = None;
        scenario.world().log("t", 0).markers.extend(10..15);
        append_markers(&scenario, 1, 0.0);
        assert_caught_up(scenario.run(2, 0, 0));
    }
}
