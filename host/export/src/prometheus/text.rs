//! Prometheus's text format, version 0.0.4.

use std::borrow::Cow;
use std::io;

use lagline_engine::end_to_end::Histogram;
use lagline_engine::snapshot::{Labels, Snapshot};

use super::Encoding;
use super::parts::{Part, PartWriter};
use crate::Health;
use crate::catalogue::{Family, HistogramMetric, Names, Point, Selection, Value};

/// The text is handed on in pieces of about this size, so that compressing it never needs all of it in memory.
const PIECE_BYTES: usize = 60 * 1024;

/// What one cluster has of one family.
pub(crate) struct Section {
    pub(super) family: String,
    pub(super) heading: Part,
    pub(super) lines: Part,
}

struct Sections {
    done: Vec<Section>,
    writer: PartWriter,
    /// Lines that the writer has yet to get.
    out: Vec<u8>,
    has_lines: bool,
}

type Label<'a> = (&'a str, Cow<'a, str>);

pub(super) fn snapshot(snapshot: &Snapshot, selection: &Selection, encoding: Encoding) -> io::Result<Vec<Section>> {
    let (mut sections, mut series) = (Sections::new(encoding), Series::default());
    for metric in selection.for_prometheus() {
        let dialect = selection.dialect(metric.scheme, snapshot);
        let (mut owner, [.., partition_label]) = (None, dialect.words());
        for point in metric.rows.points(snapshot, selection.markers) {
            if owner.replace(point.owner) != Some(point.owner) {
                let labels =
                    with_constants(point.owner.labels(snapshot, dialect, &selection.topic_keys), &selection.labels);
                series.prepare(metric.names.prometheus, labels, point.partition.map(|_| partition_label));
            }
            series.write(sections.line()?, point);
        }
        sections.end_metric(&metric.names)?;
    }
    selection.derived(snapshot).try_for_each(|family| sections.add_family(&family, &selection.labels))?;
    Ok(sections.done)
}

pub(super) fn health(health: &Health, selection: &Selection, with_process: bool) -> io::Result<Vec<Section>> {
    let (mut sections, none) = (Sections::new(Encoding::Plain), Labels::new());
    for metric in selection.health().filter(|metric| with_process || !metric.is_of_process) {
        let constants = if metric.is_of_process { &none } else { &selection.labels };
        for (values, value) in (metric.points)(health) {
            let labels = metric.labels.iter().copied().zip(values).collect();
            write_line(sections.line()?, metric.names.prometheus, &with_constants(labels, constants), value);
        }
        sections.end_metric(&metric.names)?;
    }
    for metric in selection.histograms() {
        for (value, histogram) in health.end_to_end.iter().flat_map(|figures| metric.points(figures)) {
            sections.add_histogram(metric, &value.to_string(), &histogram, &selection.labels)?;
        }
        sections.end(metric.names.prometheus, metric.names.help, "histogram")?;
    }
    selection.alerts(health).iter().try_for_each(|family| sections.add_family(family, &selection.labels))?;
    Ok(sections.done)
}

/// A series' own label beats a constant one.
fn with_constants<'a>(mut labels: Vec<Label<'a>>, constants: &'a Labels) -> Vec<Label<'a>> {
    if !constants.is_empty() {
        labels.extend(constants.iter().map(|(name, value)| (&**name, Cow::from(&**value))));
        labels.sort_by_key(|&(name, _)| name);
        labels.dedup_by_key(|(name, _)| *name);
    }
    labels
}

impl Sections {
    fn new(encoding: Encoding) -> Self {
        Self { done: Vec::new(), writer: PartWriter::new(encoding), out: Vec::new(), has_lines: false }
    }

    /// Where to write the next line.
    fn line(&mut self) -> io::Result<&mut Vec<u8>> {
        if self.out.len() >= PIECE_BYTES {
            self.writer.write(&self.out)?;
            self.out.clear();
        }
        self.has_lines = true;
        Ok(&mut self.out)
    }

    fn end_metric(&mut self, names: &Names) -> io::Result<()> {
        self.end(names.prometheus, names.help, if names.is_counter() { "counter" } else { "gauge" })
    }

    fn end(&mut self, family: &str, help: &str, kind: &str) -> io::Result<()> {
        if std::mem::take(&mut self.has_lines) {
            self.writer.write(&self.out)?;
            self.out.clear();
            let lines = self.writer.take()?;
            self.writer.write(format!("# HELP {family} {help}\n# TYPE {family} {kind}\n").as_bytes())?;
            self.done.push(Section { family: family.to_owned(), heading: self.writer.take()?, lines });
        }
        Ok(())
    }

    fn add_histogram(
        &mut self,
        metric: &HistogramMetric,
        value: &str,
        histogram: &Histogram,
        constants: &Labels,
    ) -> io::Result<()> {
        let (name, labels) = (metric.names.prometheus, with_constants(vec![(metric.label, value.into())], constants));
        let buckets = metric.buckets(histogram).map(|(bound, count)| (bound.to_string(), count));
        for (bound, count) in buckets.chain([("+Inf".to_owned(), histogram.count)]) {
            let labels = [&labels[..], &[("le", bound.into())]].concat();
            write_line(self.line()?, &format!("{name}_bucket"), &labels, count as f64);
        }
        write_line(self.line()?, &format!("{name}_sum"), &labels, histogram.sum.as_secs_f64());
        write_line(self.line()?, &format!("{name}_count"), &labels, histogram.count as f64);
        Ok(())
    }

    fn add_family(
        &mut self,
        Family { prometheus: name, help, points, .. }: &Family,
        constants: &Labels,
    ) -> io::Result<()> {
        for (labels, value) in points.iter() {
            let labels = labels.iter().map(|(name, value)| (&**name, Cow::from(&**value))).collect();
            write_line(self.line()?, name, &with_constants(labels, constants), *value);
        }
        self.end(name, &help.trim().replace('\\', r"\\").replace('\n', r"\n"), "gauge")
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
    fn prepare<'a>(&mut self, name: &str, mut labels: Vec<Label<'a>>, partition_label: Option<&'a str>) {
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

fn write_line(out: &mut Vec<u8>, name: &str, labels: &[Label], value: f64) {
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
