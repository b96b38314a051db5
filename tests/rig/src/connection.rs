//! A plain blocking connection to a broker, which shares no code with lagline's.

use std::io::{self, Read, Write};
use std::net::TcpStream;

use bytes::{Bytes, BytesMut};
use kafka_protocol::messages::api_versions_response::ApiVersion;
use kafka_protocol::messages::{ApiVersionsRequest, RequestHeader, ResponseHeader};
use kafka_protocol::protocol::{Decodable, Encodable, HeaderVersion, Request, StrBytes};

use crate::wait::WAIT_TIMEOUT;

pub struct Connection {
    stream: TcpStream,
    offered: Vec<ApiVersion>,
}

/// Converts to any of `kafka-protocol`'s string types.
pub fn text<T: From<StrBytes>>(text: &str) -> T {
    StrBytes::from_string(text.to_owned()).into()
}

impl Connection {
    pub fn connect(address: &str) -> io::Result<Self> {
        let mut connection = Self { stream: TcpStream::connect(address)?, offered: Vec::new() };
        connection.stream.set_nodelay(true)?;
        connection.stream.set_read_timeout(Some(WAIT_TIMEOUT))?;
        connection.offered = connection.exchange(0, &ApiVersionsRequest::default())?.api_keys;
        Ok(connection)
    }

    /// Sends a request at `version`, or at the broker's newest version if that is older, and returns the response.
    pub fn call<R: Request>(&mut self, version: i16, request: &R) -> R::Response {
        let offered = self.offered.iter().find(|api| api.api_key == R::KEY).expect("the broker lacks this API");
        self.exchange(version.min(offered.max_version), request).unwrap()
    }

    fn exchange<R: Request>(&mut self, version: i16, request: &R) -> io::Result<R::Response> {
        let header = RequestHeader::default().with_request_api_key(R::KEY).with_request_api_version(version);
        let mut frame = BytesMut::new();
        header.with_client_id(Some(text("rig"))).encode(&mut frame, R::header_version(version)).unwrap();
        request.encode(&mut frame, version).unwrap();
        write_frame(&mut self.stream, &frame)?;

        let mut frame = read_frame(&mut self.stream)?;
        ResponseHeader::decode(&mut frame, R::Response::header_version(version)).unwrap();
        Ok(R::Response::decode(&mut frame, version).unwrap())
    }
}

pub(crate) fn read_frame(from: &mut impl Read) -> io::Result<Bytes> {
    let mut size = [0; 4];
    from.read_exact(&mut size)?;
    let mut frame = vec![0; u32::from_be_bytes(size) as usize];
    from.read_exact(&mut frame)?;
    Ok(frame.into())
}

pub(crate) fn write_frame(to: &mut impl Write, frame: &[u8]) -> io::Result<()> {
    to.write_all(&[&(frame.len() as u32).to_be_bytes(), frame].concat())
}
