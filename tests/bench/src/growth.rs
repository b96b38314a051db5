//! What lagline costs on a small cluster, and what each further position adds.

use std::time::{Duration, Instant};

use lagline_rig::{Kafka, KafkaOptions, Lagline, demo};

use crate::floor::BareProtocol;
use crate::measure::{cycles_so_far, logged_cycle, median_ms, millis, scrape};
use crate::reference;

const FACTOR: usize = 10;
const CYCLES: usize = 20;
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
    let [few_cpu, few_memory] = measure(kafka, 1, Duration::from_millis(500));
    reference::add_groups(kafka, reference::GROUPS..FACTOR * reference::GROUPS);
    let [cpu, memory] = measure(kafka, FACTOR, Duration::from_millis(1_500));
    let added = ((FACTOR - 1) * reference::POSITIONS) as f64;
    let (micros, bytes) = ((cpu - few_cpu) * 1e3 / added, (memory - few_memory) * 1e6 / added);
    println!("\nEach added position costs {micros:.2} µs of CPU a cycle, and {bytes:.0} bytes.");
}

fn measure(kafka: &Kafka, factor: usize, interval: Duration) -> [f64; 2] {
    let flags =
        [format!("--kafka.server={}", kafka.address(1)), format!("--collect.interval={}ms", interval.as_millis())];
    let lagline = Lagline::start(&flags, &[]);
    let (memory, mut protocol) = (peak_megabytes(&lagline), BareProtocol::connect(kafka, Kafka::address));
    let (total_lag, last) = (protocol.cycle().1, cycles_so_far(&lagline));
    let before = (logged_cycle(&lagline, last), lagline.process.cpu_time()).1;
    let in_turns = |cycle| {
        let time = logged_cycle(&lagline, cycle)("total_ms=");
        let cpu = lagline.process.cpu_time() - before;
        (time, protocol.between_cycles(Instant::now() - time, interval).0, cpu)
    };
    let samples = Vec::from_iter((last + 1..=last + CYCLES).map(in_turns));
    let (time, bare) = (median_ms(samples.iter().map(|it| it.0)), median_ms(samples.iter().map(|it| it.1)));
    let cpu = millis(samples[CYCLES - 1].2) / CYCLES as f64;
    let positions = factor * reference::POSITIONS;
    println!("| {positions} | {bare:.0} ms | {time:.0} ms | {:.2} | {cpu:.0} ms | {memory:.0} MB |", time / bare);

    let lags = lagline.scrape().series.remove("kafka_consumergroup_lag").unwrap();
    assert_eq!((lags.len(), lags.values().sum::<f64>() as i64), (positions, total_lag));
    [cpu, memory]
}
