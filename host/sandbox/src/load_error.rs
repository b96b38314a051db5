//! Why a plugin could not be compiled, linked or started.

use std::io;
use std::process::ExitStatus;
use std::time::Duration;

use bytesize::ByteSize;

use crate::bindings::{PACKAGE, VERSION};
use crate::failure::Failure;
use crate::machine_code::MAX_MACHINE_CODE;

#[derive(Debug, thiserror::Error)]
pub enum LoadError {
    #[error("cannot set up the sandbox: {0}")]
    Sandbox(String),
    #[error("the file is not WebAssembly: expected a component, or a core module built with wit-bindgen")]
    NotWasm,
    #[error("the file is not a valid component, nor a core module built with wit-bindgen: {0}")]
    Invalid(String),
    #[error(transparent)]
    Compile(#[from] CompileError),
    #[error(
        "the plugin exports {0}: expected {PACKAGE}setup@{VERSION}, and any of filter, relabel, alert, derive, count and source of that version"
    )]
    WrongExports(String),
    #[error("the plugin needs more than this lagline's plugin.wit and WASI 0.2 without HTTP: {0}")]
    Mismatch(String),
    #[error("the plugin rejected its settings: {0}")]
    Settings(String),
    #[error("the plugin failed to start: {0}")]
    Start(Failure),
}

#[derive(Debug, thiserror::Error)]
pub enum CompileError {
    #[error("compiling the plugin took more than {limit:?}")]
    Timeout { limit: Duration },
    #[error("compiling the plugin needs more than {limit}")]
    OutOfMemory { limit: ByteSize },
    /// Thread stacks count against the memory limit, so a low limit can cause this error.
    #[error("the compiler cannot start its threads: {0}")]
    Threads(String),
    #[error("the plugin's machine code is over the fixed limit of {MAX_MACHINE_CODE}")]
    MachineCodeTooLarge,
    #[error("cannot run the process that compiles plugins: {0}")]
    Process(io::Error),
    /// The kernel may have killed the process for lack of memory.
    #[error("the process that compiles the plugin ended with {status}. Its output was: {output}")]
    Crashed { status: ExitStatus, memory_limit: ByteSize, output: String },
    /// The message of a [`LoadError`] that occurred in the child process.
    #[error("{0}")]
    Rejected(String),
}
