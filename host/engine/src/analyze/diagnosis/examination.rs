//! Runs the checks for causes on one group, from the most certain to the least.

use super::brokers::{find_failing_broker, find_offline_broker};
use super::episode::{Episode, Finding};
use super::group_watch::GroupWatch;
use super::other_groups::{MAX_COMPARED_POSITIONS, OtherGroups};
use super::rates::RateCheck;
use super::stalls::{check_stall_across_owners, find_rebalance_storm, find_stuck_partition_or_member, follow_owners};
use super::suspect_group::{SeenPosition, Suspect};
use super::transactions::StableOffsets;
use crate::analyze::cycle_times::CycleClock;
use crate::analyze::topic_history::TopicHistory;
use crate::model::{CauseKind, Group, LagCause, Measure, Millis};

/// What the examinations of one cycle share.
pub(super) struct Examiner<'a> {
    pub topics: &'a [TopicHistory],
    pub others: OtherGroups<'a>,
    pub stable_offsets: &'a mut StableOffsets,
    pub rate_window: Millis,
}

/// This check needs no positions. Returns `None` if the group has members, or works without them.
pub(super) fn check_for_no_consumers(group: &Group, watch: &GroupWatch, clock: &CycleClock) -> Option<Finding> {
    let membership = &watch.membership;
    let empty_for = clock.ended - membership.empty_since.filter(|_| group.complete())?;
    let silent_for = watch.last_commit_at.map_or(empty_for, |time| clock.ended - time);
    let is_due = if membership.expects_members() {
        empty_for >= watch.patience.least - clock.interval
    } else if silent_for >= watch.patience.limit {
        true
    } else if watch.last_commit_at.is_some() {
        return None;
    } else {
        false
    };
    if !is_due {
        return Some(Finding::Pending);
    }
    let began_before = if membership.expects_members() { empty_for } else { silent_for };
    let mut cause = LagCause::new(CauseKind::NoConsumers, clock.unix_ms_before(began_before));
    if membership.expects_members() && membership.last_member_count > 0 {
        cause.subject.instances = membership.last_members.clone();
        cause = cause.with(Measure::Members, membership.last_member_count as f32);
    }
    Some(Finding::Cause(cause))
}

impl<'a> Examiner<'a> {
    pub fn examine(&mut self, suspect: &Suspect<'a>, watch: &GroupWatch, episode: &mut Episode) -> Finding {
        if !suspect.group.complete() {
            let is_due = episode.unreadable_for >= suspect.patience.least - suspect.clock.interval;
            if is_due && let Some(cause) = find_offline_broker(suspect, watch, episode.unreadable_for, self.topics) {
                return Finding::Cause(cause);
            }
            return Finding::Pending;
        }
        follow_owners(suspect, episode);
        let was_blocked = episode.active_kind() == Some(CauseKind::OpenTransaction);
        let finding =
            self.stable_offsets.check(suspect, was_blocked).or_else(|| self.check_stalls(suspect, watch, episode));
        finding.or_else(|| find_reset(suspect, watch).into()).or_else(|| self.check_rates(suspect, watch, episode))
    }

    fn check_stalls(&self, suspect: &Suspect<'a>, watch: &GroupWatch, episode: &Episode) -> Finding {
        let stuck = suspect.stuck_positions();
        if let Some(cause) = find_failing_broker(suspect, &stuck, &self.others) {
            return Finding::Cause(cause);
        }
        let shared = self.others.shared_offsets(suspect, &stuck);
        if let Some((position, groups)) = shared.first()
            && self.has_stopped_first(suspect, position)
        {
            return Finding::Cause(
                suspect.stall_at(CauseKind::StuckPartition, position).with(Measure::OtherGroups, *groups as f32),
            );
        }
        let storm = find_rebalance_storm(suspect, &watch.membership, episode);
        check_stall_across_owners(suspect, episode, storm.is_some()).or_else(|| storm.into()).or_else(|| {
            // The other checks compare members. One that has only just been given a partition has had no time to commit.
            let (recent_rebalances, _) =
                watch.membership.rebalances_since(suspect.clock.ended - suspect.patience.pace());
            let is_unsettled =
                suspect.group.is_rebalancing() || suspect.group.member_count.is_none() && episode.cause.is_some();
            if is_unsettled || (recent_rebalances > 0 && !stuck.is_empty()) {
                return Finding::Pending;
            }
            match (find_stuck_partition_or_member(suspect, &stuck), shared.first()) {
                // The member is not to blame by itself, but nothing tells which of the records is, if any.
                (Some(cause), Some(&(position, groups))) if cause.kind == CauseKind::StuckMember => {
                    let cause = suspect.stall_at(CauseKind::Undetermined, position);
                    Finding::Cause(
                        cause.with(Measure::Partitions, shared.len() as f32).with(Measure::OtherGroups, groups as f32),
                    )
                }
                (cause, _) => cause.into(),
            }
        })
    }

    /// Groups that stop at one record also stop on their other partitions. The last commits of a member that hangs may be
    /// a gap apart, so only an offset that has waited longer than that before all others points to the record.
    fn has_stopped_first(&self, suspect: &Suspect<'a>, first: &SeenPosition) -> bool {
        let margin = suspect.longest_usual_stall();
        let rivals = Vec::from_iter(suspect.positions.iter().filter(|other| {
            other.partition_index != first.partition_index
                && other.stalled > 0
                && other.stalled + margin >= first.stalled
        }));
        // Past the limit nothing is compared, which must not pass for no rival.
        rivals.len() <= MAX_COMPARED_POSITIONS && self.others.shared_offsets(suspect, &rivals).is_empty()
    }

    fn check_rates(&self, suspect: &Suspect, watch: &GroupWatch, episode: &Episode) -> Finding {
        let patience = &suspect.patience;
        let direction = &episode.direction;
        let Some(check) = RateCheck::new(suspect, watch.usual_input.per_second(), episode.began_unix_ms) else {
            return Finding::Cause(LagCause::new(CauseKind::Undetermined, episode.began_unix_ms));
        };
        let active = episode.cause.as_deref().filter(|cause| cause.ended_unix_ms.is_none());
        let is_known_to_be_slow = active.is_some_and(is_about_rates);
        // The rates cover a whole rate window, so they still show a stop that has ended.
        let rates_show_a_stall = episode.cause.as_deref().is_some_and(|cause| {
            let has_just_ended =
                cause.ended_unix_ms.is_none_or(|time| time > suspect.clock.unix_ms_before(self.rate_window));
            has_just_ended && !is_about_rates(cause) && cause.kind != CauseKind::Undetermined
        });
        let is_losing_ground = direction.is_rising() || (is_known_to_be_slow && !direction.is_falling());
        if is_losing_ground && !rates_show_a_stall {
            match check.find_cause(self.rate_window) {
                Some(cause) => return Finding::Cause(cause),
                None if is_known_to_be_slow => return Finding::Pending,
                None => {}
            }
        }

        let is_overdue = if active.is_some() {
            active.is_some_and(|cause| cause.kind == CauseKind::Undetermined)
        } else if episode.cause.is_some() {
            episode.behind_for >= patience.window && direction.is_rising()
        } else {
            let wait =
                if direction.has_just_fallen() { patience.window } else { patience.window.min(2 * patience.limit) };
            episode.behind_for >= wait || watch.has_bad_status
        };
        if is_overdue { Finding::Cause(check.undetermined()) } else { Finding::Nothing }
    }
}

fn is_about_rates(cause: &LagCause) -> bool {
    use CauseKind::{HotPartition, SlowGroup, SlowMember, TrafficSurge};
    matches!(cause.kind, SlowMember | HotPartition | TrafficSurge | SlowGroup)
        && cause.measured(Measure::StalledSeconds).is_none()
}

/// A reset is the cause while the group reads records again. A step back of a group that was behind already counts only
/// until the commit is where it was, since the older lag has another cause.
fn find_reset(suspect: &Suspect, watch: &GroupWatch) -> Option<LagCause> {
    let reset = watch.reset.as_deref()?;
    let position = suspect.positions.iter().find(|position| {
        position.partition.number == reset.number
            && suspect.snapshot.topics[position.partition.topic as usize].kafka_name == reset.topic
    })?;
    let reads_old_records = watch.behind_by > suspect.clock.ended - reset.at + suspect.patience.limit;
    if position.commit >= reset.from && (reset.was_behind || !reads_old_records) {
        return None;
    }
    let since_unix_ms = suspect.clock.unix_ms_before(suspect.clock.ended - reset.at);
    let mut cause = suspect.cause_at(CauseKind::OffsetReset, position, since_unix_ms);
    cause.subject.instances.clear();
    cause.subject.from_offset = Some(reset.from);
    cause.subject.offset = Some(reset.to);
    Some(cause.with(Measure::Partitions, reset.partitions as f32))
}
