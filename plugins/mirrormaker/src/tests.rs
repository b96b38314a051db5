//! Unit tests of the `mirrormaker` plugin.

use lagline_plugin::configure;
use lagline_plugin::testing::{Sample, grant_input};

use super::*;

const FROM_A: (&str, &str) =
    (r#"["MirrorSourceConnector",{"cluster":"a","partition":6,"topic":"t"}]"#, r#"{"offset":845}"#);
const FROM_C: (&str, &str) = (r#"["c-to-b",{"cluster":"c","partition":0,"topic":"t"}]"#, r#"{"offset":0}"#);

const HEARTBEAT: (&str, &str) =
    (r#"["MirrorHeartbeatConnector",{"sourceClusterAlias":"a","targetClusterAlias":"b"}]"#, r#"{"offset":0}"#);
const ALL: &str = r#"{"topics": ".*", "target": "b"}"#;

/// Each group's topics without the patterns, or the error.
fn groups(settings: &str, entries: &[(&str, &str)]) -> std::result::Result<Vec<String>, String> {
    Ok(with_patterns(settings, entries)?.into_iter().filter(|line| !line.contains('^')).collect())
}

fn with_patterns(settings: &str, entries: &[(&str, &str)]) -> std::result::Result<Vec<String>, String> {
    grant_input("offsets", Some(entries));
    let groups = configure::<MirrorMaker>(settings).and_then(|mut plugin| plugin.source());
    let mut lines = Vec::new();
    for group in groups.map_err(|error| error.to_string())? {
        assert!(group.starts_at_earliest);
        for topic in group.topics {
            let offsets = Vec::from_iter(topic.offsets.iter().map(|offset| (offset.partition, offset.offset)));
            lines.push(format!("{} {} {offsets:?}", group.name, topic.topic));
        }
    }
    Ok(lines)
}

#[test]
fn the_commit_is_the_last_copied_offset_plus_one_and_other_connectors_are_passed_over() {
    let entries = [
        FROM_A,
        (r#"["MirrorCheckpointConnector",{"group":"g","partition":6,"topic":"a.t"}]"#, r#"{"offset":0}"#),
        HEARTBEAT,
        (r#"["postgres",{"server":"shop"}]"#, r#"{"lsn":1}"#),
        (r#"["file",null]"#, r#"{"position":1}"#),
    ];
    assert_eq!(groups(ALL, &entries).unwrap(), ["mirrormaker.a t [(6, 846)]"]);
}

#[test]
fn offsets_from_several_clusters_need_the_alias() {
    assert!(groups(ALL, &[FROM_A, FROM_C]).unwrap_err().contains("set `cluster`"));
    assert_eq!(
        groups(r#"{"topics": "t", "cluster": "c", "target": "b"}"#, &[FROM_A, FROM_C]).unwrap(),
        ["mirrormaker.c.c-to-b t [(0, 1)]"]
    );
    assert!(
        groups(r#"{"topics": "t", "cluster": "x"}"#, &[FROM_A]).unwrap_err().contains(r#"the offsets are from {"a"}"#)
    );
}

#[test]
fn a_topic_that_must_be_mirrored_has_a_row_before_anything_is_copied() {
    assert!(groups("{}", &[FROM_A]).unwrap_err().contains("give MirrorMaker's own `topics`"));
    let lines = with_patterns(r#"{"topics": ["t, u.*", "v"], "exclude": "u2"}"#, &[HEARTBEAT]).unwrap();
    assert_eq!(lines[1..], ["mirrormaker.a ^(?:t|u.*|v)$ []"]);
    assert!(excludes(&lines[0], "u2") && excludes(&lines[0], "__consumer_offsets") && !excludes(&lines[0], "u22"));
}

fn excludes(line: &str, topic: &str) -> bool {
    let pattern = line.strip_prefix("mirrormaker.a !").and_then(|rest| rest.strip_suffix(" []")).unwrap();
    Regex::new(pattern).unwrap().is_match(topic)
}

#[test]
fn the_topics_that_came_from_the_target_are_left_out_with_or_without_heartbeats() {
    let without_target = r#"{"topics": ".*"}"#;
    for (settings, entries) in [(without_target, &[FROM_A, HEARTBEAT][..]), (ALL, &[FROM_A])] {
        let lines = with_patterns(settings, entries).unwrap();
        let left_out = ["b.t", "c.b.t", "c.t", "ab.t", "t.b"].map(|topic| excludes(&lines[0], topic));
        assert_eq!(left_out, [true, true, false, false, false], "{lines:?}");
    }
    assert!(groups(without_target, &[FROM_A]).unwrap_err().contains("set `target`"));
}

#[test]
fn the_offsets_of_a_topic_that_is_no_longer_copied_are_left_out() {
    for settings in [r#"{"topics": "u"}"#, r#"{"topics": ".*", "exclude": "t"}"#] {
        assert_eq!(groups(settings, &[FROM_A, HEARTBEAT]).unwrap(), [""; 0]);
    }
    assert!(groups(r#"{"topics": "(t"}"#, &[]).unwrap_err().contains("topics: "));
}

#[test]
fn another_topic_or_a_missing_input_is_an_error() {
    let error = configure::<MirrorMaker>(ALL).unwrap().derive(&Sample::new().snapshot()).unwrap_err();
    assert!(error.to_string().contains(HOW_TO_GRANT));
    assert!(groups(ALL, &[("order-1", "{}")]).unwrap_err().contains("not one of Kafka Connect's"));
    assert!(groups(ALL, &[(FROM_A.0, "{}")]).unwrap_err().contains("a value holds no offset"));
}
