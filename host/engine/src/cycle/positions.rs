//! Joins groups to partitions, and works out lag.

use std::collections::BTreeMap;

use foldhash::HashSet;

use super::CycleError;
use super::groups::{Census, Reading};
use super::logs::Logs;
use super::roster::{Entry, Roster, SeenCommits};
use crate::cluster::{DescribedMember, GroupKind, TopicCommits};
use crate::snapshot::{Assigned, Group, Labels, Lag, Member, Partition, Position, Subscription, Totals, Trend};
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
        let (listed, commits, description) = match reading {
            Some(reading) => (Some(reading.listed), Some(reading.commits), Some(reading.description)),
            None => (None, None, None),
        };
        let (listed_state, protocol_type) = listed.map_or((None, None), |it| (it.state, it.protocol_type));
        let (has_lag, mut is_supported) = (!is_unsupported(&commits), !is_unsupported(&description));
        self.unknown_groups += u32::from(!matches!(commits, Some(Ok(_))) && has_lag);
        let (commits, description) = (commits.and_then(Result::ok), description.and_then(Result::ok));
        let assignments_known = description.as_ref().is_some_and(|it| it.assignments_known);

        let blank = if commits.is_some() { Lag::Uncommitted } else { Lag::Unknown };
        let firsts: FirstPositions =
            topics.iter().map(|&topic| (topic, self.add_subscription(logs, topic, blank, assignments_known))).collect();
        let mut group = Group {
            name: name.clone(),
            kafka_name: name.clone(),
            labels: Labels::new(),
            kind: entry.kind,
            state: description.as_ref().map(|it| it.state.clone()).or(listed_state),
            protocol_type,
            protocol: description.as_ref().and_then(|it| it.protocol.clone()),
            coordinator,
            rebalances: entry.rebalances.count,
            assigned_member_count: description
                .as_ref()
                .filter(|_| assignments_known)
                .map(|it| it.members.iter().filter(|it| it.holds_a_partition()).count() as u32),
            member_count: description.as_ref().map(|it| it.members.len() as u32),
            commits_read: commits.is_some(),
            has_lag,
            commit_history: commits.as_ref().and_then(|it| it.history),
            totals: Totals::default(),
            trend: Trend::default(),
        };
        match commits {
            Some(commits) => {
                is_supported &= self.add_commits(logs, &firsts, &commits.topics, &mut group);
                entry.seen = self.defer_unseen(logs, &firsts, entry);
            }
            None => entry.seen.retain(|seen| same_topic(logs, seen).is_some()),
        }
        self.unsupported_groups += u32::from(!has_lag || !is_supported);
        for member in description.into_iter().flat_map(|it| it.members) {
            self.add_member(logs, &firsts, member, &group);
        }
        self.groups.push(group);
    }

    /// Adds a subscription to the group being built, and returns the index of its first position.
    fn add_subscription(&mut self, logs: &Logs, topic: u32, lag: Lag, assignments_known: bool) -> usize {
        let (group, subscription, first) =
            (self.groups.len() as u32, self.subscriptions.len() as u32, self.positions.len());
        self.subscriptions.push(Subscription {
            group,
            topic,
            labels: Labels::new(),
            assigned: assignments_known.then(Assigned::default),
            commit_history: None,
            totals: Totals::default(),
            trend: Trend::default(),
        });
        let position = |at: usize| Position {
            subscription,
            partition: at as u32,
            member: None,
            held: false,
            commit: None,
            markers: 0,
            commit_history: None,
            lag,
            trend: Trend::default(),
            seconds_since_move: None,
        };
        self.positions.extend(logs.partitions_of(topic).map(position));
        first
    }

    /// False if the broker left out a share group's lag.
    fn add_commits(
        &mut self,
        logs: &Logs,
        firsts: &FirstPositions,
        commits: &[TopicCommits],
        group: &mut Group,
    ) -> bool {
        let mut all_lags_told = true;
        for TopicCommits { topic, partitions } in commits {
            if logs.undescribed.contains(topic) {
                partitions.iter().for_each(|_| group.totals.count_unknown());
            }
            let Some((topic, first)) = locate(logs, firsts, topic) else { continue };
            for commit in partitions {
                let Some(rank) = logs.rank(topic, commit.number) else { continue };
                let position = &mut self.positions[first + rank];
                match commit.offset {
                    Some(offset) => position.commit = u64::try_from(offset).ok(),
                    None => position.lag = Lag::Unknown,
                }
                if group.kind == GroupKind::Share && position.commit.is_some() {
                    position.lag = commit.share_lag.map_or(Lag::Unknown, Lag::Offsets);
                    all_lags_told &= commit.share_lag.is_some();
                }
                if let Some(history) = commit.history {
                    position.commit_history = Some(history);
                    history.add_to(&mut self.subscriptions[position.subscription as usize].commit_history);
                }
            }
        }
        all_lags_told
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

    fn add_member(&mut self, logs: &Logs, firsts: &FirstPositions, member: DescribedMember, group: &Group) {
        let DescribedMember { id, instance_id, client_id, host, session_timeout_ms, mut assignment } = member;
        let owner = (group.kind != GroupKind::Share).then_some(self.members.len() as u32);
        let partition_count = assignment.iter().map(|(_, numbers)| numbers.len()).sum::<usize>() as u32;
        // A client may name a topic more than once.
        assignment.sort_unstable();
        for entries in assignment.chunk_by(|a, b| a.0 == b.0) {
            let Some((topic, first)) = locate(logs, firsts, &entries[0].0) else { continue };
            let mut held = 0;
            for rank in entries.iter().flat_map(|(_, numbers)| numbers).filter_map(|&it| logs.rank(topic, it)) {
                let position = &mut self.positions[first + rank];
                (position.member, position.held, held) = (owner, true, held + 1);
            }
            if let Some(assigned) = &mut self.subscriptions[self.positions[first].subscription as usize].assigned {
                assigned.members += u32::from(held > 0);
                assigned.partitions += held;
            }
        }
        self.members.push(Member {
            group: self.groups.len() as u32,
            id,
            instance_id,
            client_id,
            host,
            partition_count: group.assigned_member_count.and(Some(partition_count)),
            session_timeout_ms,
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
            let subscription = &mut self.subscriptions[position.subscription as usize];
            let group = &mut self.groups[subscription.group as usize];
            position.lag = match position.commit {
                Some(_) if end_too_old || bounds.end.is_none() => Lag::Unknown,
                // A share group has acknowledged records past its start offset, and only the broker knows which.
                Some(commit) if group.kind != GroupKind::Share => bounds.lag(commit),
                _ => position.lag,
            };
            subscription.totals.count(position.commit, position.lag, bounds);
            group.totals.count(position.commit, position.lag, bounds);
            if let Some(member) = position.member {
                self.members[member as usize].totals.count(position.commit, position.lag, bounds);
            }
        }
    }
}

/// The topics on which a group has a commit or an assignment, in table order.
fn topics_of(logs: &Logs, entry: &Entry, reading: Option<&Reading>) -> Vec<u32> {
    let mut topics: Vec<u32> = match reading.map(|reading| &reading.commits) {
        // Its positions would be unknown for good.
        Some(Err(fault)) if fault.kind == FaultKind::Unsupported => return Vec::new(),
        Some(Ok(commits)) => commits
            .topics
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
