//! A client whose commits come from the follower's table. They are copied in phase 2, so phase 3 reads later ends.

use std::cell::RefCell;
use std::time::{Duration, Instant};

use foldhash::HashMap;
use lagline_engine::cluster::{
    Batch, Cluster, Commits, DescribedMember, Description, GroupKind, Layout, ListedGroup, Listing, Mark, PartitionRef,
    TopicId,
};
use lagline_engine::offsets_topic::NAME;
use lagline_engine::{BrokerId, Fault, FaultKind, Name, Resource};
use lagline_formats::offsets::{ClassicGroup, Group, Member, partition_for};

use super::Follower;
use crate::{Client, native};

/// Without a follower it is its client.
pub struct FollowingClient {
    client: Client,
    follower: Option<Follower>,
    /// From the last layout. KIP-848 groups' records name topics by id.
    topic_names: RefCell<HashMap<TopicId, Name>>,
}

impl FollowingClient {
    pub fn new(client: Client, follower: Option<Follower>) -> Self {
        Self { client, follower, topic_names: RefCell::default() }
    }

    /// `None` while the table is not in use. A group that it lacks has no record.
    fn look_up<T>(
        &self,
        groups: &[&ListedGroup],
        mut read: impl FnMut(usize, &Group) -> T,
    ) -> Option<Vec<Result<T, Fault>>> {
        let follower = self.follower.as_ref()?;
        let (state, now, none) = (follower.state(), Instant::now(), Group::default());
        let behind = FaultKind::Refused.because(format!(
            "lagline is more than --offsets.max-delay behind on {NAME}, as when a transaction stays open there"
        ));
        let answer = |(at, group): (usize, &&ListedGroup)| {
            let partition = partition_for(&group.name, state.positions.len());
            let current = partition.filter(|&it| state.positions[it].is_current(now, follower.0.max_delay));
            Ok(read(at, state.table.group(current.ok_or_else(|| behind.clone())?, &group.name).unwrap_or(&none)))
        };
        state.progress.in_use.then(|| groups.iter().enumerate().map(answer).collect())
    }

    /// Stands in for a description that the coordinator did not give.
    fn recorded(&self, listed: &ListedGroup, group: &Group) -> Option<Description> {
        let state = listed.state.clone()?;
        match listed.kind {
            // It is written only when a rebalance ends.
            GroupKind::Classic if &*state == "Stable" => {
                Some(Description { state, ..classic(group.classic.as_ref()?) })
            }
            GroupKind::Consumer if group.epoch.is_some() => {
                Some(Description { state, ..consumer(group, &self.topic_names.borrow()) })
            }
            _ => None,
        }
    }
}

fn described(
    id: &Name,
    member: &Member,
    assignment: Option<Vec<(Name, Vec<i32>)>>,
    all_known: &mut bool,
) -> DescribedMember {
    let Member { instance_id, client_id, host, session_timeout_ms } = member.clone();
    *all_known &= assignment.is_some();
    DescribedMember {
        id: id.clone(),
        instance_id,
        client_id,
        host,
        session_timeout_ms,
        assignment: assignment.unwrap_or_default(),
    }
}

fn classic(group: &ClassicGroup) -> Description {
    let mut assignments_known = true;
    let members = group.members.iter().map(|it| {
        let assignment =
            (&*group.protocol_type == "consumer").then(|| native::assignment(&it.assignment.to_vec().into()));
        described(&it.id, &it.member, assignment.flatten(), &mut assignments_known)
    });
    Description {
        members: members.collect(),
        protocol: group.protocol.clone(),
        assignments_known,
        ..Description::default()
    }
}

fn consumer(group: &Group, topic_names: &HashMap<TopicId, Name>) -> Description {
    let mut assignments_known = true;
    let members = group.members.iter().map(|(id, member)| {
        let assignment = group.assignments.get(id).and_then(|topics| {
            topics.iter().map(|(topic, numbers)| Some((topic_names.get(topic)?.clone(), numbers.clone()))).collect()
        });
        described(id, member, assignment, &mut assignments_known)
    });
    Description { members: members.collect(), epoch: group.epoch, assignments_known, ..Description::default() }
}

fn add_session_timeouts(description: &mut Description, group: &Group) {
    let classic = group.classic.iter().flat_map(|it| &it.members).map(|it| (&it.id, &it.member));
    let members: HashMap<_, _> = classic.chain(&group.members).collect();
    for member in &mut description.members {
        member.session_timeout_ms = members.get(&member.id).and_then(|it| it.session_timeout_ms);
    }
}

impl Cluster for FollowingClient {
    async fn layout(&self, within: Duration, in_all: Duration) -> Result<Layout, Fault> {
        let layout = self.client.layout(within, in_all).await?;
        if let Some(follower) = &self.follower {
            if follower.state().withholds {
                return Err(FaultKind::Refused.because(format!("lagline has yet to catch up with {NAME}")));
            }
            self.topic_names.replace(layout.topics.iter().map(|topic| (topic.id, topic.name.clone())).collect());
        }
        Ok(layout)
    }

    async fn commits(&self, broker: BrokerId, asked: &[&ListedGroup], within: Duration) -> Batch<Commits> {
        match self.look_up(asked, |_, group| group.commits()) {
            Some(answers) => Ok(answers),
            None => self.client.commits(broker, asked, within).await,
        }
    }

    async fn describe_groups(&self, broker: BrokerId, asked: &[&ListedGroup], within: Duration) -> Batch<Description> {
        let answers = self.client.describe_groups(broker, asked, within).await;
        let mut answers = answers.unwrap_or_else(|fault| vec![Err(fault); asked.len()]);
        self.look_up(asked, |at, group| match answers.get_mut(at) {
            Some(Ok(description)) => add_session_timeouts(description, group),
            // The cycle must see a denial, or it would cause another each time.
            Some(Err(error)) if error.kind == FaultKind::Denied(Resource::Group) => {}
            Some(failed) => self.recorded(asked[at], group).into_iter().for_each(|it| *failed = Ok(it)),
            None => {}
        });
        Ok(answers)
    }

    async fn offsets(
        &self,
        leader: BrokerId,
        marks: &[Mark],
        asked: &[PartitionRef<'_>],
        within: Duration,
    ) -> Batch<u64> {
        self.client.offsets(leader, marks, asked, within).await
    }

    async fn list_groups(&self, broker: BrokerId, within: Duration) -> Result<Listing, Fault> {
        self.client.list_groups(broker, within).await
    }

    async fn share_offsets(&self, broker: BrokerId, asked: &[&ListedGroup], within: Duration) -> Batch<Commits> {
        self.client.share_offsets(broker, asked, within).await
    }

    async fn coordinators(&self, broker: BrokerId, asked: &[Name], within: Duration) -> Batch<BrokerId> {
        self.client.coordinators(broker, asked, within).await
    }
}
