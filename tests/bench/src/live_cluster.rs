//! The live cluster: the reference cluster, with members in every group and traffic on every partition.
//!
//! Two cores cannot carry 3,000 real consumers. So the members join and commit over the bare protocol, and have a
//! session timeout that needs no heartbeat.

use std::collections::BTreeMap;
use std::time::Duration;

use bytes::{BufMut, Bytes, BytesMut};
use kafka_protocol::messages::consumer_protocol_assignment::TopicPartition;
use kafka_protocol::messages::join_group_request::JoinGroupRequestProtocol;
use kafka_protocol::messages::offset_commit_request::{OffsetCommitRequestPartition, OffsetCommitRequestTopic};
use kafka_protocol::messages::sync_group_request::SyncGroupRequestAssignment;
use kafka_protocol::messages::*;
use kafka_protocol::protocol::Encodable;
use lagline_rig::traffic::Producer;
use lagline_rig::{Connection, Kafka, text};

use crate::reference_cluster::{self, GROUPS, PARTITIONS, RECORDS, TOPICS};

const MEMBERS: usize = 3;
/// The longest that brokers allow by default.
const SESSION_TIMEOUT_MS: i32 = 30 * 60_000;

pub struct LiveCluster {
    producer: Producer,
    /// A connection for each member of a group, by coordinator.
    connections: BTreeMap<i32, [Connection; MEMBERS]>,
    /// Each group's coordinator, and its commit request without the offsets.
    groups: Vec<(i32, OffsetCommitRequest)>,
    /// The end offset of each partition of a topic is the same, and this counts how often it has moved.
    steps: i64,
    pub kafka: Kafka,
}

impl LiveCluster {
    pub fn start() -> Self {
        let kafka = reference_cluster::start();
        let mut admin = kafka.admin();
        let connect = |id| (id, [(); MEMBERS].map(|()| Connection::connect(kafka.address(id)).unwrap()));
        let mut connections = BTreeMap::from_iter(admin.brokers().into_keys().map(connect));
        let groups = Vec::from_iter((0..GROUPS).map(reference_cluster::group).map(|(id, topics)| {
            let coordinator = admin.coordinator(&id);
            (coordinator, join(connections.get_mut(&coordinator).unwrap(), &id, &topics))
        }));
        let producer = Producer::with(kafka.address(1), &[("enable.idempotence", "false"), ("linger.ms", "200")]);
        let mut cluster = Self { producer, connections, groups, steps: 0, kafka };
        // The brokers' JVMs compile their paths for produce and commit requests.
        for _ in 0..5 {
            cluster.advance();
        }
        cluster
    }

    /// Writes to every partition, and moves every commit. Each group's lag stays what it was.
    pub fn advance(&mut self) {
        self.steps += 1;
        for number in 0..TOPICS {
            self.producer.queue(&reference_cluster::topic(number), &[records_per_step(number); PARTITIONS]);
        }
        self.producer.flush();
        for (number, (coordinator, request)) in self.groups.iter_mut().enumerate() {
            let topics = reference_cluster::group(number).1;
            request.topics = Vec::from_iter(topics.iter().enumerate().map(|(nth, topic)| {
                let offset = number as i64 % RECORDS + self.steps * records_per_step(number * topics.len() + nth);
                let commit = OffsetCommitRequestPartition::default().with_committed_offset(offset);
                let partitions = (0..PARTITIONS as i32).map(|index| commit.clone().with_partition_index(index));
                OffsetCommitRequestTopic::default().with_name(text(topic)).with_partitions(partitions.collect())
            }));
            let response = self.connections.get_mut(coordinator).unwrap()[0].call(7, request);
            assert_eq!(response.topics[0].partitions[0].error_code, 0);
        }
    }
}

pub fn keep() -> ! {
    let mut cluster = LiveCluster::start();
    println!("--kafka.server={}", cluster.kafka.address(1));
    loop {
        cluster.advance();
        std::thread::sleep(Duration::from_secs(5));
    }
}

fn records_per_step(topic: usize) -> i64 {
    1 + (topic % TOPICS % 3) as i64
}

/// Returns the leader's commit request.
fn join(connections: &mut [Connection; MEMBERS], group: &str, topics: &[String]) -> OffsetCommitRequest {
    let subscription =
        ConsumerProtocolSubscription::default().with_topics(topics.iter().map(|topic| text(topic)).collect());
    let request = JoinGroupRequest::default()
        .with_group_id(text(group))
        .with_session_timeout_ms(SESSION_TIMEOUT_MS)
        .with_rebalance_timeout_ms(SESSION_TIMEOUT_MS)
        .with_protocol_type(text("consumer"))
        .with_protocols(vec![
            JoinGroupRequestProtocol::default().with_name(text("range")).with_metadata(encode(&subscription)),
        ]);
    // Version 3 joins at once. The first member joins without topics, so that its next request starts a rebalance.
    let mut without_topics = request.clone();
    without_topics.protocols[0].metadata = encode(&ConsumerProtocolSubscription::default());
    let first = connections[0].call(3, &without_topics).member_id;
    // Version 5 only gets a member id, and the rebalance then waits for all members that have one.
    let ids: [_; MEMBERS] =
        std::array::from_fn(
            |index| if index == 0 { first.clone() } else { connections[0].call(5, &request).member_id },
        );
    let joined = std::thread::scope(|scope| {
        let joins = connections.iter_mut().zip(&ids).map(|(connection, id)| {
            let request = request.clone().with_member_id(id.clone());
            scope.spawn(move || connection.call(5, &request))
        });
        Vec::from_iter(joins).into_iter().map(|join| join.join().unwrap()).next_back().unwrap()
    });

    let assignments = ids.iter().enumerate().map(|(index, id)| {
        let own = Vec::from_iter((index as i32..PARTITIONS as i32).step_by(MEMBERS));
        let assigned =
            topics.iter().map(|topic| TopicPartition::default().with_topic(text(topic)).with_partitions(own.clone()));
        let assignment = ConsumerProtocolAssignment::default().with_assigned_partitions(assigned.collect());
        SyncGroupRequestAssignment::default().with_member_id(id.clone()).with_assignment(encode(&assignment))
    });
    let sync = SyncGroupRequest::default().with_group_id(text(group)).with_generation_id(joined.generation_id);
    let leaders = sync.clone().with_member_id(joined.leader.clone()).with_assignments(assignments.collect());
    assert_eq!(connections[0].call(3, &leaders).error_code, 0);
    for id in ids.iter().filter(|&id| *id != joined.leader) {
        assert_eq!(connections[0].call(3, &sync.clone().with_member_id(id.clone())).error_code, 0);
    }
    let commit = OffsetCommitRequest::default().with_group_id(text(group)).with_member_id(joined.leader);
    commit.with_generation_id_or_member_epoch(joined.generation_id)
}

fn encode(message: &impl Encodable) -> Bytes {
    let mut bytes = BytesMut::new();
    bytes.put_i16(0);
    message.encode(&mut bytes, 0).unwrap();
    bytes.freeze()
}
