//! The counters and histograms that lagline's components keep about themselves, as OpenTelemetry instruments.
//!
//! A component declares a [`Definition`] beside its code, and gets a handle for it from [`Instruments`]. Every
//! instrument always records. The naming schemes and the exclusions apply when a scrape or a push reads it.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, LazyLock, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use lagline_engine::model::Labels;
use opentelemetry::KeyValue;
use opentelemetry::metrics::{self as otel, AsyncInstrument, Meter};
use opentelemetry_sdk::Resource;
use opentelemetry_sdk::error::OTelSdkError;
use opentelemetry_sdk::metrics::Temporality;
use opentelemetry_sdk::metrics::data::{AggregatedMetrics, MetricData};

pub use crate::catalogue::Definition;
use crate::catalogue::{HistogramValue, MetricType, Reading, Sample, SampleValue, Selection};
use crate::manual_meter::ManualMeter;
use crate::output_health::OutputHealth;

/// The most series that one instrument can have. The largest instruments have one series for each partition of the
/// end-to-end probe's topic, which by default has one partition for each broker. The limit is no higher because the SDK
/// reserves a table of this size for each instrument.
pub(crate) const MAX_SERIES: usize = 7_000;

/// A set of instruments that are read together. Clones share the set.
#[derive(Clone)]
pub struct Instruments(Arc<Shared>);

struct Shared {
    manual: ManualMeter,
    registry: Mutex<Registry>,
    output_health: OutputHealth,
}

/// The instruments that were created. The keys are their Prometheus names, which the SDK knows them by too.
#[derive(Default)]
struct Registry {
    definitions: BTreeMap<&'static str, &'static Definition>,
    histograms: BTreeMap<&'static str, Histogram>,
    mirror_target: Option<MirrorTarget>,
}

/// The meter of the OTLP push, in which each histogram gets a mirror.
struct MirrorTarget {
    meter: Meter,
    selection: Arc<Selection>,
}

impl Default for Instruments {
    fn default() -> Self {
        Self::new()
    }
}

impl Instruments {
    /// Creates the set for one cluster.
    pub fn new() -> Self {
        let manual = ManualMeter::new(Resource::builder_empty().build(), Temporality::Cumulative, MAX_SERIES);
        Self(Arc::new(Shared { manual, registry: Mutex::default(), output_health: OutputHealth::default() }))
    }

    pub fn output_health(&self) -> &OutputHealth {
        &self.0.output_health
    }

    /// The set for what belongs to no cluster. Its series get no constant labels, and are not sent over OTLP.
    pub fn of_process() -> &'static Self {
        static PROCESS: LazyLock<Instruments> = LazyLock::new(Instruments::new);
        &PROCESS
    }

    /// For the definition of a gauge, the counter can also go down. Counters for one definition share their series.
    pub fn counter(&self, definition: &'static Definition) -> Counter {
        let name = self.register(definition);
        let instrument = match definition.metric_type {
            MetricType::Counter => SdkCounter::Monotonic(self.meter().f64_counter(name).build()),
            _ => SdkCounter::UpDown(self.meter().f64_up_down_counter(name).build()),
        };
        Counter { definition, instrument }
    }

    /// Histograms for one definition share their series, and have the bounds of the first one.
    pub fn histogram(&self, definition: &'static Definition, bounds_in_seconds: Vec<f64>) -> Histogram {
        let name = self.register(definition);
        let mut registry = lock(&self.0.registry);
        if let Some(existing) = registry.histograms.get(name) {
            return existing.clone();
        }
        let histogram = Histogram(Arc::new(SharedHistogram {
            definition,
            instrument: self.meter().f64_histogram(name).with_boundaries(bounds_in_seconds.clone()).build(),
            bounds_in_seconds,
            declared_series: Mutex::default(),
            mirror: Mutex::default(),
        }));
        if let Some(target) = &registry.mirror_target {
            histogram.install_mirror(target);
        }
        registry.histograms.insert(name, histogram.clone());
        histogram
    }

    /// Calls `callback` at each scrape or push, to report each series' value and label values. A series that the
    /// callback does not report is absent. The callback must not create or read instruments.
    pub fn observe(
        &self,
        definition: &'static Definition,
        callback: impl Fn(&mut dyn FnMut(f64, &[&str])) + Send + Sync + 'static,
    ) {
        let name = self.register(definition);
        let report = move |instrument: &dyn AsyncInstrument<f64>| {
            callback(&mut |value, label_values| instrument.observe(value, &attributes(definition, label_values)));
        };
        if definition.metric_type == MetricType::Counter {
            self.meter().f64_observable_counter(name).with_callback(report).build();
        } else {
            self.meter().f64_observable_gauge(name).with_callback(report).build();
        }
    }

    /// Makes every present and future histogram also record into `meter`, in place of any earlier such meter.
    /// The SDK has no observable histogram, so there is no other way to get a histogram into a second provider.
    pub(crate) fn mirror_histograms(&self, meter: Meter, selection: Arc<Selection>) {
        let target = MirrorTarget { meter, selection };
        let mut registry = lock(&self.0.registry);
        for histogram in registry.histograms.values() {
            histogram.install_mirror(&target);
        }
        registry.mirror_target = Some(target);
    }

    /// Reads the selected instruments. The readings are ordered by name, and their samples by label values.
    pub(crate) fn read(&self, selection: &Selection) -> Result<Vec<Reading<'static>>, OTelSdkError> {
        let collected = self.0.manual.collect()?;
        let metrics = collected.scope_metrics().flat_map(|scope| scope.metrics());
        let data_by_name: BTreeMap<_, _> = metrics.map(|metric| (metric.name(), metric.data())).collect();

        let registry = lock(&self.0.registry);
        let mut readings = Vec::new();
        for (name, &definition) in &registry.definitions {
            if !selection.includes(definition) {
                continue;
            }
            let mut samples = match data_by_name.get(name) {
                Some(AggregatedMetrics::F64(data)) => samples_in(data, definition),
                _ => Vec::new(),
            };
            if let Some(histogram) = registry.histograms.get(name) {
                samples.extend(histogram.empty_samples());
            }
            // The sort is stable, so of a histogram's recorded sample and its empty one, the recorded one stays.
            samples.sort_by(|left, right| sort_key(left).cmp(sort_key(right)));
            samples.dedup_by(|later, earlier| later.label_values == earlier.label_values);
            readings.push(Reading { definition, samples });
        }
        Ok(readings)
    }

    fn meter(&self) -> &Meter {
        &self.0.manual.meter
    }

    /// Returns the instrument's name.
    fn register(&self, definition: &'static Definition) -> &'static str {
        lock(&self.0.registry).definitions.insert(definition.names.prometheus, definition);
        definition.names.prometheus
    }
}

/// A handle to a counter. Label values are given in the order of the definition's labels.
#[derive(Clone)]
pub struct Counter {
    definition: &'static Definition,
    instrument: SdkCounter,
}

#[derive(Clone)]
enum SdkCounter {
    Monotonic(otel::Counter<f64>),
    UpDown(otel::UpDownCounter<f64>),
}

impl Counter {
    /// A series is absent until something is added to it, so add 0 to make it start at 0.
    pub fn add(&self, amount: i64, label_values: &[&str]) {
        self.add_float(amount as f64, label_values);
    }

    pub fn add_seconds(&self, duration: Duration, label_values: &[&str]) {
        self.add_float(duration.as_secs_f64(), label_values);
    }

    fn add_float(&self, amount: f64, label_values: &[&str]) {
        let attributes = attributes(self.definition, label_values);
        match &self.instrument {
            SdkCounter::Monotonic(counter) => counter.add(amount, &attributes),
            SdkCounter::UpDown(counter) => counter.add(amount, &attributes),
        }
    }
}

/// A handle to a histogram of durations. Label values are given in the order of the definition's labels.
#[derive(Clone)]
pub struct Histogram(Arc<SharedHistogram>);

struct SharedHistogram {
    definition: &'static Definition,
    bounds_in_seconds: Vec<f64>,
    instrument: otel::Histogram<f64>,
    /// The label values of the series that a scrape shows even while they are empty.
    declared_series: Mutex<BTreeSet<Vec<String>>>,
    /// The instrument of the OTLP push, and the constant labels that its points get.
    mirror: Mutex<Option<(otel::Histogram<f64>, Labels)>>,
}

impl Histogram {
    pub fn record(&self, duration: Duration, label_values: &[&str]) {
        let attributes = attributes(self.0.definition, label_values);
        self.0.instrument.record(duration.as_secs_f64(), &attributes);
        if let Some((mirror, constants)) = &*lock(&self.0.mirror) {
            mirror.record(duration.as_secs_f64(), &with_constants(attributes, constants));
        }
    }

    /// Makes a series start at 0 in scrapes, so that Prometheus sees its first observation as an increase.
    pub fn declare(&self, label_values: &[&str]) {
        lock(&self.0.declared_series).insert(label_values.iter().map(|&value| value.to_owned()).collect());
    }

    fn install_mirror(&self, target: &MirrorTarget) {
        let definition = self.0.definition;
        let otlp = definition.names.otlp.filter(|_| target.selection.includes(definition));
        *lock(&self.0.mirror) = otlp.map(|otlp| {
            let builder = target.meter.f64_histogram(otlp.name).with_boundaries(self.0.bounds_in_seconds.clone());
            let mirror = builder.with_unit(otlp.unit).with_description(definition.names.help).build();
            (mirror, target.selection.labels.clone())
        });
    }

    fn empty_samples(&self) -> Vec<Sample<'static>> {
        let mut samples = Vec::new();
        for label_values in &*lock(&self.0.declared_series) {
            let buckets = self.0.bounds_in_seconds.iter().map(|&bound| (bound, 0)).collect();
            samples.push(Sample {
                label_values: label_values.iter().cloned().map(Cow::from).collect(),
                value: SampleValue::Histogram(HistogramValue { buckets, count: 0, sum: 0.0 }),
            });
        }
        samples
    }
}

/// Pairs the definition's label names with their values.
pub(crate) fn attributes(definition: &Definition, label_values: &[impl AsRef<str>]) -> Vec<KeyValue> {
    let labels = definition.label_names.iter().zip(label_values);
    labels.map(|(&name, value)| KeyValue::new(name, value.as_ref().to_owned())).collect()
}

/// A point's own attribute overrides a constant label of the same name.
pub(crate) fn with_constants(mut attributes: Vec<KeyValue>, constants: &Labels) -> Vec<KeyValue> {
    for (name, value) in constants {
        if attributes.iter().all(|own| own.key.as_str() != &**name) {
            attributes.push(KeyValue::new(name.clone(), value.clone()));
        }
    }
    attributes
}

fn samples_in(data: &MetricData<f64>, definition: &Definition) -> Vec<Sample<'static>> {
    let mut samples = Vec::new();
    match data {
        MetricData::Gauge(gauge) => {
            for point in gauge.data_points() {
                samples.extend(sample(definition, point.attributes(), SampleValue::Number(point.value())));
            }
        }
        MetricData::Sum(sum) => {
            for point in sum.data_points() {
                samples.extend(sample(definition, point.attributes(), SampleValue::Number(point.value())));
            }
        }
        MetricData::Histogram(histogram) => {
            for point in histogram.data_points() {
                // The SDK counts each bucket apart, while a Prometheus bucket includes all lower ones.
                let mut buckets = Vec::new();
                let mut running_count = 0;
                for (bound, count) in point.bounds().zip(point.bucket_counts()) {
                    running_count += count;
                    buckets.push((bound, running_count));
                }
                let value = HistogramValue { buckets, count: point.count(), sum: point.sum() };
                samples.extend(sample(definition, point.attributes(), SampleValue::Histogram(value)));
            }
        }
        MetricData::ExponentialHistogram(_) => {}
    }
    samples
}

/// Returns `None` for a point that lacks a label, such as the one into which the SDK merges the series beyond
/// [`MAX_SERIES`].
fn sample<'a>(
    definition: &Definition,
    attributes: impl Iterator<Item = &'a KeyValue>,
    value: SampleValue,
) -> Option<Sample<'static>> {
    let attributes: Vec<_> = attributes.collect();
    let mut label_values = Vec::new();
    for &name in definition.label_names {
        let attribute = attributes.iter().find(|attribute| attribute.key.as_str() == name)?;
        label_values.push(attribute.value.as_str().into_owned().into());
    }
    Some(Sample { label_values, value })
}

/// Orders numbers by value, so that broker 2 comes before broker 10.
fn sort_key<'a>(sample: &'a Sample<'_>) -> impl Iterator<Item = (Option<i64>, &'a str)> {
    sample.label_values.iter().map(|value| (value.parse().ok(), &**value))
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
