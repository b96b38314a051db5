//! Turns a snapshot and the alerts into OTLP requests, one at a time, and flags each series that has ended.

use std::collections::BTreeMap;
use std::time::Duration;

use lagline_engine::model::{Labels, Snapshot};
use opentelemetry_sdk::Resource;

use super::attribute_sets::AttributeSets;
use super::pushed_metric::PushedMetric;
use super::request::{DataPoint, Descriptor, Request};
use super::series_set::Series;
use crate::catalogue::{Dialect, Family, Instrument, Owner, Rows, Selection, Value};

/// Prometheus shows a series' last value for this long, so a later flag would change nothing.
const FLAGGED_FOR: Duration = Duration::from_secs(300);

/// Keep one encoder for all the pushes about a cluster.
pub struct SnapshotEncoder {
    sends_deltas: bool,
    attribute_sets: AttributeSets,
    metrics: BTreeMap<String, PushedMetric>,
    flags_cleared_at_unix_nanos: u64,
}

#[derive(Clone, Copy)]
pub enum PushedSnapshot<'a> {
    New(&'a Snapshot),
    /// The cycle failed, and the last snapshot is still served. Its series get no point, and do not end.
    Unchanged,
    /// No snapshot is served, so all its series end.
    None,
}

/// What one push holds.
pub struct Push<'a> {
    pub snapshot: PushedSnapshot<'a>,
    /// The alerts, and the gauges and counters of the plugins.
    pub families: &'a [Family<'a>],
    pub selection: &'a Selection,
    /// Returns the resource for a metric with these constant labels.
    pub resource: &'a dyn Fn(&Labels) -> Resource,
    pub unix_nanos: u64,
}

/// Where a metric's points come from in this push.
#[derive(Clone, Copy)]
enum Source<'a> {
    Rows(&'a Snapshot, Rows),
    Family(&'a Family<'a>),
    Nothing,
}

#[derive(Clone, Copy)]
enum Attributes<'a> {
    Of(&'a Snapshot, Owner),
    Given(&'a Labels),
}

type LivePoints<'a> = Box<dyn Iterator<Item = (Attributes<'a>, Option<i32>, Value)> + 'a>;

/// How far the encoding of one metric has come.
enum Progress<'a> {
    Waiting(Source<'a>),
    Live(LivePoints<'a>),
    Ended(Box<dyn Iterator<Item = Series>>),
}

struct Requests<'a> {
    push: Push<'a>,
    sends_deltas: bool,
    attribute_sets: &'a mut AttributeSets,
    /// The ids of the attributes of the snapshot's groups, topics and subscriptions, which dozens of metrics share.
    row_attributes: [Vec<Option<u32>>; 3],
    /// The next metric is last.
    queue: Vec<(&'a mut PushedMetric, Progress<'a>)>,
    /// The point that did not fit into the last request.
    left_over: Option<(Series, Option<Value>)>,
}

impl SnapshotEncoder {
    pub fn new(sends_deltas: bool) -> Self {
        let attribute_sets = AttributeSets::default();
        Self { sends_deltas, attribute_sets, metrics: BTreeMap::new(), flags_cleared_at_unix_nanos: 0 }
    }

    /// Gauges, sums and counters never share a request, because some receivers refuse a request for one such type.
    pub fn requests<'a>(&'a mut self, push: Push<'a>) -> impl Iterator<Item = Vec<u8>> {
        let mut sources = self.register_metrics(&push);
        let mut queue = Vec::new();
        for (name, metric) in &mut self.metrics {
            let source = match (sources.remove(name.as_str()), push.snapshot) {
                (Some(source), _) => source,
                (None, PushedSnapshot::Unchanged) => continue,
                (None, _) => Source::Nothing,
            };
            queue.push((metric, Progress::Waiting(source)));
        }
        queue.sort_by(|(left, _), (right, _)| request_kind(right).cmp(&request_kind(left)));
        let Self { sends_deltas, ref mut attribute_sets, .. } = *self;
        Requests { push, sends_deltas, attribute_sets, row_attributes: Default::default(), queue, left_over: None }
    }

    /// Call this after each push. Ended series are flagged again until a push has been delivered in full.
    pub fn finish_push(&mut self, is_delivered: bool, unix_nanos: u64) {
        let undelivered_for = Duration::from_nanos(unix_nanos.saturating_sub(self.flags_cleared_at_unix_nanos));
        if is_delivered || undelivered_for > FLAGGED_FOR {
            self.flags_cleared_at_unix_nanos = unix_nanos;
            self.metrics.retain(|_, metric| {
                for series in std::mem::take(&mut metric.ended).into_series() {
                    metric.counters.remove(&series);
                }
                !metric.live.is_empty()
            });
        }
        let all_sets = self.metrics.values().flat_map(|metric| [&metric.live, &metric.ended]);
        self.attribute_sets.sweep(all_sets.flat_map(|set| set.attribute_ids()));
    }

    fn register_metrics<'a>(&mut self, push: &Push<'a>) -> BTreeMap<&'a str, Source<'a>> {
        let mut sources = BTreeMap::new();
        let mut register = |name: &'a str, unit, help: &str, instrument, constants: &Labels, source| {
            let descriptor = Descriptor { name: name.to_owned(), unit, help: help.to_owned(), instrument };
            let new = || PushedMetric::new(descriptor.clone(), Labels::new());
            let metric = self.metrics.entry(name.to_owned()).or_insert_with(new);
            metric.descriptor = descriptor;
            metric.constants.clone_from(constants);
            sources.insert(name, source);
        };
        if let PushedSnapshot::New(snapshot) = push.snapshot {
            for metric in push.selection.for_otlp() {
                let Some(otlp) = metric.names.otlp else { continue };
                let source = Source::Rows(snapshot, metric.rows);
                register(otlp.name, otlp.unit, metric.names.help, otlp.instrument, &push.selection.labels, source);
            }
        }
        for family in push.families {
            let instrument = if family.is_counter { Instrument::Counter } else { Instrument::Gauge };
            register(family.otlp, "", family.help, instrument, &family.constants, Source::Family(family));
        }
        sources
    }
}

/// Only metrics of the same kind share a request.
fn request_kind(metric: &PushedMetric) -> (Instrument, &Labels) {
    (metric.descriptor.instrument, &metric.constants)
}

fn live_points(source: Source<'_>) -> LivePoints<'_> {
    match source {
        Source::Rows(snapshot, rows) => Box::new(
            rows.points(snapshot, false)
                .map(|point| (Attributes::Of(snapshot, point.owner), point.partition, point.value)),
        ),
        Source::Family(family) => Box::new(
            family.points.iter().map(|(labels, value)| (Attributes::Given(labels), None, Value::Float(*value))),
        ),
        Source::Nothing => Box::new(std::iter::empty()),
    }
}

impl Iterator for Requests<'_> {
    type Item = Vec<u8>;

    fn next(&mut self) -> Option<Vec<u8>> {
        loop {
            let (first, _) = self.queue.last()?;
            let mut request =
                Request::new(&(self.push.resource)(&first.constants), self.push.unix_nanos, self.sends_deltas);
            while let Some((metric, mut progress)) = self.queue.pop() {
                if !self.add_points(&mut request, metric, &mut progress) {
                    self.queue.push((metric, progress));
                    break;
                }
                request.end_metric();
                if self.queue.last().is_some_and(|(next, _)| request_kind(next) != request_kind(metric)) {
                    break;
                }
            }
            if let Some(encoded) = request.finish() {
                return Some(encoded);
            }
        }
    }
}

impl Requests<'_> {
    /// Returns false if the request became full before the metric's last point.
    fn add_points(&mut self, request: &mut Request, metric: &mut PushedMetric, progress: &mut Progress) -> bool {
        while let Some((series, mut value)) = self.left_over.take().or_else(|| self.next_point(metric, progress)) {
            let attributes = self.attribute_sets.get(series.attributes);
            if !request.has_room_for(&metric.descriptor, attributes) {
                self.left_over = Some((series, value));
                return false;
            }
            let mut start_unix_nanos = None;
            if let (Instrument::Counter, Some(total)) = (metric.descriptor.instrument, value) {
                (start_unix_nanos, value) =
                    Some(metric.count(series, total, self.push.unix_nanos, self.sends_deltas)).unzip();
            }
            let point = DataPoint { attributes, partition: series.partition, start_unix_nanos, value };
            request.add(&metric.descriptor, point);
        }
        true
    }

    /// A series that has ended has no value.
    #[inline]
    fn next_point(&mut self, metric: &mut PushedMetric, progress: &mut Progress) -> Option<(Series, Option<Value>)> {
        loop {
            match progress {
                Progress::Waiting(source) => {
                    // If the push is cut short, the next one takes out those that are still live.
                    metric.ended.take_from(&mut metric.live);
                    *progress = Progress::Live(live_points(*source));
                }
                Progress::Ended(series) => return Some((series.next()?, None)),
                Progress::Live(points) => {
                    if let Some((attributes, partition, value)) = points.next() {
                        let series = Series { attributes: self.id_of(attributes, &metric.constants), partition };
                        metric.live.add(series);
                        return Some((series, Some(value)));
                    }
                    metric.live.shrink_to_fit();
                    metric.ended.remove_all(&metric.live);
                    *progress = Progress::Ended(Box::new(metric.ended.clone().into_series()));
                }
            }
        }
    }

    #[inline]
    fn id_of(&mut self, attributes: Attributes, constants: &Labels) -> u32 {
        let (snapshot, owner) = match attributes {
            Attributes::Of(snapshot, owner) => (snapshot, owner),
            Attributes::Given(labels) => {
                let labels = Vec::from_iter(labels.iter().map(|(name, value)| (&**name, value)));
                return self.attribute_sets.id_of(&labels, constants);
            }
        };
        let mut encode = || {
            self.attribute_sets
                .id_of(&owner.labels(snapshot, Dialect::Otlp, &self.push.selection.topic_keys), constants)
        };
        let (ids, index) = match owner {
            Owner::Group(index) => (&mut self.row_attributes[0], index as usize),
            Owner::Topic(index) => (&mut self.row_attributes[1], index as usize),
            Owner::Subscription(index) => (&mut self.row_attributes[2], index as usize),
            _ => return encode(),
        };
        if ids.len() <= index {
            ids.resize(index + 1, None);
        }
        *ids[index].get_or_insert_with(encode)
    }
}
