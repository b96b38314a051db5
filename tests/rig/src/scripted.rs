//! Fake brokers for what real Kafka cannot provide on a test machine: a million positions, and corrupt responses.
//!
//! Every partition has been written to for an hour. Group `n` reads topics `2n` and `2n + 1`, and has no members.
//! Offsets, rates and lags all differ, since lagline needs less memory for positions that are alike.

use std::io::{self, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::UNIX_EPOCH;

use bytes::{Bytes, BytesMut};
use fastrand::Rng;
use kafka_protocol::messages::api_versions_response::ApiVersion;
use kafka_protocol::messages::list_groups_response::ListedGroup;
use kafka_protocol::messages::list_offsets_response::{ListOffsetsPartitionResponse, ListOffsetsTopicResponse};
use kafka_protocol::messages::metadata_response::{
    MetadataResponseBroker, MetadataResponsePartition, MetadataResponseTopic,
};
use kafka_protocol::messages::offset_fetch_response::{
    OffsetFetchResponseGroup, OffsetFetchResponsePartitions, OffsetFetchResponseTopics,
};
use kafka_protocol::messages::*;
use kafka_protocol::protocol::{Decodable, Encodable, HeaderVersion, Request};

use crate::connection::{read_frame, text};

const OFFERED: [(ApiKey, i16); 5] = [
    (ApiKey::ApiVersions, 0),
    (ApiKey::Metadata, 12),
    (ApiKey::ListOffsets, 7),
    (ApiKey::ListGroups, 5),
    (ApiKey::OffsetFetch, 8),
];
const HOUR_MS: i64 = 3_600_000;

#[derive(Clone, Copy)]
pub struct Shape {
    pub brokers: usize,
    pub topics: usize,
    pub partitions: usize,
    pub groups: usize,
}

impl Shape {
    pub fn positions(&self) -> usize {
        self.groups * 2 * self.partitions
    }
}

/// The log of one partition.
pub struct Log {
    start: i64,
    millis_a_record: i64,
}

impl Log {
    pub fn of(topic: &str, partition: i32) -> Self {
        let mut random = Rng::with_seed((number_in(topic) as u64) << 32 | u64::from(partition as u32));
        Self { start: random.i64(0..1 << 32), millis_a_record: random.i64(5..=100) }
    }

    pub fn records_in(&self, millis: i64) -> i64 {
        millis / self.millis_a_record
    }

    /// Returns the group's minimum lag on this partition, which is at most 30 seconds' worth of records.
    pub fn lag_of(&self, group: &str) -> i64 {
        Rng::with_seed(self.start as u64 + number_in(group) as u64).i64(1..=self.records_in(30_000))
    }
}

/// Returns the number at the end of a group id or a topic name.
fn number_in(name: &str) -> usize {
    name.rsplit(['-', '.']).next().and_then(|digits| digits.parse().ok()).unwrap_or(0)
}

/// A function that may change an encoded response, size prefix included. A changed response closes its connection.
type Corruption = Box<dyn FnMut(&mut Vec<u8>) + Send>;

pub struct Scripted {
    shape: Shape,
    ports: Vec<u16>,
    first_timestamp: i64,
    corruption: Mutex<Option<Corruption>>,
}

fn now_ms() -> i64 {
    UNIX_EPOCH.elapsed().unwrap().as_millis() as i64
}

fn topic_name(number: usize) -> TopicName {
    text(&format!("orders.events.{number:04}"))
}

impl Scripted {
    /// Starts the brokers, which serve until the process ends.
    pub fn start(shape: Shape) -> Arc<Self> {
        let listeners = Vec::from_iter((0..shape.brokers).map(|_| TcpListener::bind("127.0.0.1:0").unwrap()));
        let ports = listeners.iter().map(|listener| listener.local_addr().unwrap().port()).collect();
        let cluster =
            Arc::new(Self { shape, ports, first_timestamp: now_ms() - HOUR_MS, corruption: Mutex::default() });
        for (broker, listener) in listeners.into_iter().enumerate() {
            let cluster = cluster.clone();
            thread::spawn(move || {
                for client in listener.incoming().flatten() {
                    let cluster = cluster.clone();
                    thread::spawn(move || cluster.serve(client, broker));
                }
            });
        }
        cluster
    }

    pub fn address(&self) -> String {
        format!("127.0.0.1:{}", self.ports[0])
    }

    pub fn corrupt_responses(&self, corruption: Option<Corruption>) {
        *self.corruption.lock().unwrap() = corruption;
    }

    fn serve(&self, mut client: TcpStream, broker: usize) -> io::Result<()> {
        client.set_nodelay(true)?;
        loop {
            let frame = read_frame(&mut client)?;
            let intact = match ApiKey::try_from(i16::from_be_bytes([frame[0], frame[1]])) {
                Ok(ApiKey::ApiVersions) => encode_response(frame, |_: ApiVersionsRequest| versions()),
                Ok(ApiKey::Metadata) => encode_response(frame, |request| self.metadata(request)),
                Ok(ApiKey::ListOffsets) => encode_response(frame, |request| self.offsets(request)),
                Ok(ApiKey::ListGroups) => encode_response(frame, |_: ListGroupsRequest| self.groups(broker)),
                Ok(ApiKey::OffsetFetch) => encode_response(frame, |request| self.commits(request)),
                _ => return Ok(()),
            };
            let mut sent = intact.clone();
            if let Some(corrupt) = self.corruption.lock().unwrap().as_mut() {
                corrupt(&mut sent);
            }
            client.write_all(&sent)?;
            if sent != intact {
                return Ok(());
            }
        }
    }

    fn metadata(&self, request: MetadataRequest) -> MetadataResponse {
        let Shape { brokers, topics, partitions, .. } = self.shape;
        let topic = |topic: usize| {
            let partitions = (0..partitions).map(|number| {
                let replicas = Vec::from_iter(
                    (0..3.min(brokers)).map(|nth| BrokerId(((topic * partitions + number + nth) % brokers) as i32)),
                );
                let partition = MetadataResponsePartition::default()
                    .with_partition_index(number as i32)
                    .with_leader_id(replicas[0]);
                partition.with_replica_nodes(replicas.clone()).with_isr_nodes(replicas)
            });
            MetadataResponseTopic::default().with_name(Some(topic_name(topic))).with_partitions(partitions.collect())
        };
        let brokers = (0..).zip(&self.ports).map(|(id, &port)| {
            MetadataResponseBroker::default()
                .with_node_id(BrokerId(id))
                .with_host(text("127.0.0.1"))
                .with_port(port.into())
        });
        let topics = (0..topics).filter(|_| request.topics.is_none()).map(topic);
        MetadataResponse::default()
            .with_cluster_id(Some(text("scripted")))
            .with_brokers(brokers.collect())
            .with_topics(topics.collect())
    }

    fn offsets(&self, request: ListOffsetsRequest) -> ListOffsetsResponse {
        let age = now_ms() - self.first_timestamp;
        let topics = request.topics.into_iter().map(|topic| {
            let partitions = topic.partitions.iter().map(|requested| {
                let log = Log::of(&topic.name, requested.partition_index);
                let record_at = |nth| (log.start + nth, self.first_timestamp + nth * log.millis_a_record);
                let (offset, timestamp) = match requested.timestamp {
                    -1 => (log.start + log.records_in(age), -1),
                    -2 => (log.start, -1),
                    -3 => record_at(log.records_in(age) - 1),
                    time => Some(log.records_in((time - self.first_timestamp + log.millis_a_record - 1).max(0)))
                        .filter(|&nth| nth < log.records_in(age))
                        .map_or((-1, -1), record_at),
                };
                ListOffsetsPartitionResponse::default()
                    .with_partition_index(requested.partition_index)
                    .with_offset(offset)
                    .with_timestamp(timestamp)
            });
            ListOffsetsTopicResponse::default().with_partitions(partitions.collect()).with_name(topic.name)
        });
        ListOffsetsResponse::default().with_topics(topics.collect())
    }

    fn groups(&self, broker: usize) -> ListGroupsResponse {
        let groups = (broker..self.shape.groups).step_by(self.shape.brokers).map(|number| {
            ListedGroup::default().with_group_id(text(&format!("service-{number:05}"))).with_group_state(text("Empty"))
        });
        ListGroupsResponse::default().with_groups(groups.collect())
    }

    fn commits(&self, request: OffsetFetchRequest) -> OffsetFetchResponse {
        let age = now_ms() - self.first_timestamp;
        let groups = request.groups.into_iter().map(|group| {
            let topics = [0, 1].map(|nth| {
                let topic = topic_name((2 * number_in(&group.group_id) + nth) % self.shape.topics);
                let partitions = (0..self.shape.partitions as i32).map(|number| {
                    let log = Log::of(&topic, number);
                    let commit = log.start + log.records_in(age) - log.lag_of(&group.group_id);
                    OffsetFetchResponsePartitions::default().with_partition_index(number).with_committed_offset(commit)
                });
                OffsetFetchResponseTopics::default().with_partitions(partitions.collect()).with_name(topic)
            });
            OffsetFetchResponseGroup::default().with_group_id(group.group_id).with_topics(topics.into())
        });
        OffsetFetchResponse::default().with_groups(groups.collect())
    }
}

fn versions() -> ApiVersionsResponse {
    let offered = OFFERED.map(|(key, version)| {
        ApiVersion::default().with_api_key(key as i16).with_min_version(version).with_max_version(version)
    });
    ApiVersionsResponse::default().with_api_keys(offered.into())
}

fn encode_response<R: Request>(mut frame: Bytes, respond: impl FnOnce(R) -> R::Response) -> Vec<u8> {
    let version = i16::from_be_bytes([frame[2], frame[3]]);
    let request_header = RequestHeader::decode(&mut frame, R::header_version(version)).unwrap();
    let response = respond(R::decode(&mut frame, version).unwrap());
    let mut out = BytesMut::zeroed(4);
    let header = ResponseHeader::default().with_correlation_id(request_header.correlation_id);
    header
        .encode(&mut out, R::Response::header_version(version))
        .and_then(|()| response.encode(&mut out, version))
        .unwrap();
    let size = out.len() as u32 - 4;
    out[..4].copy_from_slice(&size.to_be_bytes());
    out.into()
}
