//! Fetches from partitions through librdkafka's simple consumer, which needs no group.
//!
//! The rdkafka crate's `assign` needs a group id, and librdkafka then keeps looking up that group's coordinator. If the
//! principal may not describe the group, that causes two denials a second.

use std::collections::{BTreeMap, BTreeSet};
use std::ptr::null_mut;
use std::sync::Arc;

use lagline_engine::Name;
use lagline_engine::model::{KafkaError, KafkaErrorKind};
use rdkafka::bindings::*;
use rdkafka::consumer::Consumer;
use rdkafka::{Offset, TopicPartitionList};

use super::memory::{Owned, add_partition, c_string};
use crate::librdkafka::context::ConsumerHandle;

/// The records come from polling the handle, which must have no group id. Dropping the fetcher stops its partitions.
pub struct Fetcher {
    /// This field comes first, because the topics must be destroyed before the handle is.
    topics: BTreeMap<Name, FetchedTopic>,
    handle: Arc<ConsumerHandle>,
}

struct FetchedTopic {
    /// The pointer is null if librdkafka rejected the name. No partition is started then.
    native: Owned<rd_kafka_topic_t>,
    started_partitions: BTreeSet<i32>,
}

// SAFETY: only the topic pointers keep a fetcher from being `Send`. librdkafka guards a topic with locks and an atomic
// reference count, so any thread may use and destroy it.
unsafe impl Send for Fetcher {}

impl Fetcher {
    pub fn new(handle: Arc<ConsumerHandle>) -> Self {
        Self { topics: BTreeMap::new(), handle }
    }

    pub fn handle(&self) -> &Arc<ConsumerHandle> {
        &self.handle
    }

    /// Starts fetching from `offset`, unless the partition is already started.
    pub fn start(&mut self, topic: &Name, partition: i32, offset: Offset) -> Result<(), KafkaError> {
        let client = self.handle.client().native_ptr();
        let fetched = self.topics.entry(topic.clone()).or_insert_with(|| {
            let name = c_string(topic);
            // SAFETY: the call copies the name, and a null config means the default. The result is null, or a reference
            // that is ours to release. `self.handle` keeps the client alive until after that.
            let native =
                unsafe { Owned::new(rd_kafka_topic_new(client, name.as_ptr(), null_mut()), rd_kafka_topic_destroy) };
            FetchedTopic { native, started_partitions: BTreeSet::new() }
        });
        if fetched.started_partitions.contains(&partition) {
            return Ok(());
        }
        let cannot_start =
            || KafkaErrorKind::Refused.because(format!("librdkafka cannot read partition {partition} of {topic}"));
        if fetched.native.is_null() {
            return Err(cannot_start());
        }
        let offset = offset.to_raw().ok_or_else(cannot_start)?;
        // SAFETY: the client and the topic are live and not null. Our reference to the main queue is ours to release,
        // since the partition takes one of its own.
        let status = unsafe {
            let queue = Owned::new(rd_kafka_queue_get_main(client), rd_kafka_queue_destroy);
            rd_kafka_consume_start_queue(fetched.native.as_ptr(), partition, offset, queue.as_ptr())
        };
        if status != 0 {
            return Err(cannot_start());
        }
        fetched.started_partitions.insert(partition);
        Ok(())
    }

    /// The topic, number and next offset of each partition from which something was read. Polling never returns a
    /// transaction marker, but a marker does advance the next offset.
    pub fn next_offsets(&self) -> Vec<(&str, i32, u64)> {
        let mut partitions = Vec::new();
        let mut list = TopicPartitionList::new();
        for (topic, fetched) in &self.topics {
            for &partition in &fetched.started_partitions {
                add_partition(&mut list, topic, partition);
                partitions.push((&**topic, partition));
            }
        }
        // SAFETY: the client and the list are live, and nothing borrows the list's elements, which the call fills in.
        unsafe { rd_kafka_position(self.handle.client().native_ptr(), list.ptr()) };
        let mut next_offsets = Vec::new();
        for ((topic, partition), element) in partitions.into_iter().zip(list.elements()) {
            if let Offset::Offset(offset @ 0..) = element.offset() {
                next_offsets.push((topic, partition, offset as u64));
            }
        }
        next_offsets
    }
}

impl Drop for Fetcher {
    fn drop(&mut self) {
        for fetched in self.topics.values() {
            for &partition in &fetched.started_partitions {
                // SAFETY: a topic with a started partition is not null, and the fields are dropped only after this.
                unsafe { rd_kafka_consume_stop(fetched.native.as_ptr(), partition) };
            }
        }
    }
}
