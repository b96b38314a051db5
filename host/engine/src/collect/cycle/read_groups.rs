//! Phase 2: reads the groups, their commits and their members, from all coordinators at once.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use foldhash::{HashSet, HashSetExt};
use futures_util::future::join_all;

use super::context::CycleContext;
use super::denied_groups::DeniedGroups;
use super::group_listing::{FetchedGroup, GroupListing, empty_description, is_group_denial, keep_broker_reachable};
use super::known_groups::KnownGroups;
use super::read_ahead::{ByGroup, EarlyGroups};
use crate::collect::clock::Clock;
use crate::collect::cluster_client::{Batch, Cluster};
use crate::collect::responses::{GroupCommits, GroupDescription, ListedGroup, TopicMetadata};
use crate::collect::settings::CollectorSettings;
use crate::model::{BrokerId, ErrorCause, GroupType, KafkaError, KafkaErrorKind, Name, offsets_topic};

/// If a partition of the offsets topic has no leader, no broker lists its groups, and no broker reports an error.
pub(super) fn all_coordinators_are_live(topics: &[TopicMetadata]) -> bool {
    let offsets_topic = topics.iter().filter(|topic| &*topic.name == offsets_topic::NAME);
    offsets_topic.flat_map(|topic| &topic.partitions).all(|partition| partition.leader.is_some())
}

pub(super) async fn read_groups(
    context: &CycleContext<'_, impl Cluster, impl Clock>,
    brokers: &[BrokerId],
    all_coordinators_are_live: bool,
    settings: &CollectorSettings,
    known_groups: &KnownGroups,
    denied_groups: &DeniedGroups,
    early: BTreeMap<BrokerId, EarlyGroups>,
) -> GroupListing {
    let mut reader = GroupReader {
        context,
        brokers,
        settings,
        denied_groups,
        listing: GroupListing::default(),
        fully_listed_brokers: BTreeSet::new(),
    };
    let contested = reader.read_all_brokers(early).await;
    reader.listing.complete = all_coordinators_are_live && reader.fully_listed_brokers.len() == brokers.len();
    reader.retry_moved_groups(&contested).await;

    let unread_named_groups = reader.read_unlisted_named_groups().await;
    reader.listing.complete &= unread_named_groups.is_empty();
    reader.read_unlisted_known_groups(known_groups, &unread_named_groups).await;
    if settings.only_assigned_topics {
        for group in reader.listing.groups.values_mut() {
            keep_only_assigned_topics(group);
        }
    }
    reader.remove_denied_groups();
    reader.listing
}

struct GroupReader<'a, C, K> {
    context: &'a CycleContext<'a, C, K>,
    brokers: &'a [BrokerId],
    settings: &'a CollectorSettings,
    denied_groups: &'a DeniedGroups,
    listing: GroupListing,
    /// The brokers that listed all their groups.
    fully_listed_brokers: BTreeSet<BrokerId>,
}

/// The groups of one broker.
#[derive(Default)]
struct BrokerGroups {
    groups: Vec<FetchedGroup>,
    is_complete: bool,
    unfiltered_count: usize,
    of_excluded_types: Vec<Name>,
}

impl<C: Cluster, K: Clock> GroupReader<'_, C, K> {
    /// Returns the contested groups, which are the ones that two brokers both returned commits for.
    async fn read_all_brokers(&mut self, mut early: BTreeMap<BrokerId, EarlyGroups>) -> BTreeSet<Name> {
        let reads =
            self.brokers.iter().map(|&broker| self.read_broker(broker, early.remove(&broker).unwrap_or_default()));
        let by_broker = join_all(reads).await;
        self.listing.groups.reserve(by_broker.iter().map(|broker_groups| broker_groups.groups.len()).sum());

        let mut contested = BTreeSet::new();
        for (&broker, broker_groups) in self.brokers.iter().zip(by_broker) {
            self.listing.unfiltered_count += broker_groups.unfiltered_count;
            self.listing.gone.extend(broker_groups.of_excluded_types);
            if broker_groups.is_complete {
                self.fully_listed_brokers.insert(broker);
            }
            for group in broker_groups.groups {
                // Two brokers list one group while its coordinator moves. The broker that returns its commits wins.
                let name = group.listed.name.clone();
                let has_commits_already = self.listing.groups.get(&name).is_some_and(|other| other.commits.is_ok());
                if !has_commits_already {
                    self.listing.groups.insert(name, group);
                } else if group.commits.is_ok() {
                    contested.insert(name);
                }
            }
        }
        contested
    }

    async fn read_broker(&self, broker: BrokerId, mut early: EarlyGroups) -> BrokerGroups {
        let context = self.context;
        let listed = match early.listed.take() {
            Some(listed) => listed,
            None => {
                context.send(broker, "groups", async |timeout| context.cluster.list_groups(broker, timeout).await).await
            }
        };
        let Ok(listed) = listed else { return BrokerGroups::default() };
        if let Some(error) = &listed.partial_error {
            context.record_error(broker, "groups", error);
        }
        let excluded = listed.groups.iter().filter(|group| self.settings.excluded_types.contains(&group.group_type));
        BrokerGroups {
            of_excluded_types: excluded.map(|group| group.name.clone()).collect(),
            is_complete: listed.partial_error.is_none(),
            unfiltered_count: listed.groups.len(),
            groups: self.fetch_groups(broker, self.watched_groups(listed.groups), early).await,
        }
    }

    /// Keeps the groups that are to be read, each once.
    fn watched_groups(&self, mut groups: Vec<ListedGroup>) -> Vec<ListedGroup> {
        groups.retain(|group| {
            self.settings.watches_group(&group.name)
                && !self.settings.excluded_types.contains(&group.group_type)
                && !self.denied_groups.contains(&group.name)
                // A dead group is on its way out of the coordinator's memory.
                && group.state.as_deref() != Some("Dead")
        });
        let mut names = HashSet::with_capacity(groups.len());
        groups.retain(|group| names.insert(group.name.clone()));
        groups
    }

    async fn retry_moved_groups(&mut self, contested: &BTreeSet<Name>) {
        // One of the two responses about a contested group is out of date, and only the retry can tell which.
        for name in contested {
            if let Some(group) = self.listing.groups.get_mut(name) {
                group.commits = Err(KafkaErrorKind::Moved.because("two brokers act as the group's coordinator"));
            }
        }
        let has_moved =
            |group: &&FetchedGroup| group.commits.as_ref().is_err_and(|error| error.kind == KafkaErrorKind::Moved);
        let moved = Vec::from_iter(self.listing.groups.values().filter(has_moved).map(|group| group.listed.clone()));
        if moved.is_empty() || !self.context.wait_before_retry().await {
            return;
        }
        for group in self.fetch_at_current_coordinators(moved).await {
            self.listing.groups.insert(group.listed.name.clone(), group);
        }
    }

    /// Reads the named groups that no broker listed, and returns the ones that could not be read.
    ///
    /// Some hosted services list only groups with members. So a named group that is missing from its coordinator's
    /// complete list is taken to be empty.
    async fn read_unlisted_named_groups(&mut self) -> BTreeSet<Name> {
        let is_unlisted = |name: &&Name| {
            self.settings.shard.owns(name)
                && !self.denied_groups.contains(name)
                && !self.listing.groups.contains_key(*name)
        };
        let mut unread: BTreeSet<Name> = self.settings.named_groups.iter().filter(is_unlisted).cloned().collect();
        let as_empty_group = |name: &Name| ListedGroup {
            name: name.clone(),
            group_type: GroupType::Classic,
            state: Some("Empty".into()),
            protocol_type: None,
        };
        let groups = self.fetch_at_current_coordinators(unread.iter().map(as_empty_group).collect()).await;
        unread.retain(|name| !self.listing.denied.contains(name));
        for group in groups {
            if !self.fully_listed_brokers.contains(&group.coordinator) {
                continue;
            }
            unread.remove(&group.listed.name);
            // A group with neither members nor commits does not exist.
            let has_no_commits = group.commits.as_ref().is_ok_and(|commits| commits.topics.is_empty());
            if !has_no_commits {
                self.listing.unfiltered_count += 1;
                self.listing.groups.insert(group.listed.name.clone(), group);
            }
        }
        unread
    }

    /// Reads the known groups that no broker listed at their coordinators. A broker that has just restarted can leave
    /// groups out of its list without an error, so a listing never shows that a group has been deleted.
    async fn read_unlisted_known_groups(&mut self, known_groups: &KnownGroups, unread_named_groups: &BTreeSet<Name>) {
        let GroupListing { groups, denied, gone, .. } = &self.listing;
        let settled: HashSet<&Name> = denied.iter().chain(gone).chain(unread_named_groups).collect();
        let mut unlisted = Vec::new();
        for (name, group_type) in known_groups.types().filter(|&(_, group_type)| group_type != GroupType::External) {
            if !groups.contains_key(name) && !settled.contains(name) && !self.denied_groups.contains(name) {
                unlisted.push(ListedGroup { name: name.clone(), group_type, state: None, protocol_type: None });
            }
        }
        let was_complete = self.listing.complete;
        let denied_before = self.listing.denied.len();
        let requested = unlisted.len();
        let fetched = self.fetch_at_current_coordinators(unlisted).await;
        self.listing.complete &= fetched.len() + self.listing.denied.len() - denied_before == requested;

        for mut group in fetched {
            if group.is_deleted(was_complete) {
                self.listing.gone.push(group.listed.name);
                continue;
            }
            // Some hosted services list and describe only groups with members.
            if was_complete && group.description.as_ref().is_err_and(|error| error.has_cause(ErrorCause::GroupNotFound))
            {
                group.description = Ok(empty_description());
            }
            let is_empty = group.description.as_ref().is_ok_and(|description| description.members.is_empty());
            self.listing.complete &= group.is_denied() || (group.commits.is_ok() && is_empty);
            self.listing.unfiltered_count += 1;
            self.listing.groups.insert(group.listed.name.clone(), group);
        }
    }

    fn remove_denied_groups(&mut self) {
        let GroupListing { groups, denied, .. } = &mut self.listing;
        denied.extend(groups.values().filter(|group| group.is_denied()).map(|group| group.listed.name.clone()));
        for name in denied {
            groups.remove(name);
        }
    }

    /// Leaves out a group whose coordinator cannot be found.
    async fn fetch_at_current_coordinators(&mut self, groups: Vec<ListedGroup>) -> Vec<FetchedGroup> {
        let names = Vec::from_iter(groups.iter().map(|group| group.name.clone()));
        let coordinators = self.find_coordinators(&names).await;
        let mut by_coordinator = BTreeMap::<BrokerId, Vec<ListedGroup>>::new();
        for (group, coordinator) in groups.into_iter().zip(coordinators) {
            match coordinator {
                Ok(coordinator) => by_coordinator.entry(coordinator).or_default().push(group),
                Err(error) if is_group_denial(&error) => self.listing.denied.push(group.name),
                Err(_) => {}
            }
        }
        let fetches = by_coordinator
            .into_iter()
            .map(|(coordinator, groups)| self.fetch_groups(coordinator, groups, EarlyGroups::default()));
        join_all(fetches).await.into_iter().flatten().collect()
    }

    async fn find_coordinators(&self, groups: &[Name]) -> Vec<Result<BrokerId, KafkaError>> {
        let context = self.context;
        let Some(&broker) = self.brokers.iter().find(|&&broker| !context.is_unreachable(broker)) else {
            return vec![Err(KafkaErrorKind::Unreachable.because("no broker responds")); groups.len()];
        };
        let request = async |timeout| context.cluster.find_coordinators(broker, groups, timeout).await;
        context.send_batch(broker, "coordinators", groups.len(), request).await
    }

    /// A group's second request is sent only if its first was allowed, so that the broker logs only one denial.
    async fn fetch_groups(
        &self,
        coordinator: BrokerId,
        groups: Vec<ListedGroup>,
        early: EarlyGroups,
    ) -> Vec<FetchedGroup> {
        let mut groups = self.fetch_commits(coordinator, groups, early.commits).await;
        self.fetch_descriptions(coordinator, &mut groups, early.descriptions).await;
        self.fetch_share_offsets(coordinator, &mut groups).await;
        groups
    }

    /// Returns a result for each of `groups`, and sends `request` for those that have no early response.
    async fn complete<T>(
        &self,
        coordinator: BrokerId,
        subject: &'static str,
        groups: &[&ListedGroup],
        mut early: ByGroup<T>,
        request: impl AsyncFnOnce(&[&ListedGroup], Duration) -> Batch<T>,
    ) -> Vec<Result<T, KafkaError>> {
        let mut results = Vec::with_capacity(groups.len());
        let mut missing = Vec::new();
        for &group in groups {
            let result = early.remove(&(group.name.clone(), group.group_type));
            match &result {
                None => missing.push(group),
                Some(Err(error)) if !self.context.is_unreachable(coordinator) => {
                    self.context.record_error(coordinator, subject, error);
                }
                Some(_) => {}
            }
            results.push(result);
        }
        let request = async |timeout| request(&missing, timeout).await;
        let mut responses = self.context.send_batch(coordinator, subject, missing.len(), request).await.into_iter();
        results.into_iter().filter_map(|result| result.or_else(|| responses.next())).collect()
    }

    /// Each returned group starts with the description of an empty group, and a share group with no commits.
    async fn fetch_commits(
        &self,
        coordinator: BrokerId,
        groups: Vec<ListedGroup>,
        early: ByGroup<GroupCommits>,
    ) -> Vec<FetchedGroup> {
        let cluster = self.context.cluster;
        let requested = Vec::from_iter(groups.iter().filter(|group| !is_share_group(group)));
        let request =
            async |groups: &[&ListedGroup], timeout| cluster.fetch_commits(coordinator, groups, timeout).await;
        let responses = self.complete(coordinator, "commits", &requested, early, request).await;

        let empty = empty_description();
        let without_responses = |listed| FetchedGroup {
            listed,
            coordinator,
            commits: Ok(GroupCommits::default()),
            description: Ok(empty.clone()),
        };
        let mut groups = Vec::from_iter(groups.into_iter().map(without_responses));
        for (group, commits) in groups.iter_mut().filter(|group| !is_share_group(&group.listed)).zip(responses) {
            group.commits = commits;
        }
        groups
    }

    async fn fetch_descriptions(
        &self,
        coordinator: BrokerId,
        groups: &mut [FetchedGroup],
        early: ByGroup<GroupDescription>,
    ) {
        let cluster = self.context.cluster;
        let is_requested = |group: &FetchedGroup| !group.listed.is_empty() && !group.is_denied();
        let requested = Vec::from_iter(groups.iter().filter(|group| is_requested(group)).map(|group| &group.listed));
        let request = async |groups: &[&ListedGroup], timeout| {
            keep_broker_reachable(cluster.describe_groups(coordinator, groups, timeout).await)
        };
        let responses = self.complete(coordinator, "members", &requested, early, request).await;
        for (group, description) in groups.iter_mut().filter(|group| is_requested(group)).zip(responses) {
            group.description = description;
        }
    }

    async fn fetch_share_offsets(&self, coordinator: BrokerId, groups: &mut [FetchedGroup]) {
        let context = self.context;
        let is_requested = |group: &FetchedGroup| is_share_group(&group.listed) && !group.is_denied();
        let requested = Vec::from_iter(groups.iter().filter(|group| is_requested(group)).map(|group| &group.listed));
        let request = async |timeout| {
            keep_broker_reachable(context.cluster.fetch_share_offsets(coordinator, &requested, timeout).await)
        };
        let responses = context.send_batch(coordinator, "share groups' lag", requested.len(), request).await;
        for (group, offsets) in groups.iter_mut().filter(|group| is_requested(group)).zip(responses) {
            group.commits = offsets;
        }
    }
}

fn is_share_group(group: &ListedGroup) -> bool {
    group.group_type == GroupType::Share
}

fn keep_only_assigned_topics(group: &mut FetchedGroup) {
    let assigned: BTreeSet<_> = group.assigned_topics().cloned().collect();
    if !assigned.is_empty()
        && let Ok(commits) = &mut group.commits
    {
        commits.topics.retain(|commits| assigned.contains(&commits.topic));
    }
}
