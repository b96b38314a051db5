//! Follows a group's consumers from cycle to cycle: how many there are, whether they keep up, and which size has failed.

use serde::{Deserialize, Serialize};

use super::busy_members::{Activity, MemberWork, Runs, ScalingClock};
use super::throughput::{MeasuredThroughput, Throughput};
use crate::model::{CauseKind, LagCause, Measure, Name};

/// A group that falls behind within this many rate windows of shrinking has become too small.
const WINDOWS_ON_TRIAL: f32 = 15.0;
const FAILURE_KEPT_SECONDS: f32 = 24.0 * 3600.0;

/// What one cycle saw of the consumers, on all the group's topics or on one.
#[derive(Clone, Copy, Default)]
pub(super) struct Observation<'a> {
    pub members: Option<u32>,
    /// The size to assume if the group is not steady. It is set only in the group's first cycle.
    pub first_size: Option<u32>,
    /// When the group last rebalanced, or when lagline began to watch it.
    pub changed_at_unix_ms: u64,
    /// All positions were read, and the group is not rebalancing.
    pub is_steady: bool,
    pub cause: Option<&'a LagCause>,
    pub input: Option<f32>,
    /// The highest rate that a member keeps up with.
    pub rate_kept_up: Option<f32>,
    /// The members' ids and their work. Both are empty while the group keeps pace.
    pub ids: &'a [&'a Name],
    pub work: &'a [MemberWork],
    /// `work` then has one entry for all members together.
    pub is_share_group: bool,
}

/// A size that the group shrank to, and then fell behind at.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(super) struct FailedSize {
    pub members: u32,
    /// The size before it shrank.
    pub shrank_from: u32,
    /// The offsets a second that were produced then.
    pub input: f32,
    at_unix_ms: u64,
}

#[derive(Clone, Copy, Debug)]
struct Trial {
    shrank_from: u32,
    at_unix_ms: u64,
}

#[derive(Clone, Debug, Default)]
pub(super) struct ConsumerWatch {
    /// The number of members when the group was last steady.
    pub members: u32,
    /// When a member was last busy.
    pub busy_at_unix_ms: u64,
    /// Most groups have never been behind, and have none.
    findings: Option<Box<Findings>>,
}

#[derive(Clone, Debug, Default)]
struct Findings {
    runs: Runs,
    throughput: Throughput,
    trial: Option<Trial>,
    failed: Option<FailedSize>,
}

impl ConsumerWatch {
    pub fn restored(throughput: Option<MeasuredThroughput>, failed: Option<FailedSize>) -> Self {
        let findings = Findings { throughput: Throughput::new(throughput), failed, ..Findings::default() };
        Self { findings: Some(Box::new(findings)), ..Self::default() }
    }

    pub fn activity(&self) -> Activity {
        self.findings.as_ref().map_or(Activity::KeepsUp, |findings| findings.runs.activity())
    }

    pub fn is_busy(&self, member: u16) -> bool {
        self.findings.as_ref().is_some_and(|findings| findings.runs.contains(member))
    }

    pub fn throughput(&self) -> Throughput {
        self.findings.as_ref().map(|findings| findings.throughput).unwrap_or_default()
    }

    pub fn failed(&self) -> Option<FailedSize> {
        self.findings.as_ref()?.failed
    }

    pub fn updated(&self, seen: &Observation, clock: ScalingClock) -> Self {
        let members = seen.members.filter(|_| seen.is_steady).or(seen.first_size).unwrap_or(self.members);
        // A group that was behind before it shrank is not behind because of its size.
        let has_shrunk = (1..self.members).contains(&members) && clock.windows_since(self.busy_at_unix_ms) >= 1.0;
        let mut watch = Self { members, ..self.clone() };
        if watch.findings.is_none() && !has_shrunk && !seen.work.iter().any(|work| work.is_busy) {
            return watch;
        }

        let findings = watch.findings.get_or_insert_default();
        if has_shrunk {
            // Pods that were stopped together may leave in different cycles.
            let earlier = findings.trial.filter(|trial| clock.windows_since(trial.at_unix_ms) < 0.5);
            let shrank_from = earlier.map_or(self.members, |trial| trial.shrank_from);
            findings.trial = Some(Trial { shrank_from, at_unix_ms: clock.now_unix_ms });
        }
        findings.follow_members(seen, members, clock);
        findings.judge_trial(seen, members, clock);
        if findings.runs.activity() > Activity::KeepsUp {
            watch.busy_at_unix_ms = clock.now_unix_ms;
        } else if findings.throughput.is_empty() && findings.trial.is_none() && findings.failed.is_none() {
            watch.findings = None;
        }
        watch
    }
}

impl Findings {
    fn follow_members(&mut self, seen: &Observation, members: u32, clock: ScalingClock) {
        self.throughput.note_cause(seen.cause);
        // A member that hangs would otherwise count as busy until its run ends.
        let has_stopped = |cause: &LagCause| {
            matches!(cause.active_kind(), Some(CauseKind::StuckMember | CauseKind::SlowGroup))
                && cause.measured(Measure::StalledSeconds).is_some()
        };
        if seen.cause.is_some_and(has_stopped) {
            self.runs.end_silent_ones(clock);
        }
        if seen.changed_at_unix_ms == clock.now_unix_ms || !seen.is_steady {
            self.runs = Runs::default();
        }
        if !seen.is_steady {
            return;
        }
        let mut measured = self.runs.follow(seen.ids.iter().copied().zip(seen.work), clock);
        if seen.is_share_group {
            measured.seconds *= members as f32;
        }
        self.throughput.add(measured, seen.cause, members, clock);

        // Until a whole window has passed, the rates are partly those of other owners.
        if clock.windows_since(seen.changed_at_unix_ms) >= 1.0 {
            self.throughput.raise_to(seen.rate_kept_up.unwrap_or(0.0));
            if self.runs.activity() == Activity::KeepsUp {
                self.throughput.keep_current(clock);
            }
        }
    }

    fn judge_trial(&mut self, seen: &Observation, members: u32, clock: ScalingClock) {
        self.failed.take_if(|failed| clock.seconds_since(failed.at_unix_ms) > FAILURE_KEPT_SECONDS);
        self.trial
            .take_if(|trial| members >= trial.shrank_from || clock.windows_since(trial.at_unix_ms) > WINDOWS_ON_TRIAL);
        if self.runs.activity() == Activity::LosingGround
            && let (Some(Trial { shrank_from, .. }), Some(input)) = (self.trial.take(), seen.input)
            && input > 0.0
        {
            self.failed = Some(FailedSize { members, shrank_from, input, at_unix_ms: clock.now_unix_ms });
        }
    }
}
