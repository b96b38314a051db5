//! Gives the probe's topic a partition on each broker, and keeps track of which broker leads each partition.

use std::convert::Infallible;
use std::time::{Duration, Instant};

use lagline_engine::BrokerId;
use lagline_engine::model::end_to_end::Route;
use lagline_engine::model::{DENIAL_PAUSE, KafkaError, KafkaErrorKind};
use tokio::time::sleep;

use super::probe::Probe;
use crate::librdkafka::{Creation, DescribedPartition, DescribedTopic};

/// This pause also gives a new partition the time to become known to every broker.
const REFRESH_INTERVAL: Duration = Duration::from_secs(2);
/// The pause after Kafka has rejected the new topic or partitions for a reason other than a missing ACL.
const PAUSE_AFTER_REJECTION: Duration = Duration::from_secs(60);
/// A balancer may move every new partition away from its broker, and the topic must not grow without end.
const MAX_PARTITIONS_PER_BROKER: usize = 2;
const TOPIC_CONFIGS: &[(&str, &str)] = &[
    ("cleanup.policy", "delete"),
    ("min.insync.replicas", "1"),
    ("retention.ms", "3600000"),
    ("segment.ms", "3600000"),
];

pub async fn run(probe: &Probe) -> Infallible {
    let mut next_creation_at = Instant::now();
    loop {
        if let Some((partitions, brokers)) = refresh_topic(probe).await
            && Instant::now() >= next_creation_at
            && let Err(error) = create_missing_partitions(probe, &partitions, &brokers).await
        {
            let was_denied = matches!(error.kind, KafkaErrorKind::Denied(_));
            next_creation_at = Instant::now() + if was_denied { DENIAL_PAUSE } else { PAUSE_AFTER_REJECTION };
            let operation = if partitions.is_empty() { "Create" } else { "Alter" };
            let topic = &probe.plan.topic;
            let effect = format!(
                "cannot give each broker a partition of {topic}. Allow {operation} on the topic, or create the \
                 partitions by hand"
            );
            probe.warn(&effect, error);
        }
        sleep(REFRESH_INTERVAL).await;
    }
}

/// Updates the probe's routes and authorized operations. Returns the topic's partitions and the live brokers, if both
/// could be read. A topic that does not exist has no partitions.
async fn refresh_topic(probe: &Probe) -> Option<(Vec<DescribedPartition>, Vec<BrokerId>)> {
    let topic = probe.plan.topic.clone();
    let timeout = probe.plan.timeouts.response;
    match tokio::try_join!(probe.admin.describe_topic(topic, timeout), probe.admin.live_brokers(timeout)) {
        Ok((DescribedTopic::Found { partitions, operations }, brokers)) => {
            probe.topic_operations.set(operations);
            probe.routes.replace(partitions.iter().filter_map(route).collect());
            Some((partitions, brokers))
        }
        Ok((DescribedTopic::Missing, brokers)) => {
            forget_topic(probe).await;
            Some((Vec::new(), brokers))
        }
        Ok((DescribedTopic::Denied, _)) => {
            forget_topic(probe).await;
            probe.warn_of_missing_topic_acl("is off", "Create, Write and Read");
            sleep(DENIAL_PAUSE).await;
            None
        }
        // The routes stay as they are, so that an outage shows as failed messages.
        Err(error) => {
            probe.warn("cannot describe its topic", error);
            None
        }
    }
}

async fn forget_topic(probe: &Probe) {
    let old_routes = probe.routes.take();
    if !old_routes.is_empty() {
        probe.tracker.clear();
        tokio::join!(probe.producer.discard(), probe.consumer.discard());
    }
}

async fn create_missing_partitions(
    probe: &Probe,
    partitions: &[DescribedPartition],
    brokers: &[BrokerId],
) -> Result<(), KafkaError> {
    let assignments = missing_assignments(partitions, brokers);
    let count = assignments.len();
    if count == 0 {
        return Ok(());
    }
    let topic = probe.plan.topic.clone();
    let timeout = probe.plan.timeouts.response;
    let creation = if partitions.is_empty() {
        probe.admin.create_topic(topic, assignments, TOPIC_CONFIGS, timeout).await?
    } else {
        probe.admin.create_partitions(topic, partitions.len(), assignments, timeout).await?
    };
    match creation {
        Creation::Created => {
            tracing::info!(topic = &*probe.plan.topic, count, "the end-to-end probe created partitions");
        }
        // Another lagline was first, or the metadata does not show this one's last attempt yet.
        Creation::AlreadyExists => {}
    }
    Ok(())
}

/// A partition without a leader is counted against its preferred leader.
fn route(partition: &DescribedPartition) -> Option<Route> {
    let broker = partition.leader.or(partition.replicas.first().copied())?;
    Some(Route { broker, partition: partition.number })
}

/// The replicas of a new partition for each broker that is no partition's preferred leader. A new partition gets as
/// many replicas as the existing ones have.
fn missing_assignments(partitions: &[DescribedPartition], brokers: &[BrokerId]) -> Vec<Vec<BrokerId>> {
    let mut brokers = brokers.to_vec();
    brokers.sort_unstable();
    let replication_factor = partitions.first().map_or(1, |partition| partition.replicas.len()).min(brokers.len());
    let max_new_partitions = (MAX_PARTITIONS_PER_BROKER * brokers.len()).saturating_sub(partitions.len());
    let mut assignments = Vec::new();
    for (index, broker) in brokers.iter().enumerate() {
        let is_preferred_leader = partitions.iter().any(|partition| partition.replicas.first() == Some(broker));
        if !is_preferred_leader && assignments.len() < max_new_partitions {
            assignments.push(brokers.iter().cycle().skip(index).take(replication_factor).copied().collect());
        }
    }
    assignments
}

#[test]
fn each_broker_that_is_no_partitions_preferred_leader_gets_a_partition() {
    assert_eq!(missing_assignments(&[], &[3, 1, 2]), [[1], [2], [3]]);

    let led_by_second_replica = DescribedPartition { number: 0, leader: Some(1), replicas: vec![2, 1] };
    assert_eq!(missing_assignments(&[led_by_second_replica], &[1, 2, 3]), [[1, 2], [3, 1]]);

    let moved_to_one_broker =
        [0, 1, 2, 3].map(|number| DescribedPartition { number, leader: Some(1), replicas: vec![1] });
    assert!(missing_assignments(&moved_to_one_broker, &[1, 2]).is_empty());
}
