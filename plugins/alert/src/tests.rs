use lagline_plugin::testing::{Sample, SampleRow};
use lagline_plugin::{Status, configure};
use serde_json::{Value, json};

use super::*;

/// `pay` on `orders`, under a new instance at each step, as after a reload. All that is raised fires.
struct Watch(Value, Sample);

impl Watch {
    fn new(settings: Value) -> Self {
        let mut sample = Sample::new();
        sample.group("pay").members(1).label("team", "money");
        sample.position("pay", "orders", 3).offsets(1);
        Self(settings, sample)
    }

    fn of(mut rule: Value) -> Self {
        rule["name"] = "Rule".into();
        Self::new(json!({ "rules": [rule] }))
    }

    fn after(&mut self, change: impl FnOnce(&mut SampleRow) -> &mut SampleRow) -> Vec<Condition> {
        change(self.1.position("pay", "orders", 3).unreadable().set("complete", 1).status(Status::Ok).offsets(1));
        let conditions = configure::<Alert>(&self.0.to_string()).unwrap().alert(&self.1.snapshot()).unwrap();
        self.1.fire(&conditions);
        conditions
    }

    fn fires(&mut self, change: impl FnOnce(&mut SampleRow) -> &mut SampleRow) -> bool {
        !self.after(change).is_empty()
    }
}

#[test]
fn with_no_settings_only_groups_seen_at_work_alert() {
    let mut watch = Watch::new(json!({}));
    watch.1.group("pay").members(0);
    assert!(!watch.fires(|it| it.status(Status::Stopped)) && !watch.fires(|it| it.status(Status::LosingData)));
    assert!(!watch.fires(|it| it.set("consume-rate", 2)));

    let mut names = |status| watch.after(|it| it.status(status)).into_iter().map(|it| it.name).collect::<Vec<_>>();
    assert_eq!(names(Status::Stopped), ["KafkaConsumerStuck"]);
    assert_eq!(names(Status::Stalled), ["KafkaConsumerStuck"]);
    assert_eq!(names(Status::LosingData), ["KafkaConsumerStuck", "KafkaConsumerLosingData"]);
    assert_eq!(names(Status::Unknown).len(), 2);
    assert!(names(Status::FallingBehind).is_empty() && names(Status::Rewound).is_empty());
}

#[test]
fn an_alert_clears_at_its_lower_threshold() {
    let mut watch = Watch::of(json!({ "offsets": { "above": 100, "clear": 50 } }));
    let offsets = [100, 101, 51, 50, 99];
    assert_eq!(offsets.map(|count| watch.fires(|it| it.offsets(count))), [false, true, true, false, false]);

    let mut watch = Watch::of(json!({ "headroom": { "below": "1m", "clear": "2m" } }));
    let left = [60.0, 59.0, 119.0, f64::INFINITY];
    assert_eq!(
        left.map(|left| watch.fires(|it| it.set("retention-headroom-seconds", left))),
        [false, true, true, false]
    );
    assert!(!watch.fires(|it| it.set("retention-headroom-seconds", 30).offsets(0)));
}

#[test]
fn what_is_unknown_starts_no_alert_and_ends_none() {
    let mut watch = Watch::of(json!({ "seconds": { "above": "1m" } }));
    assert!(!watch.fires(|it| it) && watch.fires(|it| it.seconds(61.0)));
    assert!(watch.fires(|it| it) && watch.fires(|it| it.unreadable()));
    assert!(watch.fires(|it| it.seconds(5.0).set("uncertainty-seconds", f64::INFINITY)));
    assert!(!watch.fires(|it| it.seconds(5.0)));

    let mut watch = Watch::of(json!({ "offsets": { "above": 100 } }));
    assert!(watch.fires(|it| it.unreadable().offsets(101)) && watch.fires(|it| it.unreadable().offsets(3)));
}

#[test]
fn a_rule_picks_its_rows_and_fills_its_templates() {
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
    assert_eq!(Watch::of(rule("money")).after(|it| it.seconds(3700.5)), [expected]);
    assert!(!Watch::of(rule("web")).fires(|it| it.seconds(3700.5)));
    assert!(!Watch::of(rule("money")).fires(|it| it.seconds(3.0)));
}

#[test]
fn a_mistake_is_refused_by_its_key() {
    let cases = [
        (json!({ "name": "A" }), "rules[0].name: the rule tests nothing"),
        (json!({ "status": "stalled" }), "rules[0]: missing field `name`"),
        (json!({ "name": "KafkaConsumerStuck" }), "rules[0].name: another rule is called"),
        (
            json!({ "name": "A", "offsets": 5 }),
            "rules[0].offsets: invalid type: integer `5`, expected the keys `above`",
        ),
        (json!({ "name": "A", "offsets": { "above": 1, "clear": 2 } }), "rules[0].offsets.clear: must not be over"),
        (json!({ "name": "A", "seconds": { "above": 300 } }), "rules[0].seconds.above: expected a duration"),
        (json!({ "name": "A", "per": "group", "match": { "topic": "x" } }), "rules[0].match.topic: a group has no"),
        (json!({ "name": "A", "annotations": { "a": "${lag}" } }), "rules[0].annotations.a: ${lag} is not a field"),
        (json!({ "name": "A", "annotations": { "a": "{{ $value }}" } }), "rules[0].annotations.a: this is not a Go"),
    ];
    for (rule, message) in cases {
        let settings = json!({ "default-rules": true, "rules": [rule] });
        let error = configure::<Alert>(&settings.to_string()).err().unwrap().to_string();
        assert!(error.starts_with(message), "{error}");
    }
}

#[test]
fn a_status_between_two_listed_ones_may_hide_the_milder() {
    let mut watch = Watch::of(json!({ "status": ["stalled", "losing-data"] }));
    let statuses = [Status::Stopped, Status::Stalled, Status::Stopped, Status::Ok];
    assert_eq!(statuses.map(|status| watch.fires(|it| it.status(status))), [false, true, true, false]);
}
