//! The `versions` setting: takes the trailing digits of a group's name as its version, and the rest as its base name.

use foldhash::HashMap;
use lagline_plugin::{Edit, Snapshot};

use crate::label_batch::LabelBatch;

/// A number of any length, without leading zeros. Comparing the digit counts first gives numeric order.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Version<'a> {
    digit_count: usize,
    digits: &'a str,
}

fn split_name(name: &str) -> (&str, Version<'_>) {
    let base_name = name.trim_end_matches(|character: char| character.is_ascii_digit());
    let digits = name[base_name.len()..].trim_start_matches('0');
    (base_name, Version { digit_count: digits.len(), digits })
}

pub fn add_labels(snapshot: &Snapshot, edits: &mut Vec<Edit>) {
    let groups: Vec<_> = snapshot.groups().map(|group| (group, split_name(group.name()))).collect();
    let mut latest = HashMap::<&str, Version>::with_capacity_and_hasher(groups.len(), Default::default());
    for &(_, (base_name, version)) in &groups {
        let highest = latest.entry(base_name).or_default();
        *highest = version.max(*highest);
    }
    // Few groups share a base name, so batching this label would save nothing.
    edits.extend(groups.iter().map(|&(group, (base_name, _))| Edit::set(group, "group_base_name", base_name)));

    let mut batch = LabelBatch::new(edits);
    for &(group, (base_name, version)) in &groups {
        batch.set(group.into(), "group_version", if version.digits.is_empty() { "0" } else { version.digits });
        batch.set(group.into(), "group_is_latest", if latest[base_name] == version { "true" } else { "false" });
    }
}
