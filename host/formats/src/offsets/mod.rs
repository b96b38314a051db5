//! The records of the offsets topic, and the table that replaying them gives.

mod records;
mod table;

pub use self::records::{Assignment, ClassicGroup, ClassicMember, Commit, Member, Record, Value, decode};
pub use self::table::{Filter, Group, Table};

/// Where Kafka keeps a group, by the hash that Java gives its id.
pub fn partition_for(group: &str, partitions: usize) -> Option<usize> {
    let hash = group.encode_utf16().fold(0i32, |hash, unit| hash.wrapping_mul(31).wrapping_add(unit.into()));
    (hash.checked_abs().unwrap_or(0) as usize).checked_rem(partitions)
}
