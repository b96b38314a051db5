//! Every metric, defined once. Prometheus text, OTLP and the metrics reference all come from here.

mod cluster;
mod end_to_end;
mod families;
mod groups;
mod health;
mod kafka_exporter;
mod kafka_lag_exporter;
mod kminion;
mod koffset;
mod labels;
mod own;
mod points;
mod reference;
mod selection;

use std::sync::LazyLock;

pub(crate) use self::end_to_end::{HistogramMetric, Step};
pub(crate) use self::families::Family;
pub(crate) use self::health::HealthMetric;
pub(crate) use self::labels::{Dialect, Owner};
pub(crate) use self::points::{Point, Rows, Value, rounded};
pub use self::reference::reference;
pub use self::selection::{Detail, Scheme, Selection, TopicKey};

/// Metrics about Kafka, in every naming scheme.
static SNAPSHOT: LazyLock<Vec<SnapshotMetric>> = LazyLock::new(|| {
    let schemes = [
        (Scheme::KafkaExporter, kafka_exporter::metrics()),
        (Scheme::Lagline, own::metrics()),
        (Scheme::Lagline, cluster::metrics()),
        (Scheme::Lagline, groups::metrics()),
        (Scheme::Kminion, kminion::metrics()),
        (Scheme::Koffset, koffset::metrics()),
        (Scheme::KafkaLagExporter, kafka_lag_exporter::metrics()),
    ];
    let in_scheme =
        |(scheme, metrics): (_, Vec<_>)| metrics.into_iter().map(move |metric| SnapshotMetric { scheme, ..metric });
    schemes.into_iter().flat_map(in_scheme).collect()
});

pub(crate) struct SnapshotMetric {
    pub names: Names,
    pub rows: Rows,
    pub scheme: Scheme,
    /// The least at which it is exported.
    pub detail: Detail,
}

fn metric(prometheus: &'static str, otlp: Option<OtlpName>, help: &'static str, rows: Rows) -> SnapshotMetric {
    SnapshotMetric {
        names: Names { prometheus, otlp, help },
        rows,
        scheme: Scheme::Lagline,
        detail: Detail::Subscription,
    }
}

impl SnapshotMetric {
    fn only_from(self, detail: Detail) -> Self {
        Self { detail, ..self }
    }
}

const OFFSET: &str = "{offset}";

pub(crate) struct Names {
    pub prometheus: &'static str,
    /// `None` for a metric that only Prometheus gets.
    pub otlp: Option<OtlpName>,
    pub help: &'static str,
}

#[derive(Clone, Copy)]
pub(crate) struct OtlpName {
    pub name: &'static str,
    /// Never `1`, which turns into a `_ratio` suffix downstream.
    pub unit: &'static str,
    pub instrument: Instrument,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Instrument {
    Gauge,
    /// Cumulative and not monotonic. In Prometheus it is a gauge.
    Sum,
    Counter,
    Histogram,
}

impl Names {
    pub fn is_counter(&self) -> bool {
        self.prometheus.ends_with("_total") || kminion::COUNTERS_OF_BYTES.contains(&self.prometheus)
    }
}

const fn gauge(name: &'static str, unit: &'static str) -> Option<OtlpName> {
    Some(OtlpName { name, unit, instrument: Instrument::Gauge })
}

const fn sum(name: &'static str, unit: &'static str) -> Option<OtlpName> {
    Some(OtlpName { name, unit, instrument: Instrument::Sum })
}

const fn counter(name: &'static str, unit: &'static str) -> Option<OtlpName> {
    Some(OtlpName { name, unit, instrument: Instrument::Counter })
}
