//! The lowest possible cost of a cycle: its requests, on one blocking thread for each broker, and a sum with no output.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use kafka_protocol::messages::list_offsets_request::{ListOffsetsPartition, ListOffsetsTopic};
use kafka_protocol::messages::offset_fetch_request::OffsetFetchRequestGroup;
use kafka_protocol::messages::*;
use lagline_rig::{Connection, Kafka};

use crate::measure::timed;

pub struct BareProtocol(Vec<(i32, Connection)>);

impl BareProtocol {
    /// Connects to every broker, at the address that `address` returns for its id.
    pub fn connect<'a>(kafka: &'a Kafka, address: impl Fn(&'a Kafka, i32) -> &'a str) -> Self {
        let ids = kafka.admin().brokers().into_keys();
        Self(ids.map(|id| (id, Connection::connect(address(kafka, id)).unwrap())).collect())
    }

    /// Runs one cycle, and returns its duration and the total lag.
    pub fn cycle(&mut self) -> (Duration, i64) {
        timed(|| total_lag(&mut self.0))
    }

    /// Runs one cycle halfway between two of lagline's cycles, so that both find the machine in the same state.
    pub fn between_cycles(&mut self, last_began: Instant, interval: Duration) -> (Duration, i64) {
        std::thread::sleep((interval / 2).saturating_sub(last_began.elapsed()));
        self.cycle()
    }
}

fn total_lag(connections: &mut [(i32, Connection)]) -> i64 {
    let metadata = connections[0].1.call(12, &MetadataRequest::default().with_topics(None));
    let offsets = on_each(connections, |id, connection| {
        [-2, -1].map(|timestamp| connection.call(7, &list_offsets(&metadata, id, timestamp)))
    });
    let commits = on_each(connections, |_, connection| {
        let groups = connection.call(5, &ListGroupsRequest::default()).groups.into_iter();
        let groups =
            groups.map(|group| OffsetFetchRequestGroup::default().with_group_id(group.group_id).with_topics(None));
        connection.call(8, &OffsetFetchRequest::default().with_groups(groups.collect()))
    });

    let mut ends = HashMap::new();
    for topic in offsets.iter().flat_map(|[_starts, ends]| &ends.topics) {
        ends.extend(
            topic.partitions.iter().map(|partition| ((&topic.name, partition.partition_index), partition.offset)),
        );
    }
    let topics = commits.iter().flat_map(|response| &response.groups).flat_map(|group| &group.topics);
    let positions = topics.flat_map(|topic| topic.partitions.iter().map(|partition| (&topic.name, partition)));
    positions.map(|(topic, partition)| ends[&(topic, partition.partition_index)] - partition.committed_offset).sum()
}

fn list_offsets(metadata: &MetadataResponse, leader: i32, timestamp: i64) -> ListOffsetsRequest {
    let topics = metadata.topics.iter().map(|topic| {
        let led = topic.partitions.iter().filter(|partition| partition.leader_id.0 == leader);
        let partitions = led.map(|partition| {
            ListOffsetsPartition::default().with_partition_index(partition.partition_index).with_timestamp(timestamp)
        });
        ListOffsetsTopic::default().with_name(topic.name.clone().unwrap()).with_partitions(partitions.collect())
    });
    ListOffsetsRequest::default().with_replica_id(BrokerId(-1)).with_topics(topics.collect())
}

fn on_each<T: Send>(connections: &mut [(i32, Connection)], send: impl Fn(i32, &mut Connection) -> T + Sync) -> Vec<T> {
    std::thread::scope(|scope| {
        let threads: Vec<_> =
            connections.iter_mut().map(|(id, connection)| scope.spawn(|| send(*id, connection))).collect();
        threads.into_iter().map(|thread| thread.join().unwrap()).collect()
    })
}
