//! Commits from the offsets topic, beside those that the coordinators give.

use kafka_protocol::messages::ApiKey;
use lagline_rig::tap::Act;
use lagline_rig::traffic::{Pace, Producer, Protocol, consume};
use lagline_rig::{Kafka, KafkaOptions, Lagline, Scrape};

use crate::Case;
use crate::secured::{Door, PASSWORD};

const FROM_TOPIC: &str = "--offsets.source=topic";

/// Each as `group topic/partition=lag`.
fn lags(scrape: &Scrape) -> Vec<String> {
    let lags = scrape.all("kafka_consumergroup_lag", &[]).into_iter();
    lags.map(|(it, lag)| format!("{} {}/{}={lag}", it["consumergroup"], it["topic"], it["partition"])).collect()
}

fn both_sources_agree(version: &'static str) {
    let kafka = Kafka::start(KafkaOptions { version, ..KafkaOptions::default() });
    let mut case = Case::on(&kafka, "t").topic(&[10, 20]);
    case.admin.create_topics(&["t-old"], 1);
    let [kept, doomed] = [case.group("a", &[1, 2]), case.group("b", &[3])];
    case.admin.commit(&kept, "t-old", &[0]);
    let following = |case: &Case| case.lagline(&[FROM_TOPIC, "--kafka.client-id=follower", "--metrics.detail=member"]);
    let (asking, follower) = (case.lagline(&[]), following(&case));
    let expect = |laglines: &[&Lagline], expected: &[&str]| {
        for lagline in laglines {
            lagline.scrape_until(&format!("{expected:?}"), |scrape| lags(scrape) == expected);
        }
    };
    let both = [&asking, &follower];
    expect(&both, &["t-a t/0=9", "t-a t-old/0=0", "t-a t/1=18", "t-b t/0=7"]);

    let aborted = Producer::in_transaction(&case.direct, "txn");
    aborted.send_commit(&kept, "t", 9);
    aborted.abort();
    case.admin.commit_on(&kept, "t", [(1, 5)]);
    expect(&both, &["t-a t/0=9", "t-a t-old/0=0", "t-a t/1=15", "t-b t/0=7"]);

    let committed = Producer::in_transaction(&case.direct, "txn");
    committed.send_commit(&kept, "t", 6);
    both.iter().for_each(|it| {
        assert_eq!(
            it.after_cycles(3).get("lagline_lag_offsets", &[("consumergroup", &kept), ("topic", "t")]),
            Some(24.0)
        )
    });
    committed.commit();
    expect(&both, &["t-a t/0=4", "t-a t-old/0=0", "t-a t/1=15", "t-b t/0=7"]);

    // Each comes back, to show that its old commits are gone.
    case.admin.delete_group(&doomed);
    case.admin.commit_on(&doomed, "t", [(1, 19)]);
    case.admin.delete_topic("t-old");
    case.admin.create_topics(&["t-old"], 1);
    let _member = consume(&case.direct, &kept, "t", Protocol::Classic, Pace::Stuck);
    let replayer = following(&case);
    expect(&[&asking, &follower, &replayer], &["t-a t/0=4", "t-a t/1=15", "t-b t/1=1"]);

    for lagline in [&follower, &replayer] {
        let scrape = lagline.scrape_until("a member", |it| {
            it.one("lagline_member_session_timeout_seconds") == Some(45.0) && it.one("lagline_cluster_info").is_some()
        });
        assert_eq!(
            [&kept, &doomed].map(|it| scrape.of_group("lagline_group_commits_total", it)),
            [Some(5.0), Some(1.0)]
        );
        let last_commit = scrape.of_group("lagline_group_last_commit_timestamp_seconds", &kept).unwrap();
        assert!((0.0..600.0).contains(&(std::time::UNIX_EPOCH.elapsed().unwrap().as_secs_f64() - last_commit)));
        let undecoded =
            ["unknown", "garbled"].map(|it| scrape.get("lagline_offsets_topic_records_total", &[("type", it)]));
        assert_eq!(undecoded, [Some(0.0); 2]);
        assert_eq!(scrape.label("lagline_cluster_info", &[], "kafka_version"), Some(&version[..3]));
        assert_eq!(scrape.one("lagline_controller_id"), Some(1.0));
        assert!(!lagline.process.log().contains("WARN"), "{}", lagline.process.log());
    }
    assert!(kafka.tap.line("follower").requests().iter().all(|it| it.api != ApiKey::OffsetFetch));
}

#[test]
fn both_sources_agree_on_kafka_4_2() {
    both_sources_agree("4.2.0");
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
fn there_is_no_lag_until_it_has_caught_up_nor_where_it_falls_behind() {
    let mut case = Case::new("trail").topic(&[10]);
    let [held, other] = [1, 2].map(|broker| case.group_on(broker, &[4]));
    let reader = crate::SHARED.tap.line("trail-offsets");
    let hold = || reader.rule(|it| if it.api == ApiKey::Fetch && it.broker == 1 { Act::Hold } else { Act::Pass });
    hold();
    let lagline = case.lagline(&[FROM_TOPIC, "--offsets.max-delay=5s"]);
    lagline.wait_for_log("catching up with __consumer_offsets");
    assert_eq!((lags(&lagline.after_cycles(2)), lagline.status("/readyz")), (Vec::new(), 503));

    reader.restore();
    lagline.scrape_until("both lags", |it| lags(it).len() == 2);
    assert!(lagline.status("/readyz") == 200 && lagline.process.log().contains("caught up with __consumer_offsets"));

    hold();
    // A fetch that is under way may still bring one.
    let scrape = lagline.scrape_until("a group to be unknown", |it| {
        case.admin.commit(&held, "trail", &[4]);
        it.lags(&held) == [None] && it.lags(&other) == [Some(6.0)]
    });
    assert_eq!(scrape.label("lagline_group_status", &[("consumergroup", &held)], "status"), Some("unknown"));
    reader.restore();
    lagline.scrape_until("it to be known again", |it| it.lags(&held) == [Some(6.0)]);
}

#[test]
fn recorded_members_stand_in_for_a_failed_description() {
    let mut case = Case::new("stand").topic(&[10]);
    let groups = [("classic", Protocol::Classic), ("848", Protocol::Consumer)].map(|(suffix, protocol)| {
        let group = case.group(suffix, &[4]);
        (consume(&case.direct, &group, "stand", protocol, Pace::Stuck), group)
    });
    case.line.rule(|it| {
        if matches!(it.api, ApiKey::DescribeGroups | ApiKey::ConsumerGroupDescribe) { Act::Cut } else { Act::Pass }
    });
    case.lagline(&[FROM_TOPIC, "--metrics.owners"]).scrape_until("both owners", |scrape| {
        groups.iter().all(|(_, group)| {
            scrape.get("lagline_partition_owner", &[("consumergroup", group), ("client_id", "rdkafka")]).is_some()
        })
    });
}

#[test]
fn the_follower_and_the_probe_sign_in() {
    let password = format!("--sasl.password={PASSWORD}");
    let sign_in = ["--sasl.enabled", "--sasl.mechanism=scram-sha512", "--sasl.username=alice", &password];
    let door = Door::new("signed");
    let lagline = door.enter("SASL", &[&sign_in[..], &[FROM_TOPIC, "--end-to-end.enabled"]].concat(), &[]);
    door.expect_lag(&lagline);
    lagline.scrape_until("both to work", |it| {
        it.one("lagline_offsets_topic_in_use") == Some(1.0) && it.one("lagline_end_to_end_received_total") > Some(0.0)
    });
}
