//! One line of the text format.

use std::borrow::Cow;

use crate::catalogue::{Point, Value};

pub(super) type Label<'a> = (&'a str, Cow<'a, str>);

fn write_float(out: &mut Vec<u8>, value: f64) {
    let thousandths = (value * 1e3 + 0.5) as i64;
    match value {
        // Most are rounded so, and 15 digits always read back the same.
        _ if thousandths < 10_i64.pow(15) && value.is_sign_positive() && thousandths as f64 / 1e3 == value => {
            out.extend_from_slice(itoa::Buffer::new().format(thousandths / 1_000).as_bytes());
            let [a, b, c] = [100, 10, 1].map(|unit| b'0' + (thousandths / unit % 10) as u8);
            let fraction = [b'.', a, b, c];
            out.extend_from_slice(&fraction[..fraction.iter().rposition(|&it| it > b'0').map_or(0, |last| last + 1)]);
        }
        f64::INFINITY => out.extend_from_slice(b"+Inf"),
        f64::NEG_INFINITY => out.extend_from_slice(b"-Inf"),
        _ => out.extend_from_slice(value.to_string().as_bytes()),
    }
}

/// What the lines of one owner share: all but the partition's number and the value.
#[derive(Default)]
pub(super) struct Series {
    text: Vec<u8>,
    partition_at: usize,
}

impl Series {
    /// Labels go in order of name, as kafka_exporter writes them.
    pub fn prepare<'a>(&mut self, name: &str, mut labels: Vec<Label<'a>>, partition_label: Option<&'a str>) {
        let before_partition = labels.partition_point(|&(name, _)| Some(name) < partition_label);
        if let Some(label) = partition_label {
            labels.insert(before_partition, (label, "".into()));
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

    #[inline]
    pub fn write(&self, out: &mut Vec<u8>, point: Point) {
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

pub(super) fn write_line(out: &mut Vec<u8>, name: &str, labels: &[Label], value: f64) {
    out.extend_from_slice(name.as_bytes());
    labels.iter().enumerate().for_each(|(index, (name, value))| write_label(out, index, name, value));
    end_series(out, labels.len());
    write_float(out, value);
    out.push(b'\n');
}

fn write_label(out: &mut Vec<u8>, index: usize, name: &str, value: &str) {
    out.push(if index == 0 { b'{' } else { b',' });
    out.extend_from_slice(name.as_bytes());
    out.extend_from_slice(b"=\"");
    if value.bytes().fold(false, |found, byte| found | matches!(byte, b'\n' | b'"' | b'\\')) {
        out.extend_from_slice(value.replace('\\', r"\\").replace('"', r#"\""#).replace('\n', r"\n").as_bytes());
    } else {
        out.extend_from_slice(value.as_bytes());
    }
    out.push(b'"');
}

fn end_series(out: &mut Vec<u8>, labels: usize) {
    out.extend_from_slice(if labels == 0 { b" " } else { b"} " });
}

#[test]
fn a_float_reads_as_the_standard_library_writes_it() {
    let thousandths = (0..3_000).chain([999_999_999_999_999, 1 << 53, i64::MAX]).map(|it| it as f64 / 1e3);
    for value in thousandths.chain([-0.0, -1.5, 1e-9, 0.1 + 0.2, 1e300, f64::NAN]) {
        let mut out = Vec::new();
        write_float(&mut out, value);
        assert_eq!(String::from_utf8(out).unwrap(), value.to_string());
    }
}
