//! Reads topic configs and a broker's default retention with DescribeConfigs.

use kafka_protocol::messages::describe_configs_request::DescribeConfigsResource;
use kafka_protocol::messages::describe_configs_response::DescribeConfigsResult;
use kafka_protocol::messages::{DescribeConfigsRequest, DescribeConfigsResponse};
use lagline_engine::collect::Batch;
use lagline_engine::model::{KafkaError, KafkaErrorKind, TopicConfigs};
use lagline_engine::{BrokerId, Name};

use super::limits::TOPICS_PER_REQUEST;
use crate::errors;
use crate::native::connection::{Connection, Responded};
use crate::native::wire::to_str_bytes;
use crate::result_order::BatchResults;

const TOPIC_RESOURCE: i8 = 2;
const BROKER_RESOURCE: i8 = 4;
/// The broker's retention configs in order of precedence, each with its unit in milliseconds.
const RETENTION_KEYS: [(&str, i64); 3] =
    [("log.retention.ms", 1), ("log.retention.minutes", 60_000), ("log.retention.hours", 3_600_000)];

pub async fn topic_configs(connection: &Connection, topics: &[Name], keys: &[Name]) -> Batch<TopicConfigs> {
    let version = connection.version::<DescribeConfigsRequest>()?;
    let requests = topics.chunks(TOPICS_PER_REQUEST).map(|chunk| {
        let resources = chunk.iter().map(|topic| resource(TOPIC_RESOURCE, topic, keys.iter().map(|key| &**key)));
        DescribeConfigsRequest::default().with_resources(resources.collect())
    });
    // Some services send every key, whatever was requested.
    let was_requested = |(key, _): &(&str, &str)| keys.iter().any(|requested| &**requested == *key);
    let mut results = BatchResults::new(topics.iter());
    let on_response = |_, response: DescribeConfigsResponse| {
        for result in &response.results {
            let configs = configs_with_values(result).map(|configs| configs.filter(was_requested).collect());
            results.set(&result.resource_name, configs);
        }
    };
    connection.send_all(version, requests, on_response).await?;
    results.finish()
}

/// `connection` must lead to `broker`, because a broker describes only its own configs.
pub async fn retention_ms(connection: &Connection, broker: BrokerId) -> Responded<i64> {
    let resource = resource(BROKER_RESOURCE, &broker.to_string(), RETENTION_KEYS.into_iter().map(|(key, _)| key));
    let response = connection.send(DescribeConfigsRequest::default().with_resources(vec![resource])).await?;
    Ok(parse_retention_ms(&response))
}

fn parse_retention_ms(response: &DescribeConfigsResponse) -> Result<i64, KafkaError> {
    if let Some(result) = response.results.first() {
        for (key, unit_ms) in RETENTION_KEYS {
            if let Some((_, value)) = configs_with_values(result)?.find(|&(name, _)| name == key)
                && let Ok(count) = value.parse::<i64>()
            {
                return Ok(count.saturating_mul(unit_ms));
            }
        }
    }
    Err(KafkaErrorKind::Refused.because("Kafka responded with no log.retention config"))
}

fn resource<'a>(resource_type: i8, name: &str, keys: impl Iterator<Item = &'a str>) -> DescribeConfigsResource {
    DescribeConfigsResource::default()
        .with_resource_type(resource_type)
        .with_resource_name(to_str_bytes(name))
        .with_configuration_keys(Some(keys.map(to_str_bytes).collect()))
}

fn configs_with_values(result: &DescribeConfigsResult) -> Result<impl Iterator<Item = (&str, &str)>, KafkaError> {
    errors::check(result.error_code)?;
    Ok(result.configs.iter().filter_map(|config| Some((config.name.as_str(), config.value.as_deref()?))))
}
