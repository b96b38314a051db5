//! The errors of collecting: one that costs a part of the data, and one that costs a whole snapshot.

use crate::model::{BrokerId, KafkaError};

/// Something could not be read from one broker. The rest of the data is unaffected.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("cannot read {subject} from broker {broker}: {error}")]
pub struct ReadError {
    pub broker: BrokerId,
    /// What was being read, such as `offsets`. This text is only for messages.
    pub subject: &'static str,
    pub error: KafkaError,
}

/// Why a cycle gave no snapshot.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum CycleError {
    /// The metadata could not be read, or every broker stopped responding during the cycle.
    #[error(transparent)]
    Kafka(KafkaError),
    /// The snapshot would have had `count` positions.
    #[error("the cluster has more than {limit} positions")]
    TooManyPositions { count: usize, limit: u32 },
}
