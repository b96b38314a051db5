//! Builds the errors that both clients return, from Kafka's error codes and otherwise.

use std::fmt::Display;

use kafka_protocol::ResponseError;
use lagline_engine::model::{ErrorCause, KafkaError, KafkaErrorKind, Resource};

/// Turns a response's error code into a result.
#[inline]
pub fn check(code: i16) -> Result<(), KafkaError> {
    if code == 0 { Ok(()) } else { check_nonzero(code) }
}

fn check_nonzero(code: i16) -> Result<(), KafkaError> {
    use KafkaErrorKind::{Denied, Moved, Refused, Unsupported};
    use ResponseError::*;
    let Some(error) = ResponseError::try_from_code(code) else { return Ok(()) };
    let (kind, advice) = match error {
        UnknownTopicOrPartition
        | LeaderNotAvailable
        | NotLeaderOrFollower
        | ReplicaNotAvailable
        | KafkaStorageError
        | FencedLeaderEpoch
        | UnknownLeaderEpoch
        | OffsetNotAvailable
        | CoordinatorLoadInProgress
        | CoordinatorNotAvailable
        | NotCoordinator => (Moved, ""),
        TopicAuthorizationFailed => (Denied(Resource::Topic), ": allow Describe on the topics"),
        GroupAuthorizationFailed => (Denied(Resource::Group), ": allow Describe on the groups"),
        ClusterAuthorizationFailed => (Denied(Resource::Cluster), ": allow Describe on the cluster"),
        GroupIdNotFound => return Err(group_not_found()),
        UnsupportedVersion => (Unsupported, ""),
        _ => (Refused, ""),
    };
    Err(kind.because(format!("Kafka responded with {error} (code {code}){advice}")))
}

/// `count` errors, to be overwritten by the results that the response has.
pub fn all_missing<T>(count: usize) -> Vec<Result<T, KafkaError>> {
    let missing = missing_from_response();
    (0..count).map(|_| Err(missing.clone())).collect()
}

/// Turns each result that the response did not have into an error.
pub fn or_missing<T>(results: Vec<Option<Result<T, KafkaError>>>) -> Vec<Result<T, KafkaError>> {
    let missing = missing_from_response();
    results.into_iter().map(|result| result.unwrap_or_else(|| Err(missing.clone()))).collect()
}

fn missing_from_response() -> KafkaError {
    KafkaErrorKind::Refused.because("Kafka's response left out a requested group, topic or partition")
}

/// Rejects a negative offset, which is how Kafka writes "none".
pub fn offset(offset: i64) -> Result<u64, KafkaError> {
    offset.try_into().map_err(|_| KafkaErrorKind::Refused.because("Kafka responded with no offset"))
}

pub fn timed_out() -> KafkaError {
    KafkaErrorKind::Unreachable.because("the request timed out").with_cause(ErrorCause::Timeout)
}

/// Combines the errors of several brokers, and keeps their causes.
pub fn no_usable_broker(errors: &[KafkaError]) -> KafkaError {
    let messages = Vec::from_iter(errors.iter().map(|error| &*error.message)).join("; ");
    let combined = KafkaErrorKind::Unreachable
        .because(format!("cannot use any broker at its bootstrap or advertised address: {messages}"));
    errors.iter().flat_map(KafkaError::causes).fold(combined, KafkaError::with_cause)
}

pub fn group_not_found() -> KafkaError {
    KafkaErrorKind::Refused
        .because("a group has been deleted, or has changed its type")
        .with_cause(ErrorCause::GroupNotFound)
}

/// The kind is `Unreachable`, because a broker that rejects the client is as unusable as one that is down.
pub fn authentication_failed(reason: impl Display) -> KafkaError {
    let error = KafkaErrorKind::Unreachable.because(format!("cannot authenticate: {reason}"));
    error.with_cause(ErrorCause::AuthenticationFailed)
}

/// Shortens a message from another program to what an error needs to quote.
pub fn excerpt(text: &str) -> &str {
    const MAX_BYTES: usize = 300;
    text[..text.floor_char_boundary(MAX_BYTES)].trim()
}

#[test]
fn a_combined_error_keeps_the_causes_of_its_parts() {
    let combined = no_usable_broker(&[timed_out().context("a:1"), authentication_failed("no").context("b:1")]);
    assert_eq!(Vec::from_iter(combined.causes()), [ErrorCause::Timeout, ErrorCause::AuthenticationFailed]);
}
