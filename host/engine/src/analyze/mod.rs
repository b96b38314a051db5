//! Works out what takes more than one snapshot to know (rates, time lag, status and causes), and plans the background requests.
//!
//! Everything that lagline sees itself is timed by the monotonic clock. The wall clock is used only to compare with
//! records' timestamps, and to measure how long lagline was down.

mod cluster_facts;
mod commit_cadence;
mod commit_progress;
mod cycle_times;
mod diagnosis;
mod group_trends;
mod lag_growth;
mod marker_evidence;
mod oldest_arrival;
mod partition_readers;
mod plan_lookups;
mod position_context;
mod position_pass;
mod position_trend;
mod progress_row;
mod rate;
mod record_reads;
mod retention_headroom;
mod settings;
mod timeline;
mod topic_history;
mod uncommitted_wait;
mod unread_offsets;

use std::ops::RangeInclusive;

use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use self::cluster_facts::FactCache;
pub use self::cycle_times::CycleTiming;
use self::cycle_times::{CycleClock, Interruption};
use self::diagnosis::{StableOffsets, diagnose};
use self::group_trends::{GroupHistories, GroupPass};
use self::partition_readers::PartitionReaders;
use self::plan_lookups::plan_lookups;
pub use self::settings::{AnalyzerSettings, FactIntervals};
use self::topic_history::{LogHistory, TopicHistory, observe_topics};
use crate::collect::background::{LogRef, Plan, Requests, Results};
use crate::model::{MAX_UNIX_MS, Millis, Name, Snapshot, millis};

/// Completes one cluster's snapshots. It remembers the rows of the last snapshot, and nothing of rows that are gone.
#[derive(Debug)]
pub struct Analyzer {
    settings: AnalyzerSettings,
    memory: AnalyzerMemory,
    facts: FactCache,
    stable_offsets: StableOffsets,
    /// Adding this to a time on the monotonic clock gives the time on the clock that `memory` is kept by.
    clock_shift: Millis,
    interruption: Interruption,
    /// While the last plan of lookups is still running, a new one would only take memory and be dropped.
    pub lookups_are_running: bool,
}

/// What the analyzer has learned, which outlasts a restart.
///
/// The trends file stores this type and the types in it by the order of their fields. So a new field goes last and has
/// `#[serde(default)]`, and any other change needs a new version of that file.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct AnalyzerMemory {
    cluster_id: Option<Name>,
    last_cycle_ended: Millis,
    last_cycle_ended_unix_ms: u64,
    first_cycle_began_unix_ms: Option<u64>,
    topics: HashMap<Name, TopicHistory>,
    groups: GroupHistories,
}

impl AnalyzerMemory {
    pub fn cluster_id(&self) -> Option<&Name> {
        self.cluster_id.as_ref()
    }

    /// The Unix milliseconds from the first snapshot that this memory has taken in to the last.
    pub fn watched_unix_ms(&self) -> Option<RangeInclusive<u64>> {
        Some(self.first_cycle_began_unix_ms?..=self.last_cycle_ended_unix_ms)
    }

    /// Check this before you restore a memory from a file.
    pub fn is_consistent(&self) -> bool {
        (0..=MAX_UNIX_MS as Millis).contains(&self.last_cycle_ended)
            && self.last_cycle_ended_unix_ms <= MAX_UNIX_MS
            && self.groups.values().all(|group| group.fits(&self.topics))
    }
}

impl Analyzer {
    pub fn new(settings: AnalyzerSettings) -> Self {
        Self {
            settings,
            memory: AnalyzerMemory::default(),
            facts: FactCache::default(),
            stable_offsets: StableOffsets::default(),
            clock_shift: 0,
            interruption: Interruption::None,
            lookups_are_running: false,
        }
    }

    pub fn memory(&self) -> &AnalyzerMemory {
        &self.memory
    }

    /// Takes up what an earlier process had learned. The memory is dropped if the first snapshot is of another cluster.
    pub fn restore(&mut self, memory: AnalyzerMemory) {
        self.memory = memory;
        self.interruption = Interruption::Restart;
    }

    /// Call this for each cycle that gave no snapshot, so that the outage counts toward no stall.
    pub fn note_failed_cycle(&mut self) {
        if self.interruption == Interruption::None {
            self.interruption = Interruption::Outage;
        }
    }

    /// Fills in the trends, the cluster's facts and the topics' totals of a snapshot that is fresh from the cycle.
    ///
    /// Returns the background requests that are due, as at most one plan of each kind.
    pub fn update(&mut self, snapshot: &mut Snapshot, timing: CycleTiming) -> Vec<Plan> {
        if snapshot.cluster_id != self.memory.cluster_id {
            *self = Self::new(self.settings.clone());
            self.memory.cluster_id = snapshot.cluster_id.clone();
        }
        let clock = self.advance_clock(timing, snapshot.taken_at_unix_ms);
        let Self { settings, memory, facts, stable_offsets, .. } = self;

        let mut topics = observe_topics(snapshot, std::mem::take(&mut memory.topics), facts, settings, &clock);
        let mut readers = PartitionReaders::for_each_partition(&topics, settings.max_history_points);
        let group_pass = GroupPass { settings, clock: &clock, topics: &mut topics, readers: &mut readers };
        let (mut groups, read_queue) = group_pass.run(snapshot, std::mem::take(&mut memory.groups));
        let mut watches = Vec::from_iter(groups.iter_mut().map(|group| &mut group.watch));
        diagnose(snapshot, &mut watches, &topics, stable_offsets, settings, &clock);
        memory.groups = snapshot.groups.iter().map(|group| group.name.clone()).zip(groups).collect();
        if self.lookups_are_running {
            readers.iter_mut().for_each(|readers| readers.wanted = Vec::new());
        }
        let mut lookups = plan_lookups(snapshot, &mut topics, readers, read_queue, settings, &clock);
        lookups.stable_offsets = stable_offsets.take_reads();
        let headroom_needs_sizes =
            snapshot.subscriptions.iter().any(|subscription| topics[subscription.topic as usize].has_size_limit());
        memory.topics = snapshot.topics.iter().map(|topic| topic.name.clone()).zip(topics).collect();

        let mut plans = Vec::new();
        if !lookups.is_empty() {
            plans.push(Plan { brokers: snapshot.brokers.clone(), requests: Requests::Lookups(lookups) });
        }
        let fact_requests = facts.plan(snapshot, settings.fact_intervals, headroom_needs_sizes, timing);
        if !fact_requests.is_empty() {
            plans.push(Plan { brokers: snapshot.brokers.clone(), requests: Requests::ClusterFacts(fact_requests) });
        }
        // The facts add rows for fenced brokers, which the plans must not have.
        facts.fill(snapshot, settings.fact_intervals);
        snapshot.add_up_topics();
        plans
    }

    fn advance_clock(&mut self, timing: CycleTiming, began_unix_ms: u64) -> CycleClock {
        let Self { settings, memory, .. } = self;
        let interruption = std::mem::replace(&mut self.interruption, Interruption::None);
        let last_ended = memory.last_cycle_ended;
        if interruption == Interruption::Restart {
            let downtime = began_unix_ms.saturating_sub(memory.last_cycle_ended_unix_ms).max(1) as Millis;
            self.clock_shift = last_ended + downtime - millis(timing.began);
        }
        let clock = CycleClock::new(timing, self.clock_shift, began_unix_ms, last_ended, interruption, settings);
        memory.first_cycle_began_unix_ms.get_or_insert(began_unix_ms);
        memory.last_cycle_ended = clock.ended;
        memory.last_cycle_ended_unix_ms = clock.tolerance.now as u64;
        clock
    }

    /// Takes in the results of a plan of any kind. The next snapshot shows them.
    pub fn apply(&mut self, results: Results) {
        let now = self.memory.last_cycle_ended;
        for (name, configs) in results.topic_configs {
            if let Some(topic) = self.memory.topics.get_mut(&name) {
                topic.set_configs(configs, now);
            }
        }
        for search in results.searches {
            if let Some(log) = self.find_log(&search.log) {
                log.apply_search(search, now);
            }
        }
        for (read, first_record) in results.record_reads {
            if let Some(log) = self.find_log(&read.log) {
                log.record_reads.add(read.commit, first_record, now);
            }
        }
        for (topic, number, found) in results.stable_offsets {
            self.stable_offsets.add(topic, number, found);
        }
        if let Some(facts) = results.facts
            && facts.cluster_id == self.memory.cluster_id
        {
            self.facts.apply(facts);
        }
    }

    /// Finds nothing if the log has been deleted, truncated or created again since the request was planned.
    fn find_log(&mut self, log: &LogRef) -> Option<&mut LogHistory> {
        let history = self.memory.topics.get_mut(&log.topic)?.logs.get_mut(log.index_in_topic)?;
        (history.since == log.history_since).then_some(history)
    }

    /// How many points the timelines of all partitions hold.
    #[cfg(feature = "sim")]
    pub fn timeline_points(&self) -> usize {
        self.memory.topics.values().flat_map(|topic| &topic.logs).map(|log| log.timeline.len()).sum()
    }
}
