//! The storage of positions, the snapshot's largest table.

mod partition_ranges;
mod row;
mod table;

pub(crate) use self::partition_ranges::PositionRun;
pub(crate) use self::row::{PositionRow, StoredLag};
pub(crate) use self::table::Block;
pub use self::table::Positions;
