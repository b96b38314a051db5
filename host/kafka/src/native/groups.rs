//! ListGroups and FindCoordinator.

use kafka_protocol::messages::{FindCoordinatorRequest, ListGroupsRequest};
use lagline_engine::cluster::{Batch, GroupKind, ListedGroup, Listing};
use lagline_engine::{BrokerId, Fault, Name};

use super::connection::Connection;
use super::{GROUPS_PER_REQUEST, errors, name, name_if_any, text};
use crate::answers::Answers;

const FIRST_BATCHED_FIND_COORDINATOR: i16 = 4;

pub async fn list(connection: &mut Connection) -> Result<Listing, Fault> {
    let response = connection.call(ListGroupsRequest::default()).await?;
    let groups = response.groups.iter().map(|group| ListedGroup {
        name: name(&group.group_id),
        kind: kind(&group.group_type),
        state: name_if_any(&group.group_state),
        protocol_type: name_if_any(&group.protocol_type),
    });
    Ok(Listing { groups: groups.collect(), partial: errors::check(response.error_code).err() })
}

fn kind(listed: &str) -> GroupKind {
    // Brokers that list no type have only classic groups.
    if listed.is_empty() { GroupKind::Classic } else { GroupKind::named(listed).unwrap_or(GroupKind::Other) }
}

pub async fn coordinators(connection: &mut Connection, groups: &[Name]) -> Batch<BrokerId> {
    let version = connection.version::<FindCoordinatorRequest>()?;
    let mut answers = Answers::new(groups.iter());
    let request = FindCoordinatorRequest::default;
    if version >= FIRST_BATCHED_FIND_COORDINATOR {
        let keys = groups.chunks(GROUPS_PER_REQUEST).map(|chunk| chunk.iter().map(|group| text(group)).collect());
        let exchange =
            connection.exchange(version, keys.map(|keys| request().with_coordinator_keys(keys)), |_, response| {
                for found in response.coordinators {
                    answers.set(&found.key, errors::check(found.error_code).map(|()| found.node_id.0));
                }
            });
        exchange.await?;
    } else {
        let requests = groups.iter().map(|group| request().with_key(text(group)));
        let exchange = connection.exchange(version, requests, |index, found| {
            answers.set(&groups[index], errors::check(found.error_code).map(|()| found.node_id.0));
        });
        exchange.await?;
    }
    answers.finish()
}
