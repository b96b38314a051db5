//! lagline only reads, and needs only Describe.

use kafka_protocol::messages::create_acls_request::AclCreation;
use kafka_protocol::messages::{ApiKey, CreateAclsRequest, DescribeAclsRequest};
use lagline_rig::traffic::{Pace, Protocol, consume};
use lagline_rig::{Kafka, KafkaOptions, text, wait_until};

use crate::Case;
use crate::clusters::{check, expect};

const TOPIC: i8 = 2;
const GROUP: i8 = 3;
const CLUSTER: i8 = 4;
const DESCRIBE: i8 = 8;
const CLUSTER_ACTION: i8 = 9;

fn allow(principal: &str, operation: i8, resource_type: i8, name: &str) -> AclCreation {
    let (literal, allow) = (3, 3);
    AclCreation::default()
        .with_principal(text(principal))
        .with_host(text("*"))
        .with_operation(operation)
        .with_permission_type(allow)
        .with_resource_type(resource_type)
        .with_resource_name(text(name))
        .with_resource_pattern_type(literal)
}

/// Everything is allowed until a resource has its first rule.
pub const AUTHORIZER: &str = "authorizer.class.name=org.apache.kafka.metadata.authorizer.StandardAuthorizer
    allow.everyone.if.no.acl.found=true";

/// Leaves clients no right but Describe on these. `*` is all of them.
pub fn allow_only_describe(case: &mut Case, topic: &str, groups: &[&str]) {
    let anyone = "User:ANONYMOUS";
    let mut rules = vec![
        allow("User:other", DESCRIBE, TOPIC, "*"),
        allow("User:other", DESCRIBE, GROUP, "*"),
        allow(anyone, DESCRIBE, TOPIC, topic),
    ];
    rules.extend(groups.iter().map(|group| allow(anyone, DESCRIBE, GROUP, group)));
    rules.push(allow(anyone, CLUSTER_ACTION, CLUSTER, "kafka-cluster"));
    let created = case.admin.wire(1).call(2, &CreateAclsRequest::default().with_creations(rules));
    assert!(created.results.iter().all(|result| result.error_code == 0));
    wait_until("the rules to hold", || {
        case.admin
            .wire(1)
            .call(
                2,
                &DescribeAclsRequest::default()
                    .with_resource_type_filter(1)
                    .with_pattern_type_filter(1)
                    .with_operation(1)
                    .with_permission_type(1),
            )
            .error_code
            != 0
    });
}

#[test]
fn watching_changes_nothing_and_describe_is_enough() {
    let kafka = Kafka::start(KafkaOptions { properties: AUTHORIZER, ..KafkaOptions::default() });
    let case = Case::on(&kafka, "acl");
    let lagline = case.lagline(&["--topic.filter=.*", "--group.filter=.*"]);

    // Not even the offsets topic, which the first look-up of a coordinator would create.
    let scrape = lagline.after_cycles(5);
    assert_eq!((scrape.one("lagline_up"), scrape.one("kafka_topic_partitions")), (Some(1.0), None));
    for what in ["topics", "groups"] {
        let warning = format!("Kafka shows no {what}: if there are some, allow lagline Describe on them");
        assert_eq!(lagline.process.log().matches(&warning).count(), 1);
    }

    let mut case = case.topic(&[10]);
    let groups = ["classic", "848", "hidden"].map(|suffix| case.group(suffix, &[4]));
    let live = groups.iter().zip([Protocol::Classic, Protocol::Consumer]);
    let _members: Vec<_> =
        live.map(|(group, protocol)| consume(&case.direct, group, "acl", protocol, Pace::Stuck)).collect();
    allow_only_describe(&mut case, "acl", &[&groups[0], &groups[1]]);
    lagline.scrape_until("the rules to hold", |scrape| scrape.all("lagline_group_info", &[]).len() == 2);

    let restricted = case.lagline(&["--topic.filter=.*", "--group.filter=.*"]);
    let scrape = restricted.fresh();
    assert_eq!(scrape.one("kafka_topic_partitions"), Some(1.0));
    for group in &groups[..2] {
        assert_eq!(
            (scrape.lags(group), scrape.of_group("kafka_consumergroup_members", group)),
            ([Some(6.0)], Some(1.0))
        );
    }
    restricted.scrape_until("lag in seconds", |scrape| scrape.all("lagline_lag_seconds", &[]).len() == 2);
    restricted.after_cycles(5);
    let log = restricted.process.log();
    let rights = ["needs DescribeConfigs on the topics", "allow Describe on the cluster"];
    assert!(log.matches("WARN").count() == 2 && rights.iter().all(|right| log.contains(right)), "{log}");

    let other = case.lagline(&["--kafka.client=librdkafka", "--kafka.client-id=other"]);
    let scrape = other.scrape_until("lag in seconds", |scrape| scrape.all("lagline_lag_seconds", &[]).len() == 2);
    assert_eq!(
        (scrape.lags(&groups[1]), scrape.of_group("kafka_consumergroup_members", &groups[1])),
        ([Some(6.0)], Some(1.0))
    );
    let checked = check(&[&format!("--kafka.server={}", case.direct), "--kafka.read-records"]);
    expect(
        checked,
        false,
        &[
            "ok    lag on 2 positions",
            "note  cannot read topic settings: that needs DescribeConfigs",
            "it needs Read on the topics",
        ],
    );

    let extras =
        ["--offsets.source=topic", "--end-to-end.enabled", "--sizes.interval=1s", "--broker-settings.interval=1s"];
    let wishful = case.lagline(&[&extras[..], &["--kafka.client-id=wishful"]].concat());
    let refusals = [
        "it needs Describe and Read on __consumer_offsets",
        "it needs Create, Write and Read on the topic lagline-end-to-end",
        "cannot read sizes",
        "cannot read brokers' settings",
    ];
    refusals.iter().for_each(|refusal| wishful.wait_for_log(refusal));
    let (scrape, log) = (wishful.after_cycles(12), wishful.process.log());
    assert_eq!((scrape.lags(&groups[0]), scrape.one("lagline_broker_size_bytes")), ([Some(6.0)], None));
    assert!(refusals.iter().all(|refusal| log.matches(refusal).count() == 1), "{log}");

    use ApiKey::*;
    let reads = [
        ApiVersions,
        DescribeCluster,
        Metadata,
        ListOffsets,
        ListGroups,
        OffsetFetch,
        DescribeGroups,
        ConsumerGroupDescribe,
        DescribeConfigs,
        DescribeQuorum,
    ];
    let requests = [case.line.requests(), kafka.tap.line("acl-extras").requests()].concat();
    assert!(requests.iter().all(|request| reads.contains(&request.api)));
}
