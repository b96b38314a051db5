//! Reads the offsets of share groups with DescribeShareGroupOffsets.

use lagline_engine::collect::{Batch, GroupCommits, ListedGroup};
use lagline_formats::describe_share_group_offsets::Group;

use super::limits::GROUPS_PER_REQUEST;
use crate::errors;
use crate::native::connection::Connection;
use crate::native::wire::DescribeShareGroupOffsets;
use crate::result_order::BatchResults;

pub async fn describe(connection: &Connection, groups: &[&ListedGroup]) -> Batch<GroupCommits> {
    let version = connection
        .version::<DescribeShareGroupOffsets>()
        .map_err(|error| error.with_message("only Kafka 4.2 and later report the lag of share groups"))?;
    let names = Vec::from_iter(groups.iter().map(|group| &*group.name));
    let requests = names.chunks(GROUPS_PER_REQUEST).map(DescribeShareGroupOffsets::new);
    let mut results = BatchResults::new(groups.iter().map(|group| &group.name));
    let on_response = |_, response: Vec<Group>| {
        for group in response {
            results.set(&group.id, errors::check(group.error_code).map(|()| GroupCommits::from_iter(group.topics)));
        }
    };
    connection.send_all(version, requests, on_response).await?;
    results.finish()
}
