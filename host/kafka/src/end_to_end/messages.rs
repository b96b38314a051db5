//! Writes a message to each partition, and reads them back. One holds this run's id and a number.

use std::convert::Infallible;
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use lagline_engine::DENIAL_PAUSE;
use lagline_engine::end_to_end::Route;
use rdkafka::error::RDKafkaErrorCode::{self, *};
use rdkafka::producer::BaseRecord;
use rdkafka::{Message, Offset};
use tokio::time::{MissedTickBehavior, sleep};

use super::Probe;
use super::ledger::{Delivery, Ledger};
use crate::acls::Operation;
use crate::librdkafka::handle::{Handle, OnDelivery, Writer};

const READING_TURN: Duration = Duration::from_millis(100);
static PREFIX: LazyLock<String> = LazyLock::new(|| format!("lagline {:016x} ", fastrand::u64(..)));

impl Probe {
    pub(super) async fn write(&self) -> Infallible {
        let mut ticks = tokio::time::interval(self.plan.interval);
        ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
        loop {
            ticks.tick().await;
            let was_denied = self.ledger.take_write_refusal();
            if was_denied || self.operations.get().rule_out(Operation::Write) {
                self.warn(format_args!("is off: it needs Write on the topic {}", self.plan.topic));
                self.writer.discard().await;
                sleep(self.pause_without(Operation::Write)).await;
                self.ledger.take_write_refusal();
                continue;
            }
            if self.routes.borrow().is_empty() {
                continue;
            }
            match self.writer.current().await {
                Ok(writer) => self.routes.borrow().iter().for_each(|&route| self.send(&writer, route)),
                Err(fault) => self.warn(format_args!("cannot write: {fault}")),
            }
        }
    }

    /// The topic's authorized operations show when an ACL is added. Otherwise each attempt is another denial.
    fn pause_without(&self, operation: Operation) -> Duration {
        if self.operations.get().rule_out(operation) { self.plan.interval } else { DENIAL_PAUSE }
    }

    fn send(&self, writer: &Writer, route: Route) {
        let Some(number) = self.ledger.send(route, Instant::now()) else { return };
        let (ledger, text) = (self.ledger.clone(), format!("{}{number}", *PREFIX));
        let on_delivery = OnDelivery(Box::new(move |it| ledger.delivered(number, delivery(it), Instant::now())));
        let record = BaseRecord::<(), _, _>::with_opaque_to(&self.plan.topic, Box::new(on_delivery));
        if let Err((error, record)) = writer.send(record.partition(route.partition).payload(&text)) {
            record.delivery_opaque.0(Err(error.rdkafka_error_code()));
        }
    }

    pub(super) async fn read(&self) -> Infallible {
        let mut fetcher = None;
        loop {
            self.ledger.expire(Instant::now());
            let wanted =
                Vec::from_iter(self.ledger.readings().into_iter().map(|(at, it)| (at, Offset::Offset(it.next))));
            if wanted.is_empty() {
                fetcher = None;
                sleep(READING_TURN).await;
                continue;
            }
            let (ledger, topic) = (self.ledger.clone(), self.plan.topic.clone());
            let mut is_allowed = Ok(false);
            if !self.operations.get().rule_out(Operation::Read) {
                is_allowed =
                    self.reader.read(&mut fetcher, topic, wanted, move |it| may_read(it.handle(), &ledger)).await;
            }
            match is_allowed {
                Ok(true) => {}
                Ok(false) => {
                    self.ledger.read_was_refused();
                    self.warn(format_args!("reads nothing back: it needs Read on the topic {}", self.plan.topic));
                    fetcher = None;
                    self.reader.discard().await;
                    sleep(self.pause_without(Operation::Read)).await;
                }
                Err(fault) => {
                    self.warn(format_args!("cannot read: {fault}"));
                    sleep(self.plan.interval).await;
                }
            }
        }
    }
}

fn delivery(outcome: Result<i64, Option<RDKafkaErrorCode>>) -> Delivery {
    match outcome {
        Ok(offset) => Delivery::WrittenAt(offset),
        Err(Some(TopicAuthorizationFailed)) => Delivery::Refused,
        // The handle was replaced, or has yet to hear of a new partition.
        Err(Some(PurgeQueue | PurgeInflight | UnknownPartition | UnknownTopic | QueueFull)) => Delivery::Withdrawn,
        Err(_) => Delivery::Failed,
    }
}

/// Blocks for one turn. librdkafka gets over other errors by itself, and what they cost shows as losses.
fn may_read(consumer: &Handle, ledger: &Ledger) -> bool {
    let deadline = Instant::now() + READING_TURN;
    while let Some(polled) = deadline.checked_duration_since(Instant::now()).and_then(|left| consumer.poll(left)) {
        match polled {
            Ok(message) => {
                let text = message.payload().and_then(|it| str::from_utf8(it).ok());
                let number = text.and_then(|it| it.strip_prefix(&*PREFIX)?.parse().ok());
                ledger.received(message.partition(), message.offset(), number, Instant::now());
            }
            Err(error) if error.rdkafka_error_code() == Some(TopicAuthorizationFailed) => return false,
            Err(_) => {}
        }
    }
    true
}
