//! Kafka's error codes, and what else both clients meet, as the engine's faults.

use kafka_protocol::ResponseError;
use lagline_engine::{Fault, FaultKind, Resource};

#[inline]
pub fn check(code: i16) -> Result<(), Fault> {
    if code == 0 { Ok(()) } else { explain(code) }
}

fn explain(code: i16) -> Result<(), Fault> {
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
        TopicAuthorizationFailed => (FaultKind::Denied(Resource::Topic), ": allow Describe on the topics"),
        GroupAuthorizationFailed => (FaultKind::Denied(Resource::Group), ": allow Describe on the groups"),
        ClusterAuthorizationFailed => (FaultKind::Denied(Resource::Cluster), ": allow Describe on the cluster"),
        UnsupportedVersion => (FaultKind::Unsupported, ""),
        _ => (FaultKind::Refused, ""),
    };
    Err(kind.because(format!("Kafka answered {error} (code {code}){advice}")))
}

/// `count` answers, to be overwritten by those that arrive.
pub fn unanswered<T>(count: usize) -> Vec<Result<T, Fault>> {
    or_left_out(std::iter::repeat_with(|| None).take(count).collect())
}

pub fn or_left_out<T>(answers: Vec<Option<Result<T, Fault>>>) -> Vec<Result<T, Fault>> {
    let fault = FaultKind::Refused.because("the answer left it out");
    answers.into_iter().map(|answer| answer.unwrap_or_else(|| Err(fault.clone()))).collect()
}

/// Kafka writes "none" as a negative number.
pub fn offset(number: i64) -> Result<u64, Fault> {
    number.try_into().map_err(|_| FaultKind::Refused.because("Kafka answered with no offset"))
}

pub fn no_answer() -> Fault {
    FaultKind::Unreachable.because("no answer in time (see --kafka.timeout)")
}

pub fn no_broker(reasons: &str) -> Fault {
    FaultKind::Unreachable.because(format!("cannot use any broker at its bootstrap or advertised address: {reasons}"))
}

pub fn group_has_changed() -> Fault {
    FaultKind::Refused.because("a group was deleted or changed its type after it was listed")
}
