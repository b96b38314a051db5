//! ListOffsets.

use std::ops::Range;

use foldhash::HashMap;
use kafka_protocol::messages::list_offsets_request::{ListOffsetsPartition, ListOffsetsTopic};
use kafka_protocol::messages::list_offsets_response::ListOffsetsPartitionResponse;
use kafka_protocol::messages::{BrokerId, ListOffsetsRequest, TopicName};
use lagline_engine::cluster::{Batch, Mark, PartitionRef};
use lagline_engine::{Fault, FaultKind};

use super::connection::Connection;
use super::{PARTITIONS_PER_REQUEST, errors, text};

const LATEST: i64 = -1;
const EARLIEST: i64 = -2;
const CONSUMER: BrokerId = BrokerId(-1);

/// Each mark takes requests of its own: Kafka refuses a partition that one request names twice.
pub async fn read(connection: &mut Connection, marks: &[Mark], asked: &[PartitionRef<'_>]) -> Batch<u64> {
    let version = connection.version::<ListOffsetsRequest>()?;
    let chunks = asked.chunks(PARTITIONS_PER_REQUEST);
    let requests_per_mark = chunks.len();
    let requests = marks.iter().flat_map(|&mark| chunks.clone().map(move |chunk| request(mark, chunk)));

    let topics = ranges_by_topic(asked);
    let mut answers = errors::unanswered(marks.len() * asked.len());
    let exchange = connection.exchange(version, requests, |index, response| {
        let answers = &mut answers[index / requests_per_mark * asked.len()..];
        for topic in &response.topics {
            let Some(range) = topics.get(topic.name.as_str()) else { continue };
            for partition in &topic.partitions {
                if let Ok(rank) = asked[range.clone()].binary_search_by_key(&partition.partition_index, |it| it.number)
                {
                    answers[range.start + rank] = offset(partition);
                }
            }
        }
    });
    exchange.await.map(|()| answers)
}

fn by_topic<'a, 'b>(partitions: &'a [PartitionRef<'b>]) -> impl Iterator<Item = &'a [PartitionRef<'b>]> {
    partitions.chunk_by(|a, b| a.topic == b.topic)
}

fn ranges_by_topic<'a>(partitions: &[PartitionRef<'a>]) -> HashMap<&'a str, Range<usize>> {
    let ranges = by_topic(partitions).scan(0, |end, topic| {
        *end += topic.len();
        Some((topic[0].topic, *end - topic.len()..*end))
    });
    ranges.collect()
}

fn request(mark: Mark, partitions: &[PartitionRef<'_>]) -> ListOffsetsRequest {
    let partition = |asked: &PartitionRef<'_>| {
        ListOffsetsPartition::default()
            .with_partition_index(asked.number)
            .with_current_leader_epoch(asked.leader_epoch)
            .with_timestamp(if mark == Mark::Start { EARLIEST } else { LATEST })
    };
    let topics = by_topic(partitions).map(|topic| {
        let partitions = topic.iter().map(partition).collect();
        ListOffsetsTopic::default().with_name(TopicName(text(topic[0].topic))).with_partitions(partitions)
    });
    ListOffsetsRequest::default()
        .with_replica_id(CONSUMER)
        .with_isolation_level(i8::from(mark == Mark::Stable))
        .with_topics(topics.collect())
}

fn offset(answer: &ListOffsetsPartitionResponse) -> Result<u64, Fault> {
    errors::check(answer.error_code)?;
    answer.offset.try_into().map_err(|_| FaultKind::Refused.because("Kafka answered with no offset"))
}
