//! A cycle and a scrape on the reference cluster, in turns with the bare protocol.

use std::time::{Duration, Instant};

use clap::Args;
use lagline_rig::{Kafka, Lagline, wait_for};

use crate::{floor, quantile, reference};

/// Cycles of each program in one round.
const CYCLES: usize = 15;
/// Until the brokers' JVMs have compiled their hot paths, whoever is measured later looks faster.
const WARM_UP_CYCLES: usize = 150;

#[derive(Args)]
pub struct Options {
    /// Another floor to measure: a program that takes HOST:PORT CYCLES and ends a line with "total 85ms" for each
    #[arg(long, value_name = "PROGRAM")]
    floor: Option<String>,
    #[arg(long, default_value_t = 3, value_parser = clap::value_parser!(u8).range(1..))]
    rounds: u8,
}

#[derive(Default)]
struct Samples {
    cycles: Vec<Duration>,
    first_cycles: Vec<Duration>,
    plugin: Vec<Duration>,
    trends: Vec<Duration>,
    first_scrapes: Vec<Duration>,
    repeat_scrapes: Vec<Duration>,
    peak_kib: u64,
    body_bytes: usize,
}

pub fn run(options: &Options) {
    let kafka = reference::start();
    eprintln!("==> Warming up the brokers");
    floor::bare_protocol(&kafka, WARM_UP_CYCLES);

    let (mut bare, mut other) = (Vec::new(), Vec::new());
    let mut start_ups = StartUps::default();
    let (mut gzip, mut plain) = (Samples::default(), Samples::default());
    for round in 1..=options.rounds {
        eprintln!("==> Round {round} of {}", options.rounds);
        bare.extend(floor::bare_protocol(&kafka, CYCLES));
        other.extend(options.floor.iter().flat_map(|program| floor::other_program(program, &kafka, CYCLES)));
        measure_start_up(&kafka, &mut start_ups);
        measure_lagline(&kafka, "gzip", &mut gzip);
        measure_lagline(&kafka, "identity", &mut plain);
    }

    let cycles = [&gzip.cycles[..], &plain.cycles].concat();
    println!("\n| Time | Median | Worst | Samples |\n|---|---|---|---|");
    print_times("Bare protocol, no output", &bare);
    print_times("--floor", &other);
    print_times("lagline's cycle, first request to published", &cycles);
    print_times("Of that, trends", &[&gzip.trends[..], &plain.trends].concat());
    print_times("Of that, the relabel plugin", &[&gzip.plugin[..], &plain.plugin].concat());
    print_times(
        "Its first cycle, which connects and refreshes every partition",
        &[&gzip.first_cycles[..], &plain.first_cycles].concat(),
    );
    for (encoding, samples) in [("gzip", &gzip), ("plain", &plain)] {
        let megabytes = samples.body_bytes as f64 / 1e6;
        print_times(&format!("First {encoding} scrape of a snapshot ({megabytes:.1} MB)"), &samples.first_scrapes);
        print_times(&format!("Each further {encoding} scrape"), &samples.repeat_scrapes);
    }
    print_times("From start until every lag in seconds is within the tolerance", &start_ups.complete);
    print_times("A cycle while probes are under way", &start_ups.cycles_beside_probes);
    println!("\nThe probes took at most {} requests.", start_ups.probes);
    for (name, floor) in [("the bare protocol", &bare), ("--floor", &other)].into_iter().filter(|it| !it.1.is_empty()) {
        println!("A cycle takes {:.2} times {name}.", median(&cycles).div_duration_f64(median(floor)));
    }
    let [gzip_peak, plain_peak] = [gzip, plain].map(|samples| samples.peak_kib as f64 * 1024.0 / 1e6);
    println!("Peak resident memory: {gzip_peak:.0} MB with gzip scrapes, {plain_peak:.0} MB with plain ones.");
}

/// One lagline from start to end, with each snapshot scraped twice.
fn measure_lagline(kafka: &Kafka, encoding: &str, samples: &mut Samples) {
    let settings = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&settings, reference::RELABEL_SETTINGS).unwrap();
    let plugin = format!("--plugin=relabel={}", settings.path().display());
    let lagline =
        Lagline::start(&[&format!("--kafka.server={}", kafka.address(1)), &plugin, "--collect.interval=1s"], &[]);

    for cycle in 0..=CYCLES {
        let logged = logged_cycle(&lagline, cycle);
        if cycle == 0 { &mut samples.first_cycles } else { &mut samples.cycles }.push(logged("total_ms="));
        samples.plugin.push(logged("plugins_ms="));
        samples.trends.push(logged("trends_ms="));
        for times in [&mut samples.first_scrapes, &mut samples.repeat_scrapes] {
            let began = Instant::now();
            samples.body_bytes = lagline.get("/metrics", &[("accept-encoding", encoding)]).body().len();
            times.push(began.elapsed());
        }
    }
    samples.peak_kib = samples.peak_kib.max(lagline.kernel_figure("VmHWM"));

    // A fast wrong answer would be no result.
    let scrape = lagline.scrape();
    let lags = scrape.all("kafka_consumergroup_lag", &[("domain", "orders")]);
    assert_eq!(lags.iter().filter(|(labels, _)| labels.contains_key("pager")).count(), reference::POSITIONS);
    assert_eq!(lags.iter().map(|&(_, lag)| lag as i64).sum::<i64>(), reference::TOTAL_LAG);
    assert!(!lagline.process.log().contains("WARN"));
}

#[derive(Default)]
struct StartUps {
    complete: Vec<Duration>,
    cycles_beside_probes: Vec<Duration>,
    probes: f64,
}

/// With default settings, and then with cycles so close together that they run beside the probes.
fn measure_start_up(kafka: &Kafka, start_ups: &mut StartUps) {
    let server = format!("--kafka.server={}", kafka.address(1));
    let began = Instant::now();
    let lagline = Lagline::start(&[&server], &[]);
    let complete = |cycle| {
        _ = logged_cycle(&lagline, cycle);
        let took = began.elapsed();
        Some((took, lagline.scrape())).filter(|(_, scrape)| scrape.one("lagline_imprecise_positions") == Some(0.0))
    };
    let (took, scrape) = (1..30).find_map(complete).expect("lag in seconds never became complete");
    assert_eq!(scrape.series["lagline_lag_seconds"].len(), scrape.series["lagline_lag_offsets"].len());
    start_ups.complete.push(took);
    start_ups.probes = start_ups.probes.max(scrape.one("lagline_probes_total").unwrap());
    drop(lagline);

    let lagline = Lagline::start(&[&server, "--collect.interval=1ms", "--time-lag.tolerance=10s"], &[]);
    start_ups.cycles_beside_probes.extend((1..=3).map(|cycle| logged_cycle(&lagline, cycle)("total_ms=")));
}

/// Waits for a cycle's line, and gives its times by field. Polling /metrics instead would take CPU from the cycle.
fn logged_cycle(lagline: &Lagline, cycle: usize) -> impl Fn(&str) -> Duration + use<> {
    let line = wait_for("a cycle", || {
        let log = lagline.process.log();
        let mut lines = log.split_inclusive('\n').filter(|line| line.contains("cycle done") && line.ends_with('\n'));
        lines.nth(cycle).map(str::to_owned)
    });
    move |field| {
        let millis: f64 = line.split(' ').find_map(|word| word.strip_prefix(field)).unwrap().parse().unwrap();
        Duration::from_secs_f64(millis / 1e3)
    }
}

fn median(times: &[Duration]) -> Duration {
    Duration::from_secs_f64(quantile(times.iter().map(Duration::as_secs_f64), 0.5))
}

fn print_times(what: &str, times: &[Duration]) {
    let Some(&worst) = times.iter().max() else { return };
    let [median, worst] = [median(times), worst].map(|time| time.as_secs_f64() * 1e3);
    println!("| {what} | {median:.1} ms | {worst:.1} ms | {} |", times.len());
}
