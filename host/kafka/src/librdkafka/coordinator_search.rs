//! Finds groups' coordinators by sending DescribeGroups to each broker, because librdkafka's own FindCoordinator lookup
//! can abort the process.

use std::time::{Duration, Instant};

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use lagline_engine::collect::Batch;
use lagline_engine::model::{KafkaError, KafkaErrorKind, Resource};
use lagline_engine::{BrokerId, Name};

use super::client::LibrdkafkaClient;
use super::ffi;

pub async fn find_coordinators(
    client: &LibrdkafkaClient,
    preferred_broker: BrokerId,
    groups: &[Name],
    timeout: Duration,
) -> Batch<BrokerId> {
    let deadline = Instant::now() + timeout;
    let mut brokers = client.live_brokers(timeout).await?;
    brokers.retain(|broker| !client.unresponsive_brokers.borrow().contains(broker));
    brokers.sort_by_key(|&broker| broker != preferred_broker);
    // One broker goes first, so that a group without an ACL causes one denial, and not one on every broker.
    let (first, others) = brokers.split_at(brokers.len().min(1));
    let mut results = vec![None; groups.len()];
    search(client, first, groups, &mut results, timeout / 2).await;
    search(client, others, groups, &mut results, deadline.saturating_duration_since(Instant::now())).await;
    let not_found = KafkaErrorKind::Moved.because("no broker that responds is the group's coordinator");
    Ok(results.into_iter().map(|result| result.unwrap_or_else(|| Err(not_found.clone()))).collect())
}

/// Fills in the result of each group that one of `brokers` coordinates, or that the principal may not describe.
async fn search(
    client: &LibrdkafkaClient,
    brokers: &[BrokerId],
    groups: &[Name],
    results: &mut [Option<Result<BrokerId, KafkaError>>],
    timeout: Duration,
) {
    let unresolved = Vec::from_iter((0..groups.len()).filter(|&index| results[index].is_none()));
    let describe_on = async |&broker| {
        let names = unresolved.iter().map(|&index| groups[index].clone()).collect();
        let descriptions = client.call_coordinator(broker, names, timeout, ffi::describe_groups).await;
        (broker, descriptions.unwrap_or_default())
    };
    let mut responses = FuturesUnordered::from_iter(brokers.iter().map(describe_on));
    while results.iter().any(Option::is_none)
        && let Some((broker, descriptions)) = responses.next().await
    {
        for (&index, description) in unresolved.iter().zip(descriptions) {
            match description {
                Err(error) if matches!(error.kind, KafkaErrorKind::Moved | KafkaErrorKind::Unreachable) => {}
                Err(error) if error.kind == KafkaErrorKind::Denied(Resource::Group) => {
                    results[index] = Some(Err(error));
                }
                // Any other error, such as that the group does not exist, comes from the group's coordinator.
                _ => results[index] = Some(Ok(broker)),
            }
        }
    }
}
