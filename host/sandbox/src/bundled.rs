//! The plugins that are built into lagline. They run in the same sandbox as any other plugin.

use crate::plugin::Abilities;

pub struct Bundled {
    pub name: &'static str,
    pub about: &'static str,
    pub wasm: &'static [u8],
    /// What the plugin really does. Its exports claim more, because the Rust SDK exports every interface.
    pub abilities: Abilities,
}

/// This is a static, because a constant would put a copy of the Wasm into each crate that uses it.
pub static BUNDLED: &[Bundled] = &[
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
