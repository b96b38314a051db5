//! What an autoscaler is told.

use std::time::Duration;

use lagline_engine::analyze::AnalyzerSettings;
use lagline_engine::scaling::{ResetPolicy, ScalingError, ScalingFigures, ScalingSnapshot};
use lagline_engine::sim::{self, Monitor, World};

const MINUTE: Duration = Duration::from_secs(60);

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

    /// For two minutes, produces and consumes this many offsets on the first partition in each cycle of 10 s.
    fn run(&mut self, produced: u64, consumed: i64) -> ScalingFigures {
        let step = |world: &mut World| {
            world.log("t", 0).end += produced;
            let commit = (world.group("g").commits[&("t".to_owned(), 0)] + consumed).min(world.log("t", 0).end as i64);
            world.commit("g", "t", 0, commit);
        };
        self.after(12, step).for_group("g", MINUTE).unwrap()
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
            .map(|policy| lag(scaling.for_topic(group, topic, policy, MINUTE)))
    };
    assert_eq!(lags("g", "t"), [Ok(6), Ok(6 + 15 + 30), Ok(6 + 2)]);
    assert_eq!(lags("g", "u"), [Err(ScalingError::NoCommit), Ok(5), Ok(1)]);
    assert_eq!(lags("new", "t"), [Err(ScalingError::NoGroup), Ok(55), Ok(3)]);
    assert_eq!(lags("g", "none"), [Err(ScalingError::NoTopic); 3]);
    let figures = scaling.for_topic("new", "t", Some(ResetPolicy::Earliest), MINUTE).unwrap();
    assert_eq!((figures.replicas, figures.lag_seconds), (1, None));
}

#[test]
fn a_partial_lag_is_never_given_as_the_whole() {
    let mut scaler = Scaler::new(|world| {
        world.topic("t", &[10, 20]).topic("u", &[5]).commit("g", "t", 1, 4).commit("g", "u", 0, 1);
    });
    let scaling = scaler.after(1, |world| world.log("t", 1).leader = None);
    assert_eq!(
        [lag(scaling.for_group("g", MINUTE)), lag(scaling.for_topic("g", "t", None, MINUTE))],
        [Err(ScalingError::Incomplete); 2]
    );
    assert_eq!(lag(scaling.for_topic("new", "t", Some(ResetPolicy::Earliest), MINUTE)), Err(ScalingError::Incomplete));
    assert_eq!(lag(scaling.for_topic("g", "u", None, MINUTE)), Ok(4));

    let scaling = scaler.after(1, |world| _ = world.loading.insert(1));
    for group in ["g", "new"] {
        assert_eq!(
            lag(scaling.for_topic(group, "u", Some(ResetPolicy::Earliest), MINUTE)),
            Err(ScalingError::Incomplete)
        );
    }
}

#[test]
fn an_abandoned_topic_does_not_count_even_once_the_group_is_empty() {
    let mut scaler = Scaler::new(|world| {
        world.topic("t", &[10]).topic("old", &[500]).commit("g", "t", 0, 10).commit("g", "old", 0, 0);
        world.member("g", "m", "t", &[0]);
    });
    assert_eq!(lag(scaler.scaling.for_group("g", MINUTE)), Ok(0));
    assert_eq!(lag(scaler.scaling.for_topic("g", "old", None, MINUTE)), Ok(500));
    let figures = scaler.after(3, |world| world.group("g").members.clear()).for_group("g", MINUTE).unwrap();
    assert_eq!((figures.lag, figures.replicas), (0, 0));
    scaler.after(1, |world| _ = world.loading.insert(1));
    assert_eq!(lag(scaler.after(1, |world| world.loading.clear()).for_group("g", MINUTE)), Ok(0));
    assert_eq!(lag(scaler.after(1, |world| _ = world.commit("g", "old", 0, 100)).for_group("g", MINUTE)), Ok(400));
}

#[test]
fn proven_markers_and_deleted_records_do_not_count() {
    let mut scaler = Scaler::new(|world| {
        world.topic("t", &[11, 100]).commit("g", "t", 0, 10).commit("g", "t", 1, 0).log("t", 0).markers.insert(10);
        world.log("t", 1).start = 100;
    });
    assert_eq!(lag(scaler.scaling.for_group("g", MINUTE)), Ok(1));
    assert_eq!(lag(scaler.after(1, |_| ()).for_group("g", MINUTE)), Ok(0));
}

#[test]
fn replicas_follow_from_one_consumers_throughput_and_never_exceed_the_partitions() {
    let mut scaler =
        Scaler::new(|world| _ = world.topic("t", &[0; 8]).commit("g", "t", 0, 0).member("g", "a", "t", &[0]));
    let figures = scaler.run(200, 100);
    assert_eq!(
        (figures.lag, figures.replicas),
        (1_200, 4),
        "20 offsets a second must drain, 20 are produced, and each consumer reads 10"
    );
    assert_eq!(scaler.run(1_000, 100).replicas, 8);

    scaler.after(1, |world| _ = world.member("g", "b", "t", &[1]).commit("g", "t", 0, 14_400));
    scaler.run(200, 200);
    let figures = scaler.run(200, 200);
    assert!(
        figures.lag == 0 && (1..=2).contains(&figures.replicas),
        "consumers that keep up need no more replicas: {figures:?}"
    );
    assert_eq!(scaler.run(20, 20).replicas, 1);
    assert_eq!(scaler.run(0, 0).replicas, 0);
}

#[test]
fn records_on_a_partition_without_a_commit_never_give_a_lag_of_zero() {
    let mut scaler = Scaler::new(|world| _ = world.topic("t", &[10, 0]).commit("g", "t", 0, 10));
    let lags = |scaling: &ScalingSnapshot| {
        [lag(scaling.for_group("g", MINUTE)), lag(scaling.for_topic("g", "t", None, MINUTE))]
    };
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
        assert_eq!(lag(scaler.scaling.for_group("secret", MINUTE)), Err(ScalingError::Incomplete));
        for policy in [None, Some(ResetPolicy::Earliest), Some(ResetPolicy::Latest)] {
            assert_eq!(lag(scaler.scaling.for_topic("secret", "t", policy, MINUTE)), Err(ScalingError::Incomplete));
        }
        assert_eq!(lag(scaler.scaling.for_topic("new", "t", Some(ResetPolicy::Earliest), MINUTE)), Ok(10));
        scaler.after(1, |_| ());
    }
    assert_eq!(scaler.monitor.sim.world().denials, 2);
    assert_eq!(scaler.monitor.cycle().groups, []);

    let scaling = scaler.after(360, |world| world.group("secret").denied = false);
    assert_eq!(lag(scaling.for_group("secret", MINUTE)), Ok(6));
}

#[test]
fn a_group_that_loses_its_acl_is_unreadable_until_it_is_deleted() {
    let mut scaler = Scaler::new(|world| _ = world.topic("t", &[10]).commit("g", "t", 0, 4));
    let lag_from_earliest =
        |scaling: &ScalingSnapshot| lag(scaling.for_topic("g", "t", Some(ResetPolicy::Earliest), MINUTE));
    // The snapshot shows the group as unknown for the first hour, and leaves it out after that.
    for _ in 0..400 {
        let scaling = scaler.after(1, |world| world.group("g").denied = true);
        assert_eq!(lag_from_earliest(scaling), Err(ScalingError::Incomplete));
    }
    assert_eq!(scaler.monitor.cycle().groups, []);

    let scaling = scaler.after(360, |world| world.groups.clear());
    assert_eq!(lag_from_earliest(scaling), Ok(10));
}
