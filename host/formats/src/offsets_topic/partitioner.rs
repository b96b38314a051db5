//! Finds the partition of the offsets topic in which Kafka keeps a group.

/// Kafka uses the hash that Java gives the group's id. Returns `None` if there are no partitions.
pub fn partition_for(group: &str, partitions: usize) -> Option<usize> {
    let hash = group.encode_utf16().fold(0i32, |hash, unit| hash.wrapping_mul(31).wrapping_add(unit.into()));
    (hash.checked_abs().unwrap_or(0) as usize).checked_rem(partitions)
}
