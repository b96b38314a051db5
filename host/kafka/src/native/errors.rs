//! Kafka's error codes as the engine's faults.

use kafka_protocol::ResponseError;
use lagline_engine::{Fault, FaultKind};

pub fn check(code: i16) -> Result<(), Fault> {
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
        | NotCoordinator => (FaultKind::Moved, ""),
        TopicAuthorizationFailed => (FaultKind::Refused, ": allow Describe on the topics"),
        GroupAuthorizationFailed => (FaultKind::Refused, ": allow Describe on the groups"),
        UnsupportedVersion => (FaultKind::Unsupported, ""),
        _ => (FaultKind::Refused, ""),
    };
    Err(kind.because(format!("Kafka answered {error} (code {code}){advice}")))
}

/// `count` answers, to be overwritten by those that arrive.
pub fn unanswered<T>(count: usize) -> Vec<Result<T, Fault>> {
    let fault = FaultKind::Refused.because("the answer left it out");
    std::iter::repeat_with(|| Err(fault.clone())).take(count).collect()
}
