use std::collections::BTreeSet;

use lagline_plugin::testing::Sample;
use lagline_plugin::{Change, configure};
use serde_json::{Value, json};

use super::*;

/// Each group's new labels, and its name under `name`. They are listed in order of their old names.
fn after(settings: Value, names: &[&str]) -> Vec<Value> {
    let mut sample = Sample::new();
    names.iter().for_each(|name| _ = sample.group(name).label("zone", "east"));
    let snapshot = sample.snapshot();
    let mut groups: Vec<_> = snapshot.groups().map(|group| json!({ "name": group.name() })).collect();
    for edit in configure::<Relabel>(&settings.to_string()).unwrap().relabel(&snapshot).unwrap() {
        for owner in edit.owners {
            match (owner, edit.change.clone()) {
                (Owner::Group(at), Change::Set(label)) => groups[at as usize][label.name] = label.value.into(),
                (Owner::Group(at), Change::Rename(name)) => groups[at as usize]["name"] = name.into(),
                other => panic!("{other:?}"),
            }
        }
    }
    groups
}

#[test]
fn named_captures_and_templates_become_labels() {
    let rule = json!({ "match": r"^(?<team>\w+)-(\w+)(?<canary>\+)?", "set": { "app": "${2}_app $$", "tier": 1 } });
    assert_eq!(
        after(json!({ "groups": [rule] }), &["other", "pay-api"]),
        [json!({ "name": "other" }), json!({ "name": "pay-api", "team": "pay", "app": "api_app $", "tier": "1" })]
    );
}

#[test]
fn a_table_is_keyed_by_the_name_or_by_a_label() {
    let rules = json!([
        { "table": { "legacy": { "team": "pay" } } },
        { "match": r"^(?<team>\w+)-" },
        { "by": "team", "table": { "pay": { "pager": "money" } }, "otherwise": { "pager": "platform" } },
        { "by": "zone", "table": { "east": { "region": "us" } } },
    ]);
    let expected = [
        json!({ "name": "legacy", "team": "pay", "pager": "money", "region": "us" }),
        json!({ "name": "web-ui", "team": "web", "pager": "platform", "region": "us" }),
        json!({ "name": "x", "pager": "platform", "region": "us" }),
    ];
    assert_eq!(after(json!({ "groups": rules }), &["legacy", "web-ui", "x"]), expected);
}

#[test]
fn a_remembered_outcome_follows_an_earlier_plugins_label() {
    let settings = json!({ "groups": [{ "by": "zone", "table": { "east": { "a": "1" }, "west": { "a": "2" } } }] });
    let (mut relabel, mut sample) = (configure::<Relabel>(&settings.to_string()).unwrap(), Sample::new());
    for (zone, value) in [("east", "1"), ("west", "2"), ("east", "1")] {
        sample.group("g").label("zone", zone);
        assert_eq!(relabel.relabel(&sample.snapshot()).unwrap(), [Edit::set(Owner::Group(0), "a", value)]);
    }
}

#[test]
fn trailing_digits_are_the_version() {
    let long = format!("sync-{}", "9".repeat(30));
    let groups = after(json!({}), &["app", "app010", "app9", "sync-2", &long]);
    let field = |name: &str| groups.iter().map(|group| group[name].as_str().unwrap()).collect::<Vec<_>>();
    assert_eq!(field("group_base_name"), ["app", "app", "app", "sync-", "sync-"]);
    assert_eq!(field("group_version"), ["0", "10", "9", "2", &long[5..]]);
    assert_eq!(field("group_is_latest"), ["false", "true", "false", "false", "true"]);
}

#[test]
fn renames_never_collide() {
    let settings = json!({ "groups": [{ "match": r"^(\w*)-\d+$", "rename": "${1}" }] });
    let names = |given: &[&str]| -> Vec<String> {
        after(settings.clone(), given).iter().map(|group| group["name"].as_str().unwrap().to_owned()).collect()
    };
    assert_eq!(names(&["-1", "job-1", "web"]), ["-1", "job", "web"]);

    let pair = names(&["job-1", "job-2"]);
    assert!(pair.iter().all(|name| name.starts_with("job~")) && pair[0] != pair[1], "{pair:?}");
    // One group has the wanted name in Kafka, and another has the very name that the suffix would make.
    let crowd = names(&["job", "job-1", "job-2", &pair[0]]);
    assert_eq!([&crowd[0], &crowd[2], &crowd[3]], ["job", &pair[1], &pair[0]]);
    assert_eq!(crowd.iter().collect::<BTreeSet<_>>().len(), 4);
}

#[test]
fn a_mistake_is_refused_by_its_key() {
    let cases = [
        (json!({ "mtach": "x" }), "topics[0].mtach: unknown field"),
        (json!({ "match": "(" }), "topics[0].match: \"(\" is not a regex"),
        (json!({ "match": null, "rename": "x" }), "topics[0].match: expected text"),
        (json!({ "match": "x" }), "topics[0].match: the rule changes nothing"),
        (json!({ "match": "(x)", "set": { "a": "$1_b" } }), "topics[0].set.a: `match` has no capture \"1_b\""),
        (json!({ "match": "(x)", "rename": "${2}" }), "topics[0].rename: `match` has no capture \"2\""),
        (json!({ "set": { "version": 1.10 } }), "topics[0].set.version: expected text"),
        (json!({ "by": "team" }), "topics[0].table: missing"),
    ];
    for (rule, message) in cases {
        let error = configure::<Relabel>(&json!({ "topics": [rule] }).to_string()).err().unwrap().to_string();
        assert!(error.starts_with(message), "{error}");
    }
}
