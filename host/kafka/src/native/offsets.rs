//! ListOffsets: a log's marks, and probes by timestamp.

use std::ops::Range;

use foldhash::HashMap;
use kafka_protocol::messages::list_offsets_request::{ListOffsetsPartition, ListOffsetsTopic};
use kafka_protocol::messages::{BrokerId, ListOffsetsRequest, TopicName};
use lagline_engine::cluster::{Batch, Mark, PartitionRef};
use lagline_engine::extras::{Probe, Stamped};
use lagline_engine::{Fault, FaultKind};
use lagline_formats::list_offsets::{Found, Topic};

use super::connection::Connection;
use super::wire::ListOffsets;
use super::{PARTITIONS_PER_REQUEST, errors, text};
use crate::marks::timestamp_for;

const NEWEST_STAMP: i64 = -3;
const FIRST_VERSION_WITH_NEWEST_STAMP: i16 = 7;
/// A `timeout_ms` of almost 25 days. See [`FIRST_VERSION_WITH_TIMEOUT`](crate::marks::FIRST_VERSION_WITH_TIMEOUT).
const NEVER_EXPIRES: i32 = i32::MAX;
const CONSUMER: BrokerId = BrokerId(-1);

/// Each mark takes requests of its own: Kafka refuses a partition that one request names twice.
pub async fn read(connection: &mut Connection, marks: &[Mark], asked: &[PartitionRef<'_>]) -> Batch<u64> {
    let version = connection.version::<ListOffsets>()?;
    let requests_per_mark = asked.len().div_ceil(PARTITIONS_PER_REQUEST);
    let requests = marks.iter().flat_map(|&mark| {
        let requests = requests(asked, move |_| timestamp_for(mark));
        requests.map(move |request| ListOffsets(request.with_isolation_level(i8::from(mark == Mark::Stable))))
    });
    let offset = |answer: &Found| errors::offset(answer.offset);

    let (slots, mut answers) = (Slots::new(asked), vec![None; marks.len() * asked.len()]);
    let exchange = connection.exchange(version, requests, |index, response| {
        slots.fill(&mut answers[index / requests_per_mark * asked.len()..], &response, offset);
    });
    exchange.await.map(|()| errors::or_left_out(answers))
}

pub async fn probe(
    connection: &mut Connection,
    asked: &[PartitionRef<'_>],
    probes: &[Probe],
) -> Batch<Option<Stamped>> {
    let version = connection.version::<ListOffsets>()?;
    let has_newest = version >= FIRST_VERSION_WITH_NEWEST_STAMP;
    let timestamp = |slot: usize| match probes[slot] {
        Probe::From(time) => time.max(0),
        Probe::Newest if has_newest => NEWEST_STAMP,
        // An older broker would take -3 for a time. This stand-in costs it nothing.
        Probe::Newest => timestamp_for(Mark::End),
    };
    let requests = requests(asked, timestamp).map(|request| ListOffsets(request.with_timeout_ms(NEVER_EXPIRES)));
    let found =
        |answer: &Found| Ok(answer.offset.try_into().ok().map(|offset| Stamped { offset, stamp: answer.stamp }));

    let (slots, mut answers) = (Slots::new(asked), vec![None; asked.len()]);
    connection.exchange(version, requests, |_, response| slots.fill(&mut answers, &response, found)).await?;
    let mut answers = errors::or_left_out(answers);
    let unsupported = FaultKind::Unsupported.because("the broker cannot tell the newest stamp");
    let stand_ins = answers.iter_mut().zip(probes).filter(|&(_, &probe)| probe == Probe::Newest && !has_newest);
    stand_ins.for_each(|(answer, _)| *answer = Err(unsupported.clone()));
    Ok(answers)
}

fn by_topic<'a, 'b>(partitions: &'a [PartitionRef<'b>]) -> impl Iterator<Item = &'a [PartitionRef<'b>]> {
    partitions.chunk_by(|a, b| std::ptr::eq(a.topic, b.topic) || a.topic == b.topic)
}

/// `timestamp` is given each partition's index in `asked`.
fn requests(asked: &[PartitionRef<'_>], timestamp: impl Fn(usize) -> i64) -> impl Iterator<Item = ListOffsetsRequest> {
    let mut slots = 0..;
    asked.chunks(PARTITIONS_PER_REQUEST).map(move |chunk| {
        let topics = by_topic(chunk).map(|topic| {
            let partitions = topic.iter().zip(&mut slots).map(|(partition, slot)| {
                ListOffsetsPartition::default()
                    .with_partition_index(partition.number)
                    .with_current_leader_epoch(partition.leader_epoch)
                    .with_timestamp(timestamp(slot))
            });
            ListOffsetsTopic::default().with_name(TopicName(text(topic[0].topic))).with_partitions(partitions.collect())
        });
        ListOffsetsRequest::default().with_replica_id(CONSUMER).with_topics(topics.collect())
    })
}

/// Finds where a partition stands among those asked.
struct Slots<'a> {
    asked: &'a [PartitionRef<'a>],
    topics: HashMap<&'a str, Range<usize>>,
}

impl<'a> Slots<'a> {
    fn new(asked: &'a [PartitionRef<'a>]) -> Self {
        let topics = by_topic(asked).scan(0, |end, topic| {
            *end += topic.len();
            Some((topic[0].topic, *end - topic.len()..*end))
        });
        Self { asked, topics: topics.collect() }
    }

    fn fill<T>(
        &self,
        answers: &mut [Option<Result<T, Fault>>],
        response: &[Topic],
        read: impl Fn(&Found) -> Result<T, Fault>,
    ) {
        for topic in response {
            let Some(range) = self.topics.get(&*topic.name) else { continue };
            for answer in &topic.partitions {
                if let Ok(rank) = self.asked[range.clone()].binary_search_by_key(&answer.number, |it| it.number) {
                    answers[range.start + rank] = Some(errors::check(answer.error_code).and_then(|()| read(answer)));
                }
            }
        }
    }
}
