//! Passes each cycle through the plugins in order, and keeps the book of alerts. It has no effect outside itself, and
//! takes its time from the cycles, so serving, replaying and testing share it.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Context as _;
use lagline_engine::Name;
use lagline_engine::alerts::{self, Alert, Book, Event, HOST, MAX_ALERTS};
use lagline_engine::decisions::Table;
use lagline_engine::snapshot::Snapshot;
use lagline_sandbox::{Context, LogLine};
use lagline_store::recording::Entry;
use lagline_store::state::Saved;

use super::slot::{Report, Slot};
use super::{Candidates, Loader, OnFailure, own_alerts};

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
    /// `None` if the cycle gave none, or a plugin withholds it.
    pub snapshot: Option<Arc<Snapshot>>,
    /// By the cycles' own clock.
    pub is_stale: bool,
    pub reports: Vec<Report>,
    pub events: Vec<Event>,
    /// All that stand now.
    pub troubles: Vec<String>,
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
        for slot in &mut self.slots {
            let name = slot.spec.name.clone();
            let mut raised = None;
            if let Some(snapshot) = &mut passage.snapshot {
                let firing = self.book.firing(&name).cloned().collect();
                let context = Context { firing, series_per_row: self.series_per_row.clone() };
                raised = slot.run(snapshot, context, &mut passage.reports).await;
            }
            let Some(raised) = raised else {
                all_have_worked = false;
                self.book.hold(&name);
                passage.snapshot.take_if(|_| slot.spec.on_failure == OnFailure::Withhold);
                continue;
            };
            if self.book.update(&name, raised, all_have_worked, now) > 0 {
                let limits = format!("{MAX_ALERTS} alerts or 32 MiB of their text");
                passage.troubles.push(format!("plugin {name} has reached {limits}: further ones are left out"));
            }
        }
        passage.troubles.extend(self.slots.iter().filter_map(trouble_of));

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

fn trouble_of(slot: &Slot) -> Option<String> {
    let effect = match slot.spec.on_failure {
        OnFailure::Bypass => "is bypassed",
        OnFailure::Withhold => "withholds every snapshot",
    };
    Some(format!("plugin {} failed and {effect}: {}", slot.spec.name, slot.failure.as_ref()?))
}
