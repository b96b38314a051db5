//! All that the host holds for one instance, and the host interface.

use std::sync::Arc;
use std::time::Instant;

use bytesize::ByteSize;
use lagline_engine::decisions::{check_gauge_name, check_label_name};
use lagline_engine::snapshot::Snapshot;

use crate::bindings::host::{self, Level};
use crate::limits::MemoryBudget;
use crate::log::Log;
use crate::wasi::Wasi;
use crate::{Context, FailureKind, Limits, State};

pub(crate) struct Host {
    /// Empty between turns, so that the snapshot can be changed in place.
    pub snapshot: Arc<Snapshot>,
    pub context: Context,
    pub state: State,
    pub limits: Limits,
    pub deadline: Instant,
    pub memory: MemoryBudget,
    pub log: Log,
    pub wasi: Wasi,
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
            memory: MemoryBudget::new(limits.memory),
            wasi: Wasi::new(&log),
            log,
        }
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
        let (size, limit) = (ByteSize(state.len() as u64), self.limits.state);
        if size > limit {
            let message = format!("its state of {size} is over {limit}, the limit of --plugin.max-state-size");
            return Err(FailureKind::Refused.because(message).into());
        }
        self.state = state.into();
        Ok(())
    }

    fn check_label_name(&mut self, name: String) -> Result<(), String> {
        check_label_name(&name).map_err(|refusal| refusal.to_string())
    }

    fn check_gauge_name(&mut self, name: String) -> Result<(), String> {
        check_gauge_name(&name).map_err(|refusal| refusal.to_string())
    }
}
