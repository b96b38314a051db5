//! Reads batch headers from each commit on, until it finds a record or the end of the log.
//!
//! Kafka cannot send a header without its batch, and leaves out a batch that is over the requested size. So each read
//! starts with a size that only fits markers and small batches, and asks for more only where that showed nothing.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::time::Instant;

use futures_util::future::join_all;
use kafka_protocol::ResponseError;
use lagline_engine::collect::PartitionRef;
use lagline_engine::collect::background::{Budget, FirstRecord, RecordRead};
use lagline_engine::model::{KafkaError, KafkaErrorKind, Resource};
use lagline_engine::{BrokerId, Name};
use lagline_formats::fetch::{FetchedPartition, Found};

use super::client::NativeClient;
use super::requests::fetch::FetchedRange;
use crate::errors;

const FIRST_FETCH_BYTES: u32 = 1 << 10;
const GROWTH_FACTOR: u32 = 8;
/// A batch over this size gets a request of its own, since a broker always sends the first batch of a response whole.
const LARGEST_SHARED_FETCH_BYTES: u32 = 512 << 10;
/// Each partition may cost the broker a read from disk, so a request must not hold one of its threads for long.
const PARTITIONS_PER_REQUEST: usize = 100;

/// Fills in each result that is `None`, until the budget is spent. Returns the topics on which Read was denied, and the
/// first other error.
pub async fn read_headers(
    client: &NativeClient,
    reads: &[RecordRead],
    budget: Budget,
    results: &mut [Option<FirstRecord>],
) -> (Vec<Name>, Option<KafkaError>) {
    let mut walks_by_leader = BTreeMap::<BrokerId, Vec<Walk>>::new();
    for (read, result) in reads.iter().zip(results).filter(|(_, result)| result.is_none()) {
        let walk = Walk { read, result, offset: read.from, max_bytes: FIRST_FETCH_BYTES, is_done: false };
        walks_by_leader.entry(read.log.leader.broker).or_default().push(walk);
    }
    let reader = HeaderReader {
        client,
        budget,
        deadline: Instant::now() + budget.record_read_time,
        bytes_left: Cell::new(budget.record_read_bytes.try_into().unwrap_or(i64::MAX)),
        denied_topics: RefCell::default(),
        first_error: RefCell::default(),
    };
    join_all(walks_by_leader.into_iter().map(|(leader, walks)| reader.read_from(leader, walks))).await;
    (reader.denied_topics.into_inner(), reader.first_error.into_inner())
}

/// One read on its way through the log.
struct Walk<'a> {
    read: &'a RecordRead,
    result: &'a mut Option<FirstRecord>,
    offset: u64,
    /// The size of the next fetch.
    max_bytes: u32,
    is_done: bool,
}

impl<'a> Walk<'a> {
    fn partition(&self) -> PartitionRef<'a> {
        let log = &self.read.log;
        PartitionRef { topic: &log.topic, number: log.number, leader_epoch: log.leader.epoch }
    }

    fn key(&self) -> (&'a str, i32) {
        (&self.read.log.topic, self.read.log.number)
    }

    fn needs_own_request(&self) -> bool {
        self.max_bytes > LARGEST_SHARED_FETCH_BYTES
    }

    fn fetch_bytes(&self) -> u32 {
        self.max_bytes.min(LARGEST_SHARED_FETCH_BYTES)
    }

    fn finish(&mut self, result: FirstRecord) {
        *self.result = Some(result);
        self.is_done = true;
    }

    fn advance(&mut self, fetched: &FetchedPartition) {
        let end = u64::try_from(fetched.high_watermark).unwrap_or(0).max(self.offset);
        let next_offset = match fetched.first_record_from(self.offset) {
            Found::Record(batch) => {
                return self.finish(FirstRecord::At { offset: batch.first_offset.clamp(self.offset, end), batch });
            }
            Found::NoRecordBefore(offset) => offset.min(end),
        };
        if next_offset >= self.read.end {
            return self.finish(FirstRecord::NoneBefore(next_offset));
        }
        if u64::try_from(fetched.last_stable_offset).is_ok_and(|stable| next_offset >= stable && stable < end) {
            return self.finish(FirstRecord::InOpenTransaction(next_offset));
        }
        if next_offset > self.offset {
            // This stands if the budget runs out, and a later plan goes on from here.
            *self.result = Some(FirstRecord::NoneBefore(next_offset));
            self.offset = next_offset;
            self.max_bytes = LARGEST_SHARED_FETCH_BYTES.min(self.max_bytes.saturating_mul(GROWTH_FACTOR));
        } else if self.needs_own_request() {
            // An empty response does not show that no record waits: the broker may not serve this fetch at all.
            self.finish(FirstRecord::Unreadable);
        } else {
            self.max_bytes *= GROWTH_FACTOR;
        }
    }
}

struct HeaderReader<'a> {
    client: &'a NativeClient,
    budget: Budget,
    deadline: Instant,
    /// All brokers share this. It goes below zero if the last fetch or batch is larger than what was left.
    bytes_left: Cell<i64>,
    denied_topics: RefCell<Vec<Name>>,
    first_error: RefCell<Option<KafkaError>>,
}

impl HeaderReader<'_> {
    /// `walks` has the most urgent first.
    async fn read_from(&self, leader: BrokerId, mut walks: Vec<Walk<'_>>) {
        if let Err(error) = self.walk_all(leader, &mut walks).await {
            for walk in walks.iter_mut().filter(|walk| !walk.is_done) {
                self.fail(walk, &error);
            }
        }
    }

    async fn walk_all(&self, leader: BrokerId, walks: &mut Vec<Walk<'_>>) -> Result<(), KafkaError> {
        self.leave_out_remote_offsets(leader, walks).await?;
        loop {
            walks.retain(|walk| !walk.is_done);
            if walks.is_empty() || self.bytes_left.get() <= 0 {
                return Ok(());
            }
            self.fetch_once(leader, self.next_request(walks)).await?;
            if Instant::now() >= self.deadline {
                return Ok(());
            }
        }
    }

    /// A fetch below the local log start would download a segment from the remote tier.
    async fn leave_out_remote_offsets(&self, leader: BrokerId, walks: &mut [Walk<'_>]) -> Result<(), KafkaError> {
        let by_key: BTreeMap<_, _> = walks.iter().map(|walk| (walk.key(), walk.partition())).collect();
        let (keys, partitions): (Vec<_>, Vec<_>) = by_key.into_iter().unzip();
        let local_starts = self.client.local_starts(leader, &partitions, self.budget.request_timeout).await?;
        let local_starts: BTreeMap<_, _> = keys.into_iter().zip(local_starts).collect();
        for walk in walks {
            match local_starts.get(&walk.key()) {
                Some(&Ok(local_start)) if walk.offset < local_start => walk.finish(FirstRecord::Remote { local_start }),
                Some(Ok(_)) => {}
                Some(Err(error)) => self.fail(walk, error),
                None => walk.is_done = true,
            }
        }
        Ok(())
    }

    /// Takes the most urgent walk, and as many others as fit. A request names each partition only once.
    fn next_request<'w, 'a>(&self, walks: &'w mut [Walk<'a>]) -> Vec<&'w mut Walk<'a>> {
        let mut by_key = BTreeMap::new();
        let mut bytes_left = self.bytes_left.get();
        for walk in walks {
            let bytes = i64::from(walk.fetch_bytes());
            let needs_own_request = walk.needs_own_request();
            if by_key.is_empty() || (!needs_own_request && bytes <= bytes_left && !by_key.contains_key(&walk.key())) {
                bytes_left -= bytes;
                by_key.insert(walk.key(), walk);
                if needs_own_request || by_key.len() == PARTITIONS_PER_REQUEST {
                    break;
                }
            }
        }
        by_key.into_values().collect()
    }

    async fn fetch_once(&self, leader: BrokerId, walks: Vec<&mut Walk<'_>>) -> Result<(), KafkaError> {
        let ranges = Vec::from_iter(walks.iter().map(|walk| FetchedRange {
            partition: walk.partition(),
            offset: walk.offset,
            max_bytes: walk.fetch_bytes(),
        }));
        // The bytes are set aside while the request runs, so that the other brokers' requests cannot spend them too.
        let reserved: i64 = ranges.iter().map(|range| i64::from(range.max_bytes)).sum();
        self.bytes_left.update(|left| left - reserved);
        let responses = self.client.fetch(leader, &ranges, self.budget.request_timeout).await?;
        let received: usize = responses.iter().flatten().map(|fetched| fetched.record_bytes).sum();
        self.bytes_left.update(|left| left + reserved - received as i64);

        for (walk, fetched) in walks.into_iter().zip(responses) {
            // Retention may have deleted the offset since the cycle, and the next cycle will see that.
            let Some(fetched) = fetched.filter(|fetched| fetched.error_code != ResponseError::OffsetOutOfRange.code())
            else {
                walk.is_done = true;
                continue;
            };
            match errors::check(fetched.error_code) {
                Ok(()) => walk.advance(&fetched),
                Err(error) => self.fail(walk, &error),
            }
        }
        Ok(())
    }

    fn fail(&self, walk: &mut Walk, error: &KafkaError) {
        match error.kind {
            // The cycle reports these, and the next plan tries again.
            KafkaErrorKind::Moved | KafkaErrorKind::Unreachable => walk.is_done = true,
            KafkaErrorKind::Denied(Resource::Topic) => {
                self.denied_topics.borrow_mut().push(walk.read.log.topic.clone());
                walk.finish(FirstRecord::Unreadable);
            }
            _ => {
                self.first_error.borrow_mut().get_or_insert_with(|| error.clone());
                walk.finish(FirstRecord::Unreadable);
            }
        }
    }
}
