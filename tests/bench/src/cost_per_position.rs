//! Measures what lagline costs on a small cluster, and what each additional position adds.

use std::time::{Duration, Instant};

use lagline_rig::{Kafka, KafkaOptions, Lagline, demo};

use crate::bare_protocol::BareProtocol;
use crate::measure::{cycles_so_far, logged_cycle, median_ms, millis, scrape};
use crate::reference_cluster;

const FACTOR: usize = 10;
const CYCLES: usize = 20;
/// This many cycles fill each group's history.
const CYCLES_FOR_MEMORY: usize = 70;

pub fn on_the_demo_cluster() {
    let kafka = Kafka::start(KafkaOptions::default());
    let _traffic = demo::start_traffic(&kafka);
    let lagline = Lagline::start(&[&format!("--kafka.server={}", kafka.address(1)), "--collect.interval=100ms"], &[]);
    let peak = peak_megabytes(&lagline);
    let of_files = lagline.process.proc_status("RssFile") as f64 * 1024.0 / 1e6;
    println!("Peak memory on the demo cluster, without plugins: {peak:.1} MB, with {of_files:.1} MB of program files.");
}

/// Returns the peak memory after enough cycles to fill the history, with a gzip scrape of each snapshot.
fn peak_megabytes(lagline: &Lagline) -> f64 {
    for cycle in 0..CYCLES_FOR_MEMORY {
        _ = (logged_cycle(lagline, cycle), scrape(lagline, "gzip"));
    }
    lagline.process.peak_megabytes()
}

pub fn run(kafka: &Kafka) {
    println!(
        "\n| Positions | Bare protocol | lagline's cycle | Ratio | CPU a cycle | Peak memory |\n|---|---|---|---|---|---|"
    );
    let [few_cpu, few_memory] = measure(kafka, 1, Duration::from_millis(500));
    reference_cluster::add_groups(kafka, reference_cluster::GROUPS..FACTOR * reference_cluster::GROUPS);
    let [cpu, memory] = measure(kafka, FACTOR, Duration::from_millis(1_500));
    let added = ((FACTOR - 1) * reference_cluster::POSITIONS) as f64;
    let micros = (cpu - few_cpu) * 1e3 / added;
    let bytes = (memory - few_memory) * 1e6 / added;
    println!("\nEach added position costs {micros:.2} µs of CPU a cycle, and {bytes:.0} bytes.");
}

fn measure(kafka: &Kafka, factor: usize, interval: Duration) -> [f64; 2] {
    let flags =
        [format!("--kafka.server={}", kafka.address(1)), format!("--collect.interval={}ms", interval.as_millis())];
    let lagline = Lagline::start(&flags, &[]);
    let memory = peak_megabytes(&lagline);
    let mut protocol = BareProtocol::connect(kafka, Kafka::address);
    let total_lag = protocol.cycle().1;
    let last = cycles_so_far(&lagline);
    _ = logged_cycle(&lagline, last);
    let before = lagline.process.cpu_time();
    let measure_both = |cycle| {
        let time = logged_cycle(&lagline, cycle)("total_ms=");
        let cpu = lagline.process.cpu_time() - before;
        (time, protocol.between_cycles(Instant::now() - time, interval).0, cpu)
    };
    let samples = Vec::from_iter((last + 1..=last + CYCLES).map(measure_both));
    let time = median_ms(samples.iter().map(|sample| sample.0));
    let bare = median_ms(samples.iter().map(|sample| sample.1));
    let cpu = millis(samples[CYCLES - 1].2) / CYCLES as f64;
    let positions = factor * reference_cluster::POSITIONS;
    println!("| {positions} | {bare:.0} ms | {time:.0} ms | {:.2} | {cpu:.0} ms | {memory:.0} MB |", time / bare);

    let lags = lagline.scrape().series.remove("kafka_consumergroup_lag").unwrap();
    assert_eq!((lags.len(), lags.values().sum::<f64>() as i64), (positions, total_lag));
    [cpu, memory]
}
