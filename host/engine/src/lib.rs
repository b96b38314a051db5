//! The core of lagline: what a snapshot is, how one is collected, what follows from one after another, how
//! plugins may change it, and which alerts stand.
//!
//! It knows no sockets, files, Wasm or wall clock. Kafka is behind [`cluster::Cluster`] and time behind
//! [`cycle::Clock`].

pub mod alerts;
pub mod cadence;
pub mod cluster;
pub mod cycle;
pub mod decisions;
pub mod demand;
pub mod end_to_end;
pub mod extras;
mod fault;
mod filter;
mod lag;
pub mod offsets_topic;
mod packed;
mod positions;
mod shard;
#[cfg(feature = "sim")]
pub mod sim;
pub mod snapshot;
pub mod survey;
mod text;
mod topic_settings;
mod topic_totals;
mod trend;
pub mod trends;

pub use fault::{DENIAL_PAUSE, Fault, FaultKind, Resource};
pub use filter::NameFilter;
pub use shard::Shard;
pub use text::{escape_controls, is_control, show_labels, stable_hash, upper_snake_case};

/// Text that many rows and snapshots share.
pub type Name = std::sync::Arc<str>;

/// A broker's node id.
pub type BrokerId = i32;

/// The last time that RFC 3339 can write.
pub const MAX_UNIX_MS: u64 = 253_402_300_799_000;
