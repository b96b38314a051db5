//! Decides when a group's size is held because its members are changing.

use std::sync::Arc;

use super::busy_members::Activity;
use super::scaling_snapshot::{GroupLoad, HeldSituations, Hold, ScalingSnapshot};
use crate::model::{CauseKind, Group, LagCause};

/// A hold outlasts the last rebalance by this many rate windows, since pods that start together join one by one.
const WINDOWS_HELD: f32 = 0.3;
/// A large group may never be without rebalances. If it is behind for another reason, its hold ends after this many windows.
const MOST_WINDOWS_HELD: f32 = 3.0;
/// A group that spends this share of a hold rebalancing is in a storm, even before that is known as its cause.
const SHARE_OF_A_STORM: f32 = 0.25;

impl ScalingSnapshot {
    /// `load` is the group in this snapshot, and `earlier` the same group in `earlier_scaling`.
    pub(super) fn hold(
        &self,
        group: &Group,
        load: &GroupLoad,
        earlier_scaling: &Self,
        earlier: &GroupLoad,
    ) -> Option<Hold> {
        let clock = self.clock;
        earlier.changed_at_unix_ms?;
        let changed_at = load.changed_at_unix_ms?;
        let is_storm = group.cause.as_deref().and_then(LagCause::active_kind) == Some(CauseKind::Rebalancing);
        let must_hold = is_storm || group.is_rebalancing() || group.member_count.is_none();
        let rebalancing_seconds = group.rebalancing_seconds.unwrap_or(0.0);
        let Some(hold) = &earlier.hold else {
            return (must_hold || changed_at == clock.now_unix_ms).then(|| Hold {
                began_unix_ms: clock.now_unix_ms,
                rebalancing_seconds_before: rebalancing_seconds,
                has_grown: load.members > earlier.members,
                situations: Arc::new(earlier_scaling.situations_to_hold(earlier)),
            });
        };
        let share_rebalancing =
            (rebalancing_seconds - hold.rebalancing_seconds_before) as f32 / clock.seconds_since(hold.began_unix_ms);
        let may_go_on = clock.windows_since(hold.began_unix_ms) < MOST_WINDOWS_HELD
            || load.watch.activity() == Activity::KeepsUp
            || share_rebalancing >= SHARE_OF_A_STORM
            || group.cause.as_ref().is_some_and(|cause| cause.kind == CauseKind::Rebalancing);
        let is_settling = may_go_on && clock.windows_since(changed_at) < WINDOWS_HELD;
        // All pods of a group that has work are being replaced, or have failed.
        let awaits_members = load.members == Some(0) && hold.situations.had_work && self.has_work(load);
        (must_hold || is_settling || awaits_members)
            .then(|| Hold { has_grown: hold.has_grown || load.members > earlier.members, ..hold.clone() })
    }

    fn situations_to_hold(&self, group: &GroupLoad) -> HeldSituations {
        let loads = Some(self.loads_of(group)).filter(|loads| loads.len() > 1).unwrap_or_default();
        let by_topic =
            loads.iter().map(|load| (self.topic_of(load).name.clone(), self.situation_on_topic(group, load)));
        HeldSituations {
            whole_group: self.situation_of_group(group),
            had_work: self.has_work(group),
            by_topic: by_topic.collect(),
        }
    }
}
