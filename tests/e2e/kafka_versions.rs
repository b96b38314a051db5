//! Tests that lagline agrees with kafka-consumer-groups on an idle cluster, on each supported Kafka version.

use std::collections::BTreeMap;

use kafka_protocol::messages::ApiKey;
use lagline_rig::traffic::{Pace, Producer, Protocol, consume};
use lagline_rig::{Kafka, KafkaOptions, Scrape};

use crate::{Case, SHARED};

pub const TOOL: &str = "org.apache.kafka.tools.consumer.group.ConsumerGroupCommand";

/// The committed offset, end offset and lag, by group, topic and partition.
type Table = BTreeMap<[String; 3], [f64; 3]>;

fn from_tool(kafka: &Kafka, tool: &str, groups: &[String]) -> Table {
    let mut arguments = vec!["--bootstrap-server", kafka.address(1), "--timeout", "120000", "--describe"];
    arguments.extend(groups.iter().flat_map(|group| ["--group", group]));
    let output = kafka.tool(tool, &arguments);
    let rows = output.lines().filter_map(|line| {
        let cells: Vec<_> = line.split_whitespace().collect();
        // Heading rows, and partitions without a commit, have no numbers in these columns.
        let number = |column: usize| cells.get(column)?.parse().ok();
        let figures = [number(3)?, number(4)?, number(5)?];
        Some(([0, 1, 2].map(|column| cells[column].to_owned()), figures))
    });
    rows.collect()
}

fn from_scrape(scrape: &Scrape) -> Table {
    let lags = &scrape.series["kafka_consumergroup_lag"];
    assert_eq!(lags.len(), scrape.series["kafka_consumergroup_current_offset"].len());
    let rows = lags.iter().map(|(labels, &lag)| {
        let partition = [("topic", &*labels["topic"]), ("partition", &*labels["partition"])];
        let commit = scrape.series["kafka_consumergroup_current_offset"][labels];
        let end = scrape.get("kafka_topic_partition_current_offset", &partition).unwrap();
        (["consumergroup", "topic", "partition"].map(|name| labels[name].clone()), [commit, end, lag])
    });
    rows.collect()
}

/// Compares lagline with the tool, and returns the case so that the caller can inspect lagline's requests.
fn compare_with_tool(kafka: &Kafka, tool: &str, protocols: &[Protocol]) -> Case {
    let began = std::time::Instant::now();
    let mut rng = fastrand::Rng::with_seed(1);
    let ends: Vec<_> = (0..7).map(|_| rng.i64(20..200)).collect();
    let mut case = Case::on(kafka, "rest").topic(&ends);
    case.admin.create_topics(&["rest-b"], 2);
    Producer::new(&case.direct).send("rest-b", &[30, 0]);
    case.admin.delete_records_before("rest", 0, 15);

    let mut groups = Vec::new();
    for number in 0..12 {
        let commits: Vec<_> = ends[..7 - number % 3].iter().map(|&end| rng.i64(0..=end)).collect();
        groups.push(case.group(&number.to_string(), &commits));
        if number % 2 == 0 {
            case.admin.commit(&groups[number], "rest-b", &[number as i64, 0]);
        }
    }
    let live = groups.iter().zip(protocols);
    let _members: Vec<_> =
        live.map(|(group, &protocol)| consume(&case.direct, group, "rest", protocol, Pace::Stuck)).collect();

    let lagline = case.lagline(&[]);
    let librdkafka = case.lagline(&["--kafka.client=librdkafka", "--kafka.client-id=librdkafka"]);
    let scrape =
        lagline.scrape_until("lag in seconds", |scrape| scrape.one("lagline_imprecise_positions") == Some(0.0));
    let possible = 0.0..=began.elapsed().as_secs_f64() + 1.0;
    assert_eq!(
        scrape.series["lagline_group_lag_seconds"].values().filter(|&seconds| possible.contains(seconds)).count(),
        12
    );
    let expected = from_tool(kafka, tool, &groups);
    assert_eq!(expected.len(), 84);
    assert_eq!(from_scrape(&scrape), expected);
    let dated =
        librdkafka.scrape_until("lag in seconds", |scrape| scrape.all("lagline_group_lag_seconds", &[]).len() == 12);
    assert_eq!(from_scrape(&dated), expected);

    for (number, group) in groups.iter().enumerate() {
        let members = f64::from(number < protocols.len());
        assert_eq!(scrape.of_group("kafka_consumergroup_members", group), Some(members), "{group}");
        let total = expected.iter().filter(|(key, _)| key[0] == *group).map(|(_, figures)| figures[2]).sum();
        assert_eq!(scrape.of_group("lagline_group_lag_offsets", group), Some(total), "{group}");
    }
    let first = [("topic", "rest"), ("partition", "0")];
    assert_eq!(scrape.get("kafka_topic_partition_oldest_offset", &first), Some(15.0));
    assert_eq!(scrape.get("kafka_topic_partition_leader", &first), Some(case.admin.leaders("rest")[0].into()));
    assert_eq!(scrape.get("kafka_topic_partition_leader_is_preferred", &first), Some(1.0));
    assert_eq!(scrape.get("kafka_topic_partitions", &first[..1]), Some(7.0));
    assert_eq!(scrape.one("kafka_brokers"), Some(case.admin.brokers().len() as f64));
    assert_eq!(scrape.get("kafka_broker_info", &[("id", "1"), ("address", &case.tapped)]), Some(1.0));
    case
}

fn count(case: &Case, api: ApiKey) -> usize {
    case.tap.requests().iter().filter(|request| request.api == api).count()
}

#[test]
fn lag_equals_kafka_consumer_groups_on_kafka_4_4() {
    let case = compare_with_tool(&SHARED, TOOL, &[Protocol::Classic, Protocol::Consumer]);
    assert_eq!(count(&case, ApiKey::DescribeCluster), 1);
}

#[test]
fn lag_equals_kafka_consumer_groups_on_kafka_3_9() {
    let kafka = Kafka::start(KafkaOptions { version: "3.9.1", brokers: 2, ..KafkaOptions::default() });
    let case = compare_with_tool(&kafka, TOOL, &[Protocol::Classic]);
    assert_eq!(count(&case, ApiKey::DescribeCluster), 1);
    assert_eq!(count(&case, ApiKey::ConsumerGroupDescribe), 0, "3.9 offers it and then refuses it");
}

#[test]
fn lag_equals_kafka_consumer_groups_on_kafka_2_7() {
    let kafka = Kafka::start(KafkaOptions { version: "2.7.2", brokers: 2, ..KafkaOptions::default() });
    let case = compare_with_tool(&kafka, "kafka.admin.ConsumerGroupCommand", &[Protocol::Classic]);
    let requests = case.tap.requests();
    assert_eq!(
        requests[..2].iter().map(|request| request.api).collect::<Vec<_>>(),
        [ApiKey::ApiVersions, ApiKey::Metadata]
    );
    assert_eq!(count(&case, ApiKey::DescribeCluster), 0);

    // OffsetFetch requests are pipelined, so only the last one to each broker has no request behind it.
    let waited_for = requests.iter().filter(|request| request.api == ApiKey::OffsetFetch && !request.pipelined).count();
    assert!(waited_for <= count(&case, ApiKey::ListGroups) && waited_for * 4 < count(&case, ApiKey::OffsetFetch));
}
