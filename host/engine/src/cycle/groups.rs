//! Phase 2: groups, their commits and their members, from all coordinators at once.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::{HashMap, HashSet, HashSetExt};
use futures_util::future::join_all;

use super::roster::Roster;
use super::round::Round;
use super::{Clock, Settings};
use crate::cluster::{Batch, Cluster, Commits, Description, GroupKind, ListedGroup, TopicLayout};
use crate::{BrokerId, Fault, FaultKind, Name, offsets_topic};

/// One group, as one coordinator answered for it.
pub(super) struct Reading {
    pub listed: ListedGroup,
    pub coordinator: BrokerId,
    pub commits: Result<Commits, Fault>,
    pub description: Result<Description, Fault>,
}

impl Reading {
    /// Those of which a member holds a partition. One may come several times.
    pub fn assigned_topics(&self) -> impl Iterator<Item = &Name> {
        let assignments = self.description.iter().flat_map(|it| &it.members).flat_map(|member| &member.assignment);
        assignments.filter(|(_, numbers)| !numbers.is_empty()).map(|(topic, _)| topic)
    }
}

#[derive(Default)]
pub(super) struct Census {
    pub readings: HashMap<Name, Reading>,
    /// Groups on the roster that their coordinator's whole listing no longer has.
    pub absent: Vec<Name>,
    pub complete: bool,
    /// How many groups were listed, before the filter.
    pub listed: usize,
}

impl Census {
    /// Those on which some group has a commit or an assignment.
    pub fn topics(&self) -> impl Iterator<Item = &Name> {
        let committed = self.readings.values().flat_map(|it| &it.commits).flat_map(|it| &it.topics).map(|it| &it.topic);
        committed.chain(self.readings.values().flat_map(Reading::assigned_topics))
    }
}

/// Groups whose share of the offsets topic has no leader are listed by nobody, and nobody reports an error.
pub(super) fn all_coordinators_live(topics: &[TopicLayout]) -> bool {
    let offsets_topic = topics.iter().filter(|topic| &*topic.name == offsets_topic::NAME);
    offsets_topic.flat_map(|topic| &topic.partitions).all(|partition| partition.leader.is_some())
}

pub(super) async fn read(
    round: &Round<'_, impl Cluster, impl Clock>,
    brokers: &[BrokerId],
    all_coordinators_live: bool,
    settings: &Settings,
    roster: &Roster,
) -> Census {
    let mut census = Census::default();
    let mut listed_whole = BTreeSet::new();
    let mut contested = BTreeSet::new();
    let shares = join_all(brokers.iter().map(|&broker| read_share(round, broker, settings))).await;
    census.readings.reserve(shares.iter().map(|share| share.readings.len()).sum());
    for (&broker, share) in brokers.iter().zip(shares) {
        census.listed += share.listed;
        listed_whole.extend(share.whole.then_some(broker));
        share.readings.into_iter().for_each(|reading| merge(&mut census.readings, reading, &mut contested));
    }
    census.complete = all_coordinators_live && listed_whole.len() == brokers.len();

    let moved = |reading: &&Reading| {
        contested.contains(&reading.listed.name)
            || reading.commits.as_ref().is_err_and(|fault| fault.kind == FaultKind::Moved)
    };
    let moved: Vec<_> = census.readings.values().filter(moved).map(|reading| reading.listed.clone()).collect();
    // Of two answers one is out of date, and only the retry can tell which.
    for name in &contested {
        if let Some(reading) = census.readings.get_mut(name) {
            reading.commits = Err(FaultKind::Moved.because("two brokers answer for the group"));
        }
    }
    if !moved.is_empty() && round.settle().await {
        let readings = read_at_current_coordinators(round, brokers, moved).await;
        census.readings.extend(readings.map(|reading| (reading.listed.name.clone(), reading)));
    }

    let named = Vec::from_iter(settings.named_groups.iter().filter(|name| settings.shard.owns(name)).cloned());
    let unread = read_unlisted(round, brokers, &listed_whole, &named, &mut census).await;
    census.complete &= unread.is_empty();
    if settings.only_assigned_topics {
        census.readings.values_mut().for_each(keep_assigned_topics);
    }

    let mut doubtful = Vec::new();
    for (name, coordinator) in
        roster.coordinators().filter(|(name, _)| !census.readings.contains_key(*name) && !unread.contains(*name))
    {
        // A dead broker drops out of the layout, so a listing can look whole and lack its groups.
        let certain = census.complete && listed_whole.contains(&coordinator);
        if certain { census.absent.push(name.clone()) } else { doubtful.push(name.clone()) }
    }
    for (name, coordinator) in doubtful.iter().zip(look_up(round, brokers, &doubtful).await) {
        match coordinator {
            Some(coordinator) if listed_whole.contains(&coordinator) => census.absent.push(name.clone()),
            _ => census.complete = false,
        }
    }
    census
}

/// Some services list only groups with members, so a named one that its coordinator's whole listing lacks has none.
/// Returns those that could not be read.
async fn read_unlisted(
    round: &Round<'_, impl Cluster, impl Clock>,
    brokers: &[BrokerId],
    listed_whole: &BTreeSet<BrokerId>,
    named: &[Name],
    census: &mut Census,
) -> BTreeSet<Name> {
    let mut unread: BTreeSet<_> = named.iter().filter(|name| !census.readings.contains_key(*name)).cloned().collect();
    let idle = |name: &Name| ListedGroup {
        name: name.clone(),
        kind: GroupKind::Classic,
        state: Some("Empty".into()),
        protocol_type: None,
    };
    let readings = read_at_current_coordinators(round, brokers, unread.iter().map(idle).collect()).await;
    for reading in readings.filter(|reading| listed_whole.contains(&reading.coordinator)) {
        unread.remove(&reading.listed.name);
        // Without a commit it does not exist.
        if !reading.commits.as_ref().is_ok_and(|commits| commits.topics.is_empty()) {
            census.listed += 1;
            census.readings.insert(reading.listed.name.clone(), reading);
        }
    }
    unread
}

fn keep_assigned_topics(reading: &mut Reading) {
    let assigned: BTreeSet<_> = reading.assigned_topics().cloned().collect();
    if let Ok(commits) = &mut reading.commits {
        commits.topics.retain(|it| assigned.is_empty() || assigned.contains(&it.topic));
    }
}

/// Two brokers list one group while its coordinator moves. The one that answers for it wins.
fn merge(readings: &mut HashMap<Name, Reading>, reading: Reading, contested: &mut BTreeSet<Name>) {
    let name = reading.listed.name.clone();
    match readings.get(&name) {
        Some(other) if other.commits.is_ok() => contested.extend(reading.commits.is_ok().then_some(name)),
        _ => _ = readings.insert(name, reading),
    }
}

/// The groups of one broker.
#[derive(Default)]
struct Share {
    readings: Vec<Reading>,
    whole: bool,
    listed: usize,
}

async fn read_share(round: &Round<'_, impl Cluster, impl Clock>, broker: BrokerId, settings: &Settings) -> Share {
    let listing = round.ask(broker, "groups", async |within| round.cluster.list_groups(broker, within).await).await;
    let Ok(mut listing) = listing else { return Share::default() };
    if let Some(fault) = &listing.partial {
        round.note(broker, "groups", fault);
    }
    let listed = listing.groups.len();
    listing
        .groups
        .retain(|group| settings.watches_group(&group.name) && !settings.excluded_kinds.contains(&group.kind));
    // A dead group is on its way out of the coordinator's memory.
    listing.groups.retain(|group| group.state.as_deref() != Some("Dead"));
    let mut names = HashSet::with_capacity(listing.groups.len());
    listing.groups.retain(|group| names.insert(group.name.clone()));
    drop(names);
    Share { readings: read_groups(round, broker, listing.groups).await, whole: listing.partial.is_none(), listed }
}

async fn read_groups(
    round: &Round<'_, impl Cluster, impl Clock>,
    coordinator: BrokerId,
    groups: Vec<ListedGroup>,
) -> Vec<Reading> {
    let is_share = |group: &ListedGroup| group.kind == GroupKind::Share;
    let has_members = |group: &ListedGroup| group.state.as_deref() != Some("Empty");
    let (shared, others): (Vec<_>, Vec<_>) = groups.iter().partition(|group| is_share(group));

    let question = async |within| round.cluster.commits(coordinator, &others, within).await;
    let mut commits = round.ask_each(coordinator, "commits", others.len(), question).await.into_iter();

    let asked: Vec<_> = groups.iter().filter(|group| has_members(group)).collect();
    let question = async |within| forgiven(round.cluster.describe_groups(coordinator, &asked, within).await);
    let mut descriptions = round.ask_each(coordinator, "members", asked.len(), question).await.into_iter();

    let question = async |within| forgiven(round.cluster.share_offsets(coordinator, &shared, within).await);
    let mut share_offsets = round.ask_each(coordinator, "share groups' lag", shared.len(), question).await.into_iter();

    let reading = |listed: ListedGroup| {
        let empty = || Ok(Description { state: "Empty".into(), assignments_known: true, ..Description::default() });
        let description = has_members(&listed).then(|| descriptions.next()).flatten().unwrap_or_else(empty);
        let commits = if is_share(&listed) { share_offsets.next() } else { commits.next() }?;
        Some(Reading { commits, description, coordinator, listed })
    };
    groups.into_iter().filter_map(reading).collect()
}

/// A broker that hangs on what comes after the commits is not given up: that must never cost their lag.
fn forgiven<T>(answers: Batch<T>) -> Batch<T> {
    answers.map_err(|fault| match fault.kind {
        FaultKind::Unsupported => fault,
        _ => FaultKind::Refused.because(fault.reason),
    })
}

async fn read_at_current_coordinators(
    round: &Round<'_, impl Cluster, impl Clock>,
    brokers: &[BrokerId],
    groups: Vec<ListedGroup>,
) -> impl Iterator<Item = Reading> {
    let names: Vec<_> = groups.iter().map(|group| group.name.clone()).collect();
    let mut batches = BTreeMap::<BrokerId, Vec<ListedGroup>>::new();
    for (group, coordinator) in groups.into_iter().zip(look_up(round, brokers, &names).await) {
        if let Some(coordinator) = coordinator {
            batches.entry(coordinator).or_default().push(group);
        }
    }
    let questions = batches.into_iter().map(|(coordinator, groups)| read_groups(round, coordinator, groups));
    join_all(questions).await.into_iter().flatten()
}

async fn look_up(
    round: &Round<'_, impl Cluster, impl Clock>,
    brokers: &[BrokerId],
    groups: &[Name],
) -> Vec<Option<BrokerId>> {
    let Some(&broker) = brokers.iter().find(|&&broker| !round.lost(broker)) else { return vec![None; groups.len()] };
    let question = async |within| round.cluster.coordinators(broker, groups, within).await;
    round.ask_each(broker, "coordinators", groups.len(), question).await.into_iter().map(Result::ok).collect()
}
