//! What is remembered of each topic and its partitions' logs from one snapshot to the next.

use std::sync::Arc;

use foldhash::HashMap;

use super::cycle_times::CycleClock;
use super::rate::Rate;
use super::settings::AnalyzerSettings;
use super::timeline::Timeline;
use crate::collect::background::{FirstRecord, KnownTimestamps, Search};
use crate::model::{Backoff, Bounds, Millis, Name, Retention, Snapshot, TopicConfigs, TopicId, millis};

/// How long lookups stay distrusted after a contradiction, and how long a denied record read is not tried again.
const RETRY_AFTER: Millis = 10 * 60 * 1000;
/// The longest pause of a partition's lookups is 2 to this power in cycles, about ten minutes at the default interval.
const MAX_PAUSE_DOUBLINGS: u8 = 6;

/// Adds the snapshot's end offsets to the histories, and fills in its produce rates, newest timestamps and configs.
/// Returns the history of each of the snapshot's topics, in the topics' order.
pub(super) fn observe_topics(
    snapshot: &mut Snapshot,
    mut earlier: HashMap<Name, TopicHistory>,
    settings: &AnalyzerSettings,
    clock: &CycleClock,
) -> Vec<TopicHistory> {
    let rate_window = millis(settings.rate_window);
    let mut histories = Vec::with_capacity(snapshot.topics.len());
    let partitions_by_topic = snapshot.partitions.chunk_by_mut(|left, right| left.topic == right.topic);
    for (topic, partitions) in snapshot.topics.iter_mut().zip(partitions_by_topic) {
        let mut history = match earlier.remove(&topic.name) {
            Some(history) if history.id == topic.id => history,
            _ => TopicHistory::new(topic.id),
        };
        history.logs.resize_with(partitions.len(), LogHistory::default);
        for (partition, log) in partitions.iter_mut().zip(&mut history.logs) {
            log.observe(&partition.bounds, clock, rate_window);
            partition.produce_rate = partition.bounds.end.and(log.produce_rate.per_second(rate_window));
            if settings.newest_timestamps {
                partition.newest_timestamp_ms = log.timestamps.newest.map(|timestamp| timestamp as u64);
            }
        }
        topic.produce_rate = partitions.iter().map(|partition| partition.produce_rate).sum();
        topic.configs = history.configs.clone();
        histories.push(history);
    }
    histories
}

#[derive(Debug)]
pub(super) struct TopicHistory {
    id: TopicId,
    pub configs: Option<Arc<TopicConfigs>>,
    /// This and `retention` follow from the configs. They are kept here because every position needs them.
    pub may_be_compacted: bool,
    pub retention: Retention,
    pub configs_read_at: Option<Millis>,
    /// The logs are in the order of the topic's partitions.
    pub logs: Vec<LogHistory>,
}

impl TopicHistory {
    fn new(id: TopicId) -> Self {
        let retention = Retention::Unpredictable;
        Self { id, configs: None, may_be_compacted: true, retention, configs_read_at: None, logs: Vec::new() }
    }

    pub fn set_configs(&mut self, configs: Option<Arc<TopicConfigs>>, now: Millis) {
        self.may_be_compacted = configs.as_deref().is_none_or(TopicConfigs::may_be_compacted);
        self.retention = configs.as_deref().map_or(Retention::Unpredictable, TopicConfigs::retention);
        self.configs = configs;
        self.configs_read_at = Some(now);
    }
}

/// The history of one partition's log.
#[derive(Debug, Default)]
pub(super) struct LogHistory {
    /// When this history began. The result of a request that was planned earlier is about another log.
    pub since: Millis,
    pub timeline: Timeline,
    pub timestamps: KnownTimestamps,
    pub last_searched_at: Millis,
    /// Lookups pause after a failure, because the broker logs an error for each.
    pub lookup_backoff: Backoff,
    pub paused_cycles_left: u8,
    produce_rate: Rate,
    /// The last end offset, and when it was read.
    last_end: Option<(u64, Millis)>,
    /// The last time that a search was applied to timestamps that were free of contradictions.
    timestamps_trusted_at: Millis,
    /// What was read at the commits that stand still.
    record_reads: Vec<ReadAtCommit>,
}

#[derive(Debug)]
struct ReadAtCommit {
    commit: u64,
    first_record: FirstRecord,
    read_at: Millis,
}

impl LogHistory {
    fn observe(&mut self, bounds: &Bounds, clock: &CycleClock, rate_window: Millis) {
        let Some(end) = bounds.end else { return };
        match self.last_end {
            Some((last_end, read_at)) if end >= last_end => {
                self.produce_rate.add(end - last_end, clock.ended - read_at, rate_window);
            }
            // The log is new, was truncated, or was created again on a Kafka version without topic ids.
            _ => *self = Self { since: clock.ended, ..Self::default() },
        }
        self.last_end = Some((end, clock.ended));
        self.timeline.record(end, clock.began, clock.ended);
        if self.timestamps.contradictory && clock.ended - self.timestamps_trusted_at > RETRY_AFTER {
            self.timestamps = KnownTimestamps::default();
        }
    }

    pub fn apply_search(&mut self, search: Search, now: Millis) {
        if search.has_failed {
            // The first pause is two cycles, and each further one is twice as long.
            let factor = self.lookup_backoff.record_failure(MAX_PAUSE_DOUBLINGS);
            self.paused_cycles_left = (2 * factor).min(1 << MAX_PAUSE_DOUBLINGS) as u8;
        } else if search.has_succeeded {
            self.lookup_backoff.forgive_one_failure();
        }
        // A search that ran out of time keeps its place in the queue.
        if search.has_failed || search.wanted.is_empty() {
            self.last_searched_at = now;
        }
        if !self.timestamps.contradictory {
            self.timestamps_trusted_at = now;
        }
        let earlier = std::mem::replace(&mut self.timestamps, search.timestamps);
        // Lookups on a tiered topic can take several cycles, during which the newest timestamp was read again.
        if earlier.newest_read_at_end > self.timestamps.newest_read_at_end {
            self.timestamps.newest = earlier.newest;
            self.timestamps.newest_read_at_end = earlier.newest_read_at_end;
        }
    }

    pub fn apply_record_read(&mut self, commit: u64, first_record: FirstRecord, now: Millis) {
        self.record_reads.retain(|read| read.commit != commit);
        self.record_reads.push(ReadAtCommit { commit, first_record, read_at: now });
    }

    /// `None` if no records have been read at the commit.
    pub fn first_record_from(&self, commit: u64) -> Option<FirstRecord> {
        self.record_reads.iter().find(|read| read.commit == commit).map(|read| read.first_record)
    }

    pub fn exceeds(&self, max_points: usize) -> bool {
        self.timeline.len().max(self.timestamps.len()) > max_points
    }

    /// Forgets what no group needs any more. `oldest_unread` holds each group's oldest unread offset, in ascending
    /// order. The lowest alone is enough unless the history [exceeds](Self::exceeds) `max_points`.
    pub fn prune(
        &mut self,
        start: u64,
        is_a_commit: impl Fn(u64) -> bool,
        oldest_unread: &[u64],
        max_points: usize,
        now: Millis,
    ) {
        self.timeline.prune(oldest_unread, max_points, now);
        self.timestamps.prune(start, oldest_unread, max_points);
        self.record_reads.retain(|read| {
            let is_due_for_retry = read.first_record == FirstRecord::Denied && now - read.read_at >= RETRY_AFTER;
            is_a_commit(read.commit) && !is_due_for_retry
        });
    }
}
