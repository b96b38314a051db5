//! The timeline of the last week: each group's changes of status and cause, its alerts and its rebalances.
//!
//! The trends file stores these types by the order of their fields and the names of their variants.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use lagline_engine::Name;
use lagline_engine::alerts::Event;
use lagline_engine::model::{CauseKind, Group, LagCause, Snapshot, Status};
use serde::{Deserialize, Serialize};

const KEPT_MS: u64 = 7 * 86_400_000;
/// Past these limits, the oldest incidents go first.
const MAX_INCIDENTS: usize = 50_000;
const MAX_INCIDENTS_OF_A_GROUP: usize = 500;
/// Rebalances are one incident as long as they are no further apart than this.
const REBALANCE_PAUSE_MS: u64 = 300_000;
/// Old incidents are dropped only this often, because that visits every timeline.
const PRUNE_INTERVAL_MS: u64 = 3_600_000;

/// Cloning it is cheap, since the clones share each group's timeline.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Incidents {
    cluster_id: Option<Name>,
    /// The keys are the groups' names in Kafka. `None` has the alerts that are about no group.
    timelines: BTreeMap<Option<Name>, Arc<Timeline>>,
    count: usize,
    pruned_at_unix_ms: u64,
}

#[derive(Clone, Default, Serialize, Deserialize)]
struct Timeline {
    /// Oldest first.
    incidents: VecDeque<Incident>,
    /// The last status other than `unknown`, or `None` for `ok`.
    status: Option<Name>,
    /// The kind of the last cause, and whether its trouble had ended.
    cause: Option<(CauseKind, bool)>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Incident {
    pub at_unix_ms: u64,
    pub change: Change,
}

#[derive(Clone, Serialize, Deserialize)]
pub enum Change {
    Status(Name),
    /// A cause was found, or its trouble ended.
    Cause(Arc<LagCause>),
    CaughtUp,
    /// `topic` is the name in Kafka of the topic that the alert is about, if there is one.
    Alert {
        name: Name,
        topic: Option<Name>,
        is_resolved: bool,
    },
    Rebalances {
        count: u32,
        last_unix_ms: u64,
    },
}

impl Incidents {
    /// Adds what has changed in a snapshot. The incidents are copied only if something has.
    pub fn add_snapshot(incidents: &mut Arc<Self>, snapshot: &Snapshot, previous: Option<&Snapshot>) {
        let now = snapshot.taken_at_unix_ms;
        if snapshot.cluster_id != incidents.cluster_id {
            *incidents = Arc::new(Self { cluster_id: snapshot.cluster_id.clone(), ..Self::default() });
        }
        let mut earlier_groups = previous.map_or(&[][..], |previous| &previous.groups).iter().peekable();
        for group in &snapshot.groups {
            while earlier_groups.next_if(|earlier| earlier.kafka_name < group.kafka_name).is_some() {}
            let earlier = earlier_groups.next_if(|earlier| earlier.kafka_name == group.kafka_name);
            let new_rebalances = group
                .rebalances
                .zip(earlier.and_then(|earlier| earlier.rebalances))
                .map_or(0, |(count, before)| count.saturating_sub(before));
            let is_unchanged = earlier.is_some_and(|earlier| {
                earlier.trend.status == group.trend.status && cause_state(earlier) == cause_state(group)
            });
            if !is_unchanged || new_rebalances > 0 {
                Self::add_group(incidents, group, new_rebalances, now);
            }
        }
        if incidents.count > MAX_INCIDENTS || now.abs_diff(incidents.pruned_at_unix_ms) >= PRUNE_INTERVAL_MS {
            Arc::make_mut(incidents).prune(snapshot);
        }
    }

    fn add_group(incidents: &mut Arc<Self>, group: &Group, new_rebalances: u32, now: u64) {
        let key = Some(group.kafka_name.clone());
        let known = incidents.timelines.get(&key);
        let status = group.trend.status;
        // An unknown status says nothing new about the group, and an outage would give it to all groups at once.
        let is_new_status = status != Status::Unknown
            && status.as_str() != known.and_then(|timeline| timeline.status.as_deref()).unwrap_or(Status::Ok.as_str());
        let is_new_cause = cause_state(group) != known.and_then(|timeline| timeline.cause);
        if !is_new_status && !is_new_cause && new_rebalances == 0 {
            return;
        }
        Arc::make_mut(incidents).change(key, |timeline| {
            if new_rebalances > 0 {
                timeline.add_rebalances(new_rebalances, now);
            }
            if is_new_cause {
                timeline.cause = cause_state(group);
                timeline.push(now, group.cause.clone().map_or(Change::CaughtUp, Change::Cause));
            }
            if is_new_status {
                timeline.status = (status != Status::Ok).then(|| status.as_str().into());
                timeline.push(now, Change::Status(status.as_str().into()));
            }
        });
    }

    pub fn add_alerts(incidents: &mut Arc<Self>, events: &[Event]) {
        for Event { alert, resolved_at_unix_ms } in events {
            let subject = &alert.identity.subject;
            let at_unix_ms = resolved_at_unix_ms.or(alert.fired_at_unix_ms).unwrap_or(alert.raised_at_unix_ms);
            let name = alert.identity.name.clone();
            let change =
                Change::Alert { name, topic: subject.topic().cloned(), is_resolved: resolved_at_unix_ms.is_some() };
            Arc::make_mut(incidents).change(subject.group().cloned(), |timeline| timeline.push(at_unix_ms, change));
        }
    }

    fn change(&mut self, key: Option<Name>, change: impl FnOnce(&mut Timeline)) {
        let timeline = Arc::make_mut(self.timelines.entry(key).or_default());
        self.count = self.count.saturating_sub(timeline.incidents.len());
        change(timeline);
        self.count += timeline.incidents.len();
    }

    /// Drops the incidents that are too old, and then the oldest until a tenth of the room is free.
    fn prune(&mut self, snapshot: &Snapshot) {
        self.pruned_at_unix_ms = snapshot.taken_at_unix_ms;
        let mut oldest_kept = snapshot.taken_at_unix_ms.saturating_sub(KEPT_MS);
        let mut times = Vec::from_iter(
            self.timelines.values().flat_map(|timeline| &timeline.incidents).map(|incident| incident.at_unix_ms),
        );
        if times.len() > MAX_INCIDENTS {
            let dropped = times.len() - MAX_INCIDENTS * 9 / 10;
            oldest_kept = oldest_kept.max(times.select_nth_unstable(dropped).1.saturating_add(1));
        }
        self.timelines.retain(|name, timeline| {
            if timeline.incidents.iter().any(|incident| incident.at_unix_ms < oldest_kept) {
                Arc::make_mut(timeline).incidents.retain(|incident| incident.at_unix_ms >= oldest_kept);
            }
            // A group that is still in trouble keeps its timeline, so that the trouble is not noted again.
            let is_in_trouble = timeline.status.is_some() || timeline.cause.is_some();
            !timeline.incidents.is_empty()
                || (is_in_trouble && name.as_ref().is_some_and(|name| snapshot.find_group(name).is_some()))
        });
        self.count = self.timelines.values().map(|timeline| timeline.incidents.len()).sum();
    }

    /// The incidents of a group, or those of no group, oldest first.
    pub fn of(&self, kafka_name: Option<&Name>) -> impl Iterator<Item = &Incident> {
        self.timelines.get(&kafka_name.cloned()).into_iter().flat_map(|timeline| &timeline.incidents)
    }
}

fn cause_state(group: &Group) -> Option<(CauseKind, bool)> {
    group.cause.as_ref().map(|cause| (cause.kind, cause.ended_unix_ms.is_some()))
}

impl Timeline {
    fn push(&mut self, at_unix_ms: u64, change: Change) {
        if self.incidents.len() >= MAX_INCIDENTS_OF_A_GROUP {
            self.incidents.pop_front();
        }
        self.incidents.reserve_exact(1);
        self.incidents.push_back(Incident { at_unix_ms, change });
    }

    fn add_rebalances(&mut self, new_rebalances: u32, now: u64) {
        for incident in self.incidents.iter_mut().rev() {
            if let Change::Rebalances { count, last_unix_ms } = &mut incident.change {
                if now.saturating_sub(*last_unix_ms) > REBALANCE_PAUSE_MS {
                    break;
                }
                *count = count.saturating_add(new_rebalances);
                *last_unix_ms = now;
                return;
            }
        }
        self.push(now, Change::Rebalances { count: new_rebalances, last_unix_ms: now });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    struct Scenario {
        incidents: Arc<Incidents>,
        snapshot: Snapshot,
    }

    impl Scenario {
        fn new(groups: usize) -> Self {
            let snapshot = lagline_engine::sim::snapshot(|world| {
                world.topic("t", &[10]);
                for group in 0..groups {
                    world.commit(&format!("g{group}"), "t", 0, 10).member(&format!("g{group}"), "a", "t", &[0]);
                }
            });
            Self { incidents: Arc::default(), snapshot }
        }

        fn after(&mut self, seconds: u64, change: impl Fn(&mut Group)) {
            let previous = self.snapshot.clone();
            self.snapshot.taken_at_unix_ms += 1000 * seconds;
            self.snapshot.groups.iter_mut().for_each(change);
            Incidents::add_snapshot(&mut self.incidents, &self.snapshot, Some(&previous));
        }

        fn timeline(&self) -> Vec<String> {
            let describe = |incident: &Incident| match &incident.change {
                Change::Status(status) => status.to_string(),
                Change::Cause(cause) => cause.kind.as_str().to_owned(),
                Change::CaughtUp => "caught up".to_owned(),
                Change::Alert { name, .. } => name.to_string(),
                Change::Rebalances { count, .. } => format!("{count} rebalances"),
            };
            self.incidents.of(Some(&"g0".into())).map(describe).collect()
        }
    }

    #[test]
    fn a_timeline_has_each_change_once_and_for_a_week() {
        let mut scenario = Scenario::new(1);
        scenario.after(10, |group| group.rebalances = Some(2));
        scenario.after(10, |group| group.cause = Some(Arc::new(LagCause::new(CauseKind::Rebalancing, 0))));
        scenario.after(10, |group| group.rebalances = Some(5));
        for status in [Status::Stalled, Status::Unknown, Status::Stalled, Status::Ok] {
            scenario.after(10, |group| group.trend.status = status);
        }
        scenario.after(10, |group| group.cause = None);
        scenario.after(86_400, |group| group.rebalances = Some(7));
        assert_eq!(scenario.timeline(), ["5 rebalances", "rebalancing", "stalled", "ok", "caught up", "2 rebalances"]);
        scenario.after(6 * 86_400 + 1, |_| {});
        assert_eq!(scenario.timeline(), ["2 rebalances"]);
    }

    #[test]
    fn flapping_groups_stay_within_the_limits() {
        for (groups, cycles, most) in [(1, 600, MAX_INCIDENTS_OF_A_GROUP), (1_000, 60, MAX_INCIDENTS)] {
            let mut scenario = Scenario::new(groups);
            for cycle in 0..cycles {
                scenario.after(1, |group| group.trend.status = [Status::Stalled, Status::Ok][cycle % 2]);
            }
            assert!((most * 8 / 10..=most).contains(&scenario.incidents.count));
            assert_eq!(scenario.timeline().last().unwrap(), "ok");
        }
    }
}
