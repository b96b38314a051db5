//! DescribeGroups for classic groups, ConsumerGroupDescribe for KIP-848 ones.

use kafka_protocol::messages::{
    ConsumerGroupDescribeRequest, DescribeGroupsRequest, GroupId, consumer_group_describe_response,
    describe_groups_response,
};
use lagline_engine::cluster::{Batch, DescribedMember, Description, GroupKind, ListedGroup};
use lagline_engine::{Fault, FaultKind, Name};

use super::answers::Answers;
use super::connection::Connection;
use super::{GROUPS_PER_REQUEST, errors, group_id, name, wire};

/// The call is chosen by the listed type: DescribeGroups calls any other live group dead, with no error.
pub async fn read(connection: &mut Connection, groups: &[&ListedGroup]) -> Batch<Description> {
    let mut answers = Answers::new(groups.iter().map(|group| &group.name));

    let requests = batches(groups, GroupKind::Classic).map(|ids| DescribeGroupsRequest::default().with_groups(ids));
    let version = connection.version::<DescribeGroupsRequest>()?;
    let exchange = connection.exchange(version, requests, |_, response| {
        response.groups.iter().for_each(|group| answers.set(&group.group_id, classic(group)));
    });
    exchange.await?;

    let version = connection.version::<ConsumerGroupDescribeRequest>().ok();
    if let Some(version) = version {
        let requests =
            batches(groups, GroupKind::Consumer).map(|ids| ConsumerGroupDescribeRequest::default().with_group_ids(ids));
        let exchange = connection.exchange(version, requests, |_, response| {
            response.groups.iter().for_each(|group| answers.set(&group.group_id, consumer(group)));
        });
        exchange.await?;
    }

    let described = |kind| kind == GroupKind::Classic || (kind == GroupKind::Consumer && version.is_some());
    for group in groups.iter().filter(|group| !described(group.kind)) {
        let reason = format!("groups of type {} cannot be described", group.kind.as_str());
        answers.set(&group.name, Err(FaultKind::Unsupported.because(reason)));
    }
    answers.finish()
}

fn batches(groups: &[&ListedGroup], kind: GroupKind) -> impl Iterator<Item = Vec<GroupId>> {
    let mut ids = groups.iter().filter(move |group| group.kind == kind).map(|group| group_id(&group.name)).peekable();
    std::iter::from_fn(move || ids.peek().is_some().then(|| ids.by_ref().take(GROUPS_PER_REQUEST).collect()))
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
            assignment: assignment.unwrap_or_default(),
        }
    });
    Ok(Description { state: name(&group.group_state), members: members.collect(), assignments_known })
}

/// Empty during a rebalance, and `None` when a client wrote something else there.
fn assignment(bytes: &bytes::Bytes) -> Option<Vec<(Name, Vec<i32>)>> {
    let topics =
        if bytes.is_empty() { Vec::new() } else { wire::decode_assignment(bytes.clone()).ok()?.assigned_partitions };
    Some(topics.into_iter().map(|topic| (name(&topic.topic), topic.partitions)).collect())
}

fn consumer(group: &consumer_group_describe_response::DescribedGroup) -> Result<Description, Fault> {
    errors::check(group.error_code)?;
    let members = group.members.iter().map(|member| {
        let topics = member.assignment.topic_partitions.iter();
        DescribedMember {
            id: name(&member.member_id),
            instance_id: member.instance_id.as_ref().map(name),
            client_id: name(&member.client_id),
            host: name(&member.client_host),
            assignment: topics.map(|topic| (name(&topic.topic_name), topic.partitions.clone())).collect(),
        }
    });
    Ok(Description { state: name(&group.group_state), members: members.collect(), assignments_known: true })
}
