//! The limits on a plugin, and how an error from wasmtime maps to them.

use std::time::Duration;

use bytesize::ByteSize;
use wasmtime::{FrameInfo, Trap, WasmBacktrace};

use crate::failure::{ExceededLimit, Failure, FailureKind};
use crate::guest_text::one_line;

#[derive(Clone, Copy, Debug)]
pub struct Limits {
    /// The time for one invocation.
    pub time: Duration,
    /// The total size of the plugin's memories and tables.
    pub memory: ByteSize,
    /// The size of one response in the host's memory.
    pub response: ByteSize,
    /// The size of the plugin's saved state.
    pub state: ByteSize,
    /// The number of log lines in one invocation.
    pub log_lines: u32,
}

impl Limits {
    pub(crate) fn timeout_failure(&self) -> Failure {
        ExceededLimit::Time { limit: self.time }.into()
    }

    /// Converts an error from wasmtime, and adds the guest's backtrace if the error has one.
    pub(crate) fn failure_from(&self, error: &wasmtime::Error) -> Failure {
        let mut failure = self.classify(error);
        if let Some(backtrace) = error.downcast_ref::<WasmBacktrace>() {
            failure.backtrace = backtrace.frames().iter().map(function_name).collect();
        }
        failure
    }

    fn classify(&self, error: &wasmtime::Error) -> Failure {
        if let Some(failure) = error.downcast_ref::<Failure>() {
            return failure.clone();
        }
        let cause = error.root_cause().to_string();
        match error.downcast_ref::<Trap>() {
            Some(Trap::StackOverflow) => Failure::new(FailureKind::Trap, "the plugin overflowed its stack"),
            Some(Trap::UnreachableCodeReached) => {
                Failure::new(FailureKind::Trap, "the plugin crashed, probably from a panic or an uncaught exception")
            }
            // wasmtime keeps this error's type private, so only its text identifies it.
            _ if cause.contains("fuel allocated for hostcalls") => {
                ExceededLimit::Response { limit: self.response }.into()
            }
            _ => Failure::new(FailureKind::Trap, format!("the plugin crashed: {cause}")),
        }
    }
}

fn function_name(frame: &FrameInfo) -> String {
    match frame.func_name() {
        Some(name) => one_line(&format!("{:#}", rustc_demangle::demangle(name))),
        None => format!("function {}", frame.func_index()),
    }
}
