//! What a plugin may decide about a snapshot, as the plugin gave it.

use crate::model::{Row, Table};

/// Everything that one run of one plugin decided. All indices refer to the snapshot that the plugin was shown.
#[derive(Clone, Debug, Default)]
pub struct Decisions {
    pub cuts: Vec<Cut>,
    pub edits: Vec<Edit>,
    pub conditions: Vec<Condition>,
    pub gauges: Vec<NewGauge>,
    /// The values are increments. [`CounterTotals`](super::CounterTotals) turns them into totals.
    pub counters: Vec<NewGauge>,
}

/// A cut removes rows and never changes a figure, so totals still count what was dropped.
#[derive(Clone, Copy, Debug)]
pub enum Cut {
    /// Removes a row and the rows under it.
    Drop(Row),
    /// Removes the partitions and positions under a row.
    Collapse(Owner),
}

/// One change to the names or labels of several rows.
#[derive(Clone, Debug)]
pub struct Edit {
    pub owners: Vec<Owner>,
    pub change: Change,
}

#[derive(Clone, Debug)]
pub enum Change {
    /// Sets a label. An empty value unsets it, as in Prometheus.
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

impl From<Owner> for Row {
    fn from(owner: Owner) -> Self {
        match owner {
            Owner::Topic(index) => Self(Table::Topic, index),
            Owner::Group(index) => Self(Table::Group, index),
            Owner::Subscription(index) => Self(Table::Subscription, index),
        }
    }
}

/// The names and values of labels or annotations.
pub type Pairs = Vec<(String, String)>;

/// A condition that holds now. Its alert fires once it has held for `for_seconds`.
#[derive(Clone, Debug)]
pub struct Condition {
    pub name: String,
    pub target: Option<Row>,
    pub labels: Pairs,
    pub annotations: Pairs,
    pub for_seconds: u32,
}

#[derive(Clone, Debug)]
pub struct NewGauge {
    pub name: String,
    pub help: String,
    pub points: Vec<(Pairs, f64)>,
}
