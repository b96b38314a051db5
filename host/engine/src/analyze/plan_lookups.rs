//! Prunes what each partition's history no longer needs, and plans the requests for what it lacks.

use super::cycle_times::CycleClock;
use super::partition_readers::PartitionReaders;
use super::record_reads::{ReadQueue, Urgency};
use super::settings::AnalyzerSettings;
use super::topic_history::{LogHistory, TopicHistory};
use crate::collect::background::{LogRef, LookupRequests, RecordRead, Search, WantedOffset};
use crate::model::{Leader, Millis, Partition, Snapshot, Topic, millis};

/// `histories` and `readers` must be in the order of the snapshot's topics and partitions.
pub(super) fn plan_lookups(
    snapshot: &Snapshot,
    histories: &mut [TopicHistory],
    readers: Vec<PartitionReaders>,
    read_queue: ReadQueue,
    settings: &AnalyzerSettings,
    clock: &CycleClock,
) -> LookupRequests {
    let mut requests = LookupRequests {
        topic_configs: Vec::new(),
        // A growing list would be copied several times, and leave holes in the heap as large as itself.
        searches: Vec::with_capacity(readers.iter().filter(|readers| !readers.wanted.is_empty()).count()),
        record_reads: plan_record_reads(snapshot, histories, read_queue),
        stable_offsets: Vec::new(),
        tolerance: clock.tolerance,
        lookup_time: clock.lookup_time,
    };
    let mut partitions = snapshot.partitions.iter().zip(readers);
    for (topic, history) in snapshot.topics.iter().zip(histories) {
        let mut has_wanted_offsets = false;
        for ((index_in_topic, log), (partition, mut readers)) in
            history.logs.iter_mut().enumerate().zip(&mut partitions)
        {
            readers.prune(log, partition.bounds.start.unwrap_or(0), settings.max_history_points, clock.ended);
            log.paused_cycles_left = log.paused_cycles_left.saturating_sub(1);

            let Some(log) = ReachableLog::new(topic, partition, index_in_topic, log) else { continue };
            if let Some(search) = log.plan_search(readers.wanted, history.may_be_compacted, settings) {
                has_wanted_offsets |= !search.wanted.is_empty();
                requests.searches.push(search);
            }
        }
        if configs_are_due(history, has_wanted_offsets, settings, clock.ended) {
            requests.topic_configs.push(topic.name.clone());
        }
    }
    requests
}

fn plan_record_reads(snapshot: &Snapshot, histories: &[TopicHistory], queue: ReadQueue) -> Vec<RecordRead> {
    let mut reads = Vec::new();
    for wanted in queue.into_most_urgent() {
        let partition = &snapshot.partitions[wanted.partition as usize];
        let history = &histories[partition.topic as usize];
        let first_of_topic = snapshot.partitions.partition_point(|other| other.topic < partition.topic);
        let index_in_topic = wanted.partition as usize - first_of_topic;
        let topic = &snapshot.topics[partition.topic as usize];
        let Some(log) = ReachableLog::new(topic, partition, index_in_topic, &history.logs[index_in_topic]) else {
            continue;
        };
        reads.push(RecordRead {
            log: log.log_ref(),
            commit: wanted.commit,
            from: wanted.from,
            end: log.end,
            is_at_rest: wanted.urgency != Urgency::Moving,
            may_be_tiered: history.configs.as_ref().is_none_or(|configs| configs.may_be_tiered()),
        });
    }
    reads
}

fn configs_are_due(history: &TopicHistory, has_wanted_offsets: bool, settings: &AnalyzerSettings, now: Millis) -> bool {
    let interval_has_passed = settings
        .topic_configs_interval
        .is_some_and(|interval| history.configs_read_at.is_none_or(|read_at| now - read_at >= millis(interval)));
    // Tiering can be turned on at any time, so the configs that rule it out are read again before each search.
    let was_not_tiered = history.configs.as_ref().is_some_and(|configs| !configs.may_be_tiered());
    interval_has_passed || (has_wanted_offsets && was_not_tiered)
}

/// A partition that has a leader, and whose end offsets were read in this cycle.
struct ReachableLog<'a> {
    topic: &'a Topic,
    number: i32,
    index_in_topic: usize,
    history: &'a LogHistory,
    leader: Leader,
    start: u64,
    end: u64,
}

impl<'a> ReachableLog<'a> {
    fn new(topic: &'a Topic, partition: &Partition, index_in_topic: usize, history: &'a LogHistory) -> Option<Self> {
        Some(Self {
            topic,
            number: partition.number,
            index_in_topic,
            history,
            leader: partition.leader?,
            start: partition.bounds.start.unwrap_or(0),
            end: partition.bounds.end?,
        })
    }

    fn log_ref(&self) -> LogRef {
        LogRef {
            topic: self.topic.name.clone(),
            number: self.number,
            leader: self.leader,
            index_in_topic: self.index_in_topic,
            history_since: self.history.since,
        }
    }

    /// Returns `None` if there is nothing to look up.
    fn plan_search(
        &self,
        mut wanted: Vec<WantedOffset>,
        may_be_compacted: bool,
        settings: &AnalyzerSettings,
    ) -> Option<Search> {
        if !settings.timestamp_lookups {
            return None;
        }
        let history = self.history;
        if history.paused_cycles_left > 0 {
            wanted.clear();
        }
        let lacks_upper_bound = wanted.last().is_some_and(|highest| !history.timestamps.has_fact_above(highest.offset));
        let newest_may_have_changed = self.start < self.end && history.timestamps.newest_read_at_end != Some(self.end);
        let wants_newest = (settings.newest_timestamps || lacks_upper_bound) && newest_may_have_changed;
        if !wants_newest && wanted.is_empty() {
            return None;
        }
        Some(Search {
            log: self.log_ref(),
            start: self.start,
            end: self.end,
            may_be_compacted,
            may_be_tiered: true,
            wants_newest,
            newest_is_shown: settings.newest_timestamps,
            wanted,
            batches: history.record_reads.batches().collect(),
            timestamps: history.timestamps.clone(),
            last_searched_at: history.last_searched_at,
            failed_before: history.lookup_backoff.failures() > 0,
            lookups: 0,
            has_failed: false,
            has_succeeded: false,
        })
    }
}
