//! Accepts connections, and serves HTTP or HTTPS on each within the limits.

use std::sync::Arc;
use std::time::Duration;

use axum::http::Request;
use axum::{Router, middleware};
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::{Service, service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::server::graceful::{GracefulShutdown, Watcher};
use hyper_util::service::TowerToHyperService;
use lagline_files::Reloading;
use rustls::ServerConfig;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpListener, TcpStream};
use tokio_rustls::TlsAcceptor;

use super::authentication::{Authenticator, authenticate};
use super::body_limit::limit_body;
use super::connection_limit::{OpenConnections, Slot};
use super::file_descriptors;
use super::socket::Socket;
use crate::connection::{Client, Connection};

/// The limit on a request's first line and headers together.
const MAX_HEAD_BYTES: usize = 64 * 1024;
/// How much of a response TLS buffers for a client that does not read. rustls's default is four times as much.
const MAX_TLS_BUFFER_BYTES: usize = 16 * 1024;
/// How many connections the kernel queues until they are accepted. Past that, a client retries only after a second.
const BACKLOG: i32 = 4_096;
/// Without a pause the accept loop would spin, because accepting fails at once while file descriptors are used up.
const PAUSE_AFTER_ACCEPT_ERROR: Duration = Duration::from_millis(100);

#[derive(Clone, Copy)]
pub struct Limits {
    pub connections: u32,
    pub read_timeout: Duration,
    pub write_timeout: Duration,
}

pub struct Listener {
    pub limits: Limits,
    pub authenticator: Authenticator,
    pub tls: Option<Reloading<ServerConfig>>,
}

impl Listener {
    /// Serves until `stop` completes, and then until the requests in progress have ended.
    pub async fn serve(self, socket: TcpListener, router: Router, stop: impl Future) {
        // The last layer runs first. Both layers also cover unknown paths and methods.
        let router = router
            .layer(middleware::from_fn_with_state(Arc::new(self.authenticator), authenticate))
            .layer(middleware::from_fn(limit_body));
        let server = Arc::new(Server { limits: self.limits, tls: self.tls, router });
        let shutdown = GracefulShutdown::new();
        tokio::select! {
            () = server.accept_connections(socket, &shutdown) => {}
            _ = stop => {}
        }
        shutdown.shutdown().await;
    }
}

/// What the tasks of all connections share.
struct Server {
    limits: Limits,
    tls: Option<Reloading<ServerConfig>>,
    router: Router,
}

impl Server {
    async fn accept_connections(self: Arc<Self>, socket: TcpListener, shutdown: &GracefulShutdown) {
        _ = socket2::SockRef::from(&socket).listen(BACKLOG);
        let open_connections = OpenConnections::new(file_descriptors::allow_connections(self.limits.connections));
        loop {
            let Ok((stream, _)) = socket.accept().await else {
                tokio::time::sleep(PAUSE_AFTER_ACCEPT_ERROR).await;
                continue;
            };
            let slot = open_connections.admit().await;
            tokio::spawn(self.clone().serve_until_evicted(stream, slot, shutdown.watcher()));
        }
    }

    async fn serve_until_evicted(self: Arc<Self>, stream: TcpStream, slot: Slot, watcher: Watcher) {
        tokio::select! {
            // A request that arrives together with the eviction still gets its response, if that is ready at once.
            biased;
            () = self.serve_connection(stream, slot.connection.clone(), watcher) => {}
            () = slot.connection.until_evicted() => {}
        }
    }

    async fn serve_connection(&self, stream: TcpStream, connection: Arc<Connection>, watcher: Watcher) {
        let socket = Socket::new(stream, connection.clone(), self.limits.write_timeout);
        let Some(tls) = &self.tls else {
            return self.serve_http(socket, Client { connection, has_certificate: false }, watcher).await;
        };
        let handshake = TlsAcceptor::from(tls.current())
            .accept_with(socket, |session| session.set_buffer_limit(Some(MAX_TLS_BUFFER_BYTES)));
        if let Ok(Ok(tls_stream)) = tokio::time::timeout(self.limits.read_timeout, handshake).await {
            let (_, session) = tls_stream.get_ref();
            let has_certificate = session.peer_certificates().is_some();
            self.serve_http(tls_stream, Client { connection, has_certificate }, watcher).await;
        }
    }

    async fn serve_http(
        &self,
        stream: impl AsyncRead + AsyncWrite + Send + Unpin + 'static,
        client: Client,
        watcher: Watcher,
    ) {
        let router = TowerToHyperService::new(self.router.clone());
        let service = service_fn(move |mut request: Request<Incoming>| {
            client.connection.note_request();
            request.extensions_mut().insert(client.clone());
            router.call(request)
        });
        let mut http = http1::Builder::new();
        http.timer(TokioTimer::new()).header_read_timeout(self.limits.read_timeout).max_buf_size(MAX_HEAD_BYTES);
        _ = watcher.watch(http.serve_connection(TokioIo::new(stream), service)).await;
    }
}
