//! Consumes the probe's messages, and counts those that do not arrive in time as lost.

use std::convert::Infallible;
use std::time::{Duration, Instant};

use lagline_engine::model::KafkaError;
use rdkafka::error::RDKafkaErrorCode;
use rdkafka::{Message, Offset};
use tokio::time::sleep;

use super::message_tracker::MessageTracker;
use super::payload;
use super::probe::Probe;
use crate::acls::Operation;
use crate::librdkafka::{Fetcher, poll_until};

/// How long one blocking poll lasts.
const POLL_DURATION: Duration = Duration::from_millis(100);

enum PollOutcome {
    Continue,
    Denied,
}

pub async fn run(probe: &Probe) -> Infallible {
    let mut fetcher = None;
    loop {
        probe.tracker.expire(Instant::now());
        let cursors = probe.tracker.cursors().into_iter();
        let partitions = Vec::from_iter(cursors.map(|(number, cursor)| (number, Offset::Offset(cursor.next_offset))));
        if partitions.is_empty() {
            fetcher = None;
            sleep(POLL_DURATION).await;
            continue;
        }
        match poll(probe, &mut fetcher, partitions).await {
            Ok(PollOutcome::Continue) => {}
            Ok(PollOutcome::Denied) => {
                probe.tracker.record_read_denial();
                probe.warn_of_missing_topic_acl("cannot consume", "Read");
                fetcher = None;
                probe.consumer.discard().await;
                sleep(probe.pause_without(Operation::Read)).await;
            }
            Err(error) => {
                probe.warn("cannot consume", error);
                sleep(probe.plan.interval).await;
            }
        }
    }
}

async fn poll(
    probe: &Probe,
    fetcher: &mut Option<Fetcher>,
    partitions: Vec<(i32, Offset)>,
) -> Result<PollOutcome, KafkaError> {
    if probe.lacks(Operation::Read) {
        return Ok(PollOutcome::Denied);
    }
    let topic = probe.plan.topic.clone();
    let tracker = probe.tracker.clone();
    probe.consumer.fetch(fetcher, topic, partitions, move |fetcher| receive_messages(fetcher, &tracker)).await
}

/// Receives the messages that arrive within [`POLL_DURATION`]. This blocks the thread.
fn receive_messages(fetcher: &Fetcher, tracker: &MessageTracker) -> PollOutcome {
    let deadline = Instant::now() + POLL_DURATION;
    while let Some(polled) = poll_until(fetcher.handle(), deadline) {
        match polled {
            Ok(message) => {
                let number = message.payload().and_then(payload::decode);
                tracker.record_receipt(message.partition(), message.offset(), number, Instant::now());
            }
            Err(error) if error.rdkafka_error_code() == Some(RDKafkaErrorCode::TopicAuthorizationFailed) => {
                return PollOutcome::Denied;
            }
            // librdkafka recovers from other errors by itself. If they delay messages, those count as lost.
            Err(_) => {}
        }
    }
    PollOutcome::Continue
}
