//! Describes each type of group with its own call.

use kafka_protocol::messages::{
    ConsumerGroupDescribeRequest, DescribeGroupsRequest, GroupId, ShareGroupDescribeRequest,
    consumer_group_describe_response, describe_groups_response, share_group_describe_response,
};
use lagline_engine::cluster::{Batch, DescribedMember, Description, GroupKind, ListedGroup};
use lagline_engine::{Fault, FaultKind, Name};

use super::connection::Connection;
use super::wire::{Call, StreamsGroupDescribe};
use super::{GROUPS_PER_REQUEST, errors, group_id, name, name_if_any, wire};
use crate::answers::Answers;

/// The call is chosen by the listed type: DescribeGroups calls any other live group dead, with no error.
pub async fn read(connection: &mut Connection, groups: &[&ListedGroup]) -> Batch<Description> {
    let mut it = Describing { connection, groups, answers: Answers::new(groups.iter().map(|group| &group.name)) };
    let ids = |names: &[&str]| names.iter().map(|name| group_id(name)).collect::<Vec<GroupId>>();

    let request = |names: &[&str]| DescribeGroupsRequest::default().with_groups(ids(names));
    it.ask(GroupKind::Classic, request, |answers, answer| {
        answer.groups.iter().for_each(|group| answers.set(&group.group_id, classic(group)));
    })
    .await?;

    let request = |names: &[&str]| ConsumerGroupDescribeRequest::default().with_group_ids(ids(names));
    it.ask(GroupKind::Consumer, request, |answers, answer| {
        answer.groups.iter().for_each(|group| answers.set(&group.group_id, consumer(group)));
    })
    .await?;

    let request = |names: &[&str]| ShareGroupDescribeRequest::default().with_group_ids(ids(names));
    it.ask(GroupKind::Share, request, |answers, answer| {
        answer.groups.iter().for_each(|group| answers.set(&group.group_id, share(group)));
    })
    .await?;

    it.ask(GroupKind::Streams, StreamsGroupDescribe::new, |answers, groups| {
        groups.into_iter().for_each(|it| answers.set(&it.id, errors::check(it.error_code).map(|()| it.description)));
    })
    .await?;

    it.give_up(GroupKind::Other);
    it.answers.finish()
}

struct Describing<'a> {
    connection: &'a mut Connection,
    groups: &'a [&'a ListedGroup],
    answers: Answers<'a, Description>,
}

impl<'a> Describing<'a> {
    fn names(&self, kind: GroupKind) -> Vec<&'a str> {
        self.groups.iter().filter(|group| group.kind == kind).map(|group| &*group.name).collect()
    }

    async fn ask<R: Call>(
        &mut self,
        kind: GroupKind,
        request: impl Fn(&[&str]) -> R,
        take: impl Fn(&mut Answers<Description>, R::Answer),
    ) -> Result<(), Fault> {
        let Ok(version) = self.connection.version::<R>() else {
            self.give_up(kind);
            return Ok(());
        };
        let names = self.names(kind);
        let requests = names.chunks(GROUPS_PER_REQUEST).map(request);
        self.connection.exchange(version, requests, |_, answer| take(&mut self.answers, answer)).await
    }

    fn give_up(&mut self, kind: GroupKind) {
        for name in self.names(kind) {
            let reason = format!("groups of type {} cannot be described", kind.as_str());
            self.answers.set(name, Err(FaultKind::Unsupported.because(reason)));
        }
    }
}

fn classic(group: &describe_groups_response::DescribedGroup) -> Result<Description, Fault> {
    errors::check(group.error_code)?;
    if group.group_state.as_str() == "Dead" {
        return Err(errors::group_has_changed());
    }
    // Connect workers and others put bytes of their own in an assignment.
    let speaks_consumer_protocol = group.protocol_type.as_str() == "consumer";
    let mut assignments_known = true;
    let members = group.members.iter().map(|member| {
        let assignment = speaks_consumer_protocol.then(|| assignment(&member.member_assignment)).flatten();
        assignments_known &= assignment.is_some();
        DescribedMember {
            id: name(&member.member_id),
            instance_id: member.group_instance_id.as_ref().map(name),
            client_id: name(&member.client_id),
            host: name(&member.client_host),
            session_timeout_ms: None,
            assignment: assignment.unwrap_or_default(),
        }
    });
    let (state, protocol, members) = (name(&group.group_state), name_if_any(&group.protocol_data), members.collect());
    Ok(Description { state, protocol, epoch: None, members, assignments_known })
}

/// Empty during a rebalance, and `None` when a client wrote something else there.
pub fn assignment(bytes: &bytes::Bytes) -> Option<Vec<(Name, Vec<i32>)>> {
    let topics =
        if bytes.is_empty() { Vec::new() } else { wire::decode_assignment(bytes.clone()).ok()?.assigned_partitions };
    Some(topics.into_iter().map(|topic| (name(&topic.topic), topic.partitions)).collect())
}

/// The two answers have the same fields in different types.
macro_rules! assigned_by_broker {
    ($group:expr, $instance_id:expr) => {
        errors::check($group.error_code).map(|()| {
            let members = $group.members.iter().map(|member| {
                let topics = member.assignment.topic_partitions.iter();
                DescribedMember {
                    id: name(&member.member_id),
                    instance_id: $instance_id(member),
                    client_id: name(&member.client_id),
                    host: name(&member.client_host),
                    session_timeout_ms: None,
                    assignment: topics.map(|topic| (name(&topic.topic_name), topic.partitions.clone())).collect(),
                }
            });
            Description {
                state: name(&$group.group_state),
                protocol: name_if_any(&$group.assignor_name),
                epoch: Some($group.assignment_epoch),
                members: members.collect(),
                assignments_known: true,
            }
        })
    };
}

fn consumer(group: &consumer_group_describe_response::DescribedGroup) -> Result<Description, Fault> {
    assigned_by_broker!(group, |it: &consumer_group_describe_response::Member| it.instance_id.as_ref().map(name))
}

fn share(group: &share_group_describe_response::DescribedGroup) -> Result<Description, Fault> {
    assigned_by_broker!(group, |_| None)
}
