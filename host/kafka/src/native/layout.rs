//! DescribeCluster and Metadata.

use std::collections::BTreeMap;

use kafka_protocol::ResponseError;
use kafka_protocol::messages::metadata_response::{MetadataResponsePartition, MetadataResponseTopic};
use kafka_protocol::messages::{DescribeClusterRequest, MetadataRequest, MetadataResponse};
use lagline_engine::cluster::{BrokerLayout, Layout, Leader, PartitionLayout, TopicLayout};
use lagline_engine::{BrokerId, Fault, FaultKind};

use super::connection::Connection;
use super::{errors, name};
use crate::Address;

pub type Addresses = BTreeMap<BrokerId, Address>;

/// The brokers alone: through DescribeCluster where it is offered and allowed, else through Metadata.
pub async fn brokers(connection: &mut Connection) -> Result<Addresses, Fault> {
    if connection.version::<DescribeClusterRequest>().is_ok() {
        let cluster = connection.call(DescribeClusterRequest::default()).await?;
        if cluster.error_code == 0 {
            tracing::debug!(cluster_id = ?cluster.cluster_id, "cluster described through DescribeCluster");
            return addresses(cluster.brokers.iter().map(|it| (it.broker_id.0, it.host.as_str(), it.port)));
        }
    }
    let metadata = metadata(connection, MetadataRequest::default().with_topics(Some(Vec::new()))).await?;
    tracing::debug!(cluster_id = ?metadata.cluster_id, "cluster described through Metadata");
    addresses_in(&metadata)
}

pub async fn read(connection: &mut Connection) -> Result<(Layout, Addresses), Fault> {
    let metadata = metadata(connection, MetadataRequest::default().with_topics(None)).await?;
    let addresses = addresses_in(&metadata)?;
    let brokers = metadata.brokers.iter().filter_map(|broker| {
        let address = addresses.get(&broker.node_id.0)?.to_string().into();
        Some(BrokerLayout { id: broker.node_id.0, address, rack: broker.rack.as_ref().map(name) })
    });
    let layout = Layout {
        cluster_id: metadata.cluster_id.as_ref().map(name),
        brokers: brokers.collect(),
        topics: metadata.topics.into_iter().filter_map(topic).collect(),
    };
    Ok((layout, addresses))
}

pub async fn metadata(connection: &mut Connection, request: MetadataRequest) -> Result<MetadataResponse, Fault> {
    let metadata = connection.call(request.with_allow_auto_topic_creation(false)).await?;
    errors::check(metadata.error_code).map(|()| metadata)
}

fn addresses_in(metadata: &MetadataResponse) -> Result<Addresses, Fault> {
    addresses(metadata.brokers.iter().map(|it| (it.node_id.0, it.host.as_str(), it.port)))
}

fn addresses<'a>(brokers: impl Iterator<Item = (BrokerId, &'a str, i32)>) -> Result<Addresses, Fault> {
    let address = |host: &str, port: i32| Some(Address { host: host.to_owned(), port: port.try_into().ok()? });
    let addresses: Addresses = brokers.filter_map(|(id, host, port)| Some((id, address(host, port)?))).collect();
    if addresses.is_empty() {
        return Err(FaultKind::Unreachable.because("it knows of no live broker yet"));
    }
    Ok(addresses)
}

fn topic(topic: MetadataResponseTopic) -> Option<TopicLayout> {
    let error = ResponseError::try_from_code(topic.error_code);
    if matches!(error, Some(ResponseError::UnknownTopicOrPartition | ResponseError::TopicAuthorizationFailed)) {
        return None;
    }
    Some(TopicLayout {
        name: name(&topic.name?.0),
        id: topic.topic_id.as_u128(),
        internal: topic.is_internal,
        partitions: topic.partitions.iter().map(partition).collect(),
    })
}

fn partition(partition: &MetadataResponsePartition) -> PartitionLayout {
    let leader = (partition.leader_id.0 >= 0).then(|| Leader {
        broker: partition.leader_id.0,
        epoch: partition.leader_epoch,
        preferred: partition.replica_nodes.first() == Some(&partition.leader_id),
    });
    PartitionLayout {
        number: partition.partition_index,
        leader,
        replicas: partition.replica_nodes.len() as u32,
        in_sync: partition.isr_nodes.len() as u32,
    }
}
