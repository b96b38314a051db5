//! Produces a message to each partition of the probe's topic, once an interval.

use std::convert::Infallible;
use std::time::Instant;

use lagline_engine::model::end_to_end::Route;
use rdkafka::error::RDKafkaErrorCode;
use rdkafka::producer::BaseRecord;
use tokio::time::{MissedTickBehavior, sleep};

use super::message_tracker::Delivery;
use super::payload;
use super::probe::Probe;
use crate::acls::Operation;
use crate::librdkafka::{OnDelivery, ProducerHandle};

pub async fn run(probe: &Probe) -> Infallible {
    let mut ticks = tokio::time::interval(probe.plan.interval);
    ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
    loop {
        ticks.tick().await;
        let was_denied = probe.tracker.take_write_denial();
        if was_denied || probe.lacks(Operation::Write) {
            probe.warn_of_missing_topic_acl("is off", "Write");
            probe.producer.discard().await;
            sleep(probe.pause_without(Operation::Write)).await;
            // Denials of messages from before the pause must not start another pause.
            probe.tracker.take_write_denial();
            continue;
        }
        if probe.routes.borrow().is_empty() {
            continue;
        }
        match probe.producer.current().await {
            Ok(producer) => {
                for &route in probe.routes.borrow().iter() {
                    send(probe, &producer, route);
                }
            }
            Err(error) => probe.warn("cannot produce", error),
        }
    }
}

fn send(probe: &Probe, producer: &ProducerHandle, route: Route) {
    let Some(number) = probe.tracker.record_send(route, Instant::now()) else { return };
    let tracker = probe.tracker.clone();
    let on_delivery =
        OnDelivery(Box::new(move |result| tracker.record_delivery(number, classify(result), Instant::now())));
    let payload = payload::encode(number);
    let record = BaseRecord::<(), _, _>::with_opaque_to(&probe.plan.topic, Box::new(on_delivery));
    if let Err((error, unsent)) = producer.send(record.partition(route.partition).payload(&payload)) {
        unsent.delivery_opaque.0(Err(error.rdkafka_error_code()));
    }
}

fn classify(result: Result<i64, Option<RDKafkaErrorCode>>) -> Delivery {
    use RDKafkaErrorCode::*;
    match result {
        Ok(offset) => Delivery::WrittenAt(offset),
        Err(Some(TopicAuthorizationFailed)) => Delivery::Denied,
        // The producer was replaced, has a full queue, or has yet to learn of a new partition.
        Err(Some(PurgeQueue | PurgeInflight | UnknownPartition | UnknownTopic | QueueFull)) => Delivery::Withdrawn,
        Err(_) => Delivery::Failed,
    }
}
