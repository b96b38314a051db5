//! Tests that transaction markers and aborted records are no backlog, and that a waiting record is.

use std::sync::{Arc, Mutex};

use kafka_protocol::messages::{ApiKey, FetchRequest};
use lagline_rig::backlog::{HOUR_MS, unix_ms};
use lagline_rig::tap::Action;
use lagline_rig::traffic::{Pace, Producer, Protocol, consume};
use lagline_rig::{Kafka, KafkaOptions, Lagline, Security};
use serde_json::{Value, json};

use crate::acls::{AUTHORIZER, allow_only_describe_to};
use crate::lag_command::{arguments, run};
use crate::secured_broker::CLIENTS;
use crate::{Case, SHARED, firing_on, group_with_status, never_ok_until};

const SHORT_WINDOWS: [&str; 3] = ["--plugin=alert", "--status.window=2s", "--rate.window=2s"];
const CODECS: [&str; 4] = ["gzip", "snappy", "lz4", "zstd"];

/// Ends partition 0 of `topic` with a marker, partition 1 with two, and partition 2 with an aborted transaction of 500
/// records. Ten records come before those on each.
fn write_transactions(case: &Case) {
    let begin = |id: &str| Producer::in_transaction(&case.direct, &format!("{}-{id}", case.name));
    let [first, overlapping] = ["first", "overlapping"].map(begin);
    first.send(case.name, &[10, 5, 10]);
    overlapping.send(case.name, &[0, 5]);
    first.commit();
    overlapping.commit();
    let aborted = begin("aborted");
    aborted.send(case.name, &[0, 0, 500]);
    aborted.abort();
}

/// Waits until the group is caught up by every figure but its lag in offsets.
#[track_caller]
fn expect_caught_up(lagline: &Lagline, group: &str, lag: u64) {
    let figures = lagline.api_until(&format!("groups/{group}"), |group| group["lag_seconds"] == 0.0);
    let shown = ["status", "trend", "lag", "lag_uncertainty_seconds", "stalled_seconds"].map(|name| &figures[name]);
    assert_eq!(json!(shown), json!(["ok", "caught-up", lag, 0.0, 0.0]));
    lagline.api_until(&format!("scale/{group}"), |scaling| scaling["replicas"] == 0 && scaling["lag"] == 0);
}

/// Waits until a status window has passed since lagline's start, which a stopped group shows.
fn wait_for_the_window(case: &mut Case, lagline: &Lagline, partitions: usize) {
    let stopped = case.group("stopped", &vec![0; partitions]);
    group_with_status(lagline, &stopped, "stopped");
}

#[test]
fn markers_and_aborted_records_are_zero_seconds_ok_and_nothing_to_scale_for() {
    let mut case = Case::new("markers").topic(&[0; 3]);
    write_transactions(&case);
    let group = case.group("g", &[10; 3]);
    let _member = consume(&case.direct, &group, "markers", Protocol::Classic, Pace::Stuck);
    for client in CLIENTS {
        let lagline = case.lagline(&[&SHORT_WINDOWS[..], &[client]].concat());
        expect_caught_up(&lagline, &group, 1 + 2 + 502);
        wait_for_the_window(&mut case, &lagline, 3);
        expect_caught_up(&lagline, &group, 1 + 2 + 502);
        assert_eq!(firing_on(&lagline, &group), [""; 0]);
    }
    assert_eq!(run(&arguments(&case, &[&group, "--max-lag=0", "--max-seconds=1", "--wait=3m"])).0, 0);
    let joins_or_commits = [ApiKey::JoinGroup, ApiKey::ConsumerGroupHeartbeat, ApiKey::OffsetCommit];
    let requests = SHARED.tap.client("markers-extras").requests();
    assert!(requests.iter().all(|request| !joins_or_commits.contains(&request.api)));
}

#[test]
fn an_aborted_transaction_larger_than_the_budget_is_read_over_several_cycles() {
    let mut case = Case::new("aborted").topic(&[10]);
    let settings = [("transactional.id", "aborted"), ("linger.ms", "500"), ("batch.num.messages", "30000")];
    let aborted = Producer::with(&case.direct, &settings).begin();
    // Each full batch has about 750 kB.
    aborted.send("aborted", &[90_000]);
    aborted.abort();
    let group = case.group("g", &[10]);
    let fetches = Arc::new(Mutex::new(Vec::new()));
    let seen = fetches.clone();
    SHARED.tap.client("aborted-extras").rule(move |request| {
        let seen = seen.clone();
        let record = move |fetch: FetchRequest| seen.lock().unwrap().push(fetch);
        if request.api == ApiKey::Fetch { Action::inspect(request, record) } else { Action::Pass }
    });

    let lagline = case.lagline(&["--kafka.read-records-bytes=100KiB", "--rate.window=2s"]);
    expect_caught_up(&lagline, &group, 90_001);
    let count = fetches.lock().unwrap().len();
    lagline.after_cycles(10);
    let fetches = fetches.lock().unwrap();
    assert_eq!(fetches.len(), count, "what was read is remembered");
    assert!(fetches.iter().all(|fetch| (fetch.isolation_level, fetch.max_wait_ms, fetch.session_epoch) == (1, 0, -1)));
    let small_fetches = fetches.iter().filter(|fetch| fetch.topics[0].partitions[0].partition_max_bytes == 1_024);
    assert!(small_fetches.count() >= 3, "each cycle stops at its budget, and the next starts small again");
}

#[test]
fn a_consumer_that_is_stuck_on_the_last_record_is_stalled_in_every_codec() {
    let mut case = Case::new("last").topic(&[0; 4]);
    for (partition, codec) in (0..).zip(CODECS) {
        let producer = Producer::with(&case.direct, &[("compression.codec", codec), ("linger.ms", "100")]);
        producer.send_with_timestamps("last", partition, &[unix_ms() - 2 * HOUR_MS; 5_000]);
    }
    let group = case.group("g", &[4_999; 4]);
    let _member = consume(&case.direct, &group, "last", Protocol::Classic, Pace::Stuck);
    let lagline = case.lagline(&SHORT_WINDOWS);
    never_ok_until(&lagline, &group, "stalled");
    let stalled = lagline.api_until(&format!("groups/{group}"), |group| group["stuck_partitions"] == 4.0);
    assert!(stalled["lag_seconds"].as_f64() >= Some(7_200.0) && stalled["stalled_uncertainty_seconds"].is_null());
    assert_eq!(firing_on(&lagline, &group), ["KafkaConsumerStuck critical"]);

    let requests_before = SHARED.tap.client("last-extras").requests().len();
    drop(lagline);
    case.lagline(&["--no-kafka.read-records", "--kafka.client-id=last-admin"]).after_cycles(5);
    let requests = SHARED.tap.client("last-admin-extras").requests();
    assert!(requests_before > 0 && requests.iter().all(|request| request.api != ApiKey::Fetch));
}

#[test]
fn a_consumer_that_an_open_transaction_blocks_is_not_ok_and_not_at_zero_seconds() {
    let mut case = Case::new("open-txn").topic(&[0]);
    Producer::new(&case.direct).send_with_timestamps("open-txn", 0, &[unix_ms() - HOUR_MS; 10]);
    let open = Producer::in_transaction(&case.direct, "open-txn");
    open.send_with_timestamps("open-txn", 0, &[unix_ms() - 480_000; 5]);
    let group = case.group("g", &[10]);
    let _member = consume(&case.direct, &group, "open-txn", Protocol::Classic, Pace::Stuck);
    let read_committed = "--kafka.isolation=read_committed";
    let laglines = [("--kafka.isolation=read_uncommitted", 5), (read_committed, 0)].map(|(isolation, lag)| {
        let lagline = case.lagline(&[&SHORT_WINDOWS[..], &[isolation]].concat());
        let stalled = never_ok_until(&lagline, &group, "stalled");
        assert!(stalled["lag"] == lag && stalled["lag_seconds"].as_f64() >= Some(480.0), "{stalled}");
        lagline
    });
    assert_eq!(run(&arguments(&case, &[&group, read_committed, "--max-seconds=30", "--wait=5s"])).0, 3);

    open.abort();
    for lagline in &laglines {
        expect_caught_up(lagline, &group, 6);
    }
}

#[test]
fn with_only_describe_acls_what_the_position_has_shown_decides() {
    let login = "org.apache.kafka.common.security.plain.PlainLoginModule required user_watcher=\"secret\";";
    let security = Security {
        listeners: vec![("SASL", "SASL_PLAINTEXT")],
        properties: format!(
            "listener.name.sasl.sasl.enabled.mechanisms=PLAIN
            listener.name.sasl.plain.sasl.jaas.config={login}
            super.users=User:ANONYMOUS"
        ),
        ..Security::default()
    };
    let kafka = Kafka::start_with(KafkaOptions { properties: AUTHORIZER, ..KafkaOptions::default() }, security);
    let mut case = Case::on(&kafka, "unread").topic(&[0; 3]);
    write_transactions(&case);
    let undecided = case.group("undecided", &[10; 3]);
    let [transactional, plain] = ["unread-txn", "unread-plain"];
    case.admin.create_topics(&[transactional, plain], 1);
    let write_transaction = |case: &Case| {
        let producer = Producer::in_transaction(&case.direct, transactional);
        producer.send(transactional, &[10]);
        producer.commit();
    };
    write_transaction(&case);
    Producer::new(&case.direct).send(plain, &[10]);
    for topic in [transactional, plain] {
        case.admin.commit(topic, topic, &[10]);
    }
    allow_only_describe_to(&mut case, "User:watcher");

    let server = format!("--kafka.server={}", kafka.listener("SASL"));
    let sasl =
        [&server, "--sasl.enabled", "--sasl.mechanism=plain", "--sasl.username=watcher", "--sasl.password=secret"];
    let lagline = case.lagline(&[&SHORT_WINDOWS[..], &sasl].concat());
    wait_for_the_window(&mut case, &lagline, 3);
    for group in [&*undecided, transactional] {
        let figures = group_with_status(&lagline, group, "unknown");
        let seconds = |name: &str| Value::as_f64(&figures[name]).unwrap();
        assert!(seconds("lag_uncertainty_seconds") >= seconds("lag_seconds"), "the bracket starts at 0: {figures}");
        assert_eq!(firing_on(&lagline, group), [""; 0]);
    }

    // The commit comes to rest one offset before the end for the second time.
    write_transaction(&case);
    case.admin.commit(transactional, transactional, &[21]);
    expect_caught_up(&lagline, transactional, 1);

    // This commit has been at the end, so one offset after it is a record.
    Producer::new(&case.direct).send(plain, &[1]);
    group_with_status(&lagline, plain, "stopped");
    assert_eq!(lagline.process.log().matches("needs Read on the topics").count(), 1);
    assert!(kafka.log().denials().keys().all(|denial| !denial.starts_with("READ")));
}
