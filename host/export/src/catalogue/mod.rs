//! Every metric, defined once. Prometheus text, OTLP and the metrics reference all come from here.

mod health;
mod points;
mod reference;
mod snapshot;

pub(crate) use self::health::{HEALTH, HealthMetric};
pub(crate) use self::points::{Owner, Point, Rows};
pub use self::reference::reference;
pub(crate) use self::snapshot::SNAPSHOT;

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
}

impl Names {
    pub fn is_counter(&self) -> bool {
        self.otlp.is_some_and(|otlp| otlp.instrument == Instrument::Counter)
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
