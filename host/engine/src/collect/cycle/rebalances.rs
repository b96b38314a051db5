//! Counts a group's rebalances from its descriptions: exactly where they have an epoch, and otherwise as a lower bound.

use std::hash::BuildHasher;

use foldhash::fast::FixedState;

use crate::collect::responses::{DescribedMember, GroupDescription};

#[derive(Debug, Default)]
pub(super) struct RebalanceCounter {
    /// `None` until the group is first described.
    pub count: Option<u32>,
    last_epoch: Option<i32>,
    /// The rebalances that were counted from descriptions without an epoch since `last_epoch`.
    counted_since_epoch: u32,
    /// A hash of the members' assignments in the last description. `None` if the group was rebalancing then.
    fingerprint: Option<u64>,
    /// The hashed ids of the members that the group had when it was last settled, in ascending order.
    settled_members: Vec<u64>,
    /// The hashed ids of the other members in the last description.
    newcomers: Vec<u64>,
    was_completing: bool,
}

impl RebalanceCounter {
    pub fn observe(&mut self, description: &GroupDescription) {
        let seen = u32::from(self.shows_a_new_rebalance(description));
        let new_rebalances = match (self.last_epoch, description.epoch) {
            // An epoch goes back when the group is deleted and created again.
            (Some(last), Some(epoch)) if epoch >= last => epoch.abs_diff(last).saturating_sub(self.counted_since_epoch),
            _ => seen,
        };
        self.count = Some(self.count.unwrap_or(0).saturating_add(new_rebalances));
        if description.epoch.is_some() {
            self.last_epoch = description.epoch;
            self.counted_since_epoch = 0;
        } else {
            self.counted_since_epoch = self.counted_since_epoch.saturating_add(seen);
        }
    }

    /// A rebalance counts when it begins, and not again when it ends.
    fn shows_a_new_rebalance(&mut self, description: &GroupDescription) -> bool {
        let GroupDescription { state, members, join_metadata_hash, .. } = description;
        let fingerprint = matches!(&**state, "Stable" | "Empty").then(|| fingerprint(members) ^ join_metadata_hash);
        let last_fingerprint = std::mem::replace(&mut self.fingerprint, fingerprint);
        if fingerprint.is_some() && fingerprint == last_fingerprint {
            return false;
        }
        let mut ids = Vec::from_iter(members.iter().map(|member| FixedState::default().hash_one(&member.id)));
        ids.sort_unstable();
        // A new member waits for its rebalance to end before it can leave, and its leaving begins another.
        let newcomer_has_left = self.newcomers.iter().any(|id| ids.binary_search(id).is_err());
        let has_begun_again = self.was_completing && &**state == "PreparingRebalance";
        self.was_completing = &**state == "CompletingRebalance";
        if fingerprint.is_some() {
            self.settled_members = ids;
            self.newcomers = Vec::new();
        } else if self.count.is_none() {
            // Any of the members in the first description may have been there for long.
            self.settled_members = ids;
        } else {
            ids.retain(|id| self.settled_members.binary_search(id).is_err());
            self.newcomers = ids;
        }
        last_fingerprint.is_some() || newcomer_has_left || has_begun_again
    }
}

/// The result does not depend on the order of the members.
fn fingerprint(members: &[DescribedMember]) -> u64 {
    let hash = |member: &DescribedMember| FixedState::default().hash_one((&member.id, &member.assignment));
    members.iter().map(hash).fold(0, u64::wrapping_add)
}
