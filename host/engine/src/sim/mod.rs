//! A cluster and a clock in memory, for tests. Every question is answered at once.

mod cluster;
mod extras;
mod survey;

use std::cell::{Cell, RefCell, RefMut};
use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use futures_util::FutureExt;

use crate::cluster::{DescribedMember, GroupKind, TopicId};
use crate::cycle::{Clock, Collected, Collector, CycleError, Settings};
use crate::extras::{Budget, TieredPauses};
use crate::snapshot::{CommitHistory, Snapshot, TopicSettings};
use crate::survey::{Intervals, Surveyor};
use crate::trends::{self, Timing, Tracker};
use crate::{BrokerId, Fault, FaultKind, NameFilter, Shard};

#[derive(Clone, Debug, Default)]
pub struct Log {
    pub leader: Option<BrokerId>,
    pub start: u64,
    pub end: u64,
    pub open_transaction_at: Option<u64>,
    /// By offset. A record that is not here was compacted away.
    pub stamps: BTreeMap<u64, i64>,
    pub markers: BTreeSet<u64>,
    /// Probes from this time on find nothing, as when Kafka searches the wrong segment.
    pub finds_nothing_from: Option<i64>,
    /// Lookups by timestamp get an error for this partition alone.
    pub fails_lookups: bool,
}

#[derive(Clone, Debug)]
pub struct SimGroup {
    pub kind: GroupKind,
    pub coordinator: BrokerId,
    pub also_listed_by: Option<BrokerId>,
    pub commits: BTreeMap<(String, i32), i64>,
    /// A share group's, by partition number.
    pub lags: BTreeMap<i32, u64>,
    pub members: Vec<DescribedMember>,
    /// By default it follows from the members.
    pub state: Option<&'static str>,
    pub assignments_garbled: bool,
    /// It is listed, but every request about it is denied.
    pub denied: bool,
}

#[derive(Clone, Debug, Default)]
pub struct World {
    pub cluster_id: String,
    pub brokers: BTreeSet<BrokerId>,
    pub topics: BTreeMap<String, (TopicId, Vec<Log>)>,
    pub groups: BTreeMap<String, SimGroup>,
    pub hung: BTreeSet<BrokerId>,
    pub loading: BTreeSet<BrokerId>,
    /// Reading those of any other topic is refused.
    pub settings: BTreeMap<String, TopicSettings>,
    pub lacks_newest_stamp: bool,
    pub lacks_share_lag: bool,
    pub fenced: BTreeSet<BrokerId>,
    /// A request with more probes than this times out.
    pub max_probes_at_once: Option<usize>,
    /// The brokers' version has tiered storage.
    pub supports_tiering: bool,
    /// The times in each request that looked up timestamps.
    pub lookups: Vec<Vec<i64>>,
    pub denials: u32,
    /// By default 4.2.
    pub version: Option<&'static str>,
    topics_made: TopicId,
}

impl World {
    /// Makes a topic anew, with a partition for each end offset, led by the brokers in turn.
    pub fn topic(&mut self, name: &str, ends: &[u64]) -> &mut Self {
        let leaders = self.brokers.iter().cycle();
        let logs = ends.iter().zip(leaders).map(|(&end, &leader)| Log { leader: Some(leader), end, ..Log::default() });
        self.topics_made += 1;
        self.topics.insert(name.to_owned(), (self.topics_made, logs.collect()));
        self
    }

    pub fn log(&mut self, topic: &str, number: usize) -> &mut Log {
        &mut self.topics.get_mut(topic).expect("no such topic").1[number]
    }

    /// A new group is classic, empty and on broker 1.
    pub fn group(&mut self, name: &str) -> &mut SimGroup {
        self.groups.entry(name.to_owned()).or_insert_with(|| SimGroup {
            kind: GroupKind::Classic,
            coordinator: 1,
            also_listed_by: None,
            commits: BTreeMap::new(),
            lags: BTreeMap::new(),
            members: Vec::new(),
            state: None,
            assignments_garbled: false,
            denied: false,
        })
    }

    pub fn commit(&mut self, group: &str, topic: &str, number: i32, offset: i64) -> &mut Self {
        self.group(group).commits.insert((topic.to_owned(), number), offset);
        self
    }

    pub fn member(&mut self, group: &str, id: &str, topic: &str, numbers: &[i32]) -> &mut Self {
        let assignment = vec![(topic.into(), numbers.to_vec())];
        let (id, client_id, host) = (id.into(), id.into(), "/127.0.0.1".into());
        self.group(group).members.push(DescribedMember { id, client_id, host, assignment, ..Default::default() });
        self
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Question {
    Layout,
    Offsets(BrokerId),
    Refresh(BrokerId),
    List(BrokerId),
    Commits(BrokerId),
    Describe(BrokerId),
    ShareOffsets(BrokerId),
    LookUp(BrokerId),
    Settings(BrokerId),
    Probe(BrokerId),
    Peek,
    Cluster(BrokerId),
    Controller(BrokerId),
    Directories(BrokerId),
    Retention(BrokerId),
}

type Hook = Box<dyn FnMut(Question, &mut World) -> Result<(), Fault>>;

pub struct Sim {
    world: RefCell<World>,
    hook: RefCell<Hook>,
    asked: RefCell<Vec<Question>>,
    now: Cell<Duration>,
    /// How far lagline's wall clock is off, in milliseconds.
    pub clock_error: Cell<i64>,
    /// How long a request with probes takes. All else takes no time.
    pub probe_time: Cell<Duration>,
}

pub fn settings() -> Settings {
    Settings {
        topics: NameFilter::default(),
        groups: NameFilter::default(),
        named_groups: Vec::new(),
        excluded_kinds: Vec::new(),
        only_assigned_topics: false,
        read_committed: false,
        timeout: Duration::from_secs(15),
        max_positions: 1_000_000,
        shard: Shard::default(),
    }
}

pub fn trend_settings() -> trends::Settings {
    trends::Settings {
        tolerance: None,
        probes: true,
        history: 64,
        rate_window: Duration::from_secs(60),
        status_window: Duration::from_secs(300),
        newest_stamps: false,
        read_records: false,
        topic_settings_interval: Some(Duration::from_secs(300)),
    }
}

/// The first snapshot of a cluster of two brokers that `arrange` has filled.
pub fn snapshot(arrange: impl FnOnce(&mut World)) -> Snapshot {
    let mut monitor = Monitor::new(trend_settings());
    arrange(&mut monitor.sim.world());
    monitor.cycle()
}

/// As if the offsets topic had told it of every row.
pub fn add_history(snapshot: &mut Snapshot, history: CommitHistory) {
    snapshot.groups.iter_mut().for_each(|it| it.commit_history = Some(history));
    snapshot.subscriptions.iter_mut().for_each(|it| it.commit_history = Some(history));
    snapshot.positions.retain(Some, |_, row| {
        row.commit().into_iter().for_each(|_| row.set_history(history));
        true
    });
}

/// Cycles, trends and errands on two brokers, in the order in which the binary runs them.
pub struct Monitor {
    pub sim: Sim,
    pub tracker: Tracker,
    /// At first it surveys nothing.
    pub surveyor: Surveyor,
    pub budget: Budget,
    pub probes_sent: u64,
    pub collector: Collector,
    tiered_pauses: TieredPauses,
}

impl Monitor {
    pub const INTERVAL: Duration = Duration::from_secs(10);

    pub fn new(trends: trends::Settings) -> Self {
        let time = Self::INTERVAL;
        let budget = Budget { probes: 100, reading_time: time, within: time };
        Self {
            sim: Sim::new(2),
            tracker: Tracker::new(trends),
            surveyor: Surveyor::new(Intervals::default()),
            budget,
            probes_sent: 0,
            collector: Collector::new(settings()),
            tiered_pauses: TieredPauses::default(),
        }
    }

    /// One cycle and its errands. Then an interval passes.
    pub fn cycle(&mut self) -> Snapshot {
        let began = self.sim.now();
        let mut snapshot = self.sim.cycle(&mut self.collector).expect("the cycle failed").snapshot;
        let errands =
            self.tracker.update(&mut snapshot, Timing { began, ended: self.sim.now(), interval: Self::INTERVAL });
        let mut findings =
            errands.run(&self.sim, &self.sim, self.budget, Self::INTERVAL).now_or_never().expect("nothing here waits");
        let tiered = findings.left_to_do.take().map(|lookups| {
            let run = lookups.run(&self.sim, &self.sim, self.budget, &mut self.tiered_pauses);
            run.now_or_never().expect("nothing here waits")
        });
        for findings in [findings].into_iter().chain(tiered) {
            self.probes_sent += findings.probes_sent;
            self.tracker.learn(findings);
        }
        if let Some(survey) = self.surveyor.update(&mut snapshot, began, Self::INTERVAL) {
            self.surveyor.learn(survey.run(&self.sim, Self::INTERVAL).now_or_never().expect("nothing here waits"));
        }
        self.sim.advance(Self::INTERVAL);
        snapshot
    }
}

impl Sim {
    pub fn new(brokers: BrokerId) -> Self {
        let world = World { cluster_id: "sim".into(), brokers: (1..=brokers).collect(), ..World::default() };
        Self {
            world: world.into(),
            hook: RefCell::new(Box::new(|_, _| Ok(()))),
            asked: RefCell::default(),
            now: Cell::default(),
            clock_error: Cell::default(),
            probe_time: Cell::default(),
        }
    }

    pub fn world(&self) -> RefMut<'_, World> {
        self.world.borrow_mut()
    }

    /// Runs `hook` before each question is answered. It may change the world, or fail the question.
    pub fn before_each(&self, hook: impl FnMut(Question, &mut World) -> Result<(), Fault> + 'static) {
        *self.hook.borrow_mut() = Box::new(hook);
    }

    pub fn cycle(&self, collector: &mut Collector) -> Result<Collected, CycleError> {
        self.asked.borrow_mut().clear();
        collector.collect(self, self).now_or_never().expect("nothing here waits")
    }

    pub fn advance(&self, by: Duration) {
        self.now.set(self.now.get() + by);
    }

    pub fn true_unix_ms(&self) -> i64 {
        1_800_000_000_000 + self.now.get().as_millis() as i64
    }

    /// The questions since the last cycle began.
    pub fn asked(&self) -> Vec<Question> {
        self.asked.borrow().clone()
    }

    fn receive(&self, question: Question, to: Option<BrokerId>, within: Duration) -> Result<RefMut<'_, World>, Fault> {
        self.asked.borrow_mut().push(question);
        self.advance(if matches!(question, Question::Probe(_)) { self.probe_time.get() } else { Duration::ZERO });
        let mut world = self.world();
        (self.hook.borrow_mut())(question, &mut world)?;
        let answers = |broker: &BrokerId| world.brokers.contains(broker) && !world.hung.contains(broker);
        if to.map_or_else(|| world.brokers.iter().any(answers), |broker| answers(&broker)) {
            return Ok(world);
        }
        self.advance(within);
        Err(FaultKind::Unreachable.because("no answer"))
    }
}

impl Clock for Sim {
    fn now(&self) -> Duration {
        self.now.get()
    }

    fn unix_ms(&self) -> u64 {
        (self.true_unix_ms() + self.clock_error.get()) as u64
    }

    async fn pause(&self, length: Duration) {
        self.advance(length);
    }
}

fn moved() -> Fault {
    FaultKind::Moved.because("not here")
}
