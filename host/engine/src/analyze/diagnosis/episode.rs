//! What is remembered of a group while it is further behind than usual, and when a finding becomes its cause.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::lag_direction::LagDirection;
use crate::model::{CauseKind, Instance, LagCause, Member, Millis, Name, stable_hash};

/// The most instances whose departures are counted, and the most owners of one partition.
const MAX_TRACKED: usize = 32;

#[derive(Debug, Default, Serialize, Deserialize)]
pub(super) struct Episode {
    pub cause: Option<Arc<LagCause>>,
    /// What the last examination found, if that was not the cause.
    candidate: Option<CauseKind>,
    /// When the oldest unread record had arrived, at the time that the lag began to rise.
    pub began_unix_ms: u64,
    /// How long lagline has watched the group be further behind than its patience allows.
    pub behind_for: Millis,
    /// How long lagline has watched the group have positions that cannot be read.
    pub unreadable_for: Millis,
    pub examined_at: Millis,
    /// The longest wait at a commit that then caught up. It counts as usual once the lag falls without a cause.
    pub longest_wait: Option<Millis>,
    pub direction: LagDirection,
    pub departures: Departures,
    pub longest_stall: Option<Stall>,
}

/// What an examination of a group says.
pub(super) enum Finding {
    Cause(LagCause),
    /// The evidence is yet to come, or cannot be read now. Whatever was found before stays.
    Pending,
    Nothing,
}

impl Finding {
    /// Goes on to the next check if this one has found nothing.
    pub fn or_else(self, next_check: impl FnOnce() -> Self) -> Self {
        if matches!(self, Self::Nothing) { next_check() } else { self }
    }
}

impl From<Option<LagCause>> for Finding {
    fn from(cause: Option<LagCause>) -> Self {
        cause.map_or(Self::Nothing, Self::Cause)
    }
}

impl Episode {
    pub fn new(began_unix_ms: u64) -> Self {
        Self { began_unix_ms, ..Self::default() }
    }

    pub fn active_kind(&self) -> Option<CauseKind> {
        self.cause.as_ref()?.active_kind()
    }

    /// A finding becomes the cause when two examinations in a row agree on its kind, and `is_behind` holds.
    pub fn conclude(&mut self, finding: Finding, is_behind: bool, now_unix_ms: u64) {
        match finding {
            Finding::Cause(mut cause) if self.active_kind() == Some(cause.kind) => {
                cause.since_unix_ms = self.cause.as_ref().map_or(cause.since_unix_ms, |known| known.since_unix_ms);
                self.candidate = None;
                if self.cause.as_deref() != Some(&cause) {
                    self.cause = Some(Arc::new(cause));
                }
            }
            Finding::Cause(cause) => {
                let is_confirmed = self.candidate.replace(cause.kind) == Some(cause.kind);
                if is_confirmed && is_behind {
                    self.cause = Some(Arc::new(cause));
                }
            }
            Finding::Pending => {}
            Finding::Nothing => {
                self.candidate = None;
                if let Some(cause) = &mut self.cause
                    && cause.ended_unix_ms.is_none()
                {
                    Arc::make_mut(cause).ended_unix_ms = Some(now_unix_ms);
                    self.behind_for = 0;
                }
            }
        }
    }
}

/// Finds the member that comes and goes. A consumer gets a new member id each time that it joins.
#[derive(Debug, Default, Serialize, Deserialize)]
pub(super) struct Departures {
    /// The last members by their hashed ids, in ascending order.
    present: Vec<(u64, Instance)>,
    /// How often each instance has left. The one that left last is last.
    counts: Vec<(Instance, u32)>,
}

impl Departures {
    pub fn observe(&mut self, members: &[Member]) {
        let mut present = Vec::from_iter(members.iter().map(|member| (hashed_id(member), member.instance())));
        present.sort_unstable_by_key(|&(id, _)| id);
        for (id, instance) in std::mem::replace(&mut self.present, present) {
            if self.present.binary_search_by_key(&id, |&(id, _)| id).is_ok() {
                continue;
            }
            let earlier = self.counts.iter().position(|(known, _)| *known == instance);
            let count = earlier.map_or(0, |index| self.counts.remove(index).1);
            if self.counts.len() >= MAX_TRACKED {
                self.counts.remove(0);
            }
            self.counts.push((instance, count.saturating_add(1)));
        }
    }

    pub fn most_frequent(&self) -> Option<&(Instance, u32)> {
        self.counts.iter().max_by_key(|(_, count)| count)
    }
}

/// A commit that stands still, and the members that have owned its partition meanwhile.
#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Stall {
    pub topic: Name,
    pub number: i32,
    pub commit: u64,
    /// The members' hashed ids. The present owner is last.
    pub owners: Vec<u64>,
    /// Some member has owned the partition in two cycles in a row.
    pub was_held_for_a_cycle: bool,
}

impl Stall {
    pub fn new(topic: Name, number: i32, commit: u64) -> Self {
        Self { topic, number, commit, owners: Vec::new(), was_held_for_a_cycle: false }
    }

    pub fn add_owner(&mut self, member: &Member) {
        let id = hashed_id(member);
        self.was_held_for_a_cycle |= self.owners.last() == Some(&id);
        self.owners.retain(|&owner| owner != id);
        self.owners.truncate(MAX_TRACKED - 1);
        self.owners.push(id);
    }
}

fn hashed_id(member: &Member) -> u64 {
    stable_hash(member.id.bytes())
}
