//! Tests why a group is behind, in every output, and the count of rebalances.

use std::time::Duration;

use lagline_drills::Drill;
use lagline_drills::real::{self, Plan};
use lagline_rig::traffic::{Pace, Producer, Protocol, consume, consume_with};
use lagline_rig::{WAIT_TIMEOUT, wait_for};
use serde_json::{Value, json};

use crate::Case;
use crate::lag_command::run;
use crate::restarts::{start_at_home, stop};

/// The short form of `tests/bench/run drills`.
#[test]
fn each_kind_of_trouble_is_named_first_with_default_settings() {
    let small_drill = |turn| {
        let mut drills = (turn..).step_by(Drill::SEEDS_IN_A_ROUND as usize).map(Drill::new);
        drills.find(|drill| drill.members <= 3 && (drill.commit_interval <= 5 || drill.troubles.is_empty())).unwrap()
    };
    let plan = Plan {
        healthy_time: Duration::from_secs(50),
        least_trouble_time: Duration::ZERO,
        most_trouble_time: WAIT_TIMEOUT,
    };
    let score = real::run((0..Drill::SEEDS_IN_A_ROUND).map(small_drill).collect(), plan);
    assert_eq!((score.right_share(), score.healthy_groups_with_a_cause()), (1.0, 0), "{}", score.misses());
}

#[test]
fn an_open_transaction_is_named_in_every_output_and_outlasts_a_restart() {
    let case = Case::new("blocked").topic(&[3, 3]);
    let group = "blocked-pay";
    let _member = consume(&case.direct, group, "blocked", Protocol::Classic, Pace::Each(Duration::ZERO));
    let home = tempfile::tempdir().unwrap();
    let flags = ["--plugin=alert", "--status.window=4s", "--web.external-url=https://ops.example/lag/"];
    let lagline = start_at_home(&case, &home, &flags);
    let healthy = lagline.api_until("groups/blocked-pay", |group| group["lag"] == 0);
    assert_eq!(healthy["cause"], Value::Null);

    let transaction = Producer::in_transaction(&case.direct, "blocked-writer");
    transaction.send("blocked", &[0, 2]);
    let cause = lagline.api_until("groups/blocked-pay", |group| group["cause"].is_object())["cause"].take();
    let subject = &cause["subject"];
    assert_eq!(cause["kind"], "open-transaction");
    assert_eq!(json!([subject["partition"], subject["offset"], subject["instances"]]), json!([1, 3, []]));
    assert!(subject["producer_id"].is_i64() && subject["transactional_id"] == "blocked-writer", "{cause}");

    let scrape = lagline.fresh();
    assert_eq!(scrape.get("lagline_group_cause", &[("cause", "open-transaction")]), Some(1.0));
    assert_eq!(scrape.get("lagline_partition_last_stable_offset", &[("partition", "1")]), Some(3.0));
    assert_eq!(scrape.all("lagline_partition_last_stable_offset", &[]).len(), 1);
    let alert = wait_for("an alert with its cause", || {
        lagline.alerts().into_iter().find(|alert| alert["annotations"]["cause_kind"] == "open-transaction")
    });
    assert_eq!(alert["annotations"]["link"], "https://ops.example/lag/#/default/groups/blocked-pay");
    assert!(alert["annotations"]["summary"].as_str().unwrap().contains("on 1 of 2 partitions"), "{alert}");

    let asking = [format!("--url=http://{}", lagline.address), format!("--kafka.server={}", case.direct)];
    let watching = ["--status.window=4s".to_owned(), format!("--kafka.server={}", case.direct)];
    let filters =
        ["--group.filter=^blocked-", "--topic.filter=^blocked$", "--collect.interval=200ms", "--kafka.timeout=90s"];
    for source in [asking, watching] {
        let (status, text, errors) = run(&[&["why", group, &source[0], &source[1]][..], &filters].concat());
        assert!(status == 0 && text.contains("An open transaction of blocked-writer"), "{text}{errors}");
        assert!(text.contains("find-hanging --topic blocked --partition 1"), "{text}");
        let (status, _, errors) = run(&[&["why", "blocked-typo", &source[0], &source[1]][..], &filters].concat());
        assert!(status == 1 && errors.contains("no group \"blocked-typo\""), "{errors}");
    }

    stop(lagline, "TERM");
    let lagline = start_at_home(&case, &home, &flags);
    assert_eq!(lagline.api_until("groups/blocked-pay", |_| true)["cause"]["since"], cause["since"]);
    transaction.commit();
    lagline.api_until("groups/blocked-pay", |group| group["cause"].is_null() && group["status"] == "ok");
    let events = |timeline: &Value| {
        Vec::from_iter(timeline["incidents"].as_array().unwrap().iter().map(|incident| incident["event"].to_string()))
    };
    let timeline = lagline.api_until("groups/blocked-pay/incidents", |timeline| {
        events(timeline).contains(&json!("alert-resolved").to_string())
    });
    for (event, count) in [("status", 2), ("caught-up", 1), ("alert-fired", 1)] {
        assert_eq!(
            events(&timeline).iter().filter(|found| found.trim_matches('"') == event).count(),
            count,
            "{timeline}"
        );
    }
}

#[test]
fn rebalances_between_two_cycles_all_count_where_there_is_an_epoch() {
    let case = Case::new("storm").topic(&[1, 1]);
    let groups = [("storm-classic", Protocol::Classic), ("storm-new", Protocol::Consumer)];
    let join = |(group, protocol)| {
        consume_with(
            &case.direct,
            group,
            "storm",
            protocol,
            Pace::Stuck,
            &[("heartbeat.interval.ms", "200")][..usize::from(group == "storm-classic")],
        )
    };
    let _members = groups.map(join);
    let lagline = case.lagline(&["--offsets.source=topic"]);
    let counts = || {
        groups.map(|(group, _)| lagline.api_until(&format!("groups/{group}"), |group| group["state"] == "Stable" && group["members"] == 1)["rebalances"].as_u64().unwrap())
    };
    let before = counts();

    lagline.process.signal("STOP");
    for _ in 0..2 {
        drop(groups.map(join));
    }
    lagline.process.signal("CONT");
    // A classic group may take in a leave and the next join in one generation.
    wait_for("the rebalances", || {
        Some(counts()).filter(|after| after[0] >= before[0] + 3 && after[1] == before[1] + 4)
    });
}
