//! Lag in seconds, rates and status: what follows from one snapshot after another.
//!
//! All that lagline sees itself is timed by the monotonic clock. The wall clock is used only against records' stamps.

mod backoff;
mod groups;
mod logs;
mod pass;
mod plan;
mod progress;
mod rate;
mod rhythm;
pub(crate) mod stamps;
pub(crate) mod timeline;

use std::time::Duration;

use foldhash::HashMap;

use self::groups::GroupHistory;
use self::logs::{LogHistory, TopicHistory};
use self::pass::Pass;
use crate::Name;
use crate::extras::{Errands, Findings, LogRef};
use crate::snapshot::Snapshot;

pub(crate) type Millis = i64;

pub(crate) fn millis(time: Duration) -> Millis {
    time.as_millis() as Millis
}

#[derive(Clone, Debug)]
pub struct Settings {
    /// How wide a bracket may be, unless 2% of its lag is more. `None` is one interval.
    pub tolerance: Option<Duration>,
    pub probes: bool,
    /// Points on one partition's timeline.
    pub history: usize,
    pub rate_window: Duration,
    pub status_window: Duration,
    /// Keep every partition's newest stamp current, which takes probes even where nobody lags.
    pub newest_stamps: bool,
    pub read_records: bool,
    /// `None` never reads topics' settings.
    pub topic_settings_interval: Option<Duration>,
}

/// When a snapshot was collected, on the monotonic clock.
#[derive(Clone, Copy, Debug)]
pub struct Timing {
    pub began: Duration,
    pub ended: Duration,
    /// The usual time from one cycle to the next.
    pub interval: Duration,
}

struct Moment {
    began: Millis,
    ended: Millis,
    /// Added to a monotonic time, it gives Unix time as the wall clock has it now.
    to_unix: Millis,
}

/// Remembers the rows of the last snapshot, and nothing of those that are gone.
#[derive(Debug)]
pub struct Tracker {
    settings: Settings,
    cluster_id: Option<Name>,
    topics: HashMap<Name, TopicHistory>,
    groups: HashMap<Name, GroupHistory>,
    now: Millis,
}

impl Tracker {
    pub fn new(settings: Settings) -> Self {
        Self { settings, cluster_id: None, topics: HashMap::default(), groups: HashMap::default(), now: 0 }
    }

    /// Fills in the trends of a snapshot fresh from the cycle, and returns what would make the next one's better.
    pub fn update(&mut self, snapshot: &mut Snapshot, timing: Timing) -> Errands {
        if snapshot.cluster_id != self.cluster_id {
            *self = Self { cluster_id: snapshot.cluster_id.clone(), ..Self::new(self.settings.clone()) };
        }
        let (began, ended) = (millis(timing.began), millis(timing.ended));
        let moment = Moment { began, ended, to_unix: snapshot.taken_at_unix_ms as Millis - began };
        self.now = ended;

        let mut pass =
            Pass::begin(&self.settings, moment, millis(timing.interval), snapshot, std::mem::take(&mut self.topics));
        self.groups = pass.follow_groups(snapshot, std::mem::take(&mut self.groups));
        let errands;
        (self.topics, errands) = pass.finish(snapshot);
        errands
    }

    /// Takes in what was found out between cycles.
    pub fn learn(&mut self, findings: Findings) {
        let now = self.now;
        for (name, settings) in findings.topic_settings {
            if let Some(topic) = self.topics.get_mut(&name) {
                topic.learn_settings(settings, now);
            }
        }
        for search in findings.searches {
            if let Some(log) = self.log(&search.log) {
                log.learn_search(search, now);
            }
        }
        for (peek, peeked) in findings.peeks {
            if let Some(log) = self.log(&peek.log) {
                log.learn_peek(peek.commit, peeked, now);
            }
        }
    }

    fn log(&mut self, log: &LogRef) -> Option<&mut LogHistory> {
        self.topics.get_mut(&log.topic)?.logs.get_mut(log.rank).filter(|history| history.since == log.history_since)
    }

    /// How many points all timelines hold.
    #[cfg(feature = "sim")]
    pub fn points(&self) -> usize {
        self.topics.values().flat_map(|topic| &topic.logs).map(|log| log.timeline.len()).sum()
    }
}
