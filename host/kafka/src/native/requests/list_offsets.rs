//! Reads the start and end offsets of partitions, and looks up timestamps, with ListOffsets.

use std::ops::Range;

use foldhash::HashMap;
use kafka_protocol::messages::list_offsets_request::{ListOffsetsPartition, ListOffsetsTopic};
use kafka_protocol::messages::{BrokerId, ListOffsetsRequest, TopicName};
use lagline_engine::collect::background::{OffsetAndTimestamp, TimestampLookup};
use lagline_engine::collect::{Batch, OffsetSpec, PartitionRef};
use lagline_engine::model::{KafkaError, KafkaErrorKind};
use lagline_formats::list_offsets::{PartitionOffset, Topic};

use super::limits::PARTITIONS_PER_REQUEST;
use crate::errors;
use crate::list_offsets::{FIRST_VERSION_WITH_TIERING, timestamp_for};
use crate::native::connection::Connection;
use crate::native::wire::{ListOffsets, to_str_bytes};

/// The special timestamp that requests the record with the largest timestamp.
const MAX_TIMESTAMP: i64 = -3;
/// The special timestamp that requests the first offset that is still on the broker's own disk.
const EARLIEST_LOCAL_TIMESTAMP: i64 = -4;
const FIRST_VERSION_WITH_MAX_TIMESTAMP: i16 = 7;
/// A `timeout_ms` of almost 25 days. [`crate::list_offsets::FIRST_VERSION_WITH_TIMEOUT`] gives the reason.
const NEVER_EXPIRES: i32 = i32::MAX;
const CONSUMER_REPLICA_ID: BrokerId = BrokerId(-1);

/// Returns the offsets of all partitions for the first spec, then for the second, and so on. Each spec needs its own
/// requests, because Kafka rejects a partition that one request names twice.
pub async fn list(connection: &Connection, specs: &[OffsetSpec], partitions: &[PartitionRef<'_>]) -> Batch<u64> {
    let version = connection.version::<ListOffsets>()?;
    let requests = specs.iter().flat_map(|&spec| {
        let isolation_level = i8::from(spec == OffsetSpec::LastStable);
        build_requests(partitions, move |_| timestamp_for(spec))
            .map(move |request| ListOffsets(request.with_isolation_level(isolation_level)))
    });

    let requests_per_spec = partitions.len().div_ceil(PARTITIONS_PER_REQUEST);
    let partition_index = PartitionIndex::new(partitions);
    let mut results = vec![None; specs.len() * partitions.len()];
    let on_response = |request_index: usize, response: Vec<Topic>| {
        let spec_start = request_index / requests_per_spec * partitions.len();
        partition_index.store(&mut results[spec_start..], &response, |found| errors::offset(found.offset));
    };
    connection.send_all(version, requests, on_response).await?;
    Ok(errors::or_missing(results))
}

/// Returns each partition's local log start offset. A broker without tiered storage is not asked, and 0 stands for it.
pub async fn local_starts(connection: &Connection, partitions: &[PartitionRef<'_>]) -> Batch<u64> {
    let version = connection.version::<ListOffsets>()?;
    if version < FIRST_VERSION_WITH_TIERING {
        return Ok(vec![Ok(0); partitions.len()]);
    }
    let requests = build_requests(partitions, |_| EARLIEST_LOCAL_TIMESTAMP).map(ListOffsets);
    let partition_index = PartitionIndex::new(partitions);
    let mut results = vec![None; partitions.len()];
    let on_response = |_, response: Vec<Topic>| {
        partition_index.store(&mut results, &response, |found| errors::offset(found.offset));
    };
    connection.send_all(version, requests, on_response).await?;
    Ok(errors::or_missing(results))
}

/// Runs one lookup on each partition. A result is `None` if the partition has no matching record.
pub async fn look_up_timestamps(
    connection: &Connection,
    partitions: &[PartitionRef<'_>],
    lookups: &[TimestampLookup],
) -> Batch<Option<OffsetAndTimestamp>> {
    let version = connection.version::<ListOffsets>()?;
    let has_max_timestamp = version >= FIRST_VERSION_WITH_MAX_TIMESTAMP;
    let timestamp = |index: usize| match lookups[index] {
        TimestampLookup::From(time) => time.max(0),
        TimestampLookup::Newest if has_max_timestamp => MAX_TIMESTAMP,
        // An older broker would search for -3 as a time. The end offset costs it nothing, and is discarded below.
        TimestampLookup::Newest => timestamp_for(OffsetSpec::Latest),
    };
    let requests =
        build_requests(partitions, timestamp).map(|request| ListOffsets(request.with_timeout_ms(NEVER_EXPIRES)));

    let partition_index = PartitionIndex::new(partitions);
    let mut results = vec![None; partitions.len()];
    let on_response = |_, response: Vec<Topic>| {
        partition_index.store(&mut results, &response, |found| Ok(found_record(found)));
    };
    connection.send_all(version, requests, on_response).await?;

    let mut results = errors::or_missing(results);
    if !has_max_timestamp {
        let unsupported = KafkaErrorKind::Unsupported.because("the broker cannot look up the newest timestamp");
        for (result, &lookup) in results.iter_mut().zip(lookups) {
            if lookup == TimestampLookup::Newest {
                *result = Err(unsupported.clone());
            }
        }
    }
    Ok(results)
}

fn found_record(found: &PartitionOffset) -> Option<OffsetAndTimestamp> {
    Some(OffsetAndTimestamp { offset: found.offset.try_into().ok()?, timestamp: found.timestamp })
}

fn by_topic<'a, 'b>(partitions: &'a [PartitionRef<'b>]) -> impl Iterator<Item = &'a [PartitionRef<'b>]> {
    partitions.chunk_by(|left, right| std::ptr::eq(left.topic, right.topic) || left.topic == right.topic)
}

/// `timestamp` is called with each partition's index in `partitions`.
fn build_requests(
    partitions: &[PartitionRef<'_>],
    timestamp: impl Fn(usize) -> i64,
) -> impl Iterator<Item = ListOffsetsRequest> {
    let mut indexes = 0..;
    partitions.chunks(PARTITIONS_PER_REQUEST).map(move |chunk| {
        let topics = by_topic(chunk).map(|topic_partitions| {
            let name = TopicName(to_str_bytes(topic_partitions[0].topic));
            let entries = topic_partitions.iter().zip(&mut indexes).map(|(partition, index)| {
                ListOffsetsPartition::default()
                    .with_partition_index(partition.number)
                    .with_current_leader_epoch(partition.leader_epoch)
                    .with_timestamp(timestamp(index))
            });
            ListOffsetsTopic::default().with_name(name).with_partitions(entries.collect())
        });
        ListOffsetsRequest::default().with_replica_id(CONSUMER_REPLICA_ID).with_topics(topics.collect())
    })
}

/// Finds a partition's index among the requested partitions, which are grouped by topic and sorted by number.
struct PartitionIndex<'a> {
    partitions: &'a [PartitionRef<'a>],
    range_by_topic: HashMap<&'a str, Range<usize>>,
}

impl<'a> PartitionIndex<'a> {
    fn new(partitions: &'a [PartitionRef<'a>]) -> Self {
        let mut range_by_topic = HashMap::default();
        let mut start = 0;
        for topic_partitions in by_topic(partitions) {
            let end = start + topic_partitions.len();
            range_by_topic.insert(topic_partitions[0].topic, start..end);
            start = end;
        }
        Self { partitions, range_by_topic }
    }

    /// Stores each partition's result from `response` at that partition's index in `results`.
    fn store<T>(
        &self,
        results: &mut [Option<Result<T, KafkaError>>],
        response: &[Topic],
        convert: impl Fn(&PartitionOffset) -> Result<T, KafkaError>,
    ) {
        for topic in response {
            let Some(range) = self.range_by_topic.get(&*topic.name) else { continue };
            let requested = &self.partitions[range.clone()];
            for found in &topic.partitions {
                if let Ok(index) = requested.binary_search_by_key(&found.number, |partition| partition.number) {
                    results[range.start + index] = Some(errors::check(found.error_code).and_then(|()| convert(found)));
                }
            }
        }
    }
}
