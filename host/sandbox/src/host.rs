//! The host's data for one plugin instance, and the functions of the WIT interface `host`.

use std::sync::Arc;
use std::time::Instant;

use bytesize::ByteSize;
use lagline_engine::decisions::{check_gauge_name, check_label_name};
use lagline_engine::model::Snapshot;

use crate::bindings::host::{self, Level};
use crate::failure::{ExceededLimit, Failure};
use crate::invocation_context::{Context, State};
use crate::limits::Limits;
use crate::log::Log;
use crate::memory_budget::MemoryBudget;
use crate::wasi_context::WasiContext;

pub(crate) struct Host {
    pub snapshot: Arc<Snapshot>,
    pub context: Context,
    pub state: State,
    pub limits: Limits,
    pub deadline: Instant,
    /// True until the instance has been configured.
    pub is_starting: bool,
    pub memory: MemoryBudget,
    pub log: Log,
    pub wasi: WasiContext,
}

impl Host {
    pub fn new(limits: Limits, state: State) -> Self {
        let log = Log::new(limits.log_lines);
        Self {
            snapshot: Arc::default(),
            context: Context::default(),
            state,
            limits,
            deadline: Instant::now(),
            is_starting: true,
            memory: MemoryBudget::new(limits.memory),
            wasi: WasiContext::new(&log),
            log,
        }
    }

    pub fn lend(&mut self, snapshot: Arc<Snapshot>, context: Context) {
        self.snapshot = snapshot;
        self.context = context;
    }

    /// Releases the snapshot after an invocation, so that its owner can change it in place without a copy.
    pub fn take_back(&mut self) {
        self.snapshot = Arc::default();
        self.context = Context::default();
    }
}

impl host::Host for Host {
    fn log(&mut self, level: Level, message: String) {
        self.log.add(level, &message);
    }

    fn load_state(&mut self) -> Vec<u8> {
        self.state.to_vec()
    }

    fn save_state(&mut self, state: Vec<u8>) -> wasmtime::Result<()> {
        let size = ByteSize(state.len() as u64);
        if size > self.limits.state {
            return Err(Failure::from(ExceededLimit::State { size, limit: self.limits.state }).into());
        }
        self.state = state.into();
        Ok(())
    }

    fn check_label_name(&mut self, name: String) -> Result<(), String> {
        check_label_name(&name).map_err(|error| error.to_string())
    }

    fn check_gauge_name(&mut self, name: String) -> Result<(), String> {
        check_gauge_name(&name).map_err(|error| error.to_string())
    }
}
