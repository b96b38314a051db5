//! What a plugin may use, and the two mechanisms that hold it to that.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;
use std::{io, thread};

use bytesize::ByteSize;
use wasmtime::{Engine, ResourceLimiter, Trap, WasmBacktrace};

use crate::failure::one_line;
use crate::{Failure, FailureKind};

const TICK: Duration = Duration::from_millis(10);
const TABLE_ELEMENT_BYTES: usize = size_of::<usize>();
/// Each memory reserves address space, however small it is.
const MAX_MEMORIES: usize = 16;
const MAX_TABLES_OR_INSTANCES: usize = 1_000;

#[derive(Clone, Copy, Debug)]
pub struct Limits {
    /// For one snapshot, or for starting.
    pub time: Duration,
    /// All its memories and tables together.
    pub memory: ByteSize,
    /// What one answer takes in the host's memory.
    pub answer: ByteSize,
    pub state: ByteSize,
    /// For one snapshot, or for starting.
    pub log_lines: u32,
}

impl Limits {
    pub(crate) fn out_of_time(&self) -> Failure {
        FailureKind::Timeout.because(format!("it ran for more than {:?}, the limit of --plugin.timeout", self.time))
    }

    /// Names the limit behind an error from wasmtime, if there is one.
    pub(crate) fn explain(&self, error: &wasmtime::Error) -> Failure {
        let cause = error.root_cause().to_string();
        let failure = match (error.downcast_ref::<Failure>(), error.downcast_ref::<Trap>()) {
            (Some(failure), _) => failure.clone(),
            (_, Some(Trap::StackOverflow)) => FailureKind::Trap.because("it recursed until its stack was full"),
            (_, Some(Trap::UnreachableCodeReached)) => {
                FailureKind::Trap.because("it crashed, as by a panic or an uncaught exception")
            }
            // wasmtime keeps this error's type private.
            _ if cause.contains("fuel allocated for hostcalls") => FailureKind::Refused
                .because(format!("its answer is over {}, the limit of --plugin.max-answer-size", self.answer)),
            _ => FailureKind::Trap.because(format!("it crashed: {cause}")),
        };
        let frames = error.downcast_ref::<WasmBacktrace>().into_iter().flat_map(WasmBacktrace::frames);
        Failure { backtrace: frames.map(function_name).collect(), ..failure }
    }
}

fn function_name(frame: &wasmtime::FrameInfo) -> String {
    match frame.func_name() {
        Some(name) => one_line(&format!("{:#}", rustc_demangle::demangle(name))),
        None => format!("function {}", frame.func_index()),
    }
}

/// wasmtime's own limiter counts each memory alone, so a guest could have many.
pub(crate) struct MemoryBudget {
    limit: ByteSize,
    used: u64,
}

impl MemoryBudget {
    pub fn new(limit: ByteSize) -> Self {
        Self { limit, used: 0 }
    }

    pub fn used(&self) -> ByteSize {
        ByteSize(self.used)
    }

    fn take(&mut self, bytes: usize, grown: &str) -> wasmtime::Result<bool> {
        let (wanted, limit) = (ByteSize(self.used.saturating_add(bytes as u64)), self.limit);
        if wanted > limit {
            let message = format!("it grew {grown} to {wanted} in all, over {limit}, the limit of --plugin.max-memory");
            return Err(FailureKind::Memory.because(message).into());
        }
        self.used = wanted.0;
        Ok(true)
    }
}

impl ResourceLimiter for MemoryBudget {
    fn memory_growing(&mut self, current: usize, desired: usize, _: Option<usize>) -> wasmtime::Result<bool> {
        self.take(desired.saturating_sub(current), "memory")
    }

    fn table_growing(&mut self, current: usize, desired: usize, _: Option<usize>) -> wasmtime::Result<bool> {
        self.take(desired.saturating_sub(current).saturating_mul(TABLE_ELEMENT_BYTES), "a table")
    }

    fn memories(&self) -> usize {
        MAX_MEMORIES
    }

    fn tables(&self) -> usize {
        MAX_TABLES_OR_INSTANCES
    }

    fn instances(&self) -> usize {
        MAX_TABLES_OR_INSTANCES
    }
}

/// While it lives, running guests look at their deadline every tick.
/// It has a thread of its own because a guest in a loop keeps the calling thread busy.
pub(crate) struct Ticker {
    _stop_on_drop: mpsc::Sender<()>,
}

impl Ticker {
    pub fn start(engine: &Engine) -> io::Result<Self> {
        let (stop, stopped) = mpsc::channel();
        let engine = engine.clone();
        thread::Builder::new().name("plugin-ticker".into()).spawn(move || {
            while stopped.recv_timeout(TICK) == Err(RecvTimeoutError::Timeout) {
                engine.increment_epoch();
            }
        })?;
        Ok(Self { _stop_on_drop: stop })
    }
}
