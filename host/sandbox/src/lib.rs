//! Runs plugins on wasmtime: loads them, limits them, calls them, and hands their decisions to the engine.
//! No other crate knows WIT.

mod bindings;
mod columns;
mod decisions;
mod failure;
mod host;
mod limits;
mod load;
mod log;
mod plugin;
mod tables;
mod wasi;

pub use failure::{Failure, FailureKind};
pub use limits::Limits;
pub use load::{CompileCache, Compiled, LoadError, Sandbox};
pub use log::{Level, LogLine};
pub use plugin::{Context, Plugin, State, Turn};

/// The plugin interface, for new projects.
pub const WIT: &str = include_str!("../wit/plugin.wit");

/// A plugin built into lagline. It runs in the same sandbox as anyone's.
pub struct Bundled {
    pub name: &'static str,
    pub about: &'static str,
    pub wasm: &'static [u8],
}

pub const BUNDLED: &[Bundled] = &[
    Bundled {
        name: "filter",
        about: "Drops or collapses rows by name, label, state, status or idle time, or to fit a series budget",
        wasm: include_bytes!("../bundled/filter.wasm"),
    },
    Bundled {
        name: "relabel",
        about: "Labels and renames groups and topics, from captures, tables and version numbers",
        wasm: include_bytes!("../bundled/relabel.wasm"),
    },
    Bundled {
        name: "alert",
        about: "Alerts on lag, status and retention headroom",
        wasm: include_bytes!("../bundled/alert.wasm"),
    },
    Bundled {
        name: "rollup",
        about: "Adds gauges that sum a figure, or take its worst, by any labels",
        wasm: include_bytes!("../bundled/rollup.wasm"),
    },
];
