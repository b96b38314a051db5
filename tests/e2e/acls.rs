//! Tests that lagline only reads, and needs only Describe ACLs.

use kafka_protocol::messages::create_acls_request::AclCreation;
use kafka_protocol::messages::{ApiKey, CreateAclsRequest, DescribeAclsRequest, DescribeClusterRequest};
use lagline_rig::traffic::{Pace, Protocol, consume};
use lagline_rig::{Kafka, KafkaOptions, text, wait_until};

use crate::Case;
use crate::clusters::{check, expect};
use crate::secured_broker::CLIENTS;

const TOPIC: i8 = 2;
const GROUP: i8 = 3;
const CLUSTER: i8 = 4;
const DESCRIBE: i8 = 8;
const CLUSTER_ACTION: i8 = 9;

fn allow(principal: &str, operation: i8, resource_type: i8, name: &str) -> AclCreation {
    let literal = 3;
    let allow = 3;
    AclCreation::default()
        .with_principal(text(principal))
        .with_host(text("*"))
        .with_operation(operation)
        .with_permission_type(allow)
        .with_resource_type(resource_type)
        .with_resource_name(text(name))
        .with_resource_pattern_type(literal)
}

fn create_acls(case: &mut Case, acls: Vec<AclCreation>) {
    let created = case.admin.connection(1).call(2, &CreateAclsRequest::default().with_creations(acls));
    assert!(created.results.iter().all(|result| result.error_code == 0));
}

/// With these broker properties, everything is allowed until a resource has its first ACL.
pub const AUTHORIZER: &str = "authorizer.class.name=org.apache.kafka.metadata.authorizer.StandardAuthorizer
    allow.everyone.if.no.acl.found=true";

/// Creates ACLs that allow clients only Describe, on this topic and these groups. `*` matches every name.
pub fn allow_only_describe(case: &mut Case, topic: &str, groups: &[&str]) {
    let anyone = "User:ANONYMOUS";
    let mut acls = vec![
        allow("User:other", DESCRIBE, TOPIC, "*"),
        allow("User:other", DESCRIBE, GROUP, "*"),
        allow(anyone, DESCRIBE, TOPIC, topic),
    ];
    acls.extend(groups.iter().map(|group| allow(anyone, DESCRIBE, GROUP, group)));
    acls.push(allow(anyone, CLUSTER_ACTION, CLUSTER, "kafka-cluster"));
    create_acls(case, acls);
    wait_until("the rules to hold", || {
        case.admin
            .connection(1)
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

/// Creates ACLs that allow `principal` only Describe, on every topic and group.
pub fn allow_only_describe_to(case: &mut Case, principal: &str) {
    create_acls(case, vec![allow(principal, DESCRIBE, TOPIC, "*"), allow(principal, DESCRIBE, GROUP, "*")]);
    let any = DescribeAclsRequest::default().with_resource_type_filter(1).with_pattern_type_filter(1);
    let any = any.with_operation(1).with_permission_type(1);
    let any = any.with_resource_name_filter(None).with_principal_filter(None).with_host_filter(None);
    wait_until("the ACLs to hold", || case.admin.connection(1).call(2, &any).resources.len() == 2);
}

#[test]
fn lagline_only_reads_and_describe_acls_are_enough() {
    let kafka = Kafka::start(KafkaOptions { properties: AUTHORIZER, ..KafkaOptions::default() });
    let case = Case::on(&kafka, "acl");
    let lagline = case.lagline(&["--topic.filter=.*", "--group.filter=.*"]);

    // lagline must create no topic, not even `__consumer_offsets`, which the first FindCoordinator request would
    // create.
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
    lagline.scrape_until("the rules to hold", |scrape| scrape.lags(&groups[2]) == [None]);

    drop(lagline);
    let denials_before = kafka.log().denials();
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
    let missing_acls =
        ["needs DescribeConfigs on the topics", "needs Describe on the cluster", "needs Read on the topics"];
    assert!(log.matches("WARN").count() == 3 && missing_acls.iter().all(|acl| log.contains(acl)), "{log}");

    let other = case.lagline(&["--kafka.client=librdkafka", "--kafka.client-id=other"]);
    other.wait_for_log("librdkafka cannot safely look up timestamps in a tiered topic on Kafka 4");
    let scrape = other.fresh();
    assert_eq!(scrape.all("lagline_lag_seconds", &[]), []);
    assert_eq!(
        (scrape.lags(&groups[1]), scrape.of_group("kafka_consumergroup_members", &groups[1])),
        ([Some(6.0)], Some(1.0))
    );
    let checked = check(&[&format!("--kafka.server={}", case.direct)]);
    expect(
        checked,
        true,
        &[
            "ok    lag on 2 positions",
            "note  cannot read topic configs: lagline's principal needs DescribeConfigs",
            "needs Read on the topics",
        ],
    );

    let optional =
        ["--offsets.source=topic", "--end-to-end.enabled", "--sizes.interval=1s", "--broker-settings.interval=1s"];
    let with_optional = case.lagline(&[&optional[..], &["--kafka.client-id=wishful"]].concat());
    let errors = [
        "needs Describe and Read on __consumer_offsets",
        "it needs Create, Write and Read on the topic lagline-end-to-end",
        "cannot read sizes",
        "cannot read broker configs",
    ];
    for error in errors.iter() {
        with_optional.wait_for_log(error);
    }
    let scrape = with_optional.after_cycles(12);
    let log = with_optional.process.log();
    assert_eq!((scrape.lags(&groups[0]), scrape.one("lagline_broker_size_bytes")), ([Some(6.0)], None));
    assert!(errors.iter().all(|error| log.matches(error).count() == 1), "{log}");

    // Each lagline may learn from one denial that it lacks an ACL which Kafka cannot report otherwise.
    let denied_once = [
        "DESCRIBE Topic:LITERAL:__consumer_offsets",
        "DESCRIBE Topic:LITERAL:lagline-end-to-end",
        "DESCRIBE_CONFIGS Cluster:LITERAL:kafka-cluster",
    ];
    let mut denials = kafka.log().denials();
    for (denial, count) in &mut denials {
        *count -= denials_before.get(denial).unwrap_or(&0);
    }
    // The test's own consumers are denied Read, and each lagline is denied Describe on the cluster once.
    let on_the_cluster = denials.remove("DESCRIBE Cluster:LITERAL:kafka-cluster");
    assert!(on_the_cluster <= Some(3), "{on_the_cluster:?}");
    denials.retain(|denial, count| *count > 0 && !denial.contains(":LITERAL:acl"));
    assert_eq!(denials, denied_once.map(|denial| (denial.to_owned(), 1)).into());
    assert_eq!(kafka.log().errors_caused_by("wishful"), [""; 0]);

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
        Fetch,
        FindCoordinator,
    ];
    let requests = [case.tap.requests(), kafka.tap.client("acl-extras").requests()].concat();
    let others = Vec::from_iter(requests.iter().map(|request| request.api).filter(|api| !reads.contains(api)));
    assert_eq!(others, []);
}

#[test]
fn a_listed_group_without_an_acl_is_hidden_and_nothing_is_denied_twice() {
    let kafka = Kafka::start(KafkaOptions { properties: AUTHORIZER, ..KafkaOptions::default() });
    let mut case = Case::on(&kafka, "listed").topic(&[10]);
    let [shown, hidden] = ["shown", "hidden"].map(|suffix| case.group(suffix, &[9]));
    let anyone = "User:ANONYMOUS";
    let acls = vec![
        allow("User:other", DESCRIBE, GROUP, "*"),
        allow(anyone, DESCRIBE, GROUP, &shown),
        allow(anyone, DESCRIBE, TOPIC, "*"),
        allow(anyone, CLUSTER_ACTION, CLUSTER, "kafka-cluster"),
        allow(anyone, DESCRIBE, CLUSTER, "kafka-cluster"),
    ];
    create_acls(&mut case, acls);
    wait_until("the ACLs to hold", || {
        let request = DescribeClusterRequest::default().with_include_cluster_authorized_operations(true);
        case.admin.connection(1).call(0, &request).cluster_authorized_operations == 1 << DESCRIBE | 1 << CLUSTER_ACTION
    });

    let optional = [
        "--offsets.source=topic",
        "--end-to-end.enabled",
        "--topic-settings.interval=200ms",
        "--broker-settings.interval=200ms",
    ];
    for (run, client) in (1..).zip(CLIENTS) {
        let lagline = case.lagline(&[&optional[..], &[client]].concat());
        for missing in
            ["Read on the topics", "Read on __consumer_offsets", "DescribeConfigs on the topics", "Allow Create"]
        {
            lagline.wait_for_log(missing);
        }
        let scrape = lagline.after_cycles(15);
        assert_eq!((scrape.lags(&shown), scrape.one("lagline_unknown_groups")), ([Some(1.0)], Some(0.0)));
        assert!(!scrape.text.contains(&hidden) && scrape.one("lagline_group_listing_complete") == Some(1.0));
        assert_eq!(lagline.process.log().matches("may not describe are left out").count(), 1);
        let denied = ["CREATE Topic:LITERAL:lagline-end-to-end", "DESCRIBE Group:LITERAL:listed-hidden"];
        assert_eq!(kafka.log().denials(), denied.map(|denial| (denial.to_owned(), run)).into(), "{client}");
    }
}

#[test]
fn the_offsets_topic_does_not_reveal_a_group_without_a_describe_acl() {
    let kafka = Kafka::start(KafkaOptions { properties: AUTHORIZER, ..KafkaOptions::default() });
    let mut case = Case::on(&kafka, "followed").topic(&[10]);
    let group = case.group("g", &[4]);
    let _member = consume(&case.direct, &group, "followed", Protocol::Classic, Pace::Stuck);
    let lagline = case.lagline(&["--offsets.source=topic"]);
    lagline.scrape_until("the member", |scrape| {
        scrape.one("lagline_offsets_topic_in_use") == Some(1.0)
            && scrape.of_group("kafka_consumergroup_members", &group) == Some(1.0)
    });

    create_acls(&mut case, vec![allow("User:other", DESCRIBE, GROUP, &group)]);
    lagline.scrape_until("the denial", |scrape| scrape.one("lagline_unknown_groups") == Some(1.0));
    lagline.after_cycles(10);
    let log = kafka.log().0;
    assert_eq!(log.lines().filter(|line| line.contains("Denied") && line.contains("= DescribeGroups")).count(), 1);
}
