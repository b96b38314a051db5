//! Links WASI 0.2. Requests for files, sockets and environment variables are denied, and the denial is logged.

use wasmtime::component::{HasSelf, Linker, Resource};
use wasmtime_wasi::p2::bindings::cli::environment;
use wasmtime_wasi::p2::bindings::filesystem::{preopens, types::Descriptor};
use wasmtime_wasi::p2::bindings::sockets::network::{self, ErrorCode, IpAddressFamily, Network};
use wasmtime_wasi::p2::bindings::sockets::{tcp::TcpSocket, tcp_create_socket, udp::UdpSocket, udp_create_socket};
use wasmtime_wasi::p2::{SocketError, SocketResult};
use wasmtime_wasi::{WasiCtxView, WasiView};

use crate::host::Host;
use crate::log::Level;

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
    fn log_denial(&mut self, level: Level, what: &'static str) {
        if !self.wasi.logged_denials.contains(&what) {
            self.wasi.logged_denials.push(what);
            self.log.add(level, &format!("the plugin requested {what}, which the sandbox does not provide"));
        }
    }
}

// Language runtimes request the environment and the files on their own at start-up, which is not the author's doing.
impl environment::Host for Host {
    fn get_environment(&mut self) -> wasmtime::Result<Vec<(String, String)>> {
        if !self.is_starting {
            self.log_denial(Level::Info, "environment variables");
        }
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
        if !self.is_starting {
            self.log_denial(Level::Info, "files");
        }
        Ok(Vec::new())
    }
}

impl tcp_create_socket::Host for Host {
    fn create_tcp_socket(&mut self, _: IpAddressFamily) -> SocketResult<Resource<TcpSocket>> {
        self.log_denial(Level::Warn, "a socket");
        Err(ErrorCode::AccessDenied.into())
    }
}

impl udp_create_socket::Host for Host {
    async fn create_udp_socket(&mut self, _: IpAddressFamily) -> SocketResult<Resource<UdpSocket>> {
        self.log_denial(Level::Warn, "a socket");
        Err(ErrorCode::AccessDenied.into())
    }
}

// The TCP and UDP interfaces need the `network` interface to report their errors.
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
