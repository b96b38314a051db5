//! Opens a byte stream to a broker, with or without TLS.

use std::io;
use std::net::SocketAddr;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use lagline_engine::model::{ErrorCause, KafkaError, KafkaErrorKind};
use rustls::pki_types::ServerName;
use socket2::{SockRef, TcpKeepalive};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpStream, lookup_host};
use tokio_rustls::TlsConnector;
use tokio_util::io::InspectReader;

use crate::address::Address;
use crate::security::{Tls, TlsSetup, hello_rejected, tls_connection_error};

/// NAT gateways and load balancers drop a connection that carries nothing, some of them after a minute.
const KEEPALIVE: Duration = Duration::from_secs(20);
/// The longest that one IP address of a name is tried alone, before the next one is tried in parallel.
const MAX_HEAD_START: Duration = Duration::from_secs(1);
/// The size of an unencrypted TLS alert and of the `close_notify` that may follow it.
const BYTES_OF_ALERTS_ALONE: usize = 14;

pub trait Stream: AsyncRead + AsyncWrite + Send + Unpin {}

impl<T: AsyncRead + AsyncWrite + Send + Unpin> Stream for T {}

pub async fn resolve(address: &Address) -> Result<Vec<SocketAddr>, KafkaError> {
    match lookup_host((address.host.as_str(), address.port)).await {
        Ok(found) => Ok(found.collect()),
        Err(error) => {
            Err(KafkaErrorKind::Unreachable.because(format!("the host name does not resolve here ({error})")))
        }
    }
}

/// Connects to the addresses in order, and returns the first result of `handshake` that succeeds. An address that stays
/// silent delays the next one by no more than its share of `timeout`.
pub async fn connect_to_any<T, Handshake: Future<Output = Result<T, KafkaError>>>(
    addresses: Vec<SocketAddr>,
    timeout: Duration,
    handshake: impl Fn(TcpStream) -> Handshake,
) -> Result<T, KafkaError> {
    let head_start = MAX_HEAD_START.min(timeout / addresses.len().max(1) as u32);
    let handshake = &handshake;
    let mut untried = addresses.into_iter();
    let mut attempts = FuturesUnordered::new();
    let mut connect_error = None;
    let mut handshake_error = None;
    loop {
        if let Some(address) = untried.next() {
            attempts.push(async move {
                let stream = connect(address).await?;
                io::Result::Ok(handshake(stream).await)
            });
        }
        let finished = tokio::select! {
            finished = attempts.next() => finished,
            () = tokio::time::sleep(head_start), if untried.len() > 0 => continue,
        };
        match finished {
            Some(Ok(Ok(connection))) => return Ok(connection),
            Some(Ok(Err(error))) => handshake_error = Some(error),
            Some(Err(error)) => connect_error = Some(io_error(error)),
            None => break,
        }
    }
    // A failed handshake says more than another address, such as the IPv6 one, on which nothing listens.
    let error = handshake_error.or(connect_error);
    Err(error.unwrap_or_else(|| KafkaErrorKind::Unreachable.because("the host name has no IP address")))
}

async fn connect(address: SocketAddr) -> io::Result<TcpStream> {
    let stream = TcpStream::connect(address).await?;
    stream.set_nodelay(true)?;
    SockRef::from(&stream).set_tcp_keepalive(&TcpKeepalive::new().with_time(KEEPALIVE).with_interval(KEEPALIVE))?;
    Ok(stream)
}

/// Runs the TLS handshake if TLS is on, and also returns the certificates that it used.
pub async fn start_tls(
    stream: TcpStream,
    address: &Address,
    tls: Option<&Tls>,
) -> Result<(Box<dyn Stream>, Option<Arc<TlsSetup>>), KafkaError> {
    let Some(tls) = tls else { return Ok((Box::new(stream), None)) };

    let name = tls.options.server_name.as_ref().unwrap_or(&address.host);
    let Ok(name) = ServerName::try_from(name.clone()) else {
        let error = KafkaErrorKind::Unreachable.because("TLS: no certificate can have this host name");
        return Err(error.with_cause(ErrorCause::CertificateNameMismatch));
    };
    let setup = tls.setup.current();
    let received = Arc::new(AtomicUsize::new(0));
    let counter = received.clone();
    let stream = InspectReader::new(stream, move |bytes| _ = counter.fetch_add(bytes.len(), Ordering::Relaxed));
    let error = match TlsConnector::from(setup.config.clone()).connect(name, stream).await {
        Ok(stream) => return Ok((Box::new(stream), Some(setup))),
        Err(error) => error,
    };
    if let Some(&rustls::Error::AlertReceived(alert)) = error.get_ref().and_then(|inner| inner.downcast_ref())
        && received.load(Ordering::Relaxed) <= BYTES_OF_ALERTS_ALONE
    {
        return Err(hello_rejected(alert));
    }
    match io_error(error) {
        error if error.has_cause(ErrorCause::ConnectionClosed) => {
            Err(error.context("TLS").with_cause(ErrorCause::TlsNotOffered))
        }
        error => Err(error),
    }
}

pub fn io_error(error: io::Error) -> KafkaError {
    use io::ErrorKind::{BrokenPipe, ConnectionReset, UnexpectedEof};
    if let Some(tls_error) = error.get_ref().and_then(|inner| inner.downcast_ref()) {
        return tls_connection_error(tls_error);
    }
    match error.kind() {
        UnexpectedEof | ConnectionReset | BrokenPipe => KafkaErrorKind::Unreachable
            .because("the broker closed the connection")
            .with_cause(ErrorCause::ConnectionClosed),
        _ => KafkaErrorKind::Unreachable.because(error.to_string()),
    }
}

#[tokio::test]
async fn a_silent_or_refusing_address_does_not_hide_the_others_of_its_name() {
    use tokio::net::TcpListener;
    let bind = async || TcpListener::bind("127.0.0.1:0").await.unwrap();
    let listeners = [bind().await, bind().await];
    let [silent, working] = listeners.each_ref().map(|listener| listener.local_addr().unwrap());
    let refusing = bind().await.local_addr().unwrap();
    let handshake = |stream: TcpStream| async move {
        let peer = stream.peer_addr().unwrap();
        if peer == silent { std::future::pending().await } else { Ok(peer) }
    };
    let found = connect_to_any(vec![silent, refusing, silent, working], Duration::from_millis(40), handshake).await;
    assert_eq!(found, Ok(working));

    let error = KafkaErrorKind::Unreachable.because("wrong certificate");
    let failed = connect_to_any(vec![working, refusing], MAX_HEAD_START, |_| async { Err::<(), _>(error.clone()) });
    assert_eq!(failed.await, Err(error));
}
