//! Generates a week of record timestamps, and reads the record at a commit to learn its true timestamp.

use std::time::SystemTime;

use fastrand::Rng;
use rdkafka::consumer::{BaseConsumer, Consumer};
use rdkafka::{ClientConfig, Message, Offset, TopicPartitionList};

use crate::wait::WAIT_TIMEOUT;

pub const HOUR_MS: i64 = 3_600_000;
pub const WEEK_MS: i64 = 7 * 24 * HOUR_MS;

#[derive(Clone, Copy, Debug)]
pub enum Shape {
    /// A record every 15 s or so.
    Steady,
    /// Hundreds of records within seconds, then up to six hours of nothing.
    Bursty,
    /// Steady, with pauses of up to a day and a half.
    LongGaps,
}

pub const SHAPES: [Shape; 3] = [Shape::Steady, Shape::Bursty, Shape::LongGaps];

pub fn unix_ms() -> i64 {
    SystemTime::UNIX_EPOCH.elapsed().unwrap().as_millis() as i64
}

impl Shape {
    /// Returns ascending timestamps, from a week before `now` until at most `now`.
    pub fn timestamps(self, now: i64, rng: &mut Rng) -> Vec<i64> {
        let mut step = || match self {
            Self::Bursty if rng.u16(..400) == 0 => rng.i64(1..6 * HOUR_MS),
            Self::Bursty => rng.i64(1..40),
            Self::LongGaps if rng.u16(..3_000) == 0 => rng.i64(1..36 * HOUR_MS),
            Self::Steady | Self::LongGaps => rng.i64(10_000..20_000),
        };
        std::iter::successors(Some(now - WEEK_MS), |timestamp| Some(timestamp + step()))
            .take_while(|&timestamp| timestamp <= now)
            .collect()
    }
}

/// Reads records as a consumer would, without joining a group.
pub struct Reader(BaseConsumer);

impl Reader {
    pub fn new(bootstrap: &str) -> Self {
        let mut config = ClientConfig::new();
        config.set("bootstrap.servers", bootstrap).set("group.id", "reader").set("enable.auto.commit", "false");
        Self(config.set("fetch.wait.max.ms", "10").set("max.partition.fetch.bytes", "4096").create().unwrap())
    }

    /// Returns the offset and timestamp of the first record at or after `offset`.
    pub fn first_from(&self, topic: &str, partition: i32, offset: i64) -> (i64, Option<i64>) {
        let mut assignment = TopicPartitionList::new();
        assignment.add_partition_offset(topic, partition, Offset::Offset(offset)).unwrap();
        self.0.assign(&assignment).unwrap();
        let record = self.0.poll(WAIT_TIMEOUT).expect("no record").unwrap();
        assert_eq!((record.topic(), record.partition()), (topic, partition));
        (record.offset(), record.timestamp().to_millis())
    }
}
