//! One place in the pipeline: the plugin there, its state, its backoff, and a new version that waits for its trial.

use std::sync::Arc;

use lagline_engine::Name;
use lagline_engine::alerts::Raised;
use lagline_engine::decisions::{Accepted, RowKeys};
use lagline_engine::snapshot::Snapshot;
use lagline_sandbox::{Abilities, BUNDLED, Context, Failure, Plugin, State, Turn};

use super::fallback::{Fallback, Memory, keys_for};
use super::{OnFailure, Spec};

const LONGEST_BACKOFF_MS: u64 = 5 * 60 * 1000;

pub(super) struct Slot {
    pub spec: Spec,
    pub state: State,
    pub candidate: Option<Plugin>,
    /// Of its last turn.
    pub failure: Option<Failure>,
    /// What took its place on the last snapshot that reached it. `None` while it works.
    pub fallback: Option<Fallback>,
    pub has_had_a_turn: bool,
    plugin: Plugin,
    backoff: Backoff,
    memory: Memory,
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
        Self {
            spec,
            state,
            candidate: None,
            failure: None,
            fallback: None,
            has_had_a_turn: false,
            plugin,
            backoff: Backoff::default(),
            memory: Memory::default(),
        }
    }

    /// Returns the plugin's conditions, or, if it is failing, what was done to `snapshot` in its place.
    pub async fn run(
        &mut self,
        snapshot: &mut Arc<Snapshot>,
        context: Context,
        reports: &mut Vec<Report>,
    ) -> Result<Vec<Raised>, Fallback> {
        let now = snapshot.taken_at_unix_ms;
        self.has_had_a_turn = true;
        // A failed turn has no effect, so the trial can be a real one, on just what the plugins before it left.
        if let Some(mut candidate) = self.candidate.take() {
            let keys = self.keys_to_remember(&candidate, snapshot);
            let turn = candidate.run(snapshot, &mut self.state, context.clone()).await;
            if let Ok(accepted) = self.report(turn, true, reports) {
                self.plugin = candidate;
                self.memory = Memory::default();
                return Ok(self.accept(keys, accepted));
            }
        }
        let sits_out = self.backoff.sits_out(now);
        if !sits_out {
            let keys = self.keys_to_remember(&self.plugin, snapshot);
            let turn = self.plugin.run(snapshot, &mut self.state, context.clone()).await;
            match self.report(turn, false, reports) {
                Ok(accepted) => return Ok(self.accept(keys, accepted)),
                Err(failure) => {
                    self.failure = Some(failure);
                    self.backoff = self.backoff.after_failure(now);
                }
            }
        }
        let fallback = match self.spec.on_failure {
            OnFailure::Keep => self.keep_last_decisions(snapshot, context, sits_out).await,
            OnFailure::Bypass => Fallback::Bypassed,
            OnFailure::Withhold => Fallback::Withheld,
        };
        self.fallback = Some(fallback);
        Err(fallback)
    }

    fn abilities_of(&self, plugin: &Plugin) -> Abilities {
        let bundled = BUNDLED.iter().find(|bundled| bundled.name == self.spec.argument.plugin);
        bundled.map_or(plugin.abilities(), |bundled| bundled.abilities)
    }

    /// They are taken before the turn, because an accepted answer changes the snapshot in place.
    fn keys_to_remember(&self, plugin: &Plugin, snapshot: &Snapshot) -> Option<RowKeys> {
        if self.spec.on_failure == OnFailure::Keep { keys_for(self.abilities_of(plugin), snapshot) } else { None }
    }

    fn accept(&mut self, keys: Option<RowKeys>, Accepted { raised, cuts, edits }: Accepted) -> Vec<Raised> {
        if let Some(keys) = keys {
            self.memory.remember(keys, cuts, edits);
        }
        self.failure = None;
        self.fallback = None;
        self.backoff = Backoff::default();
        raised
    }

    async fn keep_last_decisions(
        &mut self,
        snapshot: &mut Arc<Snapshot>,
        context: Context,
        sits_out: bool,
    ) -> Fallback {
        let abilities = self.abilities_of(&self.plugin);
        if !abilities.can_cut && !abilities.can_edit {
            return Fallback::ChangesNoRow;
        }
        let Some(failure) = &mut self.failure else { return Fallback::NothingToKeep };
        // It fails only after its cuts. That it hid nothing earlier says nothing about this snapshot.
        if sits_out && failure.known.has_no_cuts && !self.memory.has_ever_cut() {
            let with_edits = failure.known.has_no_edits && !self.memory.has_ever_changed_rows();
            failure.known = self.plugin.ask_about_rows(snapshot, &self.state, context, with_edits).await;
        }
        if failure.known.changes_no_row() && !self.memory.has_ever_changed_rows() {
            return Fallback::ChangesNoRow;
        }
        self.memory.apply(snapshot, abilities, failure.known, &self.spec.constant_labels)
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
