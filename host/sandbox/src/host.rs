//! What a guest can reach: the host interface, and WASI with no files, network or environment.

use std::sync::Arc;

use lagline_engine::decisions::check_label_name;
use lagline_engine::snapshot::Snapshot;
use wasmtime::component::ResourceTable;
use wasmtime_wasi::{WasiCtx, WasiCtxView, WasiView};

use crate::Limits;
use crate::bindings::host::{self, Level};
use crate::failure::one_line;
use crate::limits::MemoryBudget;

const MAX_LOG_LINES_PER_TURN: u32 = 100;
/// WASI handles live in the host, outside the guest's memory limit.
const MAX_HANDLES: usize = 10_000;

pub(crate) struct Host {
    /// Empty between turns, so that the snapshot can be changed in place.
    pub snapshot: Arc<Snapshot>,
    pub memory: MemoryBudget,
    pub lines_logged: u32,
    plugin: String,
    wasi: WasiCtx,
    handles: ResourceTable,
}

impl Host {
    pub fn new(plugin: &str, limits: &Limits) -> Self {
        let wasi = WasiCtx::builder().allow_tcp(false).allow_udp(false).allow_ip_name_lookup(false).build();
        let mut handles = ResourceTable::new();
        handles.set_max_capacity(MAX_HANDLES);
        let memory = MemoryBudget::new(limits.memory);
        Self { snapshot: Arc::default(), memory, lines_logged: 0, plugin: plugin.to_owned(), wasi, handles }
    }
}

impl WasiView for Host {
    fn ctx(&mut self) -> WasiCtxView<'_> {
        WasiCtxView { ctx: &mut self.wasi, table: &mut self.handles }
    }
}

impl host::Host for Host {
    fn log(&mut self, level: Level, message: String) {
        let plugin = &self.plugin;
        self.lines_logged = self.lines_logged.saturating_add(1);
        if self.lines_logged == MAX_LOG_LINES_PER_TURN + 1 {
            tracing::warn!(
                plugin,
                "more than {MAX_LOG_LINES_PER_TURN} log lines for one snapshot: the rest are left out"
            );
        }
        if self.lines_logged > MAX_LOG_LINES_PER_TURN {
            return;
        }
        let line = one_line(&message);
        match level {
            Level::Debug => tracing::debug!(plugin, "{line}"),
            Level::Info => tracing::info!(plugin, "{line}"),
            Level::Warn => tracing::warn!(plugin, "{line}"),
            Level::Error => tracing::error!(plugin, "{line}"),
        }
    }

    fn check_label_name(&mut self, name: String) -> Result<(), String> {
        check_label_name(&name).map_err(|refusal| refusal.to_string())
    }
}
