//! What an autoscaler is told.

use std::time::Duration;

use lagline_engine::demand::{Demand, Need, Reset, Unanswerable};
use lagline_engine::sim::{self, Monitor, World};
use lagline_engine::trends;

const MINUTE: Duration = Duration::from_secs(60);

struct Scaler(Monitor, Demand);

impl Scaler {
    fn new(arrange: impl FnOnce(&mut World)) -> Self {
        let mut scaler =
            Self(Monitor::new(trends::Settings { read_records: true, ..sim::trend_settings() }), Demand::default());
        scaler.after(1, once(arrange));
        scaler
    }

    fn after(&mut self, cycles: u32, mut change: impl FnMut(&mut World)) -> &Demand {
        for _ in 0..cycles {
            change(&mut self.0.sim.world());
            self.1 = Demand::of(&self.0.cycle(), &self.1, MINUTE);
        }
        &self.1
    }

    /// Each cycle of 10 s, on the first partition.
    fn run(&mut self, produced: u64, consumed: i64) -> Need {
        let step = |world: &mut World| {
            world.log("t", 0).end += produced;
            let commit = (world.group("g").commits[&("t".to_owned(), 0)] + consumed).min(world.log("t", 0).end as i64);
            world.commit("g", "t", 0, commit);
        };
        self.after(12, step).of_group("g", MINUTE).unwrap()
    }
}

fn once(change: impl FnOnce(&mut World)) -> impl FnMut(&mut World) {
    let mut change = Some(change);
    move |world| change.take().into_iter().for_each(|change| change(world))
}

fn lag(need: Result<Need, Unanswerable>) -> Result<u64, Unanswerable> {
    need.map(|it| it.lag)
}

#[test]
fn a_reset_policy_counts_what_would_be_read() {
    let Scaler(_, demand) = Scaler::new(|world| {
        world
            .topic("t", &[10, 20, 30])
            .topic("u", &[5])
            .commit("g", "t", 0, 4)
            .commit("g", "t", 2, 99)
            .log("t", 1)
            .start = 5;
    });
    let lags = |group, topic| {
        [None, Some(Reset::Earliest), Some(Reset::Latest)].map(|it| lag(demand.on_topic(group, topic, it, MINUTE)))
    };
    assert_eq!(lags("g", "t"), [Ok(6), Ok(6 + 15 + 30), Ok(6 + 2)]);
    assert_eq!(lags("g", "u"), [Err(Unanswerable::NoCommit), Ok(5), Ok(1)]);
    assert_eq!(lags("new", "t"), [Err(Unanswerable::NoGroup), Ok(55), Ok(3)]);
    assert_eq!(lags("g", "none"), [Err(Unanswerable::NoTopic); 3]);
    assert_eq!(
        demand.on_topic("new", "t", Some(Reset::Earliest), MINUTE).map(|it| (it.replicas, it.lag_seconds)),
        Ok((1, None))
    );
}

#[test]
fn a_part_is_never_given_for_the_whole() {
    let mut scaler = Scaler::new(|world| {
        _ = world.topic("t", &[10, 20]).topic("u", &[5]).commit("g", "t", 1, 4).commit("g", "u", 0, 1)
    });
    let demand = scaler.after(1, |world| world.log("t", 1).leader = None);
    assert_eq!(
        [lag(demand.of_group("g", MINUTE)), lag(demand.on_topic("g", "t", None, MINUTE))],
        [Err(Unanswerable::Incomplete); 2]
    );
    assert_eq!(lag(demand.on_topic("new", "t", Some(Reset::Earliest), MINUTE)), Err(Unanswerable::Incomplete));
    assert_eq!(lag(demand.on_topic("g", "u", None, MINUTE)), Ok(4));

    let demand = scaler.after(1, |world| _ = world.loading.insert(1));
    for group in ["g", "new"] {
        assert_eq!(lag(demand.on_topic(group, "u", Some(Reset::Earliest), MINUTE)), Err(Unanswerable::Incomplete));
    }
}

#[test]
fn an_abandoned_topic_does_not_count_even_once_the_group_is_empty() {
    let mut scaler = Scaler::new(|world| {
        world.topic("t", &[10]).topic("old", &[500]).commit("g", "t", 0, 10).commit("g", "old", 0, 0).member(
            "g",
            "m",
            "t",
            &[0],
        );
    });
    assert_eq!(lag(scaler.1.of_group("g", MINUTE)), Ok(0));
    assert_eq!(lag(scaler.1.on_topic("g", "old", None, MINUTE)), Ok(500));
    assert_eq!(
        scaler.after(3, |world| world.group("g").members.clear()).of_group("g", MINUTE).map(|it| (it.lag, it.replicas)),
        Ok((0, 0))
    );
    scaler.after(1, |world| _ = world.loading.insert(1));
    assert_eq!(lag(scaler.after(1, |world| world.loading.clear()).of_group("g", MINUTE)), Ok(0));
    assert_eq!(lag(scaler.after(1, |world| _ = world.commit("g", "old", 0, 100)).of_group("g", MINUTE)), Ok(400));
}

#[test]
fn proven_markers_and_deleted_records_do_not_count() {
    let mut scaler = Scaler::new(|world| {
        world.topic("t", &[11, 100]).commit("g", "t", 0, 10).commit("g", "t", 1, 0).log("t", 0).markers.insert(10);
        world.log("t", 1).start = 100;
    });
    assert_eq!(lag(scaler.1.of_group("g", MINUTE)), Ok(1));
    assert_eq!(lag(scaler.after(1, |_| ()).of_group("g", MINUTE)), Ok(0));
}

#[test]
fn replicas_follow_from_the_pace_of_one_and_stop_at_the_partitions() {
    let mut scaler =
        Scaler::new(|world| _ = world.topic("t", &[0; 8]).commit("g", "t", 0, 0).member("g", "a", "t", &[0]));
    let need = scaler.run(200, 100);
    assert_eq!((need.lag, need.replicas), (1_200, 4), "20 a second to drain and 20 produced, at 10 each");
    assert_eq!(scaler.run(1_000, 100).replicas, 8);

    scaler.after(1, |world| _ = world.member("g", "b", "t", &[1]).commit("g", "t", 0, 14_400));
    scaler.run(200, 200);
    let need = scaler.run(200, 200);
    assert!(need.lag == 0 && (1..=2).contains(&need.replicas), "keeping up asks for no more: {need:?}");
    assert_eq!(scaler.run(20, 20).replicas, 1);
    assert_eq!(scaler.run(0, 0).replicas, 0);
}

#[test]
fn records_where_there_is_no_commit_are_never_no_backlog() {
    let mut scaler = Scaler::new(|world| _ = world.topic("t", &[10, 0]).commit("g", "t", 0, 10));
    let lags = |demand: &Demand| [lag(demand.of_group("g", MINUTE)), lag(demand.on_topic("g", "t", None, MINUTE))];
    assert_eq!(lags(&scaler.1), [Ok(0); 2]);
    assert_eq!(lags(scaler.after(1, |world| world.log("t", 1).end = 1_000)), [Ok(1); 2]);
}
