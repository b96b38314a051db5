//! Joins groups to partitions, and works out lag.

use foldhash::HashSet;

use super::CycleError;
use super::groups::{Census, Reading};
use super::logs::Logs;
use super::roster::{Entry, Roster, SeenCommits};
use crate::cluster::{DescribedMember, GroupKind, TopicCommits};
use crate::packed::{Packed, code_of};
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
    /// Whether each partition has such a position.
    needs_refresh: Vec<bool>,
}

/// A subscription of the group being built, whose positions are not yet packed.
struct Draft {
    topic: u32,
    subscription: usize,
    rows: Vec<Row>,
}

impl GroupTables {
    /// The rows for every group on the roster. Lags and totals wait for [`Self::settle`].
    pub fn build(logs: &Logs, roster: &mut Roster, mut census: Census, max_positions: u32) -> Result<Self, CycleError> {
        roster.update(&census);
        let topics =
            Vec::from_iter(roster.entries().map(|(name, entry)| topics_of(logs, entry, census.readings.get(name))));
        let count = topics.iter().flatten().map(|&topic| logs.partitions_of(topic).len()).sum::<usize>();
        if count > max_positions as usize {
            return Err(CycleError::TooManyPositions(max_positions));
        }
        let subscriptions = topics.iter().map(Vec::len).sum();
        let mut tables = Self {
            groups: Vec::with_capacity(topics.len()),
            subscriptions: Vec::with_capacity(subscriptions),
            positions: Positions { blocks: Vec::with_capacity(subscriptions) },
            deferred: Vec::with_capacity(count),
            needs_refresh: vec![false; logs.partitions.len()],
            ..Self::default()
        };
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
        let mut drafts =
            Vec::from_iter(topics.iter().map(|&topic| self.add_subscription(logs, topic, blank, assignments_known)));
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
                is_supported &= self.add_commits(logs, &mut drafts, &commits.topics, &mut group);
                self.defer_unseen(logs, &drafts, entry);
            }
            None => entry.seen.retain(|seen| same_topic(logs, seen).is_some()),
        }
        self.unsupported_groups += u32::from(!has_lag || !is_supported);
        for member in description.into_iter().flat_map(|it| it.members) {
            self.add_member(logs, &mut drafts, member, &group);
        }
        drafts.iter().for_each(|draft| self.positions.push(draft.subscription as u32, &draft.rows));
        self.deferred.resize(self.positions.len(), false);
        self.groups.push(group);
    }

    /// Adds a subscription to the group being built.
    fn add_subscription(&mut self, logs: &Logs, topic: u32, lag: LagKind, assignments_known: bool) -> Draft {
        let (group, subscription) = (self.groups.len() as u32, self.subscriptions.len());
        self.subscriptions.push(Subscription {
            group,
            topic,
            labels: Labels::new(),
            assigned: assignments_known.then(Assigned::default),
            commit_history: None,
            totals: Totals::default(),
            trend: Trend::default(),
        });
        Draft { topic, subscription, rows: logs.partitions_of(topic).map(|at| Row::new(at as u32, lag)).collect() }
    }

    /// False if the broker left out a share group's lag.
    fn add_commits(&mut self, logs: &Logs, drafts: &mut [Draft], commits: &[TopicCommits], group: &mut Group) -> bool {
        let mut all_lags_told = true;
        for TopicCommits { topic, partitions, notes } in commits {
            if logs.undescribed.contains(topic) {
                partitions.iter().for_each(|_| group.totals.count_unknown());
            }
            let Some(draft) = locate(logs, drafts, topic) else { continue };
            for (nth, commit) in partitions.iter().enumerate() {
                let Some(rank) = logs.rank(draft.topic, commit.number) else { continue };
                let (row, note) = (&mut draft.rows[rank], notes.get(nth).copied().unwrap_or_default());
                row.set_commit(commit.offset().and_then(|offset| offset.try_into().ok()));
                row.set_lag(match (commit.offset(), note.share_lag) {
                    (None, _) => LagKind::Unknown,
                    (Some(..0), _) => LagKind::Uncommitted,
                    _ if group.kind != GroupKind::Share => LagKind::ToTheEnd,
                    // A share group has acknowledged records past its start offset, and only the broker knows which.
                    (_, Some(lag)) => LagKind::Told(lag),
                    (_, None) => {
                        all_lags_told = false;
                        LagKind::Unknown
                    }
                });
                if let Some(history) = note.history {
                    row.set_history(history);
                    history.add_to(&mut self.subscriptions[draft.subscription].commit_history);
                }
            }
        }
        all_lags_told
    }

    /// Defers each commit that may be newer than phase 1's end offset, and remembers them all.
    fn defer_unseen(&mut self, logs: &Logs, drafts: &[Draft], entry: &mut Entry) {
        let seen = drafts.iter().map(|draft| {
            let topic = &logs.topics[draft.topic as usize];
            let mut commits = entry.seen_on(topic);
            for (row, [before]) in draft.rows.iter().zip(&mut commits) {
                let has_moved = std::mem::replace(before, code_of(row.commit())) != *before;
                let both = row.commit().zip(logs.partitions[row.partition() as usize].bounds.end);
                let is_deferred = both.is_some_and(|(commit, end)| commit > end || has_moved);
                self.deferred.push(is_deferred);
                self.needs_refresh[row.partition() as usize] |= is_deferred;
            }
            SeenCommits { topic: topic.name.clone(), topic_id: topic.id, commits: Packed::of(&commits) }
        });
        entry.seen = seen.collect();
    }

    fn add_member(&mut self, logs: &Logs, drafts: &mut [Draft], member: DescribedMember, group: &Group) {
        let DescribedMember { id, instance_id, client_id, host, session_timeout_ms, mut assignment } = member;
        let owner = (group.kind != GroupKind::Share).then_some(self.members.len() as u32);
        let mut partition_count = assignment.iter().map(|(_, numbers)| numbers.len()).sum::<usize>() as u32;
        // A client may name a topic more than once.
        assignment.sort_unstable();
        for entries in assignment.chunk_by(|a, b| a.0 == b.0) {
            let Some(Draft { topic, subscription, rows }) = locate(logs, drafts, &entries[0].0) else { continue };
            let mut held = 0;
            for rank in entries.iter().flat_map(|(_, numbers)| numbers).filter_map(|&it| logs.rank(*topic, it)) {
                rows[rank].set_member(owner);
                rows[rank].set_held();
                held += 1;
            }
            // A streams task stands for its number in each of its topics, though a smaller one may lack it.
            partition_count -= entries.iter().map(|(_, numbers)| numbers.len() as u32).sum::<u32>() - held;
            if let Some(assigned) = &mut self.subscriptions[*subscription].assigned {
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
        (0..).zip(&self.needs_refresh).filter_map(|(at, &it)| it.then_some(at)).collect()
    }

    /// Works out lags and totals. `stale` holds the partitions whose refresh failed.
    pub fn settle(&mut self, partitions: &mut [Partition], stale: &HashSet<u32>) {
        let mut deferred = self.deferred.iter();
        for (block, subscription) in self.positions.blocks.iter_mut().zip(&mut self.subscriptions) {
            let (mut rows, mut has_changed) = (block.unpack(), false);
            for (row, &is_deferred) in rows.iter_mut().zip(&mut deferred) {
                let (Partition { bounds, consumed, .. }, commit) =
                    (&mut partitions[row.partition() as usize], row.commit());
                *consumed |= commit.is_some();
                if commit.is_some() && (bounds.end.is_none() || (is_deferred && stale.contains(&row.partition()))) {
                    row.set_lag(LagKind::Unknown);
                    has_changed = true;
                }
                let lag = row.lag(bounds);
                subscription.totals.count(commit, lag, bounds);
                self.groups[subscription.group as usize].totals.count(commit, lag, bounds);
                if let Some(member) = row.member() {
                    self.members[member as usize].totals.count(commit, lag, bounds);
                }
            }
            if has_changed {
                block.replace(&rows);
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

/// `drafts` are in table order.
fn locate<'a>(logs: &Logs, drafts: &'a mut [Draft], topic: &str) -> Option<&'a mut Draft> {
    let at = drafts.binary_search_by_key(&logs.topic_named(topic)?, |draft| draft.topic).ok()?;
    drafts.get_mut(at)
}

fn is_unsupported<T>(answer: &Option<Result<T, Fault>>) -> bool {
    matches!(answer, Some(Err(fault)) if fault.kind == FaultKind::Unsupported)
}
