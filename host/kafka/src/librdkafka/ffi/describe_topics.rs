//! Describes named topics: their partitions, and the operations that the principal is authorized for.

use std::time::Instant;

use lagline_engine::model::KafkaError;
use lagline_engine::{BrokerId, Name};
use rdkafka::bindings::rd_kafka_admin_op_t::RD_KAFKA_ADMIN_OP_DESCRIBETOPICS;
use rdkafka::bindings::*;

use super::admin_call::{AdminCall, Submission};
use super::error_codes::{self, TOPIC_AUTHORIZATION_FAILED, UNKNOWN_TOPIC_OR_PARTITION, check_error_object};
use super::memory::{Owned, array, c_string, copy_string, returned_array};
use crate::acls::AuthorizedOperations;
use crate::librdkafka::context::ConsumerHandle;

/// librdkafka matches a response to its request in quadratic time.
const TOPICS_PER_CALL: usize = 500;

pub enum DescribedTopic {
    Found {
        partitions: Vec<DescribedPartition>,
        operations: AuthorizedOperations,
    },
    Missing,
    /// The principal lacks Describe, and the broker has logged a denial.
    Denied,
}

pub struct DescribedPartition {
    pub number: i32,
    pub leader: Option<BrokerId>,
    pub replicas: Vec<BrokerId>,
}

type TopicResult = (Name, Result<DescribedTopic, KafkaError>);

/// Unlike `rd_kafka_metadata`, this leaves librdkafka with no topic whose metadata it would keep refreshing.
/// Without `broker`, librdkafka chooses one.
pub fn describe_topics(
    handle: &ConsumerHandle,
    broker: Option<BrokerId>,
    topics: &[Name],
    deadline: Instant,
) -> Result<Vec<TopicResult>, KafkaError> {
    let submit = |topics: &[Name], Submission { client, options, queue }| {
        let names = Vec::from_iter(topics.iter().map(|topic| c_string(topic)));
        let mut pointers = Vec::from_iter(names.iter().map(|name| name.as_ptr()));
        // SAFETY: a submission's pointers are live. The collection copies the names, and the call copies the
        // collection. The collection is ours to destroy, and so is the setter's error, if there is one.
        unsafe {
            let collection = rd_kafka_TopicCollection_of_topic_names(pointers.as_mut_ptr(), pointers.len());
            let collection = Owned::new(collection, rd_kafka_TopicCollection_destroy);
            let error = rd_kafka_AdminOptions_set_include_authorized_operations(options, 1);
            drop(Owned::new(error, rd_kafka_error_destroy));
            rd_kafka_DescribeTopics(client, collection.as_ptr(), options, queue);
        }
    };
    let read = |event| {
        let mut results = Vec::new();
        // SAFETY: the event is the live result of a DescribeTopics call, and it owns the descriptions and their names.
        // Each description is checked for null.
        unsafe {
            let result = rd_kafka_event_DescribeTopics_result(event);
            for &topic in returned_array(|count| rd_kafka_DescribeTopics_result_topics(result, count)) {
                if !topic.is_null() {
                    results.push((copy_string(rd_kafka_TopicDescription_name(topic)), read_topic(topic)));
                }
            }
        }
        results
    };
    let call = AdminCall { handle, operation: RD_KAFKA_ADMIN_OP_DESCRIBETOPICS, broker, deadline };
    call.send_in_chunks(topics, TOPICS_PER_CALL, submit, read)
}

/// # Safety
///
/// `topic` belongs to a live event, and is not null.
unsafe fn read_topic(topic: *const rd_kafka_TopicDescription_t) -> Result<DescribedTopic, KafkaError> {
    // SAFETY: the description is live, and it owns its error and its partitions. Both functions that take the error
    // accept null.
    unsafe {
        let error = rd_kafka_TopicDescription_error(topic);
        match error_codes::rd_kafka_error_code(error) {
            UNKNOWN_TOPIC_OR_PARTITION => return Ok(DescribedTopic::Missing),
            TOPIC_AUTHORIZATION_FAILED => return Ok(DescribedTopic::Denied),
            _ => check_error_object(error)?,
        }
        let partitions = returned_array(|count| rd_kafka_TopicDescription_partitions(topic, count));
        Ok(DescribedTopic::Found {
            partitions: partitions.iter().map(|&partition| read_partition(partition)).collect(),
            operations: read_authorized_operations(topic),
        })
    }
}

/// # Safety
///
/// `partition` belongs to a live event, and is not null.
unsafe fn read_partition(partition: *const rd_kafka_TopicPartitionInfo_t) -> DescribedPartition {
    // SAFETY: the partition is live, and it owns the nodes of its leader and its replicas.
    unsafe {
        let replicas = returned_array(|count| rd_kafka_TopicPartitionInfo_replicas(partition, count));
        DescribedPartition {
            number: rd_kafka_TopicPartitionInfo_partition(partition),
            leader: read_broker_id(rd_kafka_TopicPartitionInfo_leader(partition)),
            replicas: replicas.iter().filter_map(|&node| read_broker_id(node)).collect(),
        }
    }
}

/// # Safety
///
/// `node` is null, or it belongs to a live event.
unsafe fn read_broker_id(node: *const rd_kafka_Node_t) -> Option<BrokerId> {
    if node.is_null() {
        return None;
    }
    // SAFETY: the node is not null, so it is live.
    let id = unsafe { rd_kafka_Node_id(node) };
    (id >= 0).then_some(id)
}

/// # Safety
///
/// `topic` belongs to a live event, and is not null.
unsafe fn read_authorized_operations(topic: *const rd_kafka_TopicDescription_t) -> AuthorizedOperations {
    let mut count = 0;
    // SAFETY: the description owns an array of `count` operations, or gives null. They are read as `u32`, the enum's
    // representation, because an operation that is newer than the bindings would not be a valid value of the enum.
    let codes = unsafe {
        let first = rd_kafka_TopicDescription_authorized_operations(topic, &raw mut count);
        array(first.cast::<u32>(), count)
    };
    let mut bits = 0;
    for &code in codes {
        bits |= 1_i32.checked_shl(code).unwrap_or(0);
    }
    AuthorizedOperations(bits)
}
