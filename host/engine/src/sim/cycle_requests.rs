//! The simulated cluster's responses to the cycle's requests.

use std::time::Duration;

use super::simulator::{Request, Sim, run_now};
use super::world::{Log, SimGroup, World, moved_error};
use crate::collect::{
    Batch, BrokerMetadata, Cluster, Collected, Collector, CommitDetails, CycleError, GroupCommits, GroupDescription,
    ListedGroup, ListedGroups, Metadata, OffsetSpec, PartitionCommit, PartitionMetadata, PartitionRef, TopicCommits,
    TopicMetadata,
};
use crate::model::{BrokerId, ErrorCause, GroupType, KafkaError, KafkaErrorKind, Leader, Name, Resource};

impl Sim {
    /// Runs one cycle, without analysis or background requests.
    pub fn cycle(&self, collector: &mut Collector) -> Result<Collected, CycleError> {
        self.requests.borrow_mut().clear();
        run_now(collector.collect(self, self))
    }
}

impl Cluster for Sim {
    fn pipelines_requests(&self) -> bool {
        true
    }

    async fn metadata(&self, timeout: Duration, _total_timeout: Duration) -> Result<Metadata, KafkaError> {
        let world = self.receive(Request::Metadata, None, timeout)?;
        let partition = |(number, log): (i32, &Log)| PartitionMetadata {
            number,
            leader: log.leader.map(|broker| Leader { broker, epoch: 0, preferred: true }),
            replicas: 1,
            in_sync: log.leader.is_some().into(),
        };
        let topics = world.topics.iter().map(|(name, (id, logs))| TopicMetadata {
            name: name.as_str().into(),
            id: *id,
            internal: name.starts_with("__"),
            partitions: (0..).zip(logs).map(partition).collect(),
        });
        Ok(Metadata {
            cluster_id: Some(world.cluster_id.as_str().into()),
            brokers: world.brokers.iter().copied().map(broker_metadata).collect(),
            topics: topics.collect(),
        })
    }

    async fn list_offsets(
        &self,
        leader: BrokerId,
        specs: &[OffsetSpec],
        partitions: &[PartitionRef<'_>],
        timeout: Duration,
    ) -> Batch<u64> {
        let is_refresh = !specs.contains(&OffsetSpec::Earliest);
        let request = if is_refresh { Request::Refresh(leader) } else { Request::Offsets(leader) };
        let world = self.receive(request, Some(leader), timeout)?;
        let mut results = Vec::new();
        for &spec in specs {
            for partition in partitions {
                results.push(offset_of(&world, leader, partition, spec));
            }
        }
        Ok(results)
    }

    async fn list_groups(&self, broker: BrokerId, timeout: Duration) -> Result<ListedGroups, KafkaError> {
        let world = self.receive(Request::ListGroups(broker), Some(broker), timeout)?;
        let mut listed = ListedGroups::default();
        if world.loading.contains(&broker) {
            listed.partial_error = Some(KafkaErrorKind::Moved.because("the coordinator is loading"));
            return Ok(listed);
        }
        if world.silent_listings.contains(&broker) {
            return Ok(listed);
        }
        for (name, group) in &world.groups {
            if group.coordinator == broker || group.also_listed_by == Some(broker) {
                listed.groups.push(ListedGroup {
                    name: name.as_str().into(),
                    group_type: group.group_type,
                    state: Some(state_of(group)),
                    protocol_type: Some("consumer".into()),
                });
            }
        }
        Ok(listed)
    }

    async fn fetch_commits(&self, broker: BrokerId, groups: &[&ListedGroup], timeout: Duration) -> Batch<GroupCommits> {
        let mut world = self.receive(Request::Commits(broker), Some(broker), timeout)?;
        Ok(groups.iter().map(|group| commits_of(&mut world, broker, &group.name)).collect())
    }

    async fn fetch_share_offsets(
        &self,
        broker: BrokerId,
        groups: &[&ListedGroup],
        timeout: Duration,
    ) -> Batch<GroupCommits> {
        let mut world = self.receive(Request::ShareOffsets(broker), Some(broker), timeout)?;
        if world.lacks_share_lag {
            return Err(KafkaErrorKind::Unsupported.because("the broker is too old to report a share group's lag"));
        }
        Ok(groups.iter().map(|group| commits_of(&mut world, broker, &group.name)).collect())
    }

    async fn describe_groups(
        &self,
        broker: BrokerId,
        groups: &[&ListedGroup],
        timeout: Duration,
    ) -> Batch<GroupDescription> {
        let mut world = self.receive(Request::DescribeGroups(broker), Some(broker), timeout)?;
        Ok(groups.iter().map(|group| description_of(&mut world, broker, &group.name)).collect())
    }

    async fn find_coordinators(&self, broker: BrokerId, groups: &[Name], timeout: Duration) -> Batch<BrokerId> {
        let mut world = self.receive(Request::FindCoordinators(broker), Some(broker), timeout)?;
        Ok(groups.iter().map(|name| coordinator_of(&mut world, name)).collect())
    }
}

pub(super) fn broker_metadata(id: BrokerId) -> BrokerMetadata {
    BrokerMetadata { id, address: format!("broker-{id}:9092").into(), rack: None }
}

fn offset_of(world: &World, leader: BrokerId, partition: &PartitionRef, spec: OffsetSpec) -> Result<u64, KafkaError> {
    let log = world.find_log(partition.topic, partition.number)?;
    if log.leader != Some(leader) {
        return Err(moved_error());
    }
    Ok(match spec {
        OffsetSpec::Earliest => log.start,
        OffsetSpec::LastStable => log.open_transaction_at.unwrap_or(log.end),
        OffsetSpec::Latest => log.end,
    })
}

fn state_of(group: &SimGroup) -> Name {
    group.state.unwrap_or(if group.members.is_empty() { "Empty" } else { "Stable" }).into()
}

fn authorize(world: &mut World, name: &str) -> Result<(), KafkaError> {
    if world.groups.get(name).is_some_and(|group| group.denied) {
        world.denials += 1;
        return Err(KafkaErrorKind::Denied(Resource::Group).because("the principal has no ACL on the group"));
    }
    Ok(())
}

/// Fails unless the principal may describe the group, and `broker` is its coordinator and has loaded it. Returns `None`
/// if there is no such group.
fn coordinated_group<'a>(
    world: &'a mut World,
    broker: BrokerId,
    name: &str,
) -> Result<Option<&'a SimGroup>, KafkaError> {
    if coordinator_of(world, name)? != broker || world.loading.contains(&broker) {
        return Err(moved_error());
    }
    Ok(world.groups.get(name))
}

fn commits_of(world: &mut World, broker: BrokerId, name: &str) -> Result<GroupCommits, KafkaError> {
    let Some(group) = coordinated_group(world, broker, name)? else { return Ok(GroupCommits::default()) };
    let commits = group.commits.iter().map(|((topic, number), &offset)| {
        let commit = PartitionCommit::new(*number, Some(offset));
        let details = CommitDetails { share_lag: group.lags.get(number).copied(), history: None };
        TopicCommits::with_details(topic.as_str().into(), [(commit, details)])
    });
    Ok(commits.collect())
}

fn description_of(world: &mut World, broker: BrokerId, name: &str) -> Result<GroupDescription, KafkaError> {
    let Some(group) = coordinated_group(world, broker, name)? else {
        return Err(KafkaErrorKind::Refused.because("there is no such group").with_cause(ErrorCause::GroupNotFound));
    };
    if group.group_type == GroupType::Other {
        return Err(KafkaErrorKind::Unsupported.because("the client cannot describe a group of this type"));
    }
    Ok(GroupDescription {
        state: state_of(group),
        protocol: Some("range".into()),
        epoch: group.epoch,
        join_metadata_hash: group.join_metadata_hash,
        members: group.members.clone(),
        assignments_known: !group.assignments_garbled,
    })
}

/// Broker 1 coordinates any group that does not exist.
fn coordinator_of(world: &mut World, name: &str) -> Result<BrokerId, KafkaError> {
    authorize(world, name)?;
    let coordinator = world.groups.get(name).map_or(1, |group| group.coordinator);
    if world.brokers.contains(&coordinator) { Ok(coordinator) } else { Err(moved_error()) }
}
