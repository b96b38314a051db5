//! How long a start takes until every lag in seconds is within the tolerance.

use std::time::{Duration, Instant};

use lagline_rig::{Kafka, Lagline};

use crate::measure::logged_cycle;

const STARTS: usize = 3;
const MAX_CYCLES: usize = 60;

/// Without topics' configs, lagline treats every topic as tiered, just as when DescribeConfigs is denied.
const CASES: [(&str, &[&str]); 2] = [("Read", &[]), ("Not read", &["--topic-settings.interval=0"])];

pub fn run(kafka: &Kafka) {
    println!("\n| Round trip | Topics' configs | Time | Cycles | Lookup requests |\n|---|---|---|---|---|");
    for round_trip in [0, 10].map(Duration::from_millis) {
        kafka.tap.delay_all(round_trip);
        for (configs, flags) in CASES {
            let mut starts = [(); STARTS].map(|()| start(kafka, flags));
            starts.sort_unstable();
            let (time, cycles, requests) = starts[STARTS / 2];
            let (round_trip, time) = (round_trip.as_millis(), time.as_secs_f64());
            println!("| {round_trip} ms | {configs} | {time:.1} s | {cycles} | {requests} |");
        }
    }
}

/// The time, the cycles and the lookup requests that it took.
fn start(kafka: &Kafka, flags: &[&str]) -> (Duration, usize, u64) {
    let (server, began) = (format!("--kafka.server={}", kafka.tap.address(1)), Instant::now());
    let lagline = Lagline::start(&[&[&*server], flags].concat(), &[]);
    let complete = |cycle| {
        _ = logged_cycle(&lagline, cycle);
        let (time, scrape) = (began.elapsed(), lagline.scrape());
        let requests = scrape.one("lagline_probes_total")? as u64;
        (scrape.one("lagline_imprecise_positions")? == 0.0).then_some((time, cycle + 1, requests))
    };
    (1..MAX_CYCLES).find_map(complete).expect("lag in seconds never became complete")
}
