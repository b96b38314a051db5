//! Listing and describing groups, and their commits.
//!
//! Every call names its broker. Left to itself librdkafka looks up the coordinator, and if the call times out meanwhile
//! it frees the request twice, which aborts the process.

use std::ptr::null;
use std::time::Instant;

use lagline_engine::cluster::{
    Commits, DescribedMember, Description, GroupKind, ListedGroup, Listing, PartitionCommit, TopicCommits,
};
use lagline_engine::{BrokerId, Fault, Name};
use rdkafka::bindings::rd_kafka_admin_op_t::*;
use rdkafka::bindings::*;

use super::{Guard, Handle, c_name, c_text, call_each, check_error, code_in, counted, items, name, no_answer, text};

pub fn list_groups(handle: &Handle, broker: BrokerId, deadline: Instant) -> Result<Listing, Fault> {
    let submit =
        |_: &(), client, options: *mut _, queue| unsafe { rd_kafka_ListConsumerGroups(client, options, queue) };
    let read = |event| unsafe {
        let result = rd_kafka_event_ListConsumerGroups_result(event);
        let groups = counted(|count| rd_kafka_ListConsumerGroups_result_valid(result, count)).iter().map(|&group| {
            let is_consumer = rd_kafka_ConsumerGroupListing_type(group)
                == rd_kafka_consumer_group_type_t::RD_KAFKA_CONSUMER_GROUP_TYPE_CONSUMER;
            ListedGroup {
                name: name(rd_kafka_ConsumerGroupListing_group_id(group)),
                kind: if is_consumer { GroupKind::Consumer } else { GroupKind::Classic },
                state: text(rd_kafka_consumer_group_state_name(rd_kafka_ConsumerGroupListing_state(group))),
                protocol_type: (rd_kafka_ConsumerGroupListing_is_simple_consumer_group(group) == 0)
                    .then(|| "consumer".into()),
            }
        });
        let errors = counted(|count| rd_kafka_ListConsumerGroups_result_errors(result, count));
        Ok(Listing { groups: groups.collect(), partial: errors.iter().find_map(|&error| check_error(error).err()) })
    };
    call_each(handle, (RD_KAFKA_ADMIN_OP_LISTCONSUMERGROUPS, Some(broker), deadline), &[()], submit, read).remove(0)
}

pub fn describe_groups(
    handle: &Handle,
    broker: BrokerId,
    groups: &[Name],
    deadline: Instant,
) -> Vec<Result<Description, Fault>> {
    let submit = |group: &Name, client, options: *mut _, queue| unsafe {
        rd_kafka_DescribeConsumerGroups(client, [c_name(group).as_ptr()].as_mut_ptr(), 1, options, queue);
    };
    let read = |event| unsafe {
        let result = rd_kafka_event_DescribeConsumerGroups_result(event);
        let groups = counted(|count| rd_kafka_DescribeConsumerGroups_result_groups(result, count));
        let &group = groups.first().ok_or_else(no_answer)?;
        check_error(rd_kafka_ConsumerGroupDescription_error(group))?;
        let members = (0..rd_kafka_ConsumerGroupDescription_member_count(group))
            .map(|at| member(rd_kafka_ConsumerGroupDescription_member(group, at)));
        let state = name(rd_kafka_consumer_group_state_name(rd_kafka_ConsumerGroupDescription_state(group)));
        let protocol = text(rd_kafka_ConsumerGroupDescription_partition_assignor(group)).filter(|it| !it.is_empty());
        Ok(Description { state, protocol, epoch: None, members: members.collect(), assignments_known: true })
    };
    call_each(handle, (RD_KAFKA_ADMIN_OP_DESCRIBECONSUMERGROUPS, Some(broker), deadline), groups, submit, read)
}

unsafe fn member(member: *const rd_kafka_MemberDescription_t) -> DescribedMember {
    unsafe {
        let assigned = rd_kafka_MemberDescription_assignment(member);
        let assigned = if assigned.is_null() { null() } else { rd_kafka_MemberAssignment_partitions(assigned) };
        DescribedMember {
            id: name(rd_kafka_MemberDescription_consumer_id(member)),
            instance_id: text(rd_kafka_MemberDescription_group_instance_id(member)),
            client_id: name(rd_kafka_MemberDescription_client_id(member)),
            host: name(rd_kafka_MemberDescription_host(member)),
            session_timeout_ms: None,
            assignment: by_topic(assigned, |it| it.partition),
        }
    }
}

pub fn commits(handle: &Handle, broker: BrokerId, groups: &[Name], deadline: Instant) -> Vec<Result<Commits, Fault>> {
    let submit = |group: &Name, client, options: *mut _, queue| unsafe {
        let all_topics = rd_kafka_ListConsumerGroupOffsets_new(c_name(group).as_ptr(), null());
        let request = Guard(all_topics, rd_kafka_ListConsumerGroupOffsets_destroy);
        rd_kafka_ListConsumerGroupOffsets(client, [request.0].as_mut_ptr(), 1, options, queue);
    };
    let read = |event| unsafe {
        let result = rd_kafka_event_ListConsumerGroupOffsets_result(event);
        let groups = counted(|count| rd_kafka_ListConsumerGroupOffsets_result_groups(result, count));
        let &group = groups.first().ok_or_else(no_answer)?;
        check_error(rd_kafka_group_result_error(group))?;
        let topics = by_topic(rd_kafka_group_result_partitions(group), |it| {
            PartitionCommit::new(it.partition, (code_in(&raw const it.err) == 0).then_some(it.offset))
        });
        Ok(topics.into_iter().map(|(topic, partitions)| TopicCommits::new(topic, partitions)).collect())
    };
    call_each(handle, (RD_KAFKA_ADMIN_OP_LISTCONSUMERGROUPOFFSETS, Some(broker), deadline), groups, submit, read)
}

unsafe fn by_topic<T>(
    list: *const rd_kafka_topic_partition_list_t,
    convert: impl Fn(&rd_kafka_topic_partition_t) -> T,
) -> Vec<(Name, Vec<T>)> {
    let all = unsafe { list.as_ref().map_or(&[][..], |list| items(list.elems, list.cnt)) };
    let topics = all.chunk_by(|a, b| unsafe { c_text(a.topic) == c_text(b.topic) });
    topics.map(|topic| (unsafe { name(topic[0].topic) }, topic.iter().map(&convert).collect())).collect()
}
