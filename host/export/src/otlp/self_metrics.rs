//! Collects lagline's metrics about itself for an OTLP push.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Instant;

use opentelemetry::KeyValue;
use opentelemetry::metrics::AsyncInstrument;
use opentelemetry_sdk::Resource;
use opentelemetry_sdk::error::OTelSdkError;
use opentelemetry_sdk::metrics::Temporality;
use opentelemetry_sdk::metrics::data::ResourceMetrics;

use crate::catalogue::{Definition, MetricType, OtlpName, Reading, SampleValue, Selection, read_status_metrics};
use crate::instruments::{Instruments, MAX_SERIES, attributes, with_constants};
use crate::manual_meter::ManualMeter;
use crate::published::Published;

/// Each metric's points by its OTLP name, on their way from [`SelfMetricsMeter::collect`] to the SDK's callbacks.
type PendingPoints = HashMap<&'static str, Vec<(f64, Vec<KeyValue>)>>;

/// Reports the status metrics and a cluster's instruments under their OTLP names.
///
/// A provider's resource is fixed, so a new cluster id takes a new meter. Keep a meter between pushes otherwise,
/// because a counter must keep its start time. Counters keep their totals in a new meter, while histograms start empty.
pub struct SelfMetricsMeter {
    manual: ManualMeter,
    instruments: Instruments,
    selection: Arc<Selection>,
    registered: HashSet<&'static str>,
    pending: Arc<Mutex<PendingPoints>>,
}

impl SelfMetricsMeter {
    pub fn new(
        resource: Resource,
        temporality: Temporality,
        instruments: &Instruments,
        selection: Arc<Selection>,
    ) -> Self {
        let manual = ManualMeter::new(resource, temporality, MAX_SERIES);
        instruments.mirror_histograms(manual.meter.clone(), selection.clone());
        Self {
            manual,
            instruments: instruments.clone(),
            selection,
            registered: HashSet::new(),
            pending: Arc::default(),
        }
    }

    pub fn collect(&mut self, published: &Published) -> Result<ResourceMetrics, OTelSdkError> {
        let mut readings = read_status_metrics(published, Instant::now(), &self.selection);
        readings.extend(self.instruments.read(&self.selection)?);

        let mut pending = PendingPoints::new();
        for Reading { definition, samples } in readings {
            let Some(otlp) = definition.names.otlp else { continue };
            for sample in samples {
                // Histograms are skipped, since they have recorded straight into this meter.
                if let SampleValue::Number(value) = sample.value {
                    self.register_once(definition, otlp);
                    let attributes =
                        with_constants(attributes(definition, &sample.label_values), &self.selection.labels);
                    pending.entry(otlp.name).or_default().push((value, attributes));
                }
            }
        }
        *lock(&self.pending) = pending;
        self.manual.collect()
    }

    /// A metric is registered when it first has a point, because a component may create an instrument at any time.
    fn register_once(&mut self, definition: &Definition, otlp: OtlpName) {
        if !self.registered.insert(otlp.name) {
            return;
        }
        let pending = self.pending.clone();
        let report = move |instrument: &dyn AsyncInstrument<f64>| {
            let points = lock(&pending).remove(otlp.name).unwrap_or_default();
            for (value, attributes) in points {
                instrument.observe(value, &attributes);
            }
        };
        let help = definition.names.help;
        if definition.metric_type == MetricType::Counter {
            let counter = self.manual.meter.f64_observable_counter(otlp.name);
            counter.with_unit(otlp.unit).with_description(help).with_callback(report).build();
        } else {
            let gauge = self.manual.meter.f64_observable_gauge(otlp.name);
            gauge.with_unit(otlp.unit).with_description(help).with_callback(report).build();
        }
    }
}

fn lock(pending: &Mutex<PendingPoints>) -> MutexGuard<'_, PendingPoints> {
    pending.lock().unwrap_or_else(PoisonError::into_inner)
}
