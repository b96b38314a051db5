//! The files that lagline writes: recordings and the state file.
//!
//! Each format has a version and its own types, so that the engine's types can change without breaking stored files.

mod atomic_write;
pub mod recording;
pub mod state;

pub use self::atomic_write::{is_out_of_space, write_atomically};
