//! The error of a request to Kafka.

use std::fmt::Display;
use std::time::Duration;

use super::error_cause::ErrorCause;
use super::ids::Name;

/// A request that was denied is not sent again for this long, so that it does not fill the broker's authorizer log.
pub const DENIAL_PAUSE: Duration = Duration::from_secs(3600);

/// This many causes fit in the padding of a [`KafkaError`], of which a cycle can hold one for each partition.
const MAX_CAUSES: usize = 7;

/// Why a request to Kafka got no usable response.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct KafkaError {
    pub kind: KafkaErrorKind,
    /// The message names no flag. The program adds such advice from the causes.
    pub message: Name,
    causes: [Option<ErrorCause>; MAX_CAUSES],
}

impl KafkaError {
    /// The causes in the order that they were added. An error that combines several brokers' errors has all of theirs.
    pub fn causes(&self) -> impl Iterator<Item = ErrorCause> + use<> {
        self.causes.into_iter().flatten()
    }

    pub fn has_cause(&self, cause: ErrorCause) -> bool {
        self.causes.contains(&Some(cause))
    }

    /// Adds a cause, unless the error already has it or has no room for more.
    pub fn with_cause(mut self, cause: ErrorCause) -> Self {
        if !self.has_cause(cause)
            && let Some(free) = self.causes.iter_mut().find(|slot| slot.is_none())
        {
            *free = Some(cause);
        }
        self
    }

    pub fn with_kind(self, kind: KafkaErrorKind) -> Self {
        Self { kind, ..self }
    }

    pub fn with_message(self, message: impl Into<Name>) -> Self {
        Self { message: message.into(), ..self }
    }

    /// Puts `context` and a colon before the message, and keeps the kind and the causes.
    pub fn context(self, context: impl Display) -> Self {
        let message = format!("{context}: {}", self.message);
        self.with_message(message)
    }
}

/// The kind of a [`KafkaError`], which decides what the cycle does about it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum KafkaErrorKind {
    /// The broker did not respond. It gets no further request in this cycle.
    Unreachable,
    /// The leader or coordinator has moved, or is not ready. The cycle looks it up again and retries once.
    Moved,
    /// The client or the broker does not support the request.
    Unsupported,
    /// The principal lacks an ACL on this type of resource. The broker logs each such request.
    Denied(Resource),
    /// The response was an error, too large, or garbled. A retry would not help.
    Refused,
}

/// The resource type of a Kafka ACL.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Resource {
    Cluster,
    Group,
    Topic,
}

impl KafkaErrorKind {
    pub fn because(self, message: impl Into<Name>) -> KafkaError {
        KafkaError { kind: self, message: message.into(), causes: [None; MAX_CAUSES] }
    }
}

#[test]
fn causes_are_kept_once_each_when_an_error_is_reworded() {
    let error = KafkaErrorKind::Unreachable.because("closed").with_cause(ErrorCause::ConnectionClosed);
    let error = error.with_cause(ErrorCause::SaslRequired).with_cause(ErrorCause::ConnectionClosed);
    let error = error.context("kafka:9092").with_kind(KafkaErrorKind::Refused);
    assert_eq!(error.to_string(), "kafka:9092: closed");
    assert_eq!(Vec::from_iter(error.causes()), [ErrorCause::ConnectionClosed, ErrorCause::SaslRequired]);
}
