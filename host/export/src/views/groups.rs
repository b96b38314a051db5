//! Groups, and what is under them.

use std::borrow::Cow;
use std::collections::BTreeMap;

use lagline_engine::cluster::GroupKind;
use lagline_engine::snapshot::{self as own, Labels, Totals};
use schemars::JsonSchema;
use serde::Serialize;

use super::figures::finite;
use super::{Figures, Views};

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
    /// Worst first. Null when the group could not be described.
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
        let (it, rows) = (&self.snapshot.groups[index as usize], self.snapshot.members_of(index));
        let mut by_owner = self.positions_by_owner(index);
        let unheld = self.snapshot.members[rows.clone()].iter().fold(it.totals, |rest, it| rest.without(it.totals));
        let all_are_shown = it.assigned_member_count.and(it.member_count) == Some(rows.len() as u32);
        let unassigned = all_are_shown.then(|| Unassigned {
            lag: (it.commits_read && unheld.complete()).then(|| unheld.lag().unwrap_or(0)),
            partitions: by_owner.remove(&None).unwrap_or_default(),
        });
        let mut members = Vec::from_iter(rows);
        self.sort_members_worst_first(&mut members);
        GroupDetail {
            group: self.group(index),
            topics: self.snapshot.subscriptions_of(index).map(|at| self.subscription_detail(at)).collect(),
            instances: it.member_count.map(|_| self.instance_details(&members)),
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

    pub fn subscription_detail(&self, index: usize) -> SubscriptionDetail<'a> {
        let partitions = self.snapshot.positions_of(index as u32).map(|it| self.position(&it)).collect();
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
        let mut by_group = BTreeMap::new();
        let detail = |&at: &usize| {
            let group = self.snapshot.members[at].group;
            let by_owner = by_group.entry(group).or_insert_with(|| self.positions_by_owner(group));
            InstanceDetail {
                instance: self.instance(at),
                partitions: by_owner.remove(&Some(at as u32)).unwrap_or_default(),
            }
        };
        members.iter().map(detail).collect()
    }

    fn positions_by_owner(&self, group: u32) -> BTreeMap<Option<u32>, Vec<Position<'a>>> {
        let mut by_owner = BTreeMap::<_, Vec<_>>::new();
        let positions = self.snapshot.subscriptions_of(group).flat_map(|at| self.snapshot.positions_of(at as u32));
        positions.for_each(|it| by_owner.entry(it.member).or_default().push(self.position(&it)));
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
