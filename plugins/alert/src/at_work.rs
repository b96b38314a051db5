//! Remembers the groups that have had a member, or have consumed, while the plugin watched.

use common::Ledger;
use lagline_plugin::Snapshot;

const DAY_MS: u64 = 86_400_000;
/// A group can be missing for a while: an earlier plugin may drop it, or its coordinator be down at a start.
const DAYS_KEPT: u64 = 7;
/// Past this many, missing groups are forgotten at once, which keeps the state under 3 MB plus the groups present.
const MAX_REMEMBERED: usize = 100_000;

/// For each such group, the last day on which it had a row.
pub struct AtWork(Ledger);

impl AtWork {
    pub fn load() -> Self {
        Self(Ledger::load())
    }

    /// Tells it for each of the snapshot's groups.
    pub fn update(&mut self, snapshot: &Snapshot) -> Vec<bool> {
        let (days, today) = (&mut self.0.0, snapshot.taken_at_unix_ms() / DAY_MS);
        let mut changed = false;
        let seen = snapshot.groups().map(|group| {
            let last = days.get(&group.key()).copied();
            let seen = last.is_some() || group.member_count() > Some(0) || group.backlog().consume_rate() > Some(0.0);
            if seen && last != Some([today, 0]) {
                days.insert(group.key(), [today, 0]);
                changed = true;
            }
            seen
        });
        let seen = seen.collect();
        if changed {
            days.retain(|_, &mut [day, _]| today.saturating_sub(day) <= DAYS_KEPT);
            if days.len() > MAX_REMEMBERED {
                let present: foldhash::HashSet<_> = snapshot.groups().map(|group| group.key()).collect();
                days.retain(|key, _| present.contains(key));
            }
            self.0.save();
        }
        seen
    }
}
