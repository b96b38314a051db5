//! Tests the metrics about the cluster, its brokers and its topics, and the end-to-end probe.

use std::collections::BTreeMap;

use lagline_rig::{Kafka, KafkaOptions, Scrape};
use serde_json::Value;

use crate::Case;
use crate::clusters::{check, expect};

/// Returns the log sizes that kafka-log-dirs reports, by broker and by topic.
fn sizes_by_kafkas_tool(kafka: &Kafka) -> [BTreeMap<String, f64>; 2] {
    let printed =
        kafka.tool("org.apache.kafka.tools.LogDirsCommand", &["--bootstrap-server", kafka.address(1), "--describe"]);
    let report: Value = serde_json::from_str(printed.lines().last().unwrap()).unwrap();
    let [mut brokers, mut topics] = [BTreeMap::new(), BTreeMap::new()];
    for broker in report["brokers"].as_array().unwrap() {
        for partition in broker["logDirs"][0]["partitions"].as_array().unwrap() {
            let (topic, _) = partition["partition"].as_str().unwrap().rsplit_once('-').unwrap();
            *brokers.entry(broker["broker"].to_string()).or_default() += partition["size"].as_f64().unwrap();
            *topics.entry(topic.to_owned()).or_default() += partition["size"].as_f64().unwrap();
        }
    }
    [brokers, topics]
}

fn by_label(scrape: &Scrape, name: &str, label: &str) -> BTreeMap<String, f64> {
    scrape.all(name, &[]).into_iter().map(|(labels, value)| (labels[label].clone(), value)).collect()
}

/// Returns a metric's value for each of three brokers. An absent series counts as 0.
fn of_brokers(scrape: &Scrape, name: &str, label: &str) -> [f64; 3] {
    ["1", "2", "3"].map(|id| scrape.get(name, &[(label, id)]).unwrap_or(0.0))
}

#[test]
fn sizes_equal_kafka_log_dirs_and_a_stopped_broker_affects_only_its_own_metrics() {
    let properties = "broker.rack=east\nbroker.session.timeout.ms=20000";
    let mut kafka = Kafka::start(KafkaOptions { brokers: 3, properties, ..KafkaOptions::default() });
    let mut case = Case::on(&kafka, "facts");
    case.admin.create_topic_on("facts", &[&[1, 2], &[2, 3]]);
    case.admin.create_topic_on("lone", &[&[3]]);
    case.produce(&[10, 200]);
    case.admin.delete_records_before("facts", 0, 4);
    case.admin.set_topic_configs("facts", &[("min.insync.replicas", "2"), ("segment.bytes", "2000000")]);
    case.group_on(1, &[5]);

    let server = format!("--kafka.server={}", case.direct);
    let keys = "--topic-settings.keys=cleanup.policy,segment.bytes";
    let lagline = case.lagline(&[&server, "--topic.filter=.*", "--sizes.interval=200ms", "--kafka.timeout=15s", keys]);
    let of_topic = |scrape: &Scrape, names: [&str; 4]| {
        names.map(|name| scrape.get(&format!("lagline_topic_{name}"), &[("topic", "facts")]))
    };
    let counts = ["offline_partitions", "under_min_isr_partitions", "retained_offsets", "groups"];
    let expected = sizes_by_kafkas_tool(&kafka);
    let scrape = lagline.after_cycles(4);
    assert_eq!(
        [by_label(&scrape, "lagline_broker_size_bytes", "id"), by_label(&scrape, "lagline_topic_size_bytes", "topic")],
        expected
    );
    let [free, capacity] =
        ["free", "capacity"].map(|kind| of_brokers(&scrape, &format!("lagline_log_dir_{kind}_bytes"), "id"));
    assert!(free[2] > 0.0 && free[2] < capacity[2]);
    assert_eq!(of_topic(&scrape, counts), [0.0, 0.0, 206.0, 1.0].map(Some));
    let settings = [("topic", "facts"), ("cleanup_policy", "delete"), ("segment_bytes", "2000000")];
    assert_eq!(scrape.get("lagline_topic_info", &settings), Some(1.0));
    assert_eq!(
        scrape.get("lagline_cluster_info", &[("kafka_version", "4.4"), ("cluster_id", &case.admin.cluster_id())]),
        Some(1.0)
    );
    assert_eq!(
        (scrape.one("lagline_controller_id"), scrape.all("lagline_broker_info", &[("rack", "east")]).len()),
        (Some(1.0), 3)
    );
    let all_on = [&server, "--sizes.interval=1m", "--broker-settings.interval=1m", "--offsets.source=topic"];
    expect(
        check(&all_on),
        true,
        &[
            "ok    reading sizes",
            "ok    reading the controller",
            "ok    reading broker configs",
            "ok    reading the offsets topic",
        ],
    );

    let probe =
        case.lagline(&[&server, "--end-to-end.enabled", "--end-to-end.interval=100ms", "--end-to-end.timeout=8s"]);
    let probed = |scrape: &Scrape, name: &str| of_brokers(scrape, &format!("lagline_end_to_end_{name}"), "broker");
    let round_trips_past = |before: [f64; 3], brokers: usize| {
        probe.scrape_until("round trips", |scrape| {
            (0..brokers).all(|index| probed(scrape, "round_trip_seconds_count")[index] > before[index] + 5.0)
        })
    };
    round_trips_past([0.0; 3], 3);
    let scrape = probe.scrape_until("a commit", |scrape| probed(scrape, "commit_seconds_count") != [0.0; 3]);
    assert_eq!([probed(&scrape, "write_failures_total"), probed(&scrape, "lost_total")], [[0.0; 3]; 2]);

    kafka.stop_broker(3);
    let scrape = lagline
        .scrape_until("a fenced broker", |scrape| of_brokers(scrape, "lagline_broker_fenced", "id") == [0.0, 0.0, 1.0]);
    assert_eq!(of_brokers(&scrape, "lagline_broker_up", "id"), [1.0, 1.0, 0.0]);
    assert_eq!(of_topic(&scrape, counts)[..3], [0.0, 1.0, 206.0].map(Some));
    let of_lone = |name| scrape.get(name, &[("topic", "lone")]);
    assert_eq!(["lagline_topic_offline_partitions", "lagline_topic_retained_offsets"].map(of_lone), [Some(1.0), None]);
    assert_eq!(lagline.after_cycles(4).get("lagline_topic_size_bytes", &[("topic", "facts")]), None);

    let failing = probe.scrape_until("failed writes", |scrape| probed(scrape, "write_failures_total")[2] > 0.0);
    let scrape = round_trips_past(probed(&failing, "round_trip_seconds_count"), 2);
    assert_eq!(probed(&scrape, "received_total")[2], probed(&failing, "received_total")[2]);
    assert_eq!([&probed(&scrape, "write_failures_total")[..2], &probed(&scrape, "lost_total")[..2]], [[0.0; 2]; 2]);
    kafka.restart_broker(3);
    round_trips_past(probed(&scrape, "round_trip_seconds_count"), 3);
}
