//! Groups, and what is under them.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use lagline_engine::cluster::GroupKind;
use lagline_engine::snapshot::{self as own, Labels, Totals};
use schemars::JsonSchema;
use serde::Serialize;

use super::figures::finite;
use super::{Figures, Views, Window};

#[derive(Serialize, JsonSchema)]
pub struct Group<'a> {
    pub group: &'a str,
    /// What stands for it in a URL, ready to use.
    pub path: Cow<'a, str>,
    /// Those that plugins added.
    pub labels: &'a Labels,
    /// classic, consumer, share, streams or other.
    #[serde(rename = "type")]
    pub kind: &'static str,
    /// Kafka's own word, such as Stable.
    pub state: Option<&'a str>,
    pub coordinator: Option<i32>,
    pub members: Option<u32>,
    /// Those that lagline has seen.
    pub rebalances: Option<u32>,
    pub topic_count: u32,
    #[serde(flatten)]
    pub figures: Figures,
}

/// Its lag is the sum of its instances' and of `unassigned`'s.
#[derive(Serialize, JsonSchema)]
pub struct GroupDetail<'a> {
    #[serde(flatten)]
    pub group: Group<'a>,
    pub topics: Vec<SubscriptionDetail<'a>>,
    /// Worst first, unless a page is asked for. Null when the group could not be described.
    pub instances: Option<Vec<InstanceDetail<'a>>>,
    /// Null when it is not known who holds what.
    pub unassigned: Option<Unassigned<'a>>,
}

/// One group on one topic.
#[derive(Serialize, JsonSchema)]
pub struct Subscription<'a> {
    pub group: &'a str,
    pub group_path: Cow<'a, str>,
    pub topic: &'a str,
    pub topic_path: Cow<'a, str>,
    /// Its own, its group's and its topic's.
    pub labels: BTreeMap<&'a str, &'a str>,
    /// Those that hold a partition of the topic.
    pub members: Option<u32>,
    #[serde(flatten)]
    pub figures: Figures,
}

#[derive(Serialize, JsonSchema)]
pub struct SubscriptionDetail<'a> {
    #[serde(flatten)]
    pub subscription: Subscription<'a>,
    /// Without those that a plugin dropped, which the figures still count.
    pub partitions: Vec<Position<'a>>,
}

/// One group on one partition.
#[derive(Serialize, JsonSchema)]
pub struct Position<'a> {
    pub topic: &'a str,
    pub partition: i32,
    /// Its owner.
    pub member_id: Option<&'a str>,
    pub commit: Option<u64>,
    pub start: Option<u64>,
    pub end: Option<u64>,
    pub status: &'static str,
    pub lag: Option<u64>,
    pub lag_seconds: Option<f64>,
    pub lag_uncertainty_seconds: Option<f64>,
    pub stalled_seconds: Option<f64>,
    pub consumed_per_second: Option<f64>,
    pub produced_per_second: Option<f64>,
}

/// One consumer. One that holds nothing has a lag of 0, and one in a share group has none of its own.
#[derive(Serialize, JsonSchema)]
pub struct Instance<'a> {
    pub group: &'a str,
    pub group_path: Cow<'a, str>,
    pub member_id: &'a str,
    /// Its `group.instance.id`.
    pub instance_id: Option<&'a str>,
    pub client_id: &'a str,
    /// The address that the broker sees.
    pub host: &'a str,
    pub partition_count: Option<u32>,
    #[serde(flatten)]
    pub figures: Figures,
}

#[derive(Serialize, JsonSchema)]
pub struct InstanceDetail<'a> {
    #[serde(flatten)]
    pub instance: Instance<'a>,
    pub partitions: Vec<Position<'a>>,
}

/// What no instance owns: in a share group, everything.
#[derive(Serialize, JsonSchema)]
pub struct Unassigned<'a> {
    pub lag: Option<u64>,
    pub partitions: Vec<Position<'a>>,
}

/// A member's index, or `None` for the partitions that no member owns.
type Owner = Option<u32>;

/// Sorts the worst last. A backlog that is not dated yet counts as old.
fn badness(totals: &Totals, trend: &own::Trend) -> impl Ord + use<> {
    let undated = if totals.lag() > Some(0) { u64::MAX } else { 0 };
    (trend.status, trend.time_lag.map_or(undated, |it| (it.seconds * 1e3) as u64), totals.lag())
}

impl<'a> Views<'a> {
    /// Ties stay in the order of names.
    pub fn sort_groups_worst_first(&self, groups: &mut [u32]) {
        let group = |at: u32| &self.snapshot.groups[at as usize];
        groups.sort_by_cached_key(|&at| std::cmp::Reverse(badness(&group(at).totals, &group(at).trend)));
    }

    pub fn sort_members_worst_first(&self, members: &mut [usize]) {
        let all = &self.snapshot.members;
        members.sort_by_cached_key(|&at| std::cmp::Reverse(badness(&all[at].totals, &all[at].trend)));
    }

    pub fn group(&self, index: u32) -> Group<'a> {
        let it = &self.snapshot.groups[index as usize];
        Group {
            group: &it.name,
            path: self.group_paths.to(it),
            labels: &it.labels,
            kind: it.kind.as_str(),
            state: it.state.as_deref(),
            coordinator: it.coordinator,
            members: it.member_count,
            rebalances: it.rebalances,
            topic_count: self.snapshot.subscriptions_of(index).len() as u32,
            figures: Figures::of(&it.totals, &it.trend),
        }
    }

    pub fn group_detail(&self, index: u32) -> GroupDetail<'a> {
        let mut whole = Window::WHOLE;
        self.group_page(index, &mut whole)
    }

    /// A group's rows are the partitions of its topics, then those of its instances, then the unassigned ones.
    pub fn group_page(&self, index: u32, window: &mut Window) -> GroupDetail<'a> {
        let group = &self.snapshot.groups[index as usize];
        let mut topics = Vec::new();
        for at in self.snapshot.subscriptions_of(index) {
            if let Some(rows) = window.take_nested(self.snapshot.positions_of(at as u32).len()) {
                topics.push(self.subscription_detail(at, rows));
            }
        }

        let all_members = self.snapshot.members_of(index);
        let mut members = Vec::from_iter(all_members.clone());
        // The worst change with every snapshot, so pages in that order would miss some instances and repeat others.
        if window.is_whole() {
            self.sort_members_worst_first(&mut members);
        }
        let counts = self.count_by_owner([index]);
        let count_of = |owner| counts.get(&owner).copied().unwrap_or(0);
        let mut wanted = BTreeMap::new();
        for &at in &members {
            let owner = Some(at as u32);
            if let Some(rows) = window.take_nested(count_of(owner)) {
                wanted.insert(owner, rows);
            }
        }
        members.retain(|&at| wanted.contains_key(&Some(at as u32)));
        let all_are_shown = group.assigned_member_count.and(group.member_count) == Some(all_members.len() as u32);
        if all_are_shown {
            wanted.insert(None, window.take(count_of(None)));
        }

        let mut by_owner = self.positions_by_owner([index], wanted);
        let unheld = self.snapshot.members[all_members].iter().fold(group.totals, |rest, it| rest.without(it.totals));
        let unassigned = all_are_shown.then(|| Unassigned {
            lag: (group.commits_read && unheld.complete()).then(|| unheld.lag().unwrap_or(0)),
            partitions: by_owner.remove(&None).unwrap_or_default(),
        });
        GroupDetail {
            group: self.group(index),
            topics,
            instances: group.member_count.map(|_| self.with_positions(&members, by_owner)),
            unassigned,
        }
    }

    pub fn subscription(&self, index: usize) -> Subscription<'a> {
        let it = &self.snapshot.subscriptions[index];
        let (group, topic) = (&self.snapshot.groups[it.group as usize], &self.snapshot.topics[it.topic as usize]);
        Subscription {
            group: &group.name,
            group_path: self.group_paths.to(group),
            topic: &topic.name,
            topic_path: self.topic_paths.to(topic),
            labels: self.snapshot.inherited_labels(it),
            members: it.assigned.map(|it| it.members),
            figures: Figures::of(&it.totals, &it.trend),
        }
    }

    /// With those of its partitions that are at `rows` in their order.
    pub fn subscription_detail(&self, index: usize, rows: Range<usize>) -> SubscriptionDetail<'a> {
        let positions = self.snapshot.positions_of(index as u32).skip(rows.start).take(rows.len());
        let partitions = positions.map(|position| self.position(&position)).collect();
        SubscriptionDetail { subscription: self.subscription(index), partitions }
    }

    pub fn instance(&self, index: usize) -> Instance<'a> {
        let it = &self.snapshot.members[index];
        let (group, mut figures) = (&self.snapshot.groups[it.group as usize], Figures::of(&it.totals, &it.trend));
        if group.kind != GroupKind::Share && it.partition_count == Some(0) {
            (figures.lag, figures.lag_seconds, figures.lag_uncertainty_seconds) = (Some(0), Some(0.0), Some(0.0));
        }
        Instance {
            group: &group.name,
            group_path: self.group_paths.to(group),
            member_id: &it.id,
            instance_id: it.instance_id.as_deref(),
            client_id: &it.client_id,
            // Kafka writes `name/address`, and as a rule has no name.
            host: it.host.rsplit('/').next().unwrap_or_default(),
            partition_count: it.partition_count,
            figures,
        }
    }

    pub fn instance_details(&self, members: &[usize]) -> Vec<InstanceDetail<'a>> {
        let wanted = members.iter().map(|&at| (Some(at as u32), 0..usize::MAX)).collect();
        self.with_positions(members, self.positions_by_owner(self.groups_of(members), wanted))
    }

    /// How many partitions [`Self::instance_details`] would list for these members.
    pub fn count_owned_positions(&self, members: &[usize]) -> usize {
        let counts = self.count_by_owner(self.groups_of(members));
        members.iter().filter_map(|&at| counts.get(&Some(at as u32))).sum()
    }

    fn groups_of(&self, members: &[usize]) -> BTreeSet<u32> {
        members.iter().map(|&at| self.snapshot.members[at].group).collect()
    }

    fn with_positions(
        &self,
        members: &[usize],
        mut by_owner: BTreeMap<Owner, Vec<Position<'a>>>,
    ) -> Vec<InstanceDetail<'a>> {
        let detail = |&at: &usize| InstanceDetail {
            instance: self.instance(at),
            partitions: by_owner.remove(&Some(at as u32)).unwrap_or_default(),
        };
        members.iter().map(detail).collect()
    }

    fn positions_of_groups(&self, groups: impl IntoIterator<Item = u32>) -> impl Iterator<Item = own::Position> {
        let subscriptions = groups.into_iter().flat_map(|group| self.snapshot.subscriptions_of(group));
        subscriptions.flat_map(|at| self.snapshot.positions_of(at as u32))
    }

    fn count_by_owner(&self, groups: impl IntoIterator<Item = u32>) -> BTreeMap<Owner, usize> {
        let mut counts = BTreeMap::new();
        for position in self.positions_of_groups(groups) {
            *counts.entry(position.member).or_default() += 1;
        }
        counts
    }

    /// `wanted` says which owners to list, and which of the positions of each.
    fn positions_by_owner(
        &self,
        groups: impl IntoIterator<Item = u32>,
        mut wanted: BTreeMap<Owner, Range<usize>>,
    ) -> BTreeMap<Owner, Vec<Position<'a>>> {
        let mut by_owner = BTreeMap::<_, Vec<_>>::new();
        for position in self.positions_of_groups(groups) {
            let Some(rows) = wanted.get_mut(&position.member) else { continue };
            if rows.contains(&0) {
                by_owner.entry(position.member).or_default().push(self.position(&position));
            }
            // So that the owner's next position is at 0.
            *rows = rows.start.saturating_sub(1)..rows.end.saturating_sub(1);
        }
        by_owner
    }

    fn position(&self, it: &own::Position) -> Position<'a> {
        let partition = &self.snapshot.partitions[it.partition as usize];
        Position {
            topic: &self.snapshot.topics[partition.topic as usize].name,
            partition: partition.number,
            member_id: it.member.map(|at| &*self.snapshot.members[at as usize].id),
            commit: it.commit,
            start: partition.bounds.start,
            end: partition.bounds.end,
            status: it.trend.status.as_str(),
            lag: it.lag.offsets(),
            lag_seconds: finite(it.trend.time_lag.map(|it| it.seconds)),
            lag_uncertainty_seconds: finite(it.trend.time_lag.map(|it| it.uncertainty())),
            stalled_seconds: finite(it.trend.stalled),
            consumed_per_second: finite(it.trend.consume_rate),
            produced_per_second: finite(partition.produce_rate),
        }
    }
}
