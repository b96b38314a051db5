//! Learns how many offsets a second one consumer can read.

use serde::{Deserialize, Serialize};

use super::busy_members::{Measurement, ScalingClock};
use crate::model::{CauseKind, LagCause};

/// A measurement covers at most about this many rate windows for each member, so that it follows a change.
const WINDOWS_MEASURED: f32 = 2.0;
/// Consumers may have become faster since an older measurement, so it no longer keeps a smaller size from being tried.
const TRUSTED_SECONDS: f32 = 6.0 * 3600.0;

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(super) struct MeasuredThroughput {
    pub per_second: f32,
    measured_at_unix_ms: u64,
}

impl MeasuredThroughput {
    pub fn is_recent(self, clock: ScalingClock) -> bool {
        clock.seconds_since(self.measured_at_unix_ms) < TRUSTED_SECONDS
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Throughput {
    /// The result of the last time that members were busy without an incident.
    pub usual: Option<MeasuredThroughput>,
    /// What has been measured since the members last kept up.
    current: Measurement,
    /// `current` was measured during an incident. It is used while that lasts, and then discarded.
    is_of_an_incident: bool,
}

impl Throughput {
    pub fn new(usual: Option<MeasuredThroughput>) -> Self {
        Self { usual, ..Self::default() }
    }

    pub fn is_empty(&self) -> bool {
        self.usual.is_none() && self.current.seconds == 0.0
    }

    pub fn assumed(&self, clock: ScalingClock) -> Option<MeasuredThroughput> {
        let current = self.current.per_second();
        current
            .map(|per_second| MeasuredThroughput { per_second, measured_at_unix_ms: clock.now_unix_ms })
            .or(self.usual)
    }

    /// What a restart keeps. The consumer of a hot partition never stops being busy, so the current measurement counts.
    pub fn to_keep(self, clock: ScalingClock) -> Option<MeasuredThroughput> {
        if self.is_of_an_incident { self.usual } else { self.assumed(clock) }
    }

    /// Call this first in each cycle. A cause is found a minute or so after its trouble began, so it also decides about
    /// what was measured before.
    pub fn note_cause(&mut self, cause: Option<&LagCause>) {
        let kind = cause.filter(|cause| cause.ended_unix_ms.is_none() || cause.kind == CauseKind::SlowGroup);
        let kind = kind.map(|cause| cause.kind);
        let is_incident = match kind {
            // A group that is seen to be slow for the first time has shown its usual throughput.
            Some(CauseKind::SlowGroup) => self.usual.is_some(),
            Some(CauseKind::StuckPartition | CauseKind::StuckMember | CauseKind::OpenTransaction) => true,
            _ => measures_the_trouble(kind),
        };
        if measures_the_trouble(kind) || (self.is_of_an_incident && !is_incident) {
            self.current = Measurement::default();
        }
        self.is_of_an_incident = is_incident;
    }

    pub fn add(&mut self, measured: Measurement, cause: Option<&LagCause>, members: u32, clock: ScalingClock) {
        if measures_the_trouble(cause.and_then(LagCause::active_kind)) {
            return;
        }
        self.current.add(measured);
        self.scale_current(WINDOWS_MEASURED * clock.window_seconds * members.max(1) as f32 / self.current.seconds);
    }

    fn scale_current(&mut self, share: f32) {
        if share < 1.0 {
            self.current = Measurement { offsets: self.current.offsets * share, seconds: self.current.seconds * share };
        }
    }

    /// Call this for a cycle in which no member is busy.
    pub fn keep_current(&mut self, clock: ScalingClock) {
        *self = Self::new(self.to_keep(clock));
    }

    /// A member that keeps up shows the least that it can do.
    pub fn raise_to(&mut self, per_second: f32) {
        if let Some(usual) = &mut self.usual {
            usual.per_second = usual.per_second.max(per_second);
        }
        self.current.offsets = self.current.offsets.max(per_second * self.current.seconds);
    }
}

/// During these troubles, the rate of a busy member says nothing about what another consumer could do.
fn measures_the_trouble(kind: Option<CauseKind>) -> bool {
    matches!(kind, Some(CauseKind::SlowMember | CauseKind::Rebalancing | CauseKind::Broker))
}
