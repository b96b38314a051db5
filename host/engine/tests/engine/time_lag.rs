//! Lag in seconds. Cycles are 10 s apart.

use std::time::Duration;

use fastrand::Rng;
use lagline_engine::analyze::{AnalyzerSettings, FactIntervals};
use lagline_engine::model::{TimeLag, TopicConfigs};
use lagline_engine::sim::{self, Request};

use crate::fixtures::Scenario;

const HOUR: f64 = 3600.0;
const WEEK: f64 = 7.0 * 24.0 * HOUR;

fn configs(policy: &str, millis: &str, bytes: &str) -> TopicConfigs {
    [("cleanup.policy", policy), ("retention.ms", millis), ("retention.bytes", bytes)].into_iter().collect()
}

/// The configs of a topic that is not compacted and keeps its records forever.
fn plain() -> TopicConfigs {
    configs("delete", "-1", "-1")
}

/// Checks that the true age lies within the bracket.
#[track_caller]
fn assert_holds(lag: Option<TimeLag>, truth: f64) -> TimeLag {
    let lag = lag.unwrap();
    assert!(lag.at_least <= truth && truth <= lag.at_most, "{truth} is outside {lag:?}");
    assert!(lag.at_least <= lag.seconds && lag.seconds <= lag.at_most, "{lag:?}");
    lag
}

/// Checks that the true age lies within the bracket, and that the bracket is within the tolerance.
#[track_caller]
pub fn assert_precise(lag: Option<TimeLag>, truth: f64) {
    let lag = assert_holds(lag, truth);
    assert!(lag.uncertainty() <= (truth * 0.02).max(10.0), "{truth} is only known as {lag:?}");
}

impl Scenario {
    /// Runs two cycles. Returns the second cycle's time lag, and the age that the record at `offset` has then.
    pub fn second_cycle(&mut self, offset: u64) -> (Option<TimeLag>, f64) {
        self.cycle();
        let truth = self.true_age(offset);
        (self.cycle().time_lag, truth)
    }
}

#[test]
fn caught_up_is_exactly_zero_from_the_first_cycle_and_costs_no_lookup() {
    let mut scenario = Scenario::new();
    scenario.append([WEEK; 10]);
    scenario.commit(10);
    assert_eq!(scenario.cycle().time_lag, Some(TimeLag::default()));
    assert_eq!(scenario.run(100, 50, 50).time_lag, Some(TimeLag::default()));
    // A consumer that is always a little behind needs no lookup either.
    scenario.run(1, 50, 30);
    assert_precise(scenario.run(100, 50, 50).time_lag, 3.9);
    assert_eq!((scenario.monitor.lookup_requests, scenario.monitor.analyzer.timeline_points()), (0, 2));
}

#[test]
fn an_old_backlog_gets_a_time_lag_with_nothing_produced_and_it_keeps_growing() {
    let mut scenario = Scenario::new();
    scenario.append((0..100).map(|nth| 2.0 * HOUR - f64::from(nth)));
    assert_eq!(scenario.cycle().time_lag, None, "nothing is guessed before the lookups");
    assert_eq!(scenario.cycle().time_lag, Some(TimeLag { seconds: 7210.0, at_least: 7210.0, at_most: 7210.0 }));
    let requests_so_far = scenario.monitor.lookup_requests;
    assert_eq!(scenario.run(360, 0, 0).time_lag.unwrap().seconds, 7210.0 + HOUR);
    assert_eq!(scenario.monitor.lookup_requests, requests_so_far);
}

/// Records' ages over a week, oldest first. Shape 0 is steady, 1 comes in bursts, and 2 is steady between long gaps.
pub fn week_of_traffic(rng: &mut Rng, shape: u64) -> Vec<f64> {
    let mut ages = vec![WEEK];
    while let Some(&last) = ages.last().filter(|&&age| age > 1.0) {
        let step = match shape {
            0 => 300.0,
            1 if rng.u8(..40) == 0 => rng.f64() * 6.0 * HOUR,
            1 => 0.002 + rng.f64() * 0.05,
            _ if rng.u16(..400) == 0 => rng.f64() * 40.0 * HOUR,
            _ => 1.0 + rng.f64() * 120.0,
        };
        ages.push((last - step).max(1.0));
    }
    ages
}

#[test]
fn any_commit_in_a_week_of_any_traffic_is_within_the_tolerance_by_the_second_cycle() {
    for seed in 0..240 {
        let mut rng = Rng::with_seed(seed);
        let mut scenario = Scenario::new();
        let ages = week_of_traffic(&mut rng, seed % 3);
        let commit = rng.u64(..ages.len() as u64);
        scenario.append(ages);
        scenario.commit(commit as i64);
        scenario.world().lacks_newest_timestamp = seed % 4 == 0;
        let may_read_configs = seed % 5 == 0;
        if may_read_configs {
            scenario.world().topic_configs.insert("t".into(), plain());
        }

        let (lag, truth) = scenario.second_cycle(commit);
        assert_precise(lag, truth);
        let limit = if may_read_configs { 12 } else { 40 };
        assert!(
            scenario.monitor.lookup_requests <= limit,
            "seed {seed} took {} lookups",
            scenario.monitor.lookup_requests
        );
    }
}

#[test]
fn commits_share_lookups_within_the_budget_and_active_groups_go_first() {
    let mut scenario = Scenario::new();
    scenario.append(week_of_traffic(&mut Rng::with_seed(0), 0));
    for nth in 0..20 {
        scenario.world().commit(&format!("idle-{nth}"), "t", 0, 50 + nth * 97);
    }
    scenario.world().member("g", "m", "t", &[0]).commit("g", "t", 0, 1001);
    scenario.monitor.runner.budget.lookups = 12;
    scenario.cycle();
    assert_eq!(scenario.monitor.lookup_requests, 12);
    let truth = scenario.true_age(1001);
    let snapshot = scenario.monitor.cycle();
    assert_precise(snapshot.position(0).trend.time_lag, truth);
    assert!(snapshot.summary.imprecise_positions > 10);

    scenario.run(10, 0, 0);
    assert_eq!(scenario.monitor.cycle().summary.imprecise_positions, 0);
    assert!(scenario.monitor.lookup_requests < 100, "{}", scenario.monitor.lookup_requests);
}

#[test]
fn a_slow_consumer_stays_bracketed_for_hours_with_a_short_history_and_a_jumping_clock() {
    for timestamp_lookups in [true, false] {
        let mut scenario =
            Scenario::with(AnalyzerSettings { timestamp_lookups, max_history_points: 16, ..sim::analyzer_settings() });
        scenario.cycle();
        for cycle in 0..1500 {
            if !timestamp_lookups && cycle % 100 == 50 {
                scenario.monitor.sim.clock_error.set(if cycle % 200 == 50 { 7_200_000 } else { -86_400_000 });
            }
            let lag = scenario.run(1, 4, 1).time_lag;
            let truth = scenario.true_age(scenario.committed() as u64) - 10.0;
            // In the first cycles, so few offsets wait that they may all be markers.
            if timestamp_lookups && cycle >= 5 {
                assert_precise(lag, truth);
            } else {
                assert_holds(lag, truth);
            }
            assert!(scenario.monitor.analyzer.timeline_points() <= 16);
        }
        assert_eq!(scenario.monitor.lookup_requests == 0, !timestamp_lookups);
    }
}

#[test]
fn a_wall_clock_that_jumps_back_never_makes_lag_negative() {
    let mut scenario = Scenario::new();
    scenario.append([HOUR; 5]);
    scenario.run(3, 0, 0);
    scenario.monitor.sim.clock_error.set(-86_400_000);
    assert_eq!(scenario.cycle().time_lag, Some(TimeLag { seconds: 30.0, at_least: 30.0, at_most: f64::INFINITY }));
    scenario.monitor.sim.clock_error.set(0);
    assert_eq!(scenario.cycle().time_lag.unwrap().seconds, HOUR + 40.0);
}

#[test]
fn what_lagline_saw_overrides_a_timestamp_from_a_mirror_or_a_wrong_clock() {
    for timestamp_age in [WEEK, -HOUR] {
        // The tolerance is so narrow that even a record that lagline saw arrive causes lookups.
        let mut scenario =
            Scenario::with(AnalyzerSettings { tolerance: Some(Duration::from_secs(1)), ..sim::analyzer_settings() });
        scenario.cycle();
        scenario.append([timestamp_age; 3]);
        let lag = scenario.run(4, 0, 0).time_lag.unwrap();
        assert_eq!((lag.at_least, lag.at_most), (30.0, 40.0));
        assert!((1..=2).contains(&scenario.monitor.lookup_requests));
    }
}

#[test]
fn useless_timestamps_leave_the_bound_that_lagline_saw_itself() {
    let spoilers: [fn(&Scenario); 4] = [
        |scenario| scenario.append([-HOUR; 9]),
        |scenario| scenario.world().log("t", 0).append([-1; 9]),
        // In the next two cases lookups wrongly find nothing: from time 0 on, and at any later time.
        |scenario| {
            scenario.append((0..9).map(|nth| WEEK - HOUR * f64::from(nth)));
            scenario.world().log("t", 0).finds_nothing_from = Some(0);
        },
        |scenario| {
            scenario.append((0..9).map(|nth| WEEK - 10.0 * HOUR * f64::from(nth)));
            scenario.world().log("t", 0).finds_nothing_from = Some(1);
        },
    ];
    for (case, spoil) in spoilers.into_iter().enumerate() {
        let mut scenario = Scenario::new();
        spoil(&scenario);
        scenario.commit(4);
        let lag = scenario.run(7, 0, 0).time_lag;
        assert_eq!(lag, Some(TimeLag { seconds: 60.0, at_least: 60.0, at_most: f64::INFINITY }), "case {case}");
        assert!(scenario.monitor.lookup_requests <= 3, "case {case}");
    }
}

#[test]
fn with_timestamps_out_of_order_the_bracket_holds_the_records_own_or_says_that_it_is_unchecked() {
    for batch_size in [1, 2, 8] {
        for (commit, may_read) in [(3, true), (4, true), (3, false)] {
            let mut scenario = Scenario::new();
            // The second record is from a producer whose clock ran fast.
            scenario.append([9.0, 2.0, 8.0, 7.0, 6.0, 5.0, 1.0, 0.5].map(|hours| hours * HOUR));
            scenario.world().topic_configs.insert("t".into(), plain());
            scenario.world().log("t", 0).batch_size = Some(batch_size);
            scenario.world().denies_reads = !may_read;
            scenario.commit(commit);
            scenario.cycle();
            let truth = scenario.true_age(commit as u64);
            let trend = scenario.cycle();
            assert_eq!(trend.unchecked_partitions, Some(if may_read { 0.0 } else { 1.0 }));
            if may_read {
                let lag = assert_holds(trend.time_lag, truth);
                assert!(batch_size > 2 || lag.seconds == truth, "{lag:?}");
            }
        }
    }
}

#[test]
fn a_commit_that_moves_through_timestamps_out_of_order_stays_bracketed() {
    let mut scenario = Scenario::new().with_member();
    scenario.append([9.0 * HOUR, 60.0]);
    scenario.append((0..100).map(|nth| 8.0 * HOUR - 60.0 * f64::from(nth)));
    scenario.commit(5);
    scenario.cycle();
    for _ in 0..10 {
        let truth = scenario.true_age(scenario.committed() as u64 + 5);
        assert_holds(scenario.run(1, 0, 5).time_lag, truth);
    }
}

#[test]
fn a_batch_that_spans_a_long_time_is_as_precise_as_single_records() {
    for seed in 0..30 {
        let mut rng = Rng::with_seed(seed);
        let mut scenario = Scenario::new();
        let ages = week_of_traffic(&mut rng, 0);
        let commit = rng.u64(..ages.len() as u64);
        scenario.append(ages);
        scenario.commit(commit as i64);
        scenario.world().log("t", 0).batch_size = Some(1_000);
        let (lag, truth) = scenario.second_cycle(commit);
        assert_precise(lag, truth);
    }
}

#[test]
fn a_lookup_that_finds_the_start_of_a_batch_is_used() {
    for seed in 0..30 {
        let mut rng = Rng::with_seed(seed);
        let mut scenario = Scenario::new();
        scenario.append((0..20_000).map(|nth| 20_000.0 - f64::from(nth)));
        let commit = rng.u64(..15_000);
        scenario.commit(commit as i64);
        let batch_size = if seed % 2 == 0 { 10 } else { 1_000 };
        scenario.world().log("t", 0).batch_size = Some(batch_size);
        scenario.world().log("t", 0).finds_whole_batches = true;
        let (lag, truth) = scenario.second_cycle(commit);
        let lag = assert_holds(lag, truth);
        assert!(lag.uncertainty() <= batch_size as f64 + truth * 0.04, "seed {seed}: {lag:?}");
        let requests = scenario.monitor.lookup_requests;
        scenario.run(5, 0, 0);
        assert!(requests < 40 && scenario.monitor.lookup_requests == requests, "seed {seed}: the search has not ended");
    }
}

#[test]
fn where_compaction_removed_the_record_the_bracket_reaches_the_next_timestamp() {
    for (removed, next) in [(3..7, 7), (0..7, 7)] {
        let mut scenario = Scenario::new();
        scenario.append((0..10).map(|nth| (10.0 - f64::from(nth)) * HOUR));
        scenario.world().log("t", 0).timestamps.retain(|offset, _| !removed.contains(offset));
        scenario.commit(4);
        let (lag, truth) = scenario.second_cycle(next);
        assert_eq!(assert_holds(lag, truth).at_least, truth);
        scenario.run(3, 0, 0);
        assert!(!scenario.monitor.sim.requests().contains(&Request::TimestampLookups(1)), "the search has ended");
    }
}

#[test]
fn records_that_share_a_timestamp_before_a_gap_are_exact_on_a_topic_known_not_to_be_compacted() {
    let mut scenario = Scenario::new();
    scenario.append([[WEEK; 5], [HOUR; 5]].concat());
    scenario.world().topic_configs.insert("t".into(), plain());
    scenario.commit(3);
    let (lag, truth) = scenario.second_cycle(3);
    assert_precise(lag, truth);
}

#[test]
fn after_lost_offsets_the_oldest_record_that_is_left_counts() {
    let mut scenario = Scenario::new();
    scenario.append([3.0, 2.0, 1.0].map(|hours| hours * HOUR));
    scenario.world().log("t", 0).start = 1;
    let (lag, truth) = scenario.second_cycle(1);
    assert_precise(lag, truth);
}

#[test]
fn a_subscription_a_member_and_a_group_take_the_worst_of_their_positions() {
    let mut scenario = Scenario::new();
    scenario.world().topic("u", &[0, 0]).commit("g", "u", 0, 0).commit("g", "u", 1, 0).member("g", "m", "u", &[0]);
    scenario.append([3.0 * HOUR]);
    let now = scenario.monitor.sim.true_unix_ms();
    scenario.world().log("u", 0).append([now - 3_600_000]);
    scenario.world().log("u", 1).append([now - 2 * 3_600_000]);
    scenario.cycle();
    let snapshot = scenario.monitor.cycle();
    let trends = [snapshot.members[0].trend, snapshot.subscriptions[1].trend, snapshot.groups[0].trend];
    assert_eq!(trends.map(|trend| trend.time_lag.unwrap().seconds - 10.0), [HOUR, 2.0 * HOUR, 3.0 * HOUR]);

    scenario.world().log("u", 1).leader = None;
    let snapshot = scenario.monitor.cycle();
    assert_eq!((snapshot.subscriptions[1].trend.time_lag, snapshot.groups[0].trend.time_lag), (None, None));
    assert!(snapshot.members[0].trend.time_lag.is_some());
}

#[test]
fn a_size_limit_gives_a_headroom_from_the_topics_size_and_rate() {
    let fact_intervals =
        FactIntervals { sizes_for_headroom: Some(Duration::from_secs(60)), ..FactIntervals::default() };
    let mut scenario = Scenario::with(AnalyzerSettings { fact_intervals, ..sim::analyzer_settings() }).with_member();
    scenario.run(3, 100, 100);
    assert!(!scenario.monitor.sim.requests().contains(&Request::Directories(1)), "no topic has a size limit");

    // An offset takes 10 bytes, so the partition keeps 10,000 of them.
    scenario.world().topic_configs.insert("t".into(), configs("delete", "86400000", "100000"));
    assert_eq!(scenario.run(40, 100, 0).retention_headroom, Some(600.0));
    assert_eq!(scenario.run(70, 100, 0).retention_headroom, Some(0.0));
    scenario.run(1, 0, 100_000);
    assert_eq!(scenario.run(9, 0, 0).retention_headroom, Some(86_400.0));
    assert_eq!(scenario.monitor.cycle().topics[0].size_bytes, None, "no output has asked for sizes");
}

#[test]
fn retention_headroom_by_time_is_absent_while_a_size_limit_cannot_be_judged() {
    let cases = [
        (Some(configs("delete", "86400000", "-1")), Some(79_190.0)),
        (Some(configs("delete", "60000", "-1")), Some(0.0)),
        (Some(plain()), Some(f32::INFINITY)),
        (Some(configs("compact", "60000", "5")), Some(f32::INFINITY)),
        (Some(configs("delete", "86400000", "5")), None),
        (None, None),
    ];
    for (configs, headroom) in cases {
        let mut scenario = Scenario::new();
        scenario.append([2.0 * HOUR]);
        if let Some(configs) = configs {
            scenario.world().topic_configs.insert("t".into(), configs);
        }
        scenario.world().topic("unlimited", &[0]).commit("g", "unlimited", 0, 0);
        scenario.world().topic_configs.insert("unlimited".into(), plain());
        scenario.cycle();
        let snapshot = scenario.monitor.cycle();
        assert_eq!(
            [snapshot.position(0).trend, snapshot.groups[0].trend].map(|trend| trend.retention_headroom),
            [headroom; 2]
        );
        assert!(
            !scenario.monitor.sim.requests().contains(&Request::TopicConfigs(1)),
            "topic configs are not read in every cycle"
        );
    }
}

#[test]
fn the_newest_timestamp_is_read_again_only_when_the_log_has_grown() {
    let mut scenario = Scenario::with(AnalyzerSettings { newest_timestamps: true, ..sim::analyzer_settings() });
    scenario.append([HOUR]);
    scenario.commit(1);
    let timestamp = scenario.world().log("t", 0).timestamps[&0] as u64;
    scenario.run(5, 0, 0);
    assert_eq!(
        (scenario.monitor.cycle().partitions[0].newest_timestamp_ms, scenario.monitor.lookup_requests),
        (Some(timestamp), 1)
    );
    scenario.run(1, 1, 1);
    assert!(scenario.monitor.cycle().partitions[0].newest_timestamp_ms > Some(timestamp));
}

#[test]
fn history_outlasts_a_coordinators_outage_but_not_its_topic() {
    let mut scenario = Scenario::with(AnalyzerSettings { timestamp_lookups: false, ..sim::analyzer_settings() });
    scenario.cycle();
    scenario.run(1, 5, 0);
    scenario.world().loading.insert(1);
    assert_eq!(scenario.run(20, 5, 0).time_lag, None);
    scenario.world().loading.clear();
    let truth = scenario.true_age(0);
    assert_precise(scenario.cycle().time_lag, truth);

    scenario.world().topic("t", &[500]);
    assert_eq!((scenario.cycle().time_lag, scenario.monitor.analyzer.timeline_points()), (None, 1));
}

#[test]
fn a_consumer_that_races_through_an_old_backlog_stays_within_the_tolerance() {
    let mut scenario = Scenario::new().with_member();
    scenario.append(week_of_traffic(&mut Rng::with_seed(0), 0));
    scenario.run(2, 0, 100);
    for _ in 0..17 {
        let truth = scenario.true_age(scenario.committed() as u64 + 100);
        assert_precise(scenario.run(1, 0, 100).time_lag, truth);
    }
}

#[test]
fn five_commits_at_the_ends_of_bursts_fit_the_budget_without_topic_configs() {
    let mut most = 0;
    for seed in 0..60 {
        let mut rng = Rng::with_seed(seed);
        let mut scenario = Scenario::new();
        // These commits take the most lookups, since only finding the record itself rules out compaction.
        let mut ages = vec![WEEK];
        while let Some(&last) = ages.last().filter(|&&age| age > 7.0 * HOUR) {
            let within_a_burst = if seed % 2 == 0 { 0.002 + rng.f64() * 0.04 } else { 10.0 + rng.f64() * 10.0 };
            ages.push(last - if rng.u16(..400) == 0 { rng.f64() * 6.0 * HOUR } else { within_a_burst });
        }
        let before_gaps: Vec<_> =
            (0..ages.len() - 1).filter(|&offset| ages[offset] - ages[offset + 1] > HOUR).collect();
        scenario.append(ages);
        for nth in 0..5 {
            let commit = before_gaps[rng.usize(..before_gaps.len())];
            scenario.world().commit(&format!("g{nth}"), "t", 0, commit as i64);
        }
        scenario.cycle();
        assert_eq!(scenario.monitor.cycle().summary.imprecise_positions, 0, "seed {seed}");
        most = most.max(scenario.monitor.lookup_requests);
    }
    assert!(most <= 75, "{most} lookups");
}

#[test]
fn a_broker_that_cannot_finish_a_large_request_gets_smaller_ones() {
    let mut scenario = Scenario::new();
    let timestamp = scenario.monitor.sim.true_unix_ms() - 3_600_000;
    scenario.world().topic("t", &[0; 40]).max_lookups_per_request = Some(5);
    for number in 0..40 {
        scenario.world().commit("g", "t", number, 1).log("t", number as usize).append([timestamp; 3]);
    }
    scenario.run(3, 0, 0);
    assert_eq!(scenario.monitor.cycle().summary.imprecise_positions, 0);
}

#[test]
fn keeping_the_newest_timestamp_current_leaves_lookups_for_the_lag() {
    let mut scenario = Scenario::with(AnalyzerSettings { newest_timestamps: true, ..sim::analyzer_settings() });
    scenario.append([3.0 * HOUR, 2.0 * HOUR, HOUR]);
    scenario.monitor.runner.budget.lookups = 1;
    assert_eq!(scenario.run(3, 1, 0).time_lag.unwrap().seconds, 3.0 * HOUR + 20.0);
}

#[test]
fn a_newest_timestamp_from_before_any_group_came_still_exposes_a_false_nothing_found() {
    let mut scenario = Scenario::with(AnalyzerSettings { newest_timestamps: true, ..sim::analyzer_settings() });
    scenario.append((0..9).map(|nth| WEEK - 10.0 * HOUR * f64::from(nth)));
    scenario.world().log("t", 0).finds_nothing_from = Some(1);
    scenario.world().groups.clear();
    for _ in 0..3 {
        scenario.monitor.cycle();
    }
    scenario.world().commit("g", "t", 0, 4);
    assert_eq!(scenario.run(2, 0, 0).time_lag.unwrap().at_most, f64::INFINITY);
}

#[test]
fn timestamps_that_change_between_lookups_are_not_trusted() {
    let mut scenario = Scenario::new();
    scenario.append((0..900).map(|nth| WEEK - 600.0 * f64::from(nth)));
    scenario.commit(450);
    let mut lookups = 0;
    scenario.monitor.sim.before_each(move |request, world| {
        if let Request::TimestampLookups(_) = request {
            lookups += 1;
            if lookups == 3 {
                for timestamp in world.log("t", 0).timestamps.values_mut() {
                    *timestamp -= 6 * 24 * 3_600_000;
                }
            }
        }
        Ok(())
    });
    assert_eq!(scenario.run(4, 0, 0).time_lag, Some(TimeLag { seconds: 30.0, at_least: 30.0, at_most: f64::INFINITY }));
}

#[test]
fn no_lookup_request_starts_after_three_quarters_of_the_interval() {
    let mut scenario = Scenario::new();
    scenario.append((0..900).map(|nth| WEEK - 600.0 * f64::from(nth)));
    scenario.commit(450);
    scenario.monitor.sim.lookup_latency.set(Duration::from_secs(3));
    scenario.cycle();
    assert_eq!(scenario.monitor.lookup_requests, 3, "requests start after 0, 3 and 6 seconds, but not after 9");
}
