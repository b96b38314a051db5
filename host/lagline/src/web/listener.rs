//! Accepts connections, and holds each to the limits.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::http::{Request, StatusCode};
use axum::response::IntoResponse;
use hyper::body::{Body, Incoming};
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

use super::connections::{Connection, Connections};
use super::socket::Socket;
use super::{Guard, descriptors};

const MAX_HEAD_BYTES: usize = 64 * 1024;
/// No route reads a body.
const MAX_BODY_BYTES: u64 = 64 * 1024;
/// Of a response, what TLS keeps encrypted for a client that does not read. By default it is four times as much.
const MAX_TLS_BUFFER_BYTES: usize = 16 * 1024;
/// Connections that the kernel keeps until they are accepted. Past that, a client tries again only after a second.
const BACKLOG: i32 = 4_096;
/// Accepting fails at once, again and again, while file descriptors are used up.
const PAUSE_AFTER_ERROR: Duration = Duration::from_millis(100);

#[derive(Clone, Copy)]
pub struct Limits {
    pub connections: u32,
    pub read_timeout: Duration,
    pub write_timeout: Duration,
}

pub struct Listener {
    pub limits: Limits,
    pub guard: Guard,
    pub tls: Option<Reloading<ServerConfig>>,
}

impl Listener {
    /// After `stop`, it ends when the requests under way have.
    pub async fn serve(self, socket: TcpListener, router: Router, stop: impl Future) {
        _ = socket2::SockRef::from(&socket).listen(BACKLOG);
        let open = Connections::new(descriptors::allow_connections(self.limits.connections));
        let (listener, connections) = (Arc::new(self), GracefulShutdown::new());
        let accept = async {
            loop {
                let Ok((stream, _)) = socket.accept().await else {
                    tokio::time::sleep(PAUSE_AFTER_ERROR).await;
                    continue;
                };
                let slot = open.admit().await;
                let (listener, router, watcher) = (listener.clone(), router.clone(), connections.watcher());
                tokio::spawn(async move {
                    tokio::select! {
                        // A request that has arrived meanwhile still gets its response, if that is ready at once.
                        biased;
                        () = listener.admit(stream, slot.connection.clone(), router, watcher) => {}
                        () = slot.connection.until_evicted() => {}
                    }
                    drop(slot);
                });
            }
        };
        tokio::select! {
            () = accept => {}
            _ = stop => {}
        }
        drop(socket);
        connections.shutdown().await;
    }

    async fn admit(self: Arc<Self>, stream: TcpStream, connection: Arc<Connection>, router: Router, watcher: Watcher) {
        let stream = Socket::new(stream, connection.clone(), self.limits.write_timeout);
        let Some(tls) = &self.tls else { return self.answer(stream, false, connection, router, watcher).await };
        let handshake = TlsAcceptor::from(tls.current())
            .accept_with(stream, |session| session.set_buffer_limit(Some(MAX_TLS_BUFFER_BYTES)));
        if let Ok(Ok(stream)) = tokio::time::timeout(self.limits.read_timeout, handshake).await {
            let has_certificate = stream.get_ref().1.peer_certificates().is_some();
            self.answer(stream, has_certificate, connection, router, watcher).await;
        }
    }

    async fn answer(
        self: Arc<Self>,
        stream: impl AsyncRead + AsyncWrite + Send + Unpin + 'static,
        has_certificate: bool,
        connection: Arc<Connection>,
        router: Router,
        watcher: Watcher,
    ) {
        let mut http = http1::Builder::new();
        http.timer(TokioTimer::new()).header_read_timeout(self.limits.read_timeout).max_buf_size(MAX_HEAD_BYTES);
        let routes = TowerToHyperService::new(router);
        let service = service_fn(move |mut request: Request<Incoming>| {
            connection.note_request();
            request.extensions_mut().insert(connection.clone());
            let too_large = request.body().size_hint().lower() > MAX_BODY_BYTES;
            let refusal = too_large.then(|| {
                (StatusCode::PAYLOAD_TOO_LARGE, "no route takes a body, and one over 64 KiB is refused\n")
                    .into_response()
            });
            let refusal =
                refusal.or_else(|| self.guard.refusal(request.uri().path(), request.headers(), has_certificate));
            let answer = refusal.map_or_else(|| Ok(routes.call(request)), Err);
            async move {
                match answer {
                    Ok(answer) => answer.await,
                    Err(refusal) => Ok::<_, Infallible>(refusal),
                }
            }
        });
        _ = watcher.watch(http.serve_connection(TokioIo::new(stream), service)).await;
    }
}
