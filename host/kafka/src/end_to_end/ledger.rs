//! The messages under way, and what becomes of each.

use std::collections::BTreeMap;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Instant;

use lagline_engine::end_to_end::{Observation, Route, Timeouts};

/// No message is sent while this many are under way.
const MAX_UNDER_WAY: usize = 100_000;

pub(super) struct Ledger {
    timeouts: Timeouts,
    pub observe: Box<dyn Fn(Observation) + Send + Sync>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    last_number: u64,
    under_way: BTreeMap<u64, Message>,
    readings: BTreeMap<i32, Reading>,
    may_not_read: bool,
    write_was_refused: bool,
}

struct Message {
    route: Route,
    sent_at: Instant,
    is_written: bool,
    /// It has not come back, and should.
    is_awaited: bool,
}

/// A partition is read from the first message written to it, so that none is missed.
#[derive(Clone, Copy)]
pub(super) struct Reading {
    pub next: i64,
    /// When the first one came back.
    pub since: Option<Instant>,
}

pub(super) enum Delivery {
    WrittenAt(i64),
    Failed,
    Refused,
    Withdrawn,
}

impl Ledger {
    pub fn new(timeouts: Timeouts, observe: Box<dyn Fn(Observation) + Send + Sync>) -> Self {
        Self { timeouts, observe, state: Mutex::default() }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Gives the message its number.
    pub fn send(&self, route: Route, now: Instant) -> Option<u64> {
        let mut state = self.state();
        (state.under_way.len() < MAX_UNDER_WAY).then(|| {
            let (number, is_awaited) = (state.last_number + 1, !state.may_not_read);
            state.last_number = number;
            state.under_way.insert(number, Message { route, sent_at: now, is_written: false, is_awaited });
            (self.observe)(Observation::Sent(route));
            number
        })
    }

    pub fn delivered(&self, number: u64, delivery: Delivery, now: Instant) {
        let mut state = self.state();
        let Some(message) = state.under_way.remove(&number) else { return };
        let Message { route, sent_at, is_awaited, .. } = message;
        state.write_was_refused |= matches!(delivery, Delivery::Refused);
        (self.observe)(match delivery {
            Delivery::WrittenAt(offset) => {
                state.readings.entry(route.partition).or_insert(Reading { next: offset, since: None });
                state.under_way.extend(is_awaited.then_some((number, Message { is_written: true, ..message })));
                Observation::Written(route, now - sent_at)
            }
            Delivery::Failed => Observation::WriteFailed(route),
            Delivery::Refused | Delivery::Withdrawn => Observation::Withdrawn(route),
        });
    }

    /// `number` is `None` for another lagline's. A message may come back before its write is acknowledged.
    pub fn received(&self, partition: i32, offset: i64, number: Option<u64>, now: Instant) {
        let state = &mut *self.state();
        let Some(reading) = state.readings.get_mut(&partition) else { return };
        let since = *reading.since.get_or_insert(now);
        (reading.next, state.may_not_read) = (offset.saturating_add(1), false);
        let Some((number, message)) = number.and_then(|it| Some((it, state.under_way.get_mut(&it)?))) else { return };
        let time = now - message.sent_at;
        if message.is_awaited && time <= self.timeouts.round_trip {
            (self.observe)(Observation::Received(message.route, (message.sent_at >= since).then_some(time)));
            message.is_awaited = false;
            if message.is_written {
                state.under_way.remove(&number);
            }
        }
    }

    /// librdkafka answers for every write, so only those that were written are left to time out here.
    pub fn expire(&self, now: Instant) {
        self.state().under_way.retain(|_, it| {
            let is_lost = it.is_written && now - it.sent_at > self.timeouts.round_trip;
            is_lost.then(|| (self.observe)(Observation::Lost(it.route))).is_none()
        });
    }

    /// Until one comes back again, none counts as lost.
    pub fn read_was_refused(&self) {
        let mut state = self.state();
        state.may_not_read = true;
        state.under_way.retain(|_, it| !it.is_written);
        state.under_way.values_mut().for_each(|it| it.is_awaited = false);
    }

    pub fn take_write_refusal(&self) -> bool {
        std::mem::take(&mut self.state().write_was_refused)
    }

    /// The topic is gone.
    pub fn clear(&self) {
        let mut state = self.state();
        state.readings.clear();
        let unanswered = std::mem::take(&mut state.under_way).into_values().filter(|it| !it.is_written);
        unanswered.for_each(|it| (self.observe)(Observation::Withdrawn(it.route)));
    }

    pub fn readings(&self) -> BTreeMap<i32, Reading> {
        self.state().readings.clone()
    }
}

#[test]
fn each_message_ends_as_received_lost_or_failed_once() {
    use std::time::Duration;

    use Observation::*;
    let (route, began, second) = (Route { broker: 1, partition: 0 }, Instant::now(), Duration::from_secs(1));
    let at = |seconds| began + second * seconds;
    let (observe, observed) = std::sync::mpsc::channel();
    let timeouts = Timeouts { answer: second * 5, round_trip: second * 20 };
    let ledger = Ledger::new(timeouts, Box::new(move |it| observe.send(it).unwrap()));
    let ends = || Vec::from_iter(observed.try_iter().filter(|it| !matches!(it, Sent(_) | Written(..))));
    let write = |seconds, delivery| {
        let number = ledger.send(route, at(seconds));
        ledger.delivered(number.unwrap(), delivery, at(seconds));
        number
    };

    let first = write(0, Delivery::WrittenAt(7));
    (0..2).for_each(|_| ledger.received(0, 7, first, at(1)));
    let early = ledger.send(route, at(2));
    ledger.received(0, 8, early, at(3));
    ledger.delivered(early.unwrap(), Delivery::WrittenAt(8), at(3));
    assert_eq!(ends(), [Received(route, None), Received(route, Some(second))]);

    let (failed, late) = (write(4, Delivery::Failed), write(4, Delivery::WrittenAt(9)));
    ledger.expire(at(24));
    [failed, late].into_iter().for_each(|number| ledger.received(0, 9, number, at(25)));
    ledger.expire(at(25));
    assert_eq!(ends(), [WriteFailed(route), Lost(route)]);

    write(30, Delivery::WrittenAt(10));
    ledger.read_was_refused();
    write(31, Delivery::WrittenAt(11));
    ledger.expire(at(99));
    assert!(ends().is_empty() && ledger.state().under_way.is_empty());
}
