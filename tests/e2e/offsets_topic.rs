//! Compares the commits that lagline reads from `__consumer_offsets` with those that the coordinators return.

use kafka_protocol::messages::ApiKey;
use lagline_rig::tap::Action;
use lagline_rig::traffic::{Pace, Producer, Protocol, consume};
use lagline_rig::{Kafka, KafkaOptions, Lagline, Scrape};

use crate::Case;
use crate::secured_broker::{PASSWORD, SecuredCase};

const FROM_TOPIC: &str = "--offsets.source=topic";

/// Returns each lag in the form `group topic/partition=lag`.
fn lags(scrape: &Scrape) -> Vec<String> {
    let lags = scrape.all("kafka_consumergroup_lag", &[]).into_iter();
    lags.map(|(labels, lag)| format!("{} {}/{}={lag}", labels["consumergroup"], labels["topic"], labels["partition"]))
        .collect()
}

fn both_sources_agree(version: &'static str) {
    let kafka = Kafka::start(KafkaOptions { version, ..KafkaOptions::default() });
    let mut case = Case::on(&kafka, "t").topic(&[10, 20]);
    case.admin.create_topics(&["t-old"], 1);
    let [kept, doomed] = [case.group("a", &[1, 2]), case.group("b", &[3])];
    case.admin.commit(&kept, "t-old", &[0]);
    let following = |case: &Case| case.lagline(&[FROM_TOPIC, "--kafka.client-id=follower", "--metrics.detail=member"]);
    let fetching = case.lagline(&[]);
    let follower = following(&case);
    let expect = |laglines: &[&Lagline], expected: &[&str]| {
        for lagline in laglines {
            lagline.scrape_until(&format!("{expected:?}"), |scrape| lags(scrape) == expected);
        }
    };
    let both = [&fetching, &follower];
    expect(&both, &["t-a t/0=9", "t-a t-old/0=0", "t-a t/1=18", "t-b t/0=7"]);

    let aborted = Producer::in_transaction(&case.direct, "txn");
    aborted.send_commit(&kept, "t", 9);
    aborted.abort();
    case.admin.commit_on(&kept, "t", [(1, 5)]);
    expect(&both, &["t-a t/0=9", "t-a t-old/0=0", "t-a t/1=15", "t-b t/0=7"]);

    let committed = Producer::in_transaction(&case.direct, "txn");
    committed.send_commit(&kept, "t", 6);
    for lagline in both.iter() {
        assert_eq!(
            lagline.after_cycles(3).get("lagline_lag_offsets", &[("consumergroup", &kept), ("topic", "t")]),
            Some(24.0)
        );
    }
    committed.commit();
    expect(&both, &["t-a t/0=4", "t-a t-old/0=0", "t-a t/1=15", "t-b t/0=7"]);

    // The group and the topic are both recreated, to show that their old commits are gone.
    case.admin.delete_group(&doomed);
    case.admin.commit_on(&doomed, "t", [(1, 19)]);
    case.admin.delete_topic("t-old");
    case.admin.create_topics(&["t-old"], 1);
    let _member = consume(&case.direct, &kept, "t", Protocol::Classic, Pace::Stuck);
    let replayer = following(&case);
    expect(&[&fetching, &follower, &replayer], &["t-a t/0=4", "t-a t/1=15", "t-b t/1=1"]);

    for lagline in [&follower, &replayer] {
        let scrape = lagline.scrape_until("a member", |scrape| {
            scrape.one("lagline_member_session_timeout_seconds") == Some(45.0)
                && scrape.one("lagline_cluster_info").is_some()
        });
        assert_eq!(
            [&kept, &doomed].map(|group| scrape.of_group("lagline_group_commits_total", group)),
            [Some(5.0), Some(1.0)]
        );
        let last_commit = scrape.of_group("lagline_group_last_commit_timestamp_seconds", &kept).unwrap();
        assert!((0.0..600.0).contains(&(std::time::UNIX_EPOCH.elapsed().unwrap().as_secs_f64() - last_commit)));
        let undecoded =
            ["unknown", "garbled"].map(|kind| scrape.get("lagline_offsets_topic_records_total", &[("type", kind)]));
        assert_eq!(undecoded, [Some(0.0); 2]);
        assert_eq!(scrape.label("lagline_cluster_info", &[], "kafka_version"), Some(&version[..3]));
        assert_eq!(scrape.one("lagline_controller_id"), Some(1.0));
        assert!(!lagline.process.log().contains("WARN"), "{}", lagline.process.log());
    }
    assert!(kafka.tap.client("follower").requests().iter().all(|request| request.api != ApiKey::OffsetFetch));
}

#[test]
fn both_sources_agree_on_kafka_4_4() {
    both_sources_agree("4.4.0");
}

#[test]
fn both_sources_agree_on_kafka_3_9() {
    both_sources_agree("3.9.1");
}

#[test]
fn both_sources_agree_on_kafka_2_7() {
    both_sources_agree("2.7.2");
}

#[test]
fn lag_is_unknown_until_the_follower_has_caught_up_and_wherever_it_falls_behind() {
    let mut case = Case::new("trail").topic(&[10]);
    let [held, other] = [1, 2].map(|broker| case.group_on(broker, &[4]));
    let reader = crate::SHARED.tap.client("trail-offsets");
    let hold = || {
        reader.rule(
            |request| if request.api == ApiKey::Fetch && request.broker == 1 { Action::Hold } else { Action::Pass },
        )
    };
    hold();
    let lagline = case.lagline(&[FROM_TOPIC, "--offsets.max-delay=5s"]);
    lagline.wait_for_log("catching up with __consumer_offsets");
    assert_eq!((lags(&lagline.after_cycles(2)), lagline.status("/readyz")), (Vec::new(), 503));

    reader.restore();
    lagline.scrape_until("both lags", |scrape| lags(scrape).len() == 2);
    assert!(lagline.status("/readyz") == 200 && lagline.process.log().contains("caught up with __consumer_offsets"));

    hold();
    // A fetch that is in flight may still deliver a commit.
    let scrape = lagline.scrape_until("a group to be unknown", |scrape| {
        case.admin.commit(&held, "trail", &[4]);
        scrape.lags(&held) == [None] && scrape.lags(&other) == [Some(6.0)]
    });
    assert_eq!(scrape.label("lagline_group_status", &[("consumergroup", &held)], "status"), Some("unknown"));
    reader.restore();
    lagline.scrape_until("it to be known again", |scrape| scrape.lags(&held) == [Some(6.0)]);
}

#[test]
fn members_come_from_the_offsets_topic_when_describing_the_group_fails() {
    let mut case = Case::new("stand").topic(&[10]);
    let groups = [("classic", Protocol::Classic), ("848", Protocol::Consumer)].map(|(suffix, protocol)| {
        let group = case.group(suffix, &[4]);
        (consume(&case.direct, &group, "stand", protocol, Pace::Stuck), group)
    });
    case.tap.rule(|request| {
        if matches!(request.api, ApiKey::DescribeGroups | ApiKey::ConsumerGroupDescribe) {
            Action::Cut
        } else {
            Action::Pass
        }
    });
    case.lagline(&[FROM_TOPIC, "--metrics.owners"]).scrape_until("both owners", |scrape| {
        groups.iter().all(|(_, group)| {
            scrape.get("lagline_partition_owner", &[("consumergroup", group), ("client_id", "rdkafka")]).is_some()
        })
    });
}

#[test]
fn the_follower_and_the_end_to_end_probe_authenticate() {
    let password = format!("--sasl.password={PASSWORD}");
    let sasl_flags = ["--sasl.enabled", "--sasl.mechanism=scram-sha512", "--sasl.username=alice", &password];
    let secured = SecuredCase::new("signed");
    let lagline =
        secured.start_lagline("SASL", &[&sasl_flags[..], &[FROM_TOPIC, "--end-to-end.enabled"]].concat(), &[]);
    secured.expect_lag(&lagline);
    lagline.scrape_until("both to work", |scrape| {
        scrape.one("lagline_offsets_topic_in_use") == Some(1.0)
            && scrape.one("lagline_end_to_end_received_total") > Some(0.0)
    });
}
