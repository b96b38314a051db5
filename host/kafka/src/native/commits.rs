//! OffsetFetch. It never asks for stable offsets: an open transaction would then make commits unreadable.

use kafka_protocol::messages::OffsetFetchRequest;
use kafka_protocol::messages::offset_fetch_request::OffsetFetchRequestGroup;
use lagline_engine::cluster::{Batch, Commits, ListedGroup, PartitionCommit, TopicCommits};

use super::answers::Answers;
use super::connection::Connection;
use super::{GROUPS_PER_REQUEST, errors, group_id, name};

const FIRST_BATCHED_VERSION: i16 = 8;

/// The batched and the single answer have the same fields in different types.
macro_rules! commits_in {
    ($answer:expr) => {
        errors::check($answer.error_code).map(|()| {
            let topics = $answer.topics.iter().map(|topic| {
                let partitions = topic.partitions.iter().map(|partition| {
                    let offset = (partition.error_code == 0).then_some(partition.committed_offset);
                    PartitionCommit::new(partition.partition_index, offset)
                });
                TopicCommits::new(name(&topic.name), partitions.collect())
            });
            topics.collect()
        })
    };
}

pub async fn read(connection: &mut Connection, groups: &[&ListedGroup]) -> Batch<Commits> {
    let version = connection.version::<OffsetFetchRequest>()?;
    let mut answers = Answers::new(groups.iter().map(|group| &group.name));
    if version >= FIRST_BATCHED_VERSION {
        let all_topics = |group: &&ListedGroup| {
            OffsetFetchRequestGroup::default().with_group_id(group_id(&group.name)).with_topics(None)
        };
        let requests = groups
            .chunks(GROUPS_PER_REQUEST)
            .map(|chunk| OffsetFetchRequest::default().with_groups(chunk.iter().map(all_topics).collect()));
        let exchange = connection.exchange(version, requests, |_, response| {
            response.groups.into_iter().for_each(|group| answers.set(&group.group_id, commits_in!(group)));
        });
        exchange.await?;
    } else {
        let requests = groups
            .iter()
            .map(|group| OffsetFetchRequest::default().with_group_id(group_id(&group.name)).with_topics(None));
        connection
            .exchange(version, requests, |index, group| answers.set(&groups[index].name, commits_in!(group)))
            .await?;
    }
    answers.finish()
}
