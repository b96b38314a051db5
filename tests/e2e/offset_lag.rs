//! Tests the definition of offset lag in its edge cases, on real Kafka.

use std::time::Duration;

use lagline_rig::Admin;
use lagline_rig::backlog::unix_ms;
use lagline_rig::tap::Action;
use lagline_rig::traffic::{Producer, Repeating};

use crate::Case;

#[test]
fn a_busy_group_is_never_understated_over_a_slow_network() {
    let mut case = Case::new("busy").topic(&[20]);
    let group = case.group("g", &[0]);
    let producer = Producer::new(&case.direct);
    let mut admin = Admin::new(&case.direct);
    let mut end = 20;
    let _traffic = Repeating::start(move || {
        producer.send("busy", &[1]);
        end += 1;
        admin.commit("busy-g", "busy", &[end - 20]);
        std::thread::sleep(Duration::from_millis(10));
    });
    case.tap.rule(|_| Action::Delay(Duration::from_millis(200)));

    let lagline = case.lagline(&[]);
    let mut commits = Vec::new();
    for _ in 0..6 {
        let scrape = lagline.after_cycles(1);
        let lag = scrape.lags::<1>(&group)[0].unwrap();
        let commit = scrape.of_group("kafka_consumergroup_current_offset", &group).unwrap();
        assert!(lag >= 20.0, "lag {lag}");
        assert_eq!(scrape.one("kafka_topic_partition_current_offset"), Some(commit + lag));
        commits.push(commit);
    }
    assert!(commits[5] > commits[0] + 20.0, "the group was not busy: {commits:?}");
}

#[test]
fn missing_and_negative_commits_have_no_lag_and_a_commit_past_the_end_has_zero() {
    let mut case = Case::new("odd").topic(&[10, 10]);
    let half = case.group("half", &[4]);
    let ahead = case.group("ahead", &[50, 10]);
    let negative = case.group("neg", &[-5, 3]);
    let only_negative = case.group("only-neg", &[-5]);

    let scrape = case.lagline(&[]).fresh();
    assert_eq!(scrape.lags(&half), [Some(6.0), None]);
    assert_eq!(scrape.of_group("kafka_consumergroup_lag_sum", &half), Some(6.0));
    assert_eq!(scrape.of_group("lagline_uncommitted_partitions", &half), Some(1.0));
    assert_eq!(scrape.of_group("kafka_consumergroup_members", &half), Some(0.0));
    assert_eq!(scrape.lags(&ahead), [Some(0.0), Some(0.0)]);
    assert_eq!(scrape.of_group("lagline_ahead_offsets", &ahead), Some(40.0));
    assert_eq!(scrape.lags(&negative), [None, Some(7.0)]);
    assert_eq!(scrape.of_group("kafka_consumergroup_current_offset_sum", &negative), Some(3.0));
    assert_eq!(scrape.of_group("kafka_consumergroup_lag_sum", &only_negative), None);

    let marked = case.lagline(&["--compat.uncommitted-markers"]).fresh();
    assert_eq!(marked.lags(&half), [Some(6.0), Some(-1.0)]);
    assert_eq!(marked.of_group("kafka_consumergroup_lag_sum", &half), Some(6.0));
}

#[test]
fn a_commit_before_the_log_start_offset_counts_lost_offsets() {
    let mut case = Case::new("lost").topic(&[100]);
    let group = case.group("g", &[10]);
    case.admin.delete_records_before("lost", 0, 60);
    let scrape = case.lagline(&[]).fresh();
    assert_eq!(scrape.lags(&group), [Some(90.0)]);
    assert_eq!(scrape.of_group("lagline_lost_offsets", &group), Some(50.0));
}

#[test]
fn an_open_transaction_counts_as_lag_only_under_read_uncommitted() {
    let mut case = Case::new("txn").topic(&[10]);
    let producer = Producer::in_transaction(&case.direct, "txn");
    producer.send("txn", &[5]);
    let at_stable = case.group("at-stable", &[10]);
    let inside = case.group("inside", &[12]);
    for (isolation, lags) in [("read_uncommitted", [5.0, 3.0]), ("read_committed", [0.0, 0.0])] {
        let scrape = case.lagline(&[&format!("--kafka.isolation={isolation}")]).fresh();
        assert_eq!([scrape.lags(&at_stable), scrape.lags(&inside)], lags.map(|lag| [Some(lag)]), "{isolation}");
        assert_eq!(scrape.of_group("lagline_ahead_offsets", &inside), Some(0.0));
        assert_eq!(scrape.one("kafka_topic_partition_current_offset"), Some(15.0));
    }
}

#[test]
fn a_compacted_topic_lags_by_offsets() {
    let mut case = Case::new("compact").topic(&[0]);
    case.admin.set_topic_configs("compact", &[("cleanup.policy", "compact")]);
    let producer = Producer::new(&case.direct);
    for _ in 0..50 {
        producer.send_keyed("compact", "one key", unix_ms());
    }
    let group = case.group("g", &[0]);
    assert_eq!(case.lagline(&[]).fresh().of_group("lagline_lag_offsets", &group), Some(50.0));
}

#[test]
fn a_recreated_topic_keeps_none_of_its_old_commits() {
    let mut case = Case::new("reborn").topic(&[10, 10]);
    let group = case.group("g", &[4, 4]);
    let lagline = case.lagline(&[]);
    assert_eq!(lagline.fresh().lags(&group), [Some(6.0), Some(6.0)]);

    case.admin.delete_topic("reborn");
    assert!(!lagline.fresh().text.contains("topic=\"reborn\""));

    let mut case = case.topic(&[3]);
    case.group("g", &[1]);
    let scrape = lagline.fresh();
    assert_eq!(scrape.lags(&group), [Some(2.0), None]);
    assert_eq!(scrape.of_group("lagline_uncommitted_partitions", &group), Some(0.0));
}

#[test]
fn topics_and_groups_can_be_included_and_excluded() {
    let mut case = Case::new("pick").topic(&[5]);
    case.admin.create_topics(&["pick-not"], 1);
    let kept = case.group("a", &[1]);
    let excluded = case.group("not", &[1]);
    case.admin.commit(&kept, "pick-not", &[0]);
    let filters = ["--topic.filter=pick", "--topic.exclude=-not", "--group.filter=ick-", "--group.exclude=not$"];
    let scrape = case.lagline(&filters).fresh();
    assert_eq!(scrape.one("kafka_consumergroup_lag"), Some(4.0));
    assert!(!scrape.text.contains("pick-not"), "{}", scrape.text);

    let scrape = case.lagline(&["--topic.exclude=", "--group.exclude="]).fresh();
    assert_eq!(scrape.lags(&excluded), [Some(4.0)], "an empty exclusion leaves nothing out");
}
