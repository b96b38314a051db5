//! Unit tests of the `rollup` plugin.

use lagline_plugin::configure;
use lagline_plugin::testing::Sample;
use serde_json::{Value, json};

use super::*;

fn sample() -> Sample {
    let mut sample = Sample::new();
    sample.group("pay-1").label("team", "pay").members(2);
    sample.group("pay-2").label("team", "pay").members(1);
    sample.group("web").members(0);
    sample.position("pay-1", "orders", 0).offsets(10).seconds(1.0);
    sample.position("pay-2", "orders", 0).offsets(5).seconds(7.5);
    sample.position("web", "pages", 0).offsets(3).seconds(2.0);
    // This partition is assigned, but has no commit yet.
    sample.position("pay-2", "pages", 0);
    sample
}

/// Returns each point of the gauge as `LABEL_VALUES=VALUE`.
fn points(mut gauge: Value, sample: &Sample) -> Vec<String> {
    gauge["name"] = "total".into();
    let mut rollup = configure::<Rollup>(&json!({ "gauges": [gauge] }).to_string()).unwrap();
    let points = rollup.derive(&sample.snapshot()).unwrap().into_iter().flat_map(|gauge| gauge.points);
    let mut lines = Vec::new();
    for point in points {
        let label_values: Vec<_> = point.labels.iter().map(|label| label.value.as_str()).collect();
        lines.push(format!("{}={}", label_values.join(","), point.value));
    }
    lines
}

#[test]
fn figures_are_summed_or_maxed_by_labels() {
    let cases = [
        (json!({ "sum": "offsets", "by": "team" }), vec!["=3", "pay=15"]),
        (json!({ "max": "seconds", "by": ["team", "topic"] }), vec![",pages=2", "pay,orders=7.5"]),
        (json!({ "min": "seconds" }), vec!["=1"]),
        (json!({ "sum": "members", "of": "groups", "match": { "group": "^pay-" } }), vec!["=3"]),
        (json!({ "sum": "count", "of": "groups", "by": "status" }), vec!["ok=3"]),
    ];
    for (gauge, expected) in cases {
        assert_eq!(points(gauge, &sample()), expected);
    }
    let defaults = configure::<Rollup>("{}").unwrap().derive(&sample().snapshot()).unwrap();
    assert_eq!(defaults.iter().map(|gauge| gauge.points.len()).collect::<Vec<_>>(), [2, 2, 1]);
}

#[test]
fn a_total_with_an_unknown_part_is_left_out() {
    type Outage = fn(&mut Sample);
    let outages: [(Outage, &[&str]); 3] = [
        (|sample| _ = sample.position("pay-1", "orders", 1).unreadable(), &["=3"]),
        (|sample| _ = sample.group("pay-3").unreadable().label("team", "pay"), &["=3"]),
        (|sample| sample.coordinator_is_down = true, &[]),
    ];
    for (outage, expected) in outages {
        let mut sample = sample();
        outage(&mut sample);
        assert_eq!(points(json!({ "sum": "offsets", "by": "team" }), &sample), expected);
    }
}

#[test]
fn a_group_that_was_never_read_removes_each_total_that_it_may_belong_to() {
    let mut sample = sample();
    sample.topic("orders").label("tier", "gold");
    sample.group("pay-3").unreadable().label("team", "pay");
    let cases = [
        (json!({ "by": "topic" }), vec![]),
        (json!({ "by": "tier" }), vec![]),
        (json!({ "match": { "topic": "orders" } }), vec![]),
        (json!({ "by": ["team", "topic"] }), vec![",pages=3"]),
        (json!({ "match": { "group": "web" } }), vec!["=3"]),
    ];
    for (mut gauge, expected) in cases {
        gauge["sum"] = "offsets".into();
        assert_eq!(points(gauge, &sample), expected);
    }
    sample.group("pay-3").set("has-lag", 0);
    for of in ["subscriptions", "groups"] {
        assert_eq!(points(json!({ "sum": "offsets", "of": of }), &sample), ["=18"]);
    }
}

#[test]
fn an_error_in_the_settings_names_its_key() {
    let cases = [
        (json!({ "name": "a" }), "gauges[0].sum: give exactly one"),
        (json!({ "name": "a", "sum": "lag" }), "gauges[0].sum: unknown variant `lag`, expected one of `offsets`"),
        (json!({ "name": "a", "max": "members" }), "gauges[0].max: only a group has members"),
        (json!({ "name": "a", "sum": "count", "of": "groups", "by": "topic" }), "gauges[0].by: a group has no topic"),
        (json!({ "name": "a", "sum": "count", "by": ["group", "consumergroup"] }), "gauges[0].by: name up to 32"),
    ];
    for (gauge, message) in cases {
        let error = configure::<Rollup>(&json!({ "gauges": [gauge] }).to_string()).err().unwrap().to_string();
        assert!(error.starts_with(message), "{error}");
    }
}
