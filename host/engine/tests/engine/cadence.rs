//! Aligning cycles to scrapes, on a simulated clock. A cycle takes 100 ms.

use std::time::Duration;

use fastrand::Rng;
use lagline_engine::collect::{Cadence, CadenceSettings};

const CYCLE: Duration = Duration::from_millis(100);
const SETTINGS: CadenceSettings = CadenceSettings {
    interval: Duration::from_secs(10),
    min_interval: Duration::from_secs(2),
    max_interval: Duration::from_secs(30),
    samples: 4,
    tolerance: 0.1,
};

/// The starts of the cycles until `end`, in seconds, as the scheduler would choose them.
fn cycle_starts(scrapes: &[f64], end: f64) -> Vec<f64> {
    let mut cadence = Cadence::new(SETTINGS);
    cadence.record_cycle(CYCLE);
    let mut scrapes = scrapes.iter().map(|&time| Duration::from_secs_f64(time)).peekable();
    let mut starts = vec![Duration::ZERO];
    let mut now = CYCLE;
    while now.as_secs_f64() < end {
        let start = cadence.next_start(*starts.last().unwrap(), now).max(now);
        if let Some(scrape) = scrapes.next_if(|&scrape| scrape < start) {
            cadence.record_scrape(scrape);
            now = now.max(scrape);
        } else {
            starts.push(start);
            now = start + CYCLE;
        }
    }
    starts.iter().map(Duration::as_secs_f64).collect()
}

/// An hour of scrapes from replicas at these phases, with jitter, and with one in twenty missed.
fn scrapes(period: f64, phases: &[f64], seed: u64) -> Vec<f64> {
    let mut rng = Rng::with_seed(seed);
    let mut scrapes = Vec::new();
    for nth in 0..(3600.0 / period) as u32 {
        for phase in phases {
            let jitter = rng.f64() * period * 0.02;
            let is_missed = rng.u8(..20) == 0;
            if !is_missed {
                scrapes.push(f64::from(nth) * period + phase + jitter);
            }
        }
    }
    scrapes.sort_by(f64::total_cmp);
    scrapes
}

fn gaps(starts: &[f64]) -> impl Iterator<Item = f64> {
    starts.windows(2).map(|pair| pair[1] - pair[0])
}

#[test]
fn snapshots_are_fresh_at_scrapes_despite_jitter_misses_and_replicas() {
    let cases: [(f64, &[f64]); 7] = [
        (5.0, &[1.3]),
        (15.0, &[7.0]),
        (120.0, &[50.0]),
        (5.0, &[1.0, 1.2]),
        (5.0, &[1.0, 3.4]),
        (15.0, &[1.0, 6.0]),
        (30.0, &[3.0, 11.0]),
    ];
    for (seed, (period, phases)) in (0..).zip(cases) {
        let scrapes = scrapes(period, phases, seed);
        let starts = cycle_starts(&scrapes, 3600.0);
        let age = |scrape: f64| scrape - starts.iter().rfind(|&&start| start + 0.1 <= scrape).unwrap();
        let after_learning: Vec<_> = scrapes.iter().filter(|&&time| time > 8.0 * period).collect();
        let fresh = after_learning.iter().filter(|&&&time| age(time) < (period * 0.08).max(1.0)).count();
        assert!(
            fresh * 100 >= after_learning.len() * 95,
            "every {period} s at {phases:?}: {fresh} of {}",
            after_learning.len()
        );
        assert!(gaps(&starts).all(|gap| (1.999..=30.001).contains(&gap)), "every {period} s at {phases:?}");
        assert!(
            period > 30.0 || starts.len() * 100 <= scrapes.len() * 112,
            "{} cycles for {} scrapes",
            starts.len(),
            scrapes.len()
        );
    }
}

#[test]
fn fast_scrapes_do_not_shorten_the_minimum_interval() {
    for period in [0.2, 1.0, 2.0] {
        let starts = cycle_starts(&scrapes(period, &[0.1], 1)[..300], 50.0);
        assert!(gaps(&starts).all(|gap| gap >= 1.999), "{starts:?}");
        assert!(gaps(&starts[3..]).take(15).sum::<f64>() < 15.0 * 2.5, "{starts:?}");
    }
}

#[test]
fn when_scrapes_stop_or_have_no_pattern_the_fixed_interval_returns() {
    let mut scrapes = scrapes(5.0, &[1.0], 2)[..20].to_vec();
    let is_fixed_from = |scrapes: &[f64], from: f64| {
        let starts: Vec<_> = cycle_starts(scrapes, 600.0).into_iter().filter(|&start| start > from).collect();
        starts.len() > 10 && gaps(&starts).all(|gap| (gap - 10.0).abs() < 1e-6)
    };
    assert!(is_fixed_from(&scrapes, 130.0) && !is_fixed_from(&scrapes, 50.0));
    scrapes.extend((1..12).map(|nth| 110.0 + 1.7_f64.powi(nth)));
    assert!(is_fixed_from(&scrapes, 170.0));
}
