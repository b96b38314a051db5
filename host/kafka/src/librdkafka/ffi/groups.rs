//! The requests about consumer groups: ListGroups, DescribeGroups and OffsetFetch.
//!
//! Every call names its broker. Otherwise librdkafka looks up the coordinator, and if the call times out meanwhile,
//! librdkafka frees the request twice, which aborts the process.

use std::ptr::null;
use std::time::Instant;

use lagline_engine::collect::{
    DescribedMember, GroupCommits, GroupDescription, ListedGroup, ListedGroups, PartitionCommit, TopicCommits,
};
use lagline_engine::model::{GroupType, KafkaError};
use lagline_engine::{BrokerId, Name};
use rdkafka::bindings::rd_kafka_admin_op_t::{
    RD_KAFKA_ADMIN_OP_DESCRIBECONSUMERGROUPS, RD_KAFKA_ADMIN_OP_LISTCONSUMERGROUPOFFSETS,
    RD_KAFKA_ADMIN_OP_LISTCONSUMERGROUPS,
};
use rdkafka::bindings::rd_kafka_consumer_group_type_t::RD_KAFKA_CONSUMER_GROUP_TYPE_CONSUMER;
use rdkafka::bindings::*;

use super::admin_call::{AdminCall, Submission};
use super::error_codes::{NO_ERROR, check_error_object, read_code};
use super::memory::{
    Owned, borrow_string, c_string, copy_optional_string, copy_string, element_pointers, returned_array,
};
use crate::errors::timed_out;
use crate::librdkafka::context::ConsumerHandle;

pub fn list_groups(handle: &ConsumerHandle, broker: BrokerId, deadline: Instant) -> Result<ListedGroups, KafkaError> {
    let submit = |Submission { client, options, queue }| {
        // SAFETY: a submission's pointers are live.
        unsafe { rd_kafka_ListConsumerGroups(client, options, queue) }
    };
    let read = |event| {
        // SAFETY: the event is the live result of a ListConsumerGroups call, and it owns both arrays and their entries.
        unsafe {
            let result = rd_kafka_event_ListConsumerGroups_result(event);
            let groups = returned_array(|count| rd_kafka_ListConsumerGroups_result_valid(result, count));
            let errors = returned_array(|count| rd_kafka_ListConsumerGroups_result_errors(result, count));
            Ok(ListedGroups {
                groups: groups.iter().map(|&group| read_listed_group(group)).collect(),
                partial_error: errors.iter().find_map(|&error| check_error_object(error).err()),
            })
        }
    };
    let operation = RD_KAFKA_ADMIN_OP_LISTCONSUMERGROUPS;
    AdminCall { handle, operation, broker: Some(broker), deadline }.send_one(submit, read)
}

/// Sends one request for each group.
pub fn describe_groups(
    handle: &ConsumerHandle,
    coordinator: BrokerId,
    groups: &[Name],
    deadline: Instant,
) -> Vec<Result<GroupDescription, KafkaError>> {
    let submit = |group: &Name, Submission { client, options, queue }| {
        let group = c_string(group);
        // SAFETY: a submission's pointers are live, and the one group id outlives the call, which copies it.
        unsafe { rd_kafka_DescribeConsumerGroups(client, [group.as_ptr()].as_mut_ptr(), 1, options, queue) }
    };
    let read = |event| {
        // SAFETY: the event is the live result of a DescribeConsumerGroups call, and it owns the descriptions.
        unsafe {
            let result = rd_kafka_event_DescribeConsumerGroups_result(event);
            let groups = returned_array(|count| rd_kafka_DescribeConsumerGroups_result_groups(result, count));
            read_description(*groups.first().ok_or_else(timed_out)?)
        }
    };
    let operation = RD_KAFKA_ADMIN_OP_DESCRIBECONSUMERGROUPS;
    AdminCall { handle, operation, broker: Some(coordinator), deadline }.send_each(groups, submit, read)
}

/// Sends one request for each group.
pub fn fetch_commits(
    handle: &ConsumerHandle,
    coordinator: BrokerId,
    groups: &[Name],
    deadline: Instant,
) -> Vec<Result<GroupCommits, KafkaError>> {
    let submit = |group: &Name, Submission { client, options, queue }| {
        let group = c_string(group);
        let all_partitions = null();
        // SAFETY: a submission's pointers are live. The request copies the group id, and is ours to destroy. The call
        // copies the one request.
        unsafe {
            let request = rd_kafka_ListConsumerGroupOffsets_new(group.as_ptr(), all_partitions);
            let request = Owned::new(request, rd_kafka_ListConsumerGroupOffsets_destroy);
            rd_kafka_ListConsumerGroupOffsets(client, [request.as_ptr()].as_mut_ptr(), 1, options, queue);
        }
    };
    let read = |event| {
        // SAFETY: the event is the live result of a ListConsumerGroupOffsets call, and it owns the group results.
        unsafe {
            let result = rd_kafka_event_ListConsumerGroupOffsets_result(event);
            let groups = returned_array(|count| rd_kafka_ListConsumerGroupOffsets_result_groups(result, count));
            read_commits(*groups.first().ok_or_else(timed_out)?)
        }
    };
    let operation = RD_KAFKA_ADMIN_OP_LISTCONSUMERGROUPOFFSETS;
    AdminCall { handle, operation, broker: Some(coordinator), deadline }.send_each(groups, submit, read)
}

/// # Safety
///
/// `group` belongs to a live event, and is not null.
unsafe fn read_listed_group(group: *const rd_kafka_ConsumerGroupListing_t) -> ListedGroup {
    // SAFETY: the listing is live and owns its group id, and state names are static. librdkafka maps a type or a state
    // that it does not know to `UNKNOWN`, so both are valid values of their enums.
    unsafe {
        let is_consumer = rd_kafka_ConsumerGroupListing_type(group) == RD_KAFKA_CONSUMER_GROUP_TYPE_CONSUMER;
        let is_simple = rd_kafka_ConsumerGroupListing_is_simple_consumer_group(group) != 0;
        ListedGroup {
            name: copy_string(rd_kafka_ConsumerGroupListing_group_id(group)),
            group_type: if is_consumer { GroupType::Consumer } else { GroupType::Classic },
            state: copy_optional_string(rd_kafka_consumer_group_state_name(rd_kafka_ConsumerGroupListing_state(group))),
            protocol_type: if is_simple { None } else { Some("consumer".into()) },
        }
    }
}

/// # Safety
///
/// `group` belongs to a live event, and is not null.
unsafe fn read_description(group: *const rd_kafka_ConsumerGroupDescription_t) -> Result<GroupDescription, KafkaError> {
    // SAFETY: the description is live, and owns its error, its assignor's name and a member for each index below the
    // count. librdkafka maps a state that it does not know to `UNKNOWN`, so it is a valid value of its enum.
    unsafe {
        check_error_object(rd_kafka_ConsumerGroupDescription_error(group))?;
        let member_count = rd_kafka_ConsumerGroupDescription_member_count(group);
        let members =
            (0..member_count).map(|index| read_member(rd_kafka_ConsumerGroupDescription_member(group, index)));
        let assignor = copy_optional_string(rd_kafka_ConsumerGroupDescription_partition_assignor(group));
        Ok(GroupDescription {
            state: copy_string(rd_kafka_consumer_group_state_name(rd_kafka_ConsumerGroupDescription_state(group))),
            protocol: assignor.filter(|name| !name.is_empty()),
            epoch: None,
            join_metadata_hash: 0,
            members: members.collect(),
            assignments_known: true,
        })
    }
}

/// # Safety
///
/// `member` belongs to a live event, and is not null.
unsafe fn read_member(member: *const rd_kafka_MemberDescription_t) -> DescribedMember {
    // SAFETY: the member is live, and owns its strings and its assignment, which is checked for null.
    unsafe {
        let assignment = rd_kafka_MemberDescription_assignment(member);
        let partitions = if assignment.is_null() { null() } else { rd_kafka_MemberAssignment_partitions(assignment) };
        DescribedMember {
            id: copy_string(rd_kafka_MemberDescription_consumer_id(member)),
            instance_id: copy_optional_string(rd_kafka_MemberDescription_group_instance_id(member)),
            client_id: copy_string(rd_kafka_MemberDescription_client_id(member)),
            host: copy_string(rd_kafka_MemberDescription_host(member)),
            session_timeout_ms: None,
            assignment: read_by_topic(partitions, |partition, _| partition),
        }
    }
}

/// # Safety
///
/// `group` belongs to a live event, and is not null.
unsafe fn read_commits(group: *const rd_kafka_group_result_t) -> Result<GroupCommits, KafkaError> {
    // SAFETY: the group result is live, and owns its error and its partition list.
    let topics = unsafe {
        check_error_object(rd_kafka_group_result_error(group))?;
        read_by_topic(rd_kafka_group_result_partitions(group), PartitionCommit::new)
    };
    Ok(topics.into_iter().map(|(topic, partitions)| TopicCommits::new(topic, partitions)).collect())
}

/// Groups each run of partitions that have the same topic. `convert` gets a partition's number, and its offset unless
/// the partition has an error.
///
/// # Safety
///
/// `list` is null, or it belongs to a live event.
unsafe fn read_by_topic<T>(
    list: *const rd_kafka_topic_partition_list_t,
    convert: impl Fn(i32, Option<i64>) -> T,
) -> Vec<(Name, Vec<T>)> {
    if list.is_null() {
        return Vec::new();
    }
    let mut topics = Vec::new();
    // SAFETY: the list is live and not null. It owns `cnt` elements, and each of them owns its topic name.
    unsafe {
        let elements = Vec::from_iter(element_pointers((*list).elems, (*list).cnt));
        for run in elements.chunk_by(|&left, &right| borrow_string((*left).topic) == borrow_string((*right).topic)) {
            let partitions = run.iter().map(|&element| {
                let has_error = read_code(&raw const (*element).err) != NO_ERROR;
                convert((*element).partition, if has_error { None } else { Some((*element).offset) })
            });
            topics.push((copy_string((*run[0]).topic), partitions.collect()));
        }
    }
    topics
}
