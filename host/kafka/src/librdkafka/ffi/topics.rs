//! Metadata, and offsets in the logs.

use std::ffi::c_int;
use std::ptr::{null, null_mut};
use std::time::Instant;

use lagline_engine::cluster::{Leader, PartitionLayout, TopicLayout};
use lagline_engine::{BrokerId, Fault, Name};
use rdkafka::bindings::rd_kafka_admin_op_t::*;
use rdkafka::bindings::*;
use rdkafka::consumer::Consumer;
use rdkafka::{Offset, TopicPartitionList};

use super::{
    Code, Guard, Handle, call_each, check, code_in, counted, flatten, items, millis_until, name, no_answer, text,
};
use crate::Address;

pub struct Metadata {
    pub cluster_id: Option<Name>,
    pub brokers: Vec<(BrokerId, Address)>,
    pub topics: Vec<TopicLayout>,
}

pub fn metadata(handle: &Handle, with_topics: bool, deadline: Instant) -> Result<Metadata, Fault> {
    let (client, mut answer) = (handle.client().native_ptr(), null());
    // SAFETY: all that is read belongs to `answer`, which is destroyed last.
    unsafe {
        let code =
            super::rd_kafka_metadata(client, with_topics.into(), null_mut(), &raw mut answer, millis_until(deadline));
        check(code, c"no broker could be reached".as_ptr())?;
        let all = answer.as_ref().ok_or_else(no_answer)?;
        let brokers = items(all.brokers, all.broker_cnt).iter().filter_map(|broker| {
            Some((broker.id, Address { host: name(broker.host).to_string(), port: broker.port.try_into().ok()? }))
        });
        let topics = items(all.topics, all.topic_cnt).iter().filter_map(|it| topic(it));
        let id = rd_kafka_clusterid(client, 0);
        let metadata = Metadata { cluster_id: text(id), brokers: brokers.collect(), topics: topics.collect() };
        rd_kafka_mem_free(client, id.cast());
        rd_kafka_metadata_destroy(answer);
        Ok(metadata)
    }
}

/// Makes sure of a connection to the broker, with a request that needs no ACL.
pub fn connect(handle: &Handle, broker: BrokerId, deadline: Instant) -> Result<(), Fault> {
    // SAFETY: `call_each` keeps all three alive during the call.
    let submit = |_: &(), client, options: *mut _, queue| unsafe { rd_kafka_DescribeCluster(client, options, queue) };
    call_each(handle, (RD_KAFKA_ADMIN_OP_DESCRIBECLUSTER, Some(broker), deadline), &[()], submit, |_| Ok(())).remove(0)
}

unsafe fn topic(topic: &rd_kafka_metadata_topic) -> Option<TopicLayout> {
    let absent = [Code::RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART, Code::RD_KAFKA_RESP_ERR_TOPIC_AUTHORIZATION_FAILED];
    if absent.iter().any(|&code| code as c_int == unsafe { code_in(&raw const topic.err) }) {
        return None;
    }
    let partitions = unsafe { items(topic.partitions, topic.partition_cnt) }.iter().map(|it| {
        let replicas = unsafe { items(it.replicas, it.replica_cnt) };
        let leader = Leader { broker: it.leader, epoch: -1, preferred: replicas.first() == Some(&it.leader) };
        let (replicas, in_sync) = (replicas.len() as u32, it.isr_cnt as u32);
        PartitionLayout { number: it.id, leader: (it.leader >= 0).then_some(leader), replicas, in_sync }
    });
    let name = unsafe { name(topic.topic) };
    let internal = ["__consumer_offsets", "__transaction_state", "__share_group_state"].contains(&&*name);
    Some(TopicLayout { name, id: 0, internal, partitions: partitions.collect() })
}

pub struct Found {
    pub topic: Name,
    pub number: i32,
    /// An offset and a timestamp, each -1 for none.
    pub answer: Result<(i64, i64), Fault>,
}

/// Each partition comes with a timestamp, or with one of Kafka's negative stand-ins for one.
pub fn list_offsets(
    handle: &Handle,
    batches: &[&[(Name, i32, i64)]],
    read_committed: bool,
    deadline: Instant,
) -> Result<Vec<Found>, Fault> {
    let submit = |batch: &&[(Name, i32, i64)], client, options, queue| unsafe {
        let mut list = TopicPartitionList::with_capacity(batch.len());
        for (topic, number, time) in *batch {
            _ = list.add_partition(topic, *number).set_offset(Offset::from_raw(*time));
        }
        if read_committed {
            let level = rd_kafka_IsolationLevel_t::RD_KAFKA_ISOLATION_LEVEL_READ_COMMITTED;
            drop(Guard(rd_kafka_AdminOptions_set_isolation_level(options, level), rd_kafka_error_destroy));
        }
        rd_kafka_ListOffsets(client, list.ptr(), options, queue);
    };
    let read = |event| unsafe {
        let infos = counted(|count| rd_kafka_ListOffsets_result_infos(rd_kafka_event_ListOffsets_result(event), count));
        let found = infos.iter().filter_map(|&info| {
            let it = rd_kafka_ListOffsetsResultInfo_topic_partition(info).as_ref()?;
            // A partition whose request failed is left as it was preset, with no error.
            let was_answered =
                || if it.offset == i64::from(RD_KAFKA_OFFSET_INVALID) { Err(no_answer()) } else { Ok(()) };
            let answer = check(code_in(&raw const it.err), null()).and_then(|()| was_answered());
            let answer = answer.map(|()| (it.offset, rd_kafka_ListOffsetsResultInfo_timestamp(info)));
            Some(Found { topic: name(it.topic), number: it.partition, answer })
        });
        Ok(found.collect())
    };
    flatten(call_each(handle, (RD_KAFKA_ADMIN_OP_LISTOFFSETS, None, deadline), batches, submit, read))
}
