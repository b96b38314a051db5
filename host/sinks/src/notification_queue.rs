//! The bounded queue of the alert events that one receiver has yet to accept, oldest first.

use std::collections::VecDeque;

use lagline_engine::Name;
use lagline_engine::alerts::{Event, MAX_ALERTS};
use tokio::sync::watch;

/// The queue can hold all the alerts that one plugin can raise in one cycle.
pub(crate) const MAX_EVENTS: usize = MAX_ALERTS;
const MAX_TEXT_BYTES: usize = 64 << 20;

/// A batch is full when it reaches either limit.
#[derive(Clone, Copy)]
pub(crate) struct BatchLimit {
    pub events: usize,
    pub text_bytes: usize,
}

impl BatchLimit {
    pub const NONE: Self = Self { events: usize::MAX, text_bytes: usize::MAX };

    /// Takes one batch from the front of `events`.
    pub fn take(self, mut events: impl Iterator<Item = Event>) -> Vec<Event> {
        let mut batch = Vec::new();
        let mut text_bytes = 0;
        while batch.len() < self.events && text_bytes < self.text_bytes {
            let Some(event) = events.next() else { break };
            text_bytes += event.alert.text_bytes();
            batch.push(event);
        }
        batch
    }
}

/// Clones share the queue.
#[derive(Clone)]
pub struct Queue {
    receiver: Name,
    state: watch::Sender<State>,
}

#[derive(Default)]
struct State {
    events: VecDeque<Event>,
    text_bytes: usize,
    /// The batch that the notifier took last, until it asks for the next one.
    in_flight: Vec<Event>,
}

impl State {
    fn push(&mut self, event: Event) {
        self.text_bytes += event.alert.text_bytes();
        self.events.push_back(event);
    }

    fn pop(&mut self) -> Option<Event> {
        let event = self.events.pop_front()?;
        self.text_bytes -= event.alert.text_bytes();
        Some(event)
    }
}

impl Queue {
    pub fn new(receiver: &str) -> Self {
        Self { receiver: receiver.into(), state: watch::Sender::default() }
    }

    pub fn receiver(&self) -> &Name {
        &self.receiver
    }

    /// All the events that the receiver has not accepted, including those that are being sent.
    pub(crate) fn undelivered(&self) -> Vec<Event> {
        let state = self.state.borrow();
        state.in_flight.iter().chain(&state.events).cloned().collect()
    }

    /// The future ends at the first change after this call.
    pub(crate) fn next_change(&self) -> impl Future<Output = ()> + use<> {
        let mut changes = self.state.subscribe();
        async move { _ = changes.changed().await }
    }

    /// Returns the number of events dropped. A full queue drops the oldest, since the newest give the current state.
    pub fn push(&self, events: &[Event]) -> u64 {
        if events.is_empty() {
            return 0;
        }
        let mut dropped = 0;
        self.state.send_modify(|state| {
            for event in events {
                state.push(event.clone());
            }
            while state.events.len() > MAX_EVENTS || state.text_bytes > MAX_TEXT_BYTES {
                state.pop();
                dropped += 1;
            }
        });
        dropped
    }

    /// Marks the previous batch as done, waits for an event, and takes a batch. Cancelling the wait loses no event.
    pub(crate) async fn next_batch(&self, limit: BatchLimit) -> Vec<Event> {
        self.state.send_modify(|state| state.in_flight = Vec::new());
        _ = self.state.subscribe().wait_for(|state| !state.events.is_empty()).await;
        let mut batch = Vec::new();
        self.state.send_modify(|state| {
            batch = limit.take(std::iter::from_fn(|| state.pop()));
            state.in_flight = batch.clone();
        });
        batch
    }

    pub(crate) async fn wait_until_empty(&self) {
        _ = self.state.subscribe().wait_for(|state| state.events.is_empty() && state.in_flight.is_empty()).await;
    }
}
