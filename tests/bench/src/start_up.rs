//! Measures the time from a start until every lag in seconds is within the tolerance.

use std::time::{Duration, Instant};

use lagline_rig::backlog::{HOUR_MS, unix_ms};
use lagline_rig::traffic::Producer;
use lagline_rig::{Kafka, KafkaOptions, Lagline};

use crate::measure::logged_cycle;

const TOPICS: usize = 250;
const PARTITIONS: usize = 12;
/// The number of records on each partition. They are spread evenly over the last two hours.
const RECORDS: i64 = 240;
const STARTS: usize = 3;
const MAX_CYCLES: usize = 60;

/// Without topics' configs, lagline treats every topic as tiered, just as when DescribeConfigs is denied.
const CASES: [(&str, &[&str]); 2] = [("Read", &[]), ("Not read", &["--topic-settings.interval=0"])];

pub fn run() {
    let kafka = &cluster_with_backlog();
    println!("\n| Round trip | Topics' configs | Time | Cycles | Lookup requests |\n|---|---|---|---|---|");
    for round_trip in [0, 10].map(Duration::from_millis) {
        kafka.tap.delay_all(round_trip);
        for (configs, flags) in CASES {
            let mut starts = [(); STARTS].map(|()| start(kafka, flags));
            starts.sort_unstable();
            let (time, cycles, requests) = starts[STARTS / 2];
            let round_trip = round_trip.as_millis();
            let time = time.as_secs_f64();
            println!("| {round_trip} ms | {configs} | {time:.1} s | {cycles} | {requests} |");
        }
    }
}

/// Each topic has a group that is an hour behind on every partition.
fn cluster_with_backlog() -> Kafka {
    eprintln!("==> Writing two hours of records to {} partitions", TOPICS * PARTITIONS);
    let kafka = Kafka::start(KafkaOptions { brokers: 3, full_speed: true, ..KafkaOptions::default() });
    let mut admin = kafka.admin();
    let producer = Producer::new(kafka.address(1));
    let now = unix_ms();
    let timestamps = Vec::from_iter((0..RECORDS).map(|offset| now - 2 * HOUR_MS * (RECORDS - offset) / RECORDS));
    let topics = Vec::from_iter((0..TOPICS).map(|number| format!("topic-{number}")));
    admin.create_topics(&Vec::from_iter(topics.iter().map(String::as_str)), PARTITIONS as i32);
    for topic in &topics {
        for partition in 0..PARTITIONS {
            producer.send_with_timestamps(topic, partition as i32, &timestamps);
        }
        admin.commit(topic, topic, &[RECORDS / 2; PARTITIONS]);
    }
    kafka
}

/// Starts lagline, and returns the time, cycles and timestamp lookup requests until every lag in seconds is precise.
fn start(kafka: &Kafka, flags: &[&str]) -> (Duration, usize, u64) {
    let server = format!("--kafka.server={}", kafka.tap.address(1));
    let began = Instant::now();
    let lagline = Lagline::start(&[&[&*server], flags].concat(), &[]);
    let complete = |cycle| {
        _ = logged_cycle(&lagline, cycle);
        let time = began.elapsed();
        let scrape = lagline.scrape();
        let requests = scrape.one("lagline_probes_total")? as u64;
        (scrape.one("lagline_imprecise_positions")? == 0.0).then_some((time, cycle + 1, requests))
    };
    (1..MAX_CYCLES).find_map(complete).expect("lag in seconds never became complete")
}
