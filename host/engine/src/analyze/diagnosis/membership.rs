//! Remembers a group's recent rebalances, and its last members.

use serde::{Deserialize, Serialize};

use crate::analyze::cycle_times::CycleClock;
use crate::model::{CauseSubject, Group, Instance, Member, Millis};

/// The most cycles with rebalances that are remembered apart. Beyond that, the newest entry grows.
const MAX_ENTRIES: usize = 64;

#[derive(Debug, Default, Serialize, Deserialize)]
pub(super) struct MembershipHistory {
    /// The cycles of the last status window that found new rebalances, each with their number. The oldest is first.
    rebalances: Vec<(Millis, u32)>,
    /// How long the group has been found rebalancing without a break.
    pub rebalancing_for: Millis,
    pub last_members: Vec<Instance>,
    pub last_member_count: u32,
    /// When the group was first found empty.
    pub empty_since: Option<Millis>,
    /// The group has committed twice while it was empty, so its consumers assign their partitions themselves.
    works_without_members: bool,
    /// Consumers have joined the group at some time, if only before lagline started.
    has_had_members: bool,
    has_committed_while_empty: bool,
    /// The counters start again with each process, like all others.
    #[serde(skip)]
    last_count: Option<u32>,
    #[serde(skip)]
    rebalancing_in_all: Millis,
}

impl MembershipHistory {
    /// Also fills in the group's recent rebalances and its time spent rebalancing.
    pub fn observe(&mut self, group: &mut Group, members: &[Member], window: Millis, clock: &CycleClock) {
        let now = clock.ended;
        self.rebalances.retain(|&(time, _)| now - time < window);
        let Some(count) = group.rebalances else { return };
        let new_rebalances = count.saturating_sub(self.last_count.replace(count).unwrap_or(count));
        if new_rebalances > 0 {
            let merged = if self.rebalances.len() < MAX_ENTRIES { None } else { self.rebalances.pop() };
            self.rebalances.push((now, new_rebalances.saturating_add(merged.map_or(0, |(_, count)| count))));
        }
        if group.is_rebalancing() {
            self.rebalancing_for += clock.watched_since_last_cycle();
            self.rebalancing_in_all += clock.watched_since_last_cycle();
        } else if group.state.is_some() {
            self.rebalancing_for = 0;
        }
        group.recent_rebalances = Some(self.rebalances_since(now - window).1);
        group.rebalancing_seconds = Some(self.rebalancing_in_all as f64 / 1e3);

        self.has_had_members |= group.member_count > Some(0) || group.protocol_type.is_some();
        match group.member_count {
            Some(0) => _ = self.empty_since.get_or_insert(now),
            Some(count) => {
                self.empty_since = None;
                self.works_without_members = false;
                self.has_committed_while_empty = false;
                self.last_member_count = count;
                self.last_members.clear();
                self.last_members.reserve_exact(members.len().min(CauseSubject::MAX_INSTANCES));
                self.last_members.extend(members.iter().take(CauseSubject::MAX_INSTANCES).map(Member::instance));
            }
            None => {}
        }
    }

    pub fn expects_members(&self) -> bool {
        self.has_had_members && !self.works_without_members
    }

    /// One commit on an empty group is a reset, or the last one of a member that has just left.
    pub fn note_commit(&mut self) {
        if self.empty_since.is_some() {
            self.works_without_members = self.has_committed_while_empty;
            self.has_committed_while_empty = true;
        }
    }

    /// Returns how many cycles after `time` found new rebalances, and how many rebalances those were.
    pub fn rebalances_since(&self, time: Millis) -> (usize, u32) {
        let recent = self.rebalances.iter().filter(|&&(found_at, _)| found_at > time);
        (recent.clone().count(), recent.fold(0, |sum, &(_, count)| sum.saturating_add(count)))
    }
}
