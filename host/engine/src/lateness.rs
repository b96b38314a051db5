//! Counts, for plugins, the offsets that were not committed within a given time of reaching the log.
//!
//! An offset reached the log between two reads of the end offset, and was committed between two reads of the commit. So
//! each count has bounds. They come from the snapshots alone, and are therefore the same in a replay.

use foldhash::HashMap;

use crate::model::{GroupType, Name, Position, Snapshot, TopicId};

/// Beyond this many, a partition's samples are thinned evenly.
const MAX_SAMPLES: usize = 64;
/// A position or partition that no plugin call has asked about for this long is forgotten.
const FORGOTTEN_AFTER_MS: u64 = 3_600_000;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct OffsetCount {
    pub at_least: u64,
    pub at_most: u64,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Lateness {
    pub waiting: OffsetCount,
    pub consumed: OffsetCount,
}

/// Remembers only the positions that one plugin asks about. The keys hold the names in Kafka.
#[derive(Debug, Default)]
pub struct LatenessHistory {
    partitions: HashMap<(Name, TopicId, i32), EndHistory>,
    /// The last two reads of each position's commit, the newest last.
    commits: HashMap<(Name, Name, TopicId, i32), [CommitSample; 2]>,
}

#[derive(Debug, Default)]
struct EndHistory {
    /// The oldest is first.
    samples: Vec<EndSample>,
    longest_limit_ms: u64,
}

/// An end offset that was read at some time from `began` to `ended`, in Unix milliseconds.
#[derive(Clone, Copy, Debug)]
struct EndSample {
    began: u64,
    ended: u64,
    end: u64,
}

#[derive(Clone, Copy, Debug, Default)]
struct CommitSample {
    began: u64,
    commit: u64,
    /// How long a record had certainly waited. It is 0 where only transaction markers may follow the commit.
    waited_ms: u64,
}

impl LatenessHistory {
    /// Call this once for each snapshot.
    pub fn forget_unused(&mut self, now_unix_ms: u64) {
        let is_recent = |began: u64| now_unix_ms.checked_sub(began).is_some_and(|age| age < FORGOTTEN_AFTER_MS);
        self.partitions.retain(|_, history| history.samples.last().is_some_and(|last| is_recent(last.began)));
        self.commits.retain(|_, [_, last]| is_recent(last.began));
    }

    /// Counts the position's offsets from `first_offset` on.
    pub fn lateness(
        &mut self,
        snapshot: &Snapshot,
        position: &Position,
        limit_ms: u64,
        first_offset: u64,
    ) -> Option<Lateness> {
        let partition = &snapshot.partitions[position.partition as usize];
        let topic = &snapshot.topics[partition.topic as usize];
        let group = &snapshot.groups[snapshot.subscriptions[position.subscription as usize].group as usize];
        let end = partition.bounds.end?;
        let (began, ended) = (snapshot.taken_at_unix_ms, snapshot.taken_at_unix_ms + snapshot.collected_in_ms);
        let ends = self.partitions.entry((topic.kafka_name.clone(), topic.id, partition.number)).or_default();
        ends.add(EndSample { began, ended, end }, limit_ms);

        // A share group acknowledges records out of order.
        position.lag.offsets().filter(|_| group.group_type != GroupType::Share)?;
        let commit = position.commit?;
        let time_lag = position.trend.time_lag;
        let now = CommitSample { began, commit, waited_ms: time_lag.map_or(0, |lag| (lag.at_least * 1e3) as u64) };
        let key = (group.kafka_name.clone(), topic.kafka_name.clone(), topic.id, partition.number);
        let samples = self.commits.entry(key).or_default();
        if samples[1].began != began {
            *samples = [samples[1], now];
        }
        let before = samples[0];

        // Offsets below these were overdue for certain when a commit was read, or may be overdue by now.
        let overdue_at = |sample: CommitSample| {
            if sample.waited_ms < limit_ms { 0 } else { ends.at_least_by(sample.began.saturating_sub(limit_ms)) }
        };
        let may_be_overdue = ends.at_most_by(ended.saturating_sub(limit_ms)).unwrap_or(end);
        let count = |from: u64, until: u64| until.saturating_sub(from.max(first_offset));
        let has_waited_briefly = time_lag.is_some_and(|lag| lag.at_most * 1e3 < limit_ms as f64);
        Some(Lateness {
            waiting: OffsetCount {
                at_least: count(commit, overdue_at(now)),
                at_most: if has_waited_briefly { 0 } else { count(commit, may_be_overdue) },
            },
            consumed: OffsetCount {
                at_least: count(before.commit, overdue_at(before).min(commit)),
                at_most: count(0, may_be_overdue.min(commit)),
            },
        })
    }
}

impl EndHistory {
    fn add(&mut self, sample: EndSample, limit_ms: u64) {
        self.longest_limit_ms = self.longest_limit_ms.max(limit_ms);
        let samples = &mut self.samples;
        let Some(&last) = samples.last() else { return samples.push(sample) };
        if last.began == sample.began {
            return;
        }
        if sample.end < last.end || sample.began < last.began {
            samples.clear();
        }
        // One sample from before the oldest time of interest is enough.
        let oldest_of_interest = last.began.saturating_sub(self.longest_limit_ms);
        samples.drain(..samples.partition_point(|sample| sample.ended <= oldest_of_interest).saturating_sub(1));
        samples.push(sample);
        if samples.len() > MAX_SAMPLES {
            let gap_without = |&index: &usize| samples[index + 1].began - samples[index - 1].began;
            let closest = (1..samples.len() - 1).min_by_key(gap_without).unwrap_or(1);
            samples.remove(closest);
        }
    }

    /// The offsets below the result had reached the log by `time`.
    fn at_least_by(&self, time: u64) -> u64 {
        self.samples.iter().rfind(|sample| sample.ended <= time).map_or(0, |sample| sample.end)
    }

    /// The offsets from the result on reached the log after `time`.
    fn at_most_by(&self, time: u64) -> Option<u64> {
        self.samples.iter().find(|sample| sample.began >= time).map(|sample| sample.end)
    }
}
