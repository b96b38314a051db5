//! The Rust bindings that wasmtime generates from `wit/`.
//!
//! They are generated for the WIT world with every interface. A plugin may export fewer, since each is looked up alone.

wasmtime::component::bindgen!({
    path: "wit",
    world: "full-plugin",
    imports: { "lagline:plugin/host.save-state": trappable },
    exports: { default: async },
});

pub use self::exports::lagline::plugin::{alert, derive, filter, relabel, setup};
pub use self::lagline::plugin::{data, host};

pub const PACKAGE: &str = "lagline:plugin/";
pub const SETUP: &str = "lagline:plugin/setup@1.0.0";
pub const FILTER: &str = "lagline:plugin/filter@1.0.0";
pub const RELABEL: &str = "lagline:plugin/relabel@1.0.0";
pub const ALERT: &str = "lagline:plugin/alert@1.0.0";
pub const DERIVE: &str = "lagline:plugin/derive@1.0.0";
