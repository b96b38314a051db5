//! Counts the points that a collector rejects in a request that succeeds.
//!
//! The OpenTelemetry exporter reports them only in a log event, so they are counted in a `tracing` layer.

use std::cell::Cell;
use std::fmt::Debug;

use tracing::field::{Field, Visit};
use tracing::{Event, Metadata, Subscriber};
use tracing_subscriber::layer::{Context, Layer};

thread_local! {
    /// Each cluster pushes on a thread of its own, and the exporter logs on that thread.
    static REJECTED_POINTS: Cell<i64> = const { Cell::new(0) };
}

/// Returns the number of points that were rejected since the last call on this thread.
pub(super) fn take_rejected_points() -> i64 {
    REJECTED_POINTS.take()
}

/// Whether a log event is the exporter's report of a partial success.
pub fn is_rejection(metadata: &Metadata<'_>) -> bool {
    metadata.name().ends_with("MetricsClient.PartialSuccess")
}

/// A layer for the process's `tracing` subscriber. Without it, no rejected point is counted.
pub struct RejectionCounter;

impl<S: Subscriber> Layer<S> for RejectionCounter {
    fn on_event(&self, event: &Event<'_>, _: Context<'_, S>) {
        if is_rejection(event.metadata()) {
            event.record(&mut RejectedPointsVisitor);
        }
    }
}

struct RejectedPointsVisitor;

impl Visit for RejectedPointsVisitor {
    fn record_i64(&mut self, field: &Field, value: i64) {
        if field.name() == "rejected_data_points" && value > 0 {
            REJECTED_POINTS.set(REJECTED_POINTS.get().saturating_add(value));
        }
    }

    fn record_debug(&mut self, _: &Field, _: &dyn Debug) {}
}
