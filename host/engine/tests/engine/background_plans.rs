//! How background requests are split into plans, so that slow requests never delay the others.

use std::time::Duration;

use futures_util::FutureExt;
use lagline_engine::analyze::{AnalyzerSettings, CycleTiming, FactIntervals};
use lagline_engine::collect::Clock;
use lagline_engine::collect::background::{Plan, PlanKind, Results};
use lagline_engine::model::Snapshot;
use lagline_engine::sim::{self, Monitor};

/// The group `g` is an hour behind on the topics `local` and `tiered`, and sizes are due.
fn monitor() -> Monitor {
    let fact_intervals = FactIntervals { sizes: Some(Duration::from_secs(60)), ..FactIntervals::default() };
    let monitor = Monitor::new(AnalyzerSettings { fact_intervals, ..sim::analyzer_settings() });
    let an_hour_ago = monitor.sim.true_unix_ms() - 3_600_000;
    let mut world = monitor.sim.world();
    world.supports_tiering = true;
    for (topic, is_tiered) in [("local", "false"), ("tiered", "true")] {
        world.topic(topic, &[0]).commit("g", topic, 0, 0);
        world.log(topic, 0).append((0..5).map(|minute| an_hour_ago + minute * 60_000));
        world.topic_configs.insert(topic.into(), [("remote.storage.enable", is_tiered)].into_iter().collect());
    }
    drop(world);
    monitor
}

/// Runs a cycle, and returns its plans without running them.
fn cycle(monitor: &mut Monitor) -> (Snapshot, Vec<Plan>) {
    // The cycles are close together, so that a plan that runs a cycle late has not used up its time for lookups.
    monitor.sim.advance(Duration::from_secs(1));
    let mut snapshot = monitor.sim.cycle(&mut monitor.collector).unwrap().snapshot;
    let timing = CycleTiming { began: monitor.sim.now(), ended: monitor.sim.now(), interval: Monitor::INTERVAL };
    let plans = monitor.analyzer.update(&mut snapshot, timing);
    (snapshot, plans)
}

fn run(monitor: &mut Monitor, plan: Plan) -> Results {
    monitor.runner.run(plan, &monitor.sim, &monitor.sim).now_or_never().unwrap()
}

fn kinds(plans: &[Plan]) -> Vec<PlanKind> {
    plans.iter().map(Plan::kind).collect()
}

fn has_time_lags(snapshot: &Snapshot) -> Vec<bool> {
    snapshot.positions().map(|position| position.trend.time_lag.is_some()).collect()
}

#[test]
fn a_local_topic_gets_its_time_lag_while_tiered_lookups_and_sizes_are_still_running() {
    let mut monitor = monitor();
    let (_, mut plans) = cycle(&mut monitor);
    assert_eq!(kinds(&plans), [PlanKind::Lookups, PlanKind::ClusterFacts]);
    let mut results = run(&mut monitor, plans.remove(0));
    assert!(results.improve_time_lags());
    let follow_up = results.follow_up.take().unwrap();
    assert_eq!(follow_up.kind(), PlanKind::TieredLookups);
    monitor.analyzer.apply(results);

    let (snapshot, _) = cycle(&mut monitor);
    assert_eq!(has_time_lags(&snapshot), [true, false]);
    assert_eq!(snapshot.topics[0].size_bytes, None);

    for late_plan in [follow_up, plans.remove(0)] {
        let results = run(&mut monitor, late_plan);
        monitor.analyzer.apply(results);
    }
    let (snapshot, _) = cycle(&mut monitor);
    assert_eq!(has_time_lags(&snapshot), [true, true]);
    assert_eq!(snapshot.topics[0].size_bytes, Some(50));
}

#[test]
fn a_dropped_plan_is_planned_again_and_nothing_is_planned_once_all_is_known() {
    let mut monitor = monitor();
    for _ in 0..2 {
        let (_, plans) = cycle(&mut monitor);
        assert_eq!(kinds(&plans), [PlanKind::Lookups, PlanKind::ClusterFacts]);
    }
    monitor.cycle();
    let (_, plans) = cycle(&mut monitor);
    assert_eq!(kinds(&plans), []);
}

#[test]
fn a_plan_kind_is_its_own_index_among_all_kinds() {
    assert_eq!(PlanKind::ALL.map(|kind| kind as usize), [0, 1, 2]);
}
