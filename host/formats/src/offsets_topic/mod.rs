//! Decodes the records of `__consumer_offsets`, and replays them into a table of groups.

mod partitioner;
mod records;
mod table;

pub use self::partitioner::partition_for;
pub use self::records::{Assignment, ClassicGroup, ClassicMember, Commit, Member, Record, Value, decode};
pub use self::table::{Filter, Group, Table};
