//! Checks that the truth is inside every bracket on logs whose timestamps or offsets are irregular.

use fastrand::Rng;
use lagline_rig::backlog::{HOUR_MS, Reader, unix_ms};
use lagline_rig::traffic::Producer;
use lagline_rig::{Kafka, Lagline, wait_until};

use crate::measure::quantile;

const GROUPS: usize = 40;
/// A log is written in this many runs of records, each from one producer and in batches of its own.
const RUNS: i64 = 60;
const RECORDS_IN_A_RUN: i64 = 20;
const RECORD_GAP_MS: i64 = 10_000;
const TOPICS: [&str; 4] = ["transactions", "compaction", "skewed-clocks", "replayed-timestamps"];

/// lagline has its default settings and all ACLs. `arguments` name the broker and the metrics.
pub fn run(kafka: &Kafka, arguments: &[&str]) {
    eprintln!("==> Writing irregular logs");
    let mut rng = Rng::with_seed(2);
    let mut admin = kafka.admin();
    let reader = Reader::new(kafka.address(1));
    let mut truths = Vec::new();
    for topic in TOPICS {
        let compacted = [("cleanup.policy", "compact"), ("segment.ms", "1"), ("min.cleanable.dirty.ratio", "0.01")];
        admin.create_configured_topic(topic, 1, if topic == "compaction" { &compacted } else { &[] });
        let last_record = write_log(kafka, topic, &mut rng);
        if topic == "compaction" {
            wait_until("compaction", || reader.first_from(topic, 0, 0).0 >= last_record - 200);
        }
        for number in 0..GROUPS {
            let group = format!("irregular-{topic}-{number}");
            let commit = rng.i64(0..=last_record);
            admin.commit(&group, topic, &[commit]);
            truths.push((topic, group, reader.first_from(topic, 0, commit).1.unwrap()));
        }
    }

    let lagline = Lagline::start(&[arguments, &["--group.filter=^irregular-"]].concat(), &[]);
    let scrape = lagline.scrape_until("the third cycle", |scrape| scrape.one("lagline_cycles_total") >= Some(3.0));
    let now = scrape.one("koffset_refreshed_ts").unwrap();
    println!(
        "\n| Log | Truth inside the bracket | Median error | Worst error | Median bracket |\n|---|---|---|---|---|"
    );
    for of_one_topic in truths.chunk_by(|left, right| left.0 == right.0) {
        let (mut errors, mut widths, mut inside) = (Vec::new(), Vec::new(), 0);
        for (_, group, timestamp) in of_one_topic {
            let truth = now - *timestamp as f64 / 1e3;
            let error = (scrape.of_group("lagline_lag_seconds", group).unwrap() - truth).abs();
            let width = scrape.of_group("lagline_lag_uncertainty_seconds", group).unwrap();
            // The metric that gives the cycle's time is up to a cycle's length off.
            inside += usize::from(error <= width + 0.1);
            errors.push(100.0 * error / truth);
            widths.push(100.0 * width / truth);
        }
        let [median, worst] = [0.5, 1.0].map(|share| quantile(errors.iter().copied(), share));
        let topic = of_one_topic[0].0;
        println!("| {topic} | {inside} of {GROUPS} | {median:.2}% | {worst:.2}% | {:.2}% |", quantile(widths, 0.5));
    }
}

/// Returns the offset of the last record, which is never aborted or compacted away.
fn write_log(kafka: &Kafka, topic: &str, rng: &mut Rng) -> i64 {
    let broker = kafka.address(1);
    let first_timestamp = unix_ms() - 5 * HOUR_MS;
    let producer = Producer::new(broker);
    for run in 0..RUNS {
        let shift = match topic {
            "skewed-clocks" if run % 3 == 1 => rng.i64(-HOUR_MS..HOUR_MS),
            "replayed-timestamps" if (30..50).contains(&run) => -48 * HOUR_MS,
            _ => 0,
        };
        let numbers = run * RECORDS_IN_A_RUN..(run + 1) * RECORDS_IN_A_RUN;
        let timestamps = Vec::from_iter(numbers.map(|number| first_timestamp + shift + number * RECORD_GAP_MS));
        match topic {
            "transactions" => {
                let transaction = Producer::in_transaction(broker, topic);
                transaction.send_with_timestamps(topic, 0, &timestamps);
                if run % 3 == 1 { transaction.abort() } else { transaction.commit() }
            }
            "compaction" => {
                for timestamp in timestamps {
                    producer.send_keyed(topic, &rng.u8(..20).to_string(), timestamp);
                }
            }
            _ => producer.send_with_timestamps(topic, 0, &timestamps),
        }
    }
    let markers = if topic == "transactions" { RUNS - 1 } else { 0 };
    RUNS * RECORDS_IN_A_RUN + markers - 1
}
