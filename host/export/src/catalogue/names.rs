//! A metric's names in Prometheus and in OTLP.

/// The OTLP unit of offsets.
pub(super) const OFFSET: &str = "{offset}";

#[derive(Clone, Copy)]
pub struct Names {
    pub prometheus: &'static str,
    /// `None` for a metric that only Prometheus gets.
    pub otlp: Option<OtlpName>,
    pub help: &'static str,
}

#[derive(Clone, Copy)]
pub struct OtlpName {
    pub name: &'static str,
    /// The unit is never `1`, because back ends turn that into a `_ratio` suffix.
    pub unit: &'static str,
    pub instrument: Instrument,
}

/// A metric's type in OTLP.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Instrument {
    Gauge,
    /// A cumulative sum that is not monotonic. In Prometheus such a metric is a gauge.
    Sum,
    Counter,
    Histogram,
}

impl Names {
    /// Whether a snapshot metric is a counter in Prometheus.
    pub fn is_counter(&self) -> bool {
        self.prometheus.ends_with("_total")
    }
}

pub(super) const fn gauge(name: &'static str, unit: &'static str) -> Option<OtlpName> {
    Some(OtlpName { name, unit, instrument: Instrument::Gauge })
}

pub(super) const fn sum(name: &'static str, unit: &'static str) -> Option<OtlpName> {
    Some(OtlpName { name, unit, instrument: Instrument::Sum })
}

pub(super) const fn counter(name: &'static str, unit: &'static str) -> Option<OtlpName> {
    Some(OtlpName { name, unit, instrument: Instrument::Counter })
}
