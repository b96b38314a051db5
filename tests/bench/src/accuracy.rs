//! Measures the error of lag in seconds at the second cycle after a start, on a week of backlog with known timestamps.

use fastrand::Rng;
use lagline_rig::backlog::{Reader, SHAPES, WEEK_MS, unix_ms};
use lagline_rig::traffic::Producer;
use lagline_rig::{Kafka, KafkaOptions, Lagline};

use crate::irregular_logs;
use crate::measure::quantile;

const PARTITIONS: i32 = 20;
const GROUPS: usize = 5;
/// The baselines are given a history that lagline does not have: kafka-lag-exporter's 60 polls, 30 s apart.
const POLLS: i64 = 60;
const POLL_MS: i64 = 30_000;

struct Position {
    topic: String,
    partition: i32,
    group: String,
    /// The timestamp of the record at the committed offset, as read from Kafka.
    timestamp: i64,
    /// Each baseline's lag at the time of writing, in milliseconds, if it has one.
    baselines: [Option<f64>; 2],
}

pub fn run() {
    eprintln!("==> Writing a week of records to {} partitions", PARTITIONS * 3);
    let kafka = Kafka::start(KafkaOptions {
        brokers: 3,
        properties: "log.retention.ms=-1\nlog.cleaner.backoff.ms=200",
        ..KafkaOptions::default()
    });
    let written_at = unix_ms();
    let positions = write_backlog(&kafka, written_at);

    let server = format!("--kafka.server={}", kafka.address(1));
    // Neither topic configs nor records are read, as when the principal has only Describe ACLs. That case needs more timestamp lookups.
    let arguments = [&server, "--metrics.detail=partition", "--metrics.names=lagline,koffset"];
    let only_describe = ["--topic-settings.interval=0", "--no-kafka.read-records"];
    let lagline = Lagline::start(&[&arguments[..], &only_describe].concat(), &[]);
    let scrape = lagline.scrape_until("the second cycle", |scrape| scrape.one("lagline_cycles_total") >= Some(2.0));
    assert_eq!(scrape.one("lagline_cycles_total"), Some(2.0));
    let now = scrape.one("koffset_refreshed_ts").unwrap();

    let mut errors = [const { Vec::new() }; 3];
    let mut inside = 0;
    for Position { topic, partition, group, timestamp, baselines } in &positions {
        let labels = [("consumergroup", &**group), ("topic", topic), ("partition", &partition.to_string())];
        let truth = now - *timestamp as f64 / 1e3;
        if let Some(lag) = scrape.get("lagline_partition_lag_seconds", &labels) {
            errors[0].push((lag - truth).abs() / truth);
            inside += usize::from(
                (lag - truth).abs() <= scrape.get("lagline_partition_lag_uncertainty_seconds", &labels).unwrap() + 0.01,
            );
        }
        let truth = (written_at - timestamp) as f64;
        for (errors, lag) in errors[1..].iter_mut().zip(baselines) {
            errors.extend(lag.map(|lag| (lag - truth).abs() / truth));
        }
    }

    println!(
        "\n| Error, as a share of the true lag | Median | 99th percentile | Worst | Answers |\n|---|---|---|---|---|"
    );
    for (name, errors) in
        ["lagline", "Linear extrapolation from polled history", "Lag divided by produce rate"].iter().zip(errors)
    {
        let [median, high, worst] = [0.5, 0.99, 1.0].map(|share| 100.0 * quantile(errors.iter().copied(), share));
        println!("| {name} | {median:.3}% | {high:.2}% | {worst:.2}% | {} of {} |", errors.len(), positions.len());
    }
    let [imprecise, lookups] =
        ["lagline_imprecise_positions", "lagline_probes_total"].map(|name| scrape.one(name).unwrap());
    println!(
        "\nThe truth is inside {inside} brackets, and {imprecise} are wider than the tolerance. The timestamp lookups took {lookups} requests."
    );
    drop(lagline);
    irregular_logs::run(&kafka, &arguments);
}

fn write_backlog(kafka: &Kafka, now: i64) -> Vec<Position> {
    let mut admin = kafka.admin();
    let mut rng = Rng::with_seed(1);
    let mut positions = Vec::new();
    let producer = Producer::new(kafka.address(1));
    let reader = Reader::new(kafka.address(1));
    for shape in SHAPES {
        let topic = format!("{shape:?}");
        admin.create_topics(&[&topic], PARTITIONS);
        for partition in 0..PARTITIONS {
            let timestamps = shape.timestamps(now, &mut rng);
            producer.send_with_timestamps(&topic, partition, &timestamps);
            for group in (0..GROUPS).map(|number| format!("group-{number}")) {
                // The lags range from a minute to a week, spread evenly on a logarithmic scale.
                let age = 60_000.0 * (WEEK_MS as f64 / 60_000.0).powf(rng.f64());
                let commit = end_at(&timestamps, now - age as i64).max(1) - 1;
                admin.commit_on(&group, &topic, [(partition, commit)]);
                let timestamp = reader.first_from(&topic, partition, commit).1.unwrap();
                let baselines = [extrapolated(&timestamps, commit, now), by_produce_rate(&timestamps, commit, now)];
                positions.push(Position { topic: topic.clone(), partition, group, timestamp, baselines });
            }
        }
    }
    positions
}

fn end_at(timestamps: &[i64], time: i64) -> i64 {
    timestamps.partition_point(|&timestamp| timestamp <= time) as i64
}

/// Interpolates between the two polls around the commit, or extends the line through the oldest and the newest.
fn extrapolated(timestamps: &[i64], commit: i64, now: i64) -> Option<f64> {
    let polls: Vec<_> =
        (0..POLLS).rev().map(|ago| now - ago * POLL_MS).map(|time| (end_at(timestamps, time), time)).collect();
    let around = polls.windows(2).find(|pair| pair[0].0 <= commit && commit < pair[1].0).map(|pair| (pair[0], pair[1]));
    let ((low, earlier), (high, later)) = around.unwrap_or((polls[0], polls[polls.len() - 1]));
    (high > low).then(|| (now - later) as f64 + (high - commit) as f64 * (later - earlier) as f64 / (high - low) as f64)
}

/// Estimates the lag in milliseconds from the produce rate over the last five minutes.
fn by_produce_rate(timestamps: &[i64], commit: i64, now: i64) -> Option<f64> {
    let window = 10 * POLL_MS;
    let end = end_at(timestamps, now);
    let produced = end - end_at(timestamps, now - window);
    (produced > 0).then(|| (end - commit) as f64 * window as f64 / produced as f64)
}
