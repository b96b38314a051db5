//! Groups that Kafka lists, but that the principal may not describe.
//!
//! With Describe on the cluster, ListGroups returns every group. Each request for one without an ACL adds a line to the
//! broker's authorizer log, so such a group is left out, as Kafka itself does without Describe on the cluster.
//!
//! A group that could be read before is unknown for an hour first. Its ACL may be missing by mistake, and leaving it
//! out would resolve its alerts and tell autoscalers that it is new.

use std::collections::BTreeMap;
use std::time::Duration;

use super::groups::Census;
use super::roster::Roster;
use crate::{DENIAL_PAUSE, Name};

/// For a group that could be read before. Tools replace an ACL by deleting it and creating it again.
const FIRST_RETRY: Duration = Duration::from_secs(60);

#[derive(Debug, Default)]
pub(super) struct DeniedGroups {
    groups: BTreeMap<Name, Denial>,
    /// When this cycle began, on the monotonic clock.
    now: Duration,
}

#[derive(Debug)]
struct Denial {
    first_at: Duration,
    retry_at: Duration,
}

impl DeniedGroups {
    /// Whether this cycle must not ask about the group.
    pub fn contains(&self, group: &str) -> bool {
        self.groups.get(group).is_some_and(|denial| self.now < denial.retry_at)
    }

    pub fn begin_cycle(&mut self, now: Duration) {
        self.now = now;
        // Such a group was not asked about when it was due, so it is gone.
        self.groups.retain(|_, denial| now < denial.retry_at + DENIAL_PAUSE);
    }

    /// Takes the groups that are to be left out off the roster.
    pub fn learn(&mut self, census: &Census, roster: &mut Roster) {
        let now = self.now;
        self.groups.retain(|group, _| census.readings.get(group).is_none_or(|reading| reading.commits.is_err()));
        for group in &census.denied {
            let earlier = self.groups.get(group).map(|denial| denial.first_at);
            let was_read = roster.has_commits_of(group);
            let pause = if earlier.is_none() && was_read { FIRST_RETRY } else { DENIAL_PAUSE };
            let first_at = earlier.unwrap_or(now);
            self.groups.insert(group.clone(), Denial { first_at, retry_at: now + pause });
            if !was_read || now - first_at >= DENIAL_PAUSE {
                roster.remove(group);
            }
        }
    }
}
