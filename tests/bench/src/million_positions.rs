//! Measures a million positions on scripted brokers. Every position moves in every cycle.

use std::time::{Duration, Instant};

use clap::Args;
use lagline_rig::scripted::{Log, Scripted, Shape};
use lagline_rig::{Collector, Lagline, wait_until};

use crate::measure::{cycles_alone, cycles_so_far, logged_cycle, millis, scrape};

const CYCLES: usize = 4;
/// Enough to hold a save of the state.
const PUSHED_CYCLES: usize = 7;

#[derive(Args)]
pub struct Options {
    #[arg(long, default_value_t = 100)]
    brokers: usize,
    #[arg(long, default_value_t = 1_000)]
    topics: usize,
    /// Partitions in each topic
    #[arg(long, default_value_t = 50)]
    partitions: usize,
    /// Groups, each of which reads two topics
    #[arg(long, default_value_t = 10_000)]
    groups: usize,
    #[arg(long, default_value = "10s", value_parser = humantime::parse_duration)]
    interval: Duration,
}

pub fn run(&Options { brokers, topics, partitions, groups, interval }: &Options) {
    let shape = Shape { brokers, topics, partitions, groups };
    let cluster = Scripted::start(shape);
    let flags = [
        format!("--kafka.server={}", cluster.address()),
        format!("--collect.interval={interval:?}"),
        "--kafka.timeout=1m".to_owned(),
        // The scrapes follow the cycles, so the cycles must not follow the scrapes.
        "--no-collect.align".to_owned(),
    ];

    let lagline = Lagline::start(&flags, &[]);
    // After 40 s lagline has seen every unread record arrive, and sends no more timestamp lookups.
    let settled = 1 + (40.0 / interval.as_secs_f64()) as usize;
    let scrapes = Vec::from_iter((0..settled).map(|cycle| (logged_cycle(&lagline, cycle), scrape(&lagline, "gzip")).1));
    let [time, cpu] = cycles_alone(&lagline, cycles_so_far(&lagline) + 1, CYCLES);
    let (scrape_time, size) = scrapes[settled - 1];
    println!("{} positions: a cycle takes {time:.0} ms, and {cpu:.0} ms of CPU.", shape.positions());
    println!("A first gzip scrape takes {:.0} ms for {:.0} MB.", millis(scrape_time), size as f64 / 1e6);
    println!("Peak memory with a scrape of each snapshot: {:.0} MB.", lagline.process.peak_megabytes());
    let group = format!("service-{:05}", groups - 1);
    let (_, last) = lagline.api(&format!("groups/{group}"));
    let own_topics = [0, 1].map(|nth| ((2 * (groups - 1) + nth) % topics).to_string());
    let logs = own_topics.iter().flat_map(|topic| (0..partitions as i32).map(|number| Log::of(topic, number)));
    assert!(last["lag"].as_i64() >= Some(logs.map(|log| log.lag_of(&group)).sum()) && last["lag_seconds"].is_f64());
    drop(lagline);

    measure_pushes(&flags, settled);
    count_pushed_points(&flags, shape.positions());
}

/// Almost every Prometheus series is excluded, so that polling the push counters renders no snapshot.
fn start_pushing(flags: &[String], collector: &Collector, more: &[&str]) -> Lagline {
    let target = format!("--otlp.endpoint=http://{}", collector.address("http/protobuf"));
    let own = [&target, "--metrics.names=kminion", "--metrics.exclude=^kminion", "--sizes.interval=0"];
    let all = Vec::from_iter(flags.iter().map(String::as_str).chain(own).chain(more.iter().copied()));
    Lagline::start(&all, &[("OTEL_METRIC_EXPORT_TIMEOUT", "170000")])
}

fn otlp_count(lagline: &Lagline, what: &str) -> f64 {
    lagline.scrape().one(&format!("lagline_otlp_{what}_total")).unwrap_or(0.0)
}

fn measure_pushes(flags: &[String], settled: usize) {
    let collector = Collector::discarding();
    let lagline = start_pushing(flags, &collector, &[]);
    _ = logged_cycle(&lagline, settled);
    let cpu_before = lagline.process.cpu_time();
    let mut delivery_times = Vec::new();
    for cycle in settled..settled + PUSHED_CYCLES {
        let collected_in = logged_cycle(&lagline, cycle)("total_ms=");
        let (published, pushes) = (Instant::now(), otlp_count(&lagline, "pushes"));
        while otlp_count(&lagline, "pushes") == pushes {
            std::thread::sleep(Duration::from_millis(200));
        }
        delivery_times.push(collected_in + published.elapsed());
    }
    _ = logged_cycle(&lagline, settled + PUSHED_CYCLES);
    let cpu = millis(lagline.process.cpu_time() - cpu_before) / PUSHED_CYCLES as f64;
    assert_eq!([otlp_count(&lagline, "failures"), otlp_count(&lagline, "rejected_points")], [0.0; 2]);
    println!(
        "With OTLP instead, the last point arrives at most {:.1?} after its cycle began. A cycle and its push take {cpu:.0} ms of CPU, with a peak of {:.0} MB.",
        delivery_times.iter().max().unwrap(),
        lagline.process.peak_megabytes()
    );
}

/// This Collector writes JSON, which is too slow for every cycle.
fn count_pushed_points(flags: &[String], positions: usize) {
    let mut collector = Collector::start(Default::default());
    let lagline = start_pushing(flags, &collector, &["--otlp.interval=1h"]);
    wait_until("the push", || otlp_count(&lagline, "pushes") == 1.0);
    assert_eq!(otlp_count(&lagline, "failures"), 0.0);
    let [all, lags] = collector.count_points("kafka.consumer_group.lag");
    println!("A push has {all} points, {lags} of them lags.");
    assert_eq!(lags, positions);
}
