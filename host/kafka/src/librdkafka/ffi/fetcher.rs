//! Reads partitions through librdkafka's simple consumer.
//!
//! rdkafka's own `assign` needs a group id, and librdkafka then keeps looking up that group's coordinator: twice a
//! second, each time with a denial, if the principal may not describe it.

use std::collections::{BTreeMap, BTreeSet};
use std::ptr::null_mut;
use std::sync::Arc;

use lagline_engine::{Fault, FaultKind, Name};
use rdkafka::bindings::*;
use rdkafka::consumer::Consumer;
use rdkafka::{Offset, TopicPartitionList};

use super::{Guard, Handle, c_name};

/// The records come from polling its handle, which must have no group id. Dropping it stops all its partitions.
pub struct Fetcher {
    /// Before the handle, since they must be destroyed first.
    topics: BTreeMap<Name, (Guard<rd_kafka_topic_t>, BTreeSet<i32>)>,
    handle: Arc<Handle>,
}

// SAFETY: librdkafka's topic objects may be used and destroyed on any thread.
unsafe impl Send for Fetcher {}

impl Fetcher {
    pub fn new(handle: Arc<Handle>) -> Self {
        Self { topics: BTreeMap::new(), handle }
    }

    pub fn handle(&self) -> &Arc<Handle> {
        &self.handle
    }

    /// It does nothing for a partition that is being read already.
    pub fn start(&mut self, topic: &Name, partition: i32, offset: Offset) -> Result<(), Fault> {
        let client = self.handle.client().native_ptr();
        let (native, started) = self.topics.entry(topic.clone()).or_insert_with(|| {
            // SAFETY: the client is alive, and the name is copied.
            let native = unsafe { rd_kafka_topic_new(client, c_name(topic).as_ptr(), null_mut()) };
            (Guard(native, rd_kafka_topic_destroy), BTreeSet::new())
        });
        if started.contains(&partition) {
            return Ok(());
        }
        let refused = || FaultKind::Refused.because(format!("librdkafka cannot read partition {partition} of {topic}"));
        let offset = offset.to_raw().filter(|_| !native.0.is_null()).ok_or_else(refused)?;
        // SAFETY: the topic is not null, and librdkafka takes its own reference to the queue.
        let status = unsafe {
            let queue = Guard(rd_kafka_queue_get_main(client), rd_kafka_queue_destroy);
            rd_kafka_consume_start_queue(native.0, partition, offset, queue.0)
        };
        if status != 0 {
            return Err(refused());
        }
        started.insert(partition);
        Ok(())
    }

    /// The next offset of each partition from which something was read. Transaction markers are never handed over, but
    /// they do move it.
    pub fn positions(&self) -> Vec<(&str, i32, u64)> {
        let mut partitions = Vec::new();
        let mut list = TopicPartitionList::new();
        for (topic, (_, started)) in &self.topics {
            for &partition in started {
                list.add_partition(topic, partition);
                partitions.push((&**topic, partition));
            }
        }
        // SAFETY: both are alive, and the call only fills in the list's offsets.
        unsafe { rd_kafka_position(self.handle.client().native_ptr(), list.ptr()) };
        let positions = partitions.into_iter().zip(list.elements()).filter_map(|((topic, partition), element)| {
            Some((topic, partition, element.offset().to_raw()?.try_into().ok()?))
        });
        positions.collect()
    }
}

impl Drop for Fetcher {
    fn drop(&mut self) {
        for (native, started) in self.topics.values() {
            for &partition in started {
                // SAFETY: a topic with a started partition is not null.
                unsafe { rd_kafka_consume_stop(native.0, partition) };
            }
        }
    }
}
