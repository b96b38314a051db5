//! Reads the records, and beside that keeps asking where the partitions end.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::convert::Infallible;
use std::time::{Duration, Instant};

use futures_util::future::join_all;
use lagline_engine::cluster::{Cluster, Mark, PartitionRef};
use lagline_engine::offsets_topic::{NAME, Progress};
use lagline_engine::{BrokerId, DENIAL_PAUSE, Fault};
use lagline_formats::offsets::decode;
use rdkafka::error::{KafkaError, RDKafkaErrorCode};
use rdkafka::{Message, Offset};
use tokio::sync::Notify;
use tokio::time::sleep;

use super::Follower;
use crate::acls::Operation;
use crate::librdkafka::LibrdkafkaClient;
use crate::librdkafka::ffi::{DescribedTopic, Fetcher, Placement};
use crate::librdkafka::handle::{Handles, Role, own};
use crate::{Settings, Warnings};

const READING_TURN: Duration = Duration::from_millis(100);
const LONGEST_PAUSE_BETWEEN_ENDS: Duration = Duration::from_secs(1);
const PROGRESS_INTERVAL: Duration = Duration::from_secs(5);
const PROPERTIES: &[(&str, &str)] = &[
    ("isolation.level", "read_committed"),
    ("auto.offset.reset", "error"),
    ("enable.partition.eof", "true"),
    ("queued.min.messages", "20000"),
    ("queued.max.messages.kbytes", "8192"),
    ("fetch.max.bytes", "4194304"),
    // By default a full queue stops fetching for a second.
    ("fetch.queue.backoff.ms", "5"),
    ("reconnect.backoff.max.ms", "1000"),
    ("socket.timeout.ms", "15000"),
];

/// Why the table is given up.
#[derive(Clone, Copy)]
enum Setback {
    NoTopic,
    /// The broker has logged a denial.
    Forbidden,
    /// The topic's authorized operations lack Read, which takes no denial to learn.
    NoRead,
    TooManyKeys,
    MisplacedGroup,
    LogChanged,
}

impl Setback {
    fn reason_and_pause(self) -> (String, Duration) {
        let (reason, seconds) = match self {
            Self::NoTopic => (format!("{NAME} does not exist yet"), 1),
            Self::Forbidden => (format!("it needs Describe and Read on {NAME}"), DENIAL_PAUSE.as_secs()),
            Self::NoRead => (format!("it needs Read on {NAME}"), 60),
            Self::TooManyKeys => (format!("{NAME} has more keys than --collect.max-positions"), 3600),
            Self::MisplacedGroup => {
                (format!("a group is not on the partition of {NAME} that Kafka's hash gives"), 3600)
            }
            Self::LogChanged => (format!("{NAME} was truncated or changed, and is read again"), 1),
        };
        (reason, Duration::from_secs(seconds))
    }
}

struct Following<'a> {
    follower: &'a Follower,
    questions: LibrdkafkaClient,
    reader: Handles,
    warnings: RefCell<Warnings>,
    report: &'a dyn Fn(Progress),
}

impl Follower {
    /// Runs for ever. `report` is told how it goes about ten times a second.
    pub async fn run(&self, settings: &Settings, report: impl Fn(Progress)) -> Infallible {
        let it = Following::new(self, settings, &report);
        loop {
            let (reason, pause) = it.until_setback().await.reason_and_pause();
            it.warn(format!("commits are asked for instead: {reason}"));
            self.set_in_use(false);
            self.reset(0);
            it.reader.discard().await;
            // librdkafka would go on asking about the topic, with a denial each time.
            if pause >= DENIAL_PAUSE {
                it.questions.disconnect().await;
            }
            report(self.progress());
            sleep(pause).await;
        }
    }

    /// Reads until it has a record or has caught up, or says why it cannot.
    pub async fn try_reading(&self, settings: &Settings, within: Duration) -> Result<(), String> {
        let has_read = Notify::new();
        let report = |it: Progress| {
            if it.in_use || it.records.iter().any(|&count| count > 0) {
                has_read.notify_one();
            }
        };
        let it = Following::new(self, settings, &report);
        tokio::select! {
            () = has_read.notified() => Ok(()),
            setback = it.until_setback() => Err(setback.reason_and_pause().0),
            () = sleep(within) => Err("nothing came in time: see --log.level=debug".to_owned()),
        }
    }

    fn reset(&self, partitions: usize) {
        let mut state = self.state();
        state.table.reset(partitions);
        state.positions = (0..partitions).map(|_| Default::default()).collect();
    }

    /// Blocks for one turn. An error that librdkafka gets over by itself is returned beside the setbacks.
    fn read(&self, fetcher: &Fetcher) -> Result<Option<KafkaError>, Setback> {
        let (deadline, mut passing_error) = (Instant::now() + READING_TURN, None);
        while let Some(polled) =
            deadline.checked_duration_since(Instant::now()).and_then(|left| fetcher.handle().poll(left))
        {
            let mut state = self.state();
            match polled {
                Ok(message) => {
                    let (partition, record) = (message.partition() as usize, decode(message.key(), message.payload()));
                    state.progress.records[record.record_type() as usize] += 1;
                    state.table.apply(partition, record);
                }
                Err(KafkaError::PartitionEOF(partition)) => {
                    state.positions.get_mut(partition as usize).into_iter().for_each(|it| it.note_exhausted());
                }
                Err(error) => match error.rdkafka_error_code() {
                    Some(RDKafkaErrorCode::TopicAuthorizationFailed) => return Err(Setback::Forbidden),
                    Some(RDKafkaErrorCode::AutoOffsetReset | RDKafkaErrorCode::LogTruncation) => {
                        return Err(Setback::LogChanged);
                    }
                    _ => passing_error = Some(error),
                },
            }
        }
        let (positions, mut state) = (fetcher.positions(), self.state());
        for (_, partition, next) in positions {
            if let Some(position) = state.positions.get_mut(partition as usize) {
                position.advance_to(next);
            }
        }
        if state.table.has_misplaced_group() {
            return Err(Setback::MisplacedGroup);
        }
        if state.table.keys() > self.0.max_keys { Err(Setback::TooManyKeys) } else { Ok(passing_error) }
    }
}

impl<'a> Following<'a> {
    fn new(follower: &'a Follower, settings: &Settings, report: &'a dyn Fn(Progress)) -> Self {
        let settings = settings.for_part("offsets");
        let (questions, reader) =
            (LibrdkafkaClient::new(settings.clone()), Handles::new(settings, Role::Reader, own(PROPERTIES)));
        Self { follower, questions, reader, warnings: RefCell::default(), report }
    }

    fn warn(&self, what: impl std::fmt::Display) {
        self.warnings.borrow_mut().give(format!("--offsets.source=topic: {what}"));
    }

    /// A turn of reading is never cut short, since it would go on writing to the table.
    async fn until_setback(&self) -> Setback {
        let found = std::cell::Cell::new(None);
        let watch_ends = async {
            found.set(Some(self.watch_ends().await));
            std::future::pending().await
        };
        tokio::select! {
            setback = watch_ends => setback,
            setback = self.read_records(|| found.get()) => setback,
        }
    }

    async fn read_records(&self, found_elsewhere: impl Fn() -> Option<Setback>) -> Setback {
        let (began, mut logged_at, mut fetcher) = (Instant::now(), None::<Instant>, None);
        let records_before: u64 = self.follower.progress().records.iter().sum();
        loop {
            match self.read_turn(&mut fetcher).await {
                Ok(Ok(passing_error)) => passing_error.into_iter().for_each(|error| self.warn(error)),
                Ok(Err(setback)) => return setback,
                Err(fault) => {
                    self.warn(fault);
                    sleep(LONGEST_PAUSE_BETWEEN_ENDS).await;
                }
            }
            if let Some(setback) = found_elsewhere() {
                return setback;
            }
            let Progress { in_use, records, unread_offsets, keys, .. } = self.follower.progress();
            let (records, seconds) =
                (records.iter().sum::<u64>() - records_before, began.elapsed().as_millis() as f64 / 1e3);
            if !in_use && self.has_caught_up() {
                tracing::info!(records, keys, seconds, "caught up with {NAME}");
                self.follower.set_in_use(true);
            } else if !in_use && unread_offsets > 0 && logged_at.is_none_or(|at| at.elapsed() >= PROGRESS_INTERVAL) {
                tracing::info!(records, unread_offsets, "catching up with {NAME}");
                logged_at = Some(Instant::now());
            }
            (self.report)(self.follower.progress());
        }
    }

    async fn read_turn(&self, fetcher: &mut Option<Fetcher>) -> Result<Result<Option<KafkaError>, Setback>, Fault> {
        let from = |next| if next == 0 { Offset::Beginning } else { Offset::Offset(next as i64) };
        let wanted: Vec<_> =
            (0..).zip(&self.follower.state().positions).filter_map(|(at, it)| Some((at, from(it.next()?)))).collect();
        if wanted.is_empty() {
            sleep(READING_TURN / 10).await;
            return Ok(Ok(None));
        }
        let follower = self.follower.clone();
        self.reader.read(fetcher, NAME.into(), wanted, move |fetcher| follower.read(fetcher)).await
    }

    /// A partition whose leader is down does not hold up the others: its groups are unknown.
    fn has_caught_up(&self) -> bool {
        let positions = &self.follower.state().positions;
        positions.iter().any(|it| it.has_caught_up())
            && positions.iter().all(|it| it.has_caught_up() || it.is_unreachable)
    }

    async fn watch_ends(&self) -> Setback {
        // So that a round in which a broker hangs still keeps the others' partitions current.
        let within = self.follower.0.max_delay / 5;
        let mut placements = Vec::new();
        loop {
            match self.questions.one_topic(NAME.into(), within).await {
                Ok(DescribedTopic::Found(_, operations)) if operations.rule_out(Operation::Read) => {
                    return Setback::NoRead;
                }
                Ok(DescribedTopic::Found(found, _)) if placements.is_empty() => {
                    self.follower.reset(found.len());
                    placements = found;
                }
                Ok(DescribedTopic::Found(found, _)) if found.len() == placements.len() => placements = found,
                Ok(DescribedTopic::Found(..)) => return Setback::LogChanged,
                Ok(DescribedTopic::Missing) => return Setback::NoTopic,
                Ok(DescribedTopic::Forbidden) => return Setback::Forbidden,
                Err(fault) => self.warn(fault),
            }
            let mut by_leader = BTreeMap::<_, Vec<_>>::new();
            placements.sort_unstable_by_key(|it| it.number);
            placements
                .iter()
                .for_each(|&Placement { number, leader, .. }| by_leader.entry(leader).or_default().push(number));
            join_all(by_leader.iter().map(|(&leader, numbers)| self.read_ends(leader, numbers, within))).await;
            sleep(within.min(LONGEST_PAUSE_BETWEEN_ENDS)).await;
        }
    }

    async fn read_ends(&self, leader: Option<BrokerId>, numbers: &[i32], within: Duration) {
        let lacks_goal =
            |&number: &i32| self.follower.state().positions.get(number as usize).is_some_and(|it| it.next().is_none());
        let marks: &[Mark] = if numbers.iter().any(lacks_goal) { &[Mark::End, Mark::Stable] } else { &[Mark::End] };
        let asked: Vec<_> =
            numbers.iter().map(|&number| PartitionRef { topic: NAME, number, leader_epoch: -1 }).collect();
        let asked_at = Instant::now();
        let answers = match leader {
            Some(leader) => {
                self.questions.offsets(leader, marks, &asked, within).await.unwrap_or_else(|it| vec![Err(it)])
            }
            None => Vec::new(),
        };
        if let Some(fault) = answers.iter().find_map(|answer| answer.as_ref().err()) {
            self.warn(format_args!("cannot read where {NAME} ends, in a fifth of --offsets.max-delay: {fault}"));
        }
        let answer = |at: usize| answers.get(at).and_then(|answer| answer.as_ref().ok()).copied();
        let mut state = self.follower.state();
        for (rank, &number) in numbers.iter().enumerate() {
            let Some(position) = state.positions.get_mut(number as usize) else { continue };
            position.is_unreachable = answer(rank).is_none();
            answer(rank).into_iter().for_each(|end| position.note_end(end, asked_at, self.follower.0.max_delay));
            answer(numbers.len() + rank).into_iter().for_each(|stable| position.aim_at(stable));
        }
    }
}
