//! Makes a cycle's scaling snapshot, group by group, from the cycle's snapshot and the last scaling snapshot.

use std::ops::Range;
use std::time::Duration;

use super::busy_members::{MemberWork, ScalingClock};
use super::consumer_watch::{ConsumerWatch, Observation};
use super::scaling_snapshot::{GroupLoad, ScalingSnapshot};
use super::situation::Sharing;
use super::subscription_load::{Backlog, BacklogKind, SubscriptionLoad, needs_reset};
use super::topic_load::TopicLoad;
use crate::model::{
    CauseKind, Course, Group, GroupType, HiddenGroups, LagCause, Name, Partition, Position, Snapshot, Trend,
};

impl ScalingSnapshot {
    /// `hidden_groups` comes from the same cycle as `snapshot`, and `earlier` from the cycle before. `rate_window` is
    /// the window that the snapshot's rates are taken over.
    pub fn new(snapshot: &Snapshot, hidden_groups: HiddenGroups, earlier: &Self, rate_window: Duration) -> Self {
        let clock = ScalingClock {
            now_unix_ms: snapshot.taken_at_unix_ms,
            elapsed_seconds: snapshot.taken_at_unix_ms.saturating_sub(earlier.clock.now_unix_ms) as f32 / 1e3,
            window_seconds: rate_window.as_secs_f32(),
        };
        let mut earlier_topics = earlier.topics.iter().peekable();
        let topics = (0..).zip(&snapshot.topics).map(|(index, topic)| {
            let earlier_topic = find_next(&mut earlier_topics, &topic.name, |topic| &topic.name);
            TopicLoad::new(topic, snapshot.partitions_of(index), earlier_topic, clock.elapsed_seconds)
        });
        let scaling = Self {
            clock,
            listing_complete: snapshot.summary.listing_complete,
            hidden_groups,
            topics: topics.collect(),
            groups: Vec::with_capacity(snapshot.groups.len()),
            subscriptions: Vec::with_capacity(snapshot.subscriptions.len()),
        };
        let mut loader = GroupLoader { snapshot, earlier, scaling, members: 0..0, scratch: Scratch::default() };
        let mut earlier_groups = earlier.groups.iter().peekable();
        for group in &snapshot.groups {
            loader.add_group(group, find_next(&mut earlier_groups, &group.name, |group| &group.name));
        }
        loader.scaling
    }
}

/// Both cycles' rows are ordered by name, so one walk through them finds every pair.
fn find_next<'a, Row>(
    rows: &mut std::iter::Peekable<std::slice::Iter<'a, Row>>,
    name: &Name,
    name_of: impl Fn(&Row) -> &Name,
) -> Option<&'a Row> {
    while rows.next_if(|row| name_of(row) < name).is_some() {}
    rows.next_if(|row| name_of(row) == name)
}

struct GroupLoader<'a> {
    snapshot: &'a Snapshot,
    earlier: &'a ScalingSnapshot,
    scaling: ScalingSnapshot,
    /// The rows of the present group's members.
    members: Range<usize>,
    scratch: Scratch<'a>,
}

/// These are filled only for a group that is behind, and are kept from group to group to save allocations.
#[derive(Default)]
struct Scratch<'a> {
    ids: Vec<&'a Name>,
    work_on_topic: Vec<MemberWork>,
    work_in_group: Vec<MemberWork>,
    backlogs: Vec<Backlog>,
}

impl<'a> GroupLoader<'a> {
    /// Groups must be added in the snapshot's order, so that their rows get the same indices here.
    fn add_group(&mut self, group: &'a Group, earlier: Option<&GroupLoad>) {
        let Self { snapshot, .. } = *self;
        let index = self.scaling.groups.len() as u32;
        let members = snapshot.members[self.members.end..].iter().take_while(|member| member.group == index);
        self.members = self.members.end..self.members.end + members.count();
        let first = self.scaling.subscriptions.len();
        let subscriptions =
            first..first + snapshot.subscriptions[first..].iter().take_while(|row| row.group == index).count();

        let now = self.scaling.clock.now_unix_ms;
        let is_unchanged = |earlier: &&GroupLoad| {
            (earlier.members, earlier.rebalances) == (group.member_count, group.rebalances) && !group.is_rebalancing()
        };
        let changed_at_unix_ms =
            earlier.filter(is_unchanged).and_then(|earlier| earlier.changed_at_unix_ms).unwrap_or(now);
        let keeps_pace = |trend: &Trend| {
            trend.time_lag.is_some_and(|lag| lag.at_least == 0.0) && trend.course <= Course::KeepingPace
        };
        let is_behind = !self.members.is_empty() && !keeps_pace(&group.trend);
        self.scratch.begin_group(group, snapshot, if is_behind { self.members.clone() } else { 0..0 });

        let seen_in_group = Observation {
            members: group.member_count,
            first_size: group
                .member_count
                .filter(|_| earlier.is_none_or(|earlier| earlier.changed_at_unix_ms.is_none())),
            changed_at_unix_ms,
            is_steady: group.complete() && !group.is_rebalancing(),
            is_share_group: group.group_type == GroupType::Share,
            cause: group.cause.as_deref(),
            ..Observation::default()
        };
        for subscription in subscriptions.clone() {
            let topic = &snapshot.topics[snapshot.subscriptions[subscription].topic as usize];
            let earlier_load = earlier.and_then(|earlier| self.earlier.find_subscription(earlier, &topic.name));
            let mut load = self.read_positions(group, subscription, is_behind);
            load.finish(earlier_load);
            if subscriptions.len() > 1 {
                let trend = &snapshot.subscriptions[subscription].trend;
                let seen = Observation {
                    members: load.assigned_members,
                    input: topic.produce_rate,
                    rate_kept_up: rate_kept_up(trend, load.assigned_members),
                    ids: &self.scratch.ids,
                    work: &self.scratch.work_on_topic,
                    ..seen_in_group
                };
                load.watch = updated(earlier_load.map(|load| &load.watch), &seen, self.scaling.clock);
            }
            self.scaling.subscriptions.push(load);
        }

        let mut load = GroupLoad {
            name: group.name.clone(),
            is_readable: group.commits_read && group.has_lag,
            is_complete: group.complete(),
            sharing: sharing_of(group),
            members: group.member_count,
            assigned_members: group.assigned_member_count.or(group.member_count),
            rebalances: group.rebalances,
            changed_at_unix_ms: Some(changed_at_unix_ms),
            subscriptions,
            ..GroupLoad::default()
        };
        let by_member =
            snapshot.members[self.members.clone()].iter().filter_map(|member| rate_kept_up(&member.trend, Some(1)));
        let seen = Observation {
            input: self.scaling.active_loads_of(&load).map(|load| self.scaling.topic_of(load).produce_rate).sum(),
            rate_kept_up: by_member.chain(rate_kept_up(&group.trend, group.member_count)).reduce(f32::max),
            ids: &self.scratch.ids,
            work: &self.scratch.work_in_group,
            ..seen_in_group
        };
        load.watch = updated(earlier.map(|earlier| &earlier.watch), &seen, self.scaling.clock);
        if is_behind {
            self.keep_backlogs(&load);
        }
        load.hold = earlier.and_then(|earlier| self.scaling.hold(group, &load, self.earlier, earlier));
        self.scaling.groups.push(load);
    }

    /// For a group that is behind, this also adds the positions to the scratch space.
    fn read_positions(&mut self, group: &Group, subscription: usize, is_behind: bool) -> SubscriptionLoad {
        let Self { snapshot, scratch, .. } = self;
        let row = &snapshot.subscriptions[subscription];
        let mut load = SubscriptionLoad::new(row);
        scratch.work_on_topic.fill(MemberWork::default());
        let stuck_partition = stuck_partition_on(&snapshot.topics[row.topic as usize].name, group.cause.as_deref());
        let busy_age = f64::from(self.scaling.clock.elapsed_seconds) / 2.0;
        for position in snapshot.positions_of(subscription as u32) {
            let partition = &snapshot.partitions[position.partition as usize];
            load.add_position(&position, &partition.bounds);
            if !is_behind {
                continue;
            }
            let owner = match position.member {
                Some(member) => {
                    (member as usize).checked_sub(self.members.start).and_then(|index| index.try_into().ok())
                }
                None => (position.assigned && group.group_type == GroupType::Share).then_some(0),
            };
            let mut backlog = backlog_of(&position, partition, owner, row.trend.course);
            if stuck_partition == Some(partition.number) {
                backlog = Backlog { kind: BacklogKind::Stuck, owner: None, ..backlog };
            }
            if let Some(work) = backlog.owner.and_then(|owner| scratch.work_on_topic.get_mut(usize::from(owner))) {
                let has_committed = position.seconds_since_move == Some(0.0);
                work.add(&MemberWork {
                    commit_sum: position.commit.unwrap_or(0),
                    unread: if backlog.needs_reset || backlog.kind == BacklogKind::Blocked {
                        0
                    } else {
                        backlog.offsets as u64
                    },
                    has_committed,
                    is_busy: has_committed && position.trend.time_lag.is_some_and(|lag| lag.at_least > busy_age),
                });
            }
            scratch.backlogs.push(backlog);
        }
        for (in_group, on_topic) in scratch.work_in_group.iter_mut().zip(&scratch.work_on_topic) {
            in_group.add(on_topic);
        }
        load
    }

    /// A busy member reads its partitions in turns, so all its backlog is work, even where a commit stands still.
    fn keep_backlogs(&mut self, group: &GroupLoad) {
        let mut backlogs = self.scratch.backlogs.drain(..);
        for subscription in group.subscriptions.clone() {
            let count = self.snapshot.positions_of(subscription as u32).len();
            let classified = backlogs.by_ref().take(count).map(|backlog| match backlog.owner {
                Some(owner) if backlog.kind != BacklogKind::Blocked && group.watch.is_busy(owner) => {
                    Backlog { kind: BacklogKind::Work, ..backlog }
                }
                _ => backlog,
            });
            self.scaling.subscriptions[subscription].backlogs = Some(classified.collect());
        }
    }
}

impl<'a> Scratch<'a> {
    fn begin_group(&mut self, group: &'a Group, snapshot: &'a Snapshot, members: Range<usize>) {
        self.ids.clear();
        if group.group_type == GroupType::Share {
            self.ids.extend((!members.is_empty()).then_some(&group.name));
        } else {
            self.ids.extend(snapshot.members[members].iter().map(|member| &member.id));
        }
        for work in [&mut self.work_on_topic, &mut self.work_in_group] {
            work.clear();
            work.resize(self.ids.len(), MemberWork::default());
        }
    }
}

fn updated(earlier: Option<&ConsumerWatch>, seen: &Observation, clock: ScalingClock) -> ConsumerWatch {
    earlier.unwrap_or(&ConsumerWatch::default()).updated(seen, clock)
}

fn sharing_of(group: &Group) -> Sharing {
    match (group.group_type, group.protocol.as_deref()) {
        (GroupType::Share, _) => Sharing::Records,
        (_, Some("range")) => Sharing::EachTopic,
        _ => Sharing::AllTopics,
    }
}

/// The average rate of `members` that share this trend, if they keep up.
fn rate_kept_up(trend: &Trend, members: Option<u32>) -> Option<f32> {
    trend.time_lag.filter(|lag| lag.at_least == 0.0)?;
    Some(trend.consume_rate?.min(trend.produce_rate?) / members.filter(|&count| count > 0)? as f32)
}

fn stuck_partition_on(topic: &Name, cause: Option<&LagCause>) -> Option<i32> {
    let subject = &cause.filter(|cause| cause.active_kind() == Some(CauseKind::StuckPartition))?.subject;
    subject.partition.filter(|_| subject.topic.as_ref() == Some(topic))
}

/// Classifies a backlog as if its owner were not busy. `course` is the subscription's.
#[inline(always)]
fn backlog_of(position: &Position, partition: &Partition, owner: Option<u16>, course: Course) -> Backlog {
    let bounds = &partition.bounds;
    let needs_reset = needs_reset(position, bounds);
    let mut offsets = if needs_reset { bounds.visible_offsets() } else { position.unread(bounds) };
    let next_offset = position.commit.map(|commit| commit.saturating_add(position.markers));
    let kind = if let Some(blocked_at) = partition.blocked_at.filter(|&blocked_at| next_offset >= Some(blocked_at)) {
        offsets = bounds.end.map(|end| end.saturating_sub(blocked_at));
        BacklogKind::Blocked
    } else if owner.is_none() {
        BacklogKind::Work
    } else if course == Course::Growing
        && position.trend.course == Course::Growing
        && position.trend.stalled > Some(0.0)
    {
        BacklogKind::Stuck
    } else {
        BacklogKind::Uncommitted
    };
    Backlog { offsets: offsets.unwrap_or(0) as f32, owner, kind, needs_reset }
}
