//! Describes groups and their members, with the request that each type of group needs.

use std::cell::RefCell;
use std::hash::BuildHasher;

use bytes::Bytes;
use foldhash::fast::FixedState;
use futures_util::future::try_join4;
use kafka_protocol::messages::{
    ConsumerGroupDescribeRequest, DescribeGroupsRequest, GroupId, ShareGroupDescribeRequest,
    consumer_group_describe_response, describe_groups_response, share_group_describe_response,
};
use lagline_engine::Name;
use lagline_engine::collect::{Batch, DescribedMember, GroupDescription, ListedGroup};
use lagline_engine::model::{GroupType, KafkaError, KafkaErrorKind};

use super::limits::GROUPS_PER_REQUEST;
use crate::errors;
use crate::native::connection::Connection;
use crate::native::wire::{self, Api, StreamsGroupDescribe, to_group_id, to_name, to_optional_name};
use crate::result_order::BatchResults;

/// The listed type selects the request, because DescribeGroups reports a live group of another type as dead, with no
/// error.
pub async fn describe(connection: &Connection, groups: &[&ListedGroup]) -> Batch<GroupDescription> {
    let results = RefCell::new(BatchResults::new(groups.iter().map(|group| &group.name)));
    let describer = Describer { connection, groups, results };
    try_join4(
        describer.describe_classic_groups(),
        describer.describe_consumer_groups(),
        describer.describe_share_groups(),
        describer.describe_streams_groups(),
    )
    .await?;
    describer.set_unsupported(GroupType::Other);
    describer.results.into_inner().finish()
}

struct Describer<'a> {
    connection: &'a Connection,
    groups: &'a [&'a ListedGroup],
    results: RefCell<BatchResults<'a, GroupDescription>>,
}

impl<'a> Describer<'a> {
    async fn describe_classic_groups(&self) -> Result<(), KafkaError> {
        let request = |names: &[&str]| DescribeGroupsRequest::default().with_groups(group_ids(names));
        self.send(GroupType::Classic, request, |results, response| {
            for group in &response.groups {
                results.set(&group.group_id, classic_group(group));
            }
        })
        .await
    }

    async fn describe_consumer_groups(&self) -> Result<(), KafkaError> {
        let request = |names: &[&str]| ConsumerGroupDescribeRequest::default().with_group_ids(group_ids(names));
        self.send(GroupType::Consumer, request, |results, response| {
            for group in &response.groups {
                results.set(&group.group_id, consumer_group(group));
            }
        })
        .await
    }

    async fn describe_share_groups(&self) -> Result<(), KafkaError> {
        let request = |names: &[&str]| ShareGroupDescribeRequest::default().with_group_ids(group_ids(names));
        self.send(GroupType::Share, request, |results, response| {
            for group in &response.groups {
                results.set(&group.group_id, share_group(group));
            }
        })
        .await
    }

    async fn describe_streams_groups(&self) -> Result<(), KafkaError> {
        self.send(GroupType::Streams, StreamsGroupDescribe::new, |results, groups| {
            for group in groups {
                results.set(&group.id, errors::check(group.error_code).map(|()| group.description));
            }
        })
        .await
    }

    async fn send<R: Api>(
        &self,
        group_type: GroupType,
        build_request: impl Fn(&[&str]) -> R,
        on_response: impl Fn(&mut BatchResults<GroupDescription>, R::Response),
    ) -> Result<(), KafkaError> {
        let Ok(version) = self.connection.version::<R>() else {
            self.set_unsupported(group_type);
            return Ok(());
        };
        let names = self.names_of(group_type);
        let requests = names.chunks(GROUPS_PER_REQUEST).map(build_request);
        self.connection
            .send_all(version, requests, |_, response| on_response(&mut self.results.borrow_mut(), response))
            .await
    }

    fn set_unsupported(&self, group_type: GroupType) {
        for name in self.names_of(group_type) {
            let message = format!("groups of type {} cannot be described", group_type.as_str());
            self.results.borrow_mut().set(name, Err(KafkaErrorKind::Unsupported.because(message)));
        }
    }

    fn names_of(&self, group_type: GroupType) -> Vec<&'a str> {
        self.groups.iter().filter(|group| group.group_type == group_type).map(|group| &*group.name).collect()
    }
}

fn group_ids(names: &[&str]) -> Vec<GroupId> {
    names.iter().map(|name| to_group_id(name)).collect()
}

fn classic_group(group: &describe_groups_response::DescribedGroup) -> Result<GroupDescription, KafkaError> {
    errors::check(group.error_code)?;
    if group.group_state.as_str() == "Dead" {
        return Err(errors::group_not_found());
    }
    // Connect workers and others put their own format in an assignment.
    let uses_consumer_protocol = group.protocol_type.as_str() == "consumer";
    let mut assignments_known = true;
    let mut members = Vec::with_capacity(group.members.len());
    for member in &group.members {
        let assignment = if uses_consumer_protocol { decode_assignment(&member.member_assignment) } else { None };
        assignments_known &= assignment.is_some();
        members.push(DescribedMember {
            id: to_name(&member.member_id),
            instance_id: member.group_instance_id.as_ref().map(to_name),
            client_id: to_name(&member.client_id),
            host: to_name(&member.client_host),
            session_timeout_ms: None,
            assignment: assignment.unwrap_or_default(),
        });
    }
    Ok(GroupDescription {
        state: to_name(&group.group_state),
        protocol: to_optional_name(&group.protocol_data),
        epoch: None,
        join_metadata_hash: group
            .members
            .iter()
            .map(|member| FixedState::default().hash_one(&member.member_metadata))
            .fold(0, u64::wrapping_add),
        members,
        assignments_known,
    })
}

/// Decodes a classic member's partitions by topic. The list is empty during a rebalance, and the result is `None` if
/// the bytes are not a consumer protocol assignment.
pub fn decode_assignment(bytes: &Bytes) -> Option<Vec<(Name, Vec<i32>)>> {
    if bytes.is_empty() {
        return Some(Vec::new());
    }
    let topics = wire::decode_assignment(bytes.clone()).ok()?.assigned_partitions;
    Some(topics.into_iter().map(|topic| (to_name(&topic.topic), topic.partitions)).collect())
}

/// Converts a consumer or share group. The two responses have the same fields in different types.
macro_rules! broker_assigned_group {
    ($group:expr, $instance_id:expr) => {
        errors::check($group.error_code).map(|()| {
            let members = $group.members.iter().map(|member| {
                let topics = member.assignment.topic_partitions.iter();
                DescribedMember {
                    id: to_name(&member.member_id),
                    instance_id: $instance_id(member),
                    client_id: to_name(&member.client_id),
                    host: to_name(&member.client_host),
                    session_timeout_ms: None,
                    assignment: topics.map(|topic| (to_name(&topic.topic_name), topic.partitions.clone())).collect(),
                }
            });
            GroupDescription {
                state: to_name(&$group.group_state),
                protocol: to_optional_name(&$group.assignor_name),
                epoch: Some($group.group_epoch),
                join_metadata_hash: 0,
                members: members.collect(),
                assignments_known: true,
            }
        })
    };
}

fn consumer_group(group: &consumer_group_describe_response::DescribedGroup) -> Result<GroupDescription, KafkaError> {
    let instance_id = |member: &consumer_group_describe_response::Member| member.instance_id.as_ref().map(to_name);
    broker_assigned_group!(group, instance_id)
}

fn share_group(group: &share_group_describe_response::DescribedGroup) -> Result<GroupDescription, KafkaError> {
    broker_assigned_group!(group, |_| None)
}
