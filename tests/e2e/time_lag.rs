//! Compares lag in seconds with the timestamps of real records.

use std::time::Duration;

use fastrand::Rng;
use kafka_protocol::messages::{ApiKey, ListOffsetsResponse};
use lagline_rig::backlog::{HOUR_MS, Reader, SHAPES, unix_ms};
use lagline_rig::tap::Action;
use lagline_rig::traffic::{Producer, Repeating};
use lagline_rig::{Kafka, KafkaOptions, Lagline, Scrape, wait_until};

use crate::acls::{AUTHORIZER, allow_only_describe};
use crate::{Case, SHARED};

/// The allowed difference, in seconds, between the time at which a lag is computed and `koffset_refreshed_ts`.
const CLOCK_SLACK: f64 = 0.5;
pub const DETAILED: [&str; 2] = ["--metrics.detail=partition", "--metrics.names=lagline,koffset"];

/// Returns a position's lag in seconds, its uncertainty, and the true age of `timestamp`.
pub fn figures(scrape: &Scrape, group: &str, partition: usize, timestamp: i64) -> [f64; 3] {
    let position = [("consumergroup", group), ("partition", &partition.to_string())];
    let figure = |name| scrape.get(name, &position).unwrap_or_else(|| panic!("{group} has no {name}"));
    let age = scrape.one("koffset_refreshed_ts").unwrap() - timestamp as f64 / 1e3;
    [figure("lagline_partition_lag_seconds"), figure("lagline_partition_lag_uncertainty_seconds"), age]
}

#[track_caller]
fn assert_bracketed([lag, uncertainty, truth]: [f64; 3]) {
    assert!((lag - truth).abs() <= uncertainty + CLOCK_SLACK, "{truth} is not within {uncertainty} of {lag}");
}

#[track_caller]
pub fn assert_precise(figures @ [_, uncertainty, truth]: [f64; 3]) {
    assert_bracketed(figures);
    assert!(uncertainty <= (truth * 0.02).max(10.0), "{truth} is only known to within {uncertainty}");
}

/// Starts lagline and scrapes its second cycle. The interval is so long that only lookups bring a cycle forward.
/// Those on topics that may be tiered can bring a third one, before any scrape has seen the second.
fn second_cycle(case: &Case, arguments: &[&str]) -> (Lagline, Scrape) {
    let lagline =
        case.lagline(&[&DETAILED, &["--collect.interval=1h", "--time-lag.tolerance=10s"], arguments].concat());
    let scrape = lagline.scrape_until("the second cycle", |scrape| scrape.one("lagline_cycles_total") >= Some(2.0));
    (lagline, scrape)
}

#[test]
fn a_week_of_backlog_has_lag_in_seconds_by_the_second_cycle_with_only_describe_acls() {
    let properties = format!("{AUTHORIZER}\nlog.retention.ms=-1\nlog.cleaner.backoff.ms=200").leak();
    let kafka = Kafka::start(KafkaOptions { properties, ..KafkaOptions::default() });
    let mut case = Case::on(&kafka, "week").topic(&[0; 3]);
    let mut rng = Rng::with_seed(7);
    let now = unix_ms();
    let reader = Reader::new(&case.direct);
    let hours_ago = |hours: &[i64]| hours.iter().map(|hours| now - hours * HOUR_MS).collect::<Vec<_>>();
    let timestamp_at = |topic, partition, offset| reader.first_from(topic, partition, offset).1.unwrap();

    let ends = (0..).zip(SHAPES.into_iter().zip(["gzip", "lz4", "zstd"])).map(|(partition, (shape, codec))| {
        let timestamps = shape.timestamps(now, &mut rng);
        Producer::with(&case.direct, &[("compression.codec", codec)]).send_with_timestamps(
            "week",
            partition,
            &timestamps,
        );
        timestamps.len() as i64
    });
    let ends: Vec<_> = ends.collect();
    let mut truths = Vec::new();
    for (number, share) in [0.0, 0.31, 0.77, 0.95, 0.999].into_iter().enumerate() {
        let commits: Vec<_> = ends.iter().map(|&end| (end as f64 * share) as i64).collect();
        let group = case.group(&number.to_string(), &commits);
        for (partition, commit) in commits.into_iter().enumerate() {
            let [timestamp, next] = [commit, commit + 1].map(|offset| timestamp_at("week", partition as i32, offset));
            truths.push((group.clone(), partition, timestamp, (next - timestamp) as f64 / 1e3));
        }
    }

    let odd_logs = [("week-disordered", 3), ("week-unstamped", 0), ("week-compacted", 2), ("week-txn", 3)];
    case.admin.create_topics(&odd_logs.map(|(topic, _)| topic), 1);
    let producer = Producer::new(&case.direct);
    producer.send_with_timestamps("week-disordered", 0, &hours_ago(&[90, 20, 80, 70, 10]));
    producer.send_with_timestamps("week-unstamped", 0, &[-1; 5]);
    let settings = [("cleanup.policy", "compact"), ("segment.ms", "1"), ("min.cleanable.dirty.ratio", "0.01")];
    case.admin.set_topic_configs("week-compacted", &settings);
    for (key, timestamp) in ["first", "a", "a", "a", "a", "last"].into_iter().zip(hours_ago(&[60, 50, 40, 30, 20, 10]))
    {
        producer.send_keyed("week-compacted", key, timestamp);
    }
    wait_until("compaction", || reader.first_from("week-compacted", 0, 2).0 == 4);
    // Offset 2 is a transaction marker with the current time, which hides the older timestamps after it from lookups.
    let transactional = Producer::in_transaction(&case.direct, "week");
    transactional.send_with_timestamps("week-txn", 0, &hours_ago(&[50, 40]));
    transactional.commit();
    producer.send_with_timestamps("week-txn", 0, &hours_ago(&[30, 20]));
    for (topic, commit) in odd_logs {
        case.admin.commit(topic, topic, &[commit]);
    }
    case.admin.commit("week-txn-early", "week-txn", &[1]);
    let next_after_compaction = timestamp_at("week-compacted", 0, 2);
    drop(reader);

    allow_only_describe(&mut case, "*", &["*"]);
    let (lagline, scrape) = second_cycle(&case, &[]);
    for (group, partition, timestamp, until_next_record) in &truths {
        let figures @ [lag, uncertainty, truth] = figures(&scrape, group, *partition, *timestamp);
        assert_bracketed(figures);
        assert!((lag - truth).abs() <= truth * 0.02, "{lag} is not near {truth}");
        // The last group is so near the end that one aborted transaction could be all that follows.
        if group != "week-4" {
            // The offset may be a marker, so the bracket reaches to the next record.
            assert!(uncertainty - until_next_record <= (truth * 0.02).max(10.0), "{group} {partition}: {figures:?}");
        }
    }
    let [lag, uncertainty, truth] = figures(&scrape, "week-txn-early", 0, now - 40 * HOUR_MS);
    assert!((lag - truth).abs() < CLOCK_SLACK && uncertainty >= lag, "a few offsets may all be markers");

    // Lookups find the newest timestamp at or before the commit, and the record's own cannot be checked.
    for group in ["week-disordered", "week-txn"] {
        assert_eq!(scrape.of_group("lagline_unchecked_partitions", group), Some(1.0));
    }
    assert_bracketed(figures(&scrape, "week-disordered", 0, now - 20 * HOUR_MS));
    let [behind_a_marker, ..] = figures(&scrape, "week-txn", 0, now);
    assert!(behind_a_marker <= (unix_ms() - now) as f64 / 1e3, "{behind_a_marker}");

    let compacted = figures(&scrape, "week-compacted", 0, next_after_compaction);
    assert_bracketed(compacted);
    let [seen_for, uncertainty, _] = figures(&scrape, "week-unstamped", 0, now);
    assert!(uncertainty == f64::INFINITY && seen_for <= (unix_ms() - now) as f64 / 1e3);

    assert!(!scrape.series.contains_key("lagline_retention_headroom_seconds"));
    for missing_acl in ["needs DescribeConfigs on the topics", "needs Read on the topics"] {
        lagline.wait_for_log(missing_acl);
        assert_eq!(lagline.process.log().matches(missing_acl).count(), 1, "{}", lagline.process.log());
    }
}

#[test]
fn a_caught_up_cluster_needs_no_timestamp_lookup() {
    let mut case = Case::new("calm").topic(&[10, 10]);
    let group = case.group("g", &[10, 10]);
    let first = case
        .lagline(&["--collect.interval=1h"])
        .scrape_until("a snapshot", |scrape| scrape.one("kafka_brokers").is_some());
    assert_eq!(first.of_group("lagline_lag_seconds", &group), Some(0.0));
    assert_eq!(first.of_group("lagline_lag_uncertainty_seconds", &group), Some(0.0));

    assert_eq!(case.lagline(&[]).after_cycles(10).one("lagline_probes_total"), Some(0.0));
    assert!(SHARED.tap.client("calm-extras").requests().iter().all(|request| request.api != ApiKey::ListOffsets));
}

#[test]
fn hung_timestamp_lookups_never_delay_offset_lag_and_can_be_turned_off() {
    let mut case = Case::new("apart").topic(&[10]);
    let group = case.group("g", &[4]);
    let background = SHARED.tap.client("apart-extras");
    let without_lookups = case
        .lagline(&[
            "--time-lag.probes=0",
            "--topic-settings.interval=0",
            "--cluster-info.interval=0",
            "--no-kafka.read-records",
        ])
        .after_cycles(5);
    assert_eq!((without_lookups.of_group("lagline_lag_seconds", &group), background.requests()), (None, vec![]));

    background.rule(|request| if request.api == ApiKey::ListOffsets { Action::Hold } else { Action::Pass });
    let lagline = case.lagline(&["--kafka.timeout=3h"]);
    wait_until("a timestamp lookup", || background.requests().iter().any(|request| request.api == ApiKey::ListOffsets));
    case.produce(&[1]);
    let scrape = lagline.after_cycles(5);
    assert_eq!((scrape.lags(&group), scrape.of_group("lagline_lag_seconds", &group)), ([Some(7.0)], None));
    background.restore();
    lagline.scrape_until("lag in seconds", |scrape| scrape.of_group("lagline_lag_seconds", &group).is_some());
}

#[test]
fn no_lookup_follows_a_timed_out_lookup_until_the_broker_responds() {
    let mut case = Case::new("abandoned").topic(&[10]);
    let group = case.group("g", &[4]);
    let background = SHARED.tap.client("abandoned-extras");
    background.rule(|request| if request.api == ApiKey::ListOffsets { Action::Hold } else { Action::Pass });
    let lagline = case.lagline(&["--kafka.timeout=6s", "--no-kafka.read-records"]);
    lagline.wait_for_log("the broker is still working on earlier timestamp lookups");
    lagline.after_cycles(5);
    assert_eq!(background.requests().iter().filter(|request| request.api == ApiKey::ListOffsets).count(), 1);
    background.restore();
    lagline.scrape_until("lag in seconds", |scrape| scrape.of_group("lagline_lag_seconds", &group).is_some());
}

#[test]
fn retention_headroom_and_the_newest_timestamp_are_reported() {
    let mut case = Case::new("headroom").topic(&[0]);
    let timestamp = unix_ms() - 2 * HOUR_MS;
    Producer::new(&case.direct).send_with_timestamps("headroom", 0, &[timestamp, timestamp + 1_500]);
    let group = case.group("g", &[0]);
    for (settings, kept_for) in [
        ([("retention.ms", "86400000"), ("retention.bytes", "-1")], Some(86_400.0)),
        ([("retention.ms", "-1"), ("retention.bytes", "-1")], None),
    ] {
        case.admin.set_topic_configs("headroom", &settings);
        let (_, scrape) = second_cycle(&case, &[]);
        let [lag, uncertainty, truth] = figures(&scrape, &group, 0, timestamp);
        assert_precise([lag, uncertainty, truth]);
        let headroom = scrape.of_group("lagline_retention_headroom_seconds", &group);
        assert_eq!(headroom.map(|headroom| (headroom + lag).round()), kept_for, "{settings:?}");
        assert_eq!(scrape.one("lagline_newest_record_timestamp_seconds"), Some((timestamp + 1_500) as f64 / 1e3));
    }
}

#[test]
fn a_size_limit_gives_a_headroom_from_the_topics_size_and_rate() {
    let mut case = Case::new("sized").topic(&[2_000]);
    case.admin.set_topic_configs("sized", &[("retention.ms", "-1"), ("retention.bytes", "10000000")]);
    let group = case.group("g", &[0]);
    let producer = Producer::new(&case.direct);
    let _traffic = Repeating::start(move || {
        producer.send("sized", &[100]);
        std::thread::sleep(Duration::from_millis(100));
    });
    let lagline = case.lagline(&["--rate.window=6s"]);
    let headroom = |scrape: &Scrape| scrape.of_group("lagline_retention_headroom_seconds", &group);
    let scrape = lagline.scrape_until("a headroom", |scrape| headroom(scrape).is_some());

    // A record of 16 bytes takes about 24 in its batch.
    let rate = scrape.of_group("lagline_produced_offsets_per_second", &group).unwrap();
    let offsets_kept = headroom(&scrape).unwrap() * rate + scrape.of_group("lagline_lag_offsets", &group).unwrap();
    assert!((18.0..35.0).contains(&(1e7 / offsets_kept)), "{offsets_kept}");
    assert_eq!(scrape.one("lagline_topic_size_bytes"), None);
}

#[test]
fn a_record_behind_one_from_a_fast_clock_is_inside_its_bracket() {
    let mut case = Case::new("skewed").topic(&[0; 2]);
    let now = unix_ms();
    let timestamps = [7_200, 3_900, 6_700, 6_600, 6_500, 60].map(|age| now - age * 1_000);
    let producer = Producer::with(&case.direct, &[("linger.ms", "100")]);
    producer.send_with_timestamps("skewed", 0, &timestamps);
    for timestamp in timestamps {
        producer.send_with_timestamps("skewed", 1, &[timestamp]);
    }
    let group = case.group("g", &[3, 3]);
    let (_, scrape) = second_cycle(&case, &[]);
    for partition in 0..2 {
        assert_bracketed(figures(&scrape, &group, partition, timestamps[3]));
    }
    let [in_its_own_batch, _, truth] = figures(&scrape, &group, 1, timestamps[3]);
    assert!((in_its_own_batch - truth).abs() < CLOCK_SLACK, "{in_its_own_batch}");
    assert_eq!(scrape.of_group("lagline_unchecked_partitions", &group), Some(0.0));
}

#[test]
fn a_lookup_that_finds_the_start_of_a_compressed_batch_is_used() {
    const BATCH: i64 = 10;
    let mut case = Case::new("redpanda").topic(&[0]);
    let first = unix_ms() - 3 * HOUR_MS;
    let timestamp_at = move |offset: i64| first + offset * 1_000;
    let producer = Producer::with(&case.direct, &[("compression.codec", "gzip"), ("batch.num.messages", "10")]);
    producer.send_with_timestamps("redpanda", 0, &Vec::from_iter((0..5_000).map(timestamp_at)));
    let group = case.group("g", &[2_345]);
    // Redpanda before 24.3 responds with the first record of the batch, whose timestamp is before the requested time.
    SHARED.tap.client("redpanda-extras").rule(move |request| match request.api {
        ApiKey::ListOffsets => Action::rewrite(request, move |response: &mut ListOffsetsResponse| {
            let found = response.topics.iter_mut().flat_map(|topic| &mut topic.partitions);
            for found in found.filter(|found| found.timestamp > 0 && found.offset < 4_999) {
                found.offset -= found.offset % BATCH;
                found.timestamp = timestamp_at(found.offset);
            }
        }),
        _ => Action::Pass,
    });
    let (_, scrape) = second_cycle(&case, &["--no-kafka.read-records"]);
    assert_precise(figures(&scrape, &group, 0, timestamp_at(2_345)));
}
