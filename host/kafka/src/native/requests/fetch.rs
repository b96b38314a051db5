//! Fetches the record batches at some offsets with Fetch, and returns their headers.

use kafka_protocol::messages::FetchRequest;
use kafka_protocol::messages::fetch_request::{FetchPartition, FetchTopic};
use lagline_engine::collect::PartitionRef;
use lagline_engine::model::KafkaError;
use lagline_formats::fetch::FetchedPartition;

use crate::errors;
use crate::native::connection::Connection;
use crate::native::wire::{Fetch, to_str_bytes};

const READ_COMMITTED: i8 = 1;
const FIRST_VERSION_WITH_LEADER_EPOCH: i16 = 9;

pub struct FetchedRange<'a> {
    pub partition: PartitionRef<'a>,
    pub offset: u64,
    /// A batch that is larger than this is left out, unless it is the first of the whole response.
    pub max_bytes: u32,
}

/// Returns what the broker sent for each range, which is nothing while a quota throttles the client. No two ranges may
/// be of one partition. The request opens no fetch session, and does not wait for new records.
pub async fn fetch(
    connection: &Connection,
    ranges: &[FetchedRange<'_>],
) -> Result<Vec<Option<FetchedPartition>>, KafkaError> {
    let has_leader_epoch = connection.version::<Fetch>()? >= FIRST_VERSION_WITH_LEADER_EPOCH;
    let topics = ranges.chunk_by(|left, right| left.partition.topic == right.partition.topic).map(|ranges| {
        let partitions = ranges.iter().map(|range| {
            FetchPartition::default()
                .with_partition(range.partition.number)
                .with_current_leader_epoch(if has_leader_epoch { range.partition.leader_epoch } else { -1 })
                .with_fetch_offset(range.offset as i64)
                .with_partition_max_bytes(range.max_bytes as i32)
        });
        let name = to_str_bytes(ranges[0].partition.topic).into();
        FetchTopic::default().with_topic(name).with_partitions(partitions.collect())
    });
    let request = FetchRequest::default().with_isolation_level(READ_COMMITTED).with_topics(topics.collect());
    let response = connection.send(Fetch(request)).await?;
    errors::check(response.error_code)?;

    let mut results = Vec::from_iter(ranges.iter().map(|_| None));
    for (topic, partitions) in response.topics {
        for fetched in partitions {
            let is_this =
                |range: &FetchedRange| range.partition.number == fetched.number && range.partition.topic == &*topic;
            if let Some(index) = ranges.iter().position(is_this) {
                results[index] = Some(fetched);
            }
        }
    }
    Ok(results)
}
