//! Runs plugins on wasmtime: loads them, limits them, calls them, and hands their decisions to the engine.
//! No other crate knows WIT.

mod bindings;
mod decisions;
mod failure;
mod host;
mod limits;
mod load;
mod plugin;
mod tables;

pub use failure::{Failure, FailureKind};
pub use limits::Limits;
pub use load::{LoadError, Sandbox};
pub use plugin::Plugin;

/// The plugins built into lagline, by name. They run in the same sandbox as anyone's.
pub const BUNDLED: &[(&str, &[u8])] = &[("relabel", include_bytes!("../bundled/relabel.wasm"))];
