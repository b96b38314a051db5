//! The catalogue of metrics, each defined once. Prometheus text, OTLP and the metrics reference all come from here.
//!
//! There are four kinds of metric:
//!
//! - Snapshot metrics describe Kafka. `lag`, `cluster` and `groups` have lagline's names, and each other exporter whose
//!   names lagline offers has a file of its own.
//! - `plugin_metrics` are the alerts, and the gauges that plugins derive.
//! - `status_metrics` and `process_metrics` describe lagline, and are computed when they are read.
//! - A component's own counters are declared beside its code, each with a [`Definition`].

mod cluster;
mod definition;
mod groups;
mod kafka_exporter;
mod kafka_lag_exporter;
mod kminion;
mod koffset;
mod labels;
mod lag;
mod names;
mod plugin_metrics;
mod points;
mod process_metrics;
mod reading;
mod reference;
mod scheme;
mod selection;
mod snapshot_metric;
mod status_metrics;
mod topic_key;

pub use self::definition::Definition;
pub(crate) use self::definition::MetricType;
pub use self::labels::{Dialect, Owner};
pub use self::names::{Instrument, Names, OtlpName};
pub use self::plugin_metrics::Family;
pub use self::points::{Level, Point, Rows, Value, rounded};
pub(crate) use self::process_metrics::read_process_metrics;
pub(crate) use self::reading::{HistogramValue, Reading, Sample, SampleValue};
pub use self::reference::reference;
pub use self::scheme::{Detail, Scheme};
pub use self::selection::Selection;
pub use self::snapshot_metric::SnapshotMetric;
pub(crate) use self::status_metrics::read_status_metrics;
pub use self::topic_key::TopicKey;
