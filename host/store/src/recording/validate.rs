//! Validates what was read from a recording.
//!
//! The rest of lagline assumes that a snapshot's rows are ordered and that their indices are in range, but a file can
//! hold anything.

use std::collections::HashSet;

use lagline_engine::model::{LagCause, MAX_UNIX_MS, Snapshot};

/// Names the part of a recorded cycle that is invalid.
#[derive(Debug, thiserror::Error)]
#[error("the next cycle has invalid {0}")]
pub(super) struct InvalidPart(pub &'static str);

pub(super) fn validate_time(unix_ms: u64) -> Result<(), InvalidPart> {
    require(unix_ms <= MAX_UNIX_MS, "timestamps")
}

pub(super) fn validate_snapshot(snapshot: &Snapshot) -> Result<(), InvalidPart> {
    validate_time(snapshot.taken_at_unix_ms.saturating_add(snapshot.collected_in_ms))?;
    require(brokers_are_valid(snapshot), "brokers")?;
    require(is_strictly_ascending(snapshot.topics.iter().map(|topic| &topic.name)), "topics")?;
    require(partitions_are_valid(snapshot), "partitions")?;
    require(is_strictly_ascending(snapshot.groups.iter().map(|group| &group.name)), "groups")?;
    require(
        snapshot.groups.iter().filter_map(|group| group.cause.as_deref()).all(LagCause::is_within_limits),
        "causes",
    )?;
    require(members_are_valid(snapshot), "members")?;
    require(subscriptions_are_valid(snapshot), "subscriptions")?;
    require(positions_are_valid(snapshot), "positions")
}

fn require(is_valid: bool, part: &'static str) -> Result<(), InvalidPart> {
    if is_valid { Ok(()) } else { Err(InvalidPart(part)) }
}

fn brokers_are_valid(Snapshot { brokers, .. }: &Snapshot) -> bool {
    let mut seen_ids = HashSet::new();
    brokers.iter().all(|broker| {
        seen_ids.insert(broker.id) && is_strictly_ascending(broker.directories.iter().map(|directory| &directory.path))
    })
}

fn partitions_are_valid(Snapshot { topics, partitions, .. }: &Snapshot) -> bool {
    is_strictly_ascending(partitions.iter().map(|partition| (partition.topic, partition.number)))
        && partitions.iter().all(|partition| has_row(topics, partition.topic) && partition.number >= 0)
}

fn members_are_valid(Snapshot { groups, members, .. }: &Snapshot) -> bool {
    let mut seen_ids = HashSet::new();
    members.is_sorted_by_key(|member| member.group)
        && members.iter().all(|member| has_row(groups, member.group) && seen_ids.insert((member.group, &member.id)))
}

fn subscriptions_are_valid(Snapshot { topics, groups, subscriptions, .. }: &Snapshot) -> bool {
    is_strictly_ascending(subscriptions.iter().map(|row| (row.group, row.topic)))
        && subscriptions.iter().all(|row| has_row(groups, row.group) && has_row(topics, row.topic))
}

fn positions_are_valid(snapshot: &Snapshot) -> bool {
    for position in snapshot.positions() {
        let Some(subscription) = snapshot.subscriptions.get(position.subscription as usize) else { return false };
        let Some(partition) = snapshot.partitions.get(position.partition as usize) else { return false };
        let member_exists = position.member.is_none_or(|index| has_row(&snapshot.members, index));
        if subscription.topic != partition.topic || !member_exists {
            return false;
        }
    }
    is_strictly_ascending(snapshot.positions().map(|position| (position.subscription, position.partition)))
}

fn has_row<Row>(table: &[Row], index: u32) -> bool {
    (index as usize) < table.len()
}

fn is_strictly_ascending(keys: impl Iterator<Item: Ord>) -> bool {
    keys.is_sorted_by(|left, right| left < right)
}
