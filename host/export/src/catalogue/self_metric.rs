//! The definition of a metric about lagline itself.

use super::names::{Instrument, Names, OtlpName};
use super::scheme::Scheme;

pub struct Definition {
    pub names: Names,
    pub(crate) metric_type: MetricType,
    pub(crate) label_names: &'static [&'static str],
    /// `None` for a metric that every scheme has.
    pub(crate) scheme: Option<Scheme>,
}

/// A metric's type in Prometheus.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum MetricType {
    Counter,
    Gauge,
    Histogram,
}

impl MetricType {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Counter => "counter",
            Self::Gauge => "gauge",
            Self::Histogram => "histogram",
        }
    }
}

impl Definition {
    pub const fn counter(prometheus_name: &'static str, help: &'static str) -> Self {
        Self::new(MetricType::Counter, prometheus_name, help)
    }

    pub const fn gauge(prometheus_name: &'static str, help: &'static str) -> Self {
        Self::new(MetricType::Gauge, prometheus_name, help)
    }

    pub const fn histogram(prometheus_name: &'static str, help: &'static str) -> Self {
        Self::new(MetricType::Histogram, prometheus_name, help)
    }

    const fn new(metric_type: MetricType, prometheus: &'static str, help: &'static str) -> Self {
        Self { names: Names { prometheus, otlp: None, help }, metric_type, label_names: &[], scheme: None }
    }

    /// Sends the metric over OTLP too. Without an OTLP name, only Prometheus gets the metric.
    pub const fn otlp(mut self, name: &'static str, unit: &'static str) -> Self {
        let instrument = match self.metric_type {
            MetricType::Counter => Instrument::Counter,
            MetricType::Gauge => Instrument::Gauge,
            MetricType::Histogram => Instrument::Histogram,
        };
        self.names.otlp = Some(OtlpName { name, unit, instrument });
        self
    }

    pub const fn labels(mut self, label_names: &'static [&'static str]) -> Self {
        self.label_names = label_names;
        self
    }

    pub const fn only_in(mut self, scheme: Scheme) -> Self {
        self.scheme = Some(scheme);
        self
    }
}
