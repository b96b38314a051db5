//! Reads at a commit, through librdkafka, to tell a record from a transaction marker. Only offsets are kept.

use std::cell::Cell;
use std::time::{Duration, Instant};

use foldhash::HashMap;
use lagline_engine::extras::{Peek, Peeked};
use lagline_engine::{Fault, FaultKind};
use rdkafka::consumer::Consumer;
use rdkafka::error::{KafkaResult, RDKafkaErrorCode};
use rdkafka::{Message, Offset, TopicPartitionList};

use super::handle::{Handle, Handles, own};
use crate::Settings;

/// Partitions assigned at once.
const WAVE: usize = 200;
const POLL: Duration = Duration::from_millis(20);

pub struct RecordReader {
    handles: Handles,
    turn: Cell<usize>,
}

/// Indices into the peeks, by topic and partition.
type Wave<'a> = HashMap<(&'a str, i32), usize>;

impl RecordReader {
    pub fn new(settings: Settings, read_committed: bool) -> Self {
        let properties = own(&[
            ("isolation.level", if read_committed { "read_committed" } else { "read_uncommitted" }),
            ("auto.offset.reset", "error"),
            ("fetch.wait.max.ms", "50"),
            ("max.partition.fetch.bytes", "16384"),
            ("queued.max.messages.kbytes", "4096"),
        ]);
        Self { handles: Handles::for_records(settings, properties), turn: Cell::new(0) }
    }

    pub async fn peek(&self, peeks: &[Peek], within: Duration) -> (Vec<Option<Peeked>>, Option<Fault>) {
        let mut answers = vec![None; peeks.len()];
        let outcome = match self.handles.current().await {
            Ok(consumer) => self.read(&consumer, peeks, Instant::now() + within, &mut answers),
            Err(fault) => return (answers, Some(fault)),
        };
        let refused = answers.contains(&Some(Peeked::Refused)).then(|| "it needs Read on the topics".to_owned());
        (answers, outcome.err().map(|error| error.to_string()).or(refused).map(|why| FaultKind::Refused.because(why)))
    }

    fn read(
        &self,
        consumer: &Handle,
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
    consumer: &Handle,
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
