//! lagline's health in OTLP. Its provider lives on, because a counter must keep its start time.

use std::sync::Arc;

use opentelemetry::KeyValue;
use opentelemetry::metrics::AsyncInstrument;
use opentelemetry_sdk::Resource;
use opentelemetry_sdk::metrics::data::ResourceMetrics;

use super::meter::ManualMeter;
use crate::Board;
use crate::catalogue::{HealthMetric, Selection};

/// The largest family has five points for each plugin.
const MAX_POINTS: usize = 2_000;

pub(super) struct HealthMeter(ManualMeter);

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
        Self(manual)
    }

    pub fn collect(&self) -> Result<ResourceMetrics, String> {
        self.0.collect()
    }
}

fn observe(metric: &HealthMetric, board: &Board, instrument: &dyn AsyncInstrument<f64>) {
    for (values, value) in (metric.points)(&board.view().health) {
        let attributes = metric.labels.iter().zip(values).map(|(&name, value)| KeyValue::new(name, value.to_owned()));
        instrument.observe(value, &attributes.collect::<Vec<_>>());
    }
}
