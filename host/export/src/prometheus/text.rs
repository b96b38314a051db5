//! The families of Prometheus's text format, version 0.0.4.

use std::borrow::Cow;
use std::cmp::Reverse;
use std::io;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread::{Builder, available_parallelism};

use lagline_engine::end_to_end::Histogram;
use lagline_engine::snapshot::{Labels, Snapshot};

use super::Encoding;
use super::lines::{Label, Series, write_line};
use super::parts::{Part, PartWriter};
use crate::Health;
use crate::catalogue::{Family, HistogramMetric, Names, Selection, SnapshotMetric};

/// The text is handed on in pieces of about this size, so that compressing it never needs all of it in memory.
const PIECE_BYTES: usize = 60 * 1024;
/// Fewer are not worth a thread and its compressor.
const LINES_A_THREAD: usize = 10_000;
static THREADS: LazyLock<usize> = LazyLock::new(|| available_parallelism().map_or(1, |cores| cores.get().min(4)));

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

pub(super) fn snapshot(snapshot: &Snapshot, selection: &Selection, encoding: Encoding) -> io::Result<Vec<Section>> {
    let size_of = |metric: &SnapshotMetric| metric.rows.table().map_or(0, |table| snapshot.count(table));
    let mut metrics = Vec::from_iter(selection.for_prometheus().enumerate());
    // The largest first, so that the threads end together.
    metrics.sort_by_key(|(_, metric)| Reverse(size_of(metric)));
    let lines: usize = metrics.iter().map(|(_, metric)| size_of(metric)).sum();
    let next = AtomicUsize::new(0);
    let render = || {
        let (mut sections, mut placed) = (Sections::new(encoding), Vec::new());
        while let Some(&(place, metric)) = metrics.get(next.fetch_add(1, Ordering::Relaxed)) {
            sections.add_metric(metric, snapshot, selection)?;
            placed.extend(sections.done.pop().map(|section| (place, section)));
        }
        io::Result::Ok((sections, placed))
    };
    let (mut sections, mut placed) = std::thread::scope(|scope| {
        let helpers = (1..THREADS.min(lines / LINES_A_THREAD)).map(|_| Builder::new().spawn_scoped(scope, render));
        let (helpers, (sections, mut placed)) = (Vec::from_iter(helpers.flatten()), render()?);
        for helper in helpers {
            placed.extend(helper.join().map_err(|_| io::Error::other("a rendering thread crashed"))??.1);
        }
        io::Result::Ok((sections, placed))
    })?;
    placed.sort_unstable_by_key(|&(place, _)| place);
    sections.done.extend(placed.into_iter().map(|(_, section)| section));
    selection.derived(snapshot).try_for_each(|family| sections.add_family(&family))?;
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
    Ok(sections.done)
}

pub(super) fn alerts(health: &Health, selection: &Selection, encoding: Encoding) -> io::Result<Vec<Section>> {
    let mut sections = Sections::new(encoding);
    if let Some(family) = selection.alerts(health) {
        sections.add_family(&family)?;
    }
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

    fn add_metric(&mut self, metric: &SnapshotMetric, snapshot: &Snapshot, selection: &Selection) -> io::Result<()> {
        let (dialect, mut series) = (selection.dialect(metric.scheme, snapshot), Series::default());
        let (mut owner, [.., partition_label]) = (None, dialect.words());
        for point in metric.rows.points(snapshot, selection.markers) {
            if owner.replace(point.owner) != Some(point.owner) {
                let labels =
                    with_constants(point.owner.labels(snapshot, dialect, &selection.topic_keys), &selection.labels);
                series.prepare(metric.names.prometheus, labels, point.partition.map(|_| partition_label));
            }
            series.write(self.line()?, point);
        }
        self.end_metric(&metric.names)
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

    fn add_family(&mut self, Family { prometheus: name, help, points, constants, .. }: &Family) -> io::Result<()> {
        for (labels, value) in points.iter() {
            let labels = labels.iter().filter(|(_, value)| !value.is_empty());
            let labels = labels.map(|(name, value)| (&**name, Cow::from(&**value))).collect();
            write_line(self.line()?, name, &with_constants(labels, constants), *value);
        }
        self.end(name, &help.trim().replace('\\', r"\\").replace('\n', r"\n"), "gauge")
    }
}
