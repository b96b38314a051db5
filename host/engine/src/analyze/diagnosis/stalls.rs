//! Checks why commits stand still: because of a record, a member or repeated rebalances.

use std::collections::BTreeSet;

use super::episode::{Episode, Finding, Stall};
use super::membership::MembershipHistory;
use super::suspect_group::{SeenPosition, Suspect};
use crate::model::{CauseKind, CauseSubject, LagCause, Measure, Millis, seconds};

/// Rebalances repeat when this many of the last few cycles have found new ones.
const CYCLES_WITH_REBALANCES: usize = 3;
const RECENT_CYCLES: Millis = 6;
/// Each owner of a stuck position costs a pass over the group, so only this many are checked.
const MAX_CHECKED_OWNERS: usize = 16;

/// Follows the owners of the position that has stood still for longest.
pub(super) fn follow_owners(suspect: &Suspect, episode: &mut Episode) {
    let followed = episode.longest_stall.as_ref().and_then(|stall| find_position(suspect, stall));
    let longest =
        || suspect.positions.iter().filter(|position| position.stalled > 0).max_by_key(|position| position.stalled);
    let Some(position) = followed.or_else(longest) else {
        episode.longest_stall = None;
        return;
    };
    if followed.is_none() {
        let topic = suspect.snapshot.topics[position.partition.topic as usize].kafka_name.clone();
        let number = position.partition.number;
        episode.longest_stall = Some(Stall::new(topic, number, position.commit));
    }
    if let (Some(stall), Some(member)) = (&mut episode.longest_stall, position.member) {
        stall.add_owner(&suspect.snapshot.members[member as usize]);
    }
}

fn find_position<'p, 'a>(suspect: &'p Suspect<'a>, stall: &Stall) -> Option<&'p SeenPosition<'a>> {
    suspect.positions.iter().find(|position| {
        (position.commit, position.partition.number) == (stall.commit, stall.number)
            && position.stalled > 0
            && suspect.snapshot.topics[position.partition.topic as usize].kafka_name == stall.topic
    })
}

/// Finds a commit that has stood still under several owners, while the group's other commits have moved.
pub(super) fn check_stall_across_owners(suspect: &Suspect, episode: &Episode, is_in_a_storm: bool) -> Finding {
    let Suspect { patience, clock, .. } = suspect;
    let Some(stall) = &episode.longest_stall else { return Finding::Nothing };
    let Some(stuck) = find_position(suspect, stall) else { return Finding::Nothing };
    let mut others = suspect.positions.iter().filter(|position| position.partition_index != stuck.partition_index);
    let is_far_behind = |position: &SeenPosition| position.stalled + suspect.longest_usual_stall() < stuck.stalled;
    if !suspect.is_paused(stuck)
        || !others.clone().all(|position| !suspect.is_paused(position) || is_far_behind(position))
    {
        return Finding::Nothing;
    }
    let is_stuck = stuck.stalled >= patience.limit;
    // A record that crashes its consumer causes rebalances. But rebalances can also leave no owner the time to commit.
    if is_in_a_storm && !(is_stuck && stall.owners.len() > 1 && stall.was_held_for_a_cycle) {
        if stuck.stalled < 2 * patience.limit + clock.interval / 2 {
            return Finding::Pending;
        }
        // In a quick crash loop no owner lasts for a cycle. A storm would have held up the other partitions too.
        if !others.all(|position| position.age < patience.limit) {
            return Finding::Nothing;
        }
    }
    if !is_stuck || stall.owners.len() < 2 {
        return Finding::Nothing;
    }
    Finding::Cause(suspect.stall_at(CauseKind::StuckPartition, stuck).with(Measure::Owners, stall.owners.len() as f32))
}

pub(super) fn find_rebalance_storm(
    suspect: &Suspect,
    membership: &MembershipHistory,
    episode: &Episode,
) -> Option<LagCause> {
    let Suspect { patience, clock, .. } = suspect;
    let recent = (RECENT_CYCLES * clock.interval).max(2 * patience.least) + clock.interval / 2;
    let (cycles, _) = membership.rebalances_since(clock.ended - recent);
    let (latest_cycles, _) = membership.rebalances_since(clock.ended - patience.least);
    // Rebalances that follow each other closely may be counted as one, so a known storm needs no minimum count.
    let is_known = episode.active_kind() == Some(CauseKind::Rebalancing) && cycles > 0;
    let repeats =
        (cycles >= CYCLES_WITH_REBALANCES || is_known) && (latest_cycles > 0 || suspect.group.is_rebalancing());
    if !repeats && membership.rebalancing_for < patience.least {
        return None;
    }
    let mut cause = LagCause::new(CauseKind::Rebalancing, episode.began_unix_ms)
        .with(Measure::Rebalances, suspect.group.recent_rebalances.map(|count| count as f32))
        .with(Measure::RebalancingSeconds, (!repeats).then(|| seconds(membership.rebalancing_for)));
    if let Some((instance, count)) = episode.departures.most_frequent() {
        cause.subject.instances.push(instance.clone());
        cause = cause.with(Measure::Departures, *count as f32);
    }
    Some(cause)
}

/// Tells a stuck partition from a stuck member. Returns `None` if the stuck positions belong to
/// members that work, but are behind on all their partitions. Such a member reads its partitions in turns.
pub(super) fn find_stuck_partition_or_member(suspect: &Suspect, stuck: &[&SeenPosition]) -> Option<LagCause> {
    let mut checked_owners = BTreeSet::new();
    let mut stuck_members = Vec::new();
    for &position in stuck.iter().filter(|position| checked_owners.insert(position.member)).take(MAX_CHECKED_OWNERS) {
        let siblings = suspect.positions.iter().filter(|other| other.member == position.member);
        let working = siblings.clone().filter(|other| suspect.has_worked_beside(other, position));
        let working_count = working.clone().count();
        if working_count == 0 {
            stuck_members.extend(position.member.map(|member| (member, position)));
        } else if working.clone().all(|other| other.age < suspect.patience.pace())
            || position.stalled >= suspect.patience.window
        {
            let count = siblings.filter(|other| other.stalled >= suspect.patience.limit).count();
            let cause = suspect.stall_at(CauseKind::StuckPartition, position).with(Measure::Partitions, count as f32);
            return Some(cause.with(Measure::WorkingPartitions, working_count as f32));
        }
    }

    let &(first_member, longest) = stuck_members.first()?;
    let working_count = suspect.positions.iter().filter(|other| suspect.has_worked_beside(other, longest)).count();
    let is_paused_elsewhere = |other: &SeenPosition| other.member != Some(first_member) && suspect.is_paused(other);
    let mut cause = suspect.stall_at(CauseKind::StuckMember, longest);
    if working_count == 0 && suspect.positions.iter().any(is_paused_elsewhere) {
        // Every member has stopped, so the trouble lies in something that they share.
        cause.kind = CauseKind::SlowGroup;
        cause.subject = CauseSubject::default();
        return Some(
            cause
                .with(Measure::ConsumedPerSecond, 0.0)
                .with(Measure::ProducedPerSecond, suspect.group.trend.produce_rate),
        );
    }
    cause.subject.instances =
        stuck_members.iter().take(CauseSubject::MAX_INSTANCES).map(|&(member, _)| suspect.instance(member)).collect();
    let partitions =
        suspect.positions.iter().filter(|other| other.member == Some(first_member) && other.stalled > 0).count();
    Some(
        cause
            .with(Measure::Members, stuck_members.len() as f32)
            .with(Measure::Partitions, partitions as f32)
            .with(Measure::WorkingPartitions, working_count as f32),
    )
}
