//! Runs real producers and consumers, through librdkafka.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use rdkafka::config::ClientConfig;
use rdkafka::consumer::{BaseConsumer, CommitMode, Consumer};
use rdkafka::error::{KafkaError, RDKafkaErrorCode};
use rdkafka::producer::{BaseProducer, BaseRecord, DeliveryResult, Producer as _, ProducerContext};
use rdkafka::{ClientContext, Message, Offset, TopicPartitionList};

use crate::wait::{WAIT_TIMEOUT, wait_until};

struct MustDeliver;

impl ClientContext for MustDeliver {}

impl ProducerContext for MustDeliver {
    type DeliveryOpaque = ();

    fn delivery(&self, result: &DeliveryResult<'_>, (): ()) {
        // Records that are still queued when the producer is dropped are purged.
        let is_purged = |error: &KafkaError| {
            matches!(error.rdkafka_error_code(), Some(RDKafkaErrorCode::PurgeQueue | RDKafkaErrorCode::PurgeInflight))
        };
        if let Err((error, message)) = result
            && !is_purged(error)
        {
            panic!("a record for {} was not delivered: {error}", message.topic());
        }
    }
}

pub struct Producer(BaseProducer<MustDeliver>, ClientConfig);

impl Producer {
    pub fn new(bootstrap: &str) -> Self {
        Self::with(bootstrap, &[])
    }

    /// Creates a producer with these additional librdkafka properties.
    pub fn with(bootstrap: &str, settings: &[(&str, &str)]) -> Self {
        let mut config = ClientConfig::new();
        config.set("bootstrap.servers", bootstrap).set("allow.auto.create.topics", "false").set("linger.ms", "1");
        config.set("enable.idempotence", "true").set("transaction.timeout.ms", "600000");
        config.extend(settings.iter().map(|&(key, value)| (key.to_owned(), value.to_owned())));
        Self(config.create_with_context(MustDeliver).unwrap(), config)
    }

    /// Creates a producer whose records stay in an open transaction until [`Self::commit`].
    pub fn in_transaction(bootstrap: &str, id: &str) -> Self {
        Self::with(bootstrap, &[("transactional.id", id)]).begin()
    }

    pub fn begin(self) -> Self {
        self.0.init_transactions(WAIT_TIMEOUT).and_then(|()| self.0.begin_transaction()).unwrap();
        self
    }

    /// Commits the transaction, and returns once its markers are in the logs.
    pub fn commit(self) {
        self.0.commit_transaction(WAIT_TIMEOUT).unwrap();
        self.await_markers();
    }

    pub fn abort(self) {
        self.0.abort_transaction(WAIT_TIMEOUT).unwrap();
        self.await_markers();
    }

    /// Kafka responds before it writes the markers, but blocks a new producer with the same transactional id until it
    /// has.
    fn await_markers(self) {
        self.1.create::<BaseProducer>().unwrap().init_transactions(WAIT_TIMEOUT).unwrap();
    }

    /// Adds an offset commit on partition 0 to the open transaction.
    pub fn send_commit(&self, group: &str, topic: &str, offset: i64) {
        let consumer: BaseConsumer = ClientConfig::new().set("group.id", group).create().unwrap();
        let mut offsets = TopicPartitionList::new();
        offsets.add_partition_offset(topic, 0, Offset::Offset(offset)).unwrap();
        self.0.send_offsets_to_transaction(&offsets, &consumer.group_metadata().unwrap(), WAIT_TIMEOUT).unwrap();
    }

    /// Sends one record for each timestamp. A timestamp of -1 means that the record has none.
    pub fn send_with_timestamps(&self, topic: &str, partition: i32, timestamps: &[i64]) {
        for &timestamp in timestamps {
            let record = BaseRecord::<(), _>::to(topic).partition(partition).payload(&[0; 16]).timestamp(timestamp);
            self.0.send(record).map_err(|(error, _)| error).unwrap();
        }
        self.flush();
    }

    /// Sends one record to partition 0, in a batch of its own.
    /// Sends one record, which is a tombstone if it has no value.
    pub fn send_record(&self, topic: &str, key: &str, value: Option<&str>) {
        let record = BaseRecord { payload: value, ..BaseRecord::to(topic).key(key) };
        self.0.send(record).map_err(|(error, _)| error).unwrap();
        self.flush();
    }

    pub fn send_keyed(&self, topic: &str, key: &str, timestamp: i64) {
        let record = BaseRecord::to(topic).partition(0).key(key).payload(&[0; 16]).timestamp(timestamp);
        self.0.send(record).map_err(|(error, _)| error).unwrap();
        self.flush();
    }

    /// Adds `counts[n]` records to partition `n`, and waits until they are written.
    pub fn send(&self, topic: &str, counts: &[i64]) {
        self.queue(topic, counts);
        self.flush();
    }

    pub fn queue(&self, topic: &str, counts: &[i64]) {
        for (partition, &count) in (0..).zip(counts) {
            for _ in 0..count {
                let record = BaseRecord::<(), _>::to(topic).partition(partition).payload("a b c d e f g h ");
                self.0.send(record).map_err(|(error, _)| error).unwrap();
            }
        }
    }

    /// Handles delivery reports until `deadline`, without waiting for records that cannot be delivered.
    pub fn serve_until(&self, deadline: Instant) {
        loop {
            self.0.poll(deadline.saturating_duration_since(Instant::now()));
            if Instant::now() >= deadline {
                return;
            }
        }
    }

    /// How many records have yet to be written.
    pub fn backlog(&self) -> i32 {
        self.0.in_flight_count()
    }

    pub fn flush(&self) {
        // rdkafka's own flush sleeps for 100 ms at a time.
        while self.0.in_flight_count() > 0 {
            self.0.poll(Duration::from_millis(1));
        }
    }
}

/// A client that commits without joining its group, and recovers from broker failures.
pub struct Committer(BaseConsumer);

impl Committer {
    pub fn new(bootstrap: &str, group: &str) -> Self {
        let mut config = ClientConfig::new();
        config.set("bootstrap.servers", bootstrap).set("group.id", group).set("socket.timeout.ms", "3000");
        Self(config.create().unwrap())
    }

    /// Commits the same offset on the first `partitions` partitions, and ignores a failure.
    pub fn try_commit(&self, topic: &str, partitions: i32, offset: i64) {
        let mut offsets = TopicPartitionList::new();
        for partition in 0..partitions {
            offsets.add_partition_offset(topic, partition, Offset::Offset(offset)).unwrap();
        }
        _ = self.0.commit(&offsets, CommitMode::Sync);
    }
}

/// Repeats a step on a thread of its own until it is dropped.
pub struct Repeating {
    stop: Arc<AtomicBool>,
    thread: Option<JoinHandle<()>>,
}

impl Repeating {
    pub fn start(mut step: impl FnMut() + Send + 'static) -> Self {
        let stop = Arc::new(AtomicBool::new(false));
        let stopped = stop.clone();
        let thread = thread::spawn(move || {
            while !stopped.load(Ordering::Relaxed) {
                step();
            }
        });
        Self { stop, thread: Some(thread) }
    }
}

impl Drop for Repeating {
    fn drop(&mut self) {
        self.stop.store(true, Ordering::Relaxed);
        let outcome = self.thread.take().map(JoinHandle::join);
        assert!(thread::panicking() || matches!(outcome, Some(Ok(()))), "a background step failed");
    }
}

#[derive(Clone, Copy)]
pub enum Protocol {
    Classic,
    /// The consumer group protocol of KIP-848.
    Consumer,
}

#[derive(Clone, Copy)]
pub enum Pace {
    /// Takes this long over each record, and commits every second.
    Each(Duration),
    /// Like `Each`, but pauses partition 0 at its first record there.
    EachButPartitionZero(Duration),
    /// Stays in the group, and commits nothing.
    Stuck,
}

/// Starts a member of `group`, which has its partitions when this returns, and leaves the group when dropped.
pub fn consume(bootstrap: &str, group: &str, topic: &str, protocol: Protocol, pace: Pace) -> Repeating {
    consume_with(bootstrap, group, topic, protocol, pace, &[])
}

/// Starts a member as [`consume`] does, with these additional librdkafka properties.
pub fn consume_with(
    bootstrap: &str,
    group: &str,
    topic: &str,
    protocol: Protocol,
    pace: Pace,
    settings: &[(&str, &str)],
) -> Repeating {
    let mut config = ClientConfig::new();
    config.set("bootstrap.servers", bootstrap).set("group.id", group).set("auto.offset.reset", "earliest");
    config.set("group.protocol", if matches!(protocol, Protocol::Classic) { "classic" } else { "consumer" });
    config.set("enable.auto.commit", (!matches!(pace, Pace::Stuck)).to_string()).set("auto.commit.interval.ms", "1000");
    config.extend(settings.iter().map(|&(key, value)| (key.to_owned(), value.to_owned())));
    let consumer: Arc<BaseConsumer> = Arc::new(config.create().unwrap());
    consumer.subscribe(&[topic]).unwrap();
    let polled = consumer.clone();
    let member = Repeating::start(move || match (polled.poll(Duration::from_millis(100)), pace) {
        (Some(Ok(record)), Pace::EachButPartitionZero(_)) if record.partition() == 0 => {
            let mut partitions = TopicPartitionList::new();
            partitions.add_partition(record.topic(), 0);
            polled.pause(&partitions).unwrap();
        }
        (Some(Ok(_)), Pace::Each(time) | Pace::EachButPartitionZero(time)) => thread::sleep(time),
        _ => {}
    });
    wait_until("an assignment", || consumer.assignment().is_ok_and(|assigned| assigned.count() > 0));
    member
}
