//! One place in the pipeline: the plugin there, its state, its backoff, and a new version that waits for its trial.

use std::sync::Arc;

use lagline_engine::Name;
use lagline_engine::alerts::Raised;
use lagline_engine::snapshot::Snapshot;
use lagline_sandbox::{Context, Failure, Plugin, State, Turn};

use super::Spec;

const LONGEST_BACKOFF_MS: u64 = 5 * 60 * 1000;

pub(super) struct Slot {
    pub spec: Spec,
    pub state: State,
    pub candidate: Option<Plugin>,
    /// Of its last turn.
    pub failure: Option<Failure>,
    pub has_had_a_turn: bool,
    plugin: Plugin,
    backoff: Backoff,
}

/// One turn of one plugin.
pub struct Report {
    pub plugin: Name,
    /// It was the first of a new version, which has replaced the old one unless it failed.
    pub is_trial: bool,
    pub turn: Turn<Result<(), Failure>>,
}

/// A plugin that keeps failing sits out 0, 1, 3, 7 and more snapshots, so that its timeouts do not slow every cycle.
#[derive(Default)]
struct Backoff {
    failures: u32,
    snapshots_left: u32,
    failed_at_unix_ms: u64,
}

impl Backoff {
    fn sits_out(&mut self, now_unix_ms: u64) -> bool {
        let sits_out = self.snapshots_left > 0 && now_unix_ms.abs_diff(self.failed_at_unix_ms) < LONGEST_BACKOFF_MS;
        self.snapshots_left = self.snapshots_left.saturating_sub(1);
        sits_out
    }

    fn after_failure(&self, now_unix_ms: u64) -> Self {
        let snapshots_left = 2u32.saturating_pow(self.failures) - 1;
        Self { failures: self.failures.saturating_add(1), snapshots_left, failed_at_unix_ms: now_unix_ms }
    }
}

impl Slot {
    pub fn new(spec: Spec, plugin: Plugin, state: State) -> Self {
        Self { spec, state, candidate: None, failure: None, has_had_a_turn: false, plugin, backoff: Backoff::default() }
    }

    /// `None` if the plugin is failing, and `snapshot` is then as it was.
    pub async fn run(
        &mut self,
        snapshot: &mut Arc<Snapshot>,
        context: Context,
        reports: &mut Vec<Report>,
    ) -> Option<Vec<Raised>> {
        let now = snapshot.taken_at_unix_ms;
        self.has_had_a_turn = true;
        // A failed turn has no effect, so the trial can be a real one, on just what the plugins before it left.
        if let Some(mut candidate) = self.candidate.take() {
            let turn = candidate.run(snapshot, &mut self.state, context.clone()).await;
            if let Ok(raised) = self.report(turn, true, reports) {
                (self.plugin, self.failure, self.backoff) = (candidate, None, Backoff::default());
                return Some(raised);
            }
        }
        if self.backoff.sits_out(now) {
            return None;
        }
        let turn = self.plugin.run(snapshot, &mut self.state, context).await;
        let outcome = self.report(turn, false, reports);
        self.backoff = if outcome.is_ok() { Backoff::default() } else { self.backoff.after_failure(now) };
        self.failure = outcome.as_ref().err().cloned();
        outcome.ok()
    }

    fn report<T>(
        &self,
        turn: Turn<Result<T, Failure>>,
        is_trial: bool,
        reports: &mut Vec<Report>,
    ) -> Result<T, Failure> {
        let Turn { outcome, log, time, memory } = turn;
        let turn = Turn { outcome: outcome.as_ref().map(drop).map_err(Failure::clone), log, time, memory };
        reports.push(Report { plugin: self.spec.name.clone(), is_trial, turn });
        outcome
    }
}

#[test]
fn the_backoff_doubles_up_to_five_minutes() {
    let mut backoff = Backoff::default();
    let tries = (0..140u64).filter(|snapshot| {
        let is_tried = !backoff.sits_out(snapshot * 10_000);
        if is_tried {
            backoff = backoff.after_failure(snapshot * 10_000);
        }
        is_tried
    });
    assert_eq!(tries.collect::<Vec<_>>(), [0, 1, 3, 7, 15, 31, 61, 91, 121]);
}
