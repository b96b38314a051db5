//! Remembers the groups that Kafka lists, but that the principal may not describe.
//!
//! With Describe on the cluster, ListGroups returns every group. Each request about a group without an ACL adds a line
//! to the broker's authorizer log. So such a group is left out, as Kafka itself does without Describe on the cluster.
//!
//! A group that could be read before is shown as unknown for an hour first. Its ACL may be missing by mistake, and
//! leaving the group out would resolve its alerts. After that it is still retried even if Kafka does not list it, so
//! that an autoscaler is never told that the group is new.

use std::collections::BTreeMap;
use std::time::Duration;

use super::group_listing::GroupListing;
use super::known_groups::{KnownGroups, RememberedGroup};
use crate::model::{DENIAL_PAUSE, GroupType, HiddenGroups, Name};

/// A group that could be read before is retried this soon, because tools replace an ACL by deleting it and creating it
/// again.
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
    /// Set while a group that was known before is left out.
    known_as: Option<GroupType>,
}

impl DeniedGroups {
    /// Whether this cycle must send no request about the group.
    pub fn contains(&self, group: &str) -> bool {
        self.groups.get(group).is_some_and(|denial| self.now < denial.retry_at)
    }

    /// The groups that were known before, and are left out now.
    pub fn remember(&self) -> impl Iterator<Item = RememberedGroup> {
        self.groups
            .iter()
            .filter_map(|(name, denial)| Some(RememberedGroup::without_topics(name.clone(), denial.known_as?)))
    }

    pub fn begin_cycle(&mut self, now: Duration, known_groups: &mut KnownGroups) {
        self.now = now;
        for (name, denial) in self.groups.iter_mut().filter(|(_, denial)| now >= denial.retry_at) {
            if let Some(group_type) = denial.known_as.take() {
                known_groups.restore(RememberedGroup::without_topics(name.clone(), group_type));
            }
        }
        // A group that was not retried when its retry was due is no longer listed.
        self.groups.retain(|_, denial| now < denial.retry_at + DENIAL_PAUSE);
    }

    /// Records this cycle's denials, and removes from `known_groups` the groups that are to be left out.
    pub fn update(&mut self, listing: &GroupListing, known_groups: &mut KnownGroups) {
        let now = self.now;
        self.groups.retain(|name, _| listing.groups.get(name).is_none_or(|group| group.commits.is_err()));
        for group in &listing.denied {
            let first_denied_at = self.groups.get(group).map(|denial| denial.first_at);
            let was_read_before = known_groups.has_commits_of(group);
            let pause = if first_denied_at.is_none() && was_read_before { FIRST_RETRY } else { DENIAL_PAUSE };
            let first_at = first_denied_at.unwrap_or(now);
            let is_left_out = !was_read_before || now - first_at >= DENIAL_PAUSE;
            let known_as = if is_left_out { known_groups.remove(group) } else { None };
            self.groups.insert(group.clone(), Denial { first_at, retry_at: now + pause, known_as });
        }
    }

    /// Call this after [`Self::update`], which renews the denials that were retried. A denied group that is deleted
    /// counts as hidden until its next retry is due.
    pub fn hidden_groups(&self) -> HiddenGroups {
        let current = self.groups.iter().filter(|(_, denial)| self.now < denial.retry_at);
        HiddenGroups::new(current.map(|(name, _)| name.clone()))
    }
}
