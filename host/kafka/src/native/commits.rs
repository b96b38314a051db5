//! OffsetFetch. It never asks for stable offsets: an open transaction would then make commits unreadable.

use kafka_protocol::messages::OffsetFetchRequest;
use kafka_protocol::messages::offset_fetch_request::OffsetFetchRequestGroup;
use lagline_engine::cluster::{Batch, Commits, ListedGroup};
use lagline_formats::offset_fetch::{FIRST_BATCHED, Group};

use super::connection::Connection;
use super::wire::OffsetFetch;
use super::{GROUPS_PER_REQUEST, errors, group_id};
use crate::answers::Answers;

pub async fn read(connection: &mut Connection, groups: &[&ListedGroup]) -> Batch<Commits> {
    let version = connection.version::<OffsetFetch>()?;
    let (is_batched, mut answers) = (version >= FIRST_BATCHED, Answers::new(groups.iter().map(|group| &group.name)));
    let all_topics = |group: &&ListedGroup| {
        OffsetFetchRequestGroup::default().with_group_id(group_id(&group.name)).with_topics(None)
    };
    let requests = groups.chunks(if is_batched { GROUPS_PER_REQUEST } else { 1 }).map(|chunk| match is_batched {
        true => OffsetFetchRequest::default().with_groups(chunk.iter().map(all_topics).collect()),
        false => OffsetFetchRequest::default().with_group_id(group_id(&chunk[0].name)).with_topics(None),
    });
    let exchange = connection.exchange(version, requests.map(OffsetFetch), |index, answer| {
        for Group { id, topics, error_code } in answer {
            let commits = errors::check(error_code).map(|()| Commits { topics, history: None });
            answers.set(id.as_ref().unwrap_or(&groups[index].name), commits);
        }
    });
    exchange.await?;
    answers.finish()
}
