//! From an address to a stream of bytes, with or without TLS.

use std::io;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use lagline_engine::{Fault, FaultKind};
use rustls::pki_types::ServerName;
use socket2::{SockRef, TcpKeepalive};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpStream, lookup_host};
use tokio_rustls::TlsConnector;

use crate::Address;
use crate::security::{Tls, TlsSetup, explain_tls};

/// NAT gateways and load balancers forget a connection that carries nothing, some of them after a minute.
const KEEPALIVE: Duration = Duration::from_secs(20);
/// How long one of a name's addresses may take before the next one is tried beside it, at the most.
const HEAD_START: Duration = Duration::from_secs(1);

pub trait Stream: AsyncRead + AsyncWrite + Send + Unpin {}

impl<T: AsyncRead + AsyncWrite + Send + Unpin> Stream for T {}

pub async fn resolve(address: &Address) -> Result<Vec<SocketAddr>, Fault> {
    match lookup_host((address.host.as_str(), address.port)).await {
        Ok(found) => Ok(found.collect()),
        Err(error) => Err(FaultKind::Unreachable.because(format!("its name does not resolve here ({error})"))),
    }
}

/// Connects to the addresses in turn, and returns the first on which `handshake` succeeds. An address that stays silent
/// uses up only its share of `timeout`.
pub async fn first_to_respond<T, Handshake: Future<Output = Result<T, Fault>>>(
    addresses: Vec<SocketAddr>,
    timeout: Duration,
    handshake: impl Fn(TcpStream) -> Handshake,
) -> Result<T, Fault> {
    let head_start = HEAD_START.min(timeout / addresses.len().max(1) as u32);
    let (mut waiting, mut attempts) = (addresses.into_iter(), FuturesUnordered::new());
    let (mut connect_error, mut handshake_error) = (None, None);
    let handshake = &handshake;
    loop {
        if let Some(address) = waiting.next() {
            attempts.push(async move { io::Result::Ok(handshake(connect(address).await?).await) });
        }
        let ended = tokio::select! {
            ended = attempts.next() => ended,
            () = tokio::time::sleep(head_start), if waiting.len() > 0 => continue,
        };
        match ended {
            Some(Ok(Ok(connection))) => return Ok(connection),
            Some(Ok(Err(error))) => handshake_error = Some(error),
            Some(Err(error)) => connect_error = Some(broken(error)),
            // A failed handshake says more than another address, such as IPv6's, on which nothing listens.
            None => {
                let no_address = || FaultKind::Unreachable.because("its name has no address");
                return Err(handshake_error.or(connect_error).unwrap_or_else(no_address));
            }
        }
    }
}

async fn connect(address: SocketAddr) -> io::Result<TcpStream> {
    let stream = TcpStream::connect(address).await?;
    stream.set_nodelay(true)?;
    SockRef::from(&stream).set_tcp_keepalive(&TcpKeepalive::new().with_time(KEEPALIVE).with_interval(KEEPALIVE))?;
    Ok(stream)
}

/// Adds TLS if it is on, and also returns the certificates that were used.
pub async fn secure(
    stream: TcpStream,
    address: &Address,
    tls: Option<&Tls>,
) -> Result<(Box<dyn Stream>, Option<Arc<TlsSetup>>), Fault> {
    let unreachable = |why: String| FaultKind::Unreachable.because(why);
    let Some(tls) = tls else { return Ok((Box::new(stream), None)) };

    let name = ServerName::try_from(tls.server_name.as_ref().unwrap_or(&address.host).clone());
    let name = name.map_err(|_| unreachable("TLS: no certificate can have this name: set --tls.server-name".into()))?;
    let setup = tls.setup.current();
    let stream = TlsConnector::from(setup.config.clone()).connect(name, stream).await.map_err(|error| {
        let fault = broken(error);
        if is_closed(&fault) { unreachable(format!("TLS: {CLOSED}; is this a TLS listener?")) } else { fault }
    })?;
    Ok((Box::new(stream), Some(setup)))
}

const CLOSED: &str = "the broker closed the connection";

pub fn is_closed(fault: &Fault) -> bool {
    &*fault.reason == CLOSED
}

pub fn broken(error: io::Error) -> Fault {
    use io::ErrorKind::*;
    FaultKind::Unreachable.because(match (error.get_ref().and_then(|inner| inner.downcast_ref()), error.kind()) {
        (Some(tls), _) => explain_tls(tls),
        (_, UnexpectedEof | ConnectionReset | BrokenPipe) => CLOSED.to_owned(),
        _ => error.to_string(),
    })
}

#[tokio::test]
async fn a_silent_or_refusing_address_does_not_hide_the_others_of_its_name() {
    use tokio::net::TcpListener;
    let bind = async || TcpListener::bind("127.0.0.1:0").await.unwrap();
    let (silent, working) = (bind().await, bind().await);
    let refusing = bind().await.local_addr().unwrap();
    let [silent, working] = [&silent, &working].map(|listener| listener.local_addr().unwrap());
    let handshake = |stream: TcpStream| async move {
        let peer = stream.peer_addr().unwrap();
        if peer == silent { std::future::pending().await } else { Ok(peer) }
    };
    let found = first_to_respond(vec![silent, refusing, silent, working], Duration::from_millis(40), handshake).await;
    assert_eq!(found, Ok(working));

    let error = FaultKind::Unreachable.because("wrong certificate");
    let failed = first_to_respond(vec![working, refusing], HEAD_START, |_| async { Err::<(), _>(error.clone()) }).await;
    assert_eq!(failed, Err(error));
}
