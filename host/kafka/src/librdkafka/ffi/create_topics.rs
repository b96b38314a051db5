//! The CreateTopics and CreatePartitions requests, which only the end-to-end probe sends.

use std::ptr::null_mut;
use std::time::Instant;

use lagline_engine::BrokerId;
use lagline_engine::model::{KafkaError, KafkaErrorKind};
use rdkafka::bindings::rd_kafka_admin_op_t::{RD_KAFKA_ADMIN_OP_CREATEPARTITIONS, RD_KAFKA_ADMIN_OP_CREATETOPICS};
use rdkafka::bindings::*;
use rdkafka::types::RDKafkaRespErr;

use super::admin_call::{AdminCall, Submission};
use super::error_codes::{self, check_code};
use super::memory::{Owned, c_string, returned_array};
use crate::errors::timed_out;
use crate::librdkafka::context::ConsumerHandle;

/// The replication factor that librdkafka requires beside a replica assignment.
const FROM_ASSIGNMENT: i32 = -1;
const TOPIC_ALREADY_EXISTS: i32 = RDKafkaRespErr::RD_KAFKA_RESP_ERR_TOPIC_ALREADY_EXISTS as i32;
/// Kafka's error for a partition count that is no higher than the topic's.
const INVALID_PARTITIONS: i32 = RDKafkaRespErr::RD_KAFKA_RESP_ERR_INVALID_PARTITIONS as i32;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Creation {
    Created,
    AlreadyExists,
}

/// `assignments` holds the replicas of each partition.
pub fn create_topic(
    handle: &ConsumerHandle,
    topic: &str,
    mut assignments: Vec<Vec<BrokerId>>,
    configs: &[(&str, &str)],
    deadline: Instant,
) -> Result<Creation, KafkaError> {
    let name = c_string(topic);
    // SAFETY: the name outlives the call, which copies it, and writes no error text to a buffer of size 0. The result
    // is null, or an object that is ours to destroy.
    let new_topic = unsafe {
        let pointer = rd_kafka_NewTopic_new(name.as_ptr(), assignments.len() as i32, FROM_ASSIGNMENT, null_mut(), 0);
        Owned::new(pointer, rd_kafka_NewTopic_destroy)
    };
    if new_topic.is_null() {
        return Err(too_many_partitions());
    }
    let request = new_topic.as_ptr();
    for (partition, replicas) in (0..).zip(&mut assignments) {
        let count = replicas.len();
        // SAFETY: the request is live, and has room for each of the assignments. The call copies `count` broker ids.
        unsafe {
            rd_kafka_NewTopic_set_replica_assignment(request, partition, replicas.as_mut_ptr(), count, null_mut(), 0);
        }
    }
    for (key, value) in configs {
        // SAFETY: the request is live. Both strings live to the end of the statement, and the call copies them.
        unsafe { rd_kafka_NewTopic_set_config(request, c_string(key).as_ptr(), c_string(value).as_ptr()) };
    }
    let submit = |Submission { client, options, queue }| {
        // SAFETY: a submission's pointers are live, and the one request outlives the call, which copies it.
        unsafe { rd_kafka_CreateTopics(client, [request].as_mut_ptr(), 1, options, queue) }
    };
    let read = |event| {
        // SAFETY: the event is the live result of a CreateTopics call, and it owns the topic results.
        unsafe {
            let result = rd_kafka_event_CreateTopics_result(event);
            read_single_result(returned_array(|count| rd_kafka_CreateTopics_result_topics(result, count)))
        }
    };
    AdminCall { handle, operation: RD_KAFKA_ADMIN_OP_CREATETOPICS, broker: None, deadline }.send_one(submit, read)
}

/// `assignments` holds the replicas of each new partition.
pub fn create_partitions(
    handle: &ConsumerHandle,
    topic: &str,
    existing_count: usize,
    mut assignments: Vec<Vec<BrokerId>>,
    deadline: Instant,
) -> Result<Creation, KafkaError> {
    let name = c_string(topic);
    // SAFETY: the name outlives the call, which copies it, and writes no error text to a buffer of size 0. The result
    // is null, or an object that is ours to destroy.
    let new_partitions = unsafe {
        let pointer = rd_kafka_NewPartitions_new(name.as_ptr(), existing_count + assignments.len(), null_mut(), 0);
        Owned::new(pointer, rd_kafka_NewPartitions_destroy)
    };
    if new_partitions.is_null() {
        return Err(too_many_partitions());
    }
    let request = new_partitions.as_ptr();
    for (index, replicas) in (0..).zip(&mut assignments) {
        let count = replicas.len();
        // SAFETY: the request is live, and has room for each of the assignments. The call copies `count` broker ids.
        unsafe {
            rd_kafka_NewPartitions_set_replica_assignment(request, index, replicas.as_mut_ptr(), count, null_mut(), 0);
        }
    }
    let submit = |Submission { client, options, queue }| {
        // SAFETY: a submission's pointers are live, and the one request outlives the call, which copies it.
        unsafe { rd_kafka_CreatePartitions(client, [request].as_mut_ptr(), 1, options, queue) }
    };
    let read = |event| {
        // SAFETY: the event is the live result of a CreatePartitions call, and it owns the topic results.
        unsafe {
            let result = rd_kafka_event_CreatePartitions_result(event);
            read_single_result(returned_array(|count| rd_kafka_CreatePartitions_result_topics(result, count)))
        }
    };
    AdminCall { handle, operation: RD_KAFKA_ADMIN_OP_CREATEPARTITIONS, broker: None, deadline }.send_one(submit, read)
}

fn too_many_partitions() -> KafkaError {
    KafkaErrorKind::Refused.because("the partition count is more than librdkafka allows")
}

/// # Safety
///
/// `results` belongs to a live event.
unsafe fn read_single_result(results: &[*const rd_kafka_topic_result_t]) -> Result<Creation, KafkaError> {
    let &result = results.first().filter(|result| !result.is_null()).ok_or_else(timed_out)?;
    // SAFETY: the result is live and not null, and it owns its error string.
    unsafe {
        match error_codes::rd_kafka_topic_result_error(result) {
            TOPIC_ALREADY_EXISTS | INVALID_PARTITIONS => Ok(Creation::AlreadyExists),
            code => check_code(code, rd_kafka_topic_result_error_string(result)).map(|()| Creation::Created),
        }
    }
}
