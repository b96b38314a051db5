//! Reads the committed offsets of groups with OffsetFetch.
//!
//! The request never sets `require_stable`, because an open transaction would then make the commits unreadable.

use kafka_protocol::messages::OffsetFetchRequest;
use kafka_protocol::messages::offset_fetch_request::OffsetFetchRequestGroup;
use lagline_engine::collect::{Batch, GroupCommits, ListedGroup};
use lagline_formats::offset_fetch::{FIRST_BATCHED, Group};

use super::limits::GROUPS_PER_REQUEST;
use crate::errors;
use crate::native::connection::Connection;
use crate::native::wire::{OffsetFetch, to_group_id};
use crate::result_order::BatchResults;

pub async fn fetch(connection: &Connection, groups: &[&ListedGroup]) -> Batch<GroupCommits> {
    let version = connection.version::<OffsetFetch>()?;
    let mut results = BatchResults::new(groups.iter().map(|group| &group.name));
    let on_response = |index: usize, response: Vec<Group>| {
        for Group { id, topics, error_code } in response {
            // Only a batched response names its groups.
            let name = id.as_ref().unwrap_or(&groups[index].name);
            results.set(name, errors::check(error_code).map(|()| GroupCommits { topics, history: None }));
        }
    };
    if version >= FIRST_BATCHED {
        connection.send_all(version, groups.chunks(GROUPS_PER_REQUEST).map(batched_request), on_response).await?;
    } else {
        connection.send_all(version, groups.iter().map(|group| single_request(group)), on_response).await?;
    }
    results.finish()
}

fn batched_request(groups: &[&ListedGroup]) -> OffsetFetch {
    let groups = groups
        .iter()
        .map(|group| OffsetFetchRequestGroup::default().with_group_id(to_group_id(&group.name)).with_topics(None));
    OffsetFetch(OffsetFetchRequest::default().with_groups(groups.collect()))
}

fn single_request(group: &ListedGroup) -> OffsetFetch {
    OffsetFetch(OffsetFetchRequest::default().with_group_id(to_group_id(&group.name)).with_topics(None))
}
