//! Holds back requests that need an ACL on the cluster which the principal lacks.

use kafka_protocol::messages::DescribeClusterRequest;
use lagline_engine::Name;
use lagline_engine::model::{KafkaError, KafkaErrorKind, Resource};

use crate::acls::{AuthorizedOperations, Operation, RecentDenials};
use crate::native::connection::{Connection, Responded};

const CLUSTER_RESOURCE_NAME: &str = "kafka-cluster";

/// Sends a request that needs `operation` on the cluster, unless the principal is known to lack that ACL.
pub async fn send_if_allowed<T>(
    connection: &Connection,
    denials: &RecentDenials,
    operation: Operation,
    request: impl AsyncFnOnce(&Connection) -> Responded<T>,
) -> Responded<T> {
    let cluster = Name::from(CLUSTER_RESOURCE_NAME);
    let mut authorized = AuthorizedOperations::UNKNOWN;
    // Without Describe, the request for the authorized operations is itself logged as a denial.
    if !denials.contains(&cluster, Operation::Describe) {
        authorized = authorized_operations(connection).await?;
        if authorized == AuthorizedOperations::NONE {
            denials.record([&cluster], Operation::Describe);
        }
    }
    if authorized.rule_out(operation) || denials.contains(&cluster, operation) {
        return Ok(Err(operation.denied_on(Resource::Cluster)));
    }
    match request(connection).await? {
        Err(error) if error.kind == KafkaErrorKind::Denied(Resource::Cluster) => {
            denials.record([&cluster], operation);
            Ok(Err(operation.denied_on(Resource::Cluster)))
        }
        result => Ok(result),
    }
}

async fn authorized_operations(connection: &Connection) -> Result<AuthorizedOperations, KafkaError> {
    if connection.version::<DescribeClusterRequest>().is_err() {
        return Ok(AuthorizedOperations::UNKNOWN);
    }
    let request = DescribeClusterRequest::default().with_include_cluster_authorized_operations(true);
    let response = connection.send(request).await?;
    if response.error_code != 0 {
        return Ok(AuthorizedOperations::UNKNOWN);
    }
    Ok(AuthorizedOperations(response.cluster_authorized_operations))
}
