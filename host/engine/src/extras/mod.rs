//! The slow questions: topics' settings, probes by timestamp, and reading at a commit.
//!
//! [`Errands`] and [`Findings`] are plain data, so that the binary can run them beside the cycle, on other connections.

mod probes;
mod tiered;

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

pub use self::tiered::{TieredLookups, TieredPauses};
use crate::cluster::{Batch, Leader, PartitionRef};
use crate::cycle::{Clock, Problem};
use crate::snapshot::{Broker, TopicSettings};
use crate::trends::Millis;
use crate::trends::stamps::{Stamps, Tolerance};
use crate::trends::timeline::Bracket;
use crate::{BrokerId, Fault, FaultKind, Name};

pub trait Extras {
    /// Where the brokers are, as the last cycle found them.
    fn use_brokers(&self, brokers: &[Broker]);

    fn topic_settings(
        &self,
        broker: BrokerId,
        topics: &[Name],
        within: Duration,
    ) -> impl Future<Output = Batch<TopicSettings>>;

    /// Whether the broker's version has tiered storage. It fails if this client cannot safely look up timestamps in
    /// that broker's tiered topics.
    fn supports_tiering(&self, broker: BrokerId, within: Duration) -> impl Future<Output = Result<bool, Fault>>;

    /// One probe for each partition, ordered as for [`Cluster::offsets`](crate::cluster::Cluster::offsets).
    /// The native client refuses to send them while the broker has yet to respond to a request that timed out.
    fn probe(
        &self,
        leader: BrokerId,
        partitions: &[PartitionRef<'_>],
        probes: &[Probe],
        within: Duration,
    ) -> impl Future<Output = Batch<Option<Stamped>>>;

    /// Reads at each commit. Those that it has no time for are `None`.
    fn peek(&self, peeks: &[Peek], within: Duration) -> impl Future<Output = (Vec<Option<Peeked>>, Option<Fault>)>;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Probe {
    /// The first record stamped at this Unix millisecond or later.
    From(i64),
    /// The record with the newest stamp. Brokers before 3.0 do not offer it.
    Newest,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stamped {
    pub offset: u64,
    pub stamp: i64,
}

/// A partition, and which of its histories an errand is for.
#[derive(Clone, Debug)]
pub struct LogRef {
    pub topic: Name,
    pub number: i32,
    pub leader: Leader,
    pub(crate) rank: usize,
    pub(crate) history_since: Millis,
}

/// Asks whether a record lies from `commit` up to `readable`.
#[derive(Clone, Debug)]
pub struct Peek {
    pub log: LogRef,
    pub commit: u64,
    pub readable: u64,
}

impl Peek {
    /// One that no cycle asked for, at the start of a log.
    pub fn trial(topic: Name, number: i32, leader: Leader, start: u64, end: u64) -> Self {
        Self {
            log: LogRef { topic, number, leader, rank: 0, history_since: Millis::default() },
            commit: start,
            readable: end,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Peeked {
    /// The first record from the commit on.
    RecordAt(u64),
    /// Only transaction markers, or aborted records, up to here.
    NothingBefore(u64),
    Refused,
}

/// The brackets to narrow on one partition.
#[derive(Clone, Debug)]
pub(crate) struct Search {
    pub log: LogRef,
    pub start: u64,
    pub end: u64,
    pub may_be_compacted: bool,
    /// Only topic configs that were read just before the lookups rule this out, since tiering can be turned on.
    pub may_be_tiered: bool,
    pub ask_newest: bool,
    /// An output shows the newest timestamp, so it is needed whether or not a group lags.
    pub newest_is_shown: bool,
    pub wanted: Vec<Wanted>,
    pub stamps: Stamps,
    pub last_searched_at: Millis,
    pub failed_before: bool,
    /// How many lookups the broker has answered.
    pub lookups: u32,
    pub has_failed: bool,
    /// A lookup by time was answered. That for the newest timestamp works even when the remote tier does not.
    pub has_succeeded: bool,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Wanted {
    pub offset: u64,
    pub seen: Bracket,
    /// Its group is at work on it.
    pub live: bool,
    /// Its commit is expected to reach offsets that lagline saw arrive soon, and then needs no lookup.
    pub soon_seen: bool,
}

/// What one cycle would like to know before the next.
#[derive(Debug)]
pub struct Errands {
    brokers: Vec<Broker>,
    tolerance: Tolerance,
    pub(crate) topic_settings: Vec<Name>,
    pub(crate) searches: Vec<Search>,
    pub(crate) peeks: Vec<Peek>,
}

#[derive(Clone, Copy, Debug)]
pub struct Budget {
    /// Timestamp lookups for each partition.
    pub probes: u32,
    pub reading_time: Duration,
    /// For one question to one broker.
    pub within: Duration,
}

#[derive(Debug, Default)]
pub struct Findings {
    pub(crate) topic_settings: Vec<(Name, Option<Arc<TopicSettings>>)>,
    pub(crate) searches: Vec<Search>,
    pub(crate) peeks: Vec<(Peek, Peeked)>,
    /// For the caller to run next. Learn what they find after these findings.
    pub left_to_do: Option<TieredLookups>,
    pub probes_sent: u64,
    /// The first of each kind from each broker.
    pub problems: Vec<Problem>,
    pub reading_fault: Option<Fault>,
}

impl Findings {
    /// Whether the next snapshot gains from these, without waiting for what is left to do.
    pub fn are_worth_a_snapshot(&self) -> bool {
        self.searches.iter().any(|search| search.has_succeeded) || (self.probes_sent > 0 && self.left_to_do.is_none())
    }
}

impl Errands {
    pub(crate) fn new(brokers: Vec<Broker>, tolerance: Tolerance) -> Self {
        Self { brokers, tolerance, topic_settings: Vec::new(), searches: Vec::new(), peeks: Vec::new() }
    }

    pub fn is_empty(&self) -> bool {
        self.topic_settings.is_empty() && self.searches.is_empty() && self.peeks.is_empty()
    }

    /// No further round of probes starts after `probing_time`.
    pub async fn run(
        mut self,
        kafka: &impl Extras,
        clock: &impl Clock,
        budget: Budget,
        probing_time: Duration,
    ) -> Findings {
        let deadline = clock.now() + probing_time;
        let mut findings = Findings::default();
        kafka.use_brokers(&self.brokers);
        self.read_settings(kafka, budget.within, &mut findings).await;
        let in_time = || clock.now() < deadline;
        let by_leader = probes::run(kafka, self.searches, &self.tolerance, &budget, in_time, &mut findings).await;
        if !by_leader.is_empty() {
            let (brokers, tolerance) = (self.brokers, self.tolerance);
            findings.left_to_do = Some(TieredLookups { brokers, tolerance, by_leader, deadline });
        }
        if !self.peeks.is_empty() {
            let peeked;
            (peeked, findings.reading_fault) = kafka.peek(&self.peeks, budget.reading_time).await;
            findings
                .peeks
                .extend(self.peeks.into_iter().zip(peeked).filter_map(|(peek, peeked)| Some((peek, peeked?))));
        }
        findings
    }

    /// Before the probes, since a topic that is known not to be compacted needs fewer, and one that is not
    /// tiered can have them all at once.
    async fn read_settings(&mut self, kafka: &impl Extras, within: Duration, findings: &mut Findings) {
        let broker = self.brokers.iter().find(|broker| broker.answering).filter(|_| !self.topic_settings.is_empty());
        let Some(&Broker { id: broker, .. }) = broker else { return };
        let answers = match kafka.topic_settings(broker, &self.topic_settings, within).await {
            Ok(answers) => answers,
            Err(fault) => vec![Err(fault); self.topic_settings.len()],
        };
        let fault = answers.iter().find_map(|answer| answer.clone().err());
        findings.problems.extend(fault.map(|fault| Problem { broker, subject: "topic settings", fault }));

        // Most topics have the same.
        let mut distinct = BTreeSet::<Arc<TopicSettings>>::new();
        let mut share = |settings: TopicSettings| {
            let shared = distinct.get(&settings).cloned().unwrap_or_else(|| Arc::new(settings));
            distinct.insert(shared.clone());
            shared
        };
        for (topic, answer) in std::mem::take(&mut self.topic_settings).into_iter().zip(answers) {
            // Without an answer the old settings stand, and the next cycle asks again.
            if answer.as_ref().is_err_and(|fault| matches!(fault.kind, FaultKind::Unreachable | FaultKind::Moved)) {
                continue;
            }
            let from = self.searches.partition_point(|search| search.log.topic < topic);
            for search in self.searches[from..].iter_mut().take_while(|search| search.log.topic == topic) {
                search.may_be_compacted = !answer.as_ref().is_ok_and(|settings| !settings.may_be_compacted());
                search.may_be_tiered = !answer.as_ref().is_ok_and(|settings| !settings.may_be_tiered());
            }
            findings.topic_settings.push((topic, answer.ok().map(&mut share)));
        }
    }
}
