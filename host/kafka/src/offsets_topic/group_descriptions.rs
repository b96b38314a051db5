//! Makes and completes group descriptions from the group records in the offsets topic.

use foldhash::HashMap;
use lagline_engine::Name;
use lagline_engine::collect::{DescribedMember, GroupDescription, ListedGroup};
use lagline_engine::model::{GroupType, TopicId};
use lagline_formats::offsets_topic::{ClassicGroup, Group, Member};

use crate::native::decode_assignment;

/// Partition numbers by topic.
type Assignment = Vec<(Name, Vec<i32>)>;

/// A substitute for a description that the coordinator did not give. Returns `None` if the records cannot be trusted to
/// show the group's current members.
pub fn describe_from_records(
    listed: &ListedGroup,
    group: &Group,
    topic_names: &HashMap<TopicId, Name>,
) -> Option<GroupDescription> {
    let state = listed.state.clone()?;
    match listed.group_type {
        // Kafka writes a classic group's record only when a rebalance ends.
        GroupType::Classic if &*state == "Stable" => Some(describe_classic_group(state, group.classic.as_ref()?)),
        GroupType::Consumer if group.epoch.is_some() => Some(describe_consumer_group(state, group, topic_names)),
        _ => None,
    }
}

/// A coordinator's description has no session timeouts and no generation of a classic group, but the records do.
pub fn add_recorded_fields(description: &mut GroupDescription, group: &Group) {
    let mut timeouts = HashMap::default();
    if let Some(classic) = &group.classic {
        description.epoch = description.epoch.or(Some(classic.generation));
        for recorded in &classic.members {
            timeouts.insert(&recorded.id, recorded.member.session_timeout_ms);
        }
    }
    for (id, member) in &group.members {
        timeouts.insert(id, member.session_timeout_ms);
    }
    for member in &mut description.members {
        member.session_timeout_ms = timeouts.get(&member.id).copied().flatten();
    }
}

fn describe_classic_group(state: Name, group: &ClassicGroup) -> GroupDescription {
    let protocol = group.protocol.clone();
    let mut description = GroupDescription {
        state,
        protocol,
        epoch: Some(group.generation),
        assignments_known: true,
        ..Default::default()
    };
    let is_consumer = &*group.protocol_type == "consumer";
    for recorded in &group.members {
        let assignment = if is_consumer { decode_assignment(&recorded.assignment.to_vec().into()) } else { None };
        add_member(&mut description, &recorded.id, &recorded.member, assignment);
    }
    description
}

fn describe_consumer_group(state: Name, group: &Group, topic_names: &HashMap<TopicId, Name>) -> GroupDescription {
    let mut description = GroupDescription { state, epoch: group.epoch, assignments_known: true, ..Default::default() };
    for (id, member) in &group.members {
        let assignment = group.assignments.get(id).and_then(|by_id| with_topic_names(by_id, topic_names));
        add_member(&mut description, id, member, assignment);
    }
    description
}

/// Returns `None` if any topic id is unknown.
fn with_topic_names(by_id: &[(TopicId, Vec<i32>)], topic_names: &HashMap<TopicId, Name>) -> Option<Assignment> {
    by_id.iter().map(|(id, partitions)| Some((topic_names.get(id)?.clone(), partitions.clone()))).collect()
}

fn add_member(description: &mut GroupDescription, id: &Name, member: &Member, assignment: Option<Assignment>) {
    let Member { instance_id, client_id, host, session_timeout_ms } = member.clone();
    description.assignments_known &= assignment.is_some();
    description.members.push(DescribedMember {
        id: id.clone(),
        instance_id,
        client_id,
        host,
        session_timeout_ms,
        assignment: assignment.unwrap_or_default(),
    });
}
