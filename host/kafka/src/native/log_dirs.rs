//! DescribeLogDirs.

use kafka_protocol::ResponseError;
use kafka_protocol::messages::DescribeLogDirsRequest;
use kafka_protocol::messages::describe_log_dirs_response::{DescribeLogDirsResult, DescribeLogDirsTopic};
use lagline_engine::snapshot::LogDirectory;
use lagline_engine::survey::{DirectoryUsage, TopicUsage};

use super::connection::Connection;
use super::{Answered, errors, name};

pub async fn read(connection: &mut Connection) -> Answered<Vec<DirectoryUsage>> {
    let response = connection.call(DescribeLogDirsRequest::default().with_topics(None)).await?;
    let code = match response.error_code {
        // Before Kafka 3.2 a refusal is an empty list.
        0 if response.results.is_empty() => ResponseError::ClusterAuthorizationFailed.code(),
        code => code,
    };
    Ok(errors::check(code).map(|()| response.results.iter().map(directory).collect()))
}

fn directory(result: &DescribeLogDirsResult) -> DirectoryUsage {
    let is_online = result.error_code == 0;
    let topics: Vec<_> = result.topics.iter().filter(|_| is_online).map(topic).collect();
    // Before Kafka 3.3 these are -1.
    let of_volume = |bytes: i64| bytes.try_into().ok().filter(|_| is_online);
    let directory = LogDirectory {
        path: name(&result.log_dir),
        size_bytes: is_online.then(|| topics.iter().map(|it| it.bytes).fold(0, u64::saturating_add)),
        free_bytes: of_volume(result.usable_bytes),
        capacity_bytes: of_volume(result.total_bytes),
    };
    DirectoryUsage { directory, topics }
}

fn topic(topic: &DescribeLogDirsTopic) -> TopicUsage {
    let sizes =
        topic.partitions.iter().filter_map(|it| Some((u64::try_from(it.partition_size).ok()?, it.is_future_key)));
    TopicUsage {
        topic: name(&topic.name),
        bytes: sizes.clone().map(|(bytes, _)| bytes).fold(0, u64::saturating_add),
        replicas: sizes.filter(|&(_, is_being_made)| !is_being_made).count() as u64,
    }
}
