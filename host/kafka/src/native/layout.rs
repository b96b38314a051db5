//! DescribeCluster and Metadata.

use std::collections::BTreeMap;

use kafka_protocol::ResponseError;
use kafka_protocol::messages::metadata_request::MetadataRequestTopic;
use kafka_protocol::messages::{DescribeClusterRequest, MetadataRequest};
use lagline_engine::cluster::{BrokerLayout, Layout, TopicLayout};
use lagline_engine::{BrokerId, Fault, FaultKind, Name};
use lagline_formats::metadata::Metadata;

use super::connection::Connection;
use super::{errors, text, wire};
use crate::Address;
use crate::acls::Operations;

const FIRST_VERSION_WITH_OPERATIONS: i16 = 8;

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
    let brokers = metadata.brokers.into_iter().filter_map(|broker| {
        Some(BrokerLayout { id: broker.id, address: addresses.get(&broker.id)?.to_string().into(), rack: broker.rack })
    });
    let topics = metadata.topics.into_iter().filter_map(if_visible).collect();
    let layout = Layout { cluster_id: metadata.cluster_id, brokers: brokers.collect(), topics };
    Ok((layout, addresses))
}

pub async fn metadata(connection: &mut Connection, request: MetadataRequest) -> Result<Metadata, Fault> {
    let metadata = connection.call(wire::Metadata(request.with_allow_auto_topic_creation(false))).await?;
    if metadata.error_code == ResponseError::RebootstrapRequired.code() {
        connection.rebootstrap();
    }
    errors::check(metadata.error_code).map(|()| metadata)
}

/// Leaves out the topics for which the broker reports none. Asking this way logs no denial.
pub async fn topic_operations(connection: &mut Connection, topics: &[Name]) -> Result<Vec<(Name, Operations)>, Fault> {
    if connection.version::<wire::Metadata>()? < FIRST_VERSION_WITH_OPERATIONS {
        return Ok(Vec::new());
    }
    let topics = topics.iter().map(|topic| MetadataRequestTopic::default().with_name(Some(text(topic).into())));
    let request = MetadataRequest::default().with_topics(Some(topics.collect()));
    let response = metadata(connection, request.with_include_topic_authorized_operations(true)).await?;
    Ok(response.topic_operations.into_iter().map(|(topic, bits)| (topic, Operations(bits))).collect())
}

fn addresses_in(metadata: &Metadata) -> Result<Addresses, Fault> {
    addresses(metadata.brokers.iter().map(|it| (it.id, &*it.host, it.port)))
}

fn addresses<'a>(brokers: impl Iterator<Item = (BrokerId, &'a str, i32)>) -> Result<Addresses, Fault> {
    let address = |host: &str, port: i32| Some(Address { host: host.to_owned(), port: port.try_into().ok()? });
    let addresses: Addresses = brokers.filter_map(|(id, host, port)| Some((id, address(host, port)?))).collect();
    if addresses.is_empty() {
        return Err(FaultKind::Unreachable.because("it knows of no live broker yet"));
    }
    Ok(addresses)
}

fn if_visible((topic, error_code): (TopicLayout, i16)) -> Option<TopicLayout> {
    match ResponseError::try_from_code(error_code) {
        Some(ResponseError::UnknownTopicOrPartition | ResponseError::TopicAuthorizationFailed) => None,
        _ => Some(topic),
    }
}
