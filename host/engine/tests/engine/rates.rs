//! Rates and catch-up time. Cycles are 10 s apart, and the window is a minute.

use std::time::Duration;

use lagline_engine::cluster::GroupKind;
use lagline_engine::sim;
use lagline_engine::snapshot::Trend;
use lagline_engine::trends::Settings;

use crate::Story;

fn rates(trend: Trend) -> [Option<f32>; 2] {
    [trend.consume_rate, trend.produce_rate]
}

#[test]
fn rates_follow_a_sliding_window_and_fall_to_zero_whatever_the_wall_clock_does() {
    let mut story = Story::new().with_member();
    assert_eq!(rates(story.cycle()), [None, None]);
    assert_eq!(rates(story.run(1, 100, 40)), [Some(4.0), Some(10.0)]);
    story.0.sim.clock_error.set(3_600_000);
    assert_eq!(rates(story.run(359, 100, 40)), [Some(4.0), Some(10.0)]);
    story.0.sim.clock_error.set(-3_600_000);
    let [consumed, _] = rates(story.run(3, 100, 0));
    assert!((1.5..=2.5).contains(&consumed.unwrap()), "{consumed:?}");
    assert_eq!(rates(story.run(5, 100, 0)), [Some(0.0), Some(10.0)]);
    assert_eq!(rates(story.run(8, 0, 0)), [Some(0.0), Some(0.0)]);
}

#[test]
fn a_sliver_of_the_window_gives_no_rate() {
    let settings = Settings { rate_window: Duration::from_secs(120), ..sim::trend_settings() };
    let mut story = Story::with(settings).with_member();
    assert_eq!(rates(story.run(2, 100, 40)), [None, None]);
    assert_eq!(rates(story.run(1, 100, 40)), [Some(4.0), Some(10.0)]);
}

#[test]
fn a_reset_gives_no_spike() {
    let resets: [fn(&mut Story); 5] = [
        |story| story.commit(0),
        // Kafka serves an older commit for one cycle.
        |story| {
            let commit = story.committed();
            story.commit(0);
            story.cycle();
            story.commit(commit);
        },
        // To the end, with the consumer stopped.
        |story| {
            story.world().group("g").members.clear();
            story.cycle();
            story.commit(100_000);
        },
        // The same within one interval.
        |story| {
            story.world().group("g").members.clear();
            story.commit(100_000);
        },
        // Out of range, so it starts again from the log's start.
        |story| {
            story.world().log("t", 0).start = 90_000;
            story.commit(90_000);
        },
    ];
    let cases = resets.into_iter().flat_map(|reset| [(reset, GroupKind::Classic), (reset, GroupKind::Streams)]);
    for (case, (reset, kind)) in cases.enumerate() {
        let mut story = Story::new().with_member();
        story.world().group("g").kind = kind;
        story.world().log("t", 0).end = 100_000;
        story.run(20, 10, 10);
        reset(&mut story);
        for _ in 0..10 {
            let rate = story.run(1, 10, 10).consume_rate.unwrap();
            assert!((0.0..=1.01).contains(&rate), "case {case}: {rate}");
        }
    }
}

#[test]
fn a_topic_made_again_or_truncated_gives_no_spike() {
    let mut story = Story::new().with_member();
    story.run(20, 10, 10);
    story.world().topic("t", &[1_000_000]).commit("g", "t", 0, 900_000);
    assert_eq!(rates(story.cycle()), [None, None]);
    assert_eq!(rates(story.run(1, 10, 10)), [Some(1.0), Some(1.0)]);
    story.world().log("t", 0).end = 950_000;
    assert_eq!(story.cycle().produce_rate, None);
}

#[test]
fn a_job_without_members_has_a_rate_across_its_checkpoints() {
    let mut story = Story::new();
    for checkpoint in 0..8 {
        let between = story.run(11, 100, 0);
        story.run(1, 100, 1200);
        assert!(checkpoint < 5 || (6.0..14.0).contains(&between.consume_rate.unwrap()), "{between:?}");
    }
}

#[test]
fn catch_up_is_lag_over_the_difference_of_the_rates() {
    let mut story = Story::new().with_member();
    assert_eq!(story.cycle().catch_up, Some(0.0));
    assert_eq!(story.run(20, 100, 50).catch_up, Some(f32::INFINITY));
    assert_eq!(story.run(20, 100, 100).catch_up, Some(f32::INFINITY));
    assert_eq!(story.run(10, 100, 120).catch_up, Some(800.0 / 2.0));
    assert_eq!(story.run(40, 100, 120).catch_up, Some(0.0));
}

#[test]
fn rates_add_up_and_are_absent_when_a_part_is_unknown() {
    let mut story = Story::new().with_member();
    story.world().topic("u", &[0]).commit("g", "u", 0, 0).member("g", "n", "u", &[0]);
    story.cycle();
    story.world().commit("g", "u", 0, 20).commit("g", "t", 0, 30).log("u", 0).end = 20;
    story.world().log("t", 0).end = 130;
    let snapshot = story.0.cycle();
    assert_eq!(
        (rates(snapshot.groups[0].trend), snapshot.topics[0].produce_rate),
        ([Some(5.0), Some(15.0)], Some(13.0))
    );

    story.world().log("u", 0).leader = None;
    let snapshot = story.0.cycle();
    assert_eq!((snapshot.groups[0].trend, snapshot.topics[1].produce_rate), (Trend::default(), None));
}

#[test]
fn a_group_that_goes_over_to_manual_assignment_keeps_a_true_rate() {
    let mut story = Story::new().with_member();
    story.run(10, 100, 10);
    story.world().group("g").members.clear();
    assert_eq!(story.run(12, 100, 50).consume_rate, Some(5.0));
}
