//! The files that lagline writes: recordings, the state file and the trends file.
//!
//! Each format has a version. The two in JSON have their own types, so that the engine's types can change without
//! breaking stored files. The trends file is too large to copy into other types first.

mod atomic_write;
pub mod recording;
pub mod state;

pub use self::atomic_write::{is_out_of_space, write_atomically};
