//! The partitions of one topic that a consumer reads, though its handle is replaced now and then.

use std::collections::BTreeSet;
use std::sync::{Arc, Weak};

use lagline_engine::{Fault, FaultKind, Name};
use rdkafka::consumer::Consumer;
use rdkafka::error::KafkaResult;
use rdkafka::{Offset, TopicPartitionList};

use super::handle::{Handle, Handles};

#[derive(Default)]
pub struct Assignment {
    handle: Weak<Handle>,
    partitions: BTreeSet<i32>,
}

impl Assignment {
    fn extend(&mut self, handle: &Arc<Handle>, topic: &str, wanted: &[(i32, Offset)]) -> KafkaResult<()> {
        if self.handle.as_ptr() != Arc::as_ptr(handle) {
            *self = Self { handle: Arc::downgrade(handle), partitions: BTreeSet::new() };
        }
        let mut more = TopicPartitionList::new();
        for &(number, offset) in wanted.iter().filter(|(number, _)| !self.partitions.contains(number)) {
            more.add_partition_offset(topic, number, offset)?;
        }
        if more.count() > 0 {
            handle.incremental_assign(&more)?;
            self.partitions.extend(wanted.iter().map(|&(number, _)| number));
        }
        Ok(())
    }
}

impl Handles {
    /// Starts on each of `wanted` that the current handle does not read yet, and then runs `poll`, which blocks.
    pub async fn read<T: Send + 'static>(
        &self,
        assignment: &mut Assignment,
        topic: Name,
        wanted: Vec<(i32, Offset)>,
        poll: impl FnOnce(&Handle) -> T + Send + 'static,
    ) -> Result<T, Fault> {
        let (handle, mut taken) = (self.current().await?, std::mem::take(assignment));
        let outcome;
        (outcome, *assignment) =
            super::blocking(move || (taken.extend(&handle, &topic, &wanted).map(|()| poll(&handle)), taken)).await?;
        outcome.map_err(|error| FaultKind::Refused.because(error.to_string()))
    }
}
