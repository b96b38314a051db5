//! The storage of positions, the snapshot's largest table.

mod row;
mod runs;
mod table;

pub(crate) use self::row::{PositionRow, StoredLag};
pub(crate) use self::runs::PositionRun;
pub use self::table::Positions;
