//! Reads at a commit, through librdkafka, to tell a record from a transaction marker. Only offsets are kept.

use std::cell::Cell;
use std::time::{Duration, Instant};

use foldhash::HashMap;
use lagline_engine::Fault;
use lagline_engine::extras::{Peek, Peeked};
use rdkafka::error::RDKafkaErrorCode;
use rdkafka::{Message, Offset};

use super::ffi::Fetcher;
use super::handle::{Handles, Role, own};
use crate::Settings;

/// Partitions read at once.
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
        Self { handles: Handles::new(settings, Role::Reader, properties), turn: Cell::new(0) }
    }

    /// Fills in those of `outcomes` that are `None`, as far as there is time.
    pub async fn peek(&self, peeks: &[Peek], within: Duration, outcomes: &mut [Option<Peeked>]) -> Result<(), Fault> {
        let mut waiting = Vec::from_iter((0..peeks.len()).filter(|&index| outcomes[index].is_none()));
        if waiting.is_empty() {
            return Ok(());
        }
        let (handle, deadline) = (self.handles.current().await?, Instant::now() + within);
        // Each call starts further on, so that partitions that never answer do not use up every budget.
        let first = self.turn.replace(self.turn.get().wrapping_add(WAVE)) % waiting.len();
        waiting.rotate_left(first);
        while !waiting.is_empty() && Instant::now() < deadline {
            // Two commits on one partition are read one after the other.
            let mut wave = Wave::default();
            waiting.retain(|&index| {
                wave.len() == WAVE
                    || *wave.entry((&peeks[index].log.topic, peeks[index].log.number)).or_insert(index) != index
            });
            read_wave(Fetcher::new(handle.clone()), peeks, wave, deadline, outcomes)?;
        }
        Ok(())
    }
}

fn read_wave(
    mut fetcher: Fetcher,
    peeks: &[Peek],
    wave: Wave<'_>,
    deadline: Instant,
    answers: &mut [Option<Peeked>],
) -> Result<(), Fault> {
    for Peek { log, commit, .. } in wave.values().map(|&index| &peeks[index]) {
        fetcher.start(&log.topic, log.number, Offset::Offset(*commit as i64))?;
    }

    // The error does not say which topic it is about.
    let mut some_topic_is_forbidden = false;
    while wave.values().any(|&index| answers[index].is_none()) && Instant::now() < deadline {
        match fetcher.handle().poll(POLL) {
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
            None => {
                for (topic, partition, position) in fetcher.positions() {
                    let Some(&index) = wave.get(&(topic, partition)) else { continue };
                    if position >= peeks[index].readable {
                        answers[index].get_or_insert(Peeked::NothingBefore(peeks[index].readable));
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
