//! Keeps a topic with a partition on each broker, and knows which broker answers for each.

use std::convert::Infallible;
use std::time::{Duration, Instant};

use kafka_protocol::ResponseError::{InvalidPartitions, TopicAlreadyExists};
use lagline_engine::end_to_end::Route;
use lagline_engine::{BrokerId, DENIAL_PAUSE, Fault, FaultKind};

use super::Probe;
use crate::errors;
use crate::librdkafka::ffi::{self, DescribedTopic, Placement};

/// It also gives a new partition the time to become known to every broker.
const LOOK_INTERVAL: Duration = Duration::from_secs(2);
/// After Kafka has refused to create the topic or its partitions, for another reason than a missing ACL.
const RETRY_AFTER: Duration = Duration::from_secs(60);
/// A balancer may move every new partition away again.
const MAX_PARTITIONS_A_BROKER: usize = 2;
const SETTINGS: &[(&str, &str)] = &[
    ("cleanup.policy", "delete"),
    ("min.insync.replicas", "1"),
    ("retention.ms", "3600000"),
    ("segment.ms", "3600000"),
];

impl Probe {
    pub(super) async fn keep_topic(&self) -> Infallible {
        let (topic, mut next_attempt) = (&self.plan.topic, Instant::now());
        loop {
            let wanted = match self.look().await {
                Ok((DescribedTopic::Found(placements, operations), brokers)) => {
                    self.operations.set(operations);
                    self.routes.replace(placements.iter().filter_map(route).collect());
                    Some((placements.len(), lacking(&placements, &brokers)))
                }
                Ok((DescribedTopic::Missing, brokers)) => {
                    self.forget_topic().await;
                    Some((0, lacking(&[], &brokers)))
                }
                Ok((DescribedTopic::Forbidden, _)) => {
                    self.forget_topic().await;
                    self.warn(format_args!("is off: it needs Create, Write and Read on the topic {topic}"));
                    tokio::time::sleep(DENIAL_PAUSE).await;
                    None
                }
                // The routes stand, so that an outage shows as failures.
                Err(fault) => {
                    self.warn(format_args!("cannot find its topic: {fault}"));
                    None
                }
            };
            let may_try = Instant::now() >= next_attempt;
            if let Some((existing, partitions)) = wanted.filter(|(_, partitions)| may_try && !partitions.is_empty())
                && let Err(fault) = self.add(existing, partitions).await
            {
                let right = if existing == 0 { "Create" } else { "Alter" };
                self.warn(format_args!(
                    "cannot give each broker a partition of {topic}. Allow {right} on it, or do that by hand: {fault}"
                ));
                let was_denied = matches!(fault.kind, FaultKind::Denied(_));
                next_attempt = Instant::now() + if was_denied { DENIAL_PAUSE } else { RETRY_AFTER };
            }
            tokio::time::sleep(LOOK_INTERVAL).await;
        }
    }

    /// The topic, and the live brokers.
    async fn look(&self) -> Result<(DescribedTopic, Vec<BrokerId>), Fault> {
        let (topic, timeout) = (self.plan.topic.clone(), self.plan.timeouts.answer);
        tokio::try_join!(self.questions.one_topic(topic, timeout), self.questions.brokers(timeout))
    }

    async fn forget_topic(&self) {
        if !self.routes.take().is_empty() {
            self.ledger.clear();
            tokio::join!(self.writer.discard(), self.reader.discard());
        }
    }

    async fn add(&self, existing: usize, partitions: Vec<Vec<BrokerId>>) -> Result<(), Fault> {
        let (topic, count) = (self.plan.topic.clone(), partitions.len());
        let added = self.questions.ask(self.plan.timeouts.answer, move |handle, deadline| match existing {
            0 => ffi::create_topic(handle, &topic, partitions, SETTINGS, deadline),
            _ => ffi::add_partitions(handle, &topic, existing, partitions, deadline),
        });
        match added.await? {
            Ok(()) => tracing::info!(topic = &*self.plan.topic, count, "the end-to-end probe has made partitions"),
            // Another lagline was first, or this one's last attempt has yet to show.
            done if [TopicAlreadyExists, InvalidPartitions].iter().any(|it| errors::check(it.code()) == done) => {}
            failed => return failed,
        }
        Ok(())
    }
}

/// Without a leader, it is the broker that should lead.
fn route(placement: &Placement) -> Option<Route> {
    Some(Route { broker: placement.leader.or(placement.replicas.first().copied())?, partition: placement.number })
}

/// The replicas of a new partition for each broker that is first on none. There are as many as the others have.
fn lacking(placements: &[Placement], brokers: &[BrokerId]) -> Vec<Vec<BrokerId>> {
    let mut brokers = brokers.to_vec();
    brokers.sort_unstable();
    let count = placements.first().map_or(1, |it| it.replicas.len()).min(brokers.len());
    let is_served = |broker| placements.iter().any(|it| it.replicas.first() == Some(broker));
    let unserved = brokers.iter().enumerate().filter(|(_, broker)| !is_served(broker));
    let room = (MAX_PARTITIONS_A_BROKER * brokers.len()).saturating_sub(placements.len());
    unserved.take(room).map(|(at, _)| brokers.iter().cycle().skip(at).take(count).copied().collect()).collect()
}

#[test]
fn each_broker_that_is_first_on_no_partition_gets_one() {
    assert_eq!(lacking(&[], &[3, 1, 2]), [[1], [2], [3]]);
    let stopped_leader = Placement { number: 0, leader: Some(1), replicas: vec![2, 1] };
    assert_eq!(lacking(&[stopped_leader], &[1, 2, 3]), [[1, 2], [3, 1]]);
    let moved_away = Vec::from_iter((0..4).map(|number| Placement { number, leader: Some(1), replicas: vec![1] }));
    assert!(lacking(&moved_away, &[1, 2]).is_empty());
}
