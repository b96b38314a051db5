//! Reads the sizes of a broker's log directories with DescribeLogDirs.

use kafka_protocol::ResponseError;
use kafka_protocol::messages::DescribeLogDirsRequest;
use kafka_protocol::messages::describe_log_dirs_response::{DescribeLogDirsResult, DescribeLogDirsTopic};
use lagline_engine::collect::background::{DirectoryUsage, TopicUsage};
use lagline_engine::model::LogDirectory;

use crate::errors;
use crate::native::connection::{Connection, Responded};
use crate::native::wire::to_name;

pub async fn describe(connection: &Connection) -> Responded<Vec<DirectoryUsage>> {
    let response = connection.send(DescribeLogDirsRequest::default().with_topics(None)).await?;
    let error_code = match response.error_code {
        // Before Kafka 3.2, a denied request gets an empty list.
        0 if response.results.is_empty() => ResponseError::ClusterAuthorizationFailed.code(),
        code => code,
    };
    Ok(errors::check(error_code).map(|()| response.results.iter().map(directory_usage).collect()))
}

fn directory_usage(result: &DescribeLogDirsResult) -> DirectoryUsage {
    let path = to_name(&result.log_dir);
    if result.error_code != 0 {
        let offline = LogDirectory { path, size_bytes: None, free_bytes: None, capacity_bytes: None };
        return DirectoryUsage { directory: offline, topics: Vec::new() };
    }
    let topics = Vec::from_iter(result.topics.iter().map(topic_usage));
    let directory = LogDirectory {
        path,
        size_bytes: Some(topics.iter().map(|topic| topic.bytes).fold(0, u64::saturating_add)),
        // Before Kafka 3.3, the volume's free space and capacity are -1.
        free_bytes: result.usable_bytes.try_into().ok(),
        capacity_bytes: result.total_bytes.try_into().ok(),
    };
    DirectoryUsage { directory, topics }
}

fn topic_usage(topic: &DescribeLogDirsTopic) -> TopicUsage {
    let mut usage = TopicUsage { topic: to_name(&topic.name), bytes: 0, replicas: 0 };
    for partition in &topic.partitions {
        let Ok(bytes) = u64::try_from(partition.partition_size) else { continue };
        usage.bytes = usage.bytes.saturating_add(bytes);
        // A future replica is a copy that is being moved here from another directory.
        if !partition.is_future_key {
            usage.replicas += 1;
        }
    }
    usage
}
