//! Lists a broker's groups with ListGroups.

use kafka_protocol::messages::ListGroupsRequest;
use lagline_engine::collect::{ListedGroup, ListedGroups};
use lagline_engine::model::{GroupType, KafkaError};

use crate::errors;
use crate::native::connection::Connection;
use crate::native::wire::{to_name, to_optional_name};

pub async fn list(connection: &Connection) -> Result<ListedGroups, KafkaError> {
    let response = connection.send(ListGroupsRequest::default()).await?;
    let groups = response.groups.iter().map(|group| ListedGroup {
        name: to_name(&group.group_id),
        group_type: parse_group_type(&group.group_type),
        state: to_optional_name(&group.group_state),
        protocol_type: to_optional_name(&group.protocol_type),
    });
    Ok(ListedGroups { groups: groups.collect(), partial_error: errors::check(response.error_code).err() })
}

fn parse_group_type(name: &str) -> GroupType {
    // Brokers that list no type have only classic groups.
    if name.is_empty() { GroupType::Classic } else { GroupType::named(name).unwrap_or(GroupType::Other) }
}
