//! Runs cycles, analysis and background requests on the simulator, with default settings for tests.

use std::time::Duration;

use super::simulator::{Sim, run_now};
use super::world::World;
use crate::analyze::{Analyzer, AnalyzerSettings, CycleTiming, FactIntervals};
use crate::collect::background::{Budget, Plan, Runner};
use crate::collect::{Clock, Collected, Collector, CollectorSettings};
use crate::model::{CommitHistory, HiddenGroups, NameFilter, Shard, Snapshot};

pub fn collector_settings() -> CollectorSettings {
    CollectorSettings {
        topics: NameFilter::default(),
        groups: NameFilter::default(),
        named_groups: Vec::new(),
        excluded_types: Vec::new(),
        only_assigned_topics: false,
        read_committed: false,
        timeout: Duration::from_secs(15),
        max_positions: 1_000_000,
        shard: Shard::default(),
    }
}

/// With these settings, none of the cluster's facts are read.
pub fn analyzer_settings() -> AnalyzerSettings {
    AnalyzerSettings {
        positions_per_thread: usize::MAX,
        tolerance: None,
        timestamp_lookups: true,
        max_history_points: 64,
        rate_window: Duration::from_secs(60),
        status_window: Duration::from_secs(300),
        newest_timestamps: false,
        read_records: true,
        topic_configs_interval: Some(Duration::from_secs(300)),
        fact_intervals: FactIntervals::default(),
    }
}

/// The first snapshot of a cluster of two brokers that `arrange` has filled.
pub fn snapshot(arrange: impl FnOnce(&mut World)) -> Snapshot {
    let mut monitor = Monitor::new(analyzer_settings());
    arrange(&mut monitor.sim.world());
    monitor.cycle()
}

/// Gives every group, subscription and committed position this history, as if it came from the offsets topic.
pub fn add_history(snapshot: &mut Snapshot, history: CommitHistory) {
    for group in &mut snapshot.groups {
        group.commit_history = Some(history);
    }
    for subscription in &mut snapshot.subscriptions {
        subscription.commit_history = Some(history);
    }
    for block in &mut snapshot.positions.blocks {
        let mut rows = block.unpack();
        for row in rows.iter_mut().filter(|row| row.commit().is_some()) {
            row.set_commit_history(history);
        }
        block.replace(&rows);
    }
}

/// Monitors a simulated cluster of two brokers.
pub struct Monitor {
    pub sim: Sim,
    pub collector: Collector,
    pub analyzer: Analyzer,
    pub runner: Runner,
    /// How many requests with timestamp lookups have been sent.
    pub lookup_requests: u64,
    /// The hidden groups of the last cycle.
    pub hidden_groups: HiddenGroups,
}

impl Monitor {
    pub const INTERVAL: Duration = Duration::from_secs(10);

    pub fn new(settings: AnalyzerSettings) -> Self {
        let budget = Budget {
            lookups: 100,
            record_read_time: Self::INTERVAL,
            record_read_bytes: u64::MAX,
            request_timeout: Self::INTERVAL,
        };
        Self {
            sim: Sim::new(2),
            collector: Collector::new(collector_settings()),
            analyzer: Analyzer::new(settings),
            runner: Runner::new(budget),
            lookup_requests: 0,
            hidden_groups: HiddenGroups::default(),
        }
    }

    /// Runs one cycle and all its background requests, and then lets an interval pass.
    pub fn cycle(&mut self) -> Snapshot {
        self.try_cycle().expect("the simulated cycle failed")
    }

    /// Like [`Self::cycle`], but returns `None` if the cycle failed.
    pub fn try_cycle(&mut self) -> Option<Snapshot> {
        let began = self.sim.now();
        let Ok(Collected { mut snapshot, hidden_groups, .. }) = self.sim.cycle(&mut self.collector) else {
            self.analyzer.note_failed_cycle();
            self.sim.advance(Self::INTERVAL);
            return None;
        };
        self.hidden_groups = hidden_groups;
        let timing = CycleTiming { began, ended: self.sim.now(), interval: Self::INTERVAL };
        for plan in self.analyzer.update(&mut snapshot, timing) {
            self.run_plan(plan);
        }
        self.sim.advance(Self::INTERVAL);
        Some(snapshot)
    }

    fn run_plan(&mut self, plan: Plan) {
        let mut results = run_now(self.runner.run(plan, &self.sim, &self.sim));
        self.lookup_requests += results.lookup_requests;
        let follow_up = results.follow_up.take();
        self.analyzer.apply(results);
        if let Some(plan) = follow_up {
            self.run_plan(plan);
        }
    }
}
