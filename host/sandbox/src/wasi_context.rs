//! The WASI state of one plugin instance: clocks, random numbers and standard output, and nothing else.

use wasmtime::component::ResourceTable;
use wasmtime_wasi::WasiCtx;

use crate::log::{Log, Stream};

/// WASI handles live in the host, outside the guest's memory limit.
const MAX_HANDLES: usize = 10_000;

pub(crate) struct WasiContext {
    pub context: WasiCtx,
    pub handles: ResourceTable,
    /// The kinds of access whose denial has been logged.
    pub logged_denials: Vec<&'static str>,
}

impl WasiContext {
    pub fn new(log: &Log) -> Self {
        let mut builder = WasiCtx::builder();
        builder.allow_tcp(false).allow_udp(false).allow_ip_name_lookup(false);
        builder.stdout(log.stream(Stream::Stdout)).stderr(log.stream(Stream::Stderr));
        let mut handles = ResourceTable::new();
        handles.set_max_capacity(MAX_HANDLES);
        Self { context: builder.build(), handles, logged_denials: Vec::new() }
    }
}
