//! Remembers which groups have been active, meaning that they had a member or consumed while the plugin was running.
//! Rules with `only-seen-at-work` alert only on these groups, and rules with `only-never-seen-at-work` on the others.

use common::StateByKey;
use foldhash::HashSet;
use lagline_plugin::{Group, Snapshot};

const DAY_MS: u64 = 86_400_000;
/// A group can be missing for a while: an earlier plugin may drop it, or its coordinator may be down at start-up.
const DAYS_TO_REMEMBER: u64 = 7;
/// Above this many groups, the missing ones are forgotten at once. The state then stays under 3 MB plus the entries of
/// the groups that are present.
const MAX_GROUPS: usize = 100_000;

pub struct ActiveGroups {
    /// For each active group, the first number is the last day on which the group was in a snapshot. The second is 0.
    pub last_seen: StateByKey,
}

impl ActiveGroups {
    /// Records the snapshot's active groups. Returns whether the state has changed.
    pub fn update(&mut self, snapshot: &Snapshot) -> bool {
        let today = snapshot.taken_at_unix_ms() / DAY_MS;
        let mut changed = false;
        for group in snapshot.groups() {
            let last_seen = self.last_seen.get(&group.key()).copied();
            if (last_seen.is_some() || is_active_now(group)) && last_seen != Some([today, 0]) {
                self.last_seen.insert(group.key(), [today, 0]);
                changed = true;
            }
        }
        if changed {
            self.forget_missing_groups(snapshot, today);
        }
        changed
    }

    pub fn contains(&self, group: Group) -> bool {
        self.last_seen.contains_key(&group.key())
    }

    fn forget_missing_groups(&mut self, snapshot: &Snapshot, today: u64) {
        self.last_seen.retain(|_, &mut [day, _]| today.saturating_sub(day) <= DAYS_TO_REMEMBER);
        if self.last_seen.len() > MAX_GROUPS {
            let present: HashSet<_> = snapshot.groups().map(|group| group.key()).collect();
            self.last_seen.retain(|key, _| present.contains(key));
        }
    }
}

fn is_active_now(group: Group) -> bool {
    group.member_count() > Some(0) || group.backlog().consume_rate() > Some(0.0)
}
