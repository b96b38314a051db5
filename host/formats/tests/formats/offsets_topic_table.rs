//! Replaying the offsets topic's records into a table.

use std::collections::BTreeMap;

use fastrand::Rng;
use lagline_formats::offsets_topic::{Commit, Filter, Table, decode};

use crate::guarantees::table;
use crate::inputs::SEEDS;
use crate::offsets_topic_records::{commit_value, key};

/// Applies a commit record, or its tombstone if there is no `value`.
fn apply(table: &mut Table, (group, topic, partition): (&str, &str, i32), value: Option<&[u8]>) {
    table.apply(0, decode(Some(&key(1, &[group, topic]).i32(partition).finish()), value));
}

fn commit(offset: i64) -> Vec<u8> {
    commit_value(3, Commit { offset, unix_ms: offset })
}

/// What the table holds for one key.
#[derive(Debug, Default, PartialEq)]
struct Stored {
    offset: Option<i64>,
    count: u64,
    last_unix_ms: u64,
}

#[test]
fn the_table_holds_the_last_value_of_each_key() {
    const GROUPS: [&str; 3] = ["", "a", "b"];
    for seed in 0..SEEDS {
        let mut rng = Rng::with_seed(seed);
        let mut table = table();
        let mut expected = BTreeMap::<_, Stored>::new();
        for offset in 1..300 {
            let group = rng.choice(GROUPS).unwrap();
            let topic = rng.choice(["s", "t"]).unwrap();
            let partition = rng.i32(0..5);
            let expected_key = (group, topic.to_owned(), partition);
            match rng.u8(..5) {
                0 | 1 => {
                    apply(&mut table, (group, topic, partition), None);
                    expected.remove(&expected_key);
                }
                2 => {
                    apply(&mut table, (group, topic, partition), Some(&commit(offset)[..9]));
                    expected.entry(expected_key).or_default().offset = None;
                }
                _ => {
                    apply(&mut table, (group, topic, partition), Some(&commit(offset)));
                    let stored = expected.entry(expected_key).or_default();
                    *stored = Stored { offset: Some(offset), count: stored.count + 1, last_unix_ms: offset as u64 };
                }
            }
        }
        let mut actual = Vec::new();
        for name in GROUPS {
            let Some(group) = table.group(0, name) else { continue };
            for commits in group.commits().topics {
                for (commit, details) in commits.partitions.iter().zip(&commits.details) {
                    let stored = Stored {
                        offset: commit.offset(),
                        count: details.history.map_or(0, |history| history.count.get()),
                        last_unix_ms: details.history.map_or(0, |history| history.last_unix_ms),
                    };
                    actual.push(((name, commits.topic.to_string(), commit.number), stored));
                }
            }
        }
        assert_eq!(table.keys(), expected.len());
        assert_eq!(actual, Vec::from_iter(expected));
    }
}

#[test]
fn a_groups_count_outlasts_a_deleted_commit() {
    let mut table = table();
    apply(&mut table, ("g", "s", 0), Some(&commit(1)));
    apply(&mut table, ("g", "t", 0), Some(&commit(2)));
    apply(&mut table, ("g", "s", 0), None);
    assert_eq!(table.group(0, "g").unwrap().commits().history.unwrap().count.get(), 2);
}

#[test]
fn memory_follows_the_live_keys() {
    let mut table = table();
    let groups: Vec<_> = (0..2_000).map(|number| format!("group-{number}")).collect();
    let kept = allocation_counter::measure(|| {
        for value in [Some(commit(1)), Some(commit(2)), None] {
            for group in &groups {
                apply(&mut table, (group, "t", 0), value.as_deref());
            }
            for partition in 1..2_000 {
                apply(&mut table, ("wide", "t", partition), value.as_deref());
            }
            apply(&mut table, ("wide", "t", 0), Some(&commit(3)));
        }
    });
    assert!(table.keys() == 1 && kept.bytes_current < 4_096, "{kept:?}");
}

#[test]
fn what_is_filtered_out_is_not_kept() {
    let mut table =
        Table::new(Filter { groups: Box::new(|group| group == "g"), topics: Box::new(|topic| topic == "t") });
    table.reset(1);
    apply(&mut table, ("h", "t", 0), Some(&commit(1)));
    apply(&mut table, ("g", "s", 0), Some(&commit(1)));
    assert!(table.keys() == 0 && table.group(0, "g").is_none());
    apply(&mut table, ("g", "t", 0), Some(&commit(1)));
    assert_eq!(table.keys(), 1);
}

#[test]
fn a_group_that_is_not_where_kafkas_hash_puts_it_is_noticed() {
    let mut table = Table::new(Filter { groups: Box::new(|_| true), topics: Box::new(|_| true) });
    table.reset(2);
    apply(&mut table, ("f", "t", 0), Some(&commit(1)));
    assert!(!table.has_misplaced_group());
    apply(&mut table, ("g", "t", 0), Some(&commit(1)));
    assert!(table.has_misplaced_group());
}
