//! lagline's health in OTLP. Its provider lives on, because a counter must keep its start time.

use std::sync::Arc;

use opentelemetry::KeyValue;
use opentelemetry::metrics::{AsyncInstrument, Histogram};
use opentelemetry_sdk::Resource;
use opentelemetry_sdk::metrics::data::ResourceMetrics;

use super::meter::ManualMeter;
use crate::Board;
use crate::catalogue::{HealthMetric, HistogramMetric, Selection, Step};

/// The largest family has five points for each plugin.
const MAX_POINTS: usize = 2_000;

pub(super) struct HealthMeter {
    manual: ManualMeter,
    board: Arc<Board>,
    histograms: Vec<(&'static HistogramMetric, Histogram<f64>)>,
}

impl HealthMeter {
    pub fn new(resource: Resource, board: &Arc<Board>, selection: &Selection) -> Self {
        let manual = ManualMeter::new(resource, MAX_POINTS);
        for metric in selection.health() {
            let Some(otlp) = metric.names.otlp else { continue };
            let (board, help) = (board.clone(), metric.names.help);
            let report = move |instrument: &dyn AsyncInstrument<f64>| observe(metric, &board, instrument);
            if metric.names.is_counter() {
                let counter = manual.meter.f64_observable_counter(otlp.name);
                counter.with_unit(otlp.unit).with_description(help).with_callback(report).build();
            } else {
                let gauge = manual.meter.f64_observable_gauge(otlp.name);
                gauge.with_unit(otlp.unit).with_description(help).with_callback(report).build();
            }
        }
        let timeouts = board.view().health.end_to_end.map(|figures| figures.timeouts);
        let histograms = selection.histograms().filter_map(|metric| {
            let (otlp, bounds) = (metric.names.otlp?, metric.bounds(timeouts?).collect());
            let histogram = manual.meter.f64_histogram(otlp.name).with_unit(otlp.unit).with_boundaries(bounds);
            Some((metric, histogram.with_description(metric.names.help).build()))
        });
        Self { histograms: histograms.collect(), manual, board: board.clone() }
    }

    pub fn collect(&self) -> Result<ResourceMetrics, String> {
        // The SDK takes a histogram only one observation at a time.
        for (step, broker, time) in self.board.take_unpushed().iter().filter_map(Step::timed) {
            for (metric, histogram) in self.histograms.iter().filter(|(metric, _)| metric.step == step) {
                histogram.record(time.as_secs_f64(), &[KeyValue::new(metric.label, broker.to_string())]);
            }
        }
        self.manual.collect()
    }
}

fn observe(metric: &HealthMetric, board: &Board, instrument: &dyn AsyncInstrument<f64>) {
    for (values, value) in (metric.points)(&board.view().health) {
        let attributes = metric.labels.iter().zip(values).map(|(&name, value)| KeyValue::new(name, value.into_owned()));
        instrument.observe(value, &attributes.collect::<Vec<_>>());
    }
}
