//! Describes named topics: their partitions, the principal's operations on them, and their configs.

use std::ffi::c_int;
use std::time::Instant;

use lagline_engine::snapshot::TopicSettings;
use lagline_engine::{BrokerId, Fault, Name};
use rdkafka::bindings::rd_kafka_admin_op_t::*;
use rdkafka::bindings::*;

use super::{Code, Guard, Handle, c_name, call_each, check, check_error, counted, flatten, items, name, text};
use crate::acls::Operations;

/// A response holds every config of each topic, and librdkafka matches it to the request in quadratic time.
const TOPICS_PER_CALL: usize = 500;

pub enum DescribedTopic {
    Found(Vec<Placement>, Operations),
    Missing,
    /// The principal lacks Describe, and the broker has logged a denial.
    Forbidden,
}

pub struct Placement {
    pub number: i32,
    pub leader: Option<BrokerId>,
    pub replicas: Vec<BrokerId>,
}

/// The whole call can fail, and so can each topic.
type ByTopic<T> = Result<Vec<(Name, Result<T, Fault>)>, Fault>;

/// Unlike `rd_kafka_metadata`, it leaves librdkafka with no topic that it would go on asking about.
/// Without `broker`, librdkafka chooses one.
pub fn describe_topics(
    handle: &Handle,
    broker: Option<BrokerId>,
    topics: &[Name],
    deadline: Instant,
) -> ByTopic<DescribedTopic> {
    // SAFETY: the names outlive the calls, which copy them.
    let submit = |topics: &&[Name], client, options, queue| unsafe {
        let names = Vec::from_iter(topics.iter().map(|topic| c_name(topic)));
        let mut pointers = Vec::from_iter(names.iter().map(|name| name.as_ptr()));
        let topics = rd_kafka_TopicCollection_of_topic_names(pointers.as_mut_ptr(), pointers.len());
        let topics = Guard(topics, rd_kafka_TopicCollection_destroy);
        drop(Guard(rd_kafka_AdminOptions_set_include_authorized_operations(options, 1), rd_kafka_error_destroy));
        rd_kafka_DescribeTopics(client, topics.0, options, queue);
    };
    // SAFETY: all pointers belong to the event.
    let read = |event| unsafe {
        let result = rd_kafka_event_DescribeTopics_result(event);
        let topics =
            counted(|count| rd_kafka_DescribeTopics_result_topics(result, count)).iter().filter(|it| !it.is_null());
        Ok(topics.map(|&topic| (name(rd_kafka_TopicDescription_name(topic)), described(topic))).collect())
    };
    let batches = Vec::from_iter(topics.chunks(TOPICS_PER_CALL));
    flatten(call_each(handle, (RD_KAFKA_ADMIN_OP_DESCRIBETOPICS, broker, deadline), &batches, submit, read))
}

unsafe fn described(topic: *const rd_kafka_TopicDescription_t) -> Result<DescribedTopic, Fault> {
    // SAFETY: the caller keeps the topic's event alive.
    unsafe {
        let error = rd_kafka_TopicDescription_error(topic);
        match if error.is_null() { 0 } else { super::rd_kafka_error_code(error) } {
            code if code == Code::RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART as c_int => {
                return Ok(DescribedTopic::Missing);
            }
            code if code == Code::RD_KAFKA_RESP_ERR_TOPIC_AUTHORIZATION_FAILED as c_int => {
                return Ok(DescribedTopic::Forbidden);
            }
            _ => check_error(error)?,
        }
        let id = |node: *const rd_kafka_Node_t| (!node.is_null()).then(|| rd_kafka_Node_id(node)).filter(|&id| id >= 0);
        let placements =
            counted(|count| rd_kafka_TopicDescription_partitions(topic, count)).iter().map(|&it| Placement {
                number: rd_kafka_TopicPartitionInfo_partition(it),
                leader: id(rd_kafka_TopicPartitionInfo_leader(it)),
                replicas: counted(|count| rd_kafka_TopicPartitionInfo_replicas(it, count))
                    .iter()
                    .copied()
                    .filter_map(id)
                    .collect(),
            });
        // They are read as numbers, since a newer operation would not fit the enum.
        let mut count = 0;
        let codes = rd_kafka_TopicDescription_authorized_operations(topic, &raw mut count).cast::<u32>();
        let bits = items(codes, count).iter().fold(0, |bits, &code| bits | 1_i32.checked_shl(code).unwrap_or(0));
        Ok(DescribedTopic::Found(placements.collect(), Operations(bits)))
    }
}

pub fn topic_configs(
    handle: &Handle,
    broker: BrokerId,
    topics: &[Name],
    keys: &[Name],
    deadline: Instant,
) -> ByTopic<TopicSettings> {
    // SAFETY: the resources outlive the call, which copies them. librdkafka makes none for an empty name.
    let submit = |topics: &&[Name], client, options: *mut _, queue| unsafe {
        let new = |topic: &Name| {
            rd_kafka_ConfigResource_new(rd_kafka_ResourceType_t::RD_KAFKA_RESOURCE_TOPIC, c_name(topic).as_ptr())
        };
        let resources = Vec::from_iter(topics.iter().map(|topic| Guard(new(topic), rd_kafka_ConfigResource_destroy)));
        let mut pointers = Vec::from_iter(resources.iter().map(|resource| resource.0).filter(|it| !it.is_null()));
        rd_kafka_DescribeConfigs(client, pointers.as_mut_ptr(), pointers.len(), options, queue);
    };
    // SAFETY: all pointers belong to the event.
    let read = |event| unsafe {
        let result = rd_kafka_event_DescribeConfigs_result(event);
        let mut found = Vec::new();
        for &topic in counted(|count| rd_kafka_DescribeConfigs_result_resources(result, count)) {
            let entries = counted(|count| rd_kafka_ConfigResource_configs(topic, count)).iter().filter_map(|&entry| {
                Some((name(rd_kafka_ConfigEntry_name(entry)), text(rd_kafka_ConfigEntry_value(entry))?))
            });
            let outcome =
                check(super::rd_kafka_ConfigResource_error(topic), rd_kafka_ConfigResource_error_string(topic));
            let configs = outcome.map(|()| entries.filter(|(key, _)| keys.contains(key)).collect());
            found.push((name(rd_kafka_ConfigResource_name(topic)), configs));
        }
        Ok(found)
    };
    let batches = Vec::from_iter(topics.chunks(TOPICS_PER_CALL));
    flatten(call_each(handle, (RD_KAFKA_ADMIN_OP_DESCRIBECONFIGS, Some(broker), deadline), &batches, submit, read))
}
