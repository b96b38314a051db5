//! Counts the points that a collector rejects in a request that succeeds. The exporter only logs those.

use std::cell::Cell;
use std::fmt::Debug;

use tracing::field::{Field, Visit};
use tracing::{Event, Metadata, Subscriber};
use tracing_subscriber::layer::{Context, Layer};

thread_local! {
    /// Each cluster pushes on a thread of its own, and the exporter logs on that thread.
    static REJECTED: Cell<u64> = const { Cell::new(0) };
}

/// Those since the last call on this thread.
pub(super) fn take() -> u64 {
    REJECTED.take()
}

/// Whether a log event is the exporter's report of a partial success.
pub fn is_rejection(metadata: &Metadata<'_>) -> bool {
    metadata.name().ends_with("MetricsClient.PartialSuccess")
}

/// A layer for the process's `tracing` subscriber.
pub struct RejectionCounter;

impl<S: Subscriber> Layer<S> for RejectionCounter {
    fn on_event(&self, event: &Event<'_>, _: Context<'_, S>) {
        if is_rejection(event.metadata()) {
            event.record(&mut Count);
        }
    }
}

struct Count;

impl Visit for Count {
    fn record_i64(&mut self, field: &Field, value: i64) {
        if field.name() == "rejected_data_points" {
            REJECTED.set(REJECTED.get().saturating_add(value.try_into().unwrap_or(0)));
        }
    }

    fn record_debug(&mut self, _: &Field, _: &dyn Debug) {}
}
