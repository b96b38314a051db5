//! What is remembered of each topic and its partitions' logs from one snapshot to the next.

use std::hint::black_box;
use std::sync::Arc;

use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use super::cluster_facts::FactCache;
use super::cycle_times::CycleClock;
use super::rate::Rate;
use super::record_reads::RecordReads;
use super::retention_headroom::RetentionOutlook;
use super::settings::AnalyzerSettings;
use super::timeline::Timeline;
use crate::collect::background::{KnownTimestamps, Search};
use crate::model::{Backoff, Bounds, BrokerId, Millis, Name, Snapshot, TopicConfigs, TopicId, millis};

/// How long lookups stay distrusted after a contradiction.
const RETRY_AFTER: Millis = 10 * 60 * 1000;
/// The longest pause of a partition's lookups is 2 to this power in cycles, about ten minutes at the default interval.
const MAX_PAUSE_DOUBLINGS: u8 = 6;

/// Adds the snapshot's end offsets to the histories, and fills in its produce rates, newest timestamps and configs.
/// Returns the history of each of the snapshot's topics, in the topics' order.
pub(super) fn observe_topics(
    snapshot: &mut Snapshot,
    mut earlier: HashMap<Name, TopicHistory>,
    facts: &FactCache,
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
            log.last_leader = partition.leader.map(|leader| leader.broker).or(log.last_leader);
            partition.produce_rate = partition.bounds.end.and(log.produce_rate.per_second(rate_window));
            if settings.newest_timestamps {
                partition.newest_timestamp_ms = log.timestamps.newest.map(|timestamp| timestamp as u64);
            }
        }
        topic.produce_rate = partitions.iter().map(|partition| partition.produce_rate).sum();
        topic.configs = history.configs.clone();
        let configs = history.configs.as_deref();
        if !history.follows_configs {
            history.may_be_compacted = configs.is_none_or(TopicConfigs::may_be_compacted);
            history.retention.limits = configs.and_then(TopicConfigs::retention);
            history.follows_configs = true;
        }
        // The size of a tiered topic is only that of its local segments.
        if history.has_size_limit() && !configs.is_some_and(TopicConfigs::is_tiered) {
            history.retention.bytes_per_offset = facts.bytes_per_offset(topic);
        }
        histories.push(history);
    }
    histories
}

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct TopicHistory {
    id: TopicId,
    pub configs: Option<Arc<TopicConfigs>>,
    /// The logs are in the order of the topic's partitions.
    pub logs: Vec<LogHistory>,
    #[serde(skip)]
    pub configs_read_at: Option<Millis>,
    /// This and `retention` follow from the configs. They are kept here because every position needs them.
    #[serde(skip)]
    pub may_be_compacted: bool,
    #[serde(skip)]
    pub retention: RetentionOutlook,
    /// Whether the two fields above have been worked out from the present configs.
    #[serde(skip)]
    follows_configs: bool,
}

impl TopicHistory {
    fn new(id: TopicId) -> Self {
        Self {
            id,
            configs: None,
            logs: Vec::new(),
            configs_read_at: None,
            may_be_compacted: true,
            retention: RetentionOutlook::default(),
            follows_configs: true,
        }
    }

    pub fn set_configs(&mut self, configs: Option<Arc<TopicConfigs>>, now: Millis) {
        self.configs = configs;
        self.configs_read_at = Some(now);
        self.follows_configs = false;
    }

    /// Brings the logs' histories into the processor's cache. These reads overlap, where each step of a binary search
    /// would wait for the one before.
    pub fn prefetch(&self) {
        black_box(self.logs.iter().fold(0, |all, log| all ^ log.timeline.prefetch() ^ log.timestamps.prefetch()));
    }

    pub fn has_size_limit(&self) -> bool {
        self.retention.limits.is_some_and(|limits| limits.bytes.is_some())
    }
}

/// The history of one partition's log.
#[derive(Debug, Default, Serialize, Deserialize)]
pub(super) struct LogHistory {
    /// When this history began. The result of a request that was planned earlier is about another log.
    pub since: Millis,
    pub timeline: Timeline,
    pub timestamps: KnownTimestamps,
    pub record_reads: RecordReads,
    produce_rate: Rate,
    /// The last end offset, and when it was read.
    last_end: Option<(u64, Millis)>,
    /// The last time that a search was applied to timestamps that were free of contradictions.
    timestamps_trusted_at: Millis,
    /// The end offset has moved since the last cycle, or this is the first.
    #[serde(skip)]
    pub has_just_grown: bool,
    #[serde(skip)]
    pub last_searched_at: Millis,
    /// Lookups pause after a failure, because the broker logs an error for each.
    #[serde(skip)]
    pub lookup_backoff: Backoff,
    #[serde(skip)]
    pub paused_cycles_left: u8,
    /// The broker to blame while the partition has no leader.
    #[serde(default)]
    pub last_leader: Option<BrokerId>,
}

impl LogHistory {
    fn observe(&mut self, bounds: &Bounds, clock: &CycleClock, rate_window: Millis) {
        let Some(end) = bounds.end else { return };
        let has_grown = self.last_end.is_none_or(|(last_end, _)| end != last_end);
        match self.last_end {
            Some((last_end, read_at)) if end >= last_end => {
                self.produce_rate.add(end - last_end, clock.ended - read_at, rate_window);
            }
            // The log is new, was truncated, or was created again on a Kafka version without topic ids.
            _ => *self = Self { since: clock.ended, ..Self::default() },
        }
        self.has_just_grown = has_grown;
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

    /// The newest record arrived at this Unix millisecond or later, as lagline saw it or else by its timestamp.
    pub fn newest_arrival(&self, end: u64, clock: &CycleClock) -> Option<Millis> {
        let seen = self.timeline.bracket(end.checked_sub(1)?)?.shifted(clock.unix_offset);
        seen.earliest.or_else(|| Some(self.timestamps.newest_found()?.min(seen.latest)))
    }

    pub fn exceeds(&self, max_points: usize) -> bool {
        self.timeline.len().max(self.timestamps.len()) > max_points
    }

    /// Forgets what no group needs any more. `oldest_unread` holds each group's oldest unread offset, in ascending
    /// order. The lowest alone is enough unless the history [exceeds](Self::exceeds) `max_points`.
    pub fn prune(&mut self, start: u64, oldest_unread: &[u64], max_points: usize, now: Millis) {
        self.timeline.prune(oldest_unread, max_points, now);
        self.timestamps.prune(start, oldest_unread, max_points);
        self.record_reads.prune();
    }
}
