//! Fetches at a commit, to tell a record from a transaction marker. Only offsets are kept, never a record's contents.

use std::cell::Cell;
use std::collections::hash_map::Entry;
use std::time::{Duration, Instant};

use foldhash::HashMap;
use lagline_engine::collect::background::{FirstRecord, RecordRead};
use lagline_engine::model::KafkaError;
use rdkafka::error::RDKafkaErrorCode;
use rdkafka::{Message, Offset};

use super::ffi::Fetcher;
use super::handle::ManagedHandle;
use super::properties::Role;
use crate::settings::Settings;

const PARTITIONS_PER_BATCH: usize = 200;
const POLL_TIMEOUT: Duration = Duration::from_millis(20);

pub struct RecordReader {
    handle: ManagedHandle,
    /// Each call starts further along its reads, so that partitions that never respond do not use up every timeout.
    rotation: Cell<usize>,
}

/// The reads that are fetched together: the index of each, by topic and partition.
type ReadBatch<'a> = HashMap<(&'a str, i32), usize>;

impl RecordReader {
    pub fn new(settings: Settings, read_committed: bool) -> Self {
        let overrides = [
            ("isolation.level", if read_committed { "read_committed" } else { "read_uncommitted" }),
            ("auto.offset.reset", "error"),
            ("fetch.wait.max.ms", "50"),
            ("max.partition.fetch.bytes", "16384"),
            ("queued.max.messages.kbytes", "4096"),
        ];
        Self { handle: ManagedHandle::new(settings, Role::Reader, &overrides), rotation: Cell::new(0) }
    }

    /// Fills in each result that is `None`, until the time runs out. This blocks the thread.
    pub async fn read(
        &self,
        reads: &[RecordRead],
        timeout: Duration,
        results: &mut [Option<FirstRecord>],
    ) -> Result<(), KafkaError> {
        let mut pending = Vec::from_iter((0..reads.len()).filter(|&index| results[index].is_none()));
        if pending.is_empty() {
            return Ok(());
        }
        let handle = self.handle.current().await?;
        let deadline = Instant::now() + timeout;
        let rotation = self.rotation.get();
        self.rotation.set(rotation.wrapping_add(PARTITIONS_PER_BATCH));
        let first = rotation % pending.len();
        pending.rotate_left(first);
        while !pending.is_empty() && Instant::now() < deadline {
            let batch = take_batch(reads, &mut pending);
            read_batch(Fetcher::new(handle.clone()), reads, &batch, deadline, results)?;
        }
        Ok(())
    }
}

/// A partition is fetched from one offset at a time, so a second read of the same partition stays pending.
fn take_batch<'a>(reads: &'a [RecordRead], pending: &mut Vec<usize>) -> ReadBatch<'a> {
    let mut batch = ReadBatch::default();
    for index in std::mem::take(pending) {
        let log = &reads[index].log;
        if batch.len() < PARTITIONS_PER_BATCH
            && let Entry::Vacant(entry) = batch.entry((&log.topic, log.number))
        {
            entry.insert(index);
        } else {
            pending.push(index);
        }
    }
    batch
}

fn read_batch(
    mut fetcher: Fetcher,
    reads: &[RecordRead],
    batch: &ReadBatch<'_>,
    deadline: Instant,
    results: &mut [Option<FirstRecord>],
) -> Result<(), KafkaError> {
    for &index in batch.values() {
        let RecordRead { log, commit, .. } = &reads[index];
        fetcher.start(&log.topic, log.number, Offset::Offset(*commit as i64))?;
    }

    let mut was_denied = false;
    while batch.values().any(|&index| results[index].is_none()) && Instant::now() < deadline {
        match fetcher.handle().poll(POLL_TIMEOUT) {
            Some(Ok(record)) => {
                if let Some(&index) = batch.get(&(record.topic(), record.partition()))
                    && let Ok(offset) = record.offset().try_into()
                {
                    results[index].get_or_insert(FirstRecord::At(offset));
                }
            }
            Some(Err(error)) => {
                was_denied |= error.rdkafka_error_code() == Some(RDKafkaErrorCode::TopicAuthorizationFailed);
            }
            None => {
                for (topic, partition, next_offset) in fetcher.next_offsets() {
                    let Some(&index) = batch.get(&(topic, partition)) else { continue };
                    let visible_end = reads[index].visible_end;
                    if next_offset >= visible_end {
                        results[index].get_or_insert(FirstRecord::NoneBefore(visible_end));
                    }
                }
            }
        }
    }
    // The error does not name its topic, so every read without a result counts as denied.
    if was_denied {
        for &index in batch.values() {
            results[index].get_or_insert(FirstRecord::Denied);
        }
    }
    Ok(())
}
