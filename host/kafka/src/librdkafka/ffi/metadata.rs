//! The Metadata request, and the DescribeCluster request that opens a connection to a broker.

use std::ptr::{null, null_mut};
use std::time::Instant;

use lagline_engine::collect::{PartitionMetadata, TopicMetadata};
use lagline_engine::model::{KafkaError, Leader};
use lagline_engine::{BrokerId, Name};
use rdkafka::bindings::rd_kafka_admin_op_t::RD_KAFKA_ADMIN_OP_DESCRIBECLUSTER;
use rdkafka::bindings::*;
use rdkafka::consumer::Consumer;

use super::admin_call::{AdminCall, Submission, millis_until};
use super::error_codes::{self, TOPIC_AUTHORIZATION_FAILED, UNKNOWN_TOPIC_OR_PARTITION, check_code, read_code};
use super::memory::{array, copy_optional_string, copy_string, element_pointers};
use crate::address::Address;
use crate::errors::timed_out;
use crate::librdkafka::context::ConsumerHandle;

/// librdkafka's metadata does not say which topics are internal.
const INTERNAL_TOPICS: [&str; 3] = ["__consumer_offsets", "__transaction_state", "__share_group_state"];

pub struct ClusterMetadata {
    pub cluster_id: Option<Name>,
    pub brokers: Vec<(BrokerId, Address)>,
    pub topics: Vec<TopicMetadata>,
}

pub fn metadata(handle: &ConsumerHandle, all_topics: bool, deadline: Instant) -> Result<ClusterMetadata, KafkaError> {
    let client = handle.client().native_ptr();
    let timeout_ms = millis_until(deadline);
    let mut response = null();
    // SAFETY: the client is live, a null topic asks for no single topic, and the message is a C string literal.
    unsafe {
        let code = error_codes::rd_kafka_metadata(client, all_topics.into(), null_mut(), &raw mut response, timeout_ms);
        check_code(code, c"no broker could be reached".as_ptr())?;
    }
    if response.is_null() {
        return Err(timed_out());
    }
    // SAFETY: the response is ours and not null. It owns its arrays, which have the lengths that it gives. It is
    // destroyed once, after all has been copied.
    unsafe {
        let brokers = read_brokers(array((*response).brokers, (*response).broker_cnt));
        let topics = element_pointers((*response).topics, (*response).topic_cnt);
        let topics = topics.filter_map(|topic| read_topic(topic)).collect();
        rd_kafka_metadata_destroy(response);
        Ok(ClusterMetadata { cluster_id: cached_cluster_id(handle), brokers, topics })
    }
}

/// Opens a connection to the broker if there is none, with a request that needs no ACL.
pub fn connect(handle: &ConsumerHandle, broker: BrokerId, deadline: Instant) -> Result<(), KafkaError> {
    let submit = |Submission { client, options, queue }| {
        // SAFETY: a submission's pointers are live.
        unsafe { rd_kafka_DescribeCluster(client, options, queue) }
    };
    let call = AdminCall { handle, operation: RD_KAFKA_ADMIN_OP_DESCRIBECLUSTER, broker: Some(broker), deadline };
    call.send_one(submit, |_| Ok(()))
}

fn cached_cluster_id(handle: &ConsumerHandle) -> Option<Name> {
    let client = handle.client().native_ptr();
    // SAFETY: the client is live. It returns null or a new string, which the caller frees with `rd_kafka_mem_free`.
    // Like `free`, that function accepts null.
    unsafe {
        let string = rd_kafka_clusterid(client, 0);
        let cluster_id = copy_optional_string(string);
        rd_kafka_mem_free(client, string.cast());
        cluster_id
    }
}

/// # Safety
///
/// `brokers` belongs to a live metadata response.
unsafe fn read_brokers(brokers: &[rd_kafka_metadata_broker]) -> Vec<(BrokerId, Address)> {
    let mut addresses = Vec::new();
    for broker in brokers {
        let Ok(port) = broker.port.try_into() else { continue };
        // SAFETY: the response owns the host's string.
        let host = unsafe { copy_string(broker.host) };
        addresses.push((broker.id, Address { host: host.to_string(), port }));
    }
    addresses
}

/// Returns `None` for a topic that does not exist, or that the principal may not describe.
///
/// # Safety
///
/// `topic` points to a topic of a live metadata response.
unsafe fn read_topic(topic: *const rd_kafka_metadata_topic) -> Option<TopicMetadata> {
    // SAFETY: the response owns the topic, its name and its `partition_cnt` partitions.
    unsafe {
        if matches!(read_code(&raw const (*topic).err), UNKNOWN_TOPIC_OR_PARTITION | TOPIC_AUTHORIZATION_FAILED) {
            return None;
        }
        let name = copy_string((*topic).topic);
        let internal = INTERNAL_TOPICS.contains(&&*name);
        let partitions = element_pointers((*topic).partitions, (*topic).partition_cnt);
        let partitions = partitions.map(|partition| read_partition(partition)).collect();
        Some(TopicMetadata { name, id: 0, internal, partitions })
    }
}

/// # Safety
///
/// `partition` points to a partition of a live metadata response.
unsafe fn read_partition(partition: *const rd_kafka_metadata_partition) -> PartitionMetadata {
    // SAFETY: the response owns the partition and its `replica_cnt` replicas. The error code is not read.
    unsafe {
        let replicas = array((*partition).replicas, (*partition).replica_cnt);
        let broker = (*partition).leader;
        let leader = Leader { broker, epoch: -1, preferred: replicas.first() == Some(&broker) };
        PartitionMetadata {
            number: (*partition).id,
            leader: (broker >= 0).then_some(leader),
            replicas: replicas.len() as u32,
            in_sync: (*partition).isr_cnt as u32,
        }
    }
}
