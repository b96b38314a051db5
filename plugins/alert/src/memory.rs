//! What the plugin remembers from one snapshot to the next, and across restarts.

use common::StateByKey;
use lagline_plugin::Snapshot;

use crate::active_groups::ActiveGroups;
use crate::topic_traffic::TopicTraffic;

/// A key has 63 bits, so the last bit can tell a topic's entry in the saved state from a group's.
const TOPIC_BIT: u64 = 1 << 63;

/// Both parts are tracked even if no rule needs them, because a reload may add a rule that does.
pub struct Memory {
    pub active_groups: ActiveGroups,
    pub topic_traffic: TopicTraffic,
}

impl Memory {
    pub fn load() -> Self {
        let (topics, last_seen): (StateByKey, _) =
            common::load_state().into_iter().partition(|(key, _)| key & TOPIC_BIT != 0);
        let periods = topics.into_iter().map(|(key, period)| (key & !TOPIC_BIT, period)).collect();
        Self { active_groups: ActiveGroups { last_seen }, topic_traffic: TopicTraffic { periods } }
    }

    pub fn update(&mut self, snapshot: &Snapshot) {
        let changes = [self.active_groups.update(snapshot), self.topic_traffic.update(snapshot)];
        if changes.contains(&true) {
            let mut state = self.active_groups.last_seen.clone();
            state.extend(self.topic_traffic.periods.iter().map(|(key, &period)| (key | TOPIC_BIT, period)));
            common::save_state(&state);
        }
    }
}
