//! Arranges a cluster. Each call returns once its effect can be seen.

use std::collections::BTreeMap;

use kafka_protocol::ResponseError;
use kafka_protocol::messages::alter_client_quotas_request::{EntityData, EntryData, OpData};
use kafka_protocol::messages::alter_partition_reassignments_request::{ReassignablePartition, ReassignableTopic};
use kafka_protocol::messages::create_topics_request::{
    CreatableReplicaAssignment, CreatableTopic, CreatableTopicConfig,
};
use kafka_protocol::messages::delete_records_request::{DeleteRecordsPartition, DeleteRecordsTopic};
use kafka_protocol::messages::describe_configs_request::DescribeConfigsResource;
use kafka_protocol::messages::incremental_alter_configs_request::{AlterConfigsResource, AlterableConfig};
use kafka_protocol::messages::list_offsets_request::{ListOffsetsPartition, ListOffsetsTopic};
use kafka_protocol::messages::metadata_request::MetadataRequestTopic;
use kafka_protocol::messages::offset_commit_request::{OffsetCommitRequestPartition, OffsetCommitRequestTopic};
use kafka_protocol::messages::*;

use crate::{Wire, text, wait_for, wait_until};

pub struct Admin {
    seed: Wire,
    wires: BTreeMap<i32, Wire>,
}

impl Admin {
    pub fn new(address: &str) -> Self {
        Self { seed: Wire::connect(address).unwrap(), wires: BTreeMap::new() }
    }

    /// Addresses by id.
    pub fn brokers(&mut self) -> BTreeMap<i32, String> {
        let brokers = metadata(&mut self.seed, &[]).brokers.into_iter();
        brokers.map(|broker| (broker.node_id.0, format!("{}:{}", broker.host, broker.port))).collect()
    }

    pub fn cluster_id(&mut self) -> String {
        metadata(&mut self.seed, &[]).cluster_id.unwrap().to_string()
    }

    pub fn wire(&mut self, broker: i32) -> &mut Wire {
        if !self.wires.contains_key(&broker) {
            let wire = Wire::connect(&self.brokers()[&broker]).unwrap();
            self.wires.insert(broker, wire);
        }
        self.wires.get_mut(&broker).unwrap()
    }

    fn controller(&mut self) -> &mut Wire {
        let id = wait_for("a controller", || Some(metadata(&mut self.seed, &[]).controller_id.0).filter(|&id| id > 0));
        self.wire(id)
    }

    /// With one replica of each partition, spread evenly over the brokers.
    pub fn create_topics(&mut self, names: &[&str], partitions: i32) {
        let topic = |name: &&str| {
            CreatableTopic::default().with_name(text(name)).with_num_partitions(partitions).with_replication_factor(1)
        };
        self.create(names, names.iter().map(topic).collect(), partitions as usize);
    }

    /// With one replica of each partition, and with these topic configs from the start.
    pub fn create_configured_topic(&mut self, name: &str, partitions: i32, configs: &[(&str, &str)]) {
        let configs = configs
            .iter()
            .map(|(key, value)| CreatableTopicConfig::default().with_name(text(key)).with_value(Some(text(value))));
        let topic = CreatableTopic::default().with_name(text(name)).with_num_partitions(partitions);
        self.create(
            &[name],
            vec![topic.with_replication_factor(1).with_configs(configs.collect())],
            partitions as usize,
        );
    }

    /// What broker 1 answers for each of the first so many partitions. `timestamp` may be one of Kafka's negative stand-ins.
    pub fn list_offsets(&mut self, topic: &str, partitions: i32, timestamp: i64) -> Vec<i64> {
        let partition = |number| ListOffsetsPartition::default().with_partition_index(number).with_timestamp(timestamp);
        let topic = ListOffsetsTopic::default()
            .with_name(text(topic))
            .with_partitions((0..partitions).map(partition).collect());
        let request = ListOffsetsRequest::default().with_replica_id(BrokerId(-1)).with_topics(vec![topic]);
        self.wire(1).call(9, &request).topics[0].partitions.iter().map(|partition| partition.offset).collect()
    }

    /// With the given replicas for each partition, the leader first.
    pub fn create_topic_on(&mut self, name: &str, replicas: &[&[i32]]) {
        let assignments = (0..).zip(replicas).map(|(partition, brokers)| {
            let brokers = brokers.iter().map(|&id| BrokerId(id)).collect();
            CreatableReplicaAssignment::default().with_partition_index(partition).with_broker_ids(brokers)
        });
        let topic = CreatableTopic::default().with_name(text(name)).with_num_partitions(-1).with_replication_factor(-1);
        self.create(&[name], vec![topic.with_assignments(assignments.collect())], replicas.len());
    }

    fn create(&mut self, names: &[&str], topics: Vec<CreatableTopic>, partitions: usize) {
        let request = CreateTopicsRequest::default().with_topics(topics).with_timeout_ms(120_000);
        // With ZooKeeper a deleted topic keeps its name for a moment.
        let is_free = |it: &CreateTopicsResponse| it.topics[0].error_code != ResponseError::TopicAlreadyExists.code();
        let response = wait_for("a free name", || Some(self.controller().call(5, &request)).filter(is_free));
        assert!(response.topics.iter().all(|topic| topic.error_code == 0), "{response:?}");
        self.await_on_every_broker(names, |topic| {
            topic.partitions.len() == partitions && topic.partitions.iter().all(|it| it.leader_id.0 > 0)
        });
    }

    pub fn delete_topic(&mut self, name: &str) {
        let request = DeleteTopicsRequest::default().with_topic_names(vec![text(name)]).with_timeout_ms(120_000);
        assert_eq!(self.controller().call(4, &request).responses[0].error_code, 0);
        self.await_on_every_broker(&[name], |topic| topic.error_code != 0);
    }

    fn await_on_every_broker(
        &mut self,
        topics: &[&str],
        done: impl Fn(&metadata_response::MetadataResponseTopic) -> bool,
    ) {
        for broker in self.brokers().into_keys() {
            wait_until("a change to reach a broker", || metadata(self.wire(broker), topics).topics.iter().all(&done));
        }
    }

    pub fn set_topic_settings(&mut self, topic: &str, settings: &[(&str, &str)]) {
        const TOPIC: i8 = 2;
        let changes = settings
            .iter()
            .map(|(key, value)| AlterableConfig::default().with_name(text(key)).with_value(Some(text(value))));
        let resource = AlterConfigsResource::default().with_resource_type(TOPIC).with_resource_name(text(topic));
        let request =
            IncrementalAlterConfigsRequest::default().with_resources(vec![resource.with_configs(changes.collect())]);
        assert_eq!(self.controller().call(1, &request).responses[0].error_code, 0);

        let resource = DescribeConfigsResource::default().with_resource_type(TOPIC).with_resource_name(text(topic));
        let request = DescribeConfigsRequest::default().with_resources(vec![resource.with_configuration_keys(None)]);
        for broker in self.brokers().into_keys() {
            wait_until("the settings to reach a broker", || {
                let held = self.wire(broker).call(2, &request).results.remove(0).configs;
                settings
                    .iter()
                    .all(|&(key, value)| held.iter().any(|it| &*it.name == key && it.value.as_deref() == Some(value)))
            });
        }
    }

    /// The brokers apply it a moment later.
    pub fn set_client_quota(&mut self, client_id: &str, key: &str, value: f64) {
        let client = EntityData::default().with_entity_type(text("client-id")).with_entity_name(Some(text(client_id)));
        let quota = OpData::default().with_key(text(key)).with_value(value);
        let entry = EntryData::default().with_entity(vec![client]).with_ops(vec![quota]);
        let request = AlterClientQuotasRequest::default().with_entries(vec![entry]);
        assert_eq!(self.controller().call(1, &request).entries[0].error_code, 0);
    }

    /// Each partition's leader, in order.
    pub fn leaders(&mut self, topic: &str) -> Vec<i32> {
        let mut partitions = metadata(&mut self.seed, &[topic]).topics.remove(0).partitions;
        partitions.sort_by_key(|partition| partition.partition_index);
        partitions.iter().map(|partition| partition.leader_id.0).collect()
    }

    /// Only asks for it: replicas that are not in sync yet are passed over.
    pub fn elect_preferred_leaders(&mut self) {
        self.seed.call(2, &ElectLeadersRequest::default().with_topic_partitions(None));
    }

    /// Puts each partition's replicas in a new order, and has the first lead.
    pub fn shuffle_leaders(&mut self, topic: &str, random: &mut fastrand::Rng) {
        let mut wanted = metadata(&mut self.seed, &[topic]).topics.remove(0).partitions;
        wanted.sort_by_key(|partition| partition.partition_index);
        wanted.iter_mut().for_each(|partition| random.shuffle(&mut partition.replica_nodes));
        let partitions = wanted.iter().map(|it| {
            ReassignablePartition::default()
                .with_partition_index(it.partition_index)
                .with_replicas(Some(it.replica_nodes.clone()))
        });
        let topics = vec![ReassignableTopic::default().with_name(text(topic)).with_partitions(partitions.collect())];
        assert_eq!(self.seed.call(0, &AlterPartitionReassignmentsRequest::default().with_topics(topics)).error_code, 0);
        wait_until("the leaders to move", || {
            self.elect_preferred_leaders();
            self.leaders(topic).into_iter().eq(wanted.iter().map(|it| it.replica_nodes[0].0))
        });
    }

    /// Whether every broker sees all replicas in sync, and each leader and coordinator answers.
    pub fn is_whole(&mut self, brokers: usize, topic: &str) -> bool {
        let all = self.brokers().into_keys().collect::<Vec<_>>();
        all.len() == brokers
            && all.into_iter().all(|broker| {
                let layout = metadata(self.wire(broker), &[topic, "__consumer_offsets"]);
                let led = layout.topics.iter().filter(|it| it.name == Some(text(topic))).flat_map(|it| &it.partitions);
                let led = led.filter(|it| it.leader_id.0 == broker);
                let ends = led.map(|it| {
                    ListOffsetsPartition::default().with_partition_index(it.partition_index).with_timestamp(-1)
                });
                let topics = vec![ListOffsetsTopic::default().with_name(text(topic)).with_partitions(ends.collect())];
                let ends = self
                    .wire(broker)
                    .call(7, &ListOffsetsRequest::default().with_replica_id(BrokerId(-1)).with_topics(topics));
                layout.brokers.len() == brokers
                    && layout
                        .topics
                        .iter()
                        .flat_map(|it| &it.partitions)
                        .all(|it| it.isr_nodes.len() == it.replica_nodes.len())
                    && ends.topics.iter().flat_map(|it| &it.partitions).all(|it| it.error_code == 0)
                    && self.wire(broker).call(4, &ListGroupsRequest::default()).error_code == 0
            })
    }

    pub fn delete_records_before(&mut self, topic: &str, partition: i32, offset: i64) {
        let leader = self.leaders(topic)[partition as usize];
        let partitions = vec![DeleteRecordsPartition::default().with_partition_index(partition).with_offset(offset)];
        let topics = vec![DeleteRecordsTopic::default().with_name(text(topic)).with_partitions(partitions)];
        let response =
            self.wire(leader).call(2, &DeleteRecordsRequest::default().with_topics(topics).with_timeout_ms(60_000));
        assert_eq!(response.topics[0].partitions[0].error_code, 0);
    }

    pub fn coordinator(&mut self, group: &str) -> i32 {
        let request = FindCoordinatorRequest::default().with_key(text(group));
        wait_for("a coordinator", || Some(self.seed.call(2, &request)).filter(|it| it.error_code == 0)).node_id.0
    }

    /// A group id that starts with `prefix` and that `broker` coordinates.
    pub fn group_on(&mut self, broker: i32, prefix: &str) -> String {
        (0..1000).map(|number| format!("{prefix}-{number}")).find(|group| self.coordinator(group) == broker).unwrap()
    }

    /// Commits `offsets[n]` on partition `n`, as a client without membership does.
    pub fn commit(&mut self, group: &str, topic: &str, offsets: &[i64]) {
        self.commit_on(group, topic, (0..).zip(offsets.iter().copied()));
    }

    pub fn commit_on(&mut self, group: &str, topic: &str, offsets: impl IntoIterator<Item = (i32, i64)>) {
        let partitions = offsets.into_iter().map(|(partition, offset)| {
            OffsetCommitRequestPartition::default().with_partition_index(partition).with_committed_offset(offset)
        });
        let topic = OffsetCommitRequestTopic::default().with_name(text(topic)).with_partitions(partitions.collect());
        let request = OffsetCommitRequest::default().with_group_id(text(group)).with_topics(vec![topic]);
        wait_until("a commit to be accepted", || {
            let coordinator = self.coordinator(group);
            self.wire(coordinator).call(7, &request).topics[0].partitions.iter().all(|it| it.error_code == 0)
        });
    }

    pub fn delete_group(&mut self, group: &str) {
        let coordinator = self.coordinator(group);
        let response =
            self.wire(coordinator).call(2, &DeleteGroupsRequest::default().with_groups_names(vec![text(group)]));
        assert_eq!(response.results[0].error_code, 0);
    }
}

fn metadata(wire: &mut Wire, topics: &[&str]) -> MetadataResponse {
    let topics = topics.iter().map(|name| MetadataRequestTopic::default().with_name(Some(text(name))));
    wire.call(9, &MetadataRequest::default().with_topics(Some(topics.collect())).with_allow_auto_topic_creation(false))
}
