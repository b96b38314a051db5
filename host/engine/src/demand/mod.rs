//! What an autoscaler needs of a snapshot. It is taken before the plugins, and is small enough to keep beside theirs.

mod pace;

use std::ops::Range;
use std::time::Duration;

use self::pace::Pace;
use crate::Name;
use crate::snapshot::{Lag, Position, Snapshot, Status, Subscription};

#[derive(Debug, Default)]
pub struct Demand {
    pub taken_at_unix_ms: u64,
    listing_complete: bool,
    /// These two are ordered by name.
    topics: Vec<Supply>,
    groups: Vec<Consumers>,
    loads: Vec<Load>,
}

#[derive(Debug)]
struct Supply {
    name: Name,
    partitions: u32,
    readable: Option<u64>,
    produce_rate: Option<f32>,
}

#[derive(Debug)]
struct Consumers {
    name: Name,
    commits_read: bool,
    is_complete: bool,
    has_lag: bool,
    pace: Pace,
    loads: Range<usize>,
}

/// One group on one topic.
#[derive(Clone, Copy, Debug, Default)]
struct Load {
    topic: u32,
    is_complete: bool,
    is_abandoned: bool,
    commits: Option<u64>,
    unread: u64,
    lag_seconds: Option<f64>,
    uncommitted: u32,
    /// Partitions on which a consumer would apply its reset policy, and what they hold.
    to_reset: u32,
    readable_after_reset: Option<u64>,
    pace: Pace,
}

/// Where a consumer starts when it has no valid commit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reset {
    Earliest,
    Latest,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Need {
    pub lag: u64,
    pub lag_seconds: Option<f64>,
    pub partitions: u32,
    pub uncommitted_partitions: u32,
    pub members: Option<u32>,
    pub replicas: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unanswerable {
    NoGroup,
    NoTopic,
    NoCommit,
    /// Some of what it takes could not be read.
    Incomplete,
}

impl Demand {
    /// `earlier` is the last cycle's. `rate_window` is the one that the snapshot's rates are taken over.
    pub fn of(snapshot: &Snapshot, earlier: &Self, rate_window: Duration) -> Self {
        let now = (snapshot.taken_at_unix_ms, rate_window);
        let topics = (0..).zip(&snapshot.topics).map(|(at, topic)| (topic, snapshot.partitions_of(at)));
        let topics = topics.map(|(topic, partitions)| Supply {
            name: topic.name.clone(),
            partitions: topic.partition_count,
            readable: partitions
                .iter()
                .try_fold(0u64, |sum, it| Some(sum.saturating_add(it.bounds.readable_offsets()?))),
            produce_rate: topic.produce_rate,
        });
        let mut loads = Vec::with_capacity(snapshot.subscriptions.len());
        let mut rows = snapshot.subscriptions.iter().peekable();
        let mut earlier_groups = earlier.groups.iter().peekable();
        let groups = (0..).zip(&snapshot.groups).map(|(index, group)| {
            while earlier_groups.next_if(|it| it.name < group.name).is_some() {}
            let (first, before) = (loads.len(), earlier_groups.next_if(|it| it.name == group.name));
            while let Some(row) = rows.next_if(|row| row.group == index) {
                let positions = snapshot.positions_of(loads.len() as u32);
                let before = before.and_then(|it| earlier.load(it, &snapshot.topics[row.topic as usize].name));
                let (mut load, before) = (Load::of(snapshot, row, positions), before.copied().unwrap_or_default());
                // An empty group abandons nothing, but scaling to zero must not bring a topic back.
                let is_untouched = row.assigned.is_none_or(|it| it.members == 0) && load.commits == before.commits;
                load.is_abandoned |= before.is_abandoned && (is_untouched || !load.is_complete);
                load.commits = if load.is_complete { load.commits } else { before.commits };
                load.pace = before.pace.after(row.assigned.map(|it| it.members), &row.trend, load.unread, now);
                loads.push(load);
            }
            let live = loads[first..].iter().filter(|it| !it.is_abandoned);
            let unread = live.map(|it| it.unread).fold(0, u64::saturating_add);
            let workers = group.assigned_member_count.or(group.member_count);
            Consumers {
                name: group.name.clone(),
                commits_read: group.commits_read,
                is_complete: group.complete(),
                has_lag: group.has_lag,
                pace: before.map(|it| it.pace).unwrap_or_default().after(workers, &group.trend, unread, now),
                loads: first..loads.len(),
            }
        });
        let (topics, groups) = (topics.collect(), groups.collect());
        Self { taken_at_unix_ms: now.0, listing_complete: snapshot.summary.listing_complete, topics, groups, loads }
    }

    fn group(&self, name: &str) -> Option<&Consumers> {
        self.groups.binary_search_by(|it| (*it.name).cmp(name)).ok().map(|at| &self.groups[at])
    }

    fn load(&self, group: &Consumers, topic: &str) -> Option<&Load> {
        let loads = &self.loads[group.loads.clone()];
        loads.binary_search_by(|it| (*self.topics[it.topic as usize].name).cmp(topic)).ok().map(|at| &loads[at])
    }

    /// `Ok(None)` if it is certain that there is no such group.
    fn readable_group(&self, name: &str) -> Result<Option<&Consumers>, Unanswerable> {
        match self.group(name) {
            Some(group) if group.commits_read && group.has_lag => Ok(Some(group)),
            None if self.listing_complete => Ok(None),
            _ => Err(Unanswerable::Incomplete),
        }
    }

    /// On all its topics but those that it has abandoned.
    pub fn of_group(&self, group: &str, drain_time: Duration) -> Result<Need, Unanswerable> {
        let group = self.readable_group(group)?.ok_or(Unanswerable::NoGroup)?;
        if !group.is_complete {
            return Err(Unanswerable::Incomplete);
        }
        let live = || self.loads[group.loads.clone()].iter().filter(|it| !it.is_abandoned);
        let committed = || live().filter(|it| it.commits.is_some());
        committed().next().ok_or(Unanswerable::NoCommit)?;
        let supplies = || live().map(|it| &self.topics[it.topic as usize]);
        let lag = live().map(|it| it.unread).fold(0, u64::saturating_add).max(live().any(Load::may_have_more).into());
        let (partitions, produce_rate) =
            (supplies().map(|it| it.partitions).sum(), supplies().map(|it| it.produce_rate).sum());
        Ok(Need {
            lag,
            lag_seconds: committed().try_fold(0.0, |worst, it| Some(it.lag_seconds?.max(worst))),
            partitions,
            uncommitted_partitions: live().map(|it| it.uncommitted).sum(),
            members: group.pace.members,
            replicas: group.pace.replicas(lag, produce_rate, drain_time).min(partitions),
        })
    }

    /// A topic that is asked for by name counts even if it is abandoned: its consumers may be the ones to wake.
    pub fn on_topic(
        &self,
        group: &str,
        topic: &str,
        reset: Option<Reset>,
        drain_time: Duration,
    ) -> Result<Need, Unanswerable> {
        let group = self.readable_group(group)?;
        let at = self.topics.binary_search_by(|it| (*it.name).cmp(topic)).map_err(|_| Unanswerable::NoTopic)?;
        let Supply { partitions, readable, produce_rate, .. } = self.topics[at];
        let load = group.and_then(|it| self.load(it, topic)).copied().unwrap_or(Load {
            is_complete: true,
            uncommitted: partitions,
            to_reset: partitions,
            readable_after_reset: readable,
            pace: Pace::of_nobody(),
            ..Load::default()
        });
        let after_reset = match reset {
            _ if !load.is_complete => return Err(Unanswerable::Incomplete),
            Some(Reset::Earliest) => load.readable_after_reset.ok_or(Unanswerable::Incomplete)?,
            // Until it has a commit, all that comes while no consumer runs is skipped. So one has to run.
            Some(Reset::Latest) => load.to_reset.into(),
            None if group.is_none() => return Err(Unanswerable::NoGroup),
            None => load
                .commits
                .map(|_| u64::from(load.unread == 0 && load.may_have_more()))
                .ok_or(Unanswerable::NoCommit)?,
        };
        let lag = load.unread.saturating_add(after_reset);
        let age_is_known = after_reset == 0 || reset != Some(Reset::Earliest);
        Ok(Need {
            lag,
            lag_seconds: load.commits.map_or(Some(0.0), |_| load.lag_seconds).filter(|_| age_is_known),
            partitions,
            uncommitted_partitions: load.uncommitted,
            members: load.pace.members,
            replicas: load.pace.replicas(lag, produce_rate, drain_time).min(partitions),
        })
    }
}

impl Load {
    /// Records wait where there is no valid commit. Without a policy they cannot be counted, but the lag must not be 0.
    fn may_have_more(&self) -> bool {
        self.readable_after_reset != Some(0)
    }

    fn of(snapshot: &Snapshot, row: &Subscription, positions: impl Iterator<Item = Position>) -> Self {
        let mut load = Self {
            topic: row.topic,
            is_complete: row.totals.complete(),
            is_abandoned: row.trend.status == Status::Abandoned,
            commits: row.totals.commits_of_those_read(),
            lag_seconds: row.trend.time_lag.map(|it| it.seconds),
            uncommitted: row.totals.uncommitted_partitions(),
            readable_after_reset: Some(0),
            ..Self::default()
        };
        for position in positions {
            let bounds = &snapshot.partitions[position.partition as usize].bounds;
            load.unread = load.unread.saturating_add(position.unread(bounds).unwrap_or(0));
            load.is_abandoned &= position.commit.is_none() || position.trend.status == Status::Abandoned;
            if position.lag == Lag::Uncommitted
                || position.commit.zip(bounds.end).is_some_and(|(commit, end)| commit > end)
            {
                let both = load.readable_after_reset.zip(bounds.readable_offsets());
                (load.to_reset, load.readable_after_reset) =
                    (load.to_reset + 1, both.map(|(sum, more)| sum.saturating_add(more)));
            }
        }
        load
    }
}
