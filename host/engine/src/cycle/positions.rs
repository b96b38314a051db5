//! Joins groups to partitions, and works out lag.

use std::collections::BTreeMap;

use foldhash::HashSet;

use super::CycleError;
use super::groups::{Census, Reading};
use super::logs::Logs;
use super::roster::{Entry, Roster, SeenCommits};
use crate::cluster::{DescribedMember, TopicCommits};
use crate::snapshot::{Group, Labels, Lag, Member, Partition, Position, Subscription, Totals, Trend};
use crate::{Fault, FaultKind, Name};

#[derive(Default)]
pub(super) struct GroupTables {
    pub groups: Vec<Group>,
    pub members: Vec<Member>,
    pub subscriptions: Vec<Subscription>,
    pub positions: Vec<Position>,
    pub unknown_groups: u32,
    pub unsupported_groups: u32,
    /// Positions that need an end offset newer than phase 1's, in order.
    deferred: Vec<u32>,
}

/// For each topic that a group is on, the index of its first position.
type FirstPositions = BTreeMap<u32, usize>;

impl GroupTables {
    /// The rows for every group on the roster. Lags and totals wait for [`Self::settle`].
    pub fn build(logs: &Logs, roster: &mut Roster, mut census: Census, max_positions: u32) -> Result<Self, CycleError> {
        roster.update(&census);
        let mut tables = Self::default();
        for (name, entry) in roster.entries() {
            let reading = census.readings.remove(name);
            let topics = topics_of(logs, entry, reading.as_ref());
            let more: usize = topics.iter().map(|&topic| logs.partitions_of(topic).len()).sum();
            if tables.positions.len() + more > max_positions as usize {
                return Err(CycleError::TooManyPositions(max_positions));
            }
            tables.add_group(logs, name, entry, reading, &topics);
        }
        tables.positions.shrink_to_fit();
        Ok(tables)
    }

    fn add_group(&mut self, logs: &Logs, name: &Name, entry: &mut Entry, reading: Option<Reading>, topics: &[u32]) {
        let coordinator = reading.as_ref().map(|reading| reading.coordinator);
        let (listed_state, commits, description) = match reading {
            Some(reading) => (reading.listed.state, Some(reading.commits), Some(reading.description)),
            None => (None, None, None),
        };
        self.unsupported_groups += u32::from(is_unsupported(&commits) || is_unsupported(&description));
        self.unknown_groups += u32::from(!matches!(commits, Some(Ok(_))) && !is_unsupported(&commits));
        let (commits, description) = (commits.and_then(Result::ok), description.and_then(Result::ok));

        let blank = if commits.is_some() { Lag::Uncommitted } else { Lag::Unknown };
        let firsts: FirstPositions =
            topics.iter().map(|&topic| (topic, self.add_subscription(logs, topic, blank))).collect();
        let mut group = Group {
            name: name.clone(),
            kafka_name: name.clone(),
            labels: Labels::new(),
            kind: entry.kind,
            state: description.as_ref().map(|it| it.state.clone()).or(listed_state),
            coordinator,
            assigned_member_count: description
                .as_ref()
                .filter(|it| it.assignments_known)
                .map(|it| it.members.iter().filter(|it| it.holds_a_partition()).count() as u32),
            member_count: description.as_ref().map(|it| it.members.len() as u32),
            commits_read: commits.is_some(),
            totals: Totals::default(),
            trend: Trend::default(),
        };
        match commits {
            Some(commits) => {
                self.add_commits(logs, &firsts, &commits, &mut group.totals);
                entry.seen = self.defer_unseen(logs, &firsts, entry);
            }
            None => entry.seen.retain(|seen| same_topic(logs, seen).is_some()),
        }
        for member in description.into_iter().flat_map(|it| it.members) {
            self.add_member(logs, &firsts, member);
        }
        self.groups.push(group);
    }

    /// Adds a subscription to the group being built, and returns the index of its first position.
    fn add_subscription(&mut self, logs: &Logs, topic: u32, lag: Lag) -> usize {
        let (group, subscription, first) =
            (self.groups.len() as u32, self.subscriptions.len() as u32, self.positions.len());
        self.subscriptions.push(Subscription {
            group,
            topic,
            labels: Labels::new(),
            totals: Totals::default(),
            trend: Trend::default(),
        });
        let position = |at: usize| Position {
            subscription,
            partition: at as u32,
            member: None,
            commit: None,
            lag,
            trend: Trend::default(),
            seconds_since_move: None,
        };
        self.positions.extend(logs.partitions_of(topic).map(position));
        first
    }

    fn add_commits(&mut self, logs: &Logs, firsts: &FirstPositions, commits: &[TopicCommits], totals: &mut Totals) {
        for TopicCommits { topic, partitions } in commits {
            if logs.undescribed.contains(topic) {
                partitions.iter().for_each(|_| totals.count_unknown());
            }
            let Some((topic, first)) = locate(logs, firsts, topic) else { continue };
            for commit in partitions {
                let Some(rank) = logs.rank(topic, commit.number) else { continue };
                let position = &mut self.positions[first + rank];
                match commit.offset {
                    Some(offset) => position.commit = u64::try_from(offset).ok(),
                    None => position.lag = Lag::Unknown,
                }
            }
        }
    }

    /// Defers each commit that may be newer than phase 1's end offset, and returns what to remember.
    fn defer_unseen(&mut self, logs: &Logs, firsts: &FirstPositions, entry: &Entry) -> Vec<SeenCommits> {
        let mut seen = Vec::with_capacity(firsts.len());
        for (&index, &first) in firsts {
            let topic = &logs.topics[index as usize];
            let before = entry.seen_on(topic);
            let positions = &self.positions[first..first + topic.partition_count as usize];
            for (rank, position) in positions.iter().enumerate() {
                let end = logs.partitions[position.partition as usize].bounds.end;
                let Some((commit, end)) = position.commit.zip(end) else { continue };
                if commit > end || before.get(rank) != Some(&Some(commit)) {
                    self.deferred.push((first + rank) as u32);
                }
            }
            let commits = positions.iter().map(|position| position.commit).collect();
            seen.push(SeenCommits { topic: topic.name.clone(), topic_id: topic.id, commits });
        }
        seen
    }

    fn add_member(&mut self, logs: &Logs, firsts: &FirstPositions, member: DescribedMember) {
        let DescribedMember { id, instance_id, client_id, host, assignment } = member;
        for (topic, numbers) in assignment {
            let Some((topic, first)) = locate(logs, firsts, &topic) else { continue };
            for rank in numbers.into_iter().filter_map(|number| logs.rank(topic, number)) {
                self.positions[first + rank].member = Some(self.members.len() as u32);
            }
        }
        let group = self.groups.len() as u32;
        self.members.push(Member {
            group,
            id,
            instance_id,
            client_id,
            host,
            totals: Totals::default(),
            trend: Trend::default(),
        });
    }

    /// In table order.
    pub fn deferred_partitions(&self) -> Vec<u32> {
        let mut partitions: Vec<_> = self.deferred.iter().map(|&at| self.positions[at as usize].partition).collect();
        partitions.sort_unstable();
        partitions.dedup();
        partitions
    }

    /// Works out lags and totals. `stale` holds the partitions whose refresh failed.
    pub fn settle(&mut self, partitions: &mut [Partition], stale: &HashSet<u32>) {
        let mut deferred = self.deferred.iter().peekable();
        for (at, position) in self.positions.iter_mut().enumerate() {
            let Partition { bounds, consumed, .. } = &mut partitions[position.partition as usize];
            *consumed |= position.commit.is_some();
            let end_too_old = deferred.next_if_eq(&&(at as u32)).is_some() && stale.contains(&position.partition);
            if let Some(commit) = position.commit {
                position.lag = if end_too_old { Lag::Unknown } else { bounds.lag(commit) };
            }
            let subscription = &mut self.subscriptions[position.subscription as usize];
            subscription.totals.count(position.commit, position.lag, bounds);
            self.groups[subscription.group as usize].totals.count(position.commit, position.lag, bounds);
            if let Some(member) = position.member {
                self.members[member as usize].totals.count(position.commit, position.lag, bounds);
            }
        }
    }
}

/// The topics on which a group has a commit or an assignment, in table order.
fn topics_of(logs: &Logs, entry: &Entry, reading: Option<&Reading>) -> Vec<u32> {
    let mut topics: Vec<u32> = match reading.map(|reading| &reading.commits) {
        Some(Ok(commits)) => commits
            .iter()
            .filter(|topic| topic.partitions.iter().any(|commit| commit.offset.is_none_or(|offset| offset >= 0)))
            .filter_map(|topic| logs.topic_named(&topic.topic))
            .collect(),
        _ => entry.seen.iter().filter_map(|seen| same_topic(logs, seen)).collect(),
    };
    let members = reading.into_iter().flat_map(|reading| &reading.description).flat_map(|it| &it.members);
    let assigned = members.flat_map(|member| &member.assignment).filter(|(_, numbers)| !numbers.is_empty());
    topics.extend(assigned.filter_map(|(topic, _)| logs.topic_named(topic)));
    topics.sort_unstable();
    topics.dedup();
    topics
}

fn same_topic(logs: &Logs, seen: &SeenCommits) -> Option<u32> {
    logs.topic_named(&seen.topic).filter(|&topic| logs.topics[topic as usize].id == seen.topic_id)
}

fn locate(logs: &Logs, firsts: &FirstPositions, topic: &str) -> Option<(u32, usize)> {
    let topic = logs.topic_named(topic)?;
    Some((topic, *firsts.get(&topic)?))
}

fn is_unsupported<T>(answer: &Option<Result<T, Fault>>) -> bool {
    matches!(answer, Some(Err(fault)) if fault.kind == FaultKind::Unsupported)
}
