//! Follows a topic, and keeps the latest value of each key. It joins no group, and creates no topic.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use lagline_engine::collect::{Cluster, OffsetSpec, PartitionRef};
use lagline_engine::model::{InputEntry, KafkaError};
use lagline_engine::{BrokerId, Name};
use rdkafka::error::RDKafkaErrorCode;
use rdkafka::{Message, Offset};

use crate::acls::Operation;
use crate::librdkafka::{DescribedTopic, Fetcher, LibrdkafkaClient, ManagedHandle, Role, poll_until};
use crate::settings::Settings;

const POLL_DURATION: Duration = Duration::from_millis(50);
const PROPERTIES: &[(&str, &str)] = &[
    ("isolation.level", "read_committed"),
    ("auto.offset.reset", "error"),
    ("enable.partition.eof", "false"),
    ("queued.max.messages.kbytes", "4096"),
    ("fetch.max.bytes", "4194304"),
    ("fetch.queue.backoff.ms", "20"),
];

#[derive(Debug, thiserror::Error)]
pub enum TopicTableError {
    #[error("the topic does not exist")]
    Missing,
    #[error("lagline needs the Describe and Read ACLs on the topic")]
    Denied,
    #[error("partition {0} of the topic has no leader")]
    NoLeader(i32),
    #[error("the topic's latest values are over the size limit")]
    TooLarge,
    #[error("the topic has been truncated or replaced, and will be read again from its start")]
    LogChanged,
    #[error("lagline has yet to reach the end of the topic")]
    Behind,
    #[error(transparent)]
    Kafka(#[from] KafkaError),
}

pub struct TopicTable {
    topic: Name,
    max_bytes: u64,
    admin: LibrdkafkaClient,
    consumer: ManagedHandle,
    fetcher: Option<Fetcher>,
    /// A blocking thread fills this.
    contents: Arc<Mutex<Contents>>,
}

#[derive(Default)]
struct Contents {
    values: BTreeMap<Vec<u8>, LatestValue>,
    bytes: u64,
    next_offsets: BTreeMap<i32, u64>,
}

struct LatestValue {
    partition: i32,
    offset: u64,
    value: Vec<u8>,
}

/// Each partition's log start offset and last stable offset.
type LogRanges = BTreeMap<i32, (u64, u64)>;

impl TopicTable {
    pub fn new(settings: &Settings, topic: Name, max_bytes: u64) -> Self {
        let settings = settings.with_client_id_suffix("inputs");
        let consumer = ManagedHandle::new(settings.clone(), Role::Reader, PROPERTIES);
        Self {
            topic,
            max_bytes,
            admin: LibrdkafkaClient::new(settings),
            consumer,
            fetcher: None,
            contents: Arc::default(),
        }
    }

    /// Reads up to the topic's present end. After a timeout, the next call goes on from where this one stopped.
    pub async fn read(&mut self, timeout: Duration) -> Result<Vec<InputEntry>, TopicTableError> {
        let result = self.catch_up(timeout).await;
        if !matches!(
            result,
            Ok(_) | Err(TopicTableError::Behind | TopicTableError::NoLeader(_) | TopicTableError::Kafka(_))
        ) {
            self.fetcher = None;
            self.contents = Arc::default();
            self.consumer.discard().await;
        }
        let ranges = result?;
        let mut contents = self.contents.lock().unwrap_or_else(PoisonError::into_inner);
        // A new lagline would not find the records that retention has deleted either.
        contents
            .values
            .retain(|_, latest| ranges.get(&latest.partition).is_some_and(|&(start, _)| latest.offset >= start));
        contents.bytes = contents.values.iter().map(|(key, latest)| InputEntry::size_of(key, &latest.value)).sum();
        Ok(contents
            .values
            .iter()
            .map(|(key, latest)| InputEntry { key: key.clone(), value: latest.value.clone() })
            .collect())
    }

    async fn catch_up(&mut self, timeout: Duration) -> Result<LogRanges, TopicTableError> {
        let deadline = Instant::now() + timeout;
        let earlier_offsets = self.next_offsets();
        let ranges = self.log_ranges(timeout).await?;
        if earlier_offsets.iter().any(|(number, next)| ranges.get(number).is_none_or(|(_, end)| end < next)) {
            return Err(TopicTableError::LogChanged);
        }
        loop {
            let next_offsets = self.next_offsets();
            if ranges.iter().all(|(number, (start, end))| next_offsets.get(number).unwrap_or(start) >= end) {
                return Ok(ranges);
            }
            if Instant::now() >= deadline {
                return Err(TopicTableError::Behind);
            }
            let offset_of =
                |number| next_offsets.get(number).map_or(Offset::Beginning, |&next| Offset::Offset(next as i64));
            let partitions = ranges.keys().map(|number| (*number, offset_of(number))).collect();
            let (contents, max_bytes) = (self.contents.clone(), self.max_bytes);
            let poll = move |fetcher: &Fetcher| {
                contents.lock().unwrap_or_else(PoisonError::into_inner).poll(fetcher, max_bytes)
            };
            self.consumer.fetch(&mut self.fetcher, self.topic.clone(), partitions, poll).await??;
        }
    }

    fn next_offsets(&self) -> BTreeMap<i32, u64> {
        self.contents.lock().unwrap_or_else(PoisonError::into_inner).next_offsets.clone()
    }

    async fn log_ranges(&self, timeout: Duration) -> Result<LogRanges, TopicTableError> {
        let partitions = match self.admin.describe_topic(self.topic.clone(), timeout).await? {
            DescribedTopic::Found { partitions, operations } if !operations.rule_out(Operation::Read) => partitions,
            DescribedTopic::Found { .. } | DescribedTopic::Denied => return Err(TopicTableError::Denied),
            DescribedTopic::Missing => return Err(TopicTableError::Missing),
        };
        let mut by_leader = BTreeMap::<BrokerId, Vec<PartitionRef>>::new();
        for partition in partitions {
            let leader = partition.leader.ok_or(TopicTableError::NoLeader(partition.number))?;
            by_leader.entry(leader).or_default().push(PartitionRef {
                topic: &self.topic,
                number: partition.number,
                leader_epoch: -1,
            });
        }
        let mut ranges = LogRanges::new();
        for (leader, mut led) in by_leader {
            led.sort_unstable_by_key(|partition| partition.number);
            let offsets =
                self.admin.list_offsets(leader, &[OffsetSpec::Earliest, OffsetSpec::LastStable], &led, timeout).await?;
            let offsets = offsets.into_iter().collect::<Result<Vec<_>, _>>()?;
            for ((partition, &start), &end) in led.iter().zip(&offsets).zip(offsets.iter().skip(led.len())) {
                ranges.insert(partition.number, (start, end));
            }
        }
        Ok(ranges)
    }
}

impl Contents {
    /// Applies the records that arrive within [`POLL_DURATION`]. This blocks the thread.
    fn poll(&mut self, fetcher: &Fetcher, max_bytes: u64) -> Result<(), TopicTableError> {
        let deadline = Instant::now() + POLL_DURATION;
        while let Some(polled) = poll_until(fetcher.handle(), deadline) {
            match polled.as_ref().map_err(|error| error.rdkafka_error_code()) {
                Ok(record) => self.apply(record),
                Err(Some(RDKafkaErrorCode::TopicAuthorizationFailed)) => return Err(TopicTableError::Denied),
                Err(Some(RDKafkaErrorCode::AutoOffsetReset | RDKafkaErrorCode::LogTruncation)) => {
                    return Err(TopicTableError::LogChanged);
                }
                // librdkafka recovers from the others by itself, or else the read times out.
                Err(_) => {}
            }
            if self.bytes > max_bytes {
                return Err(TopicTableError::TooLarge);
            }
        }
        self.next_offsets.extend(fetcher.next_offsets().into_iter().map(|(_, number, next)| (number, next)));
        Ok(())
    }

    fn apply(&mut self, record: &impl Message) {
        let Some(key) = record.key() else { return };
        if let Some(replaced) = self.values.remove(key) {
            self.bytes -= InputEntry::size_of(key, &replaced.value);
        }
        if let Some(value) = record.payload() {
            self.bytes += InputEntry::size_of(key, value);
            let latest =
                LatestValue { partition: record.partition(), offset: record.offset() as u64, value: value.to_vec() };
            self.values.insert(key.to_vec(), latest);
        }
    }
}
