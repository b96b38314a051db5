//! Checks what a plugin decided about a snapshot, and applies it whole or not at all.

mod apply;
mod conditions;
mod counter_totals;
mod cuts;
mod edits;
mod error;
mod external_groups;
mod gauges;
mod label_rules;
mod last_accepted;
mod row_keys;
mod types;

pub use self::apply::Accepted;
pub use self::counter_totals::CounterTotals;
pub use self::error::DecisionError;
pub use self::external_groups::check_external_groups;
pub use self::gauges::check_gauge_name;
pub use self::label_rules::{MAX_LABELS, RESERVED_LABELS, check_label_name, check_well_formed};
pub use self::last_accepted::{KeptDecisions, LeaveOut};
pub use self::row_keys::RowKeys;
pub use self::types::{Change, Condition, Cut, Decisions, Edit, NewGauge, Owner, Pairs};
