//! Brokers that stand in for what real Kafka cannot do here: a million positions, and broken answers.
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

use crate::text;
use crate::wire::read_frame;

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

/// One partition.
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

    /// The group is always so far behind, or a little more: up to 30 seconds' worth.
    pub fn lag_of(&self, group: &str) -> i64 {
        Rng::with_seed(self.start as u64 + number_in(group) as u64).i64(1..=self.records_in(30_000))
    }
}

/// Of a group or a topic.
fn number_in(name: &str) -> usize {
    name.rsplit(['-', '.']).next().and_then(|it| it.parse().ok()).unwrap_or(0)
}

/// It is given an answer with its size. If it changes that, the connection is closed after it.
type Mischief = Box<dyn FnMut(&mut Vec<u8>) + Send>;

pub struct Scripted {
    shape: Shape,
    ports: Vec<u16>,
    first_stamp: i64,
    mischief: Mutex<Option<Mischief>>,
}

fn now_ms() -> i64 {
    UNIX_EPOCH.elapsed().unwrap().as_millis() as i64
}

fn topic_name(number: usize) -> TopicName {
    text(&format!("orders.events.{number:04}"))
}

impl Scripted {
    /// They serve until the process ends.
    pub fn start(shape: Shape) -> Arc<Self> {
        let listeners = Vec::from_iter((0..shape.brokers).map(|_| TcpListener::bind("127.0.0.1:0").unwrap()));
        let ports = listeners.iter().map(|it| it.local_addr().unwrap().port()).collect();
        let cluster = Arc::new(Self { shape, ports, first_stamp: now_ms() - HOUR_MS, mischief: Mutex::default() });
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

    pub fn make_mischief(&self, mischief: Option<Mischief>) {
        *self.mischief.lock().unwrap() = mischief;
    }

    fn serve(&self, mut client: TcpStream, broker: usize) -> io::Result<()> {
        client.set_nodelay(true)?;
        loop {
            let frame = read_frame(&mut client)?;
            let sound = match ApiKey::try_from(i16::from_be_bytes([frame[0], frame[1]])) {
                Ok(ApiKey::ApiVersions) => answer(frame, |_: ApiVersionsRequest| versions()),
                Ok(ApiKey::Metadata) => answer(frame, |request| self.metadata(request)),
                Ok(ApiKey::ListOffsets) => answer(frame, |request| self.offsets(request)),
                Ok(ApiKey::ListGroups) => answer(frame, |_: ListGroupsRequest| self.groups(broker)),
                Ok(ApiKey::OffsetFetch) => answer(frame, |request| self.commits(request)),
                _ => return Ok(()),
            };
            let mut sent = sound.clone();
            self.mischief.lock().unwrap().iter_mut().for_each(|mischief| mischief(&mut sent));
            client.write_all(&sent)?;
            if sent != sound {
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
        let age = now_ms() - self.first_stamp;
        let topics = request.topics.into_iter().map(|topic| {
            let partitions = topic.partitions.iter().map(|asked| {
                let log = Log::of(&topic.name, asked.partition_index);
                let stamped = |nth| (log.start + nth, self.first_stamp + nth * log.millis_a_record);
                let (offset, stamp) = match asked.timestamp {
                    -1 => (log.start + log.records_in(age), -1),
                    -2 => (log.start, -1),
                    -3 => stamped(log.records_in(age) - 1),
                    time => Some(log.records_in((time - self.first_stamp + log.millis_a_record - 1).max(0)))
                        .filter(|&nth| nth < log.records_in(age))
                        .map_or((-1, -1), stamped),
                };
                ListOffsetsPartitionResponse::default()
                    .with_partition_index(asked.partition_index)
                    .with_offset(offset)
                    .with_timestamp(stamp)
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
        let age = now_ms() - self.first_stamp;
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

fn answer<R: Request>(mut frame: Bytes, respond: impl FnOnce(R) -> R::Response) -> Vec<u8> {
    let version = i16::from_be_bytes([frame[2], frame[3]]);
    let asked = RequestHeader::decode(&mut frame, R::header_version(version)).unwrap();
    let (response, mut out) = (respond(R::decode(&mut frame, version).unwrap()), BytesMut::zeroed(4));
    let header = ResponseHeader::default().with_correlation_id(asked.correlation_id);
    header
        .encode(&mut out, R::Response::header_version(version))
        .and_then(|()| response.encode(&mut out, version))
        .unwrap();
    let size = out.len() as u32 - 4;
    out[..4].copy_from_slice(&size.to_be_bytes());
    out.into()
}
