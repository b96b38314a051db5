//! One stage of the pipeline: a plugin with its state, its backoff, and a new version that waits for its trial.

use std::sync::Arc;

use lagline_config::{OnFailure, PluginSpec};
use lagline_engine::Name;
use lagline_engine::alerts::RaisedAlert;
use lagline_engine::decisions::{Accepted, RowKeys};
use lagline_engine::model::{Backoff, Snapshot};
use lagline_sandbox::{Abilities, BUNDLED, Context, Failure, Invocation, Plugin, State};

use super::fallback::{DecisionMemory, Fallback, keys_for};

/// A failing plugin is invoked again after this long at the latest, however many snapshots it has left to skip.
const LONGEST_PAUSE_MS: u64 = 5 * 60 * 1000;

pub(super) struct Stage {
    pub spec: PluginSpec,
    pub state: State,
    pub candidate: Option<Plugin>,
    /// Why the plugin's last invocation failed, if it did.
    pub failure: Option<Failure>,
    /// What was done in the plugin's place on the last snapshot that reached this stage. `None` while the plugin works.
    pub fallback: Option<Fallback>,
    pub was_invoked: bool,
    plugin: Plugin,
    pause: Pause,
    memory: DecisionMemory,
}

/// One invocation of one plugin.
pub struct InvocationReport {
    pub plugin: Name,
    /// Whether this was the first invocation of a new version, which replaces the old one unless it fails.
    pub is_trial: bool,
    pub invocation: Invocation<Result<(), Failure>>,
}

/// A plugin that keeps failing skips 0, 1, 3, 7 and more snapshots, so that its timeouts do not slow every cycle.
#[derive(Default)]
struct Pause {
    backoff: Backoff,
    snapshots_left: u32,
    failed_at_unix_ms: u64,
}

impl Pause {
    fn skips_snapshot(&mut self, now_unix_ms: u64) -> bool {
        let skips = self.snapshots_left > 0 && now_unix_ms.abs_diff(self.failed_at_unix_ms) < LONGEST_PAUSE_MS;
        self.snapshots_left = self.snapshots_left.saturating_sub(1);
        skips
    }

    fn record_failure(&mut self, now_unix_ms: u64) {
        self.snapshots_left = self.backoff.record_failure(Backoff::MAX_DOUBLINGS) - 1;
        self.failed_at_unix_ms = now_unix_ms;
    }
}

impl Stage {
    pub fn new(spec: PluginSpec, plugin: Plugin, state: State) -> Self {
        Self {
            spec,
            state,
            candidate: None,
            failure: None,
            fallback: None,
            was_invoked: false,
            plugin,
            pause: Pause::default(),
            memory: DecisionMemory::default(),
        }
    }

    pub fn forget_state(&mut self) {
        self.state = State::default();
        self.plugin.stop();
    }

    /// Returns the plugin's alert conditions or, if the plugin is failing, what was done to `snapshot` in its place.
    pub async fn run(
        &mut self,
        snapshot: &mut Arc<Snapshot>,
        context: Context,
        reports: &mut Vec<InvocationReport>,
    ) -> Result<Vec<RaisedAlert>, Fallback> {
        let now_unix_ms = snapshot.taken_at_unix_ms;
        self.was_invoked = true;
        // A failed invocation has no effect, so the trial can run on the real snapshot, as the earlier plugins left it.
        if let Some(mut candidate) = self.candidate.take() {
            let keys = self.keys_to_remember(&candidate, snapshot);
            let invocation = candidate.run(snapshot, &mut self.state, context.clone()).await;
            if let Ok(accepted) = self.report(invocation, true, reports) {
                self.plugin = candidate;
                self.memory = DecisionMemory::default();
                return Ok(self.accept(keys, accepted));
            }
        }
        let is_skipped = self.pause.skips_snapshot(now_unix_ms);
        if !is_skipped {
            let keys = self.keys_to_remember(&self.plugin, snapshot);
            let invocation = self.plugin.run(snapshot, &mut self.state, context.clone()).await;
            match self.report(invocation, false, reports) {
                Ok(accepted) => return Ok(self.accept(keys, accepted)),
                Err(failure) => {
                    self.failure = Some(failure);
                    self.pause.record_failure(now_unix_ms);
                }
            }
        }
        let fallback = match self.spec.on_failure {
            OnFailure::Keep => self.keep_last_decisions(snapshot, context, is_skipped).await,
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

    /// The keys are taken before the invocation, because accepted decisions change the snapshot in place.
    fn keys_to_remember(&self, plugin: &Plugin, snapshot: &Snapshot) -> Option<RowKeys> {
        if self.spec.on_failure == OnFailure::Keep { keys_for(self.abilities_of(plugin), snapshot) } else { None }
    }

    fn accept(&mut self, keys: Option<RowKeys>, Accepted { raised, cuts, edits }: Accepted) -> Vec<RaisedAlert> {
        if let Some(keys) = keys {
            self.memory.remember(keys, cuts, edits);
        }
        self.failure = None;
        self.fallback = None;
        self.pause = Pause::default();
        raised
    }

    async fn keep_last_decisions(
        &mut self,
        snapshot: &mut Arc<Snapshot>,
        context: Context,
        is_skipped: bool,
    ) -> Fallback {
        let abilities = self.abilities_of(&self.plugin);
        if !abilities.can_cut && !abilities.can_edit {
            return Fallback::ChangesNoRow;
        }
        let Some(failure) = &mut self.failure else { return Fallback::NothingToKeep };
        // This plugin fails only after it has returned its cuts. It hid nothing earlier, but may hide something now.
        if is_skipped && failure.known.has_no_cuts && !self.memory.has_ever_cut() {
            let with_edits = failure.known.has_no_edits && !self.memory.has_ever_changed_rows();
            failure.known = self.plugin.dry_run_row_decisions(snapshot, &self.state, context, with_edits).await;
        }
        if failure.known.changes_no_row() && !self.memory.has_ever_changed_rows() {
            return Fallback::ChangesNoRow;
        }
        self.memory.apply(snapshot, abilities, failure.known, &self.spec.constant_labels)
    }

    /// Adds the invocation to `reports`, and returns its outcome.
    fn report<T>(
        &self,
        invocation: Invocation<Result<T, Failure>>,
        is_trial: bool,
        reports: &mut Vec<InvocationReport>,
    ) -> Result<T, Failure> {
        let Invocation { outcome, log, time, memory } = invocation;
        let invocation = Invocation { outcome: outcome.as_ref().map(drop).map_err(Failure::clone), log, time, memory };
        reports.push(InvocationReport { plugin: self.spec.name.clone(), is_trial, invocation });
        outcome
    }
}

#[test]
fn the_pause_doubles_up_to_five_minutes() {
    let mut pause = Pause::default();
    let mut invoked_on = Vec::new();
    for snapshot in 0..140 {
        if !pause.skips_snapshot(snapshot * 10_000) {
            pause.record_failure(snapshot * 10_000);
            invoked_on.push(snapshot);
        }
    }
    assert_eq!(invoked_on, [0, 1, 3, 7, 15, 31, 61, 91, 121]);
}
