//! The JSON views of groups, and of their subscriptions, instances and positions.

use std::borrow::Cow;
use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use lagline_engine::model::{self, GroupType, Labels, Totals, Trend};
use schemars::JsonSchema;
use serde::Serialize;

use super::causes::Cause;
use super::figures::{Figures, finite};
use super::pagination::Window;
use super::snapshot_views::Views;
use crate::explanation::host_address;

/// A consumer group, with its figures over all its topics.
#[derive(Serialize, JsonSchema)]
pub struct Group<'a> {
    /// The group's name.
    pub group: &'a str,
    /// The group's segment in API URLs, already percent-encoded.
    pub path: Cow<'a, str>,
    /// The labels that plugins added to the group.
    pub labels: &'a Labels,
    /// The group's type: `classic`, `consumer`, `share`, `streams` or `other`.
    #[serde(rename = "type")]
    pub kind: &'static str,
    /// The group's state as Kafka reports it, such as `Stable`.
    pub state: Option<&'a str>,
    /// The id of the broker that coordinates the group.
    pub coordinator: Option<i32>,
    /// The number of members. Null when the group could not be described.
    pub members: Option<u32>,
    /// The number of the group's rebalances since lagline started. For a classic group it is a lower bound, unless lagline
    /// reads the offsets topic.
    pub rebalances: Option<u32>,
    /// The number of topics on which the group has a commit or an assignment.
    pub topic_count: u32,
    #[serde(flatten)]
    pub figures: Figures,
    /// Why the group is behind. Null unless it is further behind than the rhythm of its commits explains.
    pub cause: Option<Cause<'a>>,
}

/// A group with its topics and its instances. The group's lag is the sum of its instances' lags and the unassigned lag.
#[derive(Serialize, JsonSchema)]
pub struct GroupDetail<'a> {
    #[serde(flatten)]
    pub group: Group<'a>,
    /// The group's figures on each of its topics.
    pub topics: Vec<SubscriptionDetail<'a>>,
    /// The group's members. The worst come first, unless the request asks for a page. Null when the group could not be
    /// described.
    pub instances: Option<Vec<InstanceDetail<'a>>>,
    /// The partitions that no instance owns. Null when the group's assignments are not known.
    pub unassigned: Option<Unassigned<'a>>,
}

/// One group on one topic.
#[derive(Serialize, JsonSchema)]
pub struct Subscription<'a> {
    /// The group's name.
    pub group: &'a str,
    /// The group's segment in API URLs, already percent-encoded.
    pub group_path: Cow<'a, str>,
    /// The topic's name.
    pub topic: &'a str,
    /// The topic's segment in API URLs, already percent-encoded.
    pub topic_path: Cow<'a, str>,
    /// The labels that plugins added to the subscription, to its group or to its topic.
    pub labels: BTreeMap<&'a str, &'a str>,
    /// The number of the group's members that are assigned a partition of the topic.
    pub members: Option<u32>,
    #[serde(flatten)]
    pub figures: Figures,
}

/// One group on one topic, with the topic's partitions.
#[derive(Serialize, JsonSchema)]
pub struct SubscriptionDetail<'a> {
    #[serde(flatten)]
    pub subscription: Subscription<'a>,
    /// The group's position on each partition. Positions that a plugin dropped are not listed, but still count in the
    /// figures.
    pub partitions: Vec<Position<'a>>,
}

/// One group on one partition.
#[derive(Serialize, JsonSchema)]
pub struct Position<'a> {
    /// The topic's name.
    pub topic: &'a str,
    /// The partition's number.
    pub partition: i32,
    /// The id of the member that owns the partition. Null if no single member does.
    pub member_id: Option<&'a str>,
    /// The group's committed offset.
    pub commit: Option<u64>,
    /// The partition's log start offset.
    pub start: Option<u64>,
    /// The partition's end offset, which is its high watermark.
    pub end: Option<u64>,
    /// The group's consumer status on the partition.
    pub status: &'static str,
    /// The lag in offsets. Null if the partition could not be read, or has no commit.
    pub lag: Option<u64>,
    /// How long the oldest unread record has waited.
    pub lag_seconds: Option<f64>,
    /// The width of the range in which the true lag in seconds lies. If this is null and `lag_seconds` is not, then
    /// `lag_seconds` is only a lower bound.
    pub lag_uncertainty_seconds: Option<f64>,
    /// How long the committed offset has not moved while records were waiting.
    pub stalled_seconds: Option<f64>,
    /// This is 0, or null if `stalled_seconds` is only a lower bound.
    pub stalled_uncertainty_seconds: Option<f64>,
    /// Whether `lag_seconds` assumes that timestamps are in order, because the waiting record's own timestamp could not
    /// be checked.
    pub unchecked: bool,
    /// The offsets that the group consumed per second, averaged over the rate window.
    pub consumed_per_second: Option<f64>,
    /// The offsets produced to the partition per second, averaged over the rate window.
    pub produced_per_second: Option<f64>,
}

/// One member of a group. A member without partitions has a lag of 0, and a member of a share group has no lag of its
/// own.
#[derive(Serialize, JsonSchema)]
pub struct Instance<'a> {
    /// The group's name.
    pub group: &'a str,
    /// The group's segment in API URLs, already percent-encoded.
    pub group_path: Cow<'a, str>,
    /// The member id that the group's coordinator assigned.
    pub member_id: &'a str,
    /// The consumer's `group.instance.id`. Null unless the consumer is a static member.
    pub instance_id: Option<&'a str>,
    /// The consumer's `client.id`.
    pub client_id: &'a str,
    /// The consumer's address, as the broker sees it.
    pub host: &'a str,
    /// The number of partitions that are assigned to the member, including those of topics that are filtered out.
    pub partition_count: Option<u32>,
    #[serde(flatten)]
    pub figures: Figures,
}

/// One member of a group, with the partitions that it owns.
#[derive(Serialize, JsonSchema)]
pub struct InstanceDetail<'a> {
    #[serde(flatten)]
    pub instance: Instance<'a>,
    /// The group's position on each partition that the member owns.
    pub partitions: Vec<Position<'a>>,
}

/// The partitions of a group that no instance owns. In a share group, these are all the partitions.
#[derive(Serialize, JsonSchema)]
pub struct Unassigned<'a> {
    /// The lag in offsets, summed over the unassigned partitions. Null if one of them could not be read.
    pub lag: Option<u64>,
    /// The group's position on each unassigned partition.
    pub partitions: Vec<Position<'a>>,
}

/// A member's index, or `None` for the partitions that no member owns.
type Owner = Option<u32>;

/// A sort key that is greatest for the worst row. A lag whose age is not known yet counts as the oldest.
fn severity(totals: &Totals, trend: &Trend, has_cause: bool) -> impl Ord + use<> {
    let lag_ms = match trend.time_lag {
        Some(time_lag) => (time_lag.seconds * 1e3) as u64,
        None if totals.lag() > Some(0) => u64::MAX,
        None => 0,
    };
    (trend.status, has_cause, lag_ms, totals.lag())
}

impl<'a> Views<'a> {
    /// Groups that are equally bad stay in the order of their names.
    pub fn sort_groups_worst_first(&self, groups: &mut [u32]) {
        groups.sort_by_cached_key(|&index| {
            let group = &self.snapshot.groups[index as usize];
            Reverse(severity(&group.totals, &group.trend, group.cause.is_some()))
        });
    }

    pub fn sort_members_worst_first(&self, members: &mut [usize]) {
        members.sort_by_cached_key(|&index| {
            let member = &self.snapshot.members[index];
            Reverse(severity(&member.totals, &member.trend, false))
        });
    }

    pub fn group(&self, index: u32) -> Group<'a> {
        let group = &self.snapshot.groups[index as usize];
        Group {
            group: &group.name,
            path: self.group_paths.segment_of(group),
            labels: &group.labels,
            kind: group.group_type.as_str(),
            state: group.state.as_deref(),
            coordinator: group.coordinator,
            members: group.member_count,
            rebalances: group.rebalances,
            topic_count: self.snapshot.subscriptions_of(index).len() as u32,
            figures: Figures::of(&group.totals, &group.trend),
            cause: group.cause.as_deref().map(|cause| self.cause(index, cause)),
        }
    }

    pub fn group_detail(&self, index: u32) -> GroupDetail<'a> {
        let mut whole = Window::WHOLE;
        self.group_page(index, &mut whole)
    }

    /// Pages through the partitions of the group's topics, then those of its instances, then the unassigned ones.
    pub fn group_page(&self, index: u32, window: &mut Window) -> GroupDetail<'a> {
        let group = &self.snapshot.groups[index as usize];
        let topics = self.subscriptions_on_page(index, window);

        let all_members = self.snapshot.members_of(index);
        let mut members = Vec::from_iter(all_members.clone());
        // The order by severity changes with every snapshot, so pages in that order would miss or repeat instances.
        if window.is_whole() {
            self.sort_members_worst_first(&mut members);
        }
        let counts = self.count_by_owner([index]);
        let count_of = |owner| counts.get(&owner).copied().unwrap_or(0);
        let mut rows_on_page = BTreeMap::new();
        for &member in &members {
            let owner = Some(member as u32);
            if let Some(rows) = window.take_nested(count_of(owner)) {
                rows_on_page.insert(owner, rows);
            }
        }
        members.retain(|&member| rows_on_page.contains_key(&Some(member as u32)));
        let all_owners_are_known =
            group.assigned_member_count.is_some() && group.member_count == Some(all_members.len() as u32);
        if all_owners_are_known {
            rows_on_page.insert(None, window.take(count_of(None)));
        }

        let mut by_owner = self.positions_by_owner([index], rows_on_page);
        let unassigned = all_owners_are_known.then(|| Unassigned {
            lag: self.unassigned_lag(index),
            partitions: by_owner.remove(&None).unwrap_or_default(),
        });
        GroupDetail {
            group: self.group(index),
            topics,
            instances: group.member_count.map(|_| self.instances_with_positions(&members, by_owner)),
            unassigned,
        }
    }

    fn subscriptions_on_page(&self, group: u32, window: &mut Window) -> Vec<SubscriptionDetail<'a>> {
        let mut subscriptions = Vec::new();
        for index in self.snapshot.subscriptions_of(group) {
            if let Some(rows) = window.take_nested(self.snapshot.positions_of(index as u32).len()) {
                subscriptions.push(self.subscription_detail(index, rows));
            }
        }
        subscriptions
    }

    fn unassigned_lag(&self, index: u32) -> Option<u64> {
        let group = &self.snapshot.groups[index as usize];
        let mut totals = group.totals;
        for member in &self.snapshot.members[self.snapshot.members_of(index)] {
            totals = totals.without(member.totals);
        }
        (group.commits_read && totals.complete()).then(|| totals.lag().unwrap_or(0))
    }

    pub fn subscription(&self, index: usize) -> Subscription<'a> {
        let subscription = &self.snapshot.subscriptions[index];
        let group = &self.snapshot.groups[subscription.group as usize];
        let topic = &self.snapshot.topics[subscription.topic as usize];
        Subscription {
            group: &group.name,
            group_path: self.group_paths.segment_of(group),
            topic: &topic.name,
            topic_path: self.topic_paths.segment_of(topic),
            labels: self.snapshot.inherited_labels(subscription),
            members: subscription.assigned.map(|assigned| assigned.members),
            figures: Figures::of(&subscription.totals, &subscription.trend),
        }
    }

    /// Lists only the positions in the range `rows`, which counts from the subscription's first position.
    pub fn subscription_detail(&self, index: usize, rows: Range<usize>) -> SubscriptionDetail<'a> {
        let positions = self.snapshot.positions_of(index as u32).skip(rows.start).take(rows.len());
        let partitions = positions.map(|position| self.position(&position)).collect();
        SubscriptionDetail { subscription: self.subscription(index), partitions }
    }

    pub fn instance(&self, index: usize) -> Instance<'a> {
        let member = &self.snapshot.members[index];
        let group = &self.snapshot.groups[member.group as usize];
        let mut figures = Figures::of(&member.totals, &member.trend);
        if group.group_type != GroupType::Share && member.partition_count == Some(0) {
            figures.lag = Some(0);
            figures.lag_seconds = Some(0.0);
            figures.lag_uncertainty_seconds = Some(0.0);
        }
        Instance {
            group: &group.name,
            group_path: self.group_paths.segment_of(group),
            member_id: &member.id,
            instance_id: member.instance_id.as_deref(),
            client_id: &member.client_id,
            host: host_address(&member.host),
            partition_count: member.partition_count,
            figures,
        }
    }

    pub fn instance_details(&self, members: &[usize]) -> Vec<InstanceDetail<'a>> {
        let all_rows = members.iter().map(|&member| (Some(member as u32), 0..usize::MAX)).collect();
        self.instances_with_positions(members, self.positions_by_owner(self.groups_of(members), all_rows))
    }

    /// How many partitions [`Self::instance_details`] would list for these members.
    pub fn count_owned_positions(&self, members: &[usize]) -> usize {
        let counts = self.count_by_owner(self.groups_of(members));
        members.iter().filter_map(|&member| counts.get(&Some(member as u32))).sum()
    }

    fn groups_of(&self, members: &[usize]) -> BTreeSet<u32> {
        members.iter().map(|&member| self.snapshot.members[member].group).collect()
    }

    fn instances_with_positions(
        &self,
        members: &[usize],
        mut by_owner: BTreeMap<Owner, Vec<Position<'a>>>,
    ) -> Vec<InstanceDetail<'a>> {
        let detail_of = |&member: &usize| InstanceDetail {
            instance: self.instance(member),
            partitions: by_owner.remove(&Some(member as u32)).unwrap_or_default(),
        };
        members.iter().map(detail_of).collect()
    }

    fn positions_of_groups(&self, groups: impl IntoIterator<Item = u32>) -> impl Iterator<Item = model::Position> {
        let subscriptions = groups.into_iter().flat_map(|group| self.snapshot.subscriptions_of(group));
        subscriptions.flat_map(|subscription| self.snapshot.positions_of(subscription as u32))
    }

    fn count_by_owner(&self, groups: impl IntoIterator<Item = u32>) -> BTreeMap<Owner, usize> {
        let mut counts = BTreeMap::new();
        for position in self.positions_of_groups(groups) {
            *counts.entry(position.member).or_default() += 1;
        }
        counts
    }

    /// `wanted` says which owners to list, and which range of each owner's positions.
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
            // Shift the range, so that the owner's next position has the index 0.
            *rows = rows.start.saturating_sub(1)..rows.end.saturating_sub(1);
        }
        by_owner
    }

    fn position(&self, position: &model::Position) -> Position<'a> {
        let partition = &self.snapshot.partitions[position.partition as usize];
        let trend = &position.trend;
        Position {
            topic: &self.snapshot.topics[partition.topic as usize].name,
            partition: partition.number,
            member_id: position.member.map(|member| &*self.snapshot.members[member as usize].id),
            commit: position.commit,
            start: partition.bounds.start,
            end: partition.bounds.end,
            status: trend.status.as_str(),
            lag: position.lag.offsets(),
            lag_seconds: finite(trend.time_lag.map(|lag| lag.seconds)),
            lag_uncertainty_seconds: finite(trend.time_lag.map(|lag| lag.uncertainty())),
            stalled_seconds: finite(trend.stalled),
            stalled_uncertainty_seconds: finite(trend.stalled_uncertainty),
            unchecked: trend.unchecked_partitions > Some(0.0),
            consumed_per_second: finite(trend.consume_rate),
            produced_per_second: finite(partition.produce_rate),
        }
    }
}
