//! Joins groups to partitions, and works out lag.

use std::collections::BTreeMap;

use foldhash::HashSet;

use super::CycleError;
use super::groups::{Census, Reading};
use super::logs::Logs;
use super::roster::{Entry, Roster, SeenCommits};
use crate::cluster::{DescribedMember, GroupKind, TopicCommits};
use crate::positions::{LagKind, Row};
use crate::snapshot::{Assigned, Group, Labels, Member, Partition, Positions, Subscription, Totals, Trend};
use crate::{Fault, FaultKind, Name};

#[derive(Default)]
pub(super) struct GroupTables {
    pub groups: Vec<Group>,
    pub members: Vec<Member>,
    pub subscriptions: Vec<Subscription>,
    pub positions: Positions,
    pub unknown_groups: u32,
    pub unsupported_groups: u32,
    /// Whether each position needs an end offset newer than phase 1's.
    deferred: Vec<bool>,
}

/// For each topic that a group is on, the index of its first position.
type FirstPositions = BTreeMap<u32, usize>;

impl GroupTables {
    /// The rows for every group on the roster. Lags and totals wait for [`Self::settle`].
    pub fn build(logs: &Logs, roster: &mut Roster, mut census: Census, max_positions: u32) -> Result<Self, CycleError> {
        roster.update(&census);
        let topics =
            Vec::from_iter(roster.entries().map(|(name, entry)| topics_of(logs, entry, census.readings.get(name))));
        let count = topics.iter().flatten().map(|&topic| logs.partitions_of(topic).len()).sum();
        if count > max_positions as usize {
            return Err(CycleError::TooManyPositions(max_positions));
        }
        let mut tables = Self { deferred: vec![false; count], ..Self::default() };
        tables.groups.reserve_exact(topics.len());
        tables.subscriptions.reserve_exact(topics.iter().map(Vec::len).sum());
        tables.positions.rows.reserve_exact(count);
        for ((name, entry), topics) in roster.entries().zip(topics) {
            tables.add_group(logs, name, entry, census.readings.remove(name), &topics);
        }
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

        let blank = if commits.is_some() { LagKind::Uncommitted } else { LagKind::Unknown };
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
                self.defer_unseen(logs, &firsts, entry);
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
    fn add_subscription(&mut self, logs: &Logs, topic: u32, lag: LagKind, assignments_known: bool) -> usize {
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
        self.positions.rows.extend(logs.partitions_of(topic).map(|at| Row::new(subscription, at as u32, lag)));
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
        for TopicCommits { topic, partitions, notes } in commits {
            if logs.undescribed.contains(topic) {
                partitions.iter().for_each(|_| group.totals.count_unknown());
            }
            let Some((topic, first)) = locate(logs, firsts, topic) else { continue };
            for (nth, commit) in partitions.iter().enumerate() {
                let Some(at) = logs.rank(topic, commit.number).map(|rank| first + rank) else { continue };
                let (row, note) = (&mut self.positions.rows[at], notes.get(nth).copied().unwrap_or_default());
                row.set_commit(commit.offset().and_then(|offset| offset.try_into().ok()));
                match (commit.offset(), note.share_lag) {
                    (None, _) => row.lag = LagKind::Unknown,
                    (Some(..0), _) => row.lag = LagKind::Uncommitted,
                    _ if group.kind != GroupKind::Share => row.lag = LagKind::ToTheEnd,
                    // A share group has acknowledged records past its start offset, and only the broker knows which.
                    (_, Some(lag)) => self.positions.tell_lag(at, lag),
                    (_, None) => (row.lag, all_lags_told) = (LagKind::Unknown, false),
                }
                if let Some(history) = note.history {
                    self.positions.set_history(at, history);
                    history
                        .add_to(&mut self.subscriptions[self.positions.rows[at].subscription as usize].commit_history);
                }
            }
        }
        all_lags_told
    }

    /// Defers each commit that may be newer than phase 1's end offset, and remembers them all.
    fn defer_unseen(&mut self, logs: &Logs, firsts: &FirstPositions, entry: &mut Entry) {
        let mut seen = Vec::with_capacity(firsts.len());
        for (&index, &first) in firsts {
            let topic = &logs.topics[index as usize];
            let mut commits = entry.take_seen_on(topic);
            for (at, before) in (first..).zip(&mut commits) {
                let row = &self.positions.rows[at];
                let both = row.commit().zip(logs.partitions[row.partition as usize].bounds.end);
                self.deferred[at] = both.is_some_and(|(commit, end)| commit > end || commit != *before);
                *before = row.commit().unwrap_or(SeenCommits::NONE);
            }
            seen.push(SeenCommits { topic: topic.name.clone(), topic_id: topic.id, commits });
        }
        entry.seen = seen;
    }

    fn add_member(&mut self, logs: &Logs, firsts: &FirstPositions, member: DescribedMember, group: &Group) {
        let DescribedMember { id, instance_id, client_id, host, session_timeout_ms, mut assignment } = member;
        let owner = (group.kind != GroupKind::Share).then_some(self.members.len() as u32);
        let mut partition_count = assignment.iter().map(|(_, numbers)| numbers.len()).sum::<usize>() as u32;
        // A client may name a topic more than once.
        assignment.sort_unstable();
        for entries in assignment.chunk_by(|a, b| a.0 == b.0) {
            let Some((topic, first)) = locate(logs, firsts, &entries[0].0) else { continue };
            let mut held = 0;
            for rank in entries.iter().flat_map(|(_, numbers)| numbers).filter_map(|&it| logs.rank(topic, it)) {
                let row = &mut self.positions.rows[first + rank];
                row.set_member(owner);
                (row.held, held) = (true, held + 1);
            }
            // A streams task stands for its number in each of its topics, though a smaller one may lack it.
            partition_count -= entries.iter().map(|(_, numbers)| numbers.len() as u32).sum::<u32>() - held;
            if let Some(assigned) = &mut self.subscriptions[self.positions.rows[first].subscription as usize].assigned {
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
    pub fn deferred_partitions(&self, logs: &Logs) -> Vec<u32> {
        let mut is_deferred = vec![false; logs.partitions.len()];
        self.positions.rows.iter().zip(&self.deferred).for_each(|(row, &it)| is_deferred[row.partition as usize] |= it);
        (0..).zip(is_deferred).filter_map(|(at, it)| it.then_some(at)).collect()
    }

    /// Works out lags and totals. `stale` holds the partitions whose refresh failed.
    pub fn settle(&mut self, partitions: &mut [Partition], stale: &HashSet<u32>) {
        for (at, &is_deferred) in self.deferred.iter().enumerate() {
            let row = &mut self.positions.rows[at];
            let Partition { bounds, consumed, .. } = &mut partitions[row.partition as usize];
            let (commit, member) = (row.commit(), row.member());
            *consumed |= commit.is_some();
            if commit.is_some() && (bounds.end.is_none() || (is_deferred && stale.contains(&{ row.partition }))) {
                row.lag = LagKind::Unknown;
            }
            let subscription = &mut self.subscriptions[row.subscription as usize];
            let lag = self.positions.lag(at, bounds);
            subscription.totals.count(commit, lag, bounds);
            self.groups[subscription.group as usize].totals.count(commit, lag, bounds);
            if let Some(member) = member {
                self.members[member as usize].totals.count(commit, lag, bounds);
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
            .filter(|topic| topic.partitions.iter().any(|commit| commit.offset().is_none_or(|offset| offset >= 0)))
            .filter_map(|topic| logs.topic_named(&topic.topic))
            .collect(),
        _ => entry.seen.iter().filter_map(|seen| same_topic(logs, seen)).collect(),
    };
    topics.extend(reading.into_iter().flat_map(Reading::assigned_topics).filter_map(|topic| logs.topic_named(topic)));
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
