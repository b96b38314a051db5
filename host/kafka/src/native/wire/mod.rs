//! Decoding that is safe on any bytes.
//!
//! `kafka-protocol` reserves room for an array from the count on the wire, so four garbled bytes could abort the
//! process. Each message is therefore walked first, without allocating, to see that every counted item is there.

mod apis;
mod shape;
#[cfg(test)]
mod tests;

use bytes::{Buf, Bytes};
use kafka_protocol::messages::{ConsumerProtocolAssignment, ResponseHeader};
use kafka_protocol::protocol::{Decodable, HeaderVersion};

pub use self::apis::Api;

#[derive(Debug, thiserror::Error)]
pub enum Garbled {
    #[error("it ends before its last field")]
    CutShort,
    #[error("it belongs to another request")]
    OutOfTurn,
    #[error("{0}")]
    Invalid(String),
}

pub fn decode_response<R: Api>(mut frame: Bytes, version: i16, correlation_id: i32) -> Result<R::Response, Garbled> {
    let header_version = R::Response::header_version(version);
    if decode::<ResponseHeader>(&mut frame, header_version)?.correlation_id != correlation_id {
        return Err(Garbled::OutOfTurn);
    }
    shape::walk(&frame, R::RESPONSE, version, header_version >= 1).ok_or(Garbled::CutShort)?;
    decode(&mut frame, version)
}

/// Every version of an assignment starts like version 0.
pub fn decode_assignment(mut bytes: Bytes) -> Result<ConsumerProtocolAssignment, Garbled> {
    bytes.try_get_i16().ok().filter(|&version| version >= 0).ok_or(Garbled::CutShort)?;
    shape::walk(&bytes, apis::ASSIGNMENT, 0, false).ok_or(Garbled::CutShort)?;
    decode(&mut bytes, 0)
}

fn decode<T: Decodable>(bytes: &mut Bytes, version: i16) -> Result<T, Garbled> {
    T::decode(bytes, version).map_err(|error| Garbled::Invalid(error.to_string()))
}
