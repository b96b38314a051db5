//! Reads the slowly changing facts about the cluster: its version and controller, sizes, and broker configs.

use std::time::Duration;

use foldhash::HashMap;
use futures_util::future::join_all;

use super::client::{BackgroundClient, ClusterDescription, DirectoryUsage};
use super::plan::{FactRequests, TopicReplicas};
use super::results::{DescribedCluster, FactResults, Results, Sizes, TopicSize};
use crate::collect::error::ReadError;
use crate::model::{Broker, BrokerId, ClusterFacts, KafkaError, Name};

/// `timeout` applies to one request to one broker.
pub(super) async fn read_cluster_facts(
    client: &impl BackgroundClient,
    requests: FactRequests,
    brokers: &[Broker],
    timeout: Duration,
) -> Results {
    let FactRequests { cluster_id, planned_at, describe_cluster, sizes, broker_configs } = requests;
    let mut facts = FactResults { cluster_id, planned_at, cluster: None, sizes: None, retention_ms: None };
    let responding_brokers = brokers.iter().filter(|broker| broker.responding).map(|broker| broker.id).collect();
    let mut reader = FactReader { responding_brokers, errors: Vec::new() };

    if describe_cluster {
        let live_brokers = brokers.iter().map(|broker| broker.id).collect();
        facts.cluster = Some(DescribedCluster { live_brokers, ..reader.describe_cluster(client, timeout).await });
    }
    if broker_configs {
        let responses = reader.send_to_all("broker configs", |broker| client.retention_ms(broker, timeout)).await;
        facts.retention_ms = Some(responses.into_iter().collect());
    }
    if let Some(topics) = sizes {
        let responses = reader.send_to_all("sizes", |broker| client.directories(broker, timeout)).await;
        facts.sizes = Some(add_up_sizes(responses, topics));
    }
    Results { facts: Some(facts), errors: reader.errors, ..Results::default() }
}

struct FactReader {
    responding_brokers: Vec<BrokerId>,
    errors: Vec<ReadError>,
}

impl FactReader {
    /// Any broker can describe the cluster, so a second one is tried if the first fails.
    async fn describe_cluster(&mut self, client: &impl BackgroundClient, timeout: Duration) -> DescribedCluster {
        for &broker in self.responding_brokers.iter().take(2) {
            let ClusterDescription { version, fenced } = match client.describe_cluster(broker, timeout).await {
                Ok(description) => description,
                Err(error) => {
                    self.errors.push(ReadError { broker, subject: "the cluster", error });
                    continue;
                }
            };
            let controller = match client.controller(broker, timeout).await {
                Ok(controller) => controller,
                Err(error) => {
                    self.errors.push(ReadError { broker, subject: "the controller", error });
                    None
                }
            };
            let facts = Some(ClusterFacts { version, controller });
            return DescribedCluster { facts, fenced_brokers: fenced, ..DescribedCluster::default() };
        }
        DescribedCluster::default()
    }

    /// Returns the responses of the brokers at which the request succeeded.
    async fn send_to_all<T, Request: Future<Output = Result<T, KafkaError>>>(
        &mut self,
        subject: &'static str,
        request: impl Fn(BrokerId) -> Request,
    ) -> Vec<(BrokerId, T)> {
        // One broker goes first, so that the client learns of a missing ACL from one denial, not from one on each
        // broker.
        let Some((&first, others)) = self.responding_brokers.split_first() else { return Vec::new() };
        let mut responses = vec![request(first).await];
        responses.extend(join_all(others.iter().map(|&broker| request(broker))).await);

        let mut successes = Vec::new();
        for (&broker, response) in self.responding_brokers.iter().zip(responses) {
            match response {
                Ok(value) => successes.push((broker, value)),
                Err(error) => self.errors.push(ReadError { broker, subject, error }),
            }
        }
        successes
    }
}

/// What was found of one topic in all log directories.
#[derive(Default)]
struct FoundReplicas {
    bytes: u64,
    count: u64,
}

/// A topic gets a size only if all its replicas were found.
fn add_up_sizes(responses: Vec<(BrokerId, Vec<DirectoryUsage>)>, topics: Vec<TopicReplicas>) -> Sizes {
    let mut sizes = Sizes::default();
    let mut found_by_topic = HashMap::<Name, FoundReplicas>::default();
    for (broker, usages) in responses {
        let directories = sizes.directories.entry(broker).or_default();
        for DirectoryUsage { directory, topics } in usages {
            directories.push(directory);
            for usage in topics {
                let found = found_by_topic.entry(usage.topic).or_default();
                found.bytes = found.bytes.saturating_add(usage.bytes);
                found.count += usage.replicas;
            }
        }
        directories.sort_by(|left, right| left.path.cmp(&right.path));
        directories.dedup_by(|left, right| left.path == right.path);
    }
    for topic in topics {
        if let Some(found) = found_by_topic.get(&topic.name)
            && found.count >= topic.replicas
        {
            sizes.topics.insert(topic.name, TopicSize { id: topic.id, bytes: found.bytes, offsets: topic.offsets });
        }
    }
    sizes
}
