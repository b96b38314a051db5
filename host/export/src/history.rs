//! Each group's recent lag, for the page's chart.

use std::sync::Arc;
use std::time::Duration;

use lagline_engine::Name;
use lagline_engine::model::Snapshot;

const MAX_SAMPLES: usize = 60;

/// Cloning it is cheap, since the clones share the samples.
#[derive(Clone, Default)]
pub struct History {
    /// How far back the samples go. Zero keeps none.
    window: Duration,
    cluster_id: Option<Name>,
    /// Oldest first.
    samples: Vec<Sample>,
}

/// The lag of all groups at one time.
#[derive(Clone)]
struct Sample {
    unix_ms: u64,
    /// The groups' names in Kafka, in order. Samples share one list while no group comes or goes.
    groups: Arc<[Name]>,
    /// Each group's lag in offsets and in seconds, with NaN for unknown. `None` marks an outage.
    lags: Option<Arc<[[f32; 2]]>>,
}

/// One group's lag at one time.
pub struct HistoryPoint {
    pub unix_ms: u64,
    pub lag: Option<f32>,
    pub lag_seconds: Option<f32>,
}

impl History {
    pub fn new(window: Duration) -> Self {
        Self { window, ..Self::default() }
    }

    pub fn add(&mut self, snapshot: &Snapshot) {
        if self.window.is_zero() {
            return;
        }
        let unix_ms = snapshot.taken_at_unix_ms;
        let clock_went_back = self.samples.last().is_some_and(|last| last.unix_ms > unix_ms + 1);
        if snapshot.cluster_id != self.cluster_id || clock_went_back {
            self.cluster_id = snapshot.cluster_id.clone();
            self.samples.clear();
        }
        let names = snapshot.groups.iter().map(|group| &group.kafka_name);
        let groups = match self.samples.last() {
            Some(last) if last.groups.iter().eq(names.clone()) => last.groups.clone(),
            _ => names.cloned().collect(),
        };
        let lags = snapshot.groups.iter().map(|group| {
            let offsets = group.totals.lag().filter(|_| group.commits_read).map_or(f32::NAN, |lag| lag as f32);
            let seconds = group.trend.time_lag.map_or(f32::NAN, |lag| lag.seconds as f32);
            [offsets, seconds]
        });
        self.push(Sample { unix_ms, groups, lags: Some(lags.collect()) });
    }

    /// Marks an outage, so that the chart draws no line across it. One sample stands for the whole outage.
    pub fn add_gap(&mut self) {
        if let Some(last) = self.samples.last()
            && last.lags.is_some()
        {
            self.push(Sample { unix_ms: last.unix_ms + 1, groups: last.groups.clone(), lags: None });
        }
    }

    /// Drops the samples that have left the window and, if it is still full, the one that is closest to its neighbours.
    fn push(&mut self, sample: Sample) {
        self.samples.retain(|old| Duration::from_millis(sample.unix_ms.saturating_sub(old.unix_ms)) <= self.window);
        if self.samples.len() >= MAX_SAMPLES {
            let cost_of_dropping = |&index: &usize| {
                let is_outage = self.samples[index].lags.is_none();
                (is_outage, self.samples[index + 1].unix_ms.saturating_sub(self.samples[index - 1].unix_ms))
            };
            let cheapest = (1..self.samples.len() - 1).min_by_key(cost_of_dropping);
            self.samples.remove(cheapest.unwrap_or(0));
        }
        self.samples.push(sample);
    }

    /// The group's points since it last appeared, oldest first.
    pub fn of(&self, kafka_name: &str) -> Vec<HistoryPoint> {
        let known = |value: f32| (!value.is_nan()).then_some(value);
        let mut points = Vec::new();
        for sample in self.samples.iter().rev() {
            let Ok(index) = sample.groups.binary_search_by(|name| (**name).cmp(kafka_name)) else { break };
            let [lag, seconds] = sample.lags.as_ref().map_or([f32::NAN; 2], |lags| lags[index]);
            points.push(HistoryPoint { unix_ms: sample.unix_ms, lag: known(lag), lag_seconds: known(seconds) });
        }
        points.reverse();
        points
    }
}

#[test]
fn the_history_spans_its_window_within_its_bound_and_keeps_an_outage() {
    let mut history = History::new(Duration::from_secs(1800));
    let mut snapshot = lagline_engine::sim::snapshot(|world| _ = world.topic("t", &[10]).commit("g", "t", 0, 4));
    for cycle in 0..2_000 {
        snapshot.taken_at_unix_ms = cycle * 2_000;
        if (1_500..1_505).contains(&cycle) { history.add_gap() } else { history.add(&snapshot) }
    }
    let points = history.of("g");
    assert!(points.len() <= MAX_SAMPLES && points.windows(2).all(|pair| pair[1].unix_ms - pair[0].unix_ms < 90_000));
    assert!((1_700_000..=1_800_000).contains(&(3_998_000 - points[0].unix_ms)));
    assert_eq!(points.iter().filter(|point| point.lag != Some(6.0)).count(), 1);

    snapshot.groups.clear();
    history.add(&snapshot);
    assert!(history.of("g").is_empty());
}
