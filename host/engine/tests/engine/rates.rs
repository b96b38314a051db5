//! Rates and catch-up time. Cycles are 10 s apart, and the rate window is a minute.

use std::time::Duration;

use lagline_engine::analyze::AnalyzerSettings;
use lagline_engine::model::{GroupType, Trend};
use lagline_engine::sim;

use crate::fixtures::Scenario;

fn rates(trend: Trend) -> [Option<f32>; 2] {
    [trend.consume_rate, trend.produce_rate]
}

#[test]
fn rates_follow_a_sliding_window_and_fall_to_zero_whatever_the_wall_clock_does() {
    let mut scenario = Scenario::new().with_member();
    assert_eq!(rates(scenario.cycle()), [None, None]);
    assert_eq!(rates(scenario.run(1, 100, 40)), [Some(4.0), Some(10.0)]);
    scenario.monitor.sim.clock_error.set(3_600_000);
    assert_eq!(rates(scenario.run(359, 100, 40)), [Some(4.0), Some(10.0)]);
    scenario.monitor.sim.clock_error.set(-3_600_000);
    let [consumed, _] = rates(scenario.run(3, 100, 0));
    assert!((1.5..=2.5).contains(&consumed.unwrap()), "{consumed:?}");
    assert_eq!(rates(scenario.run(5, 100, 0)), [Some(0.0), Some(10.0)]);
    assert_eq!(rates(scenario.run(8, 0, 0)), [Some(0.0), Some(0.0)]);
}

#[test]
fn too_little_of_the_window_gives_no_rate() {
    let settings = AnalyzerSettings { rate_window: Duration::from_secs(120), ..sim::analyzer_settings() };
    let mut scenario = Scenario::with(settings).with_member();
    assert_eq!(rates(scenario.run(2, 100, 40)), [None, None]);
    assert_eq!(rates(scenario.run(1, 100, 40)), [Some(4.0), Some(10.0)]);
}

#[test]
fn a_reset_gives_no_spike() {
    let resets: [fn(&mut Scenario); 5] = [
        |scenario| scenario.commit(0),
        // Kafka serves an older commit for one cycle.
        |scenario| {
            let commit = scenario.committed();
            scenario.commit(0);
            scenario.cycle();
            scenario.commit(commit);
        },
        // The offset is reset to the end while the consumer is stopped.
        |scenario| {
            scenario.world().group("g").members.clear();
            scenario.cycle();
            scenario.commit(100_000);
        },
        // The consumer stops and the offset is reset within one interval.
        |scenario| {
            scenario.world().group("g").members.clear();
            scenario.commit(100_000);
        },
        // The commit is out of range, so the consumer starts again from the log's start.
        |scenario| {
            scenario.world().log("t", 0).start = 90_000;
            scenario.commit(90_000);
        },
    ];
    let cases = resets.into_iter().flat_map(|reset| [(reset, GroupType::Classic), (reset, GroupType::Streams)]);
    for (case, (reset, group_type)) in cases.enumerate() {
        let mut scenario = Scenario::new().with_member();
        scenario.world().group("g").group_type = group_type;
        scenario.world().log("t", 0).end = 100_000;
        scenario.run(20, 10, 10);
        reset(&mut scenario);
        for _ in 0..10 {
            let rate = scenario.run(1, 10, 10).consume_rate.unwrap();
            assert!((0.0..=1.01).contains(&rate), "case {case}: {rate}");
        }
    }
}

#[test]
fn a_topic_created_again_or_truncated_gives_no_spike() {
    let mut scenario = Scenario::new().with_member();
    scenario.run(20, 10, 10);
    scenario.world().topic("t", &[1_000_000]).commit("g", "t", 0, 900_000);
    assert_eq!(rates(scenario.cycle()), [None, None]);
    assert_eq!(rates(scenario.run(1, 10, 10)), [Some(1.0), Some(1.0)]);
    scenario.world().log("t", 0).end = 950_000;
    assert_eq!(scenario.cycle().produce_rate, None);
}

#[test]
fn a_job_without_members_has_a_rate_across_its_checkpoints() {
    let mut scenario = Scenario::new();
    for checkpoint in 0..8 {
        let between = scenario.run(11, 100, 0);
        scenario.run(1, 100, 1200);
        assert!(checkpoint < 5 || (6.0..14.0).contains(&between.consume_rate.unwrap()), "{between:?}");
    }
}

#[test]
fn catch_up_is_lag_over_the_difference_of_the_rates() {
    let mut scenario = Scenario::new().with_member();
    assert_eq!(scenario.cycle().catch_up, Some(0.0));
    assert_eq!(scenario.run(20, 100, 50).catch_up, Some(f32::INFINITY));
    assert_eq!(scenario.run(20, 100, 100).catch_up, Some(f32::INFINITY));
    assert_eq!(scenario.run(10, 100, 120).catch_up, Some(800.0 / 2.0));
    assert_eq!(scenario.run(40, 100, 120).catch_up, Some(0.0));
}

#[test]
fn rates_add_up_and_are_absent_when_a_part_is_unknown() {
    let mut scenario = Scenario::new().with_member();
    scenario.world().topic("u", &[0]).commit("g", "u", 0, 0).member("g", "n", "u", &[0]);
    scenario.cycle();
    scenario.world().commit("g", "u", 0, 20).commit("g", "t", 0, 30).log("u", 0).end = 20;
    scenario.world().log("t", 0).end = 130;
    let snapshot = scenario.monitor.cycle();
    assert_eq!(
        (rates(snapshot.groups[0].trend), snapshot.topics[0].produce_rate),
        ([Some(5.0), Some(15.0)], Some(13.0))
    );

    scenario.world().log("u", 0).leader = None;
    let snapshot = scenario.monitor.cycle();
    assert_eq!((snapshot.groups[0].trend, snapshot.topics[1].produce_rate), (Trend::default(), None));
}

#[test]
fn a_group_that_goes_over_to_manual_assignment_keeps_a_true_rate() {
    let mut scenario = Scenario::new().with_member();
    scenario.run(10, 100, 10);
    scenario.world().group("g").members.clear();
    assert_eq!(scenario.run(12, 100, 50).consume_rate, Some(5.0));
}
