//! Status and stalled time. Cycles are 10 s apart, and the status window is 30 cycles long.

use fastrand::Rng;
use lagline_engine::analyze::AnalyzerSettings;
use lagline_engine::model::{KafkaErrorKind, Status};
use lagline_engine::sim::{self, Request, World};

use crate::fixtures::Scenario;

#[test]
fn a_quiet_topic_is_never_a_stall() {
    let mut scenario = Scenario::new().with_member();
    scenario.run(5, 10, 10);
    let idle = scenario.run(1000, 0, 0);
    assert_eq!((idle.status, idle.stalled), (Status::Ok, Some(0.0)));
    let woken = scenario.run(2, 10, 0);
    assert_eq!((woken.status, woken.stalled), (Status::Ok, Some(10.0)));
}

#[test]
fn no_progress_over_the_window_is_stalled_with_a_member_and_stopped_without() {
    for (mut scenario, status) in [(Scenario::new().with_member(), Status::Stalled), (Scenario::new(), Status::Stopped)]
    {
        scenario.run(10, 10, 10);
        scenario.run(1, 10, 5);
        scenario.monitor.sim.clock_error.set(86_400_000);
        assert_eq!(scenario.run(29, 0, 0).status, Status::Ok);
        let trend = scenario.cycle();
        assert_eq!((trend.status, trend.stalled), (status, Some(300.0)));
        let trend = scenario.run(1, 0, 1);
        assert_eq!((trend.status, trend.stalled), (Status::Ok, Some(0.0)));
    }
}

#[test]
fn one_stuck_partition_in_twelve_shows_at_every_level() {
    let mut scenario = Scenario::new();
    scenario.world().topic("t", &[100; 12]).member("g", "stuck", "t", &[7]).member("g", "fine", "t", &[0, 1, 2]);
    for number in 0..12 {
        scenario.world().commit("g", "t", number, if number == 7 { 50 } else { 100 });
    }
    scenario.run(31, 0, 0);
    let snapshot = scenario.monitor.cycle();
    let trends = [
        snapshot.subscriptions[0].trend,
        snapshot.groups[0].trend,
        snapshot.members[0].trend,
        snapshot.members[1].trend,
    ];
    assert_eq!(trends.map(|trend| trend.status), [Status::Stalled, Status::Stalled, Status::Stalled, Status::Ok]);
}

#[test]
fn a_group_that_was_dead_before_the_start_is_never_ok_and_its_stalled_time_is_a_lower_bound() {
    let mut scenario = Scenario::new();
    scenario.append([7_200.0; 100]);
    scenario.commit(40);
    assert!((0..30).all(|_| scenario.cycle().status == Status::Unknown));
    let trend = scenario.cycle();
    assert_eq!(
        (trend.status, trend.stalled, trend.stalled_uncertainty),
        (Status::Stopped, Some(300.0), Some(f32::INFINITY))
    );

    scenario.run(1, 0, 1);
    assert_eq!(scenario.run(1, 0, 0).stalled_uncertainty, Some(0.0));
}

const OUTAGES: [fn(&mut World); 3] =
    [|world| _ = world.loading.insert(1), |world| world.log("t", 0).leader = None, |world| world.hung.extend([1, 2])];

/// Runs `cycles` cycles in an outage, in which nothing is produced or consumed.
fn run_outage(scenario: &mut Scenario, cycles: u32, outage: fn(&mut World)) {
    let before = scenario.world().clone();
    outage(&mut scenario.world());
    for _ in 0..cycles {
        if let Some(snapshot) = scenario.monitor.try_cycle() {
            let trend = snapshot.position(0).trend;
            assert_eq!((trend.status, trend.stalled), (Status::Unknown, None));
        }
    }
    *scenario.world() = before;
}

#[test]
fn an_outage_counts_toward_no_stall_and_ends_none() {
    for outage in OUTAGES {
        let mut scenario = Scenario::new().with_member();
        scenario.run(5, 10, 10);
        scenario.run(3, 10, 0);
        run_outage(&mut scenario, 100, outage);
        let trend = scenario.cycle();
        assert_eq!((trend.status, trend.stalled), (Status::Unknown, Some(20.0)));
        assert_eq!(scenario.run(28, 10, 0).status, Status::Stalled);

        run_outage(&mut scenario, 100, outage);
        let trend = scenario.cycle();
        assert_eq!((trend.status, trend.stalled), (Status::Stalled, Some(300.0)));
    }
}

#[test]
fn a_gap_in_the_data_neither_clears_falling_behind_nor_causes_it() {
    for outage in OUTAGES {
        let mut scenario = Scenario::new().with_member();
        assert_eq!(scenario.run(60, 100, 80).status, Status::FallingBehind);
        run_outage(&mut scenario, 3, outage);
        scenario.run(1, 0, 200);
        assert!((0..60).all(|_| scenario.run(1, 100, 80).status == Status::FallingBehind));

        let mut scenario = Scenario::new().with_member();
        scenario.run(3, 100, 100);
        for _ in 0..10 {
            run_outage(&mut scenario, 3, outage);
            scenario.run(1, 1_000, 100);
            assert!((0..10).all(|_| scenario.run(1, 100, 100).status == Status::Ok));
        }
    }
}

#[test]
fn a_stuck_partition_stays_stalled_while_the_others_commit_only_now_and_then() {
    let mut scenario = Scenario::new();
    scenario.world().topic("t", &[100, 0]).member("g", "m", "t", &[0, 1]);
    scenario.run(31, 0, 0);
    for end in 1..10 {
        scenario.world().commit("g", "t", 1, end).log("t", 1).end = end as u64;
        assert!((0..60).all(|_| scenario.cycle().status == Status::Stalled));
    }
}

#[test]
fn lag_that_grows_over_the_whole_window_is_falling_behind() {
    let mut scenario = Scenario::new().with_member();
    scenario.run(100, 100, 100);
    assert_eq!(scenario.run(25, 100, 90).status, Status::Ok);
    assert_eq!(scenario.run(16, 100, 90).status, Status::FallingBehind);
    assert_eq!(scenario.run(360, 100, 90).status, Status::FallingBehind);
    assert_eq!(scenario.run(16, 100, 110).status, Status::Ok, "the group is still far behind, but is catching up");
}

#[test]
fn noise_and_one_burst_are_not_falling_behind() {
    for seed in 0..10 {
        let mut rng = Rng::with_seed(seed);
        let mut scenario = Scenario::new().with_member();
        scenario.cycle();
        scenario.world().log("t", 0).end = 1000;
        for cycle in 0..1000 {
            scenario.world().log("t", 0).end += 1000;
            let end = scenario.world().log("t", 0).end as i64;
            scenario.commit(end - rng.i64(0..500));
            assert_eq!(scenario.cycle().status, Status::Ok, "seed {seed}, cycle {cycle}");
        }
    }
    let mut scenario = Scenario::new().with_member();
    scenario.run(40, 10, 10);
    scenario.run(1, 5000, 10);
    for _ in 0..200 {
        assert_eq!(scenario.run(1, 10, 11).status, Status::Ok);
    }
}

#[test]
fn the_window_stretches_for_a_job_that_commits_at_checkpoints() {
    let mut scenario = Scenario::new();
    let checkpoint = |scenario: &mut Scenario| {
        let worst = (0..59).map(|_| scenario.run(1, 10, 0).status).max();
        scenario.run(1, 10, 595);
        worst.unwrap()
    };
    assert_eq!(checkpoint(&mut scenario), Status::Stopped, "the job's usual gap between commits is not known yet");
    for _ in 0..3 {
        assert_eq!(checkpoint(&mut scenario), Status::Ok);
    }
    assert!(scenario.run(170, 10, 0).status < Status::Stalled);
    assert_eq!(scenario.run(10, 10, 0).status, Status::Stopped);
}

#[test]
fn one_long_outage_does_not_stretch_the_window() {
    let mut scenario = Scenario::new().with_member();
    scenario.run(1, 10, 0);
    scenario.run(10, 10, 10);
    scenario.run(500, 10, 0);
    scenario.run(1, 10, 10);
    assert_eq!(scenario.run(30, 10, 0).status, Status::Stalled);
}

#[test]
fn a_topic_that_a_stable_group_has_left_is_abandoned_even_when_retention_passes_it() {
    let mut scenario = Scenario::new();
    scenario.world().topic("u", &[0]).member("g", "m", "u", &[0]);
    assert_eq!(scenario.run(1, 10, 0).status, Status::Abandoned);
    scenario.world().log("t", 0).start = 5;
    assert_eq!(scenario.run(100, 10, 0).status, Status::Abandoned);

    scenario.monitor.sim.before_each(|request, _| match request {
        Request::DescribeGroups(_) => Err(KafkaErrorKind::Refused.because("the description failed")),
        _ => Ok(()),
    });
    assert_eq!(scenario.cycle().status, Status::Abandoned, "not knowing the members changes nothing");
    scenario.monitor.sim.before_each(|_, _| Ok(()));
    assert_eq!(scenario.run(1, 10, 2000).status, Status::Ok, "a topic that gets commits is not abandoned");
}

#[test]
fn a_commit_that_goes_back_for_two_cycles_is_rewound() {
    let mut scenario = Scenario::new().with_member();
    scenario.run(10, 100, 100);
    scenario.commit(500);
    assert_eq!(scenario.cycle().status, Status::Ok);
    scenario.commit(1000);
    assert_eq!(
        scenario.cycle().status,
        Status::Ok,
        "an older commit, served once after a coordinator's move, is no rewind"
    );

    scenario.commit(500);
    assert_eq!([scenario.cycle().status, scenario.cycle().status], [Status::Ok, Status::Rewound]);
    assert_eq!(scenario.run(4, 0, 100).status, Status::Rewound);
    assert_eq!(scenario.run(1, 0, 100).status, Status::Ok, "the commit is back where it was");

    scenario.commit(0);
    assert_eq!(scenario.run(31, 0, 1).status, Status::Rewound);
    assert_eq!(scenario.run(1, 0, 1).status, Status::Ok, "a long replay must not hide a later stall");
}

#[test]
fn a_commit_past_the_end_is_never_ok() {
    let mut scenario = Scenario::new();
    scenario.append([0.0; 10]);
    scenario.commit(50);
    assert_eq!([scenario.cycle().status, scenario.cycle().status], [Status::Unknown, Status::Rewound]);
}

#[test]
fn a_commit_before_the_start_is_losing_data_at_once() {
    let mut scenario = Scenario::new();
    scenario.append([0.0; 100]);
    scenario.world().commit("g", "t", 0, 10).log("t", 0).start = 60;
    assert_eq!(scenario.cycle().status, Status::LosingData);
}

#[test]
fn one_long_outage_does_not_stretch_the_window_of_a_consumer_that_usually_has_no_lag() {
    let mut scenario = Scenario::new().with_member();
    scenario.run(10, 10, 10);
    scenario.run(720, 10, 0);
    scenario.run(2, 10, 10_000);
    assert_eq!(scenario.run(31, 10, 0).status, Status::Stalled);
}

#[test]
fn assignments_that_cannot_be_read_do_not_make_a_topic_abandoned() {
    let mut scenario = Scenario::new();
    scenario.world().member("g", "m", "t", &[]).group("g").assignments_garbled = true;
    assert_eq!(scenario.run(31, 10, 0).status, Status::Stalled);
}

#[test]
fn retention_of_what_may_be_a_trailing_marker_loses_no_data() {
    for (read_records, is_marker, status) in
        [(false, true, Status::Ok), (true, true, Status::Ok), (true, false, Status::LosingData)]
    {
        let mut scenario = Scenario::with(AnalyzerSettings { read_records, ..sim::analyzer_settings() });
        scenario.append([0.0; 100]);
        scenario.commit(99);
        if is_marker {
            scenario.world().log("t", 0).markers.insert(99);
        }
        scenario.cycle();
        scenario.world().log("t", 0).start = 100;
        assert_eq!(scenario.cycle().status, status);
    }
}
