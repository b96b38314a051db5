//! Tracks each probe message from its send until it is received, lost, or fails to be written.

use std::collections::BTreeMap;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Instant;

use lagline_engine::model::end_to_end::{Observation, Route, Timeouts};

/// No message is sent while this many are in flight.
const MAX_IN_FLIGHT: usize = 100_000;

pub type Observer = Box<dyn Fn(Observation) + Send + Sync>;

pub struct MessageTracker {
    timeouts: Timeouts,
    observer: Observer,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    last_number: u64,
    /// The messages that wait for an acknowledgement or to be received, by number.
    in_flight: BTreeMap<u64, Message>,
    cursors: BTreeMap<i32, Cursor>,
    is_read_denied: bool,
    was_write_denied: bool,
}

struct Message {
    route: Route,
    sent_at: Instant,
    is_acknowledged: bool,
    /// The message has not been received yet, and counts as lost if it never is.
    is_awaited: bool,
}

/// How far one partition has been consumed. It starts at the first message written there, so that none is missed.
#[derive(Clone, Copy)]
pub struct Cursor {
    pub next_offset: i64,
    /// Before this time the consumer was still connecting, so a message sent earlier has no round-trip time.
    pub first_receipt_at: Option<Instant>,
}

/// The result of producing a message.
pub enum Delivery {
    WrittenAt(i64),
    Failed,
    Denied,
    /// The message was not written, for a reason that says nothing about the broker.
    Withdrawn,
}

impl MessageTracker {
    pub fn new(timeouts: Timeouts, observer: Observer) -> Self {
        Self { timeouts, observer, state: Mutex::default() }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn observe(&self, observation: Observation) {
        (self.observer)(observation);
    }

    /// Returns the new message's number, or `None` if too many messages are in flight to send another.
    pub fn record_send(&self, route: Route, now: Instant) -> Option<u64> {
        let mut state = self.state();
        if state.in_flight.len() >= MAX_IN_FLIGHT {
            return None;
        }
        state.last_number += 1;
        let number = state.last_number;
        let message = Message { route, sent_at: now, is_acknowledged: false, is_awaited: !state.is_read_denied };
        state.in_flight.insert(number, message);
        self.observe(Observation::Sent(route));
        Some(number)
    }

    pub fn record_delivery(&self, number: u64, delivery: Delivery, now: Instant) {
        let mut state = self.state();
        let Some(message) = state.in_flight.remove(&number) else { return };
        let route = message.route;
        match delivery {
            Delivery::WrittenAt(offset) => {
                state.cursors.entry(route.partition).or_insert(Cursor { next_offset: offset, first_receipt_at: None });
                self.observe(Observation::Written(route, now - message.sent_at));
                if message.is_awaited {
                    state.in_flight.insert(number, Message { is_acknowledged: true, ..message });
                }
            }
            Delivery::Failed => self.observe(Observation::WriteFailed(route)),
            Delivery::Denied => {
                state.was_write_denied = true;
                self.observe(Observation::Withdrawn(route));
            }
            Delivery::Withdrawn => self.observe(Observation::Withdrawn(route)),
        }
    }

    /// `number` is `None` for another lagline's message. A message may be received before its write is acknowledged.
    pub fn record_receipt(&self, partition: i32, offset: i64, number: Option<u64>, now: Instant) {
        let mut state = self.state();
        let Some(cursor) = state.cursors.get_mut(&partition) else { return };
        let first_receipt_at = *cursor.first_receipt_at.get_or_insert(now);
        cursor.next_offset = offset.saturating_add(1);
        state.is_read_denied = false;

        let Some(number) = number else { return };
        let Some(message) = state.in_flight.get_mut(&number) else { return };
        let round_trip = now - message.sent_at;
        if !message.is_awaited || round_trip > self.timeouts.round_trip {
            return;
        }
        let was_connected = message.sent_at >= first_receipt_at;
        self.observe(Observation::Received(message.route, was_connected.then_some(round_trip)));
        message.is_awaited = false;
        if message.is_acknowledged {
            state.in_flight.remove(&number);
        }
    }

    /// Counts overdue messages as lost. Only acknowledged messages expire here, because librdkafka reports a result for
    /// every write.
    pub fn expire(&self, now: Instant) {
        self.state().in_flight.retain(|_, message| {
            let is_lost = message.is_acknowledged && now - message.sent_at > self.timeouts.round_trip;
            if is_lost {
                self.observe(Observation::Lost(message.route));
            }
            !is_lost
        });
    }

    /// No message counts as lost until one is received again.
    pub fn record_read_denial(&self) {
        let mut state = self.state();
        state.is_read_denied = true;
        state.in_flight.retain(|_, message| !message.is_acknowledged);
        for message in state.in_flight.values_mut() {
            message.is_awaited = false;
        }
    }

    /// Whether a write was denied since the last call.
    pub fn take_write_denial(&self) -> bool {
        std::mem::take(&mut self.state().was_write_denied)
    }

    /// Forgets every message and cursor, for when the topic is gone.
    pub fn clear(&self) {
        let mut state = self.state();
        state.cursors.clear();
        for message in std::mem::take(&mut state.in_flight).into_values() {
            if !message.is_acknowledged {
                self.observe(Observation::Withdrawn(message.route));
            }
        }
    }

    /// The cursors by partition number.
    pub fn cursors(&self) -> BTreeMap<i32, Cursor> {
        self.state().cursors.clone()
    }
}

#[test]
fn each_message_ends_once_as_received_lost_or_failed() {
    use std::time::Duration;

    use Observation::*;
    let route = Route { broker: 1, partition: 0 };
    let start = Instant::now();
    let second = Duration::from_secs(1);
    let after = |seconds| start + second * seconds;
    let (sender, observed) = std::sync::mpsc::channel();
    let timeouts = Timeouts { response: second * 5, round_trip: second * 20 };
    let tracker = MessageTracker::new(timeouts, Box::new(move |observation| sender.send(observation).unwrap()));
    let endings =
        || Vec::from_iter(observed.try_iter().filter(|observation| !matches!(observation, Sent(_) | Written(..))));
    let write = |seconds, delivery| {
        let number = tracker.record_send(route, after(seconds));
        tracker.record_delivery(number.unwrap(), delivery, after(seconds));
        number
    };

    let duplicated = write(0, Delivery::WrittenAt(7));
    tracker.record_receipt(0, 7, duplicated, after(1));
    tracker.record_receipt(0, 7, duplicated, after(1));
    let early = tracker.record_send(route, after(2));
    tracker.record_receipt(0, 8, early, after(3));
    tracker.record_delivery(early.unwrap(), Delivery::WrittenAt(8), after(3));
    assert_eq!(endings(), [Received(route, None), Received(route, Some(second))]);

    let failed = write(4, Delivery::Failed);
    let late = write(4, Delivery::WrittenAt(9));
    tracker.expire(after(24));
    tracker.record_receipt(0, 9, failed, after(25));
    tracker.record_receipt(0, 9, late, after(25));
    tracker.expire(after(25));
    assert_eq!(endings(), [WriteFailed(route), Lost(route)]);

    write(30, Delivery::WrittenAt(10));
    tracker.record_read_denial();
    write(31, Delivery::WrittenAt(11));
    tracker.expire(after(99));
    assert!(endings().is_empty() && tracker.state().in_flight.is_empty());
}
