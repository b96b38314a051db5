//! The bounds on how many offsets were committed late.

use lagline_engine::lateness::LatenessHistory;

use crate::fixtures::Scenario;

#[test]
fn the_true_counts_lie_within_the_bounds_whatever_the_traffic() {
    const LIMIT_MS: i64 = 25_000;
    let mut certainly_late = 0;
    for seed in 0..40 {
        let mut rng = fastrand::Rng::with_seed(seed);
        let mut scenario = Scenario::new().with_member();
        let mut history = LatenessHistory::default();
        for _ in 0..40 {
            // The records and the commit fall at random times since the last cycle.
            let mut ages = Vec::from_iter((0..rng.u32(..30)).map(|_| 0.1 + 9.8 * rng.f64()));
            ages.sort_by(|a, b| b.total_cmp(a));
            scenario.append(ages);
            let now = scenario.monitor.sim.true_unix_ms();
            let committed_at = now - rng.i64(100..9_900);
            let timestamps = scenario.world().log("t", 0).timestamps.clone();
            let arrived_before = |time| timestamps.values().filter(|&&timestamp| timestamp < time).count() as u64;
            let first = scenario.committed() as u64;
            let commit =
                if rng.u8(..4) == 0 { rng.u64(first..=arrived_before(committed_at).max(first)) } else { first };
            scenario.commit(commit as i64);

            let snapshot = scenario.monitor.cycle();
            let lateness = history.lateness(&snapshot, &snapshot.position(0), LIMIT_MS as u64, first).unwrap();
            let consumed = arrived_before(committed_at - LIMIT_MS).min(commit).saturating_sub(first);
            let waiting = arrived_before(now - LIMIT_MS).saturating_sub(commit);
            for (truth, bounds) in [(consumed, lateness.consumed), (waiting, lateness.waiting)] {
                assert!((bounds.at_least..=bounds.at_most).contains(&truth), "seed {seed}: {truth}, {lateness:?}");
                certainly_late += bounds.at_least;
            }
        }
    }
    assert!(certainly_late > 0);
}
