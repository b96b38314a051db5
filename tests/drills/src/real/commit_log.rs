//! A group's own measurement of which records it committed late.

use std::collections::{BTreeMap, HashMap};
use std::sync::Mutex;
use std::time::Duration;

use lagline_rig::backlog::unix_ms;
use rdkafka::consumer::{BaseConsumer, CommitMode, Consumer, ConsumerContext};
use rdkafka::{Offset, Timestamp, TopicPartitionList};

/// The offset that one consumer will commit next, by partition.
pub(super) type Uncommitted = HashMap<i32, i64>;

pub(super) struct CommitLog {
    deadline: Duration,
    partitions: Mutex<HashMap<i32, PartitionLog>>,
}

#[derive(Default)]
struct PartitionLog {
    /// When the broker appended each record that has been read and never committed.
    appended_unix_ms: BTreeMap<i64, i64>,
    highest_commit: i64,
    records: u64,
    late_records: u64,
}

impl CommitLog {
    pub fn new(deadline: Duration) -> Self {
        Self { deadline, partitions: Mutex::default() }
    }

    pub fn note_record(&self, partition: i32, offset: i64, timestamp: Timestamp, uncommitted: &mut Uncommitted) {
        let Timestamp::LogAppendTime(appended) = timestamp else { panic!("the record has {timestamp:?}") };
        uncommitted.insert(partition, offset + 1);
        let mut partitions = self.partitions.lock().unwrap();
        let log = partitions.entry(partition).or_default();
        if offset >= log.highest_commit {
            log.appended_unix_ms.insert(offset, appended);
        }
    }

    /// A record is judged at its first commit. After a failed commit, `uncommitted` is unchanged.
    pub fn commit<C: ConsumerContext>(&self, consumer: &BaseConsumer<C>, topic: &str, uncommitted: &mut Uncommitted) {
        let mut offsets = TopicPartitionList::new();
        for (&partition, &offset) in uncommitted.iter() {
            offsets.add_partition_offset(topic, partition, Offset::Offset(offset)).unwrap();
        }
        if uncommitted.is_empty() || consumer.commit(&offsets, CommitMode::Sync).is_err() {
            return;
        }
        let late_before = unix_ms() - self.deadline.as_millis() as i64;
        let mut partitions = self.partitions.lock().unwrap();
        for (partition, commit) in uncommitted.drain() {
            let log = partitions.entry(partition).or_default();
            let waiting = log.appended_unix_ms.split_off(&commit);
            let committed = std::mem::replace(&mut log.appended_unix_ms, waiting);
            log.records += committed.len() as u64;
            log.late_records += committed.values().filter(|&&appended| appended < late_before).count() as u64;
            log.highest_commit = log.highest_commit.max(commit);
        }
    }

    pub fn highest_commit(&self, partition: i32) -> i64 {
        self.partitions.lock().unwrap().get(&partition).map_or(0, |log| log.highest_commit)
    }

    /// Returns the number of committed records, and of the late ones among them.
    pub fn totals(&self) -> (u64, u64) {
        let partitions = self.partitions.lock().unwrap();
        partitions.values().fold((0, 0), |(all, late), log| (all + log.records, late + log.late_records))
    }
}
