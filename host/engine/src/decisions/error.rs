//! The reasons for rejecting a plugin's decisions.

use crate::model::{Row, Table};

/// Why a plugin's decisions were not applied.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum DecisionError {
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
    #[error(
        "the plugin's labels and names would add {bytes} bytes to the rows that carry them, and at most {limit} are \
         allowed: shorten them"
    )]
    TooMuchText { bytes: u64, limit: u64 },
    #[error("{0} is given twice")]
    Repeated(String),
    #[error("{0:?} is not a gauge's name: use letters, digits and _, and start with a letter")]
    BadGaugeName(String),
    #[error("the gauge name {0:?} is reserved for lagline and Prometheus: choose another")]
    ReservedGauge(String),
    #[error("a point of the gauge {0:?} is not a number: leave out what is unknown")]
    NotANumber(String),
    #[error("the name of the counter {0:?} must end in _total")]
    BadCounterName(String),
    #[error("an increment of the counter {0:?} is negative, infinite or not a number")]
    BadIncrement(String),
    #[error("a source's group needs a name")]
    NamelessGroup,
    #[error("the group {0:?} has a partition number or an offset that is too large for Kafka")]
    BadOffset(String),
    #[error("a pattern of topics cannot be used: {0}")]
    BadTopicPattern(String),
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
