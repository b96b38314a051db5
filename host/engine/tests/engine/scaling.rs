//! What an autoscaler is told. `tests/drills/tests/scaling.rs` follows the replicas in a closed loop.

use std::time::Duration;

use lagline_engine::analyze::AnalyzerSettings;
use lagline_engine::collect::Collector;
use lagline_engine::scaling::{ResetPolicy, ScalingError, ScalingFigures, ScalingRequest, ScalingSnapshot};
use lagline_engine::sim::{self, Monitor, World};

const MINUTE: Duration = Duration::from_secs(60);
const REQUEST: ScalingRequest = ScalingRequest::new(MINUTE);
const EARLIEST: ScalingRequest = ScalingRequest { reset_policy: Some(ResetPolicy::Earliest), ..REQUEST };

/// Takes a scaling snapshot after each cycle.
struct Scaler {
    monitor: Monitor,
    scaling: ScalingSnapshot,
}

impl Scaler {
    /// Runs the first cycle on the cluster that `arrange` has filled.
    fn new(arrange: impl FnMut(&mut World)) -> Self {
        let monitor = Monitor::new(AnalyzerSettings { read_records: true, ..sim::analyzer_settings() });
        let mut scaler = Self { monitor, scaling: ScalingSnapshot::default() };
        scaler.after(1, arrange);
        scaler
    }

    /// Calls `change` before each cycle, and returns the last scaling snapshot.
    fn after(&mut self, cycles: u32, mut change: impl FnMut(&mut World)) -> &ScalingSnapshot {
        for _ in 0..cycles {
            change(&mut self.monitor.sim.world());
            let snapshot = self.monitor.cycle();
            self.scaling = ScalingSnapshot::new(&snapshot, self.monitor.hidden_groups.clone(), &self.scaling, MINUTE);
        }
        &self.scaling
    }
}

fn lag(figures: Result<ScalingFigures, ScalingError>) -> Result<u64, ScalingError> {
    figures.map(|figures| figures.lag)
}

#[test]
fn a_reset_policy_counts_what_would_be_read() {
    let Scaler { scaling, .. } = Scaler::new(|world| {
        world.topic("t", &[10, 20, 30]).topic("u", &[5]);
        world.commit("g", "t", 0, 4).commit("g", "t", 2, 99);
        world.log("t", 1).start = 5;
    });
    let lags = |group, topic| {
        [None, Some(ResetPolicy::Earliest), Some(ResetPolicy::Latest)]
            .map(|policy| lag(scaling.for_topic(group, topic, &ScalingRequest { reset_policy: policy, ..REQUEST })))
    };
    assert_eq!(lags("g", "t"), [Ok(6), Ok(6 + 15 + 30), Ok(6 + 2)]);
    assert_eq!(lags("g", "u"), [Err(ScalingError::NoCommit), Ok(5), Ok(1)]);
    assert_eq!(lags("new", "t"), [Err(ScalingError::NoGroup), Ok(1), Ok(1)]);
    assert_eq!(lags("g", "none"), [Err(ScalingError::NoTopic); 3]);
    let figures = scaling.for_topic("new", "t", &EARLIEST).unwrap();
    assert_eq!((figures.recommendation.replicas, figures.lag_seconds), (1, None));
}

#[test]
fn a_partial_lag_is_never_given_as_the_whole() {
    let mut scaler = Scaler::new(|world| {
        world.topic("t", &[10, 20]).topic("u", &[5]).commit("g", "t", 1, 4).commit("g", "u", 0, 1);
    });
    let scaling = scaler.after(1, |world| world.log("t", 1).leader = None);
    assert_eq!(
        [lag(scaling.for_group("g", &REQUEST)), lag(scaling.for_topic("g", "t", &REQUEST))],
        [Err(ScalingError::Incomplete); 2]
    );
    assert_eq!(lag(scaling.for_topic("new", "t", &EARLIEST)), Err(ScalingError::Incomplete));
    assert_eq!(lag(scaling.for_topic("g", "u", &REQUEST)), Ok(4));

    let scaling = scaler.after(1, |world| _ = world.loading.insert(1));
    for group in ["g", "new"] {
        assert_eq!(lag(scaling.for_topic(group, "u", &EARLIEST)), Err(ScalingError::Incomplete));
    }
}

#[test]
fn an_abandoned_topic_does_not_count_even_once_the_group_is_empty() {
    let mut scaler = Scaler::new(|world| {
        world.topic("t", &[10]).topic("old", &[500]).commit("g", "t", 0, 10).commit("g", "old", 0, 0);
        world.member("g", "m", "t", &[0]);
    });
    assert_eq!(lag(scaler.scaling.for_group("g", &REQUEST)), Ok(0));
    assert_eq!(lag(scaler.scaling.for_topic("g", "old", &REQUEST)), Ok(500));
    let figures = scaler.after(3, |world| world.group("g").members.clear()).for_group("g", &REQUEST).unwrap();
    assert_eq!((figures.lag, figures.recommendation.replicas), (0, 0));
    scaler.after(1, |world| _ = world.loading.insert(1));
    assert_eq!(lag(scaler.after(1, |world| world.loading.clear()).for_group("g", &REQUEST)), Ok(0));
    assert_eq!(lag(scaler.after(1, |world| _ = world.commit("g", "old", 0, 100)).for_group("g", &REQUEST)), Ok(400));
}

#[test]
fn proven_markers_and_deleted_records_do_not_count() {
    let mut scaler = Scaler::new(|world| {
        world.topic("t", &[11, 100]).commit("g", "t", 0, 10).commit("g", "t", 1, 0).log("t", 0).markers.insert(10);
        world.log("t", 1).start = 100;
    });
    assert_eq!(lag(scaler.scaling.for_group("g", &REQUEST)), Ok(1));
    assert_eq!(lag(scaler.after(1, |_| ()).for_group("g", &REQUEST)), Ok(0));
}

/// Two members read `consumed` offsets a cycle from each of the 8 partitions of the topics `t` and `u`.
fn run_two_topics(scaler: &mut Scaler, cycles: u32, produced: u64, consumed: [i64; 2]) {
    scaler.after(cycles, |world| {
        for (topic, consumed) in ["t", "u"].into_iter().zip(consumed) {
            for number in 0..8 {
                world.log(topic, number as usize).end += produced;
                let commit =
                    world.group("g").commits.get(&(topic.to_owned(), number)).map_or(0, |commit| commit + consumed);
                let end = world.log(topic, number as usize).end as i64;
                world.commit("g", topic, number, commit.min(end));
            }
        }
    });
}

#[test]
fn each_topic_of_a_group_has_its_own_throughput_which_outlasts_a_restart() {
    let all = [0, 1, 2, 3, 4, 5, 6, 7];
    let mut scaler = Scaler::new(|world| {
        world.topic("t", &[0; 8]).topic("u", &[0; 8]).member("g", "a", "t", &all).member("g", "b", "u", &all);
    });
    let sizes = |scaler: &Scaler| {
        ["t", "u"].map(|topic| {
            let recommendation = scaler.scaling.for_topic("g", topic, &REQUEST).unwrap().recommendation;
            (recommendation.replicas, recommendation.throughput)
        })
    };
    run_two_topics(&mut scaler, 7, 20, [10, 20]);
    assert_eq!(sizes(&scaler), [(4, Some(8.0)), (1, None)], "each partition needs 2 a second, and 1.3 for its backlog");

    scaler.scaling = ScalingSnapshot::from_memory(scaler.scaling.memory());
    run_two_topics(&mut scaler, 2, 200, [10, 200]);
    assert_eq!(sizes(&scaler), [(8, Some(8.0)), (1, None)]);

    run_two_topics(&mut scaler, 9, 0, [10_000; 2]);
    assert_eq!(sizes(&scaler).map(|(replicas, _)| replicas), [0, 0]);
}

#[test]
fn a_consumer_that_commits_with_a_delay_is_not_taken_for_a_slow_one() {
    let mut scaler = Scaler::new(|world| _ = world.topic("t", &[300; 4]).member("g", "a", "t", &[0, 1, 2, 3]));
    for _ in 0..100 {
        let scaling = scaler.after(1, |world| {
            for number in 0..4 {
                world.log("t", number).end += 100;
                let end = world.log("t", number).end as i64;
                world.commit("g", "t", number as i32, end - 300);
            }
        });
        let recommendation = scaling.for_group("g", &REQUEST).unwrap().recommendation;
        assert_eq!((recommendation.replicas, recommendation.throughput), (1, None));
    }
}

#[test]
fn records_on_a_partition_without_a_commit_never_give_a_lag_of_zero() {
    let mut scaler = Scaler::new(|world| _ = world.topic("t", &[10, 0]).commit("g", "t", 0, 10));
    let lags =
        |scaling: &ScalingSnapshot| [lag(scaling.for_group("g", &REQUEST)), lag(scaling.for_topic("g", "t", &REQUEST))];
    assert_eq!(lags(&scaler.scaling), [Ok(0); 2]);
    assert_eq!(lags(scaler.after(1, |world| world.log("t", 1).end = 1_000)), [Ok(1); 2]);
}

#[test]
fn a_listed_group_that_may_not_be_described_is_unreadable_and_not_new() {
    let mut scaler = Scaler::new(|world| {
        world.topic("t", &[10]).commit("secret", "t", 0, 4);
        world.group("secret").denied = true;
    });
    // The group is denied in the first cycle, skipped for an hour, and then denied again.
    for _ in 0..400 {
        assert_eq!(lag(scaler.scaling.for_group("secret", &REQUEST)), Err(ScalingError::Incomplete));
        for policy in [None, Some(ResetPolicy::Earliest), Some(ResetPolicy::Latest)] {
            assert_eq!(
                lag(scaler.scaling.for_topic("secret", "t", &ScalingRequest { reset_policy: policy, ..REQUEST })),
                Err(ScalingError::Incomplete)
            );
        }
        assert_eq!(lag(scaler.scaling.for_topic("new", "t", &EARLIEST)), Ok(1));
        scaler.after(1, |_| ());
    }
    assert_eq!(scaler.monitor.sim.world().denials, 2);
    assert_eq!(scaler.monitor.cycle().groups, []);

    let scaling = scaler.after(360, |world| world.group("secret").denied = false);
    assert_eq!(lag(scaling.for_group("secret", &REQUEST)), Ok(6));
}

#[test]
fn a_group_that_loses_its_acl_is_unreadable_until_it_is_deleted() {
    let mut scaler = Scaler::new(|world| _ = world.topic("t", &[10]).commit("g", "t", 0, 4));
    let lag_from_earliest = |scaling: &ScalingSnapshot| lag(scaling.for_topic("g", "t", &EARLIEST));
    // The snapshot shows the group as unknown for the first hour, and leaves it out after that.
    for _ in 0..400 {
        let scaling = scaler.after(1, |world| world.group("g").denied = true);
        assert_eq!(lag_from_earliest(scaling), Err(ScalingError::Incomplete));
    }
    assert_eq!(scaler.monitor.cycle().groups, []);

    let scaling = scaler.after(360, |world| world.groups.clear());
    assert_eq!(lag_from_earliest(scaling), Ok(1));
}

#[test]
fn a_known_group_that_is_no_longer_listed_or_described_is_never_taken_for_a_new_one() {
    let mut scaler = Scaler::new(|world| _ = world.topic("t", &[10]).commit("g", "t", 0, 4));
    let lose_all_acls = |world: &mut World| {
        world.group("g").denied = true;
        world.silent_listings.insert(1);
    };
    for cycle in 0..1_500 {
        if cycle == 1_000 {
            let groups = scaler.monitor.collector.remembered_groups();
            scaler.monitor.collector = Collector::new(sim::collector_settings());
            scaler.monitor.collector.restore(Some("sim".into()), groups);
        }
        let scaling = scaler.after(1, lose_all_acls);
        assert_eq!(lag(scaling.for_topic("g", "t", &EARLIEST)), Err(ScalingError::Incomplete), "{cycle}");
    }
    assert_eq!(scaler.monitor.cycle().groups, []);
    assert!(scaler.monitor.sim.world().denials <= 7, "one an hour, one after a minute, and one after the restart");
}

#[test]
fn members_without_a_partition_never_count_as_replicas() {
    let Scaler { scaling, .. } = Scaler::new(|world| {
        world.topic("t", &[10]).commit("g", "t", 0, 4).member("g", "a", "t", &[0]).member("g", "b", "t", &[]);
    });
    assert_eq!(scaling.for_group("g", &REQUEST).unwrap().recommendation.replicas, 1);
    assert_eq!(scaling.for_topic("g", "t", &REQUEST).unwrap().recommendation.replicas, 1);
}
