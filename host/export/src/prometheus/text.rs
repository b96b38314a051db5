//! Prometheus's text format, version 0.0.4.

use std::borrow::Cow;
use std::io;

use lagline_engine::snapshot::Snapshot;

use crate::Health;
use crate::catalogue::{Family, Names, Point, Selection, Value};

/// The text is handed on in pieces of about this size, so that compressing it never needs all of it in memory.
const PIECE_BYTES: usize = 60 * 1024;

pub(super) fn snapshot(
    snapshot: &Snapshot,
    selection: &Selection,
    mut hand_on: impl FnMut(&[u8]) -> io::Result<()>,
) -> io::Result<()> {
    let mut out = Vec::with_capacity(2 * PIECE_BYTES);
    let mut series = Series::default();
    for metric in selection.for_prometheus() {
        let dialect = selection.dialect(metric.scheme, snapshot);
        let mut owner = None;
        for point in metric.rows.points(snapshot, selection.markers) {
            if owner.is_none() {
                write_heading(&mut out, &metric.names);
            }
            if owner.replace(point.owner) != Some(point.owner) {
                series.prepare(
                    metric.names.prometheus,
                    point.owner.labels(snapshot, dialect),
                    point.partition.is_some(),
                );
            }
            series.write(&mut out, point);
            if out.len() >= PIECE_BYTES {
                hand_on(&out)?;
                out.clear();
            }
        }
    }
    for family in selection.derived(snapshot) {
        write_family(&mut out, &family);
        hand_on(&std::mem::take(&mut out))?;
    }
    hand_on(&out)
}

pub(super) fn health(health: &Health, selection: &Selection) -> Vec<u8> {
    let mut out = Vec::new();
    for metric in selection.health() {
        let points = (metric.points)(health);
        if !points.is_empty() {
            write_heading(&mut out, &metric.names);
        }
        for (values, value) in points {
            write_series(&mut out, metric.names.prometheus, metric.labels.iter().copied().zip(values));
            out.extend_from_slice(format!("{value}\n").as_bytes());
        }
    }
    selection.alerts(health).iter().for_each(|family| write_family(&mut out, family));
    out
}

fn write_family(out: &mut Vec<u8>, family: &Family) {
    let Family { prometheus: name, help, points, .. } = family;
    if !points.is_empty() {
        let help = help.trim().replace('\\', r"\\").replace('\n', r"\n");
        out.extend_from_slice(format!("# HELP {name} {help}\n# TYPE {name} gauge\n").as_bytes());
    }
    for (labels, value) in points.iter() {
        write_series(out, name, labels.iter().map(|(name, value)| (&**name, &**value)));
        write_float(out, *value);
        out.push(b'\n');
    }
}

fn write_float(out: &mut Vec<u8>, value: f64) {
    match value {
        f64::INFINITY => out.extend_from_slice(b"+Inf"),
        f64::NEG_INFINITY => out.extend_from_slice(b"-Inf"),
        _ => out.extend_from_slice(value.to_string().as_bytes()),
    }
}

/// What the lines of one owner share: all but the partition's number and the value.
#[derive(Default)]
struct Series {
    text: Vec<u8>,
    partition_at: usize,
}

impl Series {
    /// Labels go in order of name, as kafka_exporter writes them.
    fn prepare(&mut self, name: &str, mut labels: Vec<(&str, Cow<'_, str>)>, has_partition: bool) {
        let before_partition = labels.partition_point(|&(name, _)| name < "partition");
        if has_partition {
            labels.insert(before_partition, ("partition", "".into()));
        }
        self.text.clear();
        self.text.extend_from_slice(name.as_bytes());
        for (index, (name, value)) in labels.iter().enumerate() {
            write_label(&mut self.text, index, name, value);
            if index == before_partition {
                self.partition_at = self.text.len() - 1;
            }
        }
        end_series(&mut self.text, labels.len());
    }

    fn write(&self, out: &mut Vec<u8>, point: Point) {
        let mut digits = itoa::Buffer::new();
        if let Some(partition) = point.partition {
            out.extend_from_slice(&self.text[..self.partition_at]);
            out.extend_from_slice(digits.format(partition).as_bytes());
            out.extend_from_slice(&self.text[self.partition_at..]);
        } else {
            out.extend_from_slice(&self.text);
        }
        match point.value {
            Value::Int(value) => out.extend_from_slice(digits.format(value).as_bytes()),
            Value::Float(value) => write_float(out, value),
        }
        out.push(b'\n');
    }
}

fn write_heading(out: &mut Vec<u8>, names: &Names) {
    let (name, help, kind) = (names.prometheus, names.help, if names.is_counter() { "counter" } else { "gauge" });
    out.extend_from_slice(format!("# HELP {name} {help}\n# TYPE {name} {kind}\n").as_bytes());
}

fn write_series<'a>(out: &mut Vec<u8>, name: &str, labels: impl ExactSizeIterator<Item = (&'a str, &'a str)>) {
    let count = labels.len();
    out.extend_from_slice(name.as_bytes());
    labels.enumerate().for_each(|(index, (name, value))| write_label(out, index, name, value));
    end_series(out, count);
}

fn write_label(out: &mut Vec<u8>, index: usize, name: &str, value: &str) {
    out.push(if index == 0 { b'{' } else { b',' });
    out.extend_from_slice(name.as_bytes());
    out.extend_from_slice(b"=\"");
    for byte in value.bytes() {
        match byte {
            b'\n' => out.extend_from_slice(b"\\n"),
            b'"' | b'\\' => out.extend_from_slice(&[b'\\', byte]),
            _ => out.push(byte),
        }
    }
    out.push(b'"');
}

fn end_series(out: &mut Vec<u8>, labels: usize) {
    out.extend_from_slice(if labels == 0 { b" " } else { b"} " });
}
