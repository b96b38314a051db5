//! The rest of lagline takes a snapshot's indices and order for granted, and a file can hold anything.

use std::collections::HashSet;

use lagline_engine::MAX_UNIX_MS;
use lagline_engine::snapshot::Snapshot;

use super::Entry;

/// Says which part is unsound.
pub(super) fn check(entry: &Entry) -> Result<(), &'static str> {
    let Entry::Snapshot(snapshot) = entry else {
        return if entry.at_unix_ms() <= MAX_UNIX_MS { Ok(()) } else { Err("time") };
    };
    let Snapshot { brokers, topics, partitions, groups, members, subscriptions, .. } = &**snapshot;
    let (mut broker_ids, mut member_ids) = (HashSet::new(), HashSet::new());
    let (has_topic, has_group) = (|at: u32| (at as usize) < topics.len(), |at: u32| (at as usize) < groups.len());
    let positions_are_linked = snapshot.positions().all(|row| {
        let links = subscriptions.get(row.subscription as usize).zip(partitions.get(row.partition as usize));
        links.is_some_and(|(subscription, partition)| subscription.topic == partition.topic)
            && row.member.is_none_or(|at| (at as usize) < members.len())
    });
    let parts = [
        ("time", snapshot.taken_at_unix_ms.saturating_add(snapshot.collected_in_ms) <= MAX_UNIX_MS),
        ("brokers", brokers.iter().all(|row| broker_ids.insert(row.id))),
        ("brokers", brokers.iter().all(|row| rises(&row.directories, |it| &it.path))),
        ("topics", rises(topics, |row| &row.name)),
        ("partitions", rises(partitions, |row| (row.topic, row.number))),
        ("partitions", partitions.iter().all(|row| has_topic(row.topic) && row.number >= 0)),
        ("groups", rises(groups, |row| &row.name)),
        ("members", members.is_sorted_by_key(|row| row.group)),
        ("members", members.iter().all(|row| has_group(row.group) && member_ids.insert((row.group, &row.id)))),
        ("subscriptions", rises(subscriptions, |row| (row.group, row.topic))),
        ("subscriptions", subscriptions.iter().all(|row| has_group(row.group) && has_topic(row.topic))),
        (
            "positions",
            snapshot.positions().map(|row| (row.subscription, row.partition)).is_sorted_by(|a, b| a < b)
                && positions_are_linked,
        ),
    ];
    parts.into_iter().find(|&(_, is_sound)| !is_sound).map_or(Ok(()), |(part, _)| Err(part))
}

fn rises<'a, Row, Key: Ord>(rows: &'a [Row], key: impl Fn(&'a Row) -> Key) -> bool {
    rows.iter().map(key).is_sorted_by(|a, b| a < b)
}
