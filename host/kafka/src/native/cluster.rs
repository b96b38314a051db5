//! The cluster's release, its fenced brokers, its controller, and the ACLs on it.

use kafka_protocol::messages::ApiKey::{self, *};
use kafka_protocol::messages::describe_quorum_request::{PartitionData, TopicData};
use kafka_protocol::messages::{DescribeClusterRequest, DescribeQuorumRequest, MetadataRequest};
use lagline_engine::cluster::BrokerLayout;
use lagline_engine::survey::ClusterDescription;
use lagline_engine::{BrokerId, Fault, FaultKind, Name, Resource};

use super::connection::Connection;
use super::{Answered, errors, layout, name, text};
use crate::Address;
use crate::acls::{Denials, Operation, Operations};

const CLUSTER_RESOURCE: &str = "kafka-cluster";
const FIRST_VERSION_WITH_FENCED: i16 = 2;
/// The request that a controller sends to brokers where there is ZooKeeper. `kafka-protocol` no longer names it.
const LEADER_AND_ISR: i16 = 4;
/// Newest first, each with a version that it was the first to offer. 3.4 brought none that every broker offers.
const RELEASES: &[(&str, ApiKey, i16)] = &[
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

pub async fn describe(connection: &mut Connection) -> Result<ClusterDescription, Fault> {
    let release = RELEASES.iter().find(|&&(_, key, version)| connection.offers(key as i16, version));
    let mut description = ClusterDescription { version: release.map(|&(name, ..)| name.into()), fenced: Vec::new() };
    if connection.offers(DescribeCluster as i16, FIRST_VERSION_WITH_FENCED) {
        let cluster = connection.call(DescribeClusterRequest::default().with_include_fenced_brokers(true)).await?;
        errors::check(cluster.error_code)?;
        description.fenced.extend(cluster.brokers.iter().filter(|it| it.is_fenced).filter_map(|it| {
            let address = Address { host: it.host.to_string(), port: it.port.try_into().ok()? }.to_string().into();
            Some(BrokerLayout { id: it.broker_id.0, address, rack: it.rack.as_ref().map(name) })
        }));
    }
    Ok(description)
}

/// Without ZooKeeper, Metadata and DescribeCluster name a broker at random, so the quorum is asked for its leader.
pub async fn controller(connection: &mut Connection, denials: &Denials) -> Answered<Option<BrokerId>> {
    let id = if connection.offers(LEADER_AND_ISR, 0) {
        Ok(layout::metadata(connection, MetadataRequest::default().with_topics(Some(Vec::new()))).await?.controller)
    } else if connection.version::<DescribeQuorumRequest>().is_ok() {
        if_allowed(connection, denials, Operation::Describe, quorum_leader).await?
    } else {
        Ok(-1)
    };
    Ok(id.map(|id| (id >= 0).then_some(id)))
}

async fn quorum_leader(connection: &mut Connection) -> Answered<BrokerId> {
    let topic = TopicData::default().with_topic_name(text("__cluster_metadata").into());
    let request =
        DescribeQuorumRequest::default().with_topics(vec![topic.with_partitions(vec![PartitionData::default()])]);
    let quorum = connection.call(request).await?;
    let partition = quorum.topics.iter().flat_map(|it| &it.partitions).next();
    Ok(errors::check(quorum.error_code)
        .and_then(|()| partition.map_or(Ok(-1), |it| errors::check(it.error_code).map(|()| it.leader_id.0))))
}

/// Sends a request that needs `operation` on the cluster, unless the principal is known to lack it.
pub async fn if_allowed<T>(
    connection: &mut Connection,
    denials: &Denials,
    operation: Operation,
    request: impl AsyncFnOnce(&mut Connection) -> Answered<T>,
) -> Answered<T> {
    let cluster = Name::from(CLUSTER_RESOURCE);
    let mut operations = Operations::UNKNOWN;
    // Asking for the cluster's operations is itself a denial without Describe.
    if !denials.has(&cluster, Operation::Describe) && connection.version::<DescribeClusterRequest>().is_ok() {
        let request = DescribeClusterRequest::default().with_include_cluster_authorized_operations(true);
        let response = connection.call(request).await?;
        if response.error_code == 0 {
            operations = Operations(response.cluster_authorized_operations);
        }
        if operations == Operations::NONE {
            denials.add([&cluster], Operation::Describe);
        }
    }
    if !operations.rule_out(operation) && !denials.has(&cluster, operation) {
        match request(connection).await? {
            Err(error) if error.kind == FaultKind::Denied(Resource::Cluster) => denials.add([&cluster], operation),
            outcome => return Ok(outcome),
        }
    }
    Ok(Err(operation.denied_on(Resource::Cluster)))
}
