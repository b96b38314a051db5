//! Remembers since when each topic has been written to without a break, and since when it has been silent.

use common::StateByKey;
use lagline_plugin::{Snapshot, Topic};

/// After this long, a silent topic counts as one that is no longer used.
const SECONDS_TO_REMEMBER: u64 = 86_400;

pub struct TopicTraffic {
    /// For each topic, the Unix seconds at which its traffic began and ended. The end is 0 while the traffic lasts.
    pub periods: StateByKey,
}

impl TopicTraffic {
    /// Returns whether the state has changed.
    pub fn update(&mut self, snapshot: &Snapshot) -> bool {
        let now = snapshot.taken_at_unix_ms() / 1000;
        let mut periods = StateByKey::default();
        for topic in snapshot.topics().filter(|topic| !topic.internal() && !topic.foreign()) {
            let known = self.periods.get(&topic.key()).copied();
            let period = match (known, topic.produce_rate().map(|rate| rate > 0.0)) {
                (None | Some([_, 1..=u64::MAX]), Some(true)) => Some([now, 0]),
                (Some([began, 0]), Some(false)) => Some([began, now]),
                _ => known.filter(|&[_, ended]| ended == 0 || now.saturating_sub(ended) < SECONDS_TO_REMEMBER),
            };
            periods.extend(period.map(|period| (topic.key(), period)));
        }
        std::mem::replace(&mut self.periods, periods) != self.periods
    }

    /// For how many seconds a topic that is silent now had been written to without a break.
    pub fn busy_time_before_silence(&self, topic: Topic) -> Option<u64> {
        let &[began, ended] = self.periods.get(&topic.key())?;
        (ended > 0).then(|| ended.saturating_sub(began))
    }
}
