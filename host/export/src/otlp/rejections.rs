//! Counts the points that a collector rejects in a request that succeeds. The exporter only logs those.

use std::fmt::Debug;
use std::sync::Arc;

use tracing::field::{Field, Visit};
use tracing::{Event, Metadata, Subscriber};
use tracing_subscriber::layer::{Context, Layer};

use crate::Board;

/// Whether a log event is the exporter's report of a partial success.
pub fn is_rejection(metadata: &Metadata<'_>) -> bool {
    metadata.name().ends_with("MetricsClient.PartialSuccess")
}

/// A layer for the process's `tracing` subscriber.
pub struct RejectionCounter(pub Arc<Board>);

impl<S: Subscriber> Layer<S> for RejectionCounter {
    fn on_event(&self, event: &Event<'_>, _: Context<'_, S>) {
        if is_rejection(event.metadata()) {
            event.record(&mut Count(&self.0));
        }
    }
}

struct Count<'a>(&'a Board);

impl Visit for Count<'_> {
    fn record_i64(&mut self, field: &Field, value: i64) {
        if field.name() == "rejected_data_points" {
            self.0.record(|health| {
                let rejected = &mut health.otlp.get_or_insert_default().rejected_points;
                *rejected = rejected.saturating_add(value.try_into().unwrap_or(0));
            });
        }
    }

    fn record_debug(&mut self, _: &Field, _: &dyn Debug) {}
}
