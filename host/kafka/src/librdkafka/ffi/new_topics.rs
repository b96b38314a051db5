//! Creating a topic and adding partitions, for the end-to-end probe alone. Each partition comes with its replicas.

use std::ptr::null_mut;
use std::time::Instant;

use lagline_engine::{BrokerId, Fault, FaultKind};
use rdkafka::bindings::rd_kafka_admin_op_t::*;
use rdkafka::bindings::*;

use super::{Guard, Handle, c_name, call_each, check, counted, no_answer};

fn made<T>(pointer: *mut T, destroy: unsafe extern "C" fn(*mut T)) -> Result<Guard<T>, Fault> {
    let refused = || FaultKind::Refused.because("librdkafka refuses that many partitions");
    if pointer.is_null() { Err(refused()) } else { Ok(Guard(pointer, destroy)) }
}

unsafe fn outcome(results: &[*const rd_kafka_topic_result_t]) -> Result<(), Fault> {
    let &result = results.first().ok_or_else(no_answer)?;
    unsafe { check(super::rd_kafka_topic_result_error(result), rd_kafka_topic_result_error_string(result)) }
}

pub fn create_topic(
    handle: &Handle,
    topic: &str,
    mut partitions: Vec<Vec<BrokerId>>,
    settings: &[(&str, &str)],
    deadline: Instant,
) -> Result<(), Fault> {
    unsafe {
        let new = rd_kafka_NewTopic_new(c_name(topic).as_ptr(), partitions.len() as i32, -1, null_mut(), 0);
        let new = made(new, rd_kafka_NewTopic_destroy)?;
        for (number, replicas) in (0..).zip(&mut partitions) {
            rd_kafka_NewTopic_set_replica_assignment(
                new.0,
                number,
                replicas.as_mut_ptr(),
                replicas.len(),
                null_mut(),
                0,
            );
        }
        for (key, value) in settings {
            rd_kafka_NewTopic_set_config(new.0, c_name(key).as_ptr(), c_name(value).as_ptr());
        }
        let submit = |_: &(), client, options: *mut _, queue| {
            rd_kafka_CreateTopics(client, [new.0].as_mut_ptr(), 1, options, queue);
        };
        let read = |event| {
            outcome(counted(|count| {
                rd_kafka_CreateTopics_result_topics(rd_kafka_event_CreateTopics_result(event), count)
            }))
        };
        call_each(handle, (RD_KAFKA_ADMIN_OP_CREATETOPICS, None, deadline), &[()], submit, read).remove(0)
    }
}

pub fn add_partitions(
    handle: &Handle,
    topic: &str,
    existing: usize,
    mut partitions: Vec<Vec<BrokerId>>,
    deadline: Instant,
) -> Result<(), Fault> {
    unsafe {
        let new = rd_kafka_NewPartitions_new(c_name(topic).as_ptr(), existing + partitions.len(), null_mut(), 0);
        let new = made(new, rd_kafka_NewPartitions_destroy)?;
        for (index, replicas) in (0..).zip(&mut partitions) {
            let count = replicas.len();
            rd_kafka_NewPartitions_set_replica_assignment(new.0, index, replicas.as_mut_ptr(), count, null_mut(), 0);
        }
        let submit = |_: &(), client, options: *mut _, queue| {
            rd_kafka_CreatePartitions(client, [new.0].as_mut_ptr(), 1, options, queue);
        };
        let read = |event| {
            let result = rd_kafka_event_CreatePartitions_result(event);
            outcome(counted(|count| rd_kafka_CreatePartitions_result_topics(result, count)))
        };
        call_each(handle, (RD_KAFKA_ADMIN_OP_CREATEPARTITIONS, None, deadline), &[()], submit, read).remove(0)
    }
}
