//! Runs plugins on wasmtime: loads them, limits them, calls them, and hands their decisions to the engine.
//! No other crate knows WIT.

mod bindings;
mod cache;
mod columns;
mod compile;
mod decisions;
mod failure;
mod host;
mod limits;
mod load;
mod log;
mod machine_code;
mod plugin;
mod tables;
mod wasi;

pub use cache::{CacheError, CompileCache};
pub use compile::{CompileLimits, compile_for_parent, compile_in_child};
pub use failure::{Failure, FailureKind, KnownBeforeFailure};
pub use limits::Limits;
pub use load::{Compiled, LoadError, Sandbox};
pub use log::{Level, LogLine};
pub use machine_code::MachineCode;
pub use plugin::{Abilities, Context, Plugin, State, Turn};

/// The plugin interface, for new projects.
pub const WIT: &str = include_str!("../wit/plugin.wit");

/// A plugin built into lagline. It runs in the same sandbox as anyone's.
pub struct Bundled {
    pub name: &'static str,
    pub about: &'static str,
    pub wasm: &'static [u8],
    /// Narrower than its exports, since the Rust SDK exports every interface.
    pub abilities: Abilities,
}

pub const BUNDLED: &[Bundled] = &[
    Bundled {
        name: "filter",
        about: "Drops or collapses rows by name, label, state, status or idle time, or to fit a series budget",
        wasm: include_bytes!("../bundled/filter.wasm"),
        abilities: Abilities { can_cut: true, can_edit: false },
    },
    Bundled {
        name: "relabel",
        about: "Labels and renames groups and topics, from captures, tables and version numbers",
        wasm: include_bytes!("../bundled/relabel.wasm"),
        abilities: Abilities { can_cut: false, can_edit: true },
    },
    Bundled {
        name: "alert",
        about: "Alerts on lag, status and retention headroom",
        wasm: include_bytes!("../bundled/alert.wasm"),
        abilities: Abilities { can_cut: false, can_edit: false },
    },
    Bundled {
        name: "rollup",
        about: "Adds gauges that sum a figure, or take its worst, by any labels",
        wasm: include_bytes!("../bundled/rollup.wasm"),
        abilities: Abilities { can_cut: false, can_edit: false },
    },
];
