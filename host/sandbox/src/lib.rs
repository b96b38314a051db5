//! Runs plugins on wasmtime: loads them, limits them, calls them, and hands their decisions to the engine.
//! No other crate uses the WIT types.

mod bindings;
mod bundled;
mod cache;
mod columns;
mod compile_process;
mod decisions;
mod failure;
mod guest_text;
mod host;
mod inputs;
mod invocation_context;
mod limits;
mod load;
mod load_error;
mod log;
mod machine_code;
mod memory_budget;
mod plugin;
mod tables;
mod ticker;
mod wasi_context;
mod wasi_imports;

pub use self::bundled::{BUNDLED, Bundled};
pub use self::cache::{CacheError, CompileCache};
pub use self::compile_process::{CompileLimits, compile_for_parent, compile_in_child};
pub use self::failure::{ExceededLimit, Failure, FailureKind, KnownBeforeFailure};
pub use self::invocation_context::{Context, State};
pub use self::limits::Limits;
pub use self::load::{Compiled, Sandbox};
pub use self::load_error::{CompileError, LoadError};
pub use self::log::{Level, LogLine};
pub use self::machine_code::MachineCode;
pub use self::plugin::{Abilities, Invocation, Plugin};

/// The plugin interface, which `lagline plugin new` copies into a new project.
pub const WIT: &str = include_str!("../wit/plugin.wit");
