//! Checks why a group that works is falling behind, by comparing the rates of its members, its partitions and its past.

use std::collections::BTreeMap;

use super::suspect_group::{SeenPosition, Suspect};
use crate::model::{CauseKind, CauseSubject, LagCause, Measure, Millis, seconds};

/// A partition is hot when it gets this many times the input of the median sibling.
const HOT_FACTOR: f32 = 2.5;
/// Two rates differ when one is this many times the other, besides what the timing of commits explains.
const CLEARLY_MORE: f32 = 1.15;
/// Consumption has fallen when it is below this share of the usual input.
const FALLEN_SHARE: f32 = 0.75;
/// A fall in consumption is the cause even while the input is up to this many times the usual.
const BUSY_FACTOR: f32 = 1.5;

/// The sums over one member's positions.
#[derive(Clone, Copy, Default)]
struct Load {
    consumed: f32,
    produced: f32,
    age: Millis,
    /// The same for the partitions on which the member has missed no commit.
    working_age: Millis,
    /// The member reads the topic on which the group is furthest behind.
    shares_the_topic: bool,
}

pub(super) struct RateCheck<'s, 'a> {
    suspect: &'s Suspect<'a>,
    /// The position with the oldest unread record.
    worst: &'s SeenPosition<'a>,
    /// The partitions without an owner count as one member.
    loads: BTreeMap<Option<u32>, Load>,
    total: Load,
    usual: Option<f32>,
    since_unix_ms: u64,
}

impl<'s, 'a> RateCheck<'s, 'a> {
    /// Returns `None` if the group has no position with a commit.
    pub fn new(suspect: &'s Suspect<'a>, usual: Option<f32>, since_unix_ms: u64) -> Option<Self> {
        let worst = suspect.positions.iter().max_by_key(|position| position.age)?;
        let mut loads = BTreeMap::<_, Load>::new();
        let mut total = Load::default();
        for position in &suspect.positions {
            for load in [loads.entry(position.member).or_default(), &mut total] {
                load.consumed += position.consumed;
                load.produced += position.produced;
                if !suspect.is_paused(position) {
                    load.working_age = load.working_age.max(position.age);
                }
                load.age = load.age.max(position.age);
                load.shares_the_topic |= position.partition.topic == worst.partition.topic;
            }
        }
        loads.retain(|&member, load| load.produced > 0.0 || load.consumed > 0.0 || member == worst.member);
        Some(Self { suspect, worst, loads, total, usual, since_unix_ms })
    }

    /// `rate_window` is the time that the rates cover.
    pub fn find_cause(&self, rate_window: Millis) -> Option<LagCause> {
        let behind_count = self.loads_behind().count();
        let few_are_behind = 2 * behind_count <= self.loads.len();
        if few_are_behind && let Some(cause) = self.find_slow_member(rate_window) {
            return Some(cause);
        }
        let has_more_input = self.usual.is_some_and(|usual| self.total.produced > CLEARLY_MORE * usual);
        let excess = self.total.produced - self.total.consumed;
        if let Some((hot, sibling_rate)) = self.find_hot_partition()
            && (few_are_behind || behind_count == 1 || (has_more_input && 2.0 * hot.produced > excess))
        {
            // A partition on which nothing is committed is stuck, however busy it is.
            if hot.consumed == 0.0 || self.suspect.is_paused(hot) {
                return None;
            }
            let member_rate = self.loads[&hot.member].consumed;
            if hot.produced > member_rate {
                let cause = self.suspect.cause_at(CauseKind::HotPartition, hot, self.since_unix_ms);
                let cause =
                    cause.with(Measure::ProducedPerSecond, hot.produced).with(Measure::SiblingPerSecond, sibling_rate);
                return Some(cause.with(Measure::ConsumedPerSecond, member_rate));
            }
            // Uneven input overloads one member, although no partition is too much for a member by itself.
            if self.loads.len() > 1 || hot.produced > FALLEN_SHARE * member_rate {
                return None;
            }
        }
        self.compare_with_usual_input(behind_count)
    }

    /// A member whose oldest unread record has this age is behind. At least one member is.
    fn pace(&self) -> Millis {
        self.suspect.patience.pace().min(self.worst.age)
    }

    fn loads_behind(&self) -> impl Iterator<Item = (Option<u32>, Load)> {
        self.loads.iter().map(|(&member, &load)| (member, load)).filter(|(_, load)| load.age >= self.pace())
    }

    /// A member that is behind works as fast as it can. It is slow if a peer that keeps pace consumes more.
    fn find_slow_member(&self, rate_window: Millis) -> Option<LagCause> {
        let patience = self.suspect.patience;
        let peers = self.loads.values().filter(|load| load.shares_the_topic && load.age < self.pace());
        let peer_rate = peers.map(|load| load.produced.min(1.1 * load.consumed)).reduce(f32::max)?;
        // One commit more or less within the rate window makes this much of a difference.
        let gaps_in_window = (rate_window as f32 / patience.gap.max(1) as f32).max(3.0);
        let uncertainty = gaps_in_window / (gaps_in_window - 1.0);
        let is_slow =
            |load: &Load| load.working_age >= patience.gap && load.consumed * uncertainty * CLEARLY_MORE < peer_rate;

        let worst_member = self.worst.member?;
        let load = self.loads.get(&Some(worst_member)).filter(|load| is_slow(load))?;
        let others = self.loads_behind().filter(|(_, load)| is_slow(load)).filter_map(|(member, _)| member);
        let slow_members =
            Vec::from_iter([worst_member].into_iter().chain(others.filter(|&member| member != worst_member)));
        let mut cause = self.suspect.cause_at(CauseKind::SlowMember, self.worst, self.since_unix_ms);
        cause.subject.partition = None;
        cause.subject.instances = slow_members
            .iter()
            .take(CauseSubject::MAX_INSTANCES)
            .map(|&member| self.suspect.instance(member))
            .collect();
        Some(
            cause
                .with(Measure::ConsumedPerSecond, load.consumed)
                .with(Measure::ProducedPerSecond, load.produced)
                .with(Measure::PeerPerSecond, peer_rate)
                .with(Measure::Members, slow_members.len() as f32),
        )
    }

    /// Returns the busiest partition of the members that are behind if it is hot, and its siblings' median input.
    fn find_hot_partition(&self) -> Option<(&'s SeenPosition<'a>, f32)> {
        let positions = &self.suspect.positions;
        let owned = positions
            .iter()
            .filter(|position| self.loads.get(&position.member).is_some_and(|load| load.age >= self.pace()));
        let busiest = owned.max_by(|left, right| left.produced.total_cmp(&right.produced))?;
        let is_sibling = |other: &&SeenPosition| {
            other.partition.topic == busiest.partition.topic && other.partition_index != busiest.partition_index
        };
        let mut rates = Vec::from_iter(positions.iter().filter(is_sibling).map(|sibling| sibling.produced));
        let middle = rates.len().checked_sub(1)? / 2;
        let (_, &mut median, _) = rates.select_nth_unstable_by(middle, f32::total_cmp);
        (busiest.produced > HOT_FACTOR * median).then_some((busiest, median))
    }

    fn compare_with_usual_input(&self, behind_count: usize) -> Option<LagCause> {
        let usual = self.usual?;
        let Load { consumed, produced, .. } = self.total;
        if consumed >= produced {
            return None;
        }
        let has_fallen = consumed < FALLEN_SHARE * usual;
        if produced > CLEARLY_MORE * usual && !has_fallen {
            let member_rate = self.loads_behind().map(|(_, load)| load.consumed).sum::<f32>() / behind_count as f32;
            let has_members = self.worst.member.is_some();
            let topic = &self.suspect.snapshot.topics[self.worst.partition.topic as usize];
            let cause = self.with_rates(LagCause::new(CauseKind::TrafficSurge, self.since_unix_ms));
            return Some(
                cause
                    .with(Measure::Members, has_members.then_some(self.loads.len() as f32))
                    .with(
                        Measure::ConsumersNeeded,
                        has_members.then(|| (produced / member_rate).ceil().max(self.loads.len() as f32 + 1.0)),
                    )
                    .with(Measure::ConsumersPossible, has_members.then_some(topic.partition_count as f32)),
            );
        }
        let input_behind: f32 = self.loads_behind().map(|(_, load)| load.produced).sum();
        // One member that is behind beside others that keep pace may be slow by itself, or only have more to do.
        let is_across_members = self.loads.len() == 1 || (behind_count > 1 && 2.0 * input_behind > produced);
        let usual_limit = usual * if has_fallen { BUSY_FACTOR } else { CLEARLY_MORE };
        (is_across_members && produced <= usual_limit && consumed < usual)
            .then(|| self.with_rates(LagCause::new(CauseKind::SlowGroup, self.since_unix_ms)))
    }

    pub fn undetermined(&self) -> LagCause {
        let cause = self.suspect.cause_at(CauseKind::Undetermined, self.worst, self.since_unix_ms);
        self.with_rates(cause).with(Measure::LagSeconds, seconds(self.worst.age))
    }

    fn with_rates(&self, cause: LagCause) -> LagCause {
        cause
            .with(Measure::ConsumedPerSecond, self.total.consumed)
            .with(Measure::ProducedPerSecond, self.total.produced)
            .with(Measure::UsualPerSecond, self.usual)
    }
}
