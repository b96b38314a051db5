//! The slow facts about the cluster, and what a topic adds up to.

use std::time::Duration;

use lagline_engine::FaultKind;
use lagline_engine::sim::{self, Monitor, Question};
use lagline_engine::snapshot::Snapshot;
use lagline_engine::survey::{Intervals, Surveyor};

use crate::lags;

/// The cluster is described every third cycle, and sizes are read every sixth.
fn monitor() -> Monitor {
    let mut monitor = Monitor::new(sim::trend_settings());
    let every = |seconds| Some(Duration::from_secs(seconds));
    monitor.surveyor = Surveyor::new(Intervals { cluster: every(30), sizes: every(60), broker_settings: None });
    monitor.sim.world().topic("a", &[10, 20]).topic("b", &[5]).commit("g", "a", 0, 4);
    monitor
}

fn after(cycles: u32, monitor: &mut Monitor) -> Snapshot {
    (0..cycles).map(|_| monitor.cycle()).last().unwrap()
}

fn sizes(snapshot: &Snapshot) -> Vec<Option<u64>> {
    snapshot.topics.iter().map(|it| it.size_bytes).chain(snapshot.brokers.iter().map(|it| it.size_bytes())).collect()
}

#[test]
fn each_part_keeps_to_its_own_schedule() {
    let mut monitor = monitor();
    let asked = Vec::from_iter((0..12).flat_map(|_| (monitor.cycle(), monitor.sim.asked()).1));
    let count = |question| asked.iter().filter(|&&it| it == question).count();
    assert_eq!([Question::Cluster(1), Question::Directories(2), Question::Retention(1)].map(count), [4, 2, 0]);
    assert_eq!(sizes(&monitor.cycle()), [300, 50, 150, 200].map(Some));
}

#[test]
fn a_refusal_costs_that_part_alone_and_no_size_is_a_partial_sum() {
    let mut monitor = monitor();
    monitor.sim.before_each(|question, _| match question {
        Question::Directories(2) | Question::Controller(_) => Err(FaultKind::Refused.because("no right")),
        _ => Ok(()),
    });
    let snapshot = after(2, &mut monitor);
    assert_eq!(sizes(&snapshot), [None, Some(50), Some(150), None]);
    assert_eq!(lags(&snapshot), ["g a/0=6", "g a/1=-"]);
    assert_eq!(snapshot.cluster.map(|it| (it.version, it.controller)), Some((Some("4.2".into()), None)));
}

#[test]
fn a_topic_that_is_made_again_loses_its_size() {
    let mut monitor = monitor();
    after(2, &mut monitor);
    monitor.sim.world().topic("b", &[1]);
    assert_eq!(monitor.cycle().topics[1].size_bytes, None);
    assert_eq!(after(6, &mut monitor).topics[1].size_bytes, Some(10));
}

#[test]
fn a_broker_that_goes_shows_as_fenced_at_once_and_its_partitions_as_offline() {
    let mut monitor = monitor();
    monitor.sim.world().settings.insert("a".into(), [("min.insync.replicas", "1")].into_iter().collect());
    let totals = after(4, &mut monitor).topics[0].totals;
    assert_eq!((totals.offline, totals.under_min_in_sync), (0, Some(0)));
    assert_eq!((totals.retained_offsets(), totals.groups), (Some(30), Some(1)));

    let mut world = monitor.sim.world();
    (world.brokers, world.fenced, world.log("a", 1).leader) = ([1].into(), [2].into(), None);
    drop(world);
    let snapshot = after(2, &mut monitor);
    assert_eq!(
        Vec::from_iter(snapshot.brokers.iter().map(|it| (it.answering, it.fenced))),
        [(true, false), (false, true)]
    );
    let totals = snapshot.topics[0].totals;
    assert_eq!((totals.offline, totals.under_min_in_sync, totals.retained_offsets()), (1, Some(1), None));
    assert_eq!((snapshot.summary.brokers, snapshot.topics[1].totals.under_min_in_sync), (1, None));
}

#[test]
fn a_minimum_above_the_number_of_replicas_counts_only_where_kafka_enforces_it() {
    for (version, under_minimum) in [("4.2", Some(0)), ("3.7", Some(0)), ("3.6", Some(2)), ("unknown", None)] {
        let mut monitor = monitor();
        monitor.sim.world().version = Some(version);
        monitor.sim.world().settings.insert("a".into(), [("min.insync.replicas", "2")].into_iter().collect());
        assert_eq!(after(2, &mut monitor).topics[0].totals.under_min_in_sync, under_minimum, "{version}");
    }
}
