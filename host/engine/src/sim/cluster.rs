//! The simulated cluster's answers to the cycle.

use std::time::Duration;

use super::{Log, Question, Sim, SimGroup, World, moved};
use crate::cluster::*;
use crate::{BrokerId, Fault, FaultKind, Name, Resource};

fn state_of(group: &SimGroup) -> Name {
    group.state.unwrap_or(if group.members.is_empty() { "Empty" } else { "Stable" }).into()
}

pub(super) fn layout_of(id: BrokerId) -> BrokerLayout {
    BrokerLayout { id, address: format!("broker-{id}:9092").into(), rack: None }
}

fn authorize(world: &mut World, group: &str) -> Result<(), Fault> {
    if world.groups.get(group).is_some_and(|group| group.denied) {
        world.denials += 1;
        return Err(FaultKind::Denied(Resource::Group).because("no ACL"));
    }
    Ok(())
}

fn commits_at(world: &mut World, broker: BrokerId, groups: &[&ListedGroup]) -> Batch<Commits> {
    let answer = |asked: &&ListedGroup| {
        authorize(world, &asked.name)?;
        let group = world.groups.get(&*asked.name).filter(|it| it.coordinator == broker).ok_or_else(moved)?;
        let commits = group.commits.iter().map(|((topic, number), &offset)| {
            let note = CommitNote { share_lag: group.lags.get(number).copied(), history: None };
            TopicCommits::with_notes(topic.as_str().into(), [(PartitionCommit::new(*number, Some(offset)), note)])
        });
        Ok(commits.collect())
    };
    Ok(groups.iter().map(answer).collect())
}

impl Cluster for Sim {
    async fn layout(&self, within: Duration, _: Duration) -> Result<Layout, Fault> {
        let world = self.receive(Question::Layout, None, within)?;
        let partition = |(number, log): (i32, &Log)| PartitionLayout {
            number,
            leader: log.leader.map(|broker| Leader { broker, epoch: 0, preferred: true }),
            replicas: 1,
            in_sync: log.leader.is_some().into(),
        };
        let topics = world.topics.iter().map(|(name, (id, logs))| TopicLayout {
            name: name.as_str().into(),
            id: *id,
            internal: name.starts_with("__"),
            partitions: (0..).zip(logs).map(partition).collect(),
        });
        Ok(Layout {
            cluster_id: Some(world.cluster_id.as_str().into()),
            brokers: world.brokers.iter().copied().map(layout_of).collect(),
            topics: topics.collect(),
        })
    }

    async fn offsets(
        &self,
        leader: BrokerId,
        marks: &[Mark],
        asked: &[PartitionRef<'_>],
        within: Duration,
    ) -> Batch<u64> {
        let question = if marks.contains(&Mark::Start) { Question::Offsets(leader) } else { Question::Refresh(leader) };
        let world = self.receive(question, Some(leader), within)?;
        let answer = |mark: Mark, asked: &PartitionRef<'_>| {
            let log = world.topics.get(asked.topic).and_then(|(_, logs)| logs.get(asked.number as usize));
            let log = log.filter(|log| log.leader == Some(leader)).ok_or_else(moved)?;
            Ok(match mark {
                Mark::Start => log.start,
                Mark::Stable => log.open_transaction_at.unwrap_or(log.end),
                Mark::End => log.end,
            })
        };
        Ok(marks.iter().flat_map(|&mark| asked.iter().map(move |asked| answer(mark, asked))).collect())
    }

    async fn list_groups(&self, broker: BrokerId, within: Duration) -> Result<Listing, Fault> {
        let world = self.receive(Question::List(broker), Some(broker), within)?;
        if world.loading.contains(&broker) {
            return Ok(Listing { groups: Vec::new(), partial: Some(FaultKind::Moved.because("loading")) });
        }
        let here = world.groups.iter().filter(|(_, it)| it.coordinator == broker || it.also_listed_by == Some(broker));
        let groups = here.map(|(name, it)| ListedGroup {
            name: name.as_str().into(),
            kind: it.kind,
            state: Some(state_of(it)),
            protocol_type: Some("consumer".into()),
        });
        Ok(Listing { groups: groups.collect(), partial: None })
    }

    async fn commits(&self, broker: BrokerId, groups: &[&ListedGroup], within: Duration) -> Batch<Commits> {
        commits_at(&mut *self.receive(Question::Commits(broker), Some(broker), within)?, broker, groups)
    }

    async fn share_offsets(&self, broker: BrokerId, groups: &[&ListedGroup], within: Duration) -> Batch<Commits> {
        let mut world = self.receive(Question::ShareOffsets(broker), Some(broker), within)?;
        if world.lacks_share_lag {
            Err(FaultKind::Unsupported.because("too old"))
        } else {
            commits_at(&mut world, broker, groups)
        }
    }

    async fn describe_groups(&self, broker: BrokerId, groups: &[&ListedGroup], within: Duration) -> Batch<Description> {
        let mut world = self.receive(Question::Describe(broker), Some(broker), within)?;
        let answer = |asked: &&ListedGroup| {
            authorize(&mut world, &asked.name)?;
            let group = world.groups.get(&*asked.name).filter(|it| it.coordinator == broker).ok_or_else(moved)?;
            match group.kind {
                GroupKind::Other => Err(FaultKind::Unsupported.because("not described")),
                _ => Ok(Description {
                    state: state_of(group),
                    protocol: Some("range".into()),
                    epoch: None,
                    members: group.members.clone(),
                    assignments_known: !group.assignments_garbled,
                }),
            }
        };
        Ok(groups.iter().map(answer).collect())
    }

    async fn coordinators(&self, broker: BrokerId, groups: &[Name], within: Duration) -> Batch<BrokerId> {
        let mut world = self.receive(Question::LookUp(broker), Some(broker), within)?;
        let coordinator = |name: &Name| {
            authorize(&mut world, name)?;
            let coordinator = world.groups.get(&**name).map_or(1, |group| group.coordinator);
            if world.brokers.contains(&coordinator) { Ok(coordinator) } else { Err(moved()) }
        };
        Ok(groups.iter().map(coordinator).collect())
    }
}
