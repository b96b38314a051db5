//! The three-phase cycle: offsets, groups, refresh.
//!
//! Lag is never understated, because each one uses an end offset that was read after its commit was made. A commit
//! that the last cycle saw already is older than this cycle's first read. Any other waits for the refresh.

mod denials;
mod groups;
mod logs;
mod offsets;
mod positions;
mod rebalances;
mod roster;
mod round;

use std::time::Duration;

use foldhash::HashSet;

use self::denials::DeniedGroups;
use self::groups::Census;
use self::logs::Logs;
use self::positions::GroupTables;
use self::roster::Roster;
pub use self::round::Problem;
use self::round::Round;
use crate::cluster::{Cluster, GroupKind, Mark, TopicLayout};
use crate::snapshot::{Broker, Snapshot, Summary};
use crate::{Fault, Name, NameFilter, Shard};

pub trait Clock {
    /// Monotonic: the time since some fixed moment.
    fn now(&self) -> Duration;
    /// The wall clock, which may jump. It only labels a snapshot.
    fn unix_ms(&self) -> u64;
    fn pause(&self, length: Duration) -> impl Future<Output = ()>;
}

#[derive(Clone, Debug)]
pub struct Settings {
    pub topics: NameFilter,
    pub groups: NameFilter,
    /// Asked for even when no broker lists them, whatever the filter.
    pub named_groups: Vec<Name>,
    pub excluded_kinds: Vec<GroupKind>,
    /// Leave out a group's commits on topics that it is not assigned, if it is assigned any.
    pub only_assigned_topics: bool,
    /// Measure lag to the last stable offset.
    pub read_committed: bool,
    /// For a whole cycle. One question to one broker gets a third of it.
    pub timeout: Duration,
    pub max_positions: u32,
    pub shard: Shard,
}

impl Settings {
    pub fn watches_group(&self, name: &str) -> bool {
        self.shard.owns(name) && (self.groups.keeps(name) || self.named_groups.iter().any(|named| **named == *name))
    }
}

/// Why a cycle gave no snapshot.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum CycleError {
    #[error(transparent)]
    Kafka(Fault),
    #[error("the cluster has more than {0} positions: raise --collect.max-positions, or narrow the filters")]
    TooManyPositions(u32),
}

#[derive(Clone, Debug)]
pub struct Collected {
    pub snapshot: Snapshot,
    pub phases: PhaseTimes,
    /// What could not be read, and why.
    pub problems: Vec<Problem>,
    /// Kafka showed no topic at all, before any filter. Missing rights look like this.
    pub saw_no_topics: bool,
    pub saw_no_groups: bool,
    /// How many groups this cycle found that the principal may not describe.
    pub denied_groups: usize,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct PhaseTimes {
    pub offsets: Duration,
    pub groups: Duration,
    pub refresh: Duration,
}

/// Runs cycles on one cluster, and holds what each needs from the one before.
#[derive(Debug)]
pub struct Collector {
    settings: Settings,
    cluster_id: Option<Name>,
    roster: Roster,
    denied: DeniedGroups,
    /// Other shards' topics to read, though no group of this one is on them.
    pub also_read: Vec<Name>,
}

impl Collector {
    pub fn new(settings: Settings) -> Self {
        Self {
            settings,
            cluster_id: None,
            roster: Roster::default(),
            denied: DeniedGroups::default(),
            also_read: Vec::new(),
        }
    }

    pub async fn collect(&mut self, cluster: &impl Cluster, clock: &impl Clock) -> Result<Collected, CycleError> {
        // Lower marks are read first, so that a log that moves meanwhile never seems to start after its end.
        let marks: &[Mark] = if self.settings.read_committed {
            &[Mark::Start, Mark::Stable, Mark::End]
        } else {
            &[Mark::Start, Mark::End]
        };
        let (began, taken_at_unix_ms) = (clock.now(), clock.unix_ms());
        let round = Round::begin(cluster, clock, self.settings.timeout);

        let layout = round.layout().await.map_err(CycleError::Kafka)?;
        if layout.cluster_id != self.cluster_id {
            self.cluster_id = layout.cluster_id;
            self.roster = Roster::default();
            self.denied = DeniedGroups::default();
        }
        self.denied.begin_cycle(began);
        let saw_no_topics = layout.topics.is_empty();
        let all_coordinators_live = groups::all_coordinators_live(&layout.topics);
        let shard = self.settings.shard;
        let (mut logs, all_topics) = match shard.is_whole() {
            true => (Logs::new(layout.topics, &self.settings.topics), Vec::new()),
            false => (self.logs_of_shard(&layout.topics, &Census::default()), layout.topics),
        };
        let everything = Vec::from_iter(0..logs.partitions.len() as u32);
        offsets::fill(&round, &mut logs, marks, &everything).await;
        let offsets_read = clock.now();

        let mut broker_layouts = layout.brokers;
        broker_layouts.sort_by_key(|broker| broker.id);
        broker_layouts.dedup_by_key(|broker| broker.id);
        let broker_ids: Vec<_> = broker_layouts.iter().map(|broker| broker.id).collect();
        let census =
            groups::read(&round, &broker_ids, all_coordinators_live, &self.settings, &self.roster, &self.denied).await;
        let denied_groups = census.denied.len();
        self.denied.learn(&census, &mut self.roster);
        // Kafka went away in mid-cycle: the last snapshot says more than one in which all is unknown.
        if let Some(fault) = round.lost_all(&broker_ids) {
            return Err(CycleError::Kafka(fault));
        }
        if !shard.is_whole() {
            let earlier = std::mem::replace(&mut logs, self.logs_of_shard(&all_topics, &census));
            let newly_needed = logs.adopt_bounds(&earlier);
            offsets::fill(&round, &mut logs, marks, &newly_needed).await;
        }
        let (listing_complete, saw_no_groups) = (census.complete, census.complete && census.listed == 0);
        let mut tables = GroupTables::build(&logs, &mut self.roster, census, self.settings.max_positions)?;
        let groups_read = clock.now();

        let deferred = tables.deferred_partitions();
        let refreshed = offsets::read(&round, &logs, &marks[1..], &deferred).await;
        let stale = logs.refresh(&deferred, refreshed);
        tables.settle(&mut logs.partitions, &stale);
        if !shard.is_whole() {
            logs.partitions.iter_mut().for_each(|it| it.consumed = shard.owns(&logs.topics[it.topic as usize].name));
        }

        let brokers: Vec<_> = broker_layouts.iter().map(|it| Broker::new(it.clone(), !round.lost(it.id))).collect();
        let snapshot = Snapshot {
            cluster_id: self.cluster_id.clone(),
            cluster: None,
            shard,
            taken_at_unix_ms,
            collected_in_ms: (clock.now() - began).as_millis() as u64,
            summary: Summary {
                brokers: brokers.len() as u32,
                listing_complete,
                unknown_groups: tables.unknown_groups,
                unsupported_groups: tables.unsupported_groups,
                imprecise_positions: 0,
            },
            brokers,
            topics: logs.topics,
            partitions: logs.partitions,
            groups: tables.groups,
            members: tables.members,
            subscriptions: tables.subscriptions,
            positions: tables.positions,
            gauges: Vec::new(),
        };
        let phases = PhaseTimes {
            offsets: offsets_read - began,
            groups: groups_read - offsets_read,
            refresh: clock.now() - groups_read,
        };
        Ok(Collected { snapshot, phases, problems: round.into_problems(), saw_no_topics, saw_no_groups, denied_groups })
    }

    /// Its own topics, and those that its groups were on, or are on by the census.
    fn logs_of_shard(&self, all: &[TopicLayout], census: &Census) -> Logs {
        let needed: HashSet<_> = self.roster.topics().chain(census.topics()).chain(&self.also_read).collect();
        let topics = all.iter().filter(|it| self.settings.shard.owns(&it.name) || needed.contains(&it.name));
        Logs::new(topics.cloned().collect(), &self.settings.topics)
    }
}
