//! Aligning cycles to scrapes, on a simulated clock. A cycle takes 100 ms.

use std::time::Duration;

use fastrand::Rng;
use lagline_engine::collect::{Cadence, CadenceSettings, Scrape};

const CYCLE: Duration = Duration::from_millis(100);
const SETTINGS: CadenceSettings = CadenceSettings {
    interval: Duration::from_secs(10),
    min_interval: Duration::from_secs(2),
    max_interval: Duration::from_secs(30),
    samples: 4,
    tolerance: 0.1,
};

fn cycle_starts(primary_scrapes: &[f64], end: f64) -> Vec<f64> {
    cycle_starts_with(&Vec::from_iter(primary_scrapes.iter().map(|&time| (time, Scrape::Primary))), end)
}

/// The starts of the cycles until `end`, in seconds, as the scheduler would choose them.
fn cycle_starts_with(scrapes: &[(f64, Scrape)], end: f64) -> Vec<f64> {
    let mut cadence = Cadence::new(SETTINGS);
    cadence.record_cycle(CYCLE);
    let mut scrapes = scrapes.iter().map(|&(time, kind)| (Duration::from_secs_f64(time), kind)).peekable();
    let mut starts = vec![Duration::ZERO];
    let mut now = CYCLE;
    while now.as_secs_f64() < end {
        let start = cadence.next_start(*starts.last().unwrap(), now).max(now);
        if let Some((scrape, kind)) = scrapes.next_if(|&(scrape, _)| scrape < start) {
            cadence.record_scrape(kind, scrape);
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

fn plain_scrapes(period: f64, phase: f64, count: u32) -> Vec<(f64, Scrape)> {
    let mut rng = Rng::with_seed(1);
    (0..count).map(|nth| (phase + f64::from(nth) * period + rng.f64() * 0.02, Scrape::Plain)).collect()
}

/// When the snapshot that a scrape finds was taken.
fn snapshot_time(starts: &[f64], scrape: f64) -> f64 {
    *starts.iter().rfind(|&&start| start + 0.1 <= scrape).unwrap()
}

#[test]
fn with_any_regular_scraper_a_steady_rate_is_within_three_percent() {
    for period in [5.0, 7.0, 10.0, 15.0, 20.0, 30.0, 45.0, 60.0] {
        for phase in [0.5, 2.5, 4.4, 8.0] {
            let scrapes = plain_scrapes(period, phase, 100);
            let starts = cycle_starts_with(&scrapes, 100.0 * period);
            // A period that is a multiple of 5 s gives steady rates before it is learned.
            let first = if period % 5.0 != 0.0 { 5 } else { usize::from(phase > 5.0) };
            for window in scrapes[first..].windows(4) {
                let [(from, _), .., (to, _)] = *window else { unreachable!() };
                let rate = (snapshot_time(&starts, to) - snapshot_time(&starts, from)) / (to - from);
                assert!((0.97..=1.03).contains(&rate), "every {period} s from {phase}: {rate} at {to}");
            }
            assert!(gaps(&starts).all(|gap| (4.9..=10.2).contains(&gap)), "every {period} s from {phase}");
            let (last, _) = scrapes[99];
            assert!(last - snapshot_time(&starts, last) < 1.0, "every {period} s from {phase}");
        }
    }
}

#[test]
fn a_fast_or_irregular_plain_scraper_does_not_speed_cycles_up_for_long() {
    let irregular = Vec::from_iter((1..40).map(|nth| (f64::from(nth).powf(1.9), Scrape::Plain)));
    for scrapes in [plain_scrapes(1.0, 0.3, 1_000), plain_scrapes(0.05, 0.3, 20_000), irregular] {
        let starts = cycle_starts_with(&scrapes, 1_000.0);
        assert!(starts.len() < 135, "{} cycles", starts.len());
    }
}

#[test]
fn a_primary_scraper_wins_over_a_plain_one() {
    let mut scrapes = plain_scrapes(15.0, 1.0, 80);
    scrapes.extend((0..60).map(|nth| (7.0 + f64::from(nth) * 20.0, Scrape::Primary)));
    scrapes.sort_by(|left, right| left.0.total_cmp(&right.0));
    let starts = cycle_starts_with(&scrapes, 1_150.0);
    assert!(gaps(&starts[30..]).all(|gap| (gap - 20.0).abs() < 0.1), "{starts:?}");
}
