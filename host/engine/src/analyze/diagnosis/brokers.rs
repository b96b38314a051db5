//! Checks whether a broker is to blame for a group's lag.

use super::group_watch::GroupWatch;
use super::other_groups::OtherGroups;
use super::suspect_group::{SeenPosition, Suspect};
use crate::analyze::topic_history::TopicHistory;
use crate::model::{BrokerId, CauseKind, LagCause, Measure, Millis, seconds};

fn blame(broker: Option<BrokerId>, suspect: &Suspect, began_before: Millis) -> LagCause {
    let mut cause = LagCause::new(CauseKind::Broker, suspect.clock.unix_ms_before(began_before));
    cause.subject.broker = broker;
    cause
}

/// Finds the coordinator or the leader whose absence keeps positions from being read.
pub(super) fn find_offline_broker(
    suspect: &Suspect,
    watch: &GroupWatch,
    unreadable_for: Millis,
    topics: &[TopicHistory],
) -> Option<LagCause> {
    let snapshot = suspect.snapshot;
    let is_offline = |id: BrokerId| !snapshot.brokers.iter().any(|broker| broker.id == id && broker.responding);
    let offline =
        |broker| blame(broker, suspect, unreadable_for).with(Measure::OfflineSeconds, seconds(unreadable_for));
    if !suspect.group.commits_read {
        return watch.last_coordinator.filter(|&id| is_offline(id)).map(|id| offline(Some(id)));
    }
    let mut affected = suspect
        .unreadable
        .iter()
        .filter(|&&index| snapshot.partitions[index as usize].leader.is_none_or(|leader| is_offline(leader.broker)));
    let &index = affected.next()?;
    let partition = &snapshot.partitions[index as usize];
    let first_of_topic = snapshot.partitions.partition_point(|other| other.topic < partition.topic);
    let mut cause = offline(topics[partition.topic as usize].logs[index as usize - first_of_topic].last_leader);
    cause.subject.topic = Some(snapshot.topics[partition.topic as usize].kafka_name.clone());
    cause.subject.partition = Some(partition.number);
    Some(cause.with(Measure::Partitions, (1 + affected.count()) as f32))
}

/// Finds a broker that responds to lagline, but on which many groups have stopped.
pub(super) fn find_failing_broker(
    suspect: &Suspect,
    stuck: &[&SeenPosition],
    others: &OtherGroups,
) -> Option<LagCause> {
    let longest = *stuck.first()?;
    let leader_of = |position: &SeenPosition| position.partition.leader.map(|leader| leader.broker);
    let has_stopped_altogether = !suspect.positions.iter().any(|position| suspect.has_worked_beside(position, longest));
    let mut paused = suspect.positions.iter().filter(|position| suspect.is_paused(position));

    let mut found = None;
    if let Some(leader) = leader_of(longest)
        && paused.all(|position| leader_of(position) == Some(leader))
    {
        found = others.stopped_on_leader(leader).map(|groups| (leader, groups));
    }
    if let Some(coordinator) = suspect.group.coordinator
        && has_stopped_altogether
    {
        let stopped = || others.stopped_at_coordinator(coordinator).or_else(|| others.stopped_on_leader(coordinator));
        found = found.or_else(|| Some((coordinator, stopped()?)));
    }
    let (broker, groups) = found?;
    let cause = blame(Some(broker), suspect, longest.stalled).with(Measure::StalledSeconds, seconds(longest.stalled));
    Some(cause.with(Measure::OtherGroups, (groups - 1) as f32).with(Measure::Partitions, stuck.len() as f32))
}
