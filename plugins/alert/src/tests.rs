//! Unit tests of the `alert` plugin.

use lagline_plugin::testing::{Sample, SampleRow};
use lagline_plugin::{Status, configure};
use serde_json::{Value, json};

use super::*;

/// The group `pay` on the topic `orders`. Each step runs a new instance of the plugin, as after a reload, and every
/// condition that the plugin returns fires at once.
struct Scenario {
    settings: Value,
    sample: Sample,
}

impl Scenario {
    fn new(settings: Value) -> Self {
        let mut sample = Sample::new();
        sample.group("pay").members(1).label("team", "money");
        sample.position("pay", "orders", 3).offsets(1);
        Self { settings, sample }
    }

    fn with_rule(mut rule: Value) -> Self {
        rule["name"] = "Rule".into();
        Self::new(json!({ "rules": [rule] }))
    }

    fn conditions_after(&mut self, change: impl FnOnce(&mut SampleRow) -> &mut SampleRow) -> Vec<Condition> {
        change(self.sample.position("pay", "orders", 3).unreadable().set("complete", 1).status(Status::Ok).offsets(1));
        let conditions =
            configure::<Alert>(&self.settings.to_string()).unwrap().alert(&self.sample.snapshot()).unwrap();
        self.sample.fire(&conditions);
        conditions
    }

    fn names(&mut self, change: impl FnOnce(&mut SampleRow) -> &mut SampleRow) -> Vec<String> {
        self.conditions_after(change).into_iter().map(|condition| condition.name).collect()
    }

    fn fires(&mut self, change: impl FnOnce(&mut SampleRow) -> &mut SampleRow) -> bool {
        !self.conditions_after(change).is_empty()
    }
}

#[test]
fn with_no_settings_only_groups_that_were_active_alert() {
    let mut scenario = Scenario::new(json!({}));
    scenario.sample.group("pay").members(0);
    assert!(
        !scenario.fires(|row| row.status(Status::Stopped)) && !scenario.fires(|row| row.status(Status::LosingData))
    );
    assert!(!scenario.fires(|row| row.set("consume-rate", 2)));

    let mut names = |status| scenario.names(|row| row.status(status));
    assert_eq!(names(Status::Stopped), ["KafkaConsumerStuck"]);
    assert_eq!(names(Status::Stalled), ["KafkaConsumerStuck"]);
    assert_eq!(names(Status::LosingData), ["KafkaConsumerStuck", "KafkaConsumerLosingData"]);
    assert_eq!(names(Status::FallingBehind), ["KafkaConsumerFallingBehind"]);
    assert!(names(Status::Ok).is_empty() && names(Status::Rewound).is_empty());
}

#[test]
fn a_partition_that_cannot_be_read_holds_an_alert_but_an_undecided_one_does_not() {
    let mut scenario = Scenario::new(json!({}));
    assert_eq!(scenario.names(|row| row.status(Status::Stalled)), ["KafkaConsumerStuck"]);
    assert_eq!(scenario.names(|row| row.unreadable().status(Status::Unknown)), ["KafkaConsumerStuck"]);
    assert_eq!(scenario.names(|row| row.status(Status::Unknown)), ["KafkaConsumerUndecided"]);
}

#[test]
fn a_partition_without_a_commit_draws_a_warning_and_no_page() {
    let mut scenario = Scenario::new(json!({}));
    let warning = ["KafkaConsumerNeverCommitted"];
    assert_eq!(scenario.names(|row| row.status(Status::Stalled).set("stuck-partitions", 0)), warning);
    assert_eq!(scenario.names(|row| row.unreadable().status(Status::Stalled)), warning);
    assert!(!scenario.fires(|row| row));
    let never_committed = scenario.names(|row| row.unreadable().set("complete", 1).set("stalled-seconds", 300));
    assert_eq!(never_committed, warning);
}

#[test]
fn a_stopped_group_that_was_never_active_draws_a_warning_only_for_a_day() {
    let mut scenario = Scenario::new(json!({}));
    scenario.sample.group("pay").members(0);
    assert_eq!(scenario.names(|row| row.status(Status::Stopped).seconds(7_200.0)), ["KafkaConsumerInactive"]);
    assert!(!scenario.fires(|row| row.status(Status::Stopped).seconds(90_000.0)));
}

#[test]
fn a_console_consumer_raises_no_default_alert() {
    let mut scenario = Scenario::new(json!({}));
    scenario.sample.group("console-consumer-7").members(1);
    for status in [Status::Stalled, Status::Stopped, Status::LosingData, Status::Unknown] {
        scenario.sample.position("console-consumer-7", "orders", 0).offsets(5).seconds(60.0).status(status);
        assert!(!scenario.fires(|row| row), "{status:?}");
    }
}

#[test]
fn a_lag_that_may_be_zero_starts_no_alert_but_one_behind_an_open_transaction_does() {
    let mut scenario = Scenario::with_rule(json!({ "seconds": { "above": "1m" } }));
    assert!(!scenario.fires(|row| row.seconds(900.0).set("uncertainty-seconds", 900)));
    assert!(scenario.fires(|row| row.offsets(0).seconds(900.0)));
    assert!(!scenario.fires(|row| row.status(Status::Unknown).seconds(900.0).set("uncertainty-seconds", 900)));
}

#[test]
fn an_alert_clears_at_its_lower_threshold() {
    let mut scenario = Scenario::with_rule(json!({ "offsets": { "above": 100, "clear": 50 } }));
    let offsets = [100, 101, 51, 50, 99];
    assert_eq!(offsets.map(|count| scenario.fires(|row| row.offsets(count))), [false, true, true, false, false]);

    let mut scenario = Scenario::with_rule(json!({ "headroom": { "below": "1m", "clear": "2m" } }));
    let headrooms = [60.0, 59.0, 119.0, f64::INFINITY];
    assert_eq!(
        headrooms.map(|seconds| scenario.fires(|row| row.set("retention-headroom-seconds", seconds))),
        [false, true, true, false]
    );
    assert!(!scenario.fires(|row| row.set("retention-headroom-seconds", 30).offsets(0)));
}

#[test]
fn an_unknown_value_neither_starts_nor_resolves_an_alert() {
    let mut scenario = Scenario::with_rule(json!({ "seconds": { "above": "1m" } }));
    assert!(!scenario.fires(|row| row) && scenario.fires(|row| row.seconds(61.0)));
    assert!(scenario.fires(|row| row) && scenario.fires(|row| row.unreadable()));
    assert!(scenario.fires(|row| row.seconds(5.0).set("uncertainty-seconds", f64::INFINITY)));
    assert!(!scenario.fires(|row| row.seconds(5.0)));

    let mut scenario = Scenario::with_rule(json!({ "offsets": { "above": 100 } }));
    assert!(scenario.fires(|row| row.unreadable().offsets(101)) && scenario.fires(|row| row.unreadable().offsets(3)));
}

#[test]
fn a_rule_selects_its_rows_and_renders_its_templates() {
    let rule = |team| {
        json!({
            "per": "partition",
            "match": { "topic": "^ord", "labels": { "team": team } },
            "offsets": { "above": 0 },
            "seconds": { "above": "1m" },
            "for": "90s",
            "labels": { "pager": "${labels.team}" },
            "annotations": { "summary": "${group} ${topic}/${partition}: ${time} (${seconds}), ${headroom}, $5 $${x}" },
        })
    };
    let expected = Condition::on(Target::Position(0), "Rule")
        .after_seconds(90)
        .label("pager", "money")
        .annotation("summary", "pay orders/3: 1h 1m (3700), unknown, $5 ${x}");
    assert_eq!(Scenario::with_rule(rule("money")).conditions_after(|row| row.seconds(3700.5)), [expected]);
    assert!(!Scenario::with_rule(rule("web")).fires(|row| row.seconds(3700.5)));
    assert!(!Scenario::with_rule(rule("money")).fires(|row| row.seconds(3.0)));
}

#[test]
fn an_error_in_the_settings_names_its_key() {
    let cases = [
        (json!({ "name": "A" }), "rules[0].name: the rule tests nothing"),
        (json!({ "status": "stalled" }), "rules[0]: missing field `name`"),
        (json!({ "name": "KafkaConsumerStuck" }), "rules[0].name: another rule is called"),
        (
            json!({ "name": "A", "offsets": 5 }),
            "rules[0].offsets: invalid type: integer `5`, expected the keys `above`",
        ),
        (json!({ "name": "A", "offsets": { "above": 1, "clear": 2 } }), "rules[0].offsets.clear: must not be greater"),
        (json!({ "name": "A", "seconds": { "above": 300 } }), "rules[0].seconds.above: expected a duration"),
        (json!({ "name": "A", "cause": "poison" }), "rules[0].cause: \"poison\" is not a cause"),
        (json!({ "name": "A", "except-cause": "broker" }), "rules[0].name: the rule tests nothing"),
        (json!({ "name": "A", "members": {} }), "rules[0].members: give `above`"),
        (json!({ "name": "A", "silent-after": "1h" }), "rules[0].silent-after: only a topic"),
        (json!({ "name": "A", "per": "topic", "status": "stalled" }), "rules[0].per: a rule per topic"),
        (json!({ "name": "A", "per": "group", "match": { "topic": "x" } }), "rules[0].match.topic: a group has no"),
        (json!({ "name": "A", "annotations": { "a": "${lag}" } }), "rules[0].annotations.a: ${lag} is not a field"),
        (
            json!({ "name": "A", "annotations": { "a": "{{ $value }}" } }),
            "rules[0].annotations.a: Go templates are not",
        ),
    ];
    for (rule, message) in cases {
        let settings = json!({ "default-rules": true, "rules": [rule] });
        let error = configure::<Alert>(&settings.to_string()).err().unwrap().to_string();
        assert!(error.starts_with(message), "{error}");
    }
}

#[test]
fn a_status_between_two_listed_ones_may_hide_the_milder_one() {
    let mut scenario = Scenario::with_rule(json!({ "status": ["stalled", "losing-data"] }));
    let statuses = [Status::Stopped, Status::Stalled, Status::Stopped, Status::Ok];
    assert_eq!(statuses.map(|status| scenario.fires(|row| row.status(status))), [false, true, true, false]);
}

#[test]
fn a_broker_alerts_once_for_all_its_groups_and_resolves_no_alert_of_theirs() {
    let mut scenario = Scenario::new(json!({}));
    for group in ["pay", "ship"] {
        scenario.sample.group(group).members(1).text("cause", "broker").set("cause-broker", 3);
        scenario.sample.position(group, "orders", 3).offsets(1).status(Status::Stalled);
    }
    let [alert] = &scenario.conditions_after(|row| row.status(Status::Stalled))[..] else { panic!() };
    assert_eq!((&*alert.name, alert.target), ("KafkaBrokerBlocksConsumers", None));
    assert!(alert.labels.contains(&lagline_plugin::Label::new("broker", "3")));
    assert_eq!(alert.annotations[0].value, "Broker 3 keeps consumer groups from working: 2, among them pay");

    scenario.sample.group("pay").text("cause", "stuck-member");
    let both = ["KafkaConsumerStuck", "KafkaBrokerBlocksConsumers"];
    assert_eq!(scenario.names(|row| row.status(Status::Stalled)), both);
    scenario.sample.group("pay").text("cause", "broker");
    assert_eq!(scenario.names(|row| row.status(Status::Stalled)), both);
}

#[test]
fn a_rule_can_test_the_cause_the_rates_the_rebalances_and_the_members() {
    let rule = json!({
        "per": "group",
        "cause": ["rebalancing", "slow-group"],
        "consume-rate": { "below": 5 },
        "produce-rate": { "above": 5, "below": 50 },
        "rebalances": { "above": 2 },
        "members": { "below": 2 },
    });
    let fires_with = |change: fn(&mut SampleRow) -> &mut SampleRow| {
        let mut scenario = Scenario::with_rule(rule.clone());
        let group = scenario.sample.group("pay").text("cause", "rebalancing").set("recent-rebalances", 3);
        change(group.set("consume-rate", 4).set("produce-rate", 6));
        scenario.fires(|row| row)
    };
    assert!(fires_with(|group| group));
    assert!(!fires_with(|group| group.text("cause", "broker")) && !fires_with(|group| group.set("cause-ended", 1)));
    assert!(!fires_with(|group| group.set("consume-rate", 5)) && !fires_with(|group| group.set("produce-rate", 50)));
    assert!(!fires_with(|group| group.set("recent-rebalances", 2)) && !fires_with(|group| group.members(2)));
}

#[test]
fn only_a_topic_that_was_busy_for_an_hour_warns_when_it_goes_silent_and_only_for_a_day() {
    let mut scenario = Scenario::new(json!({}));
    let mut warns_at = |minute: u64, rate: f64| {
        scenario.sample.taken_at_unix_ms = minute * 60_000;
        scenario.sample.topic("orders").set("produce-rate", rate);
        scenario.names(|row| row) == ["KafkaTopicSilent"]
    };
    let steps =
        [(1, 5.0), (50, 0.0), (51, 5.0), (120, f64::NAN), (121, 0.0), (122, f64::NAN), (1_500, 0.0), (1_600, 0.0)];
    assert_eq!(
        steps.map(|(minute, rate)| warns_at(minute, rate)),
        [false, false, false, false, true, true, true, false]
    );
}
