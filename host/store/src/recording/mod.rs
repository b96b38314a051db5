//! Cycles from before the plugins, as lines of JSON. Each line is a gzip member of its own, so a file can be cut
//! anywhere and lose only its last line, and `zcat` reads it.

mod check;
mod convert;
mod format;
mod limits;
mod member;
mod read;
mod write;

use std::sync::Arc;

use lagline_engine::snapshot::Snapshot;

pub use self::read::{ReadError, Reader};
pub use self::write::Writer;

#[derive(Clone, Debug, PartialEq)]
pub enum Entry {
    Snapshot(Arc<Snapshot>),
    /// A cycle that gave no snapshot.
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
