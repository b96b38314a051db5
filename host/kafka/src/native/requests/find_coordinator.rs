//! Finds the coordinators of groups with FindCoordinator.

use kafka_protocol::messages::{FindCoordinatorRequest, FindCoordinatorResponse};
use lagline_engine::collect::Batch;
use lagline_engine::{BrokerId, Name};

use super::limits::GROUPS_PER_REQUEST;
use crate::errors;
use crate::native::connection::Connection;
use crate::native::wire::to_str_bytes;
use crate::result_order::BatchResults;

const FIRST_BATCHED_VERSION: i16 = 4;

pub async fn find(connection: &Connection, groups: &[Name]) -> Batch<BrokerId> {
    let version = connection.version::<FindCoordinatorRequest>()?;
    let mut results = BatchResults::new(groups.iter());
    if version >= FIRST_BATCHED_VERSION {
        let requests = groups.chunks(GROUPS_PER_REQUEST).map(|chunk| {
            let keys = chunk.iter().map(|group| to_str_bytes(group)).collect();
            FindCoordinatorRequest::default().with_coordinator_keys(keys)
        });
        let on_response = |_, response: FindCoordinatorResponse| {
            for coordinator in response.coordinators {
                results.set(&coordinator.key, errors::check(coordinator.error_code).map(|()| coordinator.node_id.0));
            }
        };
        connection.send_all(version, requests, on_response).await?;
    } else {
        let requests = groups.iter().map(|group| FindCoordinatorRequest::default().with_key(to_str_bytes(group)));
        let on_response = |index: usize, response: FindCoordinatorResponse| {
            results.set(&groups[index], errors::check(response.error_code).map(|()| response.node_id.0));
        };
        connection.send_all(version, requests, on_response).await?;
    }
    results.finish()
}
