//! Renders metric families in Prometheus's text format, version 0.0.4, as one section for each family.

use std::borrow::Cow;
use std::cmp::Reverse;
use std::io;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, LazyLock};
use std::thread::{self, available_parallelism};

use lagline_engine::alerts::Alert;
use lagline_engine::model::{Labels, Snapshot};

use super::fingerprint::fingerprint;
use super::label_texts::LabelTexts;
use super::lines::{Label, SeriesTemplate, with_constants, write_line};
use crate::catalogue::{Family, HistogramValue, MetricType, Reading, SampleValue, Selection, SnapshotMetric};
use crate::encoded_text::{Encoding, TextEncoder};
use crate::render_cache::Section;
use crate::unchanged_sections::UnchangedSections;

/// The text is encoded in pieces of about this size, so that compressing it never needs all of it in memory.
const PIECE_BYTES: usize = 60 * 1024;
/// Rendering fewer lines than this is not worth another thread and its compressor.
const MIN_LINES_PER_THREAD: usize = 10_000;
static MAX_THREADS: LazyLock<usize> = LazyLock::new(|| available_parallelism().map_or(1, |cores| cores.get().min(4)));

/// Renders the catalogue's metrics in their order, and then the gauges that plugins derived.
pub(super) fn render_snapshot(
    snapshot: &Snapshot,
    selection: &Selection,
    encoding: Encoding,
    unchanged: Option<&UnchangedSections>,
) -> io::Result<Vec<Section>> {
    let mut writer = SectionWriter::new(encoding);
    let mut sections = render_catalogue(&mut writer, snapshot, selection, encoding, unchanged)?;
    for family in selection.derived(snapshot) {
        sections.extend(writer.family(&family)?);
    }
    Ok(sections)
}

/// Shares a large snapshot's metrics among several threads. This thread takes part, with `own_writer`.
fn render_catalogue(
    own_writer: &mut SectionWriter,
    snapshot: &Snapshot,
    selection: &Selection,
    encoding: Encoding,
    unchanged: Option<&UnchangedSections>,
) -> io::Result<Vec<Section>> {
    let max_lines_of = |metric: &SnapshotMetric| metric.rows.table().map_or(0, |table| snapshot.count(table));
    let mut queue = Vec::from_iter(selection.for_prometheus().enumerate());
    // The largest metrics go first, so that the threads finish at about the same time.
    queue.sort_by_key(|(_, metric)| Reverse(max_lines_of(metric)));
    let max_lines: usize = queue.iter().map(|(_, metric)| max_lines_of(metric)).sum();
    let thread_count = MAX_THREADS.min(max_lines / MIN_LINES_PER_THREAD);

    let label_texts = LabelTexts::new(snapshot, selection);
    let next_in_queue = AtomicUsize::new(0);
    let drain_queue = |writer: &mut SectionWriter| {
        let mut rendered = Vec::new();
        while let Some(&(catalogue_index, metric)) = queue.get(next_in_queue.fetch_add(1, Ordering::Relaxed)) {
            let mut render = || writer.snapshot_metric(metric, snapshot, selection, &label_texts);
            let section = match unchanged {
                Some(unchanged) => {
                    let fingerprint = || fingerprint(metric, snapshot, selection, &label_texts);
                    unchanged.get_or_render(metric.names.prometheus, fingerprint, render)?
                }
                None => render()?,
            };
            rendered.extend(section.map(|section| (catalogue_index, section)));
        }
        io::Result::Ok(rendered)
    };
    let mut rendered = thread::scope(|scope| {
        let mut workers = Vec::new();
        for _ in 1..thread_count {
            // If a thread cannot be started, the other threads do its share.
            let work = || drain_queue(&mut SectionWriter::new(encoding));
            if let Ok(worker) = thread::Builder::new().spawn_scoped(scope, work) {
                workers.push(worker);
            }
        }
        let mut rendered = drain_queue(own_writer)?;
        for worker in workers {
            rendered.extend(worker.join().map_err(|_| io::Error::other("a rendering thread crashed"))??);
        }
        io::Result::Ok(rendered)
    })?;
    rendered.sort_unstable_by_key(|&(catalogue_index, _)| catalogue_index);
    Ok(rendered.into_iter().map(|(_, section)| section).collect())
}

pub(super) fn render_alerts(
    alerts: &[Arc<Alert>],
    selection: &Selection,
    encoding: Encoding,
) -> io::Result<Vec<Section>> {
    // Returning early saves setting up a compressor.
    if alerts.is_empty() {
        return Ok(Vec::new());
    }
    let Some(family) = selection.alerts(alerts) else { return Ok(Vec::new()) };
    Ok(Vec::from_iter(SectionWriter::new(encoding).family(&family)?))
}

/// Renders lagline's metrics about itself, always as plain text.
pub(super) fn render_readings(readings: &[Reading], constants: &Labels) -> io::Result<Vec<Section>> {
    let mut writer = SectionWriter::new(Encoding::Plain);
    let mut sections = Vec::new();
    for reading in readings {
        sections.extend(writer.reading(reading, constants)?);
    }
    Ok(sections)
}

/// Renders one section after another. A family without series gives no section.
struct SectionWriter {
    encoder: TextEncoder,
    /// The lines that have not been passed to the encoder yet.
    buffer: Vec<u8>,
    has_lines: bool,
}

impl SectionWriter {
    fn new(encoding: Encoding) -> Self {
        Self { encoder: TextEncoder::new(encoding), buffer: Vec::new(), has_lines: false }
    }

    fn snapshot_metric(
        &mut self,
        metric: &SnapshotMetric,
        snapshot: &Snapshot,
        selection: &Selection,
        label_texts: &LabelTexts,
    ) -> io::Result<Option<Section>> {
        let dialect = selection.dialect(metric.scheme, snapshot);
        let mut label_buffer = Vec::new();
        let mut template = SeriesTemplate::default();
        let mut current_owner = None;
        for point in metric.rows.points(snapshot, selection.markers) {
            if current_owner != Some(point.owner) {
                current_owner = Some(point.owner);
                let labels = label_texts.get(point.owner, dialect, point.partition.is_some(), &mut label_buffer);
                template.prepare(metric.names.prometheus, labels);
            }
            template.write(self.next_line()?, point);
        }
        let metric_type = if metric.names.is_counter() { MetricType::Counter } else { MetricType::Gauge };
        self.finish(metric.names.prometheus, metric.names.help, metric_type)
    }

    fn family(&mut self, family: &Family) -> io::Result<Option<Section>> {
        for (labels, value) in family.points.iter() {
            let labels = labels.iter().filter(|(_, value)| !value.is_empty());
            let labels = labels.map(|(name, value)| (&**name, Cow::from(&**value))).collect();
            write_line(self.next_line()?, family.prometheus, &with_constants(labels, &family.constants), *value);
        }
        let help = family.help.trim().replace('\\', r"\\").replace('\n', r"\n");
        self.finish(family.prometheus, &help, if family.is_counter { MetricType::Counter } else { MetricType::Gauge })
    }

    fn reading(
        &mut self,
        Reading { definition, samples }: &Reading,
        constants: &Labels,
    ) -> io::Result<Option<Section>> {
        let name = definition.names.prometheus;
        for sample in samples {
            let label_values = sample.label_values.iter().map(|value| Cow::from(&**value));
            let labels = with_constants(definition.label_names.iter().copied().zip(label_values).collect(), constants);
            match &sample.value {
                SampleValue::Number(value) => write_line(self.next_line()?, name, &labels, *value),
                SampleValue::Histogram(histogram) => self.write_histogram(name, &labels, histogram)?,
            }
        }
        self.finish(name, definition.names.help, definition.metric_type)
    }

    fn write_histogram(&mut self, name: &str, labels: &[Label], histogram: &HistogramValue) -> io::Result<()> {
        let bucket_name = format!("{name}_bucket");
        let buckets = histogram.buckets.iter().map(|&(bound, count)| (bound.to_string(), count));
        for (bound, count) in buckets.chain([("+Inf".to_owned(), histogram.count)]) {
            let labels = [labels, &[("le", bound.into())]].concat();
            write_line(self.next_line()?, &bucket_name, &labels, count as f64);
        }
        write_line(self.next_line()?, &format!("{name}_sum"), labels, histogram.sum);
        write_line(self.next_line()?, &format!("{name}_count"), labels, histogram.count as f64);
        Ok(())
    }

    /// Returns the buffer to which the next line must be appended.
    fn next_line(&mut self) -> io::Result<&mut Vec<u8>> {
        if self.buffer.len() >= PIECE_BYTES {
            self.encode_buffer()?;
        }
        self.has_lines = true;
        Ok(&mut self.buffer)
    }

    fn encode_buffer(&mut self) -> io::Result<()> {
        self.encoder.write(&self.buffer)?;
        self.buffer.clear();
        Ok(())
    }

    fn finish(&mut self, family: &str, help: &str, metric_type: MetricType) -> io::Result<Option<Section>> {
        if !self.has_lines {
            return Ok(None);
        }
        self.has_lines = false;
        self.encode_buffer()?;
        let lines = self.encoder.take()?;
        let heading = format!("# HELP {family} {help}\n# TYPE {family} {}\n", metric_type.as_str());
        self.encoder.write(heading.as_bytes())?;
        Ok(Some(Section { family: family.to_owned(), heading: self.encoder.take()?, lines }))
    }
}
