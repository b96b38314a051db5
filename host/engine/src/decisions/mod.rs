//! What a plugin may decide about a snapshot, and how that is checked and applied: whole or not at all.

mod cuts;
mod edits;

use std::fmt;

use self::cuts::Survivors;
use self::edits::Naming;
pub use self::edits::{MAX_LABELS, MAX_NAME_BYTES, MAX_VALUE_BYTES, RESERVED_LABELS, check_label_name};
use crate::snapshot::Snapshot;

/// One plugin's answer. All its indices refer to the snapshot that it was shown.
#[derive(Clone, Debug, Default)]
pub struct Decisions {
    pub cuts: Vec<Cut>,
    pub edits: Vec<Edit>,
}

/// Cuts remove rows and never change a figure: totals still count what was dropped.
#[derive(Clone, Copy, Debug)]
pub enum Cut {
    /// Removes a row and the rows under it.
    Drop(Row),
    /// Removes the partitions and positions under a row.
    Collapse(Owner),
}

#[derive(Clone, Debug)]
pub struct Edit {
    pub owner: Owner,
    pub change: Change,
}

#[derive(Clone, Debug)]
pub enum Change {
    /// An empty value unsets the label, as it does in Prometheus.
    Set {
        name: String,
        value: String,
    },
    Unset(String),
    Rename(String),
}

/// A row that carries labels, and passes them on to the rows under it.
#[derive(Clone, Copy, Debug)]
pub enum Owner {
    Topic(u32),
    Group(u32),
    Subscription(u32),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Row(pub Table, pub u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Table {
    Broker,
    Topic,
    Partition,
    Group,
    Member,
    Subscription,
    Position,
}

impl fmt::Display for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&format!("{self:?}").to_lowercase())
    }
}

impl From<Owner> for Row {
    fn from(owner: Owner) -> Self {
        match owner {
            Owner::Topic(index) => Self(Table::Topic, index),
            Owner::Group(index) => Self(Table::Group, index),
            Owner::Subscription(index) => Self(Table::Subscription, index),
        }
    }
}

/// Why decisions were not applied.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Refusal {
    #[error("there is no {} with index {}", .0.0, .0.1)]
    NoSuchRow(Row),
    #[error("{0:?} is not a label name: use letters, digits and _, and start with neither a digit nor __")]
    BadLabelName(String),
    #[error("the label {0:?} is reserved: choose another name")]
    ReservedLabel(String),
    #[error("{what} has {bytes} bytes, and at most {limit} are allowed")]
    TooLong { what: &'static str, bytes: usize, limit: usize },
    #[error("a {0} may carry at most {MAX_LABELS} labels")]
    TooManyLabels(Table),
    #[error("a subscription has no name of its own: rename its group or its topic")]
    SubscriptionRenamed,
    #[error("two {table}s would both be {name:?} with the same labels: keep their names apart, or add a label")]
    Collision { table: Table, name: String },
}

impl Snapshot {
    /// Applies all of `decisions`, or leaves the snapshot as it was.
    pub fn apply(&mut self, decisions: Decisions) -> Result<(), Refusal> {
        let survivors = Survivors::after(self, &decisions.cuts)?;
        if !decisions.edits.is_empty() {
            let naming = Naming::after(self, decisions.edits)?;
            naming.check_distinct(self, &survivors)?;
            naming.write_to(self);
        }
        if !decisions.cuts.is_empty() {
            survivors.keep_only(self);
        }
        Ok(())
    }
}
