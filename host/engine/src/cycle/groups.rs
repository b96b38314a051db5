//! Phase 2: groups, their commits and their members, from all coordinators at once.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::{HashMap, HashSet, HashSetExt};
use futures_util::future::join_all;

use super::denials::DeniedGroups;
use super::roster::Roster;
use super::round::Round;
use super::{Clock, Settings};
use crate::cluster::{Batch, Cluster, Commits, Description, GroupKind, ListedGroup, TopicLayout};
use crate::{BrokerId, Fault, FaultKind, Name, Resource, offsets_topic};

/// One group, as one coordinator answered for it.
pub(super) struct Reading {
    pub listed: ListedGroup,
    pub coordinator: BrokerId,
    pub commits: Result<Commits, Fault>,
    pub description: Result<Description, Fault>,
}

fn is_denied<T>(response: &Result<T, Fault>) -> bool {
    response.as_ref().is_err_and(|error| error.kind == FaultKind::Denied(Resource::Group))
}

impl Reading {
    fn is_denied(&self) -> bool {
        is_denied(&self.commits) || is_denied(&self.description)
    }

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
    /// Groups that the principal turned out not to be allowed to describe.
    pub denied: Vec<Name>,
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
    denied: &DeniedGroups,
) -> Census {
    let mut census = Census::default();
    let mut listed_whole = BTreeSet::new();
    let mut contested = BTreeSet::new();
    let shares = join_all(brokers.iter().map(|&broker| read_share(round, broker, settings, denied))).await;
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
        let readings = read_at_current_coordinators(round, brokers, moved, &mut census.denied).await;
        census.readings.extend(readings.into_iter().map(|reading| (reading.listed.name.clone(), reading)));
    }

    let named = settings.named_groups.iter().filter(|name| settings.shard.owns(name) && !denied.contains(name));
    let unread = read_unlisted(round, brokers, &listed_whole, &Vec::from_iter(named.cloned()), &mut census).await;
    census.complete &= unread.is_empty();
    if settings.only_assigned_topics {
        census.readings.values_mut().for_each(keep_assigned_topics);
    }

    let mut doubtful = Vec::new();
    for (name, coordinator) in roster.coordinators() {
        if census.readings.contains_key(name)
            || unread.contains(name)
            || denied.contains(name)
            || census.denied.contains(name)
        {
            continue;
        }
        // A dead broker drops out of the layout, so a listing can look whole and lack its groups.
        let certain = census.complete && listed_whole.contains(&coordinator);
        if certain { census.absent.push(name.clone()) } else { doubtful.push(name.clone()) }
    }
    for (name, coordinator) in doubtful.iter().zip(look_up(round, brokers, &doubtful).await) {
        match coordinator {
            Ok(coordinator) if listed_whole.contains(&coordinator) => census.absent.push(name.clone()),
            _ if is_denied(&coordinator) => census.denied.push(name.clone()),
            _ => census.complete = false,
        }
    }
    let denied_readings = census.readings.values().filter(|reading| reading.is_denied());
    census.denied.extend(denied_readings.map(|reading| reading.listed.name.clone()));
    for name in &census.denied {
        census.readings.remove(name);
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
    let readings =
        read_at_current_coordinators(round, brokers, unread.iter().map(idle).collect(), &mut census.denied).await;
    unread.retain(|name| !census.denied.contains(name));
    for reading in readings.into_iter().filter(|reading| listed_whole.contains(&reading.coordinator)) {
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

async fn read_share(
    round: &Round<'_, impl Cluster, impl Clock>,
    broker: BrokerId,
    settings: &Settings,
    denied: &DeniedGroups,
) -> Share {
    let listing = round.ask(broker, "groups", async |within| round.cluster.list_groups(broker, within).await).await;
    let Ok(mut listing) = listing else { return Share::default() };
    if let Some(fault) = &listing.partial {
        round.note(broker, "groups", fault);
    }
    let listed = listing.groups.len();
    listing
        .groups
        .retain(|group| settings.watches_group(&group.name) && !settings.excluded_kinds.contains(&group.kind));
    listing.groups.retain(|group| !denied.contains(&group.name));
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
    // Each group's second request is sent only if its first was allowed, so that the broker logs one denial.
    let is_share = |group: &ListedGroup| group.kind == GroupKind::Share;
    let requested = Vec::from_iter(groups.iter().filter(|group| !is_share(group)));
    let request = async |within| round.cluster.commits(coordinator, &requested, within).await;
    let mut commits = round.ask_each(coordinator, "commits", requested.len(), request).await.into_iter();

    let empty = Description { state: "Empty".into(), assignments_known: true, ..Description::default() };
    let reading = |listed: ListedGroup| {
        let commits = if is_share(&listed) { Ok(Commits::default()) } else { commits.next()? };
        Some(Reading { commits, description: Ok(empty.clone()), coordinator, listed })
    };
    let mut readings = Vec::from_iter(groups.into_iter().filter_map(reading));

    let has_members = |reading: &Reading| reading.listed.state.as_deref() != Some("Empty") && !reading.is_denied();
    let requested =
        Vec::from_iter(readings.iter().filter(|reading| has_members(reading)).map(|reading| &reading.listed));
    let request = async |within| forgiven(round.cluster.describe_groups(coordinator, &requested, within).await);
    let descriptions = round.ask_each(coordinator, "members", requested.len(), request).await;
    for (reading, description) in readings.iter_mut().filter(|reading| has_members(reading)).zip(descriptions) {
        reading.description = description;
    }

    let has_share_offsets = |reading: &Reading| is_share(&reading.listed) && !reading.is_denied();
    let requested =
        Vec::from_iter(readings.iter().filter(|reading| has_share_offsets(reading)).map(|reading| &reading.listed));
    let request = async |within| forgiven(round.cluster.share_offsets(coordinator, &requested, within).await);
    let offsets = round.ask_each(coordinator, "share groups' lag", requested.len(), request).await;
    for (reading, offsets) in readings.iter_mut().filter(|reading| has_share_offsets(reading)).zip(offsets) {
        reading.commits = offsets;
    }
    readings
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
    denied: &mut Vec<Name>,
) -> Vec<Reading> {
    let names: Vec<_> = groups.iter().map(|group| group.name.clone()).collect();
    let mut batches = BTreeMap::<BrokerId, Vec<ListedGroup>>::new();
    for (group, coordinator) in groups.into_iter().zip(look_up(round, brokers, &names).await) {
        match coordinator {
            Ok(coordinator) => batches.entry(coordinator).or_default().push(group),
            _ if is_denied(&coordinator) => denied.push(group.name),
            Err(_) => {}
        }
    }
    let questions = batches.into_iter().map(|(coordinator, groups)| read_groups(round, coordinator, groups));
    join_all(questions).await.into_iter().flatten().collect()
}

async fn look_up(
    round: &Round<'_, impl Cluster, impl Clock>,
    brokers: &[BrokerId],
    groups: &[Name],
) -> Vec<Result<BrokerId, Fault>> {
    let Some(&broker) = brokers.iter().find(|&&broker| !round.lost(broker)) else {
        return vec![Err(FaultKind::Unreachable.because("no broker responds")); groups.len()];
    };
    let question = async |within| round.cluster.coordinators(broker, groups, within).await;
    round.ask_each(broker, "coordinators", groups.len(), question).await
}
