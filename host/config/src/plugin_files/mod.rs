//! Finds and reads each plugin's Wasm and settings, at start-up and for a reload.

pub mod argument;
pub mod inline;
pub mod version;
