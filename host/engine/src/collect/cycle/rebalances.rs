//! Counts a group's rebalances from its descriptions. Several rebalances between two cycles count as one.

use std::hash::BuildHasher;

use foldhash::fast::FixedState;

use crate::collect::responses::GroupDescription;

#[derive(Debug, Default)]
pub(super) struct RebalanceCounter {
    /// `None` until the group is first described.
    pub count: Option<u32>,
    /// A hash of the members' assignments in the last description. `None` if the group was rebalancing then.
    fingerprint: Option<u64>,
}

impl RebalanceCounter {
    pub fn observe(&mut self, description: &GroupDescription) {
        let is_settled = matches!(&*description.state, "Stable" | "Empty");
        let fingerprint = is_settled.then(|| fingerprint(description));
        // A rebalance counts when the group leaves a settled state, and not again when it reaches the next.
        let has_rebalanced = self.fingerprint.is_some() && self.fingerprint != fingerprint;
        self.count = Some(self.count.unwrap_or(0) + u32::from(has_rebalanced));
        self.fingerprint = fingerprint;
    }
}

/// The result does not depend on the order of the members.
fn fingerprint(GroupDescription { epoch, members, .. }: &GroupDescription) -> u64 {
    if members.is_empty() {
        return 0;
    }
    let hasher = FixedState::default();
    match epoch {
        // A group with an epoch stays stable while its members take up their partitions one by one.
        Some(epoch) => hasher.hash_one(epoch),
        None => {
            members.iter().map(|member| hasher.hash_one((&member.id, &member.assignment))).fold(0, u64::wrapping_add)
        }
    }
}
