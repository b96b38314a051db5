//! Passes each cycle through the plugins in order, and keeps track of the alerts that they raise.
//!
//! The pipeline has no effect outside itself, and uses each cycle's timestamp instead of a clock. So serving,
//! `lagline replay` and `lagline plugin test` all share it.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Context as _;
use lagline_config::PipelineSettings;
use lagline_engine::Name;
use lagline_engine::alerts::{Alert, AlertStore, Event, HOST, MAX_ALERTS, Subject};
use lagline_engine::collect::ExternalGroups;
use lagline_engine::model::{Input, Snapshot, Table};
use lagline_sandbox::{Context, Failure, LogLine, Plugin};
use lagline_store::recording::Entry;
use lagline_store::state::SavedState;

use super::advice::describe_failure;
use super::alert_context::add_context;
use super::fallback::Fallback;
use super::loader::Loader;
use super::self_alerts;
use super::stage::{InvocationReport, Stage};

pub struct Pipeline {
    stages: Vec<Stage>,
    alerts: AlertStore,
    series_per_row: BTreeMap<Table, u32>,
    stale_after: Duration,
    page_url: Option<String>,
    /// The time of the last snapshot that came through the plugins. Until one has, the time of the first cycle.
    fresh_at_unix_ms: Option<u64>,
}

/// What the plugins made of one cycle.
#[derive(Default)]
pub struct PipelineOutput {
    /// `None` if the cycle failed, or if a failing plugin keeps the snapshot from being published.
    pub snapshot: Option<Arc<Snapshot>>,
    /// Whether the last published snapshot is stale by the cycles' own clock.
    pub is_stale: bool,
    pub reports: Vec<InvocationReport>,
    /// The alerts that fired or were resolved.
    pub events: Vec<Event>,
    /// All current warnings, not only the new ones.
    pub warnings: Vec<PluginWarning>,
}

pub struct PluginWarning {
    /// The text for the API and the page. It never quotes the plugin, which could reveal a name that the plugin hides.
    pub public: String,
    pub for_the_log: String,
}

impl Pipeline {
    /// Compiles and starts every plugin. `show_log` gets each plugin's name, and what it logs as it starts.
    /// `trends_unix_ms` is the time that the restored trends cover, if any were restored.
    pub async fn start(
        loader: &mut Loader,
        settings: PipelineSettings,
        saved: SavedState,
        trends_unix_ms: Option<RangeInclusive<u64>>,
        mut show_log: impl FnMut(&str, &[LogLine]),
    ) -> anyhow::Result<Self> {
        let mut stages = Vec::new();
        for index in 0..loader.plugins.len() {
            let spec = loader.plugins[index].spec.clone();
            let state = saved.plugins.get(&spec.name).cloned().unwrap_or_default();
            let plugin = loader.load(index, &state, |lines, _| show_log(&spec.name, lines)).await;
            let plugin = plugin.with_context(|| format!("--plugin {}", spec.argument))?;
            stages.push(Stage::new(spec, plugin, state));
        }
        Ok(Self::new(stages, settings, saved, trends_unix_ms))
    }

    /// For tests, which cannot start the child process that compiles plugins.
    #[cfg(test)]
    pub(crate) fn of_one_plugin(
        spec: lagline_config::PluginSpec,
        plugin: Plugin,
        saved: SavedState,
        trends_unix_ms: Option<RangeInclusive<u64>>,
    ) -> Self {
        let state = saved.plugins.get(&spec.name).cloned().unwrap_or_default();
        let settings = lagline_config::Settings::defaults().pipeline_settings().unwrap();
        Self::new(vec![Stage::new(spec, plugin, state)], settings, saved, trends_unix_ms)
    }

    fn new(
        stages: Vec<Stage>,
        settings: PipelineSettings,
        saved: SavedState,
        trends_unix_ms: Option<RangeInclusive<u64>>,
    ) -> Self {
        let PipelineSettings { alerts, series_per_row, stale_after, page_url } = settings;
        let mut alerts = AlertStore::new(alerts);
        alerts.restore(saved.cluster_id, saved.alerts, trends_unix_ms);
        Self { stages, alerts, series_per_row, stale_after, page_url, fresh_at_unix_ms: None }
    }

    pub fn names(&self) -> impl Iterator<Item = &Name> {
        self.stages.iter().map(|stage| &stage.spec.name)
    }

    /// The alerts that are pending or firing.
    pub fn alerts(&self) -> impl Iterator<Item = &Arc<Alert>> {
        self.alerts.alerts()
    }

    /// Drops the alerts and the plugins' state, because they were restored from a run on another cluster.
    pub(crate) fn forget_saved_state(&mut self) {
        self.alerts.forget_all();
        for stage in &mut self.stages {
            stage.forget_state();
        }
    }

    pub fn saved_state(&self) -> SavedState {
        SavedState {
            cluster_id: self.alerts.cluster_id().cloned(),
            plugins: self.stages.iter().map(|stage| (stage.spec.name.clone(), stage.state.clone())).collect(),
            alerts: self.alerts().cloned().collect(),
            undelivered: BTreeMap::new(),
        }
    }

    /// Takes new versions of plugins, by index. Each is tried on the next snapshot that reaches its stage.
    pub(crate) fn accept(&mut self, candidates: BTreeMap<usize, Plugin>) {
        for (index, plugin) in candidates {
            self.stages[index].candidate = Some(plugin);
        }
    }

    /// Asks the source plugins for their groups. Call this just before a cycle.
    pub async fn read_sources(
        &mut self,
        inputs: &[Input],
        now_unix_ms: u64,
    ) -> (ExternalGroups, Vec<InvocationReport>) {
        let (mut groups, mut reports) = Default::default();
        for stage in &mut self.stages {
            stage.read_source(inputs, now_unix_ms, &mut groups, &mut reports).await;
        }
        (groups, reports)
    }

    pub(crate) fn source_warnings(&self) -> impl Iterator<Item = PluginWarning> {
        self.stages.iter().filter_map(|stage| {
            let start = format!("plugin {} failed to give its offsets, so its groups are unknown", stage.spec.name);
            Some(PluginWarning::new(&start, stage.source.failure.as_ref()?))
        })
    }

    pub async fn process(&mut self, entry: Entry) -> PipelineOutput {
        let now_unix_ms = entry.at_unix_ms();
        if self.fresh_at_unix_ms.is_none() {
            self.resolve_alerts_of_removed_plugins(now_unix_ms);
        }
        let mut output = PipelineOutput::default();
        if let Entry::Snapshot(snapshot) = entry {
            self.alerts.begin_cycle(&snapshot);
            output.snapshot = Some(snapshot);
        }
        self.run_stages(&mut output, now_unix_ms).await;
        output.warnings.extend(self.stages.iter().filter_map(failure_warning).chain(self.source_warnings()));

        let fresh_at = self.fresh_at_unix_ms.get_or_insert(now_unix_ms);
        let mut unpublished_for = None;
        if output.snapshot.is_some() {
            *fresh_at = now_unix_ms;
        } else {
            unpublished_for = Some(Duration::from_millis(now_unix_ms.saturating_sub(*fresh_at)));
        }
        let conditions = self_alerts::conditions(&self.alerts, &self.stages, unpublished_for, self.stale_after);
        self.alerts.update(&HOST.into(), conditions, true, now_unix_ms);
        output.is_stale = unpublished_for > Some(self.stale_after);
        output.events = self.alerts.take_events();
        output
    }

    async fn run_stages(&mut self, output: &mut PipelineOutput, now_unix_ms: u64) {
        let mut all_have_worked = true;
        // Set once a failing plugin has left rows out. A gauge that is derived after that could be a sum that lacks them.
        let mut complete_gauges = None;
        let mut raised_by_stage = Vec::new();
        for stage in &mut self.stages {
            let name = stage.spec.name.clone();
            let Some(snapshot) = &mut output.snapshot else {
                self.alerts.hold(&name);
                continue;
            };
            let context = Context {
                firing: self.alerts.firing(&name).cloned().collect(),
                series_per_row: self.series_per_row.clone(),
                constant_labels: stage.spec.constant_labels.clone(),
                ..Context::default()
            };
            let mut raised = match stage.run(snapshot, context, &mut output.reports).await {
                Ok(raised) => raised,
                Err(fallback) => {
                    all_have_worked = false;
                    self.alerts.hold(&name);
                    if fallback == (Fallback::KeptDecisions { rows_left_out: true }) {
                        complete_gauges.get_or_insert(snapshot.gauges.len());
                    }
                    if !fallback.is_published() {
                        output.snapshot = None;
                    }
                    continue;
                }
            };
            if complete_gauges.is_some() {
                // A condition without a row is about many rows, and may be true only because some are missing.
                raised.retain(|condition| !matches!(condition.identity.subject, Subject::Labels(_)));
            }
            raised_by_stage.push((name, raised, all_have_worked));
        }
        for (name, mut raised, may_resolve) in raised_by_stage {
            if let Some(snapshot) = &output.snapshot {
                add_context(&mut raised, snapshot, self.page_url.as_deref());
            }
            let left_out = self.alerts.update(&name, raised, may_resolve, now_unix_ms);
            if left_out > 0 {
                let limits = format!("{MAX_ALERTS} alerts or 32 MiB of their text");
                let text = format!("plugin {name} has reached {limits}: further ones are left out");
                output.warnings.push(PluginWarning { public: text.clone(), for_the_log: text });
            }
        }
        if let (Some(snapshot), Some(count)) = (&mut output.snapshot, complete_gauges) {
            Arc::make_mut(snapshot).gauges.truncate(count);
        }
    }

    /// The state file may hold alerts of plugins that are no longer configured.
    fn resolve_alerts_of_removed_plugins(&mut self, now_unix_ms: u64) {
        for source in self.alerts.sources() {
            if &*source != HOST && self.names().all(|name| *name != source) {
                self.alerts.close(&source, now_unix_ms);
            }
        }
    }
}

fn failure_warning(stage: &Stage) -> Option<PluginWarning> {
    let failure = stage.failure.as_ref()?;
    let start = format!("plugin {} failed and {}", stage.spec.name, stage.fallback?.description());
    Some(PluginWarning::new(&start, failure))
}

impl PluginWarning {
    fn new(start: &str, failure: &Failure) -> Self {
        Self {
            public: format!("{start}: {}", public_cause(failure)),
            for_the_log: format!("{start}: {}", describe_failure(failure)),
        }
    }
}

/// Describes the kind of a failure, without any of the plugin's own text.
pub fn public_cause(failure: &Failure) -> String {
    format!("{} (reason \"{}\"), and lagline's log has the details", failure.kind.description(), failure.kind.as_str())
}
