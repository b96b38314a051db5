//! Counts a group's rebalances from its descriptions. Several between two cycles count as one.

use std::hash::BuildHasher;

use foldhash::fast::FixedState;

use crate::cluster::{DescribedMember, Description};

#[derive(Debug, Default)]
pub(super) struct Rebalances {
    /// `None` until the group is first described.
    pub count: Option<u32>,
    /// Stands for who held what. `None` while it is rebalancing.
    settled_as: Option<u64>,
}

impl Rebalances {
    pub fn note(&mut self, description: &Description) {
        let is_settled = matches!(&*description.state, "Stable" | "Empty");
        let settled_as = is_settled.then(|| fingerprint(description));
        let was = std::mem::replace(&mut self.settled_as, settled_as);
        self.count = Some(self.count.map_or(0, |count| count + u32::from(was.is_some() && was != settled_as)));
    }
}

/// The same in whatever order the members come.
fn fingerprint(Description { epoch, members, .. }: &Description) -> u64 {
    let of_member = |it: &DescribedMember| FixedState::default().hash_one((&it.id, &it.assignment));
    match epoch {
        _ if members.is_empty() => 0,
        // Such a group stays stable while its members take up their partitions one by one.
        Some(epoch) => FixedState::default().hash_one(epoch),
        None => members.iter().map(of_member).fold(0, u64::wrapping_add),
    }
}
