//! Splits a snapshot into requests that a collector with default limits accepts.
//!
//! Each chunk has a meter provider of its own. So no point outlives its row, and only one chunk is in memory.

use std::iter::Peekable;
use std::sync::Arc;

use lagline_engine::snapshot::{Labels, Snapshot};
use opentelemetry::KeyValue;
use opentelemetry::metrics::Meter;
use opentelemetry_sdk::Resource;
use opentelemetry_sdk::metrics::data::ResourceMetrics;

use super::meter::{self, ManualMeter};
use crate::catalogue::{Dialect, Family, Instrument, OtlpName, Owner, Point, Selection, Value};

const MAX_POINTS: usize = 5_000;
/// Half of gRPC's default limit, which leaves room for the last point.
const MAX_ATTRIBUTE_BYTES: usize = 2 << 20;
/// More than protobuf adds to an attribute's name and value.
const ATTRIBUTE_OVERHEAD: usize = 16;

type Record = Box<dyn Fn(Value, &[KeyValue])>;

pub(super) fn of(snapshot: &Snapshot, selection: &Selection) -> impl Iterator<Item = Result<ResourceMetrics, String>> {
    let points =
        selection.for_otlp().filter_map(|metric| Some((metric.names.otlp?, metric))).flat_map(|(otlp, metric)| {
            metric.rows.points(snapshot, false).map(move |point| (otlp, metric.names.help, point))
        });
    let resource = meter::resource(snapshot.cluster_id.clone(), selection);
    in_chunks(points, resource, |meter, points| fill(meter, snapshot, selection, points))
}

pub(super) fn of_families<'a>(
    families: &'a [Family<'a>],
    resource: Resource,
) -> impl Iterator<Item = Result<ResourceMetrics, String>> {
    let points = families.iter().flat_map(|family| family.points.iter().map(move |point| (family, point)));
    in_chunks(points, resource, |meter, points| fill_from_families(meter, points))
}

/// `fill` takes as many points as fit into one.
fn in_chunks<Points: Iterator>(
    points: Points,
    resource: Resource,
    fill: impl Fn(&Meter, &mut Peekable<Points>),
) -> impl Iterator<Item = Result<ResourceMetrics, String>> {
    let mut points = points.peekable();
    std::iter::from_fn(move || {
        points.peek()?;
        let manual = ManualMeter::new(resource.clone(), MAX_POINTS);
        fill(&manual.meter, &mut points);
        Some(manual.collect())
    })
}

fn fill_from_families<'a>(meter: &Meter, points: impl Iterator<Item = (&'a Family<'a>, &'a (Labels, f64))>) {
    let (mut instrument, mut bytes) = (None, 0);
    for (family, (labels, value)) in points.take(MAX_POINTS) {
        instrument.take_if(|(name, _)| *name != family.otlp);
        let (_, gauge) = instrument.get_or_insert_with(|| {
            bytes += family.otlp.len() + family.help.len();
            (family.otlp, meter.f64_gauge(family.otlp.to_owned()).with_description(family.help.to_owned()).build())
        });
        let with_values = labels.iter().filter(|(_, value)| !value.is_empty());
        let attributes: Vec<_> = with_values.map(|(name, value)| KeyValue::new(name.clone(), value.clone())).collect();
        gauge.record(value.clamp(f64::MIN, f64::MAX), &attributes);
        bytes += labels.iter().map(|(name, value)| name.len() + value.len() + ATTRIBUTE_OVERHEAD).sum::<usize>();
        if bytes >= MAX_ATTRIBUTE_BYTES {
            break;
        }
    }
}

fn fill(
    meter: &Meter,
    snapshot: &Snapshot,
    selection: &Selection,
    points: &mut Peekable<impl Iterator<Item = (OtlpName, &'static str, Point)>>,
) {
    let mut instrument: Option<(&str, Record)> = None;
    let mut attributes = Attributes::default();
    let mut bytes = 0;
    for (otlp, help, point) in points.take(MAX_POINTS) {
        instrument.take_if(|(name, _)| *name != otlp.name);
        let (_, record) = instrument.get_or_insert_with(|| (otlp.name, recorder(meter, otlp, help, point.value)));
        record(point.value, attributes.of(snapshot, selection, point));
        bytes += attributes.bytes;
        if bytes >= MAX_ATTRIBUTE_BYTES {
            break;
        }
    }
}

/// All the points of a metric are of the same kind as `first`.
fn recorder(meter: &Meter, otlp: OtlpName, help: &'static str, first: Value) -> Record {
    if let Value::Float(_) = first {
        let gauge = meter.f64_gauge(otlp.name).with_unit(otlp.unit).with_description(help).build();
        // The SDK drops an infinite point, which would read as "unknown".
        Box::new(move |value, attributes| gauge.record(value.as_f64().min(f64::MAX), attributes))
    } else if otlp.instrument == Instrument::Sum {
        let sum = meter.i64_up_down_counter(otlp.name).with_unit(otlp.unit).with_description(help).build();
        Box::new(move |value, attributes| sum.add(value.as_i64(), attributes))
    } else {
        let gauge = meter.i64_gauge(otlp.name).with_unit(otlp.unit).with_description(help).build();
        Box::new(move |value, attributes| gauge.record(value.as_i64(), attributes))
    }
}

/// The attributes of the last point, most of which the next one shares.
#[derive(Default)]
struct Attributes {
    owner: Option<Owner>,
    list: Vec<KeyValue>,
    shared: usize,
    bytes: usize,
}

impl Attributes {
    fn of(&mut self, snapshot: &Snapshot, selection: &Selection, point: Point) -> &[KeyValue] {
        if self.owner.replace(point.owner) != Some(point.owner) {
            let mut labels = point.owner.labels(snapshot, Dialect::Otlp, &selection.topic_keys);
            labels.retain(|(name, value)| !value.is_empty() || *name == "group");
            self.bytes = labels.iter().map(|(name, value)| name.len() + value.len() + ATTRIBUTE_OVERHEAD).sum();
            self.shared = labels.len();
            self.list = labels
                .into_iter()
                .map(|(name, value)| KeyValue::new(Arc::from(name), Arc::<str>::from(value)))
                .collect();
        }
        self.list.truncate(self.shared);
        self.list.extend(point.partition.map(|number| KeyValue::new("partition", i64::from(number))));
        &self.list
    }
}
