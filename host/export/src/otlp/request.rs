//! Writes an `ExportMetricsServiceRequest`. The numbers are the fields of OTLP's `metrics.proto` and `common.proto`.

use opentelemetry_sdk::Resource;

use super::protobuf::{self, OpenMessage};
use crate::catalogue::{Instrument, Value};
use crate::manual_meter::scope;

/// The most bytes in a request before compression. Datadog accepts no more, and other receivers accept 1 MB or over.
pub const MAX_REQUEST_BYTES: usize = 500_000;
/// An upper bound on a point's bytes beside its attributes, and on the fields that close a metric.
const MAX_POINT_OVERHEAD_BYTES: usize = 96;

const POINT_ATTRIBUTES: u8 = 7;
const RESOURCE_ATTRIBUTES: u8 = 1;
const NO_RECORDED_VALUE: u64 = 1;
const DELTA: u64 = 1;
const CUMULATIVE: u64 = 2;

/// What a request says about a metric, apart from its points.
#[derive(Clone, PartialEq)]
pub(super) struct Descriptor {
    pub name: String,
    pub unit: &'static str,
    pub help: String,
    pub instrument: Instrument,
}

pub(super) struct DataPoint<'a> {
    /// Encoded by [`write_point_attribute`].
    pub attributes: &'a [u8],
    pub partition: Option<i32>,
    /// Only a counter has a start time. Some back ends store a 0 at the start time of any point.
    pub start_unix_nanos: Option<u64>,
    /// `None` flags a series that has ended.
    pub value: Option<Value>,
}

pub(super) struct Request {
    out: Vec<u8>,
    unix_nanos: u64,
    sends_deltas: bool,
    resource_and_scope: [OpenMessage; 2],
    /// The `Metric` and its `Gauge` or `Sum`, once the metric has a point.
    metric: Option<[OpenMessage; 2]>,
    has_points: bool,
    partition_attribute: Vec<u8>,
}

impl Request {
    pub fn new(resource: &Resource, unix_nanos: u64, sends_deltas: bool) -> Self {
        let mut out = Vec::with_capacity(MAX_REQUEST_BYTES);
        let resource_metrics = protobuf::open(&mut out, 1);
        let attributes = protobuf::open(&mut out, 1);
        for (name, value) in resource {
            match value {
                opentelemetry::Value::I64(number) => {
                    write_integer(&mut out, RESOURCE_ATTRIBUTES, name.as_str(), *number)
                }
                text => write_text(&mut out, RESOURCE_ATTRIBUTES, name.as_str(), &text.as_str()),
            }
        }
        attributes.close(&mut out);

        let scope_metrics = protobuf::open(&mut out, 2);
        let scope_message = protobuf::open(&mut out, 1);
        let scope = scope();
        protobuf::bytes(&mut out, 1, scope.name().as_bytes());
        protobuf::bytes(&mut out, 2, scope.version().unwrap_or_default().as_bytes());
        scope_message.close(&mut out);

        let resource_and_scope = [resource_metrics, scope_metrics];
        let partition_attribute = Vec::new();
        Self { out, unix_nanos, sends_deltas, resource_and_scope, metric: None, has_points: false, partition_attribute }
    }

    /// A request always has room for one point.
    #[inline]
    pub fn has_room_for(&self, descriptor: &Descriptor, attributes: &[u8]) -> bool {
        let descriptor_bytes = descriptor.name.len() + descriptor.unit.len() + descriptor.help.len();
        let needed = descriptor_bytes + attributes.len() + MAX_POINT_OVERHEAD_BYTES;
        !self.has_points || self.out.len() + needed <= MAX_REQUEST_BYTES
    }

    /// Call [`Self::end_metric`] before a point of another metric.
    #[inline]
    pub fn add(&mut self, descriptor: &Descriptor, point: DataPoint) {
        if self.metric.is_none() {
            self.begin_metric(descriptor);
        }
        self.partition_attribute.clear();
        if let Some(partition) = point.partition {
            write_integer(&mut self.partition_attribute, POINT_ATTRIBUTES, "partition", partition.into());
        }
        let fixed_fields = 1 + usize::from(point.start_unix_nanos.is_some()) + usize::from(point.value.is_some());
        let flag_bytes = if point.value.is_none() { 2 } else { 0 };
        let size = 9 * fixed_fields + flag_bytes + point.attributes.len() + self.partition_attribute.len();

        // The fields that differ from the last point go last and side by side, which compresses best.
        let out = &mut self.out;
        protobuf::length(out, 1, size);
        protobuf::fixed(out, 3, self.unix_nanos.to_le_bytes());
        out.extend_from_slice(point.attributes);
        out.extend_from_slice(&self.partition_attribute);
        match point.value {
            Some(Value::Float(value)) => protobuf::fixed(out, 4, value.to_le_bytes()),
            Some(Value::Int(value)) => protobuf::fixed(out, 6, value.to_le_bytes()),
            None => protobuf::integer(out, 8, NO_RECORDED_VALUE),
        }
        if let Some(start) = point.start_unix_nanos {
            protobuf::fixed(out, 2, start.to_le_bytes());
        }
    }

    fn begin_metric(&mut self, Descriptor { name, unit, help, instrument }: &Descriptor) {
        let out = &mut self.out;
        let metric = protobuf::open(out, 2);
        protobuf::bytes(out, 1, name.as_bytes());
        protobuf::bytes(out, 2, help.as_bytes());
        protobuf::bytes(out, 3, unit.as_bytes());
        let data = protobuf::open(out, if *instrument == Instrument::Gauge { 5 } else { 7 });
        if *instrument != Instrument::Gauge {
            // By the specification, a sum that can fall stays cumulative whatever the preference.
            let is_counter = *instrument == Instrument::Counter;
            protobuf::integer(out, 2, if is_counter && self.sends_deltas { DELTA } else { CUMULATIVE });
            protobuf::integer(out, 3, is_counter.into());
        }
        self.metric = Some([metric, data]);
        self.has_points = true;
    }

    pub fn end_metric(&mut self) {
        for message in self.metric.take().into_iter().flatten() {
            message.close(&mut self.out);
        }
    }

    /// Returns `None` if the request has no point.
    pub fn finish(mut self) -> Option<Vec<u8>> {
        self.end_metric();
        for message in self.resource_and_scope {
            message.close(&mut self.out);
        }
        self.has_points.then_some(self.out)
    }
}

pub(super) fn write_point_attribute(out: &mut Vec<u8>, name: &str, value: &str) {
    write_text(out, POINT_ATTRIBUTES, name, value);
}

/// The size of a length-delimited field with this much content.
fn field_bytes(content: usize) -> usize {
    1 + (content.max(1).ilog2() as usize / 7 + 1) + content
}

fn write_text(out: &mut Vec<u8>, field: u8, name: &str, value: &str) {
    protobuf::length(out, field, field_bytes(name.len()) + field_bytes(field_bytes(value.len())));
    protobuf::bytes(out, 1, name.as_bytes());
    protobuf::length(out, 2, field_bytes(value.len()));
    protobuf::bytes(out, 1, value.as_bytes());
}

#[inline]
fn write_integer(out: &mut Vec<u8>, field: u8, name: &str, value: i64) {
    let value_bytes = 1 + ((value as u64).max(1).ilog2() as usize / 7 + 1);
    protobuf::length(out, field, field_bytes(name.len()) + field_bytes(value_bytes));
    protobuf::bytes(out, 1, name.as_bytes());
    protobuf::length(out, 2, value_bytes);
    protobuf::integer(out, 3, value as u64);
}
