//! From an address to a stream of bytes, with or without TLS.

use std::io;
use std::sync::Arc;

use lagline_engine::{Fault, FaultKind};
use rustls::pki_types::ServerName;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpStream, lookup_host};
use tokio_rustls::TlsConnector;

use crate::Address;
use crate::security::{Tls, TlsSetup, explain_tls};

pub trait Stream: AsyncRead + AsyncWrite + Send + Unpin {}

impl<T: AsyncRead + AsyncWrite + Send + Unpin> Stream for T {}

/// Also returns the certificates that it was made with.
pub async fn open(address: &Address, tls: Option<&Tls>) -> Result<(Box<dyn Stream>, Option<Arc<TlsSetup>>), Fault> {
    let unreachable = |why: String| FaultKind::Unreachable.because(why);
    let found = lookup_host((address.host.as_str(), address.port)).await;
    let found = found.map_err(|error| unreachable(format!("its name does not resolve here ({error})")))?;
    let stream = TcpStream::connect(&Vec::from_iter(found)[..]).await.map_err(broken)?;
    stream.set_nodelay(true).map_err(broken)?;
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
