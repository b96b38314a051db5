//! What lagline keeps on disk. Each format has a version and types of its own, so that the engine's can change.

mod files;
pub mod recording;
pub mod state;

pub use files::write_atomically;

/// The last that RFC 3339 can write.
const MAX_UNIX_MS: u64 = 253_402_300_799_000;
