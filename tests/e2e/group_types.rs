//! Compares lagline with Kafka's own tools, for real consumers of each group type.

use std::collections::{BTreeMap, BTreeSet};

use kafka_protocol::messages::ApiKey;
use lagline_rig::tap::Action;
use lagline_rig::traffic::{Pace, Protocol, consume};
use lagline_rig::{Kafka, KafkaOptions, Scrape};

use crate::Case;

/// The input topic of Kafka's WordCount example.
const TOPIC: &str = "streams-plaintext-input";
/// Long session timeouts keep a member in its group while its process is frozen.
const PATIENT: &str = "group.share.session.timeout.ms=600000
    group.share.max.session.timeout.ms=600000
    group.streams.session.timeout.ms=600000
    group.streams.max.session.timeout.ms=600000
    group.streams.initial.rebalance.delay.ms=0";

/// Returns the rows of the table that a tool prints, each as a map from column heading to value.
fn describe(kafka: &Kafka, tool: &str, group: &str, view: &str) -> Vec<BTreeMap<String, String>> {
    let arguments = ["--bootstrap-server", kafka.address(1), "--describe", "--group", group, view];
    let printed = kafka.tool(&format!("org.apache.kafka.tools.{tool}"), &arguments);
    let rows = printed.lines().filter(|line| !line.trim().is_empty());
    let mut rows = rows.map(|line| Vec::from_iter(line.split_whitespace().map(str::to_owned)));
    let heading = rows.find(|row| row[0] == "GROUP").unwrap_or_else(|| panic!("{printed}"));
    rows.map(|row| heading.iter().cloned().zip(row).collect()).collect()
}

fn lags(scrape: &Scrape, group: &str) -> BTreeSet<[String; 3]> {
    let lags = scrape.all("lagline_partition_lag_offsets", &[("consumergroup", group)]).into_iter();
    lags.map(|(labels, lag)| [labels["topic"].clone(), labels["partition"].clone(), lag.to_string()]).collect()
}

#[test]
fn state_members_and_lag_equal_kafkas_tools_for_every_type() {
    let kafka = Kafka::start(KafkaOptions { properties: PATIENT, ..KafkaOptions::default() });
    let mut case = Case::on(&kafka, TOPIC).topic(&[10, 20]);
    case.admin.create_topics(&["streams-wordcount-output"], 1);
    let lagline = case.lagline(&["--topic.filter=.*", "--group.filter=.*", "--metrics.detail=partition"]);

    let _members = [("classic", Protocol::Classic), ("consumer", Protocol::Consumer)].map(|(group, protocol)| {
        case.admin.commit(group, TOPIC, &[4, 7]);
        consume(&case.direct, group, TOPIC, protocol, Pace::Stuck)
    });
    let settings = tempfile::NamedTempFile::new().unwrap();
    let lines = format!(
        "bootstrap.servers={}\napplication.id=streams\ngroup.protocol=streams\ncommit.interval.ms=200",
        case.direct
    );
    std::fs::write(&settings, lines).unwrap();
    let example = "org.apache.kafka.streams.examples.wordcount.WordCountDemo";
    let streams = kafka.program("streams", example, &[settings.path().to_str().unwrap()]);
    let arguments = ["--bootstrap-server", &case.direct, "--topic", TOPIC, "--group", "share"];
    let share = kafka.program("kafka", "org.apache.kafka.tools.consumer.ConsoleShareConsumer", &arguments);

    // A share group starts at the end, and has a start offset once it has acknowledged a record.
    lagline.scrape_until("the share group to read", |scrape| {
        case.produce(&[1, 1]);
        lags(scrape, "share").len() == 2
    });
    let lag = |scrape: &Scrape, group| scrape.get("lagline_lag_offsets", &[("consumergroup", group), ("topic", TOPIC)]);
    lagline.fresh();
    lagline.scrape_until("both to catch up", |scrape| {
        ["share", "streams"].iter().all(|group| scrape.of_group("lagline_group_lag_offsets", group) == Some(0.0))
            && lags(scrape, "streams").len() == 4
    });
    for program in [&share, &streams] {
        program.signal("STOP");
    }
    case.produce(&[3, 5]);
    let scrape = lagline.fresh();
    assert_eq!(["share", "streams"].map(|group| lag(&scrape, group)), [Some(8.0); 2]);
    assert_eq!(scrape.one("lagline_unsupported_groups"), Some(0.0));

    let tools = [
        ("classic", "consumer.group.ConsumerGroupCommand", "LAG", "CONSUMER-ID"),
        ("consumer", "consumer.group.ConsumerGroupCommand", "LAG", "CONSUMER-ID"),
        ("share", "consumer.group.ShareGroupCommand", "LAG", "CONSUMER-ID"),
        ("streams", "streams.StreamsGroupCommand", "OFFSET-LAG", "MEMBER"),
    ];
    for (group, tool, lag_column, member_column) in tools {
        let of_group = [("consumergroup", group)];
        let state = describe(&kafka, tool, group, "--state").remove(0);
        let info = ["group_type", "group_state"].map(|label| scrape.label("lagline_group_info", &of_group, label));
        assert_eq!(info, [Some(group), Some(&*state["STATE"])]);
        assert_eq!(scrape.of_group("kafka_consumergroup_members", group), state["#MEMBERS"].parse().ok());
        assert_eq!(scrape.of_group("lagline_group_assigned_members", group), Some(1.0));
        let member = describe(&kafka, tool, group, "--members").remove(0);
        assert_eq!(scrape.label("lagline_member_partitions", &of_group, "member_id"), Some(&*member[member_column]));

        let positions = describe(&kafka, tool, group, "--offsets").into_iter();
        let positions = positions.map(|row| ["TOPIC", "PARTITION", lag_column].map(|column| row[column].clone()));
        // The streams tool ignores the commits on repartition topics, and shows all their records as lag.
        let on_input = |position: &[String; 3]| position[0] == TOPIC;
        let expected = BTreeSet::from_iter(positions.filter(on_input));
        assert_eq!(
            (expected.len(), lags(&scrape, group).into_iter().filter(on_input).collect()),
            (2, expected),
            "{group}"
        );
    }

    case.tap.rule(|request| if request.api == ApiKey::ShareGroupDescribe { Action::Cut } else { Action::Pass });
    let scrape = lagline.fresh();
    assert_eq!(
        ["classic", "share"].map(|group| scrape.of_group("kafka_consumergroup_members", group)),
        [Some(1.0), None]
    );
    case.tap.rule(|request| if request.api == ApiKey::DescribeShareGroupOffsets { Action::Hold } else { Action::Pass });
    let impatient = case.lagline(&["--group.filter=.*", "--kafka.timeout=18s"]);
    let unheld = impatient.after_cycles(3);
    assert_eq!(["classic", "share"].map(|group| lag(&unheld, group)), [lag(&scrape, "classic"), None]);
    assert!(impatient.process.log().contains("it is sent less often"));
    case.tap.restore();
}
