//! One stage of the pipeline: a plugin with its state, its backoff, and a new version that waits for its trial.

use std::sync::{Arc, Mutex, PoisonError};

use lagline_config::{OnFailure, PluginSpec};
use lagline_engine::Name;
use lagline_engine::alerts::RaisedAlert;
use lagline_engine::collect::ExternalGroups;
use lagline_engine::decisions::{Accepted, CounterTotals, RowKeys};
use lagline_engine::lateness::LatenessHistory;
use lagline_engine::model::{Input, Snapshot};
use lagline_sandbox::{Abilities, BUNDLED, Context, Failure, FailureKind, Invocation, Plugin, State};

use super::fallback::{DecisionMemory, Fallback, keys_for};
use super::pause::Pause;
use super::source_outcome::SourceMemory;

const SOURCE_OF_SEVERAL_CLUSTERS: &str = "the plugin's inputs are granted to every cluster, but offsets belong to one: \
    move the plugin and its plugin.input under the cluster that the consumer reads from";

pub(super) struct Stage {
    pub spec: PluginSpec,
    pub state: State,
    pub candidate: Option<Plugin>,
    /// Why the plugin's last invocation failed, if it did.
    pub failure: Option<Failure>,
    /// What was done in the plugin's place on the last snapshot that reached this stage. `None` while the plugin works.
    pub fallback: Option<Fallback>,
    pub was_invoked: bool,
    pub source: SourceMemory,
    /// The inputs of the last snapshot that reached this stage.
    pub inputs: Vec<Input>,
    plugin: Plugin,
    pause: Pause,
    memory: DecisionMemory,
    counters: CounterTotals,
    lateness: Arc<Mutex<LatenessHistory>>,
}

/// One invocation of one plugin.
pub struct InvocationReport {
    pub plugin: Name,
    /// Whether this was the first invocation of a new version, which replaces the old one unless it fails.
    pub is_trial: bool,
    pub invocation: Invocation<Result<(), Failure>>,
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
            source: SourceMemory::default(),
            inputs: Vec::new(),
            counters: CounterTotals::default(),
            lateness: Arc::default(),
        }
    }

    pub fn forget_state(&mut self) {
        self.state = State::default();
        self.plugin.stop();
    }

    /// Adds the plugin's own groups to `all`. Only a plugin that has an input can have any.
    pub async fn read_source(
        &mut self,
        inputs: &[Input],
        now_unix_ms: u64,
        all: &mut ExternalGroups,
        reports: &mut Vec<InvocationReport>,
    ) {
        let context = Context { inputs: self.own_inputs(inputs), ..Context::default() };
        if context.inputs.is_empty() {
            return;
        }
        let is_fresh = context.inputs.iter().all(|input| !input.is_stale);
        // A new version whose source fails does not replace one whose source works.
        if let Some(mut candidate) = self.candidate.take_if(|_| self.source.failure.is_none()) {
            let invocation = candidate.external_groups(&mut self.state.clone(), context.clone()).await;
            candidate.stop();
            match invocation.outcome {
                Ok(_) => self.candidate = Some(candidate),
                Err(_) => _ = self.report(invocation, true, reports),
            }
        }
        if !self.plugin.exports_source() {
            self.source = SourceMemory::default();
            return;
        }
        let mut outcome = None;
        if !self.source.skips_cycle(now_unix_ms) {
            let mut invocation = self.plugin.external_groups(&mut self.state, context).await;
            if self.spec.shares_inputs && invocation.outcome.as_ref().is_ok_and(|groups| !groups.is_empty()) {
                invocation.outcome = Err(Failure::new(FailureKind::Error, SOURCE_OF_SEVERAL_CLUSTERS));
            }
            outcome = Some(self.report(invocation, false, reports));
        }
        self.source.add_to(all, outcome, is_fresh, now_unix_ms);
    }

    fn own_inputs(&self, inputs: &[Input]) -> Vec<Input> {
        inputs.iter().filter(|input| input.plugin == self.spec.name).cloned().collect()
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
        self.inputs = self.own_inputs(&snapshot.inputs);
        self.lateness.lock().unwrap_or_else(PoisonError::into_inner).forget_unused(now_unix_ms);
        let context = Context { inputs: self.inputs.clone(), lateness: self.lateness.clone(), ..context };
        let earlier_gauges = snapshot.gauges.len();
        // A failed invocation has no effect, so the trial can run on the real snapshot, as the earlier plugins left it.
        if let Some(mut candidate) = self.candidate.take() {
            let keys = self.keys_to_remember(&candidate, snapshot);
            let invocation = candidate.run(snapshot, &mut self.state, context.clone()).await;
            if let Ok(accepted) = self.report(invocation, true, reports) {
                self.plugin = candidate;
                self.memory = DecisionMemory::default();
                self.add_up_counters(snapshot, earlier_gauges);
                return Ok(self.accept(keys, accepted));
            }
        }
        let is_skipped = self.pause.skips_snapshot(now_unix_ms);
        if !is_skipped {
            let keys = self.keys_to_remember(&self.plugin, snapshot);
            let invocation = self.plugin.run(snapshot, &mut self.state, context.clone()).await;
            match self.report(invocation, false, reports) {
                Ok(accepted) => {
                    self.add_up_counters(snapshot, earlier_gauges);
                    return Ok(self.accept(keys, accepted));
                }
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

    fn add_up_counters(&mut self, snapshot: &mut Arc<Snapshot>, earlier_gauges: usize) {
        // A snapshot that the plugin has left as it was may be shared, and is not worth a copy.
        let has_gauges = snapshot.gauges.len() > earlier_gauges;
        self.counters.add_up(if has_gauges { &mut Arc::make_mut(snapshot).gauges[earlier_gauges..] } else { &mut [] });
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
