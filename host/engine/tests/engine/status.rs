//! Status and stalled time. Cycles are 10 s apart, and the window is 30 of them.

use fastrand::Rng;
use lagline_engine::FaultKind;
use lagline_engine::sim::{self, Question};
use lagline_engine::snapshot::Status;
use lagline_engine::trends::Settings;

use crate::Story;

#[test]
fn a_quiet_topic_is_never_a_stall() {
    let mut story = Story::new().with_member();
    story.run(5, 10, 10);
    let idle = story.run(1000, 0, 0);
    assert_eq!((idle.status, idle.stalled), (Status::Ok, Some(0.0)));
    let woken = story.run(2, 10, 0);
    assert_eq!((woken.status, woken.stalled), (Status::Ok, Some(10.0)));
}

#[test]
fn no_progress_over_the_window_is_stalled_with_a_member_and_stopped_without() {
    for (mut story, status) in [(Story::new().with_member(), Status::Stalled), (Story::new(), Status::Stopped)] {
        story.run(10, 10, 10);
        story.run(1, 10, 5);
        story.0.sim.clock_error.set(86_400_000);
        assert_eq!(story.run(29, 0, 0).status, Status::Ok);
        let trend = story.cycle();
        assert_eq!((trend.status, trend.stalled), (status, Some(300.0)));
        let trend = story.run(1, 0, 1);
        assert_eq!((trend.status, trend.stalled), (Status::Ok, Some(0.0)));
    }
}

#[test]
fn one_stuck_partition_in_twelve_shows_at_every_level() {
    let mut story = Story::new();
    story.world().topic("t", &[100; 12]).member("g", "stuck", "t", &[7]).member("g", "fine", "t", &[0, 1, 2]);
    (0..12).for_each(|number| _ = story.world().commit("g", "t", number, if number == 7 { 50 } else { 100 }));
    assert_eq!(story.run(31, 0, 0).status, Status::Ok);
    let snapshot = story.0.cycle();
    let trends = [
        snapshot.subscriptions[0].trend,
        snapshot.groups[0].trend,
        snapshot.members[0].trend,
        snapshot.members[1].trend,
    ];
    assert_eq!(trends.map(|trend| trend.status), [Status::Stalled, Status::Stalled, Status::Stalled, Status::Ok]);
}

#[test]
fn what_cannot_be_read_is_unknown_and_the_stall_goes_on_behind_it() {
    let mut story = Story::new().with_member();
    story.run(20, 10, 0);
    story.world().loading.insert(1);
    let trend = story.run(20, 10, 0);
    assert_eq!((trend.status, trend.stalled), (Status::Unknown, None));
    story.world().loading.clear();
    assert_eq!(story.cycle().status, Status::Stalled);
}

#[test]
fn lag_that_grows_over_the_whole_window_is_falling_behind() {
    let mut story = Story::new().with_member();
    story.run(100, 100, 100);
    assert_eq!(story.run(25, 100, 90).status, Status::Ok);
    assert_eq!(story.run(16, 100, 90).status, Status::FallingBehind);
    assert_eq!(story.run(360, 100, 90).status, Status::FallingBehind);
    assert_eq!(story.run(16, 100, 110).status, Status::Ok, "it is still far behind, but gaining");
}

#[test]
fn noise_and_one_burst_are_not_falling_behind() {
    for seed in 0..10 {
        let (mut rng, mut story) = (Rng::with_seed(seed), Story::new().with_member());
        story.world().log("t", 0).end = 1000;
        for cycle in 0..1000 {
            story.world().log("t", 0).end += 1000;
            let end = story.world().log("t", 0).end as i64;
            story.commit(end - rng.i64(0..500));
            assert_eq!(story.cycle().status, Status::Ok, "seed {seed}, cycle {cycle}");
        }
    }
    let mut story = Story::new().with_member();
    story.run(40, 10, 10);
    story.run(1, 5000, 10);
    (0..200).for_each(|_| assert_eq!(story.run(1, 10, 11).status, Status::Ok));
}

#[test]
fn the_window_stretches_for_a_job_that_commits_at_checkpoints() {
    let mut story = Story::new();
    let checkpoint = |story: &mut Story| {
        let worst = (0..59).map(|_| story.run(1, 10, 0).status).max();
        story.run(1, 10, 595);
        worst.unwrap()
    };
    assert_eq!(checkpoint(&mut story), Status::Stopped, "its habit is not known yet");
    (0..3).for_each(|_| assert_eq!(checkpoint(&mut story), Status::Ok));
    assert!(story.run(170, 10, 0).status < Status::Stalled);
    assert_eq!(story.run(10, 10, 0).status, Status::Stopped);
}

#[test]
fn one_long_outage_does_not_stretch_the_window() {
    let mut story = Story::new().with_member();
    story.run(1, 10, 0);
    story.run(10, 10, 10);
    story.run(500, 10, 0);
    story.run(1, 10, 10);
    assert_eq!(story.run(30, 10, 0).status, Status::Stalled);
}

#[test]
fn a_topic_that_a_stable_group_has_left_is_abandoned_even_when_retention_passes_it() {
    let mut story = Story::new();
    story.world().topic("u", &[0]).member("g", "m", "u", &[0]);
    assert_eq!(story.run(1, 10, 0).status, Status::Abandoned);
    story.world().log("t", 0).start = 5;
    assert_eq!(story.run(100, 10, 0).status, Status::Abandoned);

    story.0.sim.before_each(|question, _| match question {
        Question::Describe(_) => Err(FaultKind::Refused.because("no")),
        _ => Ok(()),
    });
    assert_eq!(story.cycle().status, Status::Abandoned, "not knowing the members changes nothing");
    story.0.sim.before_each(|_, _| Ok(()));
    assert_eq!(story.run(1, 10, 2000).status, Status::Ok, "somebody does commit on it");
}

#[test]
fn a_commit_that_goes_back_for_two_cycles_is_rewound() {
    let mut story = Story::new().with_member();
    story.run(10, 100, 100);
    story.commit(500);
    assert_eq!(story.cycle().status, Status::Ok);
    story.commit(1000);
    assert_eq!(story.cycle().status, Status::Ok, "that was an older commit, served after a coordinator's move");

    story.commit(500);
    assert_eq!([story.cycle().status, story.cycle().status], [Status::Ok, Status::Rewound]);
    assert_eq!(story.run(4, 0, 100).status, Status::Rewound);
    assert_eq!(story.run(1, 0, 100).status, Status::Ok, "it is back where it was");

    story.commit(0);
    assert_eq!(story.run(31, 0, 1).status, Status::Rewound);
    assert_eq!(story.run(1, 0, 1).status, Status::Ok, "a long replay must not hide a later stall");
}

#[test]
fn a_commit_past_the_end_is_never_ok() {
    let mut story = Story::new();
    story.append([0.0; 10]);
    story.commit(50);
    assert_eq!([story.cycle().status, story.cycle().status], [Status::Unknown, Status::Rewound]);
}

#[test]
fn a_commit_before_the_start_is_losing_data_at_once() {
    let mut story = Story::new();
    story.append([0.0; 100]);
    story.world().commit("g", "t", 0, 10).log("t", 0).start = 60;
    assert_eq!(story.cycle().status, Status::LosingData);
}

#[test]
fn one_long_outage_does_not_stretch_the_window_of_a_consumer_that_usually_has_no_lag() {
    let mut story = Story::new().with_member();
    story.run(10, 10, 10);
    story.run(720, 10, 0);
    story.run(2, 10, 10_000);
    assert_eq!(story.run(31, 10, 0).status, Status::Stalled);
}

#[test]
fn assignments_that_cannot_be_read_do_not_make_a_topic_abandoned() {
    let mut story = Story::new();
    story.world().member("g", "m", "t", &[]).group("g").assignments_garbled = true;
    assert_eq!(story.run(31, 10, 0).status, Status::Stalled);
}

#[test]
fn retention_of_what_may_be_a_trailing_marker_loses_no_data() {
    for (read_records, is_marker, status) in
        [(false, true, Status::Ok), (true, true, Status::Ok), (true, false, Status::LosingData)]
    {
        let mut story = Story::with(Settings { read_records, ..sim::trend_settings() });
        story.append([0.0; 100]);
        story.world().commit("g", "t", 0, 99).log("t", 0).markers.extend(is_marker.then_some(99));
        story.cycle();
        story.world().log("t", 0).start = 100;
        assert_eq!(story.cycle().status, status);
    }
}
