//! The DescribeConfigs request, for topics.

use std::time::Instant;

use lagline_engine::model::{KafkaError, TopicConfigs};
use lagline_engine::{BrokerId, Name};
use rdkafka::bindings::rd_kafka_ResourceType_t::RD_KAFKA_RESOURCE_TOPIC;
use rdkafka::bindings::rd_kafka_admin_op_t::RD_KAFKA_ADMIN_OP_DESCRIBECONFIGS;
use rdkafka::bindings::*;

use super::admin_call::{AdminCall, Submission};
use super::error_codes::{self, check_code};
use super::memory::{Owned, c_string, copy_optional_string, copy_string, returned_array};
use crate::librdkafka::context::ConsumerHandle;

/// A response holds every config of each topic, and librdkafka matches it to the request in quadratic time.
const TOPICS_PER_CALL: usize = 500;

type TopicResult = (Name, Result<TopicConfigs, KafkaError>);

/// Keeps only the configs that `keys` names.
pub fn describe_topic_configs(
    handle: &ConsumerHandle,
    broker: BrokerId,
    topics: &[Name],
    keys: &[Name],
    deadline: Instant,
) -> Result<Vec<TopicResult>, KafkaError> {
    let submit = |topics: &[Name], Submission { client, options, queue }| {
        let resources = Vec::from_iter(topics.iter().filter_map(|topic| topic_resource(topic)));
        let mut pointers = Vec::from_iter(resources.iter().map(Owned::as_ptr));
        // SAFETY: a submission's pointers are live. No resource is null, and all outlive the call, which copies them.
        unsafe { rd_kafka_DescribeConfigs(client, pointers.as_mut_ptr(), pointers.len(), options, queue) }
    };
    let read = |event| {
        let mut results = Vec::new();
        // SAFETY: the event is the live result of a DescribeConfigs call, and it owns the resources and their names.
        unsafe {
            let result = rd_kafka_event_DescribeConfigs_result(event);
            for &resource in returned_array(|count| rd_kafka_DescribeConfigs_result_resources(result, count)) {
                if !resource.is_null() {
                    results.push((copy_string(rd_kafka_ConfigResource_name(resource)), read_configs(resource, keys)));
                }
            }
        }
        results
    };
    let call = AdminCall { handle, operation: RD_KAFKA_ADMIN_OP_DESCRIBECONFIGS, broker: Some(broker), deadline };
    call.send_in_chunks(topics, TOPICS_PER_CALL, submit, read)
}

/// librdkafka makes no resource for an empty name.
fn topic_resource(topic: &str) -> Option<Owned<rd_kafka_ConfigResource_t>> {
    let name = c_string(topic);
    // SAFETY: the name outlives the call, which copies it. The result is null, or a resource that is ours to destroy.
    let resource = unsafe {
        Owned::new(rd_kafka_ConfigResource_new(RD_KAFKA_RESOURCE_TOPIC, name.as_ptr()), rd_kafka_ConfigResource_destroy)
    };
    if resource.is_null() { None } else { Some(resource) }
}

/// # Safety
///
/// `resource` belongs to a live event, and is not null.
unsafe fn read_configs(resource: *const rd_kafka_ConfigResource_t, keys: &[Name]) -> Result<TopicConfigs, KafkaError> {
    let mut configs = TopicConfigs::default();
    // SAFETY: the resource is live, and it owns its error string and its entries, which own their names and values.
    unsafe {
        let code = error_codes::rd_kafka_ConfigResource_error(resource);
        check_code(code, rd_kafka_ConfigResource_error_string(resource))?;
        for &entry in returned_array(|count| rd_kafka_ConfigResource_configs(resource, count)) {
            let key = copy_string(rd_kafka_ConfigEntry_name(entry));
            if keys.contains(&key)
                && let Some(value) = copy_optional_string(rd_kafka_ConfigEntry_value(entry))
            {
                configs.0.insert(key, value);
            }
        }
    }
    Ok(configs)
}
