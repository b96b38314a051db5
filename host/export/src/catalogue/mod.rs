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
mod docs_tables;
mod groups;
mod health_metrics;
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
mod scheme;
mod selection;
mod self_metric;
mod self_metric_values;
mod snapshot_metric;
mod topic_config_key;

pub use self::docs_tables::reference;
pub(crate) use self::health_metrics::read_status_metrics;
pub use self::labels::{Dialect, Owner};
pub use self::names::{Instrument, Names, OtlpName};
pub use self::plugin_metrics::Family;
pub use self::points::{Level, Point, Rows, Value, rounded};
pub(crate) use self::process_metrics::read_process_metrics;
pub use self::scheme::{Detail, Scheme};
pub use self::selection::Selection;
pub use self::self_metric::Definition;
pub(crate) use self::self_metric::MetricType;
pub(crate) use self::self_metric_values::{HistogramValue, Reading, Sample, SampleValue};
pub use self::snapshot_metric::SnapshotMetric;
pub use self::topic_config_key::TopicKey;
