//! Finds the cluster's controller, with Metadata under ZooKeeper and with DescribeQuorum under KRaft.

use kafka_protocol::messages::describe_quorum_request::{PartitionData, TopicData};
use kafka_protocol::messages::{DescribeQuorumRequest, DescribeQuorumResponse};
use lagline_engine::BrokerId;
use lagline_engine::model::KafkaError;

use super::{cluster_acl_gate, metadata};
use crate::acls::{Operation, RecentDenials};
use crate::errors;
use crate::native::connection::{Connection, Responded};
use crate::native::wire::to_str_bytes;

/// The API key of LeaderAndIsr, which only brokers under ZooKeeper offer. `kafka-protocol` has no name for it.
const LEADER_AND_ISR: i16 = 4;

pub async fn find(connection: &Connection, denials: &RecentDenials) -> Responded<Option<BrokerId>> {
    if connection.offers(LEADER_AND_ISR, 0) {
        let response = metadata::fetch_without_topics(connection).await?;
        return Ok(Ok(known_id(response.controller)));
    }
    // Under KRaft, Metadata and DescribeCluster name a random broker as the controller.
    if connection.version::<DescribeQuorumRequest>().is_err() {
        return Ok(Ok(None));
    }
    cluster_acl_gate::send_if_allowed(connection, denials, Operation::Describe, describe_quorum).await
}

async fn describe_quorum(connection: &Connection) -> Responded<Option<BrokerId>> {
    let topic = TopicData::default()
        .with_topic_name(to_str_bytes("__cluster_metadata").into())
        .with_partitions(vec![PartitionData::default()]);
    let response = connection.send(DescribeQuorumRequest::default().with_topics(vec![topic])).await?;
    Ok(quorum_leader(&response))
}

fn quorum_leader(response: &DescribeQuorumResponse) -> Result<Option<BrokerId>, KafkaError> {
    errors::check(response.error_code)?;
    let Some(partition) = response.topics.iter().flat_map(|topic| &topic.partitions).next() else { return Ok(None) };
    errors::check(partition.error_code)?;
    Ok(known_id(partition.leader_id.0))
}

/// Kafka writes "none" as a negative id.
fn known_id(id: BrokerId) -> Option<BrokerId> {
    (id >= 0).then_some(id)
}
