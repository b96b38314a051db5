//! DescribeConfigs, for topics and for brokers.

use kafka_protocol::messages::DescribeConfigsRequest;
use kafka_protocol::messages::describe_configs_request::DescribeConfigsResource;
use kafka_protocol::messages::describe_configs_response::DescribeConfigsResult;
use lagline_engine::cluster::Batch;
use lagline_engine::snapshot::TopicSettings;
use lagline_engine::{BrokerId, Fault, FaultKind, Name};

use super::connection::Connection;
use super::{Answered, TOPICS_PER_REQUEST, errors, text};
use crate::answers::Answers;

const TOPIC: i8 = 2;
const BROKER: i8 = 4;
/// The first that is set counts.
const RETENTION_KEYS: [(&str, i64); 3] =
    [("log.retention.ms", 1), ("log.retention.minutes", 60_000), ("log.retention.hours", 3_600_000)];

fn resource<'a>(kind: i8, name: &str, keys: impl Iterator<Item = &'a str>) -> DescribeConfigsResource {
    let resource = DescribeConfigsResource::default().with_resource_type(kind).with_resource_name(text(name));
    resource.with_configuration_keys(Some(keys.map(text).collect()))
}

/// The keys that have a value.
fn values(result: &DescribeConfigsResult) -> Result<impl Iterator<Item = (&str, &str)>, Fault> {
    errors::check(result.error_code)?;
    Ok(result.configs.iter().filter_map(|it| Some((it.name.as_str(), it.value.as_deref()?))))
}

pub async fn of_topics(connection: &mut Connection, topics: &[Name], keys: &[Name]) -> Batch<TopicSettings> {
    let version = connection.version::<DescribeConfigsRequest>()?;
    let resource = |topic: &Name| resource(TOPIC, topic, keys.iter().map(|key| &**key));
    let requests = topics
        .chunks(TOPICS_PER_REQUEST)
        .map(|chunk| DescribeConfigsRequest::default().with_resources(chunk.iter().map(resource).collect()));
    let mut answers = Answers::new(topics.iter());
    // Some services send every key, whatever was asked for.
    let was_asked_for = |(key, _): &(&str, &str)| keys.iter().any(|it| &**it == *key);
    let exchange = connection.exchange(version, requests, |_, response| {
        for result in &response.results {
            answers.set(&result.resource_name, values(result).map(|it| it.filter(was_asked_for).collect()));
        }
    });
    exchange.await?;
    answers.finish()
}

/// Only the broker itself can tell.
pub async fn retention_ms(connection: &mut Connection, broker: BrokerId) -> Answered<i64> {
    let resource = resource(BROKER, &broker.to_string(), RETENTION_KEYS.into_iter().map(|(key, _)| key));
    let response = connection.call(DescribeConfigsRequest::default().with_resources(vec![resource])).await?;
    Ok(retention_in(&response.results))
}

fn retention_in(results: &[DescribeConfigsResult]) -> Result<i64, Fault> {
    let none = || FaultKind::Refused.because("Kafka gave no log.retention setting");
    let values: Vec<_> = values(results.first().ok_or_else(none)?)?.collect();
    let found = RETENTION_KEYS.into_iter().find_map(|(key, unit)| {
        Some(values.iter().find(|(name, _)| *name == key)?.1.parse::<i64>().ok()?.saturating_mul(unit))
    });
    found.ok_or_else(none)
}
