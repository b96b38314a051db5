//! The plugins that are built into lagline. They run in the same sandbox as any other plugin.

use std::io::Read;

use flate2::read::GzDecoder;

use crate::plugin::Abilities;

pub struct Bundled {
    pub name: &'static str,
    pub about: &'static str,
    gzipped_wasm: &'static [u8],
    /// What the plugin really does. Its exports claim more, because the Rust SDK exports every interface.
    pub abilities: Abilities,
}

impl Bundled {
    pub fn wasm(&self) -> Vec<u8> {
        let mut wasm = Vec::new();
        GzDecoder::new(self.gzipped_wasm).read_to_end(&mut wasm).expect("build.rs wrote this gzip stream");
        wasm
    }
}

/// This is a static, because a constant would put a copy of the Wasm into each crate that uses it.
pub static BUNDLED: &[Bundled] = &[
    Bundled {
        name: "filter",
        about: "Drops or collapses rows by name, label, state, status or idle time, or to fit a series budget",
        gzipped_wasm: include_bytes!(concat!(env!("OUT_DIR"), "/filter.wasm.gz")),
        abilities: Abilities { can_cut: true, can_edit: false },
    },
    Bundled {
        name: "relabel",
        about: "Labels and renames groups and topics, from captures, tables and version numbers",
        gzipped_wasm: include_bytes!(concat!(env!("OUT_DIR"), "/relabel.wasm.gz")),
        abilities: Abilities { can_cut: false, can_edit: true },
    },
    Bundled {
        name: "alert",
        about: "Alerts on lag, status, cause, rates and retention headroom",
        gzipped_wasm: include_bytes!(concat!(env!("OUT_DIR"), "/alert.wasm.gz")),
        abilities: Abilities { can_cut: false, can_edit: false },
    },
    Bundled {
        name: "rollup",
        about: "Adds gauges that sum a figure, or take its worst, by any labels",
        gzipped_wasm: include_bytes!(concat!(env!("OUT_DIR"), "/rollup.wasm.gz")),
        abilities: Abilities { can_cut: false, can_edit: false },
    },
    Bundled {
        name: "mirrormaker",
        about: "Shows MirrorMaker 2 as a group, from the topic in which it stores its offsets",
        gzipped_wasm: include_bytes!(concat!(env!("OUT_DIR"), "/mirrormaker.wasm.gz")),
        abilities: Abilities { can_cut: false, can_edit: false },
    },
    Bundled {
        name: "slo",
        about: "Counts the offsets that are consumed late, and alerts when an error budget burns",
        gzipped_wasm: include_bytes!(concat!(env!("OUT_DIR"), "/slo.wasm.gz")),
        abilities: Abilities { can_cut: false, can_edit: false },
    },
];
