//! The events that one receiver has yet to accept, oldest first.

use std::collections::VecDeque;
use std::sync::Arc;

use lagline_engine::alerts::{Event, MAX_ALERTS};
use tokio::sync::watch;

use crate::{Board, DeliveryHealth};

/// All that one plugin can raise in one cycle fits.
const MAX_EVENTS: usize = MAX_ALERTS;
const MAX_TEXT_BYTES: usize = 64 << 20;

pub(super) struct Queue {
    pub receiver: String,
    board: Arc<Board>,
    state: watch::Sender<State>,
}

#[derive(Default)]
struct State {
    events: VecDeque<Event>,
    text_bytes: usize,
    /// The courier holds a batch.
    sending: bool,
}

impl State {
    fn pop(&mut self) -> Option<Event> {
        self.events.pop_front().inspect(|event| self.text_bytes -= event.alert.text_bytes())
    }
}

impl Queue {
    pub fn new(receiver: String, board: Arc<Board>) -> Self {
        let queue = Self { receiver, board, state: watch::Sender::default() };
        // Counters start at 0, so that the first failure shows as an increase.
        queue.count(|_| ());
        queue
    }

    pub fn count(&self, change: impl FnOnce(&mut DeliveryHealth)) {
        self.board.record(|health| change(health.receivers.entry(self.receiver.clone()).or_default()));
    }

    /// When it is full the oldest go, since the newest say how things stand.
    pub fn add(&self, events: &[Event]) {
        let mut dropped = 0;
        self.state.send_modify(|state| {
            state.events.extend(events.iter().cloned());
            state.text_bytes += events.iter().map(|event| event.alert.text_bytes()).sum::<usize>();
            while state.events.len() > MAX_EVENTS || state.text_bytes > MAX_TEXT_BYTES {
                state.pop();
                dropped += 1;
            }
        });
        self.count(|health| health.dropped += dropped);
    }

    /// Waits for an event. Then takes up to `count`, or fewer once they hold `text_bytes`. Cancelling it loses none.
    pub async fn next_batch(&self, count: usize, text_bytes: usize) -> Vec<Event> {
        self.state.send_modify(|state| state.sending = false);
        _ = self.state.subscribe().wait_for(|state| !state.events.is_empty()).await;
        let mut batch = Vec::new();
        self.state.send_modify(|state| {
            let before = state.text_bytes;
            while batch.len() < count && before - state.text_bytes < text_bytes {
                let Some(event) = state.pop() else { break };
                batch.push(event);
            }
            state.sending = true;
        });
        batch
    }

    pub async fn until_empty(&self) {
        _ = self.state.subscribe().wait_for(|state| state.events.is_empty() && !state.sending).await;
    }
}
