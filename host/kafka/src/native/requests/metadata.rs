//! Reads the cluster's brokers, topics and topic ACLs with Metadata.

use std::collections::BTreeMap;

use kafka_protocol::ResponseError;
use kafka_protocol::messages::metadata_request::MetadataRequestTopic;
use kafka_protocol::messages::{DescribeClusterRequest, MetadataRequest};
use lagline_engine::collect::{BrokerMetadata, Metadata};
use lagline_engine::model::{KafkaError, KafkaErrorKind};
use lagline_engine::{BrokerId, Name};
use lagline_formats::metadata::MetadataResponse;

use crate::acls::AuthorizedOperations;
use crate::address::Address;
use crate::errors;
use crate::native::connection::Connection;
use crate::native::wire::{self, to_str_bytes};

const FIRST_VERSION_WITH_AUTHORIZED_OPERATIONS: i16 = 8;

pub type Addresses = BTreeMap<BrokerId, Address>;

/// Lists the brokers with DescribeCluster where that is offered and allowed, and otherwise with Metadata.
pub async fn list_brokers(connection: &Connection) -> Result<Addresses, KafkaError> {
    if connection.version::<DescribeClusterRequest>().is_ok() {
        let response = connection.send(DescribeClusterRequest::default()).await?;
        if response.error_code == 0 {
            tracing::debug!(cluster_id = ?response.cluster_id, "cluster described through DescribeCluster");
            let brokers = response.brokers.iter().map(|broker| (broker.broker_id.0, broker.host.as_str(), broker.port));
            return collect_addresses(brokers);
        }
    }
    let response = fetch_without_topics(connection).await?;
    tracing::debug!(cluster_id = ?response.cluster_id, "cluster described through Metadata");
    broker_addresses(&response)
}

/// Fetches the metadata of all brokers and of all topics that the principal can see.
pub async fn fetch_all(connection: &Connection) -> Result<(Metadata, Addresses), KafkaError> {
    let response = send(connection, MetadataRequest::default().with_topics(None)).await?;
    let addresses = broker_addresses(&response)?;
    let brokers = response.brokers.into_iter().filter_map(|broker| {
        let address = addresses.get(&broker.id)?.to_string().into();
        Some(BrokerMetadata { id: broker.id, address, rack: broker.rack })
    });
    let topics = response.topics.into_iter().filter(|&(_, error_code)| is_visible(error_code)).map(|(topic, _)| topic);
    let metadata = Metadata { cluster_id: response.cluster_id, brokers: brokers.collect(), topics: topics.collect() };
    Ok((metadata, addresses))
}

pub async fn fetch_without_topics(connection: &Connection) -> Result<MetadataResponse, KafkaError> {
    send(connection, MetadataRequest::default().with_topics(Some(Vec::new()))).await
}

/// Leaves out topics for which the broker reports no operations. The broker logs no denial for this request.
pub async fn topic_operations(
    connection: &Connection,
    topics: &[Name],
) -> Result<Vec<(Name, AuthorizedOperations)>, KafkaError> {
    if connection.version::<wire::Metadata>()? < FIRST_VERSION_WITH_AUTHORIZED_OPERATIONS {
        return Ok(Vec::new());
    }
    let topics = topics.iter().map(|topic| MetadataRequestTopic::default().with_name(Some(to_str_bytes(topic).into())));
    let request =
        MetadataRequest::default().with_topics(Some(topics.collect())).with_include_topic_authorized_operations(true);
    let response = send(connection, request).await?;
    Ok(response.topic_operations.into_iter().map(|(topic, bits)| (topic, AuthorizedOperations(bits))).collect())
}

async fn send(connection: &Connection, request: MetadataRequest) -> Result<MetadataResponse, KafkaError> {
    let response = connection.send(wire::Metadata(request.with_allow_auto_topic_creation(false))).await?;
    if response.error_code == ResponseError::RebootstrapRequired.code() {
        connection.request_rebootstrap();
    }
    errors::check(response.error_code)?;
    Ok(response)
}

fn broker_addresses(response: &MetadataResponse) -> Result<Addresses, KafkaError> {
    collect_addresses(response.brokers.iter().map(|broker| (broker.id, &*broker.host, broker.port)))
}

fn collect_addresses<'a>(brokers: impl Iterator<Item = (BrokerId, &'a str, i32)>) -> Result<Addresses, KafkaError> {
    let addresses: Addresses =
        brokers.filter_map(|(id, host, port)| Some((id, Address::advertised(host, port)?))).collect();
    if addresses.is_empty() {
        return Err(KafkaErrorKind::Unreachable.because("the broker knows of no live broker yet"));
    }
    Ok(addresses)
}

fn is_visible(topic_error_code: i16) -> bool {
    !matches!(
        ResponseError::try_from_code(topic_error_code),
        Some(ResponseError::UnknownTopicOrPartition | ResponseError::TopicAuthorizationFailed)
    )
}
