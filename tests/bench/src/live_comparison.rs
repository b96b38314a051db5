//! Measures lagline with its defaults on the live cluster: beside the peers, and with OTLP in place of scrapes.
//!
//! Every position moves between two cycles. The programs take turns within each interval, so that none waits for a core
//! because of another, and all meet the machine in the same state.

use std::path::Path;
use std::thread::sleep;
use std::time::Duration;

use lagline_rig::{Collector, DelayLine, Lagline, Process};

use crate::live_cluster::LiveCluster;
use crate::measure::{cycles_so_far, logged_cycle, median_ms, millis};
use crate::peers::{BURROW, FRANZ_GO, KAFKA_EXPORTER, KMINION, Options, Peer, fetch, unzip};
use crate::reference_cluster::{POSITIONS, TOTAL_LAG};

const INTERVAL: Duration = Duration::from_secs(10);
/// The first cycles connect, and look up the timestamps of every position.
const WARM_UP_CYCLES: usize = 4;
const CYCLES: usize = 12;
/// Lets the program before finish its background work.
const PAUSE: Duration = Duration::from_millis(700);

#[derive(Default)]
struct Samples {
    times: Vec<Duration>,
    requests: u64,
    cpu_before: Duration,
    last_scrape: Vec<u8>,
}

impl Samples {
    fn since_now(process: &Process) -> Self {
        Self { cpu_before: process.cpu_time(), ..Self::default() }
    }

    fn add_scrape(&mut self, address: &str, patience: Duration, collected_in: Duration) {
        let (time, body) = fetch(address, patience).expect("the scrape failed");
        self.times.push(collected_in + time);
        self.last_scrape = body;
    }

    /// The CPU time is all that the program used, background work included, for one collection.
    fn print(&self, round_trip: Duration, name: &str, lag_metric: &str, process: &Process) {
        let count = self.times.len() as f64;
        let (time, cpu) = (median_ms(self.times.clone()), millis(process.cpu_time() - self.cpu_before) / count);
        let text = unzip(&self.last_scrape);
        let series = text.lines().filter(|line| !line.starts_with('#'));
        let lag_lines =
            series.clone().filter(|line| line.split('{').next() == Some(lag_metric) && line.contains("service-"));
        let lags = Vec::from_iter(lag_lines.map(|line| line.rsplit(' ').next().unwrap().parse::<f64>().unwrap()));
        let are_right = lags.len() == POSITIONS && lags.iter().sum::<f64>() == TOTAL_LAG as f64;
        println!(
            "| {} ms | {name} | {time:.0} ms | {cpu:.0} ms | {:.0} MB | {:.0} | {} | {} |",
            round_trip.as_millis(),
            process.peak_megabytes(),
            self.requests as f64 / count,
            series.count(),
            if are_right {
                "Right".to_owned()
            } else {
                format!("{} of them, with a sum of {}", lags.len(), lags.iter().sum::<f64>())
            }
        );
    }
}

pub fn run(options: &Options) {
    let mut cluster = LiveCluster::start();
    println!(
        "| Round trip | Program | Time | CPU | Peak memory | Requests | Series | Lags |\n|---|---|--:|--:|--:|--:|--:|---|"
    );
    for round_trip in [0, 50].map(Duration::from_millis) {
        take_turns(&mut cluster, round_trip, options);
    }
    for (peer, program) in [(KAFKA_EXPORTER, &options.kafka_exporter), (BURROW, &options.burrow)] {
        if let Some(program) = program {
            measure_alone(&mut cluster, &peer, program, options.patience);
        }
    }
    compare_push_with_scrape(&mut cluster);
}

/// The scrapes follow the cycles, so the cycles must not follow the scrapes.
fn start_lagline(server: &str, flags: &[&str]) -> Lagline {
    Lagline::start(&[&[&format!("--kafka.server={server}"), "--no-collect.align"], flags].concat(), &[])
}

fn requests(line: &DelayLine) -> u64 {
    line.counts()[0]
}

fn take_turns(cluster: &mut LiveCluster, round_trip: Duration, options: &Options) {
    let line = cluster.kafka.tap.delay_all(round_trip);
    let server = cluster.kafka.tap.address(1).to_owned();
    let mut peers = Vec::new();
    for (peer, program) in [(FRANZ_GO, &options.franz_go), (KMINION, &options.kminion)] {
        if let Some(program) = program {
            let (process, address) = peer.start(program, &server);
            peers.push((peer, process, address, Samples::default()));
        }
    }
    let lagline = start_lagline(&server, &[]);
    let mut own = Samples::default();
    let mut requests_before = 0;
    let mut cycle_times = Vec::new();
    _ = logged_cycle(&lagline, 1);
    for turn in 0..WARM_UP_CYCLES + CYCLES {
        if turn == WARM_UP_CYCLES {
            (own, requests_before, cycle_times) = (Samples::since_now(&lagline.process), requests(&line), Vec::new());
            for (_, process, _, samples) in &mut peers {
                *samples = Samples::since_now(process);
            }
        }
        let collected_in = logged_cycle(&lagline, cycles_so_far(&lagline))("total_ms=");
        own.add_scrape(&lagline.address, INTERVAL, collected_in);
        cycle_times.push(collected_in);
        for (_, _, address, samples) in &mut peers {
            sleep(PAUSE);
            let before = requests(&line);
            samples.add_scrape(address, options.patience, Duration::ZERO);
            samples.requests += requests(&line) - before;
        }
        cluster.advance();
    }
    own.requests = requests(&line) - requests_before - peers.iter().map(|(.., samples)| samples.requests).sum::<u64>();
    own.print(round_trip, "lagline", KAFKA_EXPORTER.lag.0, &lagline.process);
    println!("| {} ms | Of that, the cycle | {:.0} ms | | | | | |", round_trip.as_millis(), median_ms(cycle_times));
    for (peer, process, _, samples) in &peers {
        samples.print(round_trip, peer.name, peer.lag.0, process);
    }
}

/// For a peer that is too slow to take turns, which is measured once, or that polls in the background.
fn measure_alone(cluster: &mut LiveCluster, peer: &Peer, program: &Path, patience: Duration) {
    let line = cluster.kafka.tap.delay_all(Duration::ZERO);
    let (process, address) = peer.start(program, cluster.kafka.tap.address(1));
    let (warm_up, turns) = if peer.name == BURROW.name { (2, 6) } else { (0, 1) };
    let mut samples = Samples::default();
    let mut requests_before = 0;
    for turn in 0..warm_up + turns {
        if turn == warm_up {
            (samples, requests_before) = (Samples::since_now(&process), requests(&line));
        }
        cluster.advance();
        sleep(if turns > 1 { INTERVAL } else { PAUSE });
        samples.add_scrape(&address, patience, Duration::ZERO);
    }
    samples.requests = requests(&line) - requests_before;
    samples.print(Duration::ZERO, peer.name, peer.lag.0, &process);
}

/// The two laglines run half an interval apart.
fn compare_push_with_scrape(cluster: &mut LiveCluster) {
    let collector = Collector::discarding();
    let server = cluster.kafka.address(1).to_owned();
    let scraped = start_lagline(&server, &[]);
    sleep(INTERVAL / 2);
    let pushing = start_lagline(&server, &[&format!("--otlp.endpoint=http://{}", collector.address("http/protobuf"))]);
    let mut before = [Duration::ZERO; 2];
    let cpu_times = || [&scraped, &pushing].map(|lagline| lagline.process.cpu_time());
    for turn in 0..WARM_UP_CYCLES + CYCLES {
        if turn == WARM_UP_CYCLES {
            before = cpu_times();
        }
        _ = logged_cycle(&scraped, cycles_so_far(&scraped));
        fetch(&scraped.address, INTERVAL).unwrap();
        cluster.advance();
    }
    let after = cpu_times();
    let [scrape, push] = [0, 1].map(|index| millis(after[index] - before[index]) / CYCLES as f64);
    let counters = pushing.scrape();
    assert!(
        counters.one("lagline_otlp_pushes_total") >= Some(CYCLES as f64)
            && counters.one("lagline_otlp_failures_total") == Some(0.0)
    );
    println!(
        "\nA cycle takes {scrape:.0} ms of CPU with a gzip scrape, and {push:.0} ms with an OTLP push: {:.2} times as much.",
        push / scrape
    );
}
