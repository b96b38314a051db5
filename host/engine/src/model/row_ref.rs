//! Refers to a snapshot's rows by table and index.

use std::fmt;
use std::ops::Range;

/// A table, and the index of a row in it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Row(pub Table, pub u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Table {
    Broker,
    Topic,
    Partition,
    Group,
    Member,
    Subscription,
    Position,
}

impl Table {
    pub const ALL: [Self; 7] =
        [Self::Broker, Self::Topic, Self::Partition, Self::Group, Self::Member, Self::Subscription, Self::Position];
}

impl fmt::Display for Table {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::Broker => "broker",
            Self::Topic => "topic",
            Self::Partition => "partition",
            Self::Group => "group",
            Self::Member => "member",
            Self::Subscription => "subscription",
            Self::Position => "position",
        })
    }
}

/// The indices of the rows that belong to `parent`, such as a group's members. `rows` must be ordered by parent.
pub(crate) fn child_rows<T>(rows: &[T], parent_of: impl Fn(&T) -> u32, parent: u32) -> Range<usize> {
    rows.partition_point(|row| parent_of(row) < parent)..rows.partition_point(|row| parent_of(row) <= parent)
}
