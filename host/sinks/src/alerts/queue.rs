//! The bounded queue of the alert events that one receiver has yet to accept, oldest first.

use std::collections::VecDeque;

use lagline_engine::alerts::{Event, MAX_ALERTS};
use tokio::sync::watch;

/// The queue can hold all the alerts that one plugin can raise in one cycle.
pub(super) const MAX_EVENTS: usize = MAX_ALERTS;
const MAX_TEXT_BYTES: usize = 64 << 20;

/// A batch is full when it reaches either limit.
#[derive(Clone, Copy)]
pub(super) struct BatchLimit {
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

#[derive(Default)]
pub(super) struct Queue {
    state: watch::Sender<State>,
}

#[derive(Default)]
struct State {
    events: VecDeque<Event>,
    text_bytes: usize,
    /// The notifier has taken a batch, and has not asked for the next one yet.
    is_batch_in_flight: bool,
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
    /// Returns the number of events dropped. A full queue drops the oldest, since the newest give the current state.
    pub fn push(&self, events: &[Event]) -> u64 {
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
    pub async fn next_batch(&self, limit: BatchLimit) -> Vec<Event> {
        self.state.send_modify(|state| state.is_batch_in_flight = false);
        _ = self.state.subscribe().wait_for(|state| !state.events.is_empty()).await;
        let mut batch = Vec::new();
        self.state.send_modify(|state| {
            batch = limit.take(std::iter::from_fn(|| state.pop()));
            state.is_batch_in_flight = true;
        });
        batch
    }

    pub async fn wait_until_empty(&self) {
        _ = self.state.subscribe().wait_for(|state| state.events.is_empty() && !state.is_batch_in_flight).await;
    }
}
