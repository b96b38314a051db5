//! What lagline keeps on disk. Each format has a version and types of its own, so that the engine's can change.

mod files;
pub mod recording;
pub mod state;

pub use files::{is_out_of_space, write_atomically};
