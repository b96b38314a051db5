//! What a plugin may decide about a snapshot, and how that is checked and applied: whole or not at all.

mod conditions;
mod cuts;
mod edits;
mod gauges;
mod kept;
mod keys;
mod texts;

use std::fmt;
use std::sync::Arc;

pub use self::conditions::Condition;
use self::cuts::Survivors;
use self::edits::Naming;
pub use self::gauges::{NewGauge, check_gauge_name};
pub use self::kept::{KeptDecisions, LeaveOut};
pub use self::keys::RowKeys;
pub(crate) use self::texts::label_bytes;
pub use self::texts::{MAX_LABELS, Pairs, RESERVED_LABELS, check_label_name, check_well_formed};
use crate::alerts::Raised;
use crate::snapshot::{Labels, Snapshot};

/// One plugin's answer. All its indices refer to the snapshot that it was shown.
#[derive(Clone, Debug, Default)]
pub struct Decisions {
    pub cuts: Vec<Cut>,
    pub edits: Vec<Edit>,
    pub conditions: Vec<Condition>,
    pub gauges: Vec<NewGauge>,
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
    pub owners: Vec<Owner>,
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
    #[error("there may be at most {limit} {what}")]
    TooMany { what: &'static str, limit: usize },
    #[error("its labels and names would add {bytes} bytes to the rows that carry them, over {limit}: shorten them")]
    TooMuchText { bytes: u64, limit: u64 },
    #[error("{0} is given twice")]
    Repeated(String),
    #[error("{0:?} is not a gauge's name: use letters, digits and _, and start with a letter")]
    BadGaugeName(String),
    #[error("the gauge name {0:?} is reserved for lagline and Prometheus: choose another")]
    ReservedGauge(String),
    #[error("a point of the gauge {0:?} is not a number: leave out what is unknown")]
    NotANumber(String),
    #[error("an alert needs a name")]
    NamelessAlert,
    #[error("a subscription has no name of its own: rename its group or its topic")]
    SubscriptionRenamed,
    #[error(
        "two {table}s would both be {name:?} with the same labels, counting the cluster's constant labels: \
         keep their names apart, or add a label"
    )]
    Collision { table: Table, name: String },
}

/// Decisions that were checked and applied.
#[derive(Debug)]
pub struct Accepted {
    pub raised: Vec<Raised>,
    pub cuts: Vec<Cut>,
    pub edits: Vec<Edit>,
}

impl Decisions {
    /// As [`Self::apply_with`], for a cluster without constant labels. Returns the conditions.
    pub fn apply(self, snapshot: &mut Arc<Snapshot>) -> Result<Vec<Raised>, Refusal> {
        Ok(self.apply_with(snapshot, &Labels::new())?.raised)
    }

    /// Applies all of them, or leaves the snapshot as it was. A shared snapshot is copied only if it changes.
    /// The outputs add `constant_labels` to each series that lacks them, and no two series may become equal by that.
    pub fn apply_with(self, snapshot: &mut Arc<Snapshot>, constant_labels: &Labels) -> Result<Accepted, Refusal> {
        let Self { cuts, edits, conditions, gauges } = self;
        let raised = conditions::check(snapshot, conditions)?;
        let gauges = gauges::check(&snapshot.gauges, gauges, constant_labels)?;
        if cuts.is_empty() && edits.is_empty() && gauges.is_empty() {
            return Ok(Accepted { raised, cuts, edits });
        }
        let survivors = Survivors::after(snapshot, &cuts)?;
        if !edits.is_empty() {
            let naming = Naming::after(snapshot, &edits)?;
            // Size first: it bounds the text that the next check reads.
            naming.check_size(snapshot)?;
            naming.check_distinct(snapshot, &survivors, constant_labels)?;
            naming.write_to(Arc::make_mut(snapshot));
        }
        let snapshot = Arc::make_mut(snapshot);
        if !cuts.is_empty() {
            survivors.keep_only(snapshot);
        }
        snapshot.gauges.extend(gauges);
        Ok(Accepted { raised, cuts, edits })
    }
}
