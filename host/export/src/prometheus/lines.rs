//! Writes single lines of Prometheus's text format.

use std::borrow::Cow;

use lagline_engine::model::Labels;

use crate::catalogue::{Point, Value};

pub(super) type Label<'a> = (&'a str, Cow<'a, str>);

/// What stands between a line's metric name and its value, without the partition number.
#[derive(Clone, Copy)]
pub(super) struct LabelText<'a> {
    pub text: &'a [u8],
    /// The index in `text` at which the partition number is inserted.
    pub partition_index: usize,
}

/// Adds the cluster's constant labels. A series' own label overrides a constant label of the same name.
pub(super) fn with_constants<'a>(mut labels: Vec<Label<'a>>, constants: &'a Labels) -> Vec<Label<'a>> {
    if !constants.is_empty() {
        labels.extend(constants.iter().map(|(name, value)| (&**name, Cow::from(&**value))));
        labels.sort_by_key(|&(name, _)| name);
        labels.dedup_by_key(|(name, _)| *name);
    }
    labels
}

/// Appends a [`LabelText`]'s text, and returns its partition index. The labels must be ordered by name, which is how
/// kafka_exporter writes them.
pub(super) fn write_labels<'a>(
    out: &mut Vec<u8>,
    mut labels: Vec<Label<'a>>,
    partition_label: Option<&'a str>,
) -> usize {
    let labels_before_partition = labels.partition_point(|&(name, _)| Some(name) < partition_label);
    if let Some(label) = partition_label {
        labels.insert(labels_before_partition, (label, "".into()));
    }
    let start = out.len();
    let mut partition_index = 0;
    for (index, (name, value)) in labels.iter().enumerate() {
        write_label(out, index, name, value);
        if index == labels_before_partition {
            partition_index = out.len() - 1 - start;
        }
    }
    close_labels(out, labels.len());
    partition_index
}

/// The text that all lines of one owner share, which is all but the partition number and the value.
#[derive(Default)]
pub(super) struct SeriesTemplate {
    text: Vec<u8>,
    /// The index in `text` at which the partition number is inserted.
    partition_index: usize,
}

impl SeriesTemplate {
    pub fn prepare(&mut self, name: &str, labels: LabelText) {
        self.text.clear();
        self.text.extend_from_slice(name.as_bytes());
        self.text.extend_from_slice(labels.text);
        self.partition_index = name.len() + labels.partition_index;
    }

    #[inline]
    pub fn write(&self, out: &mut Vec<u8>, point: Point) {
        let mut digits = itoa::Buffer::new();
        if let Some(partition) = point.partition {
            out.extend_from_slice(&self.text[..self.partition_index]);
            out.extend_from_slice(digits.format(partition).as_bytes());
            out.extend_from_slice(&self.text[self.partition_index..]);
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

pub(super) fn write_line(out: &mut Vec<u8>, name: &str, labels: &[Label], value: f64) {
    out.extend_from_slice(name.as_bytes());
    for (index, (name, value)) in labels.iter().enumerate() {
        write_label(out, index, name, value);
    }
    close_labels(out, labels.len());
    write_float(out, value);
    out.push(b'\n');
}

fn write_label(out: &mut Vec<u8>, index: usize, name: &str, value: &str) {
    out.push(if index == 0 { b'{' } else { b',' });
    out.extend_from_slice(name.as_bytes());
    out.extend_from_slice(b"=\"");
    // Unlike `any`, a fold has no early exit, so the compiler can vectorize it.
    let needs_escaping = value.bytes().fold(false, |found, byte| found | matches!(byte, b'\n' | b'"' | b'\\'));
    if needs_escaping {
        out.extend_from_slice(value.replace('\\', r"\\").replace('"', r#"\""#).replace('\n', r"\n").as_bytes());
    } else {
        out.extend_from_slice(value.as_bytes());
    }
    out.push(b'"');
}

fn close_labels(out: &mut Vec<u8>, label_count: usize) {
    out.extend_from_slice(if label_count == 0 { b" " } else { b"} " });
}

fn write_float(out: &mut Vec<u8>, value: f64) {
    // Most values are rounded to thousandths, and these are much faster to write as integers. A decimal of up to 15
    // digits always parses back to the same float.
    let thousandths = (value * 1e3 + 0.5) as i64;
    if thousandths < 10_i64.pow(15) && value.is_sign_positive() && thousandths as f64 / 1e3 == value {
        write_thousandths(out, thousandths);
    } else if value == f64::INFINITY {
        out.extend_from_slice(b"+Inf");
    } else if value == f64::NEG_INFINITY {
        out.extend_from_slice(b"-Inf");
    } else {
        out.extend_from_slice(value.to_string().as_bytes());
    }
}

/// Writes a decimal without trailing zeros.
fn write_thousandths(out: &mut Vec<u8>, thousandths: i64) {
    out.extend_from_slice(itoa::Buffer::new().format(thousandths / 1_000).as_bytes());
    let decimals = [100, 10, 1].map(|unit| b'0' + (thousandths / unit % 10) as u8);
    if let Some(last_nonzero) = decimals.iter().rposition(|&digit| digit != b'0') {
        out.push(b'.');
        out.extend_from_slice(&decimals[..=last_nonzero]);
    }
}

#[test]
fn a_float_is_written_as_the_standard_library_writes_it() {
    let thousandths = (0..3_000).chain([999_999_999_999_999, 1 << 53, i64::MAX]).map(|count| count as f64 / 1e3);
    for value in thousandths.chain([-0.0, -1.5, 1e-9, 0.1 + 0.2, 1e300, f64::NAN]) {
        let mut out = Vec::new();
        write_float(&mut out, value);
        assert_eq!(String::from_utf8(out).unwrap(), value.to_string());
    }
}
