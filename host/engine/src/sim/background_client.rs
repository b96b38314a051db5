//! The simulated cluster's responses to background requests.

use std::time::Duration;

use super::cycle_requests::broker_metadata;
use super::simulator::{Request, Sim};
use super::world::{World, timeout_error};
use crate::collect::background::{
    BackgroundClient, Budget, ClusterDescription, DirectoryUsage, FirstRecord, OffsetAndTimestamp, RecordRead,
    TimestampLookup, TopicUsage,
};
use crate::collect::{Batch, PartitionRef};
use crate::model::{Broker, BrokerId, KafkaError, KafkaErrorKind, LogDirectory, Name, TopicConfigs, Transaction};

/// Each broker has one log directory of this size.
const CAPACITY_BYTES: u64 = 1_000_000;
const BYTES_PER_OFFSET: u64 = 10;
const BROKER_RETENTION_MS: i64 = 3_600_000;

impl BackgroundClient for Sim {
    fn use_brokers(&self, _: &[Broker]) {}

    async fn topic_configs(&self, broker: BrokerId, topics: &[Name], timeout: Duration) -> Batch<TopicConfigs> {
        let world = self.receive(Request::TopicConfigs(broker), Some(broker), timeout)?;
        let configs_of = |topic: &Name| match world.topic_configs.get(&**topic) {
            Some(configs) => Ok(configs.clone()),
            None => Err(KafkaErrorKind::Refused.because("the topic's configs may not be read")),
        };
        Ok(topics.iter().map(configs_of).collect())
    }

    async fn supports_tiering(&self, _: BrokerId, _: Duration) -> Result<bool, KafkaError> {
        Ok(self.world().supports_tiering)
    }

    async fn look_up_timestamps(
        &self,
        leader: BrokerId,
        partitions: &[PartitionRef<'_>],
        lookups: &[TimestampLookup],
        timeout: Duration,
    ) -> Batch<Option<OffsetAndTimestamp>> {
        let mut world = self.receive(Request::TimestampLookups(leader), Some(leader), timeout)?;
        assert!(partitions.is_sorted_by_key(|partition| (partition.topic, partition.number)));
        let times = Vec::from_iter(lookups.iter().filter_map(|&lookup| match lookup {
            TimestampLookup::From(time) => Some(time),
            TimestampLookup::Newest => None,
        }));
        if !times.is_empty() {
            world.lookups.push(times);
        }
        if world.max_lookups_per_request.is_some_and(|max| partitions.len() > max) {
            return Err(timeout_error());
        }
        Ok(partitions.iter().zip(lookups).map(|(partition, &lookup)| look_up(&world, partition, lookup)).collect())
    }

    async fn read_records(&self, reads: &[RecordRead], _: Budget) -> (Vec<Option<FirstRecord>>, Option<KafkaError>) {
        self.requests.borrow_mut().push(Request::ReadRecords);
        let mut world = self.world();
        world.record_reads += reads.len();
        (reads.iter().map(|read| first_record(&world, read)).collect(), None)
    }

    async fn last_stable_offsets(
        &self,
        leader: BrokerId,
        partitions: &[PartitionRef<'_>],
        timeout: Duration,
    ) -> Batch<u64> {
        let world = self.receive(Request::StableOffsets(leader), Some(leader), timeout)?;
        assert!(partitions.is_sorted_by_key(|partition| (partition.topic, partition.number)));
        let logs = partitions.iter().map(|partition| world.find_log(partition.topic, partition.number));
        Ok(logs.map(|log| log.map(|log| log.open_transaction_at.unwrap_or(log.end))).collect())
    }

    async fn open_transaction(
        &self,
        leader: BrokerId,
        _: PartitionRef<'_>,
        _: u64,
        _: &[BrokerId],
        timeout: Duration,
    ) -> Result<Option<Transaction>, KafkaError> {
        let world = self.receive(Request::OpenTransaction(leader), Some(leader), timeout)?;
        Ok((!world.denies_reads).then(|| Transaction { producer_id: 7, transactional_id: Some("writer".into()) }))
    }

    async fn describe_cluster(&self, broker: BrokerId, timeout: Duration) -> Result<ClusterDescription, KafkaError> {
        let world = self.receive(Request::DescribeCluster(broker), Some(broker), timeout)?;
        let fenced = world.fenced.iter().copied().map(broker_metadata).collect();
        Ok(ClusterDescription { version: Some(world.version.unwrap_or("4.2").into()), fenced })
    }

    async fn controller(&self, broker: BrokerId, timeout: Duration) -> Result<Option<BrokerId>, KafkaError> {
        let world = self.receive(Request::Controller(broker), Some(broker), timeout)?;
        Ok(world.brokers.first().copied())
    }

    async fn directories(&self, broker: BrokerId, timeout: Duration) -> Result<Vec<DirectoryUsage>, KafkaError> {
        let world = self.receive(Request::Directories(broker), Some(broker), timeout)?;
        let mut topics = Vec::new();
        for (topic, (_, logs)) in &world.topics {
            for log in logs.iter().filter(|log| log.leader == Some(broker)) {
                let bytes = BYTES_PER_OFFSET * (log.end - log.start);
                topics.push(TopicUsage { topic: topic.as_str().into(), bytes, replicas: 1 });
            }
        }
        let size = topics.iter().map(|usage| usage.bytes).sum();
        let directory = LogDirectory {
            path: "/data".into(),
            size_bytes: Some(size),
            free_bytes: Some(CAPACITY_BYTES.saturating_sub(size)),
            capacity_bytes: Some(CAPACITY_BYTES),
        };
        Ok(vec![DirectoryUsage { directory, topics }])
    }

    async fn retention_ms(&self, broker: BrokerId, timeout: Duration) -> Result<i64, KafkaError> {
        self.receive(Request::Retention(broker), Some(broker), timeout)?;
        Ok(BROKER_RETENTION_MS)
    }
}

fn first_record(world: &World, read: &RecordRead) -> Option<FirstRecord> {
    let log = world.find_log(&read.log.topic, read.log.number).ok()?;
    if world.denies_reads {
        return Some(FirstRecord::Unreadable);
    }
    if read.from < log.local_start {
        return Some(FirstRecord::Remote { local_start: log.local_start });
    }
    let stable_end = log.open_transaction_at.unwrap_or(log.end).max(read.from);
    Some(match (read.from..stable_end).find(|offset| !log.markers.contains(offset)) {
        Some(offset) => FirstRecord::At { offset, batch: log.batch_at(offset) },
        None if stable_end < log.end => FirstRecord::InOpenTransaction(stable_end),
        None => FirstRecord::NoneBefore(stable_end),
    })
}

fn look_up(
    world: &World,
    partition: &PartitionRef,
    lookup: TimestampLookup,
) -> Result<Option<OffsetAndTimestamp>, KafkaError> {
    let log = world.find_log(partition.topic, partition.number)?;
    let mut records =
        log.timestamps.range(log.start..).map(|(&offset, &timestamp)| OffsetAndTimestamp { offset, timestamp });
    match lookup {
        TimestampLookup::From(_) if log.fails_lookups => {
            Err(KafkaErrorKind::Refused.because("the remote reader failed"))
        }
        TimestampLookup::From(time) if log.finds_nothing_from.is_some_and(|from| time >= from) => Ok(None),
        TimestampLookup::From(time) if log.finds_whole_batches => {
            let batch = records.find(|record| record.timestamp >= time).map(|record| log.batch_at(record.offset));
            Ok(batch.map(|batch| OffsetAndTimestamp { offset: batch.first_offset, timestamp: batch.first_timestamp }))
        }
        TimestampLookup::From(time) => Ok(records.find(|record| record.timestamp >= time)),
        TimestampLookup::Newest if world.lacks_newest_timestamp => {
            Err(KafkaErrorKind::Unsupported.because("the broker is too old to look up the newest timestamp"))
        }
        // Of several records with the newest timestamp, Kafka returns the first.
        TimestampLookup::Newest => {
            Ok(records.rev().max_by_key(|record| record.timestamp).filter(|record| record.timestamp >= 0))
        }
    }
}
