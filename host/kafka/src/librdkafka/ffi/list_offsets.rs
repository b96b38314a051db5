//! The ListOffsets request.

use std::ptr::null;
use std::time::Instant;

use lagline_engine::Name;
use lagline_engine::model::KafkaError;
use rdkafka::bindings::rd_kafka_IsolationLevel_t::RD_KAFKA_ISOLATION_LEVEL_READ_COMMITTED;
use rdkafka::bindings::rd_kafka_admin_op_t::RD_KAFKA_ADMIN_OP_LISTOFFSETS;
use rdkafka::bindings::*;
use rdkafka::{Offset, TopicPartitionList};

use super::admin_call::{AdminCall, Submission};
use super::error_codes::{check_code, read_code};
use super::memory::{Owned, add_partition, copy_string, returned_array};
use crate::errors::timed_out;
use crate::librdkafka::context::ConsumerHandle;

/// librdkafka merges the results of one call in quadratic time.
const PARTITIONS_PER_CALL: usize = 1_000;

pub struct OffsetQuery {
    pub topic: Name,
    pub partition: i32,
    /// A Unix time in milliseconds, or one of Kafka's negative values for the earliest or the latest offset.
    pub timestamp: i64,
}

/// Each field is -1 if Kafka has none.
pub struct ListedOffset {
    pub offset: i64,
    pub timestamp: i64,
}

pub struct PartitionResult {
    pub topic: Name,
    pub partition: i32,
    pub result: Result<ListedOffset, KafkaError>,
}

/// librdkafka finds each partition's leader. The results come in any order.
pub fn list_offsets(
    handle: &ConsumerHandle,
    queries: &[OffsetQuery],
    read_committed: bool,
    deadline: Instant,
) -> Result<Vec<PartitionResult>, KafkaError> {
    let submit = |queries: &[OffsetQuery], Submission { client, options, queue }| {
        let mut list = TopicPartitionList::with_capacity(queries.len());
        for query in queries {
            _ = add_partition(&mut list, &query.topic, query.partition).set_offset(Offset::from_raw(query.timestamp));
        }
        if read_committed {
            // SAFETY: the options are live. The setter returns null, or an error that is ours to destroy.
            unsafe {
                let error = rd_kafka_AdminOptions_set_isolation_level(options, RD_KAFKA_ISOLATION_LEVEL_READ_COMMITTED);
                drop(Owned::new(error, rd_kafka_error_destroy));
            }
        }
        // SAFETY: a submission's pointers are live, and the list outlives the call, which copies it.
        unsafe { rd_kafka_ListOffsets(client, list.ptr(), options, queue) }
    };
    let read = |event| {
        // SAFETY: the event is the live result of a ListOffsets call, and it owns the array and its entries.
        unsafe {
            let result = rd_kafka_event_ListOffsets_result(event);
            let entries = returned_array(|count| rd_kafka_ListOffsets_result_infos(result, count));
            entries.iter().filter_map(|&entry| read_partition(entry)).collect()
        }
    };
    let call = AdminCall { handle, operation: RD_KAFKA_ADMIN_OP_LISTOFFSETS, broker: None, deadline };
    call.send_in_chunks(queries, PARTITIONS_PER_CALL, submit, read)
}

/// # Safety
///
/// `entry` belongs to a live event.
unsafe fn read_partition(entry: *const rd_kafka_ListOffsetsResultInfo_t) -> Option<PartitionResult> {
    // SAFETY: the entry is live, and it owns the partition and its topic name. The partition is checked for null.
    unsafe {
        let partition = rd_kafka_ListOffsetsResultInfo_topic_partition(entry);
        if partition.is_null() {
            return None;
        }
        let offset = (*partition).offset;
        let result = match check_code(read_code(&raw const (*partition).err), null()) {
            Err(error) => Err(error),
            // When a partition's request fails, librdkafka leaves its offset as it was preset, and sets no error.
            Ok(()) if offset == i64::from(RD_KAFKA_OFFSET_INVALID) => Err(timed_out()),
            Ok(()) => Ok(ListedOffset { offset, timestamp: rd_kafka_ListOffsetsResultInfo_timestamp(entry) }),
        };
        Some(PartitionResult { topic: copy_string((*partition).topic), partition: (*partition).partition, result })
    }
}
