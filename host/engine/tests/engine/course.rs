//! Whether a lag is shown as recovering, steady or growing. Cycles are 10 s apart.

use fastrand::Rng;
use lagline_engine::model::{Course, Status, Trend};

use crate::fixtures::Scenario;

/// Runs cycles in which each partition gets its first number of records, and its commit advances by the second.
fn group_trend_after(scenario: &mut Scenario, cycles: u32, traffic: &[(u64, i64)]) -> Trend {
    let mut trend = Trend::default();
    for _ in 0..cycles {
        for (number, &(produced, consumed)) in (0..).zip(traffic) {
            let mut world = scenario.world();
            world.log("t", number as usize).end += produced;
            *world.group("g").commits.entry(("t".to_owned(), number)).or_default() += consumed;
        }
        trend = scenario.monitor.cycle().groups[0].trend;
    }
    trend
}

fn scenario(partitions: i32) -> Scenario {
    let mut scenario = Scenario::new();
    let numbers = Vec::from_iter(0..partitions);
    scenario.world().topic("t", &vec![0; numbers.len()]).member("g", "m", "t", &numbers);
    group_trend_after(&mut scenario, 10, &vec![(100, 100); numbers.len()]);
    scenario
}

#[test]
fn a_stuck_partition_outweighs_any_that_drain_or_keep_pace() {
    let mut scenario = scenario(2);
    group_trend_after(&mut scenario, 1, &[(100, 0), (1_000_000, 100)]);
    let trend = group_trend_after(&mut scenario, 10, &[(0, 0), (0, 10_000)]);
    assert_eq!((trend.course, trend.catch_up), (Course::Growing, Some(f32::INFINITY)));

    let mut scenario = self::scenario(30);
    let mut traffic = [(100, 100); 30];
    traffic[7].1 = 0;
    assert_eq!(group_trend_after(&mut scenario, 4, &traffic).course, Course::Growing);
}

#[test]
fn the_slowest_partition_gives_the_time_to_catch_up_and_one_that_keeps_pace_takes_none() {
    let mut scenario = scenario(3);
    group_trend_after(&mut scenario, 1, &[(150, 100), (10_100, 100), (4_100, 100)]);
    let trend = group_trend_after(&mut scenario, 10, &[(100, 100), (100, 600), (100, 200)]);
    assert_eq!((trend.course, trend.catch_up), (Course::Recovering, Some(300.0)));
}

/// Runs two hours in which the consumer commits every 5 s or so, and has read `share` of what arrived `delay` seconds
/// before. The commits drift slowly against the cycles. Returns the trend of each cycle.
fn trends_of_consumer(share: f64, delay: f64, seed: u64) -> Vec<Trend> {
    let mut rng = Rng::with_seed(seed);
    let commit_period = 5.0 + rng.f64() * [0.02, 0.1, 1.0][seed as usize % 3];
    let mut scenario = Scenario::new().with_member();
    let cycle = |cycle: u32| {
        let now = f64::from(cycle) * 10.0;
        let committed_at = (now / commit_period).floor() * commit_period;
        scenario.world().log("t", 0).end = (now * 100.0) as u64;
        scenario.commit(((committed_at - delay).max(0.0) * 100.0 * share) as i64);
        scenario.cycle()
    };
    (0..720).map(cycle).collect()
}

#[test]
fn a_consumer_that_is_three_percent_too_slow_is_growing_and_stays_so() {
    for seed in 0..12 {
        let trends = trends_of_consumer(0.97, 0.0, seed);
        assert!(trends[80..].iter().all(|trend| trend.course == Course::Growing), "seed {seed}");
        assert!(trends[130..].iter().all(|trend| trend.status == Status::FallingBehind), "seed {seed}");
    }
}

#[test]
fn a_consumer_that_keeps_its_distance_is_steady_and_ok() {
    for seed in 0..12 {
        let near = trends_of_consumer(1.0, 0.0, seed);
        assert!(
            near.iter().all(|trend| trend.status == Status::Ok && trend.course <= Course::KeepingPace),
            "seed {seed}"
        );
        let far = trends_of_consumer(1.0, 120.0, seed);
        assert!(
            far[120..].iter().all(|trend| trend.status == Status::Ok && trend.course == Course::Steady),
            "seed {seed}"
        );
    }
}
