//! Splits metrics into chunks, each a request that a collector with default limits accepts.
//!
//! Each chunk has a meter provider of its own. So no point outlives its row, and only one chunk is in memory at a time.

use std::iter::Peekable;
use std::sync::Arc;

use lagline_engine::model::{Labels, Snapshot};
use lagline_export::catalogue::{Dialect, Family, Instrument, OtlpName, Owner, Point, Selection, Value};
use lagline_export::manual_meter::ManualMeter;
use opentelemetry::KeyValue;
use opentelemetry::metrics::Meter;
use opentelemetry_sdk::Resource;
use opentelemetry_sdk::error::OTelSdkError;
use opentelemetry_sdk::metrics::data::ResourceMetrics;

use super::resource::resource;
use super::transport::{ATTRIBUTE_OVERHEAD_BYTES, MAX_REQUEST_BYTES};

const MAX_POINTS_PER_CHUNK: usize = 5_000;

type Chunk = Result<ResourceMetrics, OTelSdkError>;

/// Records a value with its attributes in one instrument, whatever the instrument's type.
type RecordFn = Box<dyn Fn(Value, &[KeyValue])>;

/// A point, with the name and the description of its metric.
struct NamedPoint {
    otlp: OtlpName,
    help: &'static str,
    point: Point,
}

/// Returns the chunks of the catalogue's metrics.
pub(super) fn of_snapshot(snapshot: &Snapshot, selection: &Selection) -> impl Iterator<Item = Chunk> {
    let metrics = selection.for_otlp().filter_map(|metric| Some((metric.names.otlp?, metric)));
    let points = metrics.flat_map(|(otlp, metric)| {
        metric.rows.points(snapshot, false).map(move |point| NamedPoint { otlp, help: metric.names.help, point })
    });
    let resource = resource(snapshot.cluster_id.clone(), selection);
    in_chunks(points, resource, |meter, points| fill_from_snapshot(meter, snapshot, selection, points))
}

/// Returns the chunks of the metrics that are known only at run time: alerts, and the gauges that plugins derive.
pub(super) fn of_families<'a>(families: &'a [Family<'a>], resource: Resource) -> impl Iterator<Item = Chunk> {
    let points = families.iter().flat_map(|family| family.points.iter().map(move |point| (family, point)));
    in_chunks(points, resource, |meter, points| fill_from_families(meter, points))
}

/// `fill` records as many points as fit into one chunk, and leaves the rest in the iterator.
fn in_chunks<Points: Iterator>(
    points: Points,
    resource: Resource,
    fill: impl Fn(&Meter, &mut Peekable<Points>),
) -> impl Iterator<Item = Chunk> {
    let mut points = points.peekable();
    std::iter::from_fn(move || {
        points.peek()?;
        let manual_meter = ManualMeter::new(resource.clone(), MAX_POINTS_PER_CHUNK);
        fill(&manual_meter.meter, &mut points);
        Some(manual_meter.collect())
    })
}

fn fill_from_families<'a>(meter: &Meter, points: impl Iterator<Item = (&'a Family<'a>, &'a (Labels, f64))>) {
    let mut current_gauge = None;
    let mut bytes = 0;
    for (family, (labels, value)) in points.take(MAX_POINTS_PER_CHUNK) {
        let gauge = match &current_gauge {
            Some((name, gauge)) if *name == family.otlp => gauge,
            _ => {
                bytes += family.otlp.len() + family.help.len();
                let gauge = meter.f64_gauge(family.otlp.to_owned()).with_description(family.help.to_owned()).build();
                &current_gauge.insert((family.otlp, gauge)).1
            }
        };
        let mut attributes = Vec::new();
        for (label_name, label_value) in labels {
            bytes += attribute_bytes(label_name, label_value);
            if !label_value.is_empty() {
                attributes.push(KeyValue::new(label_name.clone(), label_value.clone()));
            }
        }
        // The SDK drops an infinite point, which would then read as unknown.
        gauge.record(value.clamp(f64::MIN, f64::MAX), &attributes);
        if bytes >= MAX_REQUEST_BYTES {
            break;
        }
    }
}

fn fill_from_snapshot(
    meter: &Meter,
    snapshot: &Snapshot,
    selection: &Selection,
    points: impl Iterator<Item = NamedPoint>,
) {
    let mut current_instrument: Option<(&str, RecordFn)> = None;
    let mut attributes = AttributeCache::default();
    let mut bytes = 0;
    for NamedPoint { otlp, help, point } in points.take(MAX_POINTS_PER_CHUNK) {
        let record = match &current_instrument {
            Some((name, record)) if *name == otlp.name => record,
            _ => &current_instrument.insert((otlp.name, create_instrument(meter, otlp, help, point.value))).1,
        };
        record(point.value, attributes.of_point(snapshot, selection, point));
        bytes += attributes.owner_bytes;
        if bytes >= MAX_REQUEST_BYTES {
            break;
        }
    }
}

/// The first value decides between integers and floats, since all the values of a metric have the same type.
fn create_instrument(meter: &Meter, otlp: OtlpName, help: &'static str, first_value: Value) -> RecordFn {
    if let Value::Float(_) = first_value {
        let gauge = meter.f64_gauge(otlp.name).with_unit(otlp.unit).with_description(help).build();
        // The SDK drops an infinite point, which would then read as unknown.
        Box::new(move |value, attributes| gauge.record(value.as_f64().min(f64::MAX), attributes))
    } else if otlp.instrument == Instrument::Sum {
        let sum = meter.i64_up_down_counter(otlp.name).with_unit(otlp.unit).with_description(help).build();
        Box::new(move |value, attributes| sum.add(value.as_i64(), attributes))
    } else {
        let gauge = meter.i64_gauge(otlp.name).with_unit(otlp.unit).with_description(help).build();
        Box::new(move |value, attributes| gauge.record(value.as_i64(), attributes))
    }
}

fn attribute_bytes(name: &str, value: &str) -> usize {
    name.len() + value.len() + ATTRIBUTE_OVERHEAD_BYTES
}

/// The attributes of the last point. The next point usually has the same owner, and differs only in its partition.
#[derive(Default)]
struct AttributeCache {
    owner: Option<Owner>,
    /// The owner's attributes, followed by the partition if the last point had one.
    attributes: Vec<KeyValue>,
    owner_attribute_count: usize,
    owner_bytes: usize,
}

impl AttributeCache {
    fn of_point(&mut self, snapshot: &Snapshot, selection: &Selection, point: Point) -> &[KeyValue] {
        if self.owner != Some(point.owner) {
            self.set_owner(snapshot, selection, point.owner);
        }
        self.attributes.truncate(self.owner_attribute_count);
        if let Some(partition) = point.partition {
            self.attributes.push(KeyValue::new("partition", i64::from(partition)));
        }
        &self.attributes
    }

    fn set_owner(&mut self, snapshot: &Snapshot, selection: &Selection, owner: Owner) {
        self.owner = Some(owner);
        self.attributes.clear();
        self.owner_bytes = 0;
        for (name, value) in owner.labels(snapshot, Dialect::Otlp, &selection.topic_keys) {
            // An empty value means no attribute, except that Kafka allows a group with an empty name.
            if !value.is_empty() || name == "group" {
                self.owner_bytes += attribute_bytes(name, &value);
                self.attributes.push(KeyValue::new(Arc::from(name), Arc::<str>::from(value)));
            }
        }
        self.owner_attribute_count = self.attributes.len();
    }
}
