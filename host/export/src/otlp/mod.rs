//! Builds the messages of an OTLP push.
//!
//! lagline's own metrics come from the OpenTelemetry SDK. A snapshot's points are encoded directly, because they need
//! no aggregation, and because the SDK can neither flag a series that has ended nor leave out a start time.

mod attribute_sets;
mod protobuf;
mod pushed_metric;
mod request;
mod self_metrics;
mod series_set;
mod snapshot_encoder;

pub use self::request::MAX_REQUEST_BYTES;
pub use self::self_metrics::SelfMetricsMeter;
pub use self::snapshot_encoder::{Push, PushedSnapshot, SnapshotEncoder};
