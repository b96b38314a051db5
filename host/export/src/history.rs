//! Each group's recent lag, and its peaks over the last day, for the page's charts.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use lagline_engine::Name;
use lagline_engine::model::{MAX_UNIX_MS, Snapshot};
use serde::{Deserialize, Serialize};

const MAX_SAMPLES: usize = 60;
const DAY_MS: u64 = 86_400_000;
/// Each of the day's samples has the peaks of this long.
const DAY_STEP_MS: u64 = 600_000;
/// Any sample may be followed by an outage.
const MAX_DAY_SAMPLES: usize = 2 * (DAY_MS / DAY_STEP_MS) as usize + 4;
/// No snapshot has this many groups.
const MAX_SLOTS: usize = 1 << 24;
const UNKNOWN: [f32; 2] = [f32::NAN; 2];

/// Cloning it is cheap, since the clones share the samples. The trends file stores this type and the types in it by the
/// order of their fields.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct History {
    /// How far back the samples go. Zero keeps none.
    #[serde(skip)]
    window: Duration,
    cluster_id: Option<Name>,
    /// The groups of the last snapshot, ordered by their names in Kafka.
    groups: Arc<[TrackedGroup]>,
    /// Oldest first.
    samples: Vec<Sample>,
    /// Oldest first. A sample has the time of the last snapshot in its step.
    #[serde(default)]
    day: Vec<Sample>,
}

#[derive(Clone, Serialize, Deserialize)]
struct TrackedGroup {
    kafka_name: Name,
    /// The group's index in each sample. A deleted group's slot goes to a new group.
    slot: usize,
    /// Samples before this time are of the slot's earlier owner.
    since_unix_ms: u64,
}

/// The lag of all groups at one time.
#[derive(Clone, Serialize, Deserialize)]
struct Sample {
    unix_ms: u64,
    /// Each slot's lag in offsets and in seconds, with NaN for unknown. `None` marks an outage.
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

    /// Takes up the samples of an earlier process, unless no samples are kept now or `saved` is not consistent.
    pub fn restore(&mut self, saved: Self) {
        let is_consistent = saved.samples.len() <= MAX_SAMPLES
            && saved.day.len() <= MAX_DAY_SAMPLES
            && saved.samples.iter().chain(&saved.day).all(|sample| sample.unix_ms < MAX_UNIX_MS)
            && saved.groups.iter().all(|group| group.slot < MAX_SLOTS);
        if is_consistent && !self.window.is_zero() {
            *self = Self { window: self.window, ..saved };
        }
    }

    pub fn add(&mut self, snapshot: &Snapshot) {
        if self.window.is_zero() {
            return;
        }
        let unix_ms = snapshot.taken_at_unix_ms;
        let clock_went_back = self.samples.last().is_some_and(|last| last.unix_ms > unix_ms + 1);
        if snapshot.cluster_id != self.cluster_id || clock_went_back {
            self.day.clear();
            self.cluster_id = snapshot.cluster_id.clone();
            self.groups = Arc::default();
            self.samples.clear();
        }
        self.track_groups(snapshot);
        let slot_count = self.groups.iter().map(|group| group.slot + 1).max().unwrap_or(0);
        let mut lags = vec![UNKNOWN; slot_count];
        for (group, tracked) in snapshot.groups.iter().zip(self.groups.iter()) {
            let offsets = group.totals.lag().filter(|_| group.commits_read).map_or(f32::NAN, |lag| lag as f32);
            let seconds = group.trend.time_lag.map_or(f32::NAN, |lag| lag.seconds as f32);
            lags[tracked.slot] = [offsets, seconds];
        }
        self.push(Sample { unix_ms, lags: Some(lags.as_slice().into()) });
        self.add_to_day(unix_ms, lags);
    }

    fn add_to_day(&mut self, unix_ms: u64, mut lags: Vec<[f32; 2]>) {
        let step = unix_ms / DAY_STEP_MS;
        if let Some(Sample { lags: Some(peaks), .. }) = self.day.pop_if(|last| last.unix_ms / DAY_STEP_MS == step) {
            // The slot of a new group may hold the peak of a deleted one.
            for group in self.groups.iter().filter(|group| group.since_unix_ms < unix_ms) {
                if let (Some([offsets, seconds]), Some(peak)) = (lags.get_mut(group.slot), peaks.get(group.slot)) {
                    (*offsets, *seconds) = (offsets.max(peak[0]), seconds.max(peak[1]));
                }
            }
        } else if let Some(last) = self.day.last()
            && last.unix_ms / DAY_STEP_MS + 1 < step
        {
            self.day.push(Sample { unix_ms: last.unix_ms + 1, lags: None });
        }
        self.day.push(Sample { unix_ms, lags: Some(lags.into()) });
        self.day.retain(|old| unix_ms.saturating_sub(old.unix_ms) <= DAY_MS);
    }

    /// Forgets the groups that are gone, and gives each new group the lowest free slot.
    fn track_groups(&mut self, snapshot: &Snapshot) {
        let names = snapshot.groups.iter().map(|group| &group.kafka_name);
        if self.groups.iter().map(|group| &group.kafka_name).eq(names.clone()) {
            return;
        }
        let taken_slots: HashSet<_> = names.clone().filter_map(|name| Some(self.find(name)?.slot)).collect();
        let mut free_slots = (0..).filter(|slot| !taken_slots.contains(slot));
        let groups = names.map(|name| match self.find(name) {
            Some(known) => known.clone(),
            None => TrackedGroup {
                kafka_name: name.clone(),
                slot: free_slots.next().unwrap_or_default(),
                since_unix_ms: snapshot.taken_at_unix_ms,
            },
        });
        self.groups = groups.collect();
    }

    fn find(&self, kafka_name: &str) -> Option<&TrackedGroup> {
        let index = self.groups.binary_search_by(|group| (*group.kafka_name).cmp(kafka_name)).ok()?;
        Some(&self.groups[index])
    }

    /// Marks an outage, so that the chart draws no line across it. One sample stands for the whole outage.
    pub fn add_gap(&mut self) {
        if let Some(last) = self.samples.last()
            && last.lags.is_some()
        {
            self.push(Sample { unix_ms: last.unix_ms + 1, lags: None });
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
        self.points(&self.samples, kafka_name)
    }

    /// Like [`Self::of`], with the highest lag of each ten minutes of the last day.
    pub fn day_of(&self, kafka_name: &str) -> Vec<HistoryPoint> {
        self.points(&self.day, kafka_name)
    }

    fn points(&self, samples: &[Sample], kafka_name: &str) -> Vec<HistoryPoint> {
        let known = |value: f32| (!value.is_nan()).then_some(value);
        let Some(group) = self.find(kafka_name) else { return Vec::new() };
        let mut points = Vec::new();
        for sample in samples.iter().filter(|sample| sample.unix_ms >= group.since_unix_ms) {
            let [lag, seconds] = sample.lags.as_ref().and_then(|lags| lags.get(group.slot).copied()).unwrap_or(UNKNOWN);
            points.push(HistoryPoint { unix_ms: sample.unix_ms, lag: known(lag), lag_seconds: known(seconds) });
        }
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

#[test]
fn a_new_group_inherits_nothing_from_a_deleted_one() {
    let mut history = History::new(Duration::from_secs(1800));
    for (cycle, groups) in [&[("a", 1), ("b", 2)][..], &[("b", 3)], &[("a", 4), ("b", 5), ("c", 6)]].iter().enumerate()
    {
        let mut snapshot = lagline_engine::sim::snapshot(|world| {
            world.topic("t", &[10]);
            for &(group, lag) in *groups {
                world.commit(group, "t", 0, 10 - lag);
            }
        });
        snapshot.taken_at_unix_ms = cycle as u64 * 2_000;
        history.add(&snapshot);
    }
    let lags = |group| Vec::from_iter(history.of(group).iter().filter_map(|point| point.lag));
    assert_eq!([lags("a"), lags("b"), lags("c")], [vec![4.0], vec![2.0, 3.0, 5.0], vec![6.0]]);
}

#[test]
fn the_day_keeps_a_short_peak_and_shows_when_lagline_was_down() {
    let mut history = History::new(Duration::from_secs(1800));
    let [calm, peak] = [9, 3]
        .map(|commit| lagline_engine::sim::snapshot(|world| _ = world.topic("t", &[10]).commit("g", "t", 0, commit)));
    for minute in (0..2 * 1_440).filter(|minute| !(2_000..2_060).contains(minute)) {
        let snapshot = if minute == 1_505 { &peak } else { &calm };
        history.add(&Snapshot { taken_at_unix_ms: minute * 60_000, ..snapshot.clone() });
    }
    let points = history.day_of("g");
    let unusual = points.iter().filter(|point| point.lag != Some(1.0)).map(|point| (point.unix_ms / 60_000, point.lag));
    assert_eq!(Vec::from_iter(unusual), [(1_509, Some(7.0)), (1_999, None)]);
    assert_eq!((points[0].unix_ms / 60_000, points.len()), (1_439, 140));
}
