//! DescribeConfigs, for what decides when a topic's records go.

use std::time::Duration;

use kafka_protocol::ResponseError;
use kafka_protocol::messages::DescribeConfigsRequest;
use kafka_protocol::messages::describe_configs_request::DescribeConfigsResource;
use kafka_protocol::messages::describe_configs_response::DescribeConfigsResult;
use lagline_engine::cluster::Batch;
use lagline_engine::extras::{Retention, TopicSettings};
use lagline_engine::{Fault, FaultKind, Name};

use super::answers::Answers;
use super::connection::Connection;
use super::{TOPICS_PER_REQUEST, errors, text};

const TOPIC_RESOURCE: i8 = 2;
const KEYS: [&str; 3] = ["cleanup.policy", "retention.ms", "retention.bytes"];

pub async fn read(connection: &mut Connection, topics: &[Name]) -> Batch<TopicSettings> {
    let version = connection.version::<DescribeConfigsRequest>()?;
    let resource = |topic: &Name| {
        DescribeConfigsResource::default()
            .with_resource_type(TOPIC_RESOURCE)
            .with_resource_name(text(topic))
            .with_configuration_keys(Some(KEYS.map(text).into()))
    };
    let requests = topics
        .chunks(TOPICS_PER_REQUEST)
        .map(|chunk| DescribeConfigsRequest::default().with_resources(chunk.iter().map(resource).collect()));
    let mut answers = Answers::new(topics.iter());
    let exchange = connection.exchange(version, requests, |_, response| {
        response.results.iter().for_each(|result| answers.set(&result.resource_name, settings(result)));
    });
    exchange.await?;
    answers.finish()
}

fn settings(result: &DescribeConfigsResult) -> Result<TopicSettings, Fault> {
    if result.error_code == ResponseError::TopicAuthorizationFailed.code() {
        return Err(FaultKind::Refused.because("retention headroom is off: it needs DescribeConfigs on the topics"));
    }
    errors::check(result.error_code)?;
    let [policy, time, size] =
        KEYS.map(|key| result.configs.iter().find(|it| it.name.as_str() == key)?.value.as_deref());
    let policy = policy.ok_or_else(|| FaultKind::Refused.because("Kafka gave no cleanup.policy"))?;
    // Kafka writes "no limit" as a negative number.
    let [time, size] = [time, size].map(|value| value?.parse::<i64>().ok().map(|number| u64::try_from(number).ok()));
    let retention = match (time, size) {
        _ if !policy.contains("delete") => Retention::Unlimited,
        (Some(None), Some(None)) => Retention::Unlimited,
        (Some(Some(millis)), Some(None)) => Retention::Time(Duration::from_millis(millis)),
        _ => Retention::Unpredictable,
    };
    Ok(TopicSettings { compacted: policy.contains("compact"), retention })
}
