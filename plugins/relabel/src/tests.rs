//! Unit tests of the `relabel` plugin.

use std::collections::BTreeSet;

use lagline_plugin::testing::{Sample, grant_input};
use lagline_plugin::{Change, configure};
use serde_json::{Value, json};

use super::*;

/// Returns each group's new labels, with the group's name under `name`, in the order of the groups' old names.
fn relabel_groups(settings: Value, names: &[&str]) -> Vec<Value> {
    let mut sample = Sample::new();
    for name in names {
        sample.group(name).label("zone", "east");
    }
    let snapshot = sample.snapshot();
    let mut groups: Vec<_> = snapshot.groups().map(|group| json!({ "name": group.name() })).collect();
    for edit in configure::<Relabel>(&settings.to_string()).unwrap().relabel(&snapshot).unwrap() {
        for owner in edit.owners {
            match (owner, edit.change.clone()) {
                (Owner::Group(index), Change::Set(label)) => groups[index as usize][label.name] = label.value.into(),
                (Owner::Group(index), Change::Rename(name)) => groups[index as usize]["name"] = name.into(),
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
        relabel_groups(json!({ "groups": [rule] }), &["other", "pay-api"]),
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
    assert_eq!(relabel_groups(json!({ "groups": rules }), &["legacy", "web-ui", "x"]), expected);
}

#[test]
fn a_table_from_an_input_outlasts_garbage_an_outage_and_a_restart() {
    let settings = json!({ "groups": [{ "input": "teams", "otherwise": { "team": "none" } }] }).to_string();
    let mut sample = Sample::new();
    sample.group("g");
    let snapshot = sample.snapshot();
    let mut relabel = configure::<Relabel>(&settings).unwrap();
    assert!(relabel.relabel(&snapshot).unwrap_err().to_string().contains("--plugin.input=PLUGIN=teams=SOURCE"));

    let steps = [
        (None, "none", 0),
        (Some([("", "\u{feff}{\"g\": {\"team\": \"from-url\"}}\r\n")]), "from-url", 0),
        (Some([("/etc/teams.json", r#"{"g": {"team": "from-file"}}"#)]), "from-file", 0),
        (Some([("g", r#"{"team": "from-topic"}"#)]), "from-topic", 0),
        (Some([("", "<html>")]), "from-topic", 1),
        (Some([("/etc/teams.json", r#"{"g": "payments"}"#)]), "from-topic", 1),
    ];
    for (entries, team, alerts) in steps {
        grant_input("teams", entries.as_ref().map(|entries| &entries[..]));
        assert_eq!(relabel.relabel(&snapshot).unwrap(), [Edit::set(Owner::Group(0), "team", team)]);
        assert_eq!(relabel.alert(&snapshot).unwrap().len(), alerts);
    }
    grant_input("teams", None);
    let after_restart = configure::<Relabel>(&settings).unwrap().relabel(&snapshot).unwrap();
    assert_eq!(after_restart, [Edit::set(Owner::Group(0), "team", "from-topic")]);
}

#[test]
fn a_cached_outcome_follows_an_earlier_plugins_label() {
    let settings = json!({ "groups": [{ "by": "zone", "table": { "east": { "a": "1" }, "west": { "a": "2" } } }] });
    let mut relabel = configure::<Relabel>(&settings.to_string()).unwrap();
    let mut sample = Sample::new();
    for (zone, value) in [("east", "1"), ("west", "2"), ("east", "1")] {
        sample.group("g").label("zone", zone);
        assert_eq!(relabel.relabel(&sample.snapshot()).unwrap(), [Edit::set(Owner::Group(0), "a", value)]);
    }
}

#[test]
fn trailing_digits_are_the_version() {
    let long = format!("sync-{}", "9".repeat(30));
    let groups = relabel_groups(json!({}), &["app", "app010", "app9", "sync-2", &long]);
    let field = |name: &str| groups.iter().map(|group| group[name].as_str().unwrap()).collect::<Vec<_>>();
    assert_eq!(field("group_base_name"), ["app", "app", "app", "sync-", "sync-"]);
    assert_eq!(field("group_version"), ["0", "10", "9", "2", &long[5..]]);
    assert_eq!(field("group_is_latest"), ["false", "true", "false", "false", "true"]);
}

#[test]
fn renames_never_collide() {
    let settings = json!({ "groups": [{ "match": r"^(\w*)-\d+$", "rename": "${1}" }] });
    let names = |given: &[&str]| -> Vec<String> {
        relabel_groups(settings.clone(), given).iter().map(|group| group["name"].as_str().unwrap().to_owned()).collect()
    };
    assert_eq!(names(&["-1", "job-1", "web"]), ["-1", "job", "web"]);

    let pair = names(&["job-1", "job-2"]);
    assert!(pair.iter().all(|name| name.starts_with("job~")) && pair[0] != pair[1], "{pair:?}");
    // One group already has the new name in Kafka, and another has the name that the suffix would produce.
    let crowded = names(&["job", "job-1", "job-2", &pair[0]]);
    assert_eq!([&crowded[0], &crowded[2], &crowded[3]], ["job", &pair[1], &pair[0]]);
    assert_eq!(crowded.iter().collect::<BTreeSet<_>>().len(), 4);
}

#[test]
fn an_error_in_the_settings_names_its_key() {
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
