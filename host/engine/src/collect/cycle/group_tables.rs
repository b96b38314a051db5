//! Builds the snapshot's tables of groups, members, subscriptions and positions, and works out lag.

use foldhash::HashSet;

use super::group_listing::{FetchedGroup, GroupListing};
use super::known_groups::{KnownCommits, KnownGroup, KnownGroups};
use super::outdated_ends::CommitPastEnd;
use super::topic_tables::TopicTables;
use crate::collect::error::CycleError;
use crate::collect::responses::{DescribedMember, GroupCommits, GroupDescription, TopicCommits};
use crate::model::packed::{Packed, encode_option};
use crate::model::positions::{PositionRow, StoredLag};
use crate::model::{
    Assigned, Group, GroupType, KafkaError, KafkaErrorKind, Labels, Member, Name, Partition, Positions, Subscription,
    Totals, Trend,
};

#[derive(Default)]
pub(super) struct GroupTables {
    pub groups: Vec<Group>,
    pub members: Vec<Member>,
    pub subscriptions: Vec<Subscription>,
    pub positions: Positions,
    pub unknown_groups: u32,
    pub unsupported_groups: u32,
    /// How many partitions have a commit that has moved since the last cycle.
    pub partitions_with_moved_commits: usize,
    pub commits_past_end: Vec<CommitPastEnd>,
    /// For each position, whether it is deferred: whether it needs an end offset newer than that of phase 1.
    is_deferred: Vec<bool>,
    /// For each partition, whether it has a deferred position.
    needs_refresh: Vec<bool>,
    has_moved_commit: Vec<bool>,
}

/// A subscription of the group that is being added. Its positions are not packed yet.
struct DraftSubscription {
    topic: u32,
    subscription: usize,
    rows: Vec<PositionRow>,
}

impl GroupTables {
    /// Updates `known_groups` from the listing, and builds the rows of every known group. The lags and totals are not
    /// final until [`Self::add_up_lags`] has run.
    pub fn build(
        topic_tables: &TopicTables,
        known_groups: &mut KnownGroups,
        mut listing: GroupListing,
        max_positions: u32,
    ) -> Result<Self, CycleError> {
        known_groups.update(&listing);
        let topics_by_group = Vec::from_iter(
            known_groups.iter_mut().map(|(name, known)| topics_of(topic_tables, known, listing.groups.get(name))),
        );
        let position_count =
            topics_by_group.iter().flatten().map(|&topic| topic_tables.partitions_of(topic).len()).sum();
        if position_count > max_positions as usize {
            return Err(CycleError::TooManyPositions { count: position_count, limit: max_positions });
        }
        let subscription_count = topics_by_group.iter().map(Vec::len).sum();
        let mut tables = Self {
            groups: Vec::with_capacity(topics_by_group.len()),
            subscriptions: Vec::with_capacity(subscription_count),
            positions: Positions { blocks: Vec::with_capacity(subscription_count) },
            is_deferred: Vec::with_capacity(position_count),
            needs_refresh: vec![false; topic_tables.partitions.len()],
            has_moved_commit: vec![false; topic_tables.partitions.len()],
            ..Self::default()
        };
        for ((name, known), topics) in known_groups.iter_mut().zip(topics_by_group) {
            tables.add_group(topic_tables, name, known, listing.groups.remove(name), &topics);
        }
        tables.partitions_with_moved_commits = tables.has_moved_commit.iter().filter(|&&has_moved| has_moved).count();
        Ok(tables)
    }

    /// `fetched` is `None` for a known group that was not found in this cycle.
    fn add_group(
        &mut self,
        topic_tables: &TopicTables,
        name: &Name,
        known: &mut KnownGroup,
        fetched: Option<FetchedGroup>,
        topics: &[u32],
    ) {
        let mut group = group_row(name, known, fetched.as_ref());
        let mut is_supported =
            group.has_lag && !fetched.as_ref().is_some_and(|group| is_unsupported(&group.description));
        let (commits, description) = match fetched {
            Some(fetched) => (fetched.commits.ok(), fetched.description.ok()),
            None => (None, None),
        };

        let mut drafts = Vec::from_iter(topics.iter().map(|&topic| self.add_subscription(topic_tables, topic, &group)));
        if let Some(commits) = commits {
            is_supported &= self.add_commits(topic_tables, &mut drafts, &commits, &mut group);
            self.defer_new_commits(topic_tables, &drafts, known);
        } else {
            known.commits.retain(|commits| topic_tables.find_topic_with_id(&commits.topic, commits.topic_id).is_some());
        }
        if let Some(description) = description {
            for member in description.members {
                self.add_member(topic_tables, &mut drafts, member, &group);
            }
        }

        for draft in &drafts {
            self.positions.push(draft.subscription as u32, &draft.rows);
        }
        self.is_deferred.resize(self.positions.len(), false);
        self.unknown_groups += u32::from(!group.commits_read && group.has_lag);
        self.unsupported_groups += u32::from(!is_supported);
        self.groups.push(group);
    }

    /// Adds a subscription of the group that is being added, with a position on every partition of the topic.
    fn add_subscription(&mut self, topic_tables: &TopicTables, topic: u32, group: &Group) -> DraftSubscription {
        let subscription = self.subscriptions.len();
        let assignments_known = group.assigned_member_count.is_some();
        self.subscriptions.push(Subscription {
            group: self.groups.len() as u32,
            topic,
            labels: Labels::new(),
            assigned: assignments_known.then(Assigned::default),
            commit_history: None,
            totals: Totals::default(),
            trend: Trend::default(),
        });
        let lag = if group.commits_read { StoredLag::Uncommitted } else { StoredLag::Unknown };
        let rows = topic_tables.partitions_of(topic).map(|partition| PositionRow::new(partition as u32, lag)).collect();
        DraftSubscription { topic, subscription, rows }
    }

    /// Returns false if the broker left out the lag of a share group's position.
    fn add_commits(
        &mut self,
        topic_tables: &TopicTables,
        drafts: &mut [DraftSubscription],
        commits: &GroupCommits,
        group: &mut Group,
    ) -> bool {
        let mut all_lags_reported = true;
        for TopicCommits { topic, partitions, details } in &commits.topics {
            if topic_tables.undescribed.contains(topic) {
                group.totals.add_unknown_positions(partitions.len() as u32);
            }
            let Some(draft) = find_draft(topic_tables, drafts, topic) else { continue };
            for (index, commit) in partitions.iter().enumerate() {
                let Some(index_in_topic) = topic_tables.index_in_topic(draft.topic, commit.number) else { continue };
                let row = &mut draft.rows[index_in_topic];
                let details = details.get(index).copied().unwrap_or_default();
                row.set_commit(commit.offset().and_then(|offset| offset.try_into().ok()));
                row.set_lag(match (commit.offset(), details.share_lag) {
                    (None, _) => StoredLag::Unknown,
                    (Some(..0), _) => StoredLag::Uncommitted,
                    _ if group.group_type != GroupType::Share => StoredLag::FromCommit,
                    // A share group has acknowledged records past its start offset, and only the broker knows which.
                    (_, Some(lag)) => StoredLag::Reported(lag),
                    (_, None) => {
                        all_lags_reported = false;
                        StoredLag::Unknown
                    }
                });
                if let Some(history) = details.history {
                    row.set_commit_history(history);
                    history.add_to(&mut self.subscriptions[draft.subscription].commit_history);
                }
            }
        }
        all_lags_reported
    }

    /// Defers each commit that may be newer than the end offset of phase 1, and remembers all commits for the next
    /// cycle.
    fn defer_new_commits(&mut self, topic_tables: &TopicTables, drafts: &[DraftSubscription], known: &mut KnownGroup) {
        let mut known_commits = Vec::with_capacity(drafts.len());
        for draft in drafts {
            let topic = &topic_tables.topics[draft.topic as usize];
            let mut offsets = known.encoded_commits_on(topic);
            for (row, [remembered]) in draft.rows.iter().zip(&mut offsets) {
                let encoded = encode_option(row.commit());
                let last_encoded = std::mem::replace(remembered, encoded);

                let partition = row.partition() as usize;
                let has_moved = last_encoded != encoded && last_encoded != encode_option(None);
                self.has_moved_commit[partition] |= has_moved;
                let is_deferred = match (row.commit(), topic_tables.partitions[partition].bounds.end) {
                    (Some(offset), Some(end)) if offset > end => {
                        self.commits_past_end.push(CommitPastEnd { partition: row.partition(), offset, has_moved });
                        true
                    }
                    (Some(_), Some(_)) => last_encoded != encoded,
                    _ => false,
                };
                self.is_deferred.push(is_deferred);
                self.needs_refresh[partition] |= is_deferred;
            }
            let offsets = Packed::new(&offsets);
            known_commits.push(KnownCommits { topic: topic.name.clone(), topic_id: topic.id, offsets });
        }
        known.commits = known_commits;
    }

    fn add_member(
        &mut self,
        topic_tables: &TopicTables,
        drafts: &mut [DraftSubscription],
        member: DescribedMember,
        group: &Group,
    ) {
        let DescribedMember { id, instance_id, client_id, host, session_timeout_ms, mut assignment } = member;
        let owner = (group.group_type != GroupType::Share).then_some(self.members.len() as u32);
        let mut partition_count = 0;
        // A client may name a topic more than once.
        assignment.sort_unstable();
        for same_topic in assignment.chunk_by(|(left, _), (right, _)| left == right) {
            let (topic, _) = &same_topic[0];
            let numbers = same_topic.iter().flat_map(|(_, numbers)| numbers);
            let Some(draft) = find_draft(topic_tables, drafts, topic) else {
                partition_count += numbers.count() as u32;
                continue;
            };
            let mut assigned_count = 0;
            for &number in numbers {
                // A streams task names the same number in each of its topics, though a smaller topic may lack it.
                let Some(index_in_topic) = topic_tables.index_in_topic(draft.topic, number) else { continue };
                draft.rows[index_in_topic].set_member(owner);
                draft.rows[index_in_topic].set_assigned();
                assigned_count += 1;
            }
            partition_count += assigned_count;
            if let Some(assigned) = &mut self.subscriptions[draft.subscription].assigned {
                assigned.members += u32::from(assigned_count > 0);
                assigned.partitions += assigned_count;
            }
        }
        let assignments_known = group.assigned_member_count.is_some();
        self.members.push(Member {
            group: self.groups.len() as u32,
            id,
            instance_id,
            client_id,
            host,
            partition_count: assignments_known.then_some(partition_count),
            session_timeout_ms,
            totals: Totals::default(),
            trend: Trend::default(),
        });
    }

    /// The indices of the partitions that have a deferred position, in ascending order.
    pub fn deferred_partitions(&self) -> Vec<u32> {
        (0..self.needs_refresh.len() as u32).filter(|&partition| self.needs_refresh[partition as usize]).collect()
    }

    /// Works out the final lags and totals, and marks the partitions that are consumed.
    pub fn add_up_lags(&mut self, partitions: &mut [Partition], not_refreshed: &HashSet<u32>) {
        let mut deferred_flags = self.is_deferred.iter();
        for (block, subscription) in self.positions.blocks.iter_mut().zip(&mut self.subscriptions) {
            let mut rows = block.unpack();
            let mut has_changed = false;
            for (row, &is_deferred) in rows.iter_mut().zip(&mut deferred_flags) {
                let Partition { bounds, consumed, .. } = &mut partitions[row.partition() as usize];
                let commit = row.commit();
                if commit.is_some() {
                    *consumed = true;
                    if bounds.end.is_none() || (is_deferred && not_refreshed.contains(&row.partition())) {
                        row.set_lag(StoredLag::Unknown);
                        has_changed = true;
                    }
                }
                let lag = row.lag(bounds);
                subscription.totals.add_position(commit, lag, bounds);
                self.groups[subscription.group as usize].totals.add_position(commit, lag, bounds);
                if let Some(member) = row.member() {
                    self.members[member as usize].totals.add_position(commit, lag, bounds);
                }
            }
            if has_changed {
                block.replace(&rows);
            }
        }
    }
}

/// A group's row, without its totals and its trend.
fn group_row(name: &Name, known: &KnownGroup, fetched: Option<&FetchedGroup>) -> Group {
    let listed = fetched.map(|group| &group.listed);
    let commits = fetched.and_then(|group| group.commits.as_ref().ok());
    let description = fetched.and_then(|group| group.description.as_ref().ok());
    let is_in_kafka = known.group_type != GroupType::External;
    let state = match description.filter(|_| is_in_kafka) {
        Some(description) => Some(description.state.clone()),
        None => listed.and_then(|listed| listed.state.clone()),
    };
    Group {
        name: name.clone(),
        kafka_name: name.clone(),
        labels: Labels::new(),
        group_type: known.group_type,
        state,
        protocol_type: listed.and_then(|listed| listed.protocol_type.clone()),
        protocol: description.and_then(|description| description.protocol.clone()),
        coordinator: fetched.filter(|_| is_in_kafka).map(|group| group.coordinator),
        rebalances: known.rebalances.count,
        recent_rebalances: None,
        rebalancing_seconds: None,
        member_count: description.map(|description| description.members.len() as u32),
        assigned_member_count: description.and_then(count_assigned_members),
        commits_read: commits.is_some(),
        has_lag: !fetched.is_some_and(|group| is_unsupported(&group.commits)),
        commit_history: commits.and_then(|commits| commits.history),
        totals: Totals::default(),
        trend: Trend::default(),
        cause: None,
    }
}

fn count_assigned_members(description: &GroupDescription) -> Option<u32> {
    if !description.assignments_known {
        return None;
    }
    Some(description.members.iter().filter(|member| member.has_partitions()).count() as u32)
}

/// The indices of the topics on which a group has a commit or an assignment, in ascending order.
fn topics_of(topic_tables: &TopicTables, known: &KnownGroup, fetched: Option<&FetchedGroup>) -> Vec<u32> {
    let mut topics: Vec<u32> = match fetched.map(|group| &group.commits) {
        // Such a group gets no positions, since they would be unknown forever.
        Some(commits) if is_unsupported(commits) => return Vec::new(),
        Some(Ok(commits)) => commits
            .topics
            .iter()
            .filter(|commits| may_have_valid_commit(commits))
            .filter_map(|commits| topic_tables.find_topic(&commits.topic))
            .collect(),
        Some(Err(_)) | None => known
            .commits
            .iter()
            .filter_map(|commits| topic_tables.find_topic_with_id(&commits.topic, commits.topic_id))
            .collect(),
    };
    if let Some(group) = fetched {
        topics.extend(group.assigned_topics().filter_map(|topic| topic_tables.find_topic(topic)));
    }
    topics.sort_unstable();
    topics.dedup();
    topics
}

/// A negative offset is no commit, and an offset that could not be read may be one.
fn may_have_valid_commit(commits: &TopicCommits) -> bool {
    commits.partitions.iter().any(|commit| commit.offset().is_none_or(|offset| offset >= 0))
}

/// `drafts` must be ordered by topic.
fn find_draft<'a>(
    topic_tables: &TopicTables,
    drafts: &'a mut [DraftSubscription],
    topic: &str,
) -> Option<&'a mut DraftSubscription> {
    let index = drafts.binary_search_by_key(&topic_tables.find_topic(topic)?, |draft| draft.topic).ok()?;
    drafts.get_mut(index)
}

fn is_unsupported<T>(response: &Result<T, KafkaError>) -> bool {
    response.as_ref().is_err_and(|error| error.kind == KafkaErrorKind::Unsupported)
}
