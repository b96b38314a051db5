//! Reads librdkafka's error codes as plain numbers, and converts them to the engine's errors.
//!
//! The bindings declare a code as a Rust enum. A newer broker can send a code that the enum lacks, and reading that as
//! the enum would be undefined behaviour.

use std::ffi::{c_char, c_int};

use lagline_engine::model::{KafkaError, KafkaErrorKind};
use rdkafka::bindings::{
    rd_kafka_ConfigResource_t, rd_kafka_error_string, rd_kafka_error_t, rd_kafka_event_t, rd_kafka_t,
    rd_kafka_topic_result_t, rd_kafka_topic_t,
};
use rdkafka::types::RDKafkaRespErr;

use super::memory::copy_optional_string;
use crate::errors::{self, excerpt};

pub const NO_ERROR: c_int = 0;
pub const UNKNOWN_TOPIC_OR_PARTITION: c_int = RDKafkaRespErr::RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART as c_int;
pub const TOPIC_AUTHORIZATION_FAILED: c_int = RDKafkaRespErr::RD_KAFKA_RESP_ERR_TOPIC_AUTHORIZATION_FAILED as c_int;

// Codes below -1 are librdkafka's own, and never come from a broker.
const TIMED_OUT: c_int = RDKafkaRespErr::RD_KAFKA_RESP_ERR__TIMED_OUT as c_int;
const TIMED_OUT_IN_QUEUE: c_int = RDKafkaRespErr::RD_KAFKA_RESP_ERR__TIMED_OUT_QUEUE as c_int;
const TRANSPORT: c_int = RDKafkaRespErr::RD_KAFKA_RESP_ERR__TRANSPORT as c_int;
const ALL_BROKERS_DOWN: c_int = RDKafkaRespErr::RD_KAFKA_RESP_ERR__ALL_BROKERS_DOWN as c_int;
const UNKNOWN_PARTITION: c_int = RDKafkaRespErr::RD_KAFKA_RESP_ERR__UNKNOWN_PARTITION as c_int;
const UNKNOWN_TOPIC: c_int = RDKafkaRespErr::RD_KAFKA_RESP_ERR__UNKNOWN_TOPIC as c_int;
const UNSUPPORTED_FEATURE: c_int = RDKafkaRespErr::RD_KAFKA_RESP_ERR__UNSUPPORTED_FEATURE as c_int;

// SAFETY: these are the signatures in rdkafka.h, with `int` for the C enum `rd_kafka_resp_err_t`, which has its size.
unsafe extern "C" {
    pub fn rd_kafka_event_error(event: *mut rd_kafka_event_t) -> c_int;
    /// Returns [`NO_ERROR`] for a null pointer.
    pub fn rd_kafka_error_code(error: *const rd_kafka_error_t) -> c_int;
    pub fn rd_kafka_topic_result_error(result: *const rd_kafka_topic_result_t) -> c_int;
    pub fn rd_kafka_ConfigResource_error(resource: *const rd_kafka_ConfigResource_t) -> c_int;
    pub fn rd_kafka_metadata(
        client: *mut rd_kafka_t,
        all_topics: c_int,
        only_topic: *mut rd_kafka_topic_t,
        response: *mut *const rdkafka::bindings::rd_kafka_metadata,
        timeout_ms: c_int,
    ) -> c_int;
}

/// # Safety
///
/// `field` points to the `err` field of a live librdkafka struct.
pub unsafe fn read_code(field: *const RDKafkaRespErr) -> c_int {
    // SAFETY: the field is live, and the enum is `repr(i32)`, so it has the size and alignment of an `int`.
    unsafe { field.cast::<c_int>().read() }
}

/// # Safety
///
/// `error` is live, or it is null, which means success.
pub unsafe fn check_error_object(error: *const rd_kafka_error_t) -> Result<(), KafkaError> {
    if error.is_null() {
        return Ok(());
    }
    // SAFETY: the error is live, and it owns its string.
    unsafe { check_code(rd_kafka_error_code(error), rd_kafka_error_string(error)) }
}

/// `message` is shown only for librdkafka's own codes.
///
/// # Safety
///
/// `message` is null, or it is a live, NUL-terminated string.
pub unsafe fn check_code(code: c_int, message: *const c_char) -> Result<(), KafkaError> {
    if let Ok(broker_code @ -1..) = i16::try_from(code) {
        return errors::check(broker_code);
    }
    let kind = match code {
        TIMED_OUT | TIMED_OUT_IN_QUEUE => return Err(errors::timed_out()),
        TRANSPORT | ALL_BROKERS_DOWN => KafkaErrorKind::Unreachable,
        UNKNOWN_PARTITION | UNKNOWN_TOPIC => KafkaErrorKind::Moved,
        UNSUPPORTED_FEATURE => KafkaErrorKind::Unsupported,
        _ => KafkaErrorKind::Refused,
    };
    // SAFETY: the caller vouches for `message`.
    let message = unsafe { copy_optional_string(message) };
    let message = excerpt(message.as_deref().unwrap_or("the request failed"));
    Err(kind.because(format!("librdkafka: {message} (code {code})")))
}
