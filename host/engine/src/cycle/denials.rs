//! Groups that Kafka lists, but that the principal may not describe.
//!
//! With Describe on the cluster, ListGroups returns every group. Each request for one without an ACL adds a line to the
//! broker's authorizer log, so such a group is left out, as Kafka itself does without Describe on the cluster.

use std::collections::BTreeMap;
use std::time::Duration;

use crate::{DENIAL_PAUSE, Name};

/// With when each was denied, on the monotonic clock.
#[derive(Debug, Default)]
pub(super) struct DeniedGroups(BTreeMap<Name, Duration>);

impl DeniedGroups {
    pub fn contains(&self, group: &str) -> bool {
        self.0.contains_key(group)
    }

    pub fn add(&mut self, groups: &[Name], now: Duration) {
        self.0.extend(groups.iter().map(|group| (group.clone(), now)));
    }

    /// Lets the cycle try again the groups that were denied long enough ago.
    pub fn expire(&mut self, now: Duration) {
        self.0.retain(|_, denied_at| now - *denied_at < DENIAL_PAUSE);
    }
}
