//! Fetches at a commit, to tell a record from a transaction marker. Only offsets and timestamps are kept.

use std::cell::Cell;
use std::collections::hash_map::Entry;
use std::time::{Duration, Instant};

use foldhash::HashMap;
use lagline_engine::Name;
use lagline_engine::collect::background::{BatchHeader, Budget, FirstRecord, RecordRead};
use lagline_engine::model::KafkaError;
use rdkafka::error::RDKafkaErrorCode;
use rdkafka::{Message, Offset};

use super::ffi::Fetcher;
use super::handle::ManagedHandle;
use super::properties::Role;
use crate::settings::Settings;

const PARTITIONS_PER_BATCH: usize = 200;
const FETCH_BYTES: u64 = 16 << 10;
/// librdkafka fetches ahead on its own, so it is kept away from long backlogs.
const MAX_BACKLOG: u64 = 1_000;
const POLL_TIMEOUT: Duration = Duration::from_millis(20);

pub struct RecordReader {
    handle: ManagedHandle,
    /// Each call starts further along its reads, so that partitions that never respond do not use up every timeout.
    rotation: Cell<usize>,
}

/// The reads that are fetched together: the index of each, by topic and partition.
type ReadBatch<'a> = HashMap<(&'a str, i32), usize>;

impl RecordReader {
    pub fn new(settings: Settings) -> Self {
        let overrides = [
            ("isolation.level", "read_committed"),
            ("auto.offset.reset", "error"),
            ("fetch.wait.max.ms", "50"),
            ("max.partition.fetch.bytes", "16384"),
            ("queued.max.messages.kbytes", "4096"),
        ];
        Self { handle: ManagedHandle::new(settings, Role::Reader, &overrides), rotation: Cell::new(0) }
    }

    /// Fills in the results that are `None`, until the budget is spent. Returns the topics on which Read may have been
    /// denied. This blocks the thread.
    pub async fn read(
        &self,
        reads: &[RecordRead],
        budget: Budget,
        results: &mut [Option<FirstRecord>],
    ) -> Result<Vec<Name>, KafkaError> {
        let is_small = |read: &RecordRead| read.is_at_rest && read.end.saturating_sub(read.from) <= MAX_BACKLOG;
        let mut pending =
            Vec::from_iter((0..reads.len()).filter(|&index| results[index].is_none() && is_small(&reads[index])));
        let mut denied_topics = Vec::new();
        if pending.is_empty() {
            return Ok(denied_topics);
        }
        let handle = self.handle.current().await?;
        let deadline = Instant::now() + budget.record_read_time;
        let rotation = self.rotation.get();
        self.rotation.set(rotation.wrapping_add(PARTITIONS_PER_BATCH));
        let first = rotation % pending.len();
        pending.rotate_left(first);
        pending.truncate(budget.record_read_bytes.div_ceil(FETCH_BYTES) as usize);
        while !pending.is_empty() && Instant::now() < deadline {
            let batch = take_batch(reads, &mut pending);
            let was_denied = read_batch(Fetcher::new(handle.clone()), reads, &batch, deadline, results)?;
            // The error does not name its topic, so every read without a result counts as denied.
            for &index in batch.values() {
                if was_denied && results[index].is_none() {
                    results[index] = Some(FirstRecord::Unreadable);
                    denied_topics.push(reads[index].log.topic.clone());
                }
            }
        }
        Ok(denied_topics)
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

/// Returns whether Read was denied on some topic.
fn read_batch(
    mut fetcher: Fetcher,
    reads: &[RecordRead],
    batch: &ReadBatch<'_>,
    deadline: Instant,
    results: &mut [Option<FirstRecord>],
) -> Result<bool, KafkaError> {
    for &index in batch.values() {
        let RecordRead { log, from, .. } = &reads[index];
        fetcher.start(&log.topic, log.number, Offset::Offset(*from as i64))?;
    }

    let mut was_denied = false;
    while batch.values().any(|&index| results[index].is_none()) && Instant::now() < deadline {
        match fetcher.handle().poll(POLL_TIMEOUT) {
            Some(Ok(record)) => {
                if let Some(&index) = batch.get(&(record.topic(), record.partition()))
                    && let Ok(offset) = record.offset().try_into()
                {
                    let batch = BatchHeader::of_one_record(offset, record.timestamp().to_millis().unwrap_or(-1));
                    results[index].get_or_insert(FirstRecord::At { offset, batch });
                }
            }
            Some(Err(error)) => {
                was_denied |= error.rdkafka_error_code() == Some(RDKafkaErrorCode::TopicAuthorizationFailed);
            }
            None => {
                for (topic, partition, next_offset) in fetcher.next_offsets() {
                    let Some(&index) = batch.get(&(topic, partition)) else { continue };
                    let end = reads[index].end;
                    if next_offset >= end {
                        results[index].get_or_insert(FirstRecord::NoneBefore(end));
                    }
                }
            }
        }
    }
    Ok(was_denied)
}
