//! The least that a cycle can cost: its requests on a blocking thread for each broker, and a sum. No output.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use kafka_protocol::messages::list_offsets_request::{ListOffsetsPartition, ListOffsetsTopic};
use kafka_protocol::messages::offset_fetch_request::OffsetFetchRequestGroup;
use kafka_protocol::messages::*;
use lagline_rig::{Kafka, Wire};

use crate::measure::timed;

pub struct BareProtocol(Vec<(i32, Wire)>);

impl BareProtocol {
    /// `address` gives each broker's.
    pub fn connect<'a>(kafka: &'a Kafka, address: impl Fn(&'a Kafka, i32) -> &'a str) -> Self {
        let ids = kafka.admin().brokers().into_keys();
        Self(ids.map(|id| (id, Wire::connect(address(kafka, id)).unwrap())).collect())
    }

    /// Its time, and the total lag.
    pub fn cycle(&mut self) -> (Duration, i64) {
        timed(|| total_lag(&mut self.0))
    }

    /// Halfway from the start of one of lagline's cycles to the next, so that both meet the machine in the same state.
    pub fn between_cycles(&mut self, last_began: Instant, interval: Duration) -> (Duration, i64) {
        std::thread::sleep((interval / 2).saturating_sub(last_began.elapsed()));
        self.cycle()
    }
}

fn total_lag(wires: &mut [(i32, Wire)]) -> i64 {
    let metadata = wires[0].1.call(12, &MetadataRequest::default().with_topics(None));
    let offsets = on_each(wires, |id, wire| [-2, -1].map(|mark| wire.call(7, &list_offsets(&metadata, id, mark))));
    let commits = on_each(wires, |_, wire| {
        let groups = wire.call(5, &ListGroupsRequest::default()).groups.into_iter();
        let groups =
            groups.map(|group| OffsetFetchRequestGroup::default().with_group_id(group.group_id).with_topics(None));
        wire.call(8, &OffsetFetchRequest::default().with_groups(groups.collect()))
    });

    let mut ends = HashMap::new();
    for topic in offsets.iter().flat_map(|[_starts, ends]| &ends.topics) {
        ends.extend(topic.partitions.iter().map(|it| ((&topic.name, it.partition_index), it.offset)));
    }
    let topics = commits.iter().flat_map(|answer| &answer.groups).flat_map(|group| &group.topics);
    let positions = topics.flat_map(|topic| topic.partitions.iter().map(|it| (&topic.name, it)));
    positions.map(|(topic, it)| ends[&(topic, it.partition_index)] - it.committed_offset).sum()
}

fn list_offsets(metadata: &MetadataResponse, leader: i32, mark: i64) -> ListOffsetsRequest {
    let topics = metadata.topics.iter().map(|topic| {
        let led = topic.partitions.iter().filter(|partition| partition.leader_id.0 == leader);
        let asked =
            led.map(|it| ListOffsetsPartition::default().with_partition_index(it.partition_index).with_timestamp(mark));
        ListOffsetsTopic::default().with_name(topic.name.clone().unwrap()).with_partitions(asked.collect())
    });
    ListOffsetsRequest::default().with_replica_id(BrokerId(-1)).with_topics(topics.collect())
}

fn on_each<T: Send>(wires: &mut [(i32, Wire)], ask: impl Fn(i32, &mut Wire) -> T + Sync) -> Vec<T> {
    std::thread::scope(|scope| {
        let threads: Vec<_> = wires.iter_mut().map(|(id, wire)| scope.spawn(|| ask(*id, wire))).collect();
        threads.into_iter().map(|thread| thread.join().unwrap()).collect()
    })
}
