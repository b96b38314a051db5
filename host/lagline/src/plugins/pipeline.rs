//! Passes each cycle through the plugins in order, and keeps the book of alerts. It has no effect outside itself, and
//! takes its time from the cycles, so serving, replaying and testing share it.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Context as _;
use lagline_engine::Name;
use lagline_engine::alerts::{self, Alert, Book, Event, HOST, MAX_ALERTS, Subject};
use lagline_engine::decisions::Table;
use lagline_engine::snapshot::Snapshot;
use lagline_sandbox::{Context, Failure, LogLine};
use lagline_store::recording::Entry;
use lagline_store::state::Saved;

use super::fallback::Fallback;
use super::slot::{Report, Slot};
use super::{Candidates, Loader, own_alerts};

pub struct PipelineSettings {
    pub alerts: alerts::Settings,
    pub series_per_row: BTreeMap<Table, u32>,
    pub stale_after: Duration,
}

pub struct Pipeline {
    slots: Vec<Slot>,
    book: Book,
    series_per_row: BTreeMap<Table, u32>,
    stale_after: Duration,
    /// Of the last snapshot that came through, or else of the first cycle.
    fresh_at_unix_ms: Option<u64>,
}

/// What became of one cycle.
#[derive(Default)]
pub struct Passage {
    /// `None` if the cycle gave none, or a failing plugin keeps it from being published.
    pub snapshot: Option<Arc<Snapshot>>,
    /// By the cycles' own clock.
    pub is_stale: bool,
    pub reports: Vec<Report>,
    pub events: Vec<Event>,
    /// All that stand now.
    pub warnings: Vec<Warning>,
}

pub struct Warning {
    /// For the API and the page. It holds no text from a plugin, which could quote a name that the plugin hides.
    pub public: String,
    pub for_the_log: String,
}

impl Pipeline {
    /// `show` gets what each plugin logs as it starts.
    pub async fn start(
        loader: &mut Loader,
        settings: PipelineSettings,
        saved: Saved,
        mut show: impl FnMut(&str, &[LogLine]),
    ) -> anyhow::Result<Self> {
        let mut slots = Vec::new();
        for at in 0..loader.origins.len() {
            let spec = loader.origins[at].spec.clone();
            let state = saved.plugins.get(&spec.name).cloned().unwrap_or_default();
            let plugin = loader.load(at, &state, |lines, _| show(&spec.name, lines)).await;
            let plugin = plugin.with_context(|| format!("--plugin {}", spec.argument))?;
            slots.push(Slot::new(spec, plugin, state));
        }
        let PipelineSettings { alerts, series_per_row, stale_after } = settings;
        let mut book = Book::new(alerts);
        book.restore(saved.cluster_id, saved.alerts);
        Ok(Self { slots, book, series_per_row, stale_after, fresh_at_unix_ms: None })
    }

    pub fn names(&self) -> impl Iterator<Item = &Name> {
        self.slots.iter().map(|slot| &slot.spec.name)
    }

    pub fn alerts(&self) -> impl Iterator<Item = &Arc<Alert>> {
        self.book.alerts()
    }

    pub fn saved(&self) -> Saved {
        let plugins = self.slots.iter().map(|slot| (slot.spec.name.clone(), slot.state.clone())).collect();
        Saved { cluster_id: self.book.cluster_id().cloned(), plugins, alerts: self.alerts().cloned().collect() }
    }

    /// Each is tried on the next snapshot that reaches its place.
    pub fn accept(&mut self, candidates: &Candidates) {
        candidates.take().into_iter().for_each(|(at, plugin)| self.slots[at].candidate = Some(plugin));
    }

    pub async fn pass(&mut self, entry: Entry) -> Passage {
        let (now, mut passage) = (entry.at_unix_ms(), Passage::default());
        if self.fresh_at_unix_ms.is_none() {
            self.close_removed_plugins(now);
        }
        if let Entry::Snapshot(snapshot) = entry {
            self.book.begin(&snapshot);
            passage.snapshot = Some(snapshot);
        }

        let mut all_have_worked = true;
        // Set once rows are left out. A gauge that is derived after that could be a sum that lacks them.
        let mut sound_gauge_count = None;
        for slot in &mut self.slots {
            let name = slot.spec.name.clone();
            let Some(snapshot) = &mut passage.snapshot else {
                self.book.hold(&name);
                continue;
            };
            let context = Context {
                firing: self.book.firing(&name).cloned().collect(),
                series_per_row: self.series_per_row.clone(),
                constant_labels: slot.spec.constant_labels.clone(),
            };
            let mut raised = match slot.run(snapshot, context, &mut passage.reports).await {
                Ok(raised) => raised,
                Err(fallback) => {
                    all_have_worked = false;
                    self.book.hold(&name);
                    if fallback == (Fallback::KeptDecisions { rows_left_out: true }) {
                        sound_gauge_count.get_or_insert(snapshot.gauges.len());
                    }
                    if !fallback.is_published() {
                        passage.snapshot = None;
                    }
                    continue;
                }
            };
            if sound_gauge_count.is_some() {
                // A condition without a row is about many rows, and may hold only because some are missing.
                raised.retain(|condition| !matches!(condition.identity.subject, Subject::Labels(_)));
            }
            if self.book.update(&name, raised, all_have_worked, now) > 0 {
                let limits = format!("{MAX_ALERTS} alerts or 32 MiB of their text");
                let text = format!("plugin {name} has reached {limits}: further ones are left out");
                passage.warnings.push(Warning { public: text.clone(), for_the_log: text });
            }
        }
        if let (Some(snapshot), Some(count)) = (&mut passage.snapshot, sound_gauge_count) {
            Arc::make_mut(snapshot).gauges.truncate(count);
        }
        passage.warnings.extend(self.slots.iter().filter_map(warning_about));

        let fresh_at = self.fresh_at_unix_ms.filter(|_| passage.snapshot.is_none()).unwrap_or(now);
        self.fresh_at_unix_ms = Some(fresh_at);
        let unpublished_for = passage.snapshot.is_none().then(|| Duration::from_millis(now.saturating_sub(fresh_at)));
        let own = own_alerts::raise(&self.book, &self.slots, unpublished_for, self.stale_after);
        self.book.update(&HOST.into(), own, true, now);
        Passage { is_stale: unpublished_for > Some(self.stale_after), events: self.book.take_events(), ..passage }
    }

    fn close_removed_plugins(&mut self, now_unix_ms: u64) {
        for source in self.book.sources() {
            if &*source != HOST && self.names().all(|name| *name != source) {
                self.book.close(&source, now_unix_ms);
            }
        }
    }
}

fn warning_about(slot: &Slot) -> Option<Warning> {
    let failure = slot.failure.as_ref()?;
    let start = format!("plugin {} failed and {}", slot.spec.name, slot.fallback?.description());
    Some(Warning { public: format!("{start}: {}", public_cause(failure)), for_the_log: format!("{start}: {failure}") })
}

/// The kind of a failure, without the plugin's own text.
pub fn public_cause(failure: &Failure) -> String {
    format!("{} (reason \"{}\"), and lagline's log has the details", failure.kind.description(), failure.kind.as_str())
}
