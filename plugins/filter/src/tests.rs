//! Unit tests of the `filter` plugin.

use lagline_plugin::testing::Sample;
use lagline_plugin::{Owner, Status, Target, configure};
use serde_json::{Value, json};

use super::*;

const HOUR_MS: u64 = 3_600_000;

/// `pay` is stalled on `orders`, and `web` is healthy on `orders` and `pages`. Nobody reads `spare`.
fn sample() -> Sample {
    let mut sample = Sample::new();
    sample.group("pay").members(1).label("team", "money").text("state", "Stable");
    sample.group("web").members(0).text("state", "Empty");
    sample.position("pay", "orders", 0).offsets(1).seconds(1.0);
    sample.position("pay", "orders", 1).offsets(2).seconds(1.0).status(Status::Stalled);
    sample.position("web", "orders", 0).offsets(5).seconds(300.0).set("commits", 7);
    sample.position("web", "orders", 1).offsets(900).seconds(2.0);
    sample.position("web", "pages", 0).offsets(0).seconds(0.0);
    sample.partition("spare", 0);
    sample
}

/// Returns the cuts of a new instance of the plugin, as after a reload.
fn cuts(settings: Value, sample: &Sample) -> Vec<Cut> {
    configure::<Filter>(&settings.to_string()).unwrap().filter(&sample.snapshot()).unwrap()
}

#[test]
fn rows_are_selected_by_name_label_state_or_status() {
    let cases = [
        (json!({ "groups": { "group": "^w" } }), vec![Target::Group(1)]),
        (json!({ "groups": [{ "labels": { "team": ["money", "x"] } }] }), vec![Target::Group(0)]),
        (json!({ "groups": { "labels": { "team": "mon" } } }), vec![]),
        (json!({ "groups": { "labels": { "team": "" } } }), vec![Target::Group(1)]),
        (json!({ "groups": { "state": "empty", "status": "ok" } }), vec![Target::Group(1)]),
        (json!({ "topics": { "except": { "topic": "^(orders|pages)$" } } }), vec![Target::Topic(2)]),
        (json!({ "subscriptions": { "group": "web", "topic": "orders" } }), vec![Target::Subscription(1)]),
    ];
    for (selectors, dropped) in cases {
        assert_eq!(
            cuts(json!({ "drop": selectors }), &sample()),
            dropped.into_iter().map(Cut::Drop).collect::<Vec<_>>()
        );
    }
    assert_eq!(
        cuts(json!({ "collapse": { "groups": { "status": "ok" } } }), &sample()),
        [Cut::Collapse(Owner::Group(1))]
    );
}

#[test]
fn a_group_is_idle_until_it_commits_or_has_a_member() {
    let mut sample = sample();
    let is_dropped_at = |sample: &mut Sample, hours| {
        sample.taken_at_unix_ms = hours * HOUR_MS;
        cuts(json!({}), sample) == [Cut::Drop(Target::Group(1))]
    };
    assert_eq!([0, 23, 24].map(|hours| is_dropped_at(&mut sample, hours)), [false, false, true]);

    let mut outage = sample.clone();
    outage.position("web", "orders", 0).unreadable();
    assert!(!is_dropped_at(&mut outage, 25) && is_dropped_at(&mut sample, 26));

    sample.position("web", "orders", 0).set("commits", 8);
    assert_eq!([27, 50, 51].map(|hours| is_dropped_at(&mut sample, hours)), [false, false, true]);
    sample.group("web").members(1);
    assert!(!is_dropped_at(&mut sample, 52));
}

#[test]
fn a_group_is_dropped_with_its_last_abandoned_subscription() {
    let mut sample = sample();
    let settings = json!({ "abandoned-for": "1h" });
    sample.subscription("web", "pages").status(Status::Abandoned);
    assert_eq!(cuts(settings.clone(), &sample), []);
    sample.subscription("web", "orders").status(Status::Abandoned);
    sample.taken_at_unix_ms = HOUR_MS;
    assert_eq!(cuts(settings.clone(), &sample), [Cut::Drop(Target::Subscription(2))]);
    sample.taken_at_unix_ms = 2 * HOUR_MS;
    assert_eq!(cuts(settings, &sample).last(), Some(&Cut::Drop(Target::Group(1))));
}

#[test]
fn a_group_stays_while_a_dropped_subscription_is_in_use() {
    let mut sample = sample();
    let settings = json!({ "abandoned-for": "1h", "drop": { "topics": { "topic": "orders" } } });
    sample.subscription("web", "pages").status(Status::Abandoned);
    cuts(settings.clone(), &sample);
    sample.taken_at_unix_ms = HOUR_MS;
    assert_eq!(cuts(settings, &sample), [Cut::Drop(Target::Topic(0)), Cut::Drop(Target::Subscription(2))]);
}

#[test]
fn a_lag_of_unknown_age_is_worse_than_no_lag() {
    let mut sample = Sample::new();
    sample.position("web", "orders", 0).offsets(0).seconds(0.0);
    sample.position("web", "orders", 1).offsets(1_000);
    assert_eq!(cuts(json!({ "worst-positions": 1 }), &sample), [Cut::Drop(Target::Position(0))]);
}

#[test]
fn the_worst_positions_stay() {
    let cuts = cuts(json!({ "worst-positions": 1 }), &sample());
    let dropped = (0..5).filter(|&index| cuts.contains(&Cut::Drop(Target::Position(index))));
    assert_eq!(dropped.collect::<Vec<_>>(), [0, 3, 4]);
}

#[test]
fn the_budget_collapses_the_healthiest_first() {
    // The sample has 3 topics, 4 partitions, 2 groups, 3 subscriptions and 5 positions.
    use Owner::{Subscription, Topic};
    let order = [Topic(2), Subscription(2), Topic(1), Subscription(1), Subscription(0), Topic(0)].map(Cut::Collapse);
    for (budget, count) in [(17, 0), (16, 1), (14, 3), (13, 4), (12, 4), (11, 5), (0, 6)] {
        assert_eq!(cuts(json!({ "budget": budget }), &sample()), order[..count], "{budget}");
    }
}

#[test]
fn an_error_in_the_settings_names_its_key() {
    let cases = [
        (json!({ "dorp": {} }), "dorp: unknown field"),
        (json!({ "drop": { "groups": [{ "group": "(" }] } }), "drop.groups[0].group: \"(\" is not a regex"),
        (json!({ "drop": { "groups": [{ "group": null }] } }), "drop.groups[0].group: expected text"),
        (json!({ "drop": { "groups": [{ "topic": "x" }] } }), "drop.groups[0].topic: a group has no topic"),
        (
            json!({ "collapse": { "topics": { "except": { "status": "ok" } } } }),
            "collapse.topics[0].except.status: a topic",
        ),
        (json!({ "drop": { "groups": { "status": ["stuck"] } } }), "drop.groups.status[0]: \"stuck\" is not a status"),
        (json!({ "drop": { "groups": { "state": "idle" } } }), "drop.groups.state: \"idle\" is not a state"),
        (json!({ "idle-for": 60 }), "idle-for: expected a duration with its unit"),
        (json!({ "budget": -1 }), "budget: invalid value"),
    ];
    for (settings, message) in cases {
        let error = configure::<Filter>(&settings.to_string()).err().unwrap().to_string();
        assert!(error.starts_with(message), "{error}");
    }
}
