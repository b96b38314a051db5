//! The cluster's facts that background requests read, and topics' totals.

use std::time::Duration;

use lagline_engine::analyze::{AnalyzerSettings, FactIntervals};
use lagline_engine::model::{KafkaErrorKind, Snapshot};
use lagline_engine::sim::{self, Monitor, Request};

use crate::fixtures::lags;

/// The cluster is described every third cycle, and sizes are read every sixth.
fn monitor() -> Monitor {
    let every = |seconds| Some(Duration::from_secs(seconds));
    let fact_intervals =
        FactIntervals { cluster: every(30), sizes: every(60), broker_configs: None, sizes_for_headroom: None };
    let monitor = Monitor::new(AnalyzerSettings { fact_intervals, ..sim::analyzer_settings() });
    monitor.sim.world().topic("a", &[10, 20]).topic("b", &[5]).commit("g", "a", 0, 4);
    monitor
}

/// Runs several cycles, and returns the last one's snapshot.
fn after(cycles: u32, monitor: &mut Monitor) -> Snapshot {
    (0..cycles).map(|_| monitor.cycle()).last().unwrap()
}

/// The size of each topic, and then of each broker.
fn sizes(snapshot: &Snapshot) -> Vec<Option<u64>> {
    let topics = snapshot.topics.iter().map(|topic| topic.size_bytes);
    let brokers = snapshot.brokers.iter().map(|broker| broker.size_bytes());
    topics.chain(brokers).collect()
}

#[test]
fn each_fact_is_read_at_its_own_interval() {
    let mut monitor = monitor();
    let mut requests = Vec::new();
    for _ in 0..12 {
        monitor.cycle();
        requests.extend(monitor.sim.requests());
    }
    let count = |wanted| requests.iter().filter(|&&request| request == wanted).count();
    assert_eq!([Request::DescribeCluster(1), Request::Directories(2), Request::Retention(1)].map(count), [4, 2, 0]);
    assert_eq!(sizes(&monitor.cycle()), [300, 50, 150, 200].map(Some));
}

#[test]
fn an_error_costs_only_its_own_fact_and_no_size_is_a_partial_sum() {
    let mut monitor = monitor();
    monitor.sim.before_each(|request, _| match request {
        Request::Directories(2) | Request::Controller(_) => {
            Err(KafkaErrorKind::Refused.because("the principal lacks an ACL"))
        }
        _ => Ok(()),
    });
    let snapshot = after(2, &mut monitor);
    assert_eq!(sizes(&snapshot), [None, Some(50), Some(150), None]);
    assert_eq!(lags(&snapshot), ["g a/0=6", "g a/1=-"]);
    assert_eq!(snapshot.cluster.map(|facts| (facts.version, facts.controller)), Some((Some("4.2".into()), None)));
}

#[test]
fn a_topic_that_is_created_again_loses_its_size() {
    let mut monitor = monitor();
    after(2, &mut monitor);
    monitor.sim.world().topic("b", &[1]);
    assert_eq!(monitor.cycle().topics[1].size_bytes, None);
    assert_eq!(after(6, &mut monitor).topics[1].size_bytes, Some(10));
}

#[test]
fn a_broker_that_goes_shows_as_fenced_at_once_and_its_partitions_as_offline() {
    let mut monitor = monitor();
    monitor.sim.world().topic_configs.insert("a".into(), [("min.insync.replicas", "1")].into_iter().collect());
    let totals = after(4, &mut monitor).topics[0].totals;
    assert_eq!((totals.offline, totals.under_min_in_sync), (0, Some(0)));
    assert_eq!((totals.retained_offsets(), totals.groups), (Some(30), Some(1)));

    let mut world = monitor.sim.world();
    world.brokers.remove(&2);
    world.fenced.insert(2);
    world.log("a", 1).leader = None;
    drop(world);
    let snapshot = after(2, &mut monitor);
    assert_eq!(
        Vec::from_iter(snapshot.brokers.iter().map(|broker| (broker.responding, broker.fenced))),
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
        monitor.sim.world().topic_configs.insert("a".into(), [("min.insync.replicas", "2")].into_iter().collect());
        assert_eq!(after(2, &mut monitor).topics[0].totals.under_min_in_sync, under_minimum, "{version}");
    }
}
