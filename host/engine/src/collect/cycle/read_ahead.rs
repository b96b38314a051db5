//! Sends the requests of phases 1 and 2 together with Metadata, to the leaders and coordinators of the last cycle.
//!
//! The phases then use each response that the new metadata and listing confirm, and request only what has changed.

use std::collections::BTreeMap;

use foldhash::HashMap;
use futures_util::future::{AbortHandle, Abortable, join, join_all, join4};

use super::context::CycleContext;
use super::group_listing::{GroupListing, keep_broker_reachable};
use super::read_offsets::bounds_from;
use super::topic_tables::TopicTables;
use crate::collect::clock::Clock;
use crate::collect::cluster_client::{Batch, Cluster, OffsetSpec, PartitionRef};
use crate::collect::responses::{BrokerMetadata, GroupCommits, GroupDescription, ListedGroup, ListedGroups, Metadata};
use crate::model::{BrokerId, GroupType, KafkaError, Name, TopicId};

/// What the last cycle read from each broker that responded.
#[derive(Debug, Default)]
pub(super) struct ReadAheadPlan {
    cluster_id: Option<Name>,
    topics: Vec<(Name, TopicId)>,
    brokers: BTreeMap<BrokerId, BrokerPlan>,
}

#[derive(Debug, Default)]
struct BrokerPlan {
    address: Name,
    partitions: Vec<PlannedPartition>,
    groups: Vec<PlannedGroup>,
}

#[derive(Debug)]
struct PlannedPartition {
    /// An index into the plan's topics.
    topic: u32,
    number: i32,
    leader_epoch: i32,
}

#[derive(Debug)]
struct PlannedGroup {
    listed: ListedGroup,
    needs_description: bool,
}

/// Responses by the group's name and type. A response about a group whose type has changed says nothing.
pub(super) type ByGroup<T> = HashMap<(Name, GroupType), Result<T, KafkaError>>;

/// One broker's responses about groups.
#[derive(Default)]
pub(super) struct EarlyGroups {
    pub listed: Option<Result<ListedGroups, KafkaError>>,
    pub commits: ByGroup<GroupCommits>,
    pub descriptions: ByGroup<GroupDescription>,
}

#[derive(Default)]
pub(super) struct EarlyResponses {
    /// Each leader's offsets, in the order of [`Cluster::list_offsets`].
    pub offsets: BTreeMap<BrokerId, Vec<Result<u64, KafkaError>>>,
    pub groups: BTreeMap<BrokerId, EarlyGroups>,
}

impl ReadAheadPlan {
    /// Leaves out what failed, so that a request which hangs or is denied holds up no other in the next cycle.
    pub fn new<'a>(
        cluster_id: Option<Name>,
        responding_brokers: impl Iterator<Item = &'a BrokerMetadata>,
        tables: &TopicTables,
        listing: &GroupListing,
    ) -> Self {
        let empty_plan = |broker: &BrokerMetadata| BrokerPlan { address: broker.address.clone(), ..Default::default() };
        let mut brokers = BTreeMap::from_iter(responding_brokers.map(|broker| (broker.id, empty_plan(broker))));
        for partition in &tables.partitions {
            if let Some(leader) = partition.leader
                && let Some(plan) = brokers.get_mut(&leader.broker)
            {
                let (topic, number) = (partition.topic, partition.number);
                plan.partitions.push(PlannedPartition { topic, number, leader_epoch: leader.epoch });
            }
        }
        for group in listing.groups.values() {
            // A request for share offsets can hang on another broker, and has a shorter timeout than the rest.
            if group.commits.is_ok()
                && group.listed.group_type != GroupType::Share
                && let Some(plan) = brokers.get_mut(&group.coordinator)
            {
                let needs_description = group.description.is_ok() && !group.listed.is_empty();
                plan.groups.push(PlannedGroup { listed: group.listed.clone(), needs_description });
            }
        }
        let topics = tables.topics.iter().map(|topic| (topic.name.clone(), topic.id)).collect();
        Self { cluster_id, topics, brokers }
    }

    /// Returns the metadata, and the responses of the brokers that it still lists at the same address.
    pub async fn read_with_metadata(
        &self,
        context: &CycleContext<'_, impl Cluster, impl Clock>,
        specs: &[OffsetSpec],
    ) -> Result<(Metadata, EarlyResponses), KafkaError> {
        let mut handles = Vec::new();
        let mut reads = Vec::new();
        for (&broker, plan) in &self.brokers {
            let (handle, registration) = AbortHandle::new_pair();
            handles.push(handle);
            reads.push(Abortable::new(self.read_broker(context, broker, plan, specs), registration));
        }
        // A broker that has left the cluster may never respond, so it is not waited for.
        let read_metadata = async {
            let metadata = context.metadata().await;
            for ((&broker, plan), handle) in self.brokers.iter().zip(&handles) {
                if !metadata.as_ref().is_ok_and(|metadata| self.is_confirmed(broker, plan, metadata)) {
                    handle.abort();
                    context.forget_errors_of(broker);
                }
            }
            metadata
        };
        let (metadata, by_broker) = join(read_metadata, join_all(reads)).await;

        let mut responses = EarlyResponses::default();
        for ((&broker, handle), response) in self.brokers.keys().zip(&handles).zip(by_broker) {
            if let (false, Ok((offsets, groups))) = (handle.is_aborted(), response) {
                responses.offsets.insert(broker, offsets);
                responses.groups.insert(broker, groups);
            }
        }
        Ok((metadata?, responses))
    }

    fn is_confirmed(&self, broker: BrokerId, plan: &BrokerPlan, metadata: &Metadata) -> bool {
        metadata.cluster_id == self.cluster_id
            && metadata.brokers.iter().any(|listed| listed.id == broker && listed.address == plan.address)
    }

    async fn read_broker(
        &self,
        context: &CycleContext<'_, impl Cluster, impl Clock>,
        broker: BrokerId,
        plan: &BrokerPlan,
        specs: &[OffsetSpec],
    ) -> (Vec<Result<u64, KafkaError>>, EarlyGroups) {
        let cluster = context.cluster;
        let partitions = Vec::from_iter(plan.partitions.iter().map(|partition| PartitionRef {
            topic: &self.topics[partition.topic as usize].0,
            number: partition.number,
            leader_epoch: partition.leader_epoch,
        }));
        let groups = Vec::from_iter(plan.groups.iter().map(|group| &group.listed));
        let live_groups =
            Vec::from_iter(plan.groups.iter().filter(|group| group.needs_description).map(|group| &group.listed));

        // The descriptions go last, because lag does not need them and must not wait behind them.
        let (offsets, listed, commits, descriptions) = join4(
            context.send_batch_quietly(broker, "offsets", specs.len() * partitions.len(), async |timeout| {
                cluster.list_offsets(broker, specs, &partitions, timeout).await
            }),
            context.send(broker, "groups", async |timeout| cluster.list_groups(broker, timeout).await),
            context.send_batch_quietly(broker, "commits", groups.len(), async |timeout| {
                cluster.fetch_commits(broker, &groups, timeout).await
            }),
            context.send_batch_quietly(broker, "members", live_groups.len(), async |timeout| {
                keep_broker_reachable(cluster.describe_groups(broker, &live_groups, timeout).await)
            }),
        )
        .await;
        let commits = by_group(&groups, commits);
        let descriptions = by_group(&live_groups, descriptions);
        (offsets.unwrap_or_default(), EarlyGroups { listed: Some(listed), commits, descriptions })
    }

    /// Stores the offsets of each partition whose topic id, leader and leader epoch are unchanged. Returns the other
    /// partitions, and those that the leader returned an error for.
    pub fn store_bounds(
        &self,
        offsets: BTreeMap<BrokerId, Vec<Result<u64, KafkaError>>>,
        specs: &[OffsetSpec],
        tables: &mut TopicTables,
    ) -> Vec<u32> {
        let topics = Vec::from_iter(self.topics.iter().map(|(name, id)| tables.find_topic_with_id(name, *id)));
        let mut is_read = vec![false; tables.partitions.len()];
        for (broker, results) in offsets {
            let Some(BrokerPlan { partitions: planned, .. }) = self.brokers.get(&broker) else { continue };
            if results.len() != specs.len() * planned.len() {
                continue;
            }
            for (slot, &PlannedPartition { topic, number, leader_epoch }) in planned.iter().enumerate() {
                let Some(topic) = topics[topic as usize] else { continue };
                let Some(index_in_topic) = tables.index_in_topic(topic, number) else { continue };
                let index = tables.partitions_of(topic).start + index_in_topic;
                let partition = &mut tables.partitions[index];
                let result_by_spec = results[slot..].iter().step_by(planned.len());
                if partition.leader.is_some_and(|leader| (leader.broker, leader.epoch) == (broker, leader_epoch))
                    && result_by_spec.clone().all(Result::is_ok)
                {
                    partition.bounds = bounds_from(specs, result_by_spec);
                    is_read[index] = true;
                }
            }
        }
        (0..).zip(is_read).filter(|&(_, is_read)| !is_read).map(|(index, _)| index).collect()
    }
}

/// If the whole request failed, each group gets its error.
fn by_group<T>(groups: &[&ListedGroup], response: Batch<T>) -> ByGroup<T> {
    let keys = groups.iter().map(|group| (group.name.clone(), group.group_type));
    match response {
        Ok(results) => keys.zip(results).collect(),
        Err(error) => keys.map(|key| (key, Err(error.clone()))).collect(),
    }
}
