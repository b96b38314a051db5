//! Works out what takes more than one snapshot to know (rates, time lag and status), and plans the background requests.
//!
//! Everything that lagline sees itself is timed by the monotonic clock. The wall clock is used only to compare with
//! records' timestamps.

mod cluster_facts;
mod commit_cadence;
mod commit_progress;
mod cycle_times;
mod group_trends;
mod lag_growth;
mod partition_readers;
mod plan_lookups;
mod position_trend;
mod rate;
mod settings;
mod timeline;
mod topic_history;

use foldhash::HashMap;

use self::cluster_facts::FactCache;
use self::cycle_times::CycleClock;
pub use self::cycle_times::CycleTiming;
use self::group_trends::{GroupHistory, GroupPass};
use self::partition_readers::PartitionReaders;
use self::plan_lookups::plan_lookups;
pub use self::settings::{AnalyzerSettings, FactIntervals};
use self::topic_history::{LogHistory, TopicHistory, observe_topics};
use crate::collect::background::{LogRef, Plan, Requests, Results};
use crate::model::{Millis, Name, Snapshot};

/// Completes one cluster's snapshots. It remembers the rows of the last snapshot, and nothing of rows that are gone.
#[derive(Debug)]
pub struct Analyzer {
    settings: AnalyzerSettings,
    cluster_id: Option<Name>,
    topics: HashMap<Name, TopicHistory>,
    groups: HashMap<Name, GroupHistory>,
    facts: FactCache,
    last_cycle_ended: Millis,
}

impl Analyzer {
    pub fn new(settings: AnalyzerSettings) -> Self {
        Self {
            settings,
            cluster_id: None,
            topics: HashMap::default(),
            groups: HashMap::default(),
            facts: FactCache::default(),
            last_cycle_ended: 0,
        }
    }

    /// Fills in the trends, the cluster's facts and the topics' totals of a snapshot that is fresh from the cycle.
    ///
    /// Returns the background requests that are due, as at most one plan of each kind.
    pub fn update(&mut self, snapshot: &mut Snapshot, timing: CycleTiming) -> Vec<Plan> {
        if snapshot.cluster_id != self.cluster_id {
            *self = Self { cluster_id: snapshot.cluster_id.clone(), ..Self::new(self.settings.clone()) };
        }
        let settings = &self.settings;
        let clock = CycleClock::new(timing, snapshot.taken_at_unix_ms, settings);
        self.last_cycle_ended = clock.ended;

        let mut topics = observe_topics(snapshot, std::mem::take(&mut self.topics), settings, &clock);
        let mut readers = PartitionReaders::for_each_partition(&topics, settings.max_history_points);
        let group_pass = GroupPass::new(settings, &clock, &topics, &mut readers);
        self.groups = group_pass.run(snapshot, std::mem::take(&mut self.groups));
        let lookups = plan_lookups(snapshot, &mut topics, readers, settings, &clock);
        self.topics = snapshot.topics.iter().map(|topic| topic.name.clone()).zip(topics).collect();

        let mut plans = Vec::new();
        if !lookups.is_empty() {
            plans.push(Plan { brokers: snapshot.brokers.clone(), requests: Requests::Lookups(lookups) });
        }
        let facts = self.facts.plan(snapshot, settings.fact_intervals, timing);
        if !facts.is_empty() {
            plans.push(Plan { brokers: snapshot.brokers.clone(), requests: Requests::ClusterFacts(facts) });
        }
        // The facts add rows for fenced brokers, which the plans must not have.
        self.facts.fill(snapshot);
        snapshot.add_up_topics();
        plans
    }

    /// Takes in the results of a plan of any kind. The next snapshot shows them.
    pub fn apply(&mut self, results: Results) {
        let now = self.last_cycle_ended;
        for (name, configs) in results.topic_configs {
            if let Some(topic) = self.topics.get_mut(&name) {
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
                log.apply_record_read(read.commit, first_record, now);
            }
        }
        if let Some(facts) = results.facts
            && facts.cluster_id == self.cluster_id
        {
            self.facts.apply(facts);
        }
    }

    /// Finds nothing if the log has been deleted, truncated or created again since the request was planned.
    fn find_log(&mut self, log: &LogRef) -> Option<&mut LogHistory> {
        let history = self.topics.get_mut(&log.topic)?.logs.get_mut(log.index_in_topic)?;
        (history.since == log.history_since).then_some(history)
    }

    /// How many points the timelines of all partitions hold.
    #[cfg(feature = "sim")]
    pub fn timeline_points(&self) -> usize {
        self.topics.values().flat_map(|topic| &topic.logs).map(|log| log.timeline.len()).sum()
    }
}
