//! What lagline costs on a small cluster, and what each further position adds.

use lagline_rig::{Kafka, KafkaOptions, Lagline, demo};

use crate::measure::{cycles_alone, cycles_so_far, logged_cycle, median_ms, scrape};
use crate::{floor, reference};

const FACTOR: usize = 10;
const CYCLES: usize = 12;
/// So many fill each group's history.
const CYCLES_FOR_MEMORY: usize = 70;

pub fn on_the_demo_cluster() {
    let kafka = Kafka::start(KafkaOptions::default());
    let _traffic = demo::start_traffic(&kafka);
    let lagline = Lagline::start(&[&format!("--kafka.server={}", kafka.address(1)), "--collect.interval=100ms"], &[]);
    let (peak, of_files) = (peak_megabytes(&lagline), lagline.process.kernel_figure("RssFile") as f64 * 1024.0 / 1e6);
    println!("Peak memory on the demo cluster, without plugins: {peak:.1} MB, with {of_files:.1} MB of program files.");
}

/// With a gzip scrape of each snapshot.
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
    let [few_cpu, few_memory] = measure(kafka, 1, "400ms");
    reference::add_groups(kafka, reference::GROUPS..FACTOR * reference::GROUPS);
    let [cpu, memory] = measure(kafka, FACTOR, "1200ms");
    let added = ((FACTOR - 1) * reference::POSITIONS) as f64;
    let (micros, bytes) = ((cpu - few_cpu) * 1e3 / added, (memory - few_memory) * 1e6 / added);
    println!("\nEach added position costs {micros:.2} µs of CPU a cycle, and {bytes:.0} bytes.");
}

fn measure(kafka: &Kafka, factor: usize, interval: &str) -> [f64; 2] {
    floor::bare_protocol(kafka, CYCLES);
    let (bare, total_lag) = floor::bare_protocol(kafka, CYCLES);
    let flags = [format!("--kafka.server={}", kafka.address(1)), format!("--collect.interval={interval}")];
    let lagline = Lagline::start(&flags, &[]);
    let (bare, memory) = (median_ms(bare), peak_megabytes(&lagline));
    let [time, cpu] = cycles_alone(&lagline, cycles_so_far(&lagline) + 1, CYCLES);
    let positions = factor * reference::POSITIONS;
    println!("| {positions} | {bare:.0} ms | {time:.0} ms | {:.2} | {cpu:.0} ms | {memory:.0} MB |", time / bare);

    let lags = lagline.scrape().series.remove("kafka_consumergroup_lag").unwrap();
    assert_eq!((lags.len(), lags.values().sum::<f64>() as i64), (positions, total_lag));
    [cpu, memory]
}
