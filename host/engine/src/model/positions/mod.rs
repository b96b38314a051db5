//! The storage of positions, the snapshot's largest table.

mod row;
mod partition_ranges;
mod table;

pub(crate) use self::row::{PositionRow, StoredLag};
pub(crate) use self::partition_ranges::PositionRun;
pub use self::table::Positions;
