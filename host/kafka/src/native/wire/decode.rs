//! Decodes response frames, and the member assignments inside them.

use std::time::Duration;

use bytes::{Buf, Bytes};
use kafka_protocol::messages::{ConsumerProtocolAssignment, ResponseHeader};
use kafka_protocol::protocol::Decodable;

use super::api::{Api, DecodeError};
use super::library_apis::CONSUMER_PROTOCOL_ASSIGNMENT;
use super::schema;

pub fn decode_response<R: Api>(
    mut frame: Bytes,
    version: i16,
    correlation_id: i32,
) -> Result<R::Response, DecodeError> {
    if decode_header::<R>(&mut frame, version)?.correlation_id != correlation_id {
        return Err(DecodeError::WrongCorrelationId);
    }
    R::decode_body(frame, version)
}

/// How long a client quota makes the broker hold back the next request, or `None` if the response does not say.
pub fn throttle_time<R: Api>(mut frame: Bytes, version: i16) -> Option<Duration> {
    if !R::response_starts_with_throttle_time(version) {
        return None;
    }
    decode_header::<R>(&mut frame, version).ok()?;
    let millis = frame.try_get_i32().ok()?;
    millis.try_into().ok().map(Duration::from_millis)
}

/// Decodes any version of an assignment as version 0, whose fields every later version starts with.
pub fn decode_assignment(mut bytes: Bytes) -> Result<ConsumerProtocolAssignment, DecodeError> {
    if !bytes.try_get_i16().is_ok_and(|version| version >= 0) {
        return Err(DecodeError::Truncated);
    }
    schema::message_size(&bytes, CONSUMER_PROTOCOL_ASSIGNMENT, 0, false).ok_or(DecodeError::Truncated)?;
    ConsumerProtocolAssignment::decode(&mut bytes, 0).map_err(DecodeError::invalid)
}

fn decode_header<R: Api>(frame: &mut Bytes, version: i16) -> Result<ResponseHeader, DecodeError> {
    ResponseHeader::decode(frame, R::response_header_version(version)).map_err(DecodeError::invalid)
}
