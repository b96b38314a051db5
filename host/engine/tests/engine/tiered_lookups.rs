//! Timestamp lookups on topics that are tiered, or may be. Cycles are 10 s apart.

use std::time::Duration;

use fastrand::Rng;
use lagline_engine::analyze::AnalyzerSettings;
use lagline_engine::sim::{self, Request};

use crate::fixtures::Scenario;
use crate::time_lag::{assert_precise, week_of_traffic};

const HOUR_MS: i64 = 3_600_000;

impl Scenario {
    /// Sets `remote.storage.enable` of topic `t`. With `None`, the topic's configs may not be read.
    fn tiered(self, enabled: Option<&str>) -> Self {
        self.world().supports_tiering = true;
        if let Some(enabled) = enabled {
            let configs = [("cleanup.policy", "delete"), ("remote.storage.enable", enabled)];
            self.world().topic_configs.insert("t".into(), configs.into_iter().collect());
        }
        self
    }

    /// Each partition gets a record a minute for the last ten hours, and the group is half-way through.
    fn with_backlog(self, partitions: usize) -> Self {
        let now = self.monitor.sim.true_unix_ms();
        self.world().topic("t", &vec![0; partitions]);
        for number in 0..partitions {
            let timestamps = (0..600).map(|minute| now - 10 * HOUR_MS + minute * 60_000);
            self.world().commit("g", "t", number as i32, 300).log("t", number).append(timestamps);
        }
        self
    }

    /// The most lookups by time that one request has carried.
    fn largest_request(&self) -> usize {
        self.world().lookups.iter().map(Vec::len).max().unwrap_or(0)
    }

    /// Runs a cycle, and returns how many of its positions are imprecise.
    fn imprecise_positions(&mut self) -> u32 {
        self.monitor.cycle().summary.imprecise_positions
    }
}

#[test]
fn only_a_topic_that_is_known_not_to_be_tiered_gets_all_its_lookups_at_once() {
    for (enabled, largest_request) in [(Some("true"), 4), (None, 4), (Some("false"), 200)] {
        let mut scenario = Scenario::new().tiered(enabled).with_backlog(400);
        scenario.cycle();
        assert_eq!((scenario.imprecise_positions(), scenario.largest_request()), (0, largest_request), "{enabled:?}");
    }
}

#[test]
fn tiering_that_is_turned_on_counts_from_the_next_lookup() {
    let mut scenario = Scenario::new().tiered(Some("false")).with_backlog(40);
    scenario.run(2, 0, 0);
    let mut scenario = scenario.tiered(Some("true"));
    scenario.world().lookups.clear();
    for number in 0..40 {
        scenario.world().commit("other", "t", number, 100);
    }
    scenario.cycle();
    assert_eq!((scenario.imprecise_positions(), scenario.largest_request()), (0, 4));
}

#[test]
fn the_search_goes_back_from_now_and_reaches_the_tolerance_by_the_second_cycle() {
    for seed in 0..120 {
        let mut rng = Rng::with_seed(seed);
        let mut scenario = Scenario::new().tiered((seed % 2 == 0).then_some("true"));
        let ages = week_of_traffic(&mut rng, seed % 3);
        // Most commits are near the end, as they are in practice.
        let commit = ((1.0 - rng.f64().powi(4)) * (ages.len() - 1) as f64) as u64;
        scenario.append(ages);
        scenario.commit(commit as i64);
        scenario.world().lacks_newest_timestamp = seed % 5 == 0;
        let now = scenario.monitor.sim.true_unix_ms();

        let (lag, truth) = scenario.second_cycle(commit);
        assert_precise(lag, truth);
        let times = scenario.world().lookups.concat();
        let oldest_age = times.iter().map(|time| (now - time) as f64 / 1e3).fold(0.0, f64::max);
        assert!(oldest_age <= 4.0 * truth + 10.0, "seed {seed} looked {oldest_age} s back for {truth} s");
        assert!(times.len() <= if seed % 2 == 0 { 18 } else { 45 }, "seed {seed} took {} lookups", times.len());
    }
}

#[test]
fn a_log_without_useful_timestamps_ends_the_search() {
    let mut scenario = Scenario::new().tiered(None);
    scenario.world().log("t", 0).append([-1; 9]);
    scenario.commit(4);
    assert_eq!(scenario.run(7, 0, 0).time_lag.unwrap().at_most, f64::INFINITY);
    assert!(scenario.world().lookups.len() <= 16);
}

#[test]
fn a_consumer_that_is_seconds_behind_costs_no_lookup_and_a_stuck_one_still_gets_its_time_lag() {
    for (consumed, needs_lookups) in [(100, false), (0, true), (1, true)] {
        let mut scenario = Scenario::new().tiered(Some("true")).with_member();
        scenario.append((0..10_000).map(|nth| 1_000.0 - f64::from(nth) / 10.0));
        scenario.commit(9_970);
        scenario.cycle();
        assert_eq!(scenario.monitor.lookup_requests, 0);
        let lag = scenario.run(2, 100, consumed).time_lag;
        assert_precise(lag, scenario.true_age(scenario.committed() as u64) - 10.0);
        assert_eq!(scenario.monitor.lookup_requests > 0, needs_lookups, "{consumed} offsets a cycle");
    }
}

#[test]
fn a_slow_remote_tier_still_serves_every_partition() {
    let mut scenario = Scenario::new().tiered(Some("true")).with_backlog(40);
    scenario.monitor.sim.lookup_latency.set(Duration::from_millis(500));
    scenario.cycle();
    assert!(scenario.imprecise_positions() > 0);
    scenario.run(30, 0, 0);
    assert_eq!(scenario.imprecise_positions(), 0);
}

#[test]
fn errors_for_single_partitions_slow_the_lookups_down_until_they_work_again() {
    let mut scenario = Scenario::new().tiered(Some("true")).with_backlog(400);
    let set_failing = |scenario: &Scenario, fails| {
        for number in 0..400 {
            scenario.world().log("t", number).fails_lookups = fails;
        }
    };
    set_failing(&scenario, true);
    scenario.run(360, 0, 0);
    let failed = scenario.world().lookups.concat().len();
    assert!(failed <= 2 * 15, "two brokers logged {failed} errors in an hour");

    set_failing(&scenario, false);
    scenario.run(65, 0, 0);
    assert_eq!(scenario.imprecise_positions(), 0);
}

#[test]
fn one_failing_partition_does_not_keep_the_others_from_their_lookups() {
    for enabled in ["true", "false"] {
        let mut scenario = Scenario::new().tiered(Some(enabled)).with_backlog(40);
        scenario.world().log("t", 0).fails_lookups = true;
        scenario.run(4, 0, 0);
        assert_eq!(scenario.imprecise_positions(), 1);
        scenario.world().lookups.clear();
        scenario.run(360, 0, 0);
        assert!(scenario.world().lookups.len() <= 10, "{enabled}: {:?}", scenario.world().lookups);

        scenario.world().commit("other", "t", 2, 100);
        scenario.cycle();
        assert_eq!(scenario.imprecise_positions(), 1, "a new group on the same broker gets its time lag at once");
    }
}

#[test]
fn the_newest_timestamps_of_a_tiered_topic_take_one_request() {
    let mut scenario = Scenario::with(AnalyzerSettings { newest_timestamps: true, ..sim::analyzer_settings() })
        .tiered(None)
        .with_backlog(40);
    scenario.world().groups.clear();
    scenario.monitor.cycle();
    assert_eq!(
        scenario.monitor.sim.requests().iter().filter(|&&request| request == Request::TimestampLookups(1)).count(),
        1
    );
    assert!(scenario.monitor.cycle().partitions.iter().all(|partition| partition.newest_timestamp_ms.is_some()));
}

#[test]
fn a_remote_tier_that_hangs_is_tried_again_after_one_two_and_four_hours() {
    let mut scenario = Scenario::new().tiered(Some("true")).with_backlog(1);
    scenario.monitor.cycle();
    scenario.world().commit("other", "t", 0, 100).lookups.clear();
    scenario.monitor.sim.lookup_latency.set(Duration::from_secs(60));
    scenario.world().max_lookups_per_request = Some(0);
    for (hours, requests) in [(0.9, 1), (2.0, 2), (4.0, 3)] {
        scenario.run((hours * 360.0) as _, 0, 0);
        assert_eq!(scenario.world().lookups.len(), requests);
    }
}

#[test]
fn a_partition_whose_remote_lookups_fail_keeps_its_newest_timestamp_current() {
    let settings = AnalyzerSettings { newest_timestamps: true, ..sim::analyzer_settings() };
    let mut scenario = Scenario::with(settings).tiered(Some("true")).with_backlog(1);
    scenario.world().log("t", 0).fails_lookups = true;
    for _ in 0..60 {
        let now = scenario.monitor.sim.true_unix_ms();
        scenario.world().log("t", 0).append([now]);
        scenario.monitor.cycle();
        assert_eq!(scenario.monitor.cycle().partitions[0].newest_timestamp_ms, Some(now as u64));
    }
    assert!(scenario.world().lookups.len() <= 7, "{:?}", scenario.world().lookups);
}
