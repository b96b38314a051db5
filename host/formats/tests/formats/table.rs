use std::collections::BTreeMap;

use fastrand::Rng;
use lagline_formats::offsets::{Commit, Filter, Table, decode};

use crate::SEEDS;
use crate::guarantees::table;
use crate::records::{commit_value, key};

fn apply(table: &mut Table, (group, topic, partition): (&str, &str, i32), value: Option<&[u8]>) {
    table.apply(0, decode(Some(&key(1, &[group, topic]).i32(partition).finish()), value));
}

fn commit(offset: i64) -> Vec<u8> {
    commit_value(3, Commit { offset, unix_ms: offset })
}

#[test]
fn it_holds_the_last_word_on_each_key() {
    const GROUPS: [&str; 3] = ["", "a", "b"];
    for seed in 0..SEEDS {
        let (mut rng, mut table, mut model) = (Rng::with_seed(seed), table(), BTreeMap::new());
        for offset in 1..300 {
            let at = (rng.choice(GROUPS).unwrap(), rng.choice(["s", "t"]).unwrap(), rng.i32(0..5));
            match rng.u8(..5) {
                0 | 1 => {
                    apply(&mut table, at, None);
                    model.remove(&at);
                }
                2 => {
                    apply(&mut table, at, Some(&commit(offset)[..9]));
                    model.entry(at).or_insert((None, 0, 0)).0 = None;
                }
                _ => {
                    apply(&mut table, at, Some(&commit(offset)));
                    let held = model.entry(at).or_insert((None, 0, 0));
                    *held = (Some(offset), held.1 + 1, offset as u64);
                }
            }
        }
        let mut held = Vec::new();
        for (name, group) in GROUPS.into_iter().filter_map(|name| Some((name, table.group(0, name)?))) {
            for topic in group.commits().topics {
                held.extend(topic.partitions.iter().zip(&topic.notes).map(|(it, note)| {
                    let (count, last) = note.history.map_or((0, 0), |it| (it.count.get(), it.last_unix_ms));
                    ((name, topic.topic.to_string(), it.number), (it.offset(), count, last))
                }));
            }
        }
        assert_eq!(table.keys(), model.len());
        assert_eq!(held, Vec::from_iter(model.into_iter().map(|(at, it)| ((at.0, at.1.to_owned(), at.2), it))));
    }
}

#[test]
fn a_groups_count_outlasts_a_deleted_commit() {
    let mut table = table();
    [("s", Some(1)), ("t", Some(2)), ("s", None)]
        .into_iter()
        .for_each(|(topic, offset)| apply(&mut table, ("g", topic, 0), offset.map(commit).as_deref()));
    assert_eq!(table.group(0, "g").unwrap().commits().history.unwrap().count.get(), 2);
}

#[test]
fn memory_follows_the_live_keys() {
    let mut table = table();
    let groups: Vec<_> = (0..2_000).map(|number| format!("group-{number}")).collect();
    let kept = allocation_counter::measure(|| {
        for value in [Some(commit(1)), Some(commit(2)), None] {
            groups.iter().for_each(|group| apply(&mut table, (group, "t", 0), value.as_deref()));
            (1..2_000).for_each(|partition| apply(&mut table, ("wide", "t", partition), value.as_deref()));
            apply(&mut table, ("wide", "t", 0), Some(&commit(3)));
        }
    });
    assert!(table.keys() == 1 && kept.bytes_current < 4_096, "{kept:?}");
}

#[test]
fn what_is_filtered_out_is_not_kept() {
    let mut table = Table::new(Filter { groups: Box::new(|it| it == "g"), topics: Box::new(|it| it == "t") });
    table.reset(1);
    [("h", "t", 0), ("g", "s", 0)].into_iter().for_each(|at| apply(&mut table, at, Some(&commit(1))));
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
