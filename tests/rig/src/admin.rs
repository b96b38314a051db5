//! An admin client that sets up topics, groups and leaders. Each call returns once its effect is visible.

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

use crate::connection::{Connection, text};
use crate::wait::{wait_for, wait_until};

pub struct Admin {
    seed: Connection,
    connections: BTreeMap<i32, Connection>,
}

impl Admin {
    pub fn new(address: &str) -> Self {
        Self { seed: Connection::connect(address).unwrap(), connections: BTreeMap::new() }
    }

    /// Returns each broker's address by its id.
    pub fn brokers(&mut self) -> BTreeMap<i32, String> {
        let brokers = metadata(&mut self.seed, &[]).brokers.into_iter();
        brokers.map(|broker| (broker.node_id.0, format!("{}:{}", broker.host, broker.port))).collect()
    }

    pub fn cluster_id(&mut self) -> String {
        metadata(&mut self.seed, &[]).cluster_id.unwrap().to_string()
    }

    pub fn connection(&mut self, broker: i32) -> &mut Connection {
        if !self.connections.contains_key(&broker) {
            let connection = Connection::connect(&self.brokers()[&broker]).unwrap();
            self.connections.insert(broker, connection);
        }
        self.connections.get_mut(&broker).unwrap()
    }

    fn controller(&mut self) -> &mut Connection {
        let id = wait_for("a controller", || Some(metadata(&mut self.seed, &[]).controller_id.0).filter(|&id| id > 0));
        self.connection(id)
    }

    /// Creates topics with one replica of each partition, spread evenly over the brokers.
    pub fn create_topics(&mut self, names: &[&str], partitions: i32) {
        let topic = |name: &&str| {
            CreatableTopic::default().with_name(text(name)).with_num_partitions(partitions).with_replication_factor(1)
        };
        self.create(names, names.iter().map(topic).collect(), partitions as usize);
    }

    /// Creates a topic with one replica of each partition, and with these topic configs.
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

    /// Returns the offsets that broker 1 lists for the first `partitions` partitions. `timestamp` may be one of Kafka's
    /// special negative values.
    pub fn list_offsets(&mut self, topic: &str, partitions: i32, timestamp: i64) -> Vec<i64> {
        let partition = |number| ListOffsetsPartition::default().with_partition_index(number).with_timestamp(timestamp);
        let topic = ListOffsetsTopic::default()
            .with_name(text(topic))
            .with_partitions((0..partitions).map(partition).collect());
        let request = ListOffsetsRequest::default().with_replica_id(BrokerId(-1)).with_topics(vec![topic]);
        let mut partitions = self.connection(1).call(9, &request).topics.remove(0).partitions;
        partitions.sort_by_key(|partition| partition.partition_index);
        partitions.iter().map(|partition| partition.offset).collect()
    }

    /// Creates a topic with the given replicas for each partition. The first replica is the leader.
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
        let is_free =
            |response: &CreateTopicsResponse| response.topics[0].error_code != ResponseError::TopicAlreadyExists.code();
        let response = wait_for("a free name", || Some(self.controller().call(5, &request)).filter(is_free));
        assert!(response.topics.iter().all(|topic| topic.error_code == 0), "{response:?}");
        self.await_on_every_broker(names, |topic| {
            topic.partitions.len() == partitions && topic.partitions.iter().all(|partition| partition.leader_id.0 > 0)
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
            wait_until("a change to reach a broker", || {
                metadata(self.connection(broker), topics).topics.iter().all(&done)
            });
        }
    }

    pub fn set_topic_configs(&mut self, topic: &str, configs: &[(&str, &str)]) {
        const TOPIC: i8 = 2;
        let changes = configs
            .iter()
            .map(|(key, value)| AlterableConfig::default().with_name(text(key)).with_value(Some(text(value))));
        let resource = AlterConfigsResource::default().with_resource_type(TOPIC).with_resource_name(text(topic));
        let request =
            IncrementalAlterConfigsRequest::default().with_resources(vec![resource.with_configs(changes.collect())]);
        assert_eq!(self.controller().call(1, &request).responses[0].error_code, 0);

        let resource = DescribeConfigsResource::default().with_resource_type(TOPIC).with_resource_name(text(topic));
        let request = DescribeConfigsRequest::default().with_resources(vec![resource.with_configuration_keys(None)]);
        for broker in self.brokers().into_keys() {
            wait_until("the topic configs to reach a broker", || {
                let current = self.connection(broker).call(2, &request).results.remove(0).configs;
                configs.iter().all(|&(key, value)| {
                    current.iter().any(|config| &*config.name == key && config.value.as_deref() == Some(value))
                })
            });
        }
    }

    /// Sets a client quota. The brokers apply it shortly after this returns.
    pub fn set_client_quota(&mut self, client_id: &str, key: &str, value: f64) {
        let client = EntityData::default().with_entity_type(text("client-id")).with_entity_name(Some(text(client_id)));
        let quota = OpData::default().with_key(text(key)).with_value(value);
        let entry = EntryData::default().with_entity(vec![client]).with_ops(vec![quota]);
        let request = AlterClientQuotasRequest::default().with_entries(vec![entry]);
        assert_eq!(self.controller().call(1, &request).entries[0].error_code, 0);
    }

    /// Returns each partition's leader, in partition order.
    pub fn leaders(&mut self, topic: &str) -> Vec<i32> {
        let mut partitions = metadata(&mut self.seed, &[topic]).topics.remove(0).partitions;
        partitions.sort_by_key(|partition| partition.partition_index);
        partitions.iter().map(|partition| partition.leader_id.0).collect()
    }

    /// Requests a preferred leader election and does not wait. Kafka skips replicas that are not in sync yet.
    pub fn elect_preferred_leaders(&mut self) {
        self.seed.call(2, &ElectLeadersRequest::default().with_topic_partitions(None));
    }

    /// Shuffles each partition's replicas, and waits until the first replica is the leader.
    pub fn shuffle_leaders(&mut self, topic: &str, random: &mut fastrand::Rng) {
        let mut wanted = metadata(&mut self.seed, &[topic]).topics.remove(0).partitions;
        wanted.sort_by_key(|partition| partition.partition_index);
        for partition in wanted.iter_mut() {
            random.shuffle(&mut partition.replica_nodes);
        }
        let partitions = wanted.iter().map(|partition| {
            ReassignablePartition::default()
                .with_partition_index(partition.partition_index)
                .with_replicas(Some(partition.replica_nodes.clone()))
        });
        let topics = vec![ReassignableTopic::default().with_name(text(topic)).with_partitions(partitions.collect())];
        assert_eq!(self.seed.call(0, &AlterPartitionReassignmentsRequest::default().with_topics(topics)).error_code, 0);
        wait_until("the leaders to move", || {
            self.elect_preferred_leaders();
            self.leaders(topic).into_iter().eq(wanted.iter().map(|partition| partition.replica_nodes[0].0))
        });
    }

    /// Whether every broker sees all replicas in sync, and each leader and coordinator responds.
    pub fn is_healthy(&mut self, brokers: usize, topic: &str) -> bool {
        let all = self.brokers().into_keys().collect::<Vec<_>>();
        all.len() == brokers
            && all.into_iter().all(|broker| {
                let cluster = metadata(self.connection(broker), &[topic, "__consumer_offsets"]);
                let led = cluster
                    .topics
                    .iter()
                    .filter(|described| described.name == Some(text(topic)))
                    .flat_map(|topic| &topic.partitions);
                let led = led.filter(|partition| partition.leader_id.0 == broker);
                let ends = led.map(|partition| {
                    ListOffsetsPartition::default().with_partition_index(partition.partition_index).with_timestamp(-1)
                });
                let topics = vec![ListOffsetsTopic::default().with_name(text(topic)).with_partitions(ends.collect())];
                let ends = self
                    .connection(broker)
                    .call(7, &ListOffsetsRequest::default().with_replica_id(BrokerId(-1)).with_topics(topics));
                cluster.brokers.len() == brokers
                    && cluster
                        .topics
                        .iter()
                        .flat_map(|topic| &topic.partitions)
                        .all(|partition| partition.isr_nodes.len() == partition.replica_nodes.len())
                    && ends.topics.iter().flat_map(|topic| &topic.partitions).all(|partition| partition.error_code == 0)
                    && self.connection(broker).call(4, &ListGroupsRequest::default()).error_code == 0
            })
    }

    pub fn delete_records_before(&mut self, topic: &str, partition: i32, offset: i64) {
        let leader = self.leaders(topic)[partition as usize];
        let partitions = vec![DeleteRecordsPartition::default().with_partition_index(partition).with_offset(offset)];
        let topics = vec![DeleteRecordsTopic::default().with_name(text(topic)).with_partitions(partitions)];
        let response = self
            .connection(leader)
            .call(2, &DeleteRecordsRequest::default().with_topics(topics).with_timeout_ms(60_000));
        assert_eq!(response.topics[0].partitions[0].error_code, 0);
    }

    pub fn coordinator(&mut self, group: &str) -> i32 {
        let request = FindCoordinatorRequest::default().with_key(text(group));
        wait_for("a coordinator", || Some(self.seed.call(2, &request)).filter(|response| response.error_code == 0))
            .node_id
            .0
    }

    /// Returns a group id that starts with `prefix` and that `broker` coordinates.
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
            self.connection(coordinator).call(7, &request).topics[0]
                .partitions
                .iter()
                .all(|partition| partition.error_code == 0)
        });
    }

    pub fn delete_group(&mut self, group: &str) {
        let coordinator = self.coordinator(group);
        let response =
            self.connection(coordinator).call(2, &DeleteGroupsRequest::default().with_groups_names(vec![text(group)]));
        assert_eq!(response.results[0].error_code, 0);
    }
}

fn metadata(connection: &mut Connection, topics: &[&str]) -> MetadataResponse {
    let topics = topics.iter().map(|name| MetadataRequestTopic::default().with_name(Some(text(name))));
    connection
        .call(9, &MetadataRequest::default().with_topics(Some(topics.collect())).with_allow_auto_topic_creation(false))
}
