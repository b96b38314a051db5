//! Keeps the pending and firing alerts of each source: a plugin, or lagline itself. Missing data never resolves an alert.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use std::sync::Arc;
use std::time::Duration;

use sha2::{Digest, Sha256};

use super::alert::{Alert, Event, HOST, Identity, RaisedAlert};
use super::resolve_guard::{ResolveGuard, SubjectState};
use crate::model::{Labels, Name, Snapshot};

/// The limit applies to each source, so that no source can crowd out another.
pub const MAX_ALERTS: usize = 20_000;
/// The limit on the labels and annotations of all the alerts of one source.
const MAX_TEXT_BYTES: usize = 32 << 20;
const KEY_BYTES: usize = 16;

#[derive(Clone, Debug, Default)]
pub struct AlertSettings {
    /// These labels are added to every alert that lacks them.
    pub labels: Labels,
    /// The value of the `cluster` label. The default is the cluster's id.
    pub cluster_name: Option<Name>,
    /// How long trends that start afresh may need to show again what they showed before.
    pub warm_up: Duration,
}

pub struct AlertStore {
    settings: AlertSettings,
    cluster_id: Option<Name>,
    sources: BTreeMap<Name, Entries>,
    events: Vec<Event>,
}

/// The alerts of one source.
type Entries = BTreeMap<Identity, Entry>;

struct Entry {
    alert: Arc<Alert>,
    trends: TrendState,
    /// The last snapshot cannot show that the alert has ended.
    is_in_doubt: bool,
    /// When the source last raised the alert.
    raised_last_at_unix_ms: u64,
}

/// Whether the trends of an alert's subject have been followed for long enough to end the alert.
#[derive(Clone, Copy, PartialEq, Eq)]
enum TrendState {
    Warm,
    /// The trends were lost in a restart, along with the known groups that a listing is checked against.
    Restored,
    /// The subject has no row, and its trends will start afresh when it returns.
    Lost,
    /// The trends started afresh at this Unix millisecond.
    WarmingSince(u64),
}

/// What one source's alerts take up.
#[derive(Default)]
struct Usage {
    alerts: usize,
    text_bytes: usize,
}

impl AlertStore {
    pub fn new(settings: AlertSettings) -> Self {
        Self { settings, cluster_id: None, sources: BTreeMap::new(), events: Vec::new() }
    }

    /// Takes up the alerts of an earlier run. `trends_unix_ms` is the time that the restored trends cover, if any were
    /// restored. An alert that those trends cannot know of is not resolved until they have warmed up.
    pub fn restore(
        &mut self,
        cluster_id: Option<Name>,
        alerts: Vec<Arc<Alert>>,
        trends_unix_ms: Option<RangeInclusive<u64>>,
    ) {
        self.cluster_id = cluster_id;
        let warm_up_ms = self.settings.warm_up.as_millis() as u64;
        for alert in alerts {
            let raised_at = alert.raised_at_unix_ms;
            let is_warm = trends_unix_ms.as_ref().is_some_and(|covered| {
                let is_long_enough = covered.end().saturating_sub(*covered.start()) >= warm_up_ms;
                covered.contains(&raised_at) || (raised_at <= *covered.end() && is_long_enough)
            });
            let trends = if is_warm { TrendState::Warm } else { TrendState::Restored };
            let entries = self.sources.entry(alert.source.clone()).or_default();
            let mut entry = Entry { alert, trends, is_in_doubt: false, raised_last_at_unix_ms: raised_at };
            entry.set_held(true);
            entries.insert(entry.alert.identity.clone(), entry);
        }
    }

    /// Drops every alert without resolving it, because the alerts are about another cluster.
    pub fn forget_all(&mut self) {
        self.sources.clear();
    }

    pub fn cluster_id(&self) -> Option<&Name> {
        self.cluster_id.as_ref()
    }

    /// Works out which alerts a new snapshot can resolve. Pass the snapshot as it is before any plugin runs.
    pub fn begin_cycle(&mut self, snapshot: &Snapshot) {
        if snapshot.cluster_id.is_some() {
            self.cluster_id = snapshot.cluster_id.clone();
        }
        let guard = ResolveGuard::new(snapshot);
        let warm_up_ms = self.settings.warm_up.as_millis() as u64;
        for (source, entries) in &mut self.sources {
            // lagline's alerts about itself do not depend on the snapshot.
            if &**source == HOST {
                continue;
            }
            for (identity, entry) in entries {
                entry.observe(guard.state_of(&identity.subject), snapshot.taken_at_unix_ms, warm_up_ms);
            }
        }
    }

    /// Takes all the alerts that `source` raises now. An alert that it no longer raises ends, unless that is in doubt
    /// or `may_resolve` is false. Returns how many new alerts were left out because of the limits.
    pub fn update(&mut self, source: &Name, raised: Vec<RaisedAlert>, may_resolve: bool, now_unix_ms: u64) -> usize {
        let mut entries = self.sources.remove(source).unwrap_or_default();
        let raised = Vec::from_iter(raised.into_iter().map(|raised| (entries.remove(&raised.identity), raised)));
        self.end_or_hold(&mut entries, may_resolve, now_unix_ms);

        // The alerts that already exist are counted first, so that new ones cannot push them out.
        let mut usage = Usage::default();
        for entry in entries.values().chain(raised.iter().filter_map(|(earlier, _)| earlier.as_ref())) {
            usage.alerts += 1;
            usage.text_bytes += entry.alert.text_bytes();
        }
        let mut left_out = 0;
        for (earlier, raised) in raised {
            let for_ms = raised.for_ms;
            let earlier_alert = earlier.as_ref().map(|entry| &*entry.alert);
            let alert = self.build_alert(source, raised, earlier.as_ref(), now_unix_ms);
            let Some(alert) = usage.admit(alert, earlier_alert) else {
                left_out += 1;
                continue;
            };
            let alert = self.fire_if_due(alert, for_ms, now_unix_ms);
            // Being raised again does not show that the trends are warm. A plugin may only be keeping up an alert that
            // it cannot judge yet.
            let trends = earlier.map_or(TrendState::Warm, |entry| entry.trends);
            entries.insert(
                alert.identity.clone(),
                Entry { alert, trends, is_in_doubt: false, raised_last_at_unix_ms: now_unix_ms },
            );
        }
        if !entries.is_empty() {
            self.sources.insert(source.clone(), entries);
        }
        left_out
    }

    /// Removes the alerts in `not_raised` that have ended, and marks the others as held.
    fn end_or_hold(&mut self, not_raised: &mut Entries, may_resolve: bool, now_unix_ms: u64) {
        not_raised.retain(|_, entry| {
            // A pending alert ends even without `may_resolve`, or a later spike would fire it without its wait.
            let is_held = entry.is_in_doubt || (!may_resolve && entry.alert.has_fired());
            entry.set_held(is_held);
            if !is_held && let Some(fired_at) = entry.alert.fired_at_unix_ms {
                let resolved_at_unix_ms = Some(now_unix_ms.max(fired_at));
                self.events.push(Event { alert: entry.alert.clone(), resolved_at_unix_ms });
            }
            is_held
        });
    }

    fn fire_if_due(&mut self, mut alert: Alert, for_ms: u64, now_unix_ms: u64) -> Arc<Alert> {
        if alert.has_fired() || alert.pending_ms < for_ms {
            return Arc::new(alert);
        }
        alert.fired_at_unix_ms = Some(now_unix_ms);
        let alert = Arc::new(alert);
        self.events.push(Event { alert: alert.clone(), resolved_at_unix_ms: None });
        alert
    }

    /// Marks all the alerts of a source that did not run in this cycle as held.
    pub fn hold(&mut self, source: &str) {
        let Some(entries) = self.sources.get_mut(source) else { return };
        for entry in entries.values_mut() {
            entry.set_held(true);
        }
    }

    /// Resolves all the alerts of a plugin that has been removed.
    pub fn close(&mut self, source: &Name, now_unix_ms: u64) {
        let Some(entries) = self.sources.get_mut(source) else { return };
        for entry in entries.values_mut() {
            entry.is_in_doubt = false;
        }
        self.update(source, Vec::new(), true, now_unix_ms);
    }

    pub fn sources(&self) -> Vec<Name> {
        self.sources.keys().cloned().collect()
    }

    pub fn alerts(&self) -> impl Iterator<Item = &Arc<Alert>> {
        self.sources.values().flat_map(BTreeMap::values).map(|entry| &entry.alert)
    }

    pub fn firing(&self, source: &str) -> impl Iterator<Item = &Arc<Alert>> {
        let entries = self.sources.get(source).map(BTreeMap::values).unwrap_or_default();
        entries.map(|entry| &entry.alert).filter(|alert| alert.has_fired())
    }

    /// Returns the events since the last call, in order.
    pub fn take_events(&mut self) -> Vec<Event> {
        std::mem::take(&mut self.events)
    }

    fn build_alert(&self, source: &Name, raised: RaisedAlert, earlier: Option<&Entry>, now_unix_ms: u64) -> Alert {
        let pending_ms = earlier.map_or(0, |entry| entry.pending_ms(now_unix_ms));
        let earlier = earlier.map(|entry| &*entry.alert);
        let RaisedAlert { identity, labels, annotations, .. } = raised;
        let key = earlier.map_or_else(|| self.key(source, &identity), |earlier| earlier.key.clone());
        let labels = match earlier {
            Some(earlier) if earlier.has_fired() => earlier.labels.clone(),
            _ => self.complete_labels(labels, &identity.name, &key),
        };
        Alert {
            key,
            source: source.clone(),
            identity,
            labels,
            annotations,
            raised_at_unix_ms: earlier.map_or(now_unix_ms, |earlier| earlier.raised_at_unix_ms),
            pending_ms,
            fired_at_unix_ms: earlier.and_then(|earlier| earlier.fired_at_unix_ms),
            held: false,
        }
    }

    /// Adds the labels from the settings, and the ones that lagline gives every alert.
    fn complete_labels(&self, mut own: Labels, name: &Name, key: &Name) -> Labels {
        own.insert("alertname".into(), name.clone());
        own.insert("alert_key".into(), key.clone());
        if let Some(cluster) = self.settings.cluster_name.as_ref().or(self.cluster_id.as_ref()) {
            own.insert("cluster".into(), cluster.clone());
        }
        let mut labels = self.settings.labels.clone();
        labels.extend(own.into_iter().filter(|(_, value)| !value.is_empty()));
        labels
    }

    /// Receivers store alerts' keys, so this function must never change.
    fn key(&self, source: &str, identity: &Identity) -> Name {
        let mut hash = Sha256::new();
        let mut add = |part: &str| {
            hash.update((part.len() as u64).to_be_bytes());
            hash.update(part);
        };
        add(self.cluster_id.as_deref().unwrap_or_default());
        add(source);
        add(&identity.name);
        for part in identity.subject.key_parts() {
            add(&part);
        }
        if let Some(shard) = self.settings.labels.get("shard") {
            add(shard);
        }
        format!("{:x}", hash.finalize())[..2 * KEY_BYTES].into()
    }
}

impl Entry {
    /// Takes in what a new snapshot knows about the alert's subject.
    fn observe(&mut self, subject: SubjectState, now_unix_ms: u64, warm_up_ms: u64) {
        self.trends = match (subject, self.trends) {
            // After a restart, a single listing does not show that the subject is gone.
            (SubjectState::Missing, _) | (SubjectState::Gone, TrendState::Restored) => TrendState::Lost,
            (SubjectState::Gone | SubjectState::CaughtUp, _) => TrendState::Warm,
            (SubjectState::Read, TrendState::Restored | TrendState::Lost) => TrendState::WarmingSince(now_unix_ms),
            (_, TrendState::WarmingSince(since)) if now_unix_ms.abs_diff(since) >= warm_up_ms => TrendState::Warm,
            (_, unchanged) => unchanged,
        };
        let awaits_trends = self.alert.has_fired() && self.trends != TrendState::Warm;
        self.is_in_doubt = matches!(subject, SubjectState::Incomplete | SubjectState::Missing) || awaits_trends;
    }

    /// How long the alert has been pending, if it is raised again now. The time since it was held does not count.
    fn pending_ms(&self, now_unix_ms: u64) -> u64 {
        if self.alert.held || self.alert.has_fired() {
            return self.alert.pending_ms;
        }
        self.alert.pending_ms.saturating_add(now_unix_ms.saturating_sub(self.raised_last_at_unix_ms))
    }

    fn set_held(&mut self, held: bool) {
        if self.alert.held != held {
            Arc::make_mut(&mut self.alert).held = held;
        }
    }
}

impl Usage {
    /// Counts the alert and returns it if it fits. Otherwise an existing alert keeps its earlier text, and a new alert
    /// is left out.
    fn admit(&mut self, alert: Alert, earlier: Option<&Alert>) -> Option<Alert> {
        let alerts = self.alerts + usize::from(earlier.is_none());
        let text_bytes = self.text_bytes - earlier.map_or(0, Alert::text_bytes) + alert.text_bytes();
        if text_bytes > MAX_TEXT_BYTES || (earlier.is_none() && alerts > MAX_ALERTS) {
            return earlier.map(|earlier| Alert { held: false, ..earlier.clone() });
        }
        *self = Self { alerts, text_bytes };
        Some(alert)
    }
}
