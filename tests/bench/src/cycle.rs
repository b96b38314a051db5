//! Measures a cycle on the reference cluster, alternating with the bare protocol.

use std::time::{Duration, Instant};

use lagline_rig::{Kafka, Lagline};

use crate::bare_protocol::BareProtocol;
use crate::measure::{logged_cycle, median_ms, millis, scrape};
use crate::reference_cluster;

const ROUNDS: usize = 2;
const INTERVAL: Duration = Duration::from_secs(1);
/// The number of cycles that each program runs in one round.
const CYCLES: usize = 20;

#[derive(Default)]
struct Samples {
    bare: Vec<Duration>,
    cycles: Vec<Duration>,
    first_cycles: Vec<Duration>,
    trends: Vec<Duration>,
    first_scrapes: Vec<Duration>,
    peak_megabytes: f64,
}

pub fn run(kafka: &Kafka) {
    let settings = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&settings, reference_cluster::RELABEL_SETTINGS).unwrap();
    let relabel = format!("--plugin=relabel={}", settings.path().display());
    let [mut usual, mut relabelled] = [(); 2].map(|()| Samples::default());
    for _ in 0..ROUNDS {
        measure(kafka, &[], &mut usual);
        measure(kafka, &[&relabel], &mut relabelled);
    }

    println!("\n| Time | Median | Worst | Samples |\n|---|---|---|---|");
    print_times("Bare protocol, no output", &usual.bare);
    print_times("lagline's cycle, first request to published", &usual.cycles);
    print_times("Of that, trends", &usual.trends);
    print_times("With `relabel` labelling every group and topic", &relabelled.cycles);
    print_times("Its first cycle, which connects and refreshes every partition", &usual.first_cycles);
    print_times("First gzip scrape of a snapshot", &usual.first_scrapes);
    println!("\nA cycle takes {:.2} times the bare protocol.", median_ms(usual.cycles) / median_ms(usual.bare));
    println!("Peak memory: {:.0} MB, and {:.0} MB with the plugin.", usual.peak_megabytes, relabelled.peak_megabytes);
}

/// Runs one lagline from start to end, and scrapes each snapshot.
fn measure(kafka: &Kafka, flags: &[&str], samples: &mut Samples) {
    let server = format!("--kafka.server={}", kafka.address(1));
    let lagline = Lagline::start(&[&[&*server, &format!("--collect.interval={INTERVAL:?}")], flags].concat(), &[]);
    let mut bare = BareProtocol::connect(kafka, Kafka::address);
    for cycle in 0..=CYCLES {
        let logged = logged_cycle(&lagline, cycle);
        let began = Instant::now() - logged("total_ms=");
        if cycle == 0 { &mut samples.first_cycles } else { &mut samples.cycles }.push(logged("total_ms="));
        samples.trends.push(logged("trends_ms="));
        samples.first_scrapes.push(scrape(&lagline, "gzip").0);
        // lagline's second cycle starts without waiting for the interval, so there is no gap to measure in before it.
        samples.bare.extend((cycle > 0).then(|| bare.between_cycles(began, INTERVAL).0));
    }
    samples.peak_megabytes = samples.peak_megabytes.max(lagline.process.peak_megabytes());

    // The timings count only if the lags are correct.
    let scrape = lagline.scrape();
    let lags = scrape.all("kafka_consumergroup_lag", &[]);
    assert!(
        lags.len() == reference_cluster::POSITIONS
            && lags.iter().all(|(labels, _)| labels.contains_key("pager") != flags.is_empty())
    );
    assert_eq!(lags.iter().map(|&(_, lag)| lag as i64).sum::<i64>(), reference_cluster::TOTAL_LAG);
    assert!(!lagline.process.log().contains("WARN"));
}

fn print_times(what: &str, times: &[Duration]) {
    let worst = millis(*times.iter().max().unwrap());
    println!("| {what} | {:.1} ms | {worst:.1} ms | {} |", median_ms(times.iter().copied()), times.len());
}
