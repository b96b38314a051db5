//! Reads at a commit, through librdkafka, to tell a record from a transaction marker. Only offsets are kept.

use std::cell::{Cell, OnceCell};
use std::time::{Duration, Instant};

use foldhash::HashMap;
use lagline_engine::extras::{Peek, Peeked};
use lagline_engine::{Fault, FaultKind};
use rdkafka::consumer::{BaseConsumer, Consumer};
use rdkafka::error::{KafkaError, KafkaResult, RDKafkaErrorCode};
use rdkafka::{ClientConfig, Message, Offset, TopicPartitionList};

use crate::Settings;

/// Partitions assigned at once.
const WAVE: usize = 200;
const POLL: Duration = Duration::from_millis(20);

pub struct RecordReader {
    config: ClientConfig,
    /// Made when first needed, and kept: destroying one can block.
    consumer: OnceCell<KafkaResult<BaseConsumer>>,
    turn: Cell<usize>,
}

/// Indices into the peeks, by topic and partition.
type Wave<'a> = HashMap<(&'a str, i32), usize>;

impl RecordReader {
    pub fn new(settings: &Settings, read_committed: bool) -> Self {
        let servers: Vec<_> = settings.bootstrap.iter().map(ToString::to_string).collect();
        let mut config = ClientConfig::new();
        config
            .set("bootstrap.servers", servers.join(","))
            .set("client.id", &settings.client_id)
            .set("isolation.level", if read_committed { "read_committed" } else { "read_uncommitted" })
            // librdkafka assigns nothing without a group id. That group is never joined, and nothing is committed.
            .set("group.id", &settings.client_id)
            .set("enable.auto.commit", "false")
            .set("enable.auto.offset.store", "false")
            .set("enable.metrics.push", "false")
            .set("allow.auto.create.topics", "false")
            .set("auto.offset.reset", "error")
            .set("fetch.wait.max.ms", "50")
            .set("max.partition.fetch.bytes", "16384")
            .set("queued.max.messages.kbytes", "4096");
        Self { config, consumer: OnceCell::new(), turn: Cell::new(0) }
    }

    pub fn peek(&self, peeks: &[Peek], within: Duration) -> (Vec<Option<Peeked>>, Option<Fault>) {
        let mut answers = vec![None; peeks.len()];
        let consumer = self.consumer.get_or_init(|| self.config.create()).as_ref().map_err(KafkaError::clone);
        let outcome = consumer.and_then(|consumer| self.read(consumer, peeks, Instant::now() + within, &mut answers));
        let refused = answers.contains(&Some(Peeked::Refused)).then(|| "it needs Read on the topics".to_owned());
        (answers, outcome.err().map(|error| error.to_string()).or(refused).map(|why| FaultKind::Refused.because(why)))
    }

    fn read(
        &self,
        consumer: &BaseConsumer,
        peeks: &[Peek],
        deadline: Instant,
        answers: &mut [Option<Peeked>],
    ) -> KafkaResult<()> {
        let mut waiting: Vec<_> = (0..peeks.len()).collect();
        // Each call starts further on, so that partitions that never answer do not use up every budget.
        waiting.rotate_left(self.turn.replace(self.turn.get().wrapping_add(WAVE)) % peeks.len().max(1));
        while !waiting.is_empty() && Instant::now() < deadline {
            // Two commits on one partition are read one after the other.
            let mut wave = Wave::default();
            waiting.retain(|&index| {
                wave.len() == WAVE
                    || *wave.entry((&peeks[index].log.topic, peeks[index].log.number)).or_insert(index) != index
            });
            let outcome = read_wave(consumer, peeks, wave, deadline, answers);
            consumer.unassign().and(outcome)?;
        }
        Ok(())
    }
}

fn read_wave(
    consumer: &BaseConsumer,
    peeks: &[Peek],
    wave: Wave<'_>,
    deadline: Instant,
    answers: &mut [Option<Peeked>],
) -> KafkaResult<()> {
    let mut assignment = TopicPartitionList::new();
    for (&(topic, number), &index) in &wave {
        assignment.add_partition_offset(topic, number, Offset::Offset(peeks[index].commit as i64))?;
    }
    consumer.assign(&assignment)?;
    // A position from the wave before is cleared in the background, and would pass for having read to the end.
    while consumer.position()?.elements().iter().any(|partition| partition.offset() != Offset::Invalid)
        && Instant::now() < deadline
    {
        std::thread::sleep(Duration::from_millis(1));
    }

    // The error does not say which topic it is about.
    let mut some_topic_is_forbidden = false;
    while wave.values().any(|&index| answers[index].is_none()) && Instant::now() < deadline {
        match consumer.poll(POLL) {
            Some(Ok(record)) => {
                if let Some((&index, offset)) =
                    wave.get(&(record.topic(), record.partition())).zip(record.offset().try_into().ok())
                {
                    answers[index].get_or_insert(Peeked::RecordAt(offset));
                }
            }
            Some(Err(error)) => {
                some_topic_is_forbidden |=
                    error.rdkafka_error_code() == Some(RDKafkaErrorCode::TopicAuthorizationFailed)
            }
            // Markers are never handed over, but they do move the position.
            None => {
                for partition in consumer.position()?.elements() {
                    let Some(&index) = wave.get(&(partition.topic(), partition.partition())) else { continue };
                    let readable = peeks[index].readable;
                    if matches!(partition.offset(), Offset::Offset(position) if position >= readable as i64) {
                        answers[index].get_or_insert(Peeked::NothingBefore(readable));
                    }
                }
            }
        }
    }
    if some_topic_is_forbidden {
        wave.into_values().for_each(|index| _ = answers[index].get_or_insert(Peeked::Refused));
    }
    Ok(())
}
