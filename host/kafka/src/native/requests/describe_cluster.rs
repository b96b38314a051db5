//! Reads the cluster's fenced brokers with DescribeCluster, and infers its Kafka version.

use kafka_protocol::messages::ApiKey::{self, *};
use kafka_protocol::messages::DescribeClusterRequest;
use lagline_engine::Name;
use lagline_engine::collect::BrokerMetadata;
use lagline_engine::collect::background::ClusterDescription;
use lagline_engine::model::KafkaError;

use crate::address::Address;
use crate::errors;
use crate::native::connection::Connection;
use crate::native::wire::to_name;

const FIRST_VERSION_WITH_FENCED_BROKERS: i16 = 2;
/// Kafka's versions, newest first, each with an API version that it was the first to offer. Kafka 3.4 added none that
/// every broker offers.
const KAFKA_VERSIONS: &[(&str, ApiKey, i16)] = &[
    ("4.4", DeleteGroups, 3),
    ("4.3", DescribeLogDirs, 5),
    ("4.2", DescribeShareGroupOffsets, 1),
    ("4.1", Fetch, 18),
    ("4.0", Metadata, 13),
    ("3.9", Fetch, 17),
    ("3.8", ListGroups, 5),
    ("3.7", Fetch, 16),
    ("3.6", AddPartitionsToTxn, 4),
    ("3.5", Fetch, 15),
    ("3.3", DescribeLogDirs, 4),
    ("3.2", DescribeLogDirs, 3),
    ("3.1", Fetch, 13),
    ("3.0", ListOffsets, 7),
    ("2.8", Metadata, 11),
    ("2.7", Fetch, 12),
    ("2.6", ListGroups, 4),
    ("2.5", OffsetFetch, 7),
    ("2.4", Metadata, 9),
    ("2.3", Fetch, 11),
    ("2.2", ListOffsets, 5),
    ("2.1", Fetch, 10),
    ("2.0", Fetch, 8),
];

pub async fn describe(connection: &Connection) -> Result<ClusterDescription, KafkaError> {
    Ok(ClusterDescription { version: kafka_version(connection), fenced: fenced_brokers(connection).await? })
}

fn kafka_version(connection: &Connection) -> Option<Name> {
    let &(version, ..) =
        KAFKA_VERSIONS.iter().find(|&&(_, api, api_version)| connection.offers(api as i16, api_version))?;
    Some(version.into())
}

async fn fenced_brokers(connection: &Connection) -> Result<Vec<BrokerMetadata>, KafkaError> {
    if !connection.offers(DescribeCluster as i16, FIRST_VERSION_WITH_FENCED_BROKERS) {
        return Ok(Vec::new());
    }
    let response = connection.send(DescribeClusterRequest::default().with_include_fenced_brokers(true)).await?;
    errors::check(response.error_code)?;
    let mut fenced = Vec::new();
    for broker in &response.brokers {
        if broker.is_fenced
            && let Some(address) = Address::advertised(&broker.host, broker.port)
        {
            let rack = broker.rack.as_ref().map(to_name);
            fenced.push(BrokerMetadata { id: broker.broker_id.0, address: address.to_string().into(), rack });
        }
    }
    Ok(fenced)
}
