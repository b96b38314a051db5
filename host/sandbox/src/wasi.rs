//! WASI 0.2 with clocks, random numbers and output. The ways to files, network and environment lead nowhere, and
//! tell the operator that they were tried.

use wasmtime::component::{HasSelf, Linker, Resource, ResourceTable};
use wasmtime_wasi::p2::bindings::cli::environment;
use wasmtime_wasi::p2::bindings::filesystem::{preopens, types::Descriptor};
use wasmtime_wasi::p2::bindings::sockets::network::{self, ErrorCode, IpAddressFamily, Network};
use wasmtime_wasi::p2::bindings::sockets::{tcp::TcpSocket, tcp_create_socket, udp::UdpSocket, udp_create_socket};
use wasmtime_wasi::p2::{SocketError, SocketResult};
use wasmtime_wasi::{WasiCtx, WasiCtxView, WasiView};

use crate::host::Host;
use crate::log::{Level, Log, Stream};

/// WASI handles live in the host, outside the guest's memory limit.
const MAX_HANDLES: usize = 10_000;

pub(crate) struct Wasi {
    context: WasiCtx,
    handles: ResourceTable,
    denied: Vec<&'static str>,
}

impl Wasi {
    pub fn new(log: &Log) -> Self {
        let mut builder = WasiCtx::builder();
        builder.allow_tcp(false).allow_udp(false).allow_ip_name_lookup(false);
        builder.stdout(log.stream(Stream::Out)).stderr(log.stream(Stream::Error));
        let mut handles = ResourceTable::new();
        handles.set_max_capacity(MAX_HANDLES);
        Self { context: builder.build(), handles, denied: Vec::new() }
    }
}

impl WasiView for Host {
    fn ctx(&mut self) -> WasiCtxView<'_> {
        WasiCtxView { ctx: &mut self.wasi.context, table: &mut self.wasi.handles }
    }
}

pub(crate) fn link(linker: &mut Linker<Host>) -> wasmtime::Result<()> {
    wasmtime_wasi::p2::add_to_linker_async(linker)?;
    linker.allow_shadowing(true);
    environment::add_to_linker::<_, HasSelf<_>>(linker, |host| host)?;
    preopens::add_to_linker::<_, HasSelf<_>>(linker, |host| host)?;
    tcp_create_socket::add_to_linker::<_, HasSelf<_>>(linker, |host| host)?;
    udp_create_socket::add_to_linker::<_, HasSelf<_>>(linker, |host| host)
}

impl Host {
    fn deny(&mut self, level: Level, what: &'static str) {
        if !self.wasi.denied.contains(&what) {
            self.wasi.denied.push(what);
            self.log.add(level, &format!("it asked for {what}, and a plugin gets none"));
        }
    }
}

// These two are no warnings, because language runtimes ask by themselves as they start.
impl environment::Host for Host {
    fn get_environment(&mut self) -> wasmtime::Result<Vec<(String, String)>> {
        self.deny(Level::Info, "environment variables");
        Ok(Vec::new())
    }

    fn get_arguments(&mut self) -> wasmtime::Result<Vec<String>> {
        Ok(Vec::new())
    }

    fn initial_cwd(&mut self) -> wasmtime::Result<Option<String>> {
        Ok(None)
    }
}

impl preopens::Host for Host {
    fn get_directories(&mut self) -> wasmtime::Result<Vec<(Resource<Descriptor>, String)>> {
        self.deny(Level::Info, "files");
        Ok(Vec::new())
    }
}

impl tcp_create_socket::Host for Host {
    fn create_tcp_socket(&mut self, _: IpAddressFamily) -> SocketResult<Resource<TcpSocket>> {
        self.deny(Level::Warn, "a socket");
        Err(ErrorCode::AccessDenied.into())
    }
}

impl udp_create_socket::Host for Host {
    async fn create_udp_socket(&mut self, _: IpAddressFamily) -> SocketResult<Resource<UdpSocket>> {
        self.deny(Level::Warn, "a socket");
        Err(ErrorCode::AccessDenied.into())
    }
}

// The two above need these to report their error.
impl network::Host for Host {
    fn convert_error_code(&mut self, error: SocketError) -> wasmtime::Result<ErrorCode> {
        error.downcast()
    }

    fn network_error_code(&mut self, _: Resource<wasmtime::Error>) -> wasmtime::Result<Option<ErrorCode>> {
        Ok(None)
    }
}

impl network::HostNetwork for Host {
    fn drop(&mut self, network: Resource<Network>) -> wasmtime::Result<()> {
        Ok(self.wasi.handles.delete(network).map(drop)?)
    }
}
