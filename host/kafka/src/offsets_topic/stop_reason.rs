//! Why the follower stops and discards its table, and how long it waits before it starts again.

use std::time::Duration;

use lagline_engine::model::offsets_topic::NAME;
use lagline_engine::model::{DENIAL_PAUSE, ErrorCause, KafkaError, KafkaErrorKind, Resource};

#[derive(Clone, Copy, Debug, thiserror::Error)]
pub enum StopReason {
    #[error("{NAME} does not exist yet")]
    TopicMissing,
    /// The broker has logged a denial.
    #[error("lagline's principal needs Describe and Read on {NAME}")]
    Denied,
    /// The topic's authorized operations lack Read. Learning that causes no denial.
    #[error("lagline's principal needs Read on {NAME}")]
    ReadNotAuthorized,
    #[error("{NAME} has more keys than the limit on positions")]
    TooManyKeys,
    #[error("a group is not on the partition of {NAME} that Kafka's hash gives")]
    MisplacedGroup,
    #[error("{NAME} was truncated or changed, so lagline reads it again")]
    LogChanged,
}

impl StopReason {
    pub fn pause(self) -> Duration {
        match self {
            Self::TopicMissing | Self::LogChanged => Duration::from_secs(1),
            Self::ReadNotAuthorized => Duration::from_secs(60),
            Self::TooManyKeys | Self::MisplacedGroup => Duration::from_secs(3600),
            Self::Denied => DENIAL_PAUSE,
        }
    }

    pub fn to_error(self) -> KafkaError {
        let message = self.to_string();
        let error = match self {
            Self::Denied | Self::ReadNotAuthorized => KafkaErrorKind::Denied(Resource::Topic).because(message),
            Self::TooManyKeys => KafkaErrorKind::Refused.because(message).with_cause(ErrorCause::OffsetsTopicTooLarge),
            Self::TopicMissing | Self::MisplacedGroup | Self::LogChanged => KafkaErrorKind::Refused.because(message),
        };
        error.with_cause(ErrorCause::OffsetsTopic)
    }
}
