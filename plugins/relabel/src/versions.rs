//! A group's trailing digits are its version, and the rest is its base name.

use foldhash::HashMap;
use lagline_plugin::{Edit, Snapshot};

use crate::batch;

/// Compares as a number, however many digits it has.
type Version<'a> = (usize, &'a str);

fn split(name: &str) -> (&str, Version<'_>) {
    let base = name.trim_end_matches(|it: char| it.is_ascii_digit());
    let digits = name[base.len()..].trim_start_matches('0');
    (base, (digits.len(), digits))
}

pub fn label(snapshot: &Snapshot, edits: &mut Vec<Edit>) {
    let groups: Vec<_> = snapshot.groups().map(|group| (group, split(group.name()))).collect();
    let mut latest = HashMap::with_capacity_and_hasher(groups.len(), Default::default());
    for &(_, (base, version)) in &groups {
        let highest: &mut Version = latest.entry(base).or_default();
        *highest = version.max(*highest);
    }
    edits.extend(groups.iter().map(|&(group, (base, _))| Edit::set(group, "group_base_name", base)));
    let shared = groups.iter().flat_map(|&(group, (base, version @ (_, digits)))| {
        [
            (group.into(), "group_version", if digits.is_empty() { "0" } else { digits }),
            (group.into(), "group_is_latest", if latest[base] == version { "true" } else { "false" }),
        ]
    });
    batch::set_labels(shared, edits);
}
