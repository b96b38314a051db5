//! Each group's recent lag, for the page's chart.

use std::collections::HashMap;
use std::time::Duration;

use lagline_engine::Name;
use lagline_engine::snapshot::Snapshot;

const MAX_SAMPLES: usize = 60;

/// Lag in offsets and in seconds. NaN is unknown.
type Sample = [f32; 2];
const UNKNOWN: Sample = [f32::NAN; 2];

#[derive(Default)]
pub(crate) struct History {
    /// Zero keeps nothing.
    pub window: Duration,
    cluster_id: Option<Name>,
    /// In Unix milliseconds, each with whether it marks an outage.
    times: Vec<(u64, bool)>,
    /// By the name in Kafka. A group's samples belong to the last of the times.
    groups: HashMap<Name, Vec<Sample>>,
}

impl History {
    pub fn add(&mut self, snapshot: &Snapshot) {
        let (now, window) = (snapshot.taken_at_unix_ms, self.window);
        if window.is_zero() {
            return;
        }
        if snapshot.cluster_id != self.cluster_id || self.times.last().is_some_and(|&(last, _)| last > now + 1) {
            *self = Self { window, cluster_id: snapshot.cluster_id.clone(), ..Self::default() };
        }
        self.add_time(now, false);
        let mut known = std::mem::take(&mut self.groups);
        let groups = snapshot.groups.iter().map(|group| {
            let mut samples = known.remove(&group.kafka_name).unwrap_or_default();
            let lag = group.totals.lag().filter(|_| group.commits_read).map_or(f32::NAN, |it| it as f32);
            samples.push([lag, group.trend.time_lag.map_or(f32::NAN, |it| it.seconds as f32)]);
            (group.kafka_name.clone(), samples)
        });
        self.groups = groups.collect();
    }

    /// So that no line is drawn across an outage. Its first cycle says it all.
    pub fn add_gap(&mut self) {
        if let Some(&(last, false)) = self.times.last() {
            self.add_time(last + 1, true);
            self.groups.values_mut().for_each(|samples| samples.push(UNKNOWN));
        }
    }

    /// First drops what has left the window, and when it is full, the sample that is closest to its neighbours.
    fn add_time(&mut self, now: u64, is_outage: bool) {
        while self.times.first().is_some_and(|&(at, _)| Duration::from_millis(now.saturating_sub(at)) > self.window) {
            self.remove(0);
        }
        if self.times.len() >= MAX_SAMPLES {
            let costs = self.times.windows(3).map(|it| (it[1].1, it[2].0.saturating_sub(it[0].0))).zip(1..);
            self.remove(costs.min().map_or(0, |(_, at)| at));
        }
        self.times.push((now, is_outage));
    }

    fn remove(&mut self, at: usize) {
        let from_the_end = self.times.len() - at;
        self.times.remove(at);
        for samples in self.groups.values_mut().filter(|it| it.len() >= from_the_end) {
            samples.remove(samples.len() - from_the_end);
        }
    }

    /// Oldest first.
    pub fn of(&self, kafka_name: &str) -> Vec<(u64, [Option<f32>; 2])> {
        let samples = self.groups.get(kafka_name).map_or(&[][..], Vec::as_slice);
        let times = &self.times[self.times.len() - samples.len()..];
        times
            .iter()
            .zip(samples)
            .map(|(&(at, _), sample)| (at, sample.map(|it| Some(it).filter(|it| !it.is_nan()))))
            .collect()
    }
}

#[test]
fn it_spans_its_window_within_its_bound_and_keeps_an_outage() {
    let mut history = History { window: Duration::from_secs(1800), ..History::default() };
    let mut snapshot = lagline_engine::sim::snapshot(|world| _ = world.topic("t", &[10]).commit("g", "t", 0, 4));
    for cycle in 0..2_000 {
        snapshot.taken_at_unix_ms = cycle * 2_000;
        if (1_500..1_505).contains(&cycle) { history.add_gap() } else { history.add(&snapshot) }
    }
    let samples = history.of("g");
    assert!(samples.len() <= MAX_SAMPLES && samples.windows(2).all(|it| it[1].0 - it[0].0 < 90_000));
    assert!((1_700_000..=1_800_000).contains(&(3_998_000 - samples[0].0)));
    assert_eq!(samples.iter().filter(|(_, [lag, _])| *lag != Some(6.0)).count(), 1);

    snapshot.groups.clear();
    history.add(&snapshot);
    assert!(history.groups.is_empty());
}
