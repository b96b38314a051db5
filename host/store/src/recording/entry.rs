//! The result of one cycle, as a recording holds it.

use std::sync::Arc;

use lagline_engine::model::Snapshot;

#[derive(Clone, Debug, PartialEq)]
pub enum Entry {
    Snapshot(Arc<Snapshot>),
    /// A cycle that produced no snapshot.
    Failure {
        at_unix_ms: u64,
        some_broker_answered: bool,
    },
}

impl Entry {
    pub fn at_unix_ms(&self) -> u64 {
        match self {
            Self::Snapshot(snapshot) => snapshot.taken_at_unix_ms,
            Self::Failure { at_unix_ms, .. } => *at_unix_ms,
        }
    }
}
