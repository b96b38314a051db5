//! The one interface between the runtime and an output that pushes or writes.

use lagline_engine::alerts::Event;
use lagline_export::Feed;
use lagline_export::instruments::Instruments;
use lagline_store::recording::Entry;
use lagline_store::state::SavedState;

use crate::notification_queue::Queue;

/// An output of one cluster. Building one checks its settings, but neither writes nor connects.
///
/// Most sinks need only [`Sink::run`], where they follow the [`Feed`] and skip cycles when they are slow. A sink that
/// must see every cycle also takes what it needs in one of the `on_` methods. Those run on the cycle's thread, so
/// they only put work into a bounded queue.
#[async_trait::async_trait(?Send)]
pub trait Sink: Send + Sync {
    /// Names the sink's thread, and the sink in an error.
    fn name(&self) -> &'static str;

    /// Creates the sink's files, before lagline starts to serve. An error here stops lagline.
    fn open(&self) -> Result<(), Box<dyn std::error::Error + Send + Sync>> {
        Ok(())
    }

    /// The queue of a sink that delivers alerts. The state file carries its content across a restart.
    fn notification_queue(&self) -> Option<Queue> {
        None
    }

    /// Receives what a cycle collected, before the plugins have changed it.
    fn on_collected(&self, _entry: &Entry) {}

    /// Receives the outcome of a cycle, just after it was published.
    fn on_published(&self, _outcome: &CycleOutcome<'_>) {}

    /// Runs for as long as lagline does. It has a thread of its own, so it may block.
    async fn run(&self, feed: Feed, instruments: Instruments);

    /// Waits until the sink's queue is empty. lagline gives this two seconds when it stops.
    async fn flush(&self) {}
}

/// What a cycle produced beside the published value.
pub struct CycleOutcome<'a> {
    /// The alerts that fired or were resolved in this cycle.
    pub alert_events: &'a [Event],
    /// Returns the alerts and the plugins' state. It makes a copy, so only a sink that saves them calls it.
    pub saved_state: &'a dyn Fn() -> SavedState,
}
