//! Decoding that is safe on any bytes.
//!
//! `kafka-protocol` reserves room for an array from the count on the wire, so four garbled bytes could abort the
//! process. Each message is therefore walked first, without allocating, to see that every counted item is there.

mod apis;
mod own;
mod shape;
#[cfg(test)]
mod tests;

use std::ops::RangeInclusive;
use std::time::Duration;

use bytes::{Buf, Bytes, BytesMut};
use kafka_protocol::messages::{ConsumerProtocolAssignment, ResponseHeader};
use kafka_protocol::protocol::{Decodable, HeaderVersion, Request};

use self::apis::Api;
pub use self::own::{DescribeShareGroupOffsets, ListOffsets, Metadata, OffsetFetch, StreamsGroupDescribe};

/// A request, whether `kafka-protocol` has it or not.
pub trait Call {
    const KEY: i16;
    const NAME: &str;
    const SPOKEN: RangeInclusive<i16>;
    type Answer: Default;

    /// The request's, and the answer's.
    fn header_versions(version: i16) -> (i16, i16);
    fn starts_with_throttle(version: i16) -> bool;
    fn write(&self, out: &mut BytesMut, version: i16) -> Result<(), String>;
    fn read(body: Bytes, version: i16) -> Result<Self::Answer, Garbled>;
}

impl<R: Api> Call for R {
    const KEY: i16 = <R as Request>::KEY;
    const NAME: &str = <R as Api>::NAME;
    const SPOKEN: RangeInclusive<i16> = <R as Api>::SPOKEN;
    type Answer = R::Response;

    fn header_versions(version: i16) -> (i16, i16) {
        (R::header_version(version), R::Response::header_version(version))
    }

    fn starts_with_throttle(version: i16) -> bool {
        shape::starts_with_throttle(R::RESPONSE, version)
    }

    fn write(&self, out: &mut BytesMut, version: i16) -> Result<(), String> {
        self.encode(out, version).map_err(|error| error.to_string())
    }

    fn read(mut body: Bytes, version: i16) -> Result<R::Response, Garbled> {
        shape::walk(&body, R::RESPONSE, version, R::Response::header_version(version) >= 1).ok_or(Garbled::CutShort)?;
        decode(&mut body, version)
    }
}

#[derive(Debug, thiserror::Error)]
pub enum Garbled {
    #[error("it ends before its last field")]
    CutShort,
    #[error("it belongs to another request")]
    OutOfTurn,
    #[error("{0}")]
    Invalid(String),
}

pub fn decode_response<R: Call>(mut frame: Bytes, version: i16, correlation_id: i32) -> Result<R::Answer, Garbled> {
    if decode::<ResponseHeader>(&mut frame, R::header_versions(version).1)?.correlation_id != correlation_id {
        return Err(Garbled::OutOfTurn);
    }
    R::read(frame, version)
}

/// How long a client quota makes the broker hold back the next request. `None` where the response does not say.
pub fn throttle_time<R: Call>(mut frame: Bytes, version: i16) -> Option<Duration> {
    decode::<ResponseHeader>(&mut frame, R::header_versions(version).1).ok()?;
    let millis = frame.try_get_i32().ok().filter(|_| R::starts_with_throttle(version))?;
    millis.try_into().ok().map(Duration::from_millis)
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
