//! What a connection needs to know about one of Kafka's APIs.

use std::ops::RangeInclusive;

use bytes::{Bytes, BytesMut};

/// A request, whether `kafka-protocol` or `lagline-formats` decodes its response.
pub trait Api {
    const KEY: i16;
    const NAME: &str;
    /// The versions that the client supports.
    const VERSIONS: RangeInclusive<i16>;
    type Response: Default;

    fn request_header_version(version: i16) -> i16;
    fn response_header_version(version: i16) -> i16;
    fn response_starts_with_throttle_time(version: i16) -> bool;
    fn encode_body(&self, buffer: &mut BytesMut, version: i16) -> Result<(), String>;
    fn decode_body(body: Bytes, version: i16) -> Result<Self::Response, DecodeError>;
}

#[derive(Debug, thiserror::Error)]
pub enum DecodeError {
    #[error("the message ends before its last field")]
    Truncated,
    #[error("the correlation id belongs to another request")]
    WrongCorrelationId,
    #[error("{0}")]
    Invalid(String),
}

impl DecodeError {
    pub fn invalid(error: impl ToString) -> Self {
        Self::Invalid(error.to_string())
    }
}
