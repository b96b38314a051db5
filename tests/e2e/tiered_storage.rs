//! Tests lag in seconds on a broker with tiered storage, which timestamp lookups must not harm. `TIERED_STARTS` gives a
//! longer run.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use kafka_protocol::messages::{ApiKey, FetchRequest, ListOffsetsRequest};
use lagline_rig::backlog::{HOUR_MS, unix_ms};
use lagline_rig::tap::Action;
use lagline_rig::traffic::Producer;
use lagline_rig::{Kafka, KafkaOptions, Lagline, Scrape, number_from, wait_until};

use crate::Case;
use crate::secured_broker::CLIENTS;
use crate::time_lag::{DETAILED, assert_precise, figures};

const EARLIEST_LOCAL: i64 = -4;
const REMOTE: (&str, &str) = ("remote.storage.enable", "true");
const RECORDS: i64 = 2_000;
const COMMIT: i64 = 1_500;
/// Each topic has a group of the same name. All of `tiered-cold` but its last segment is in the remote tier alone.
const TOPICS: [(&str, i32); 3] = [("tiered", 400), ("tiered-cold", 4), ("tiered-not", 20)];

/// Returns the timestamp of a record. There is a record every 10 s, up to a minute before `now`.
fn timestamp_at(offset: i64, now: i64) -> i64 {
    now - 60_000 - (RECORDS - offset) * 10_000
}

fn fill(case: &mut Case, now: i64) {
    let segment_ms = HOUR_MS.to_string();
    let configs = [&[REMOTE][..], &[REMOTE, ("segment.ms", &segment_ms), ("local.retention.ms", "1000")], &[]];
    let producer = Producer::with(&case.direct, &[("compression.codec", "gzip"), ("batch.num.messages", "100")]);
    let timestamps = Vec::from_iter((0..RECORDS).map(|offset| timestamp_at(offset, now)));
    for ((topic, partitions), configs) in TOPICS.into_iter().zip(configs) {
        case.admin.create_configured_topic(topic, partitions, configs);
        for partition in 0..partitions {
            producer.send_with_timestamps(topic, partition, &timestamps);
        }
        case.admin.commit(&format!("{topic}-g"), topic, &vec![COMMIT; partitions as usize]);
    }
    wait_until("the records at the commits to leave the local disk", || {
        case.admin.list_offsets("tiered-cold", 4, EARLIEST_LOCAL).iter().all(|&first_local| first_local > COMMIT)
    });
}

fn start(case: &Case, arguments: &[&str]) -> Lagline {
    case.lagline(&[&DETAILED, &["--collect.interval=10s", "--kafka.timeout=15s"], arguments].concat())
}

fn assert_lag_seconds(scrape: &Scrape, (topic, partitions): (&str, i32), now: i64) {
    for partition in 0..partitions as usize {
        assert_precise(figures(scrape, &format!("{topic}-g"), partition, timestamp_at(COMMIT, now)));
    }
}

/// Records the requests that look up timestamps.
fn watch_lookups(kafka: &Kafka, client_id: &str) -> Arc<Mutex<Vec<ListOffsetsRequest>>> {
    let lookups = Arc::new(Mutex::new(Vec::new()));
    let seen = lookups.clone();
    kafka.tap.client(&format!("{client_id}-extras")).rule(move |request| {
        let seen = seen.clone();
        let record = move |request: ListOffsetsRequest| {
            if request.topics.iter().flat_map(|topic| &topic.partitions).any(|partition| partition.timestamp >= 0) {
                seen.lock().unwrap().push(request);
            }
        };
        if request.api == ApiKey::ListOffsets { Action::inspect(request, record) } else { Action::Pass }
    });
    lookups
}

fn tiered_times(request: &ListOffsetsRequest) -> Vec<i64> {
    let tiered = request.topics.iter().filter(|topic| &**topic.name != "tiered-not");
    tiered.flat_map(|topic| &topic.partitions).map(|partition| partition.timestamp).filter(|&time| time >= 0).collect()
}

#[test]
fn every_lag_gets_its_seconds_and_the_broker_logs_no_error_though_it_pauses_and_restarts() {
    let mut kafka = Kafka::start(KafkaOptions { tiered: true, ..KafkaOptions::default() });
    let mut case = Case::on(&kafka, "tiered");
    let now = unix_ms();
    fill(&mut case, now);
    let all_are_precise = |scrape: &Scrape| scrape.one("lagline_imprecise_positions") == Some(0.0);

    let lookups = watch_lookups(&kafka, "tiered");
    let scrape = start(&case, &[]).scrape_until("every lag in seconds", all_are_precise);
    for topic in TOPICS {
        assert_lag_seconds(&scrape, topic, now);
    }
    for request in lookups.lock().unwrap().iter() {
        let times = tiered_times(request);
        assert!(request.timeout_ms == i32::MAX && times.len() <= 4, "{request:?}");
        assert!(times.iter().all(|&time| time > now - 6 * HOUR_MS), "{request:?}");
    }

    // Batch headers are read on the broker's own disk only.
    let fetched_topics = Arc::new(Mutex::new(BTreeSet::new()));
    let seen = fetched_topics.clone();
    kafka.tap.client("local-extras").rule(move |request| {
        let seen = seen.clone();
        let record = move |fetch: FetchRequest| {
            seen.lock().unwrap().extend(fetch.topics.iter().map(|topic| topic.topic.to_string()))
        };
        if request.api == ApiKey::Fetch { Action::inspect(request, record) } else { Action::Pass }
    });
    start(&case, &["--kafka.client-id=local"]).scrape_until("the local headers", |scrape| {
        all_are_precise(scrape) && scrape.of_group("lagline_unchecked_partitions", "tiered-g") == Some(0.0)
    });
    assert_eq!(Vec::from_iter(fetched_topics.lock().unwrap().clone()), ["tiered", "tiered-not"]);

    // A slow remote tier does not keep a topic that is not tiered waiting. Tiered lookups have their own connection.
    let has_lag_seconds = |scrape: &Scrape, group| scrape.of_group("lagline_lag_seconds", group).is_some();
    let mut first_connection = None;
    let background = kafka.tap.client("slow-extras");
    background.rule(move |request| match request.api {
        ApiKey::ListOffsets if *first_connection.get_or_insert(request.connected_at) != request.connected_at => {
            Action::Hold
        }
        _ => Action::Pass,
    });
    let slow = start(&case, &["--kafka.client-id=slow", "--cluster-info.interval=0"]);
    let scrape = slow.scrape_until("the topic that is not tiered", |scrape| has_lag_seconds(scrape, "tiered-not-g"));
    assert!(scrape.one("lagline_cycles_total") <= Some(3.0) && !has_lag_seconds(&scrape, "tiered-g"));
    background.restore();
    drop(slow);

    let lookups = watch_lookups(&kafka, "other");
    let librdkafka = start(&case, &[CLIENTS[1], "--kafka.client-id=other"]);
    librdkafka.wait_for_log("librdkafka cannot safely look up timestamps in a tiered topic on Kafka 4");
    let scrape =
        librdkafka.scrape_until("the topic that is not tiered", |scrape| has_lag_seconds(scrape, "tiered-not-g"));
    assert_lag_seconds(&scrape, TOPICS[2], now);
    assert!(
        !has_lag_seconds(&scrape, "tiered-g")
            && lookups.lock().unwrap().iter().all(|request| tiered_times(request).is_empty())
    );
    drop(librdkafka);

    // The broker pauses while lookups are in flight, as in a long garbage collection.
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..number_from("TIERED_STARTS", 3) {
        let lookups = watch_lookups(&kafka, "tiered");
        let _lagline = start(&case, &["--group.filter=^tiered-g$"]);
        wait_until("the first lookup", || !lookups.lock().unwrap().is_empty());
        std::thread::sleep(Duration::from_millis(random.u64(..100)));
        kafka.broker(1).signal("STOP");
        std::thread::sleep(Duration::from_millis(2_800));
        let sent = lookups.lock().unwrap().len();
        kafka.broker(1).signal("CONT");
        wait_until("the lookups to go on", || lookups.lock().unwrap().len() > sent + 1);
    }
    Producer::new(&case.direct).send("tiered", &[1; 400]);
    assert_eq!(kafka.log().errors_caused_by("tiered"), [""; 0]);

    kafka.stop_broker(1);
    let lagline = case.lagline(&[&DETAILED[..], &["--collect.interval=1s", "--time-lag.tolerance=10s"]].concat());
    kafka.restart_broker(1);
    let has_all =
        |scrape: &Scrape| scrape.all("lagline_lag_seconds", &[]).len() == TOPICS.len() && all_are_precise(scrape);
    let scrape = lagline.scrape_until("every lag in seconds after the restart", has_all);
    for topic in TOPICS {
        assert_lag_seconds(&scrape, topic, now);
    }
    assert_eq!(kafka.log().errors_caused_by("tiered"), [""; 0]);

    // Sending all lookups at once overflows the broker's queue, which shows that the test would have found such errors.
    wait_until("an error", || {
        kafka.admin().list_offsets("tiered", 400, timestamp_at(COMMIT, now));
        !kafka.log().errors_caused_by("tiered").is_empty()
    });
}

#[test]
fn librdkafka_looks_up_timestamps_on_kafka_3_without_knowing_the_topic_configs() {
    let kafka = Kafka::start(KafkaOptions { version: "3.9.1", ..KafkaOptions::default() });
    let mut case = Case::on(&kafka, "older").topic(&[10]);
    let group = case.group("g", &[4]);
    let lagline = case.lagline(&[CLIENTS[1], "--topic-settings.interval=0"]);
    lagline.scrape_until("lag in seconds", |scrape| scrape.of_group("lagline_lag_seconds", &group).is_some());
}
