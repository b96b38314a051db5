//! The Rust bindings that wasmtime generates from `wit/`.
//!
//! They are generated for the WIT world with every interface. A plugin may export fewer, since each is looked up alone.

wasmtime::component::bindgen!({
    path: "wit",
    world: "sdk-plugin",
    imports: { "lagline:plugin/host.save-state": trappable },
    exports: { default: async },
});

pub use self::exports::lagline::plugin::{alert, count, derive, filter, relabel, setup, source};
pub use self::lagline::plugin::{data, host, inputs};

pub const PACKAGE: &str = "lagline:plugin/";
/// The versions of the interface that a plugin may be built for. Each only adds to those before it.
pub const VERSIONS: [&str; 2] = ["1.0.0", VERSION];
pub const VERSION: &str = "1.1.0";
pub const INTERFACES: [&str; 7] = ["setup", "filter", "relabel", "alert", "derive", "count", "source"];
