//! The alerts that stand, by source. Not knowing resolves nothing.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use sha2::{Digest, Sha256};

use super::doubt::{Doubts, Knowledge};
use super::{Alert, Event, HOST, Identity, Raised};
use crate::Name;
use crate::snapshot::{Labels, Snapshot};

/// Of one source, so that none can crowd out another.
pub const MAX_ALERTS: usize = 20_000;
const MAX_TEXT_BYTES: usize = 32 << 20;
const KEY_BYTES: usize = 16;

#[derive(Clone, Debug, Default)]
pub struct Settings {
    /// For every alert that lacks them.
    pub labels: Labels,
    /// The `cluster` label. By default the cluster's id.
    pub cluster_name: Option<Name>,
    /// How long trends that start again may need to show what they showed before.
    pub warm_up: Duration,
}

pub struct Book {
    settings: Settings,
    cluster_id: Option<Name>,
    sources: BTreeMap<Name, BTreeMap<Identity, Entry>>,
    events: Vec<Event>,
}

struct Entry {
    alert: Arc<Alert>,
    trends: Trends,
    /// The last snapshot cannot show that it has ended.
    in_doubt: bool,
}

#[derive(Clone, Copy)]
enum Trends {
    Warm,
    /// Lost with the last run, along with the list of groups that one listing is checked against.
    Restored,
    Lost,
    WarmingSince(u64),
}

impl Book {
    pub fn new(settings: Settings) -> Self {
        Self { settings, cluster_id: None, sources: BTreeMap::new(), events: Vec::new() }
    }

    /// Takes up the alerts of an earlier run. None of a plugin's ends before its trends have warmed up.
    pub fn restore(&mut self, cluster_id: Option<Name>, alerts: Vec<Arc<Alert>>) {
        self.cluster_id = cluster_id;
        for alert in alerts {
            let entries = self.sources.entry(alert.source.clone()).or_default();
            let mut entry = Entry { alert, trends: Trends::Restored, in_doubt: false };
            entry.set_held(true);
            entries.insert(entry.alert.identity.clone(), entry);
        }
    }

    pub fn cluster_id(&self) -> Option<&Name> {
        self.cluster_id.as_ref()
    }

    /// Learns what a new snapshot, before any plugin, can tell about each alert.
    pub fn begin(&mut self, snapshot: &Snapshot) {
        self.cluster_id = snapshot.cluster_id.clone().or(self.cluster_id.take());
        let (doubts, now) = (Doubts::new(snapshot), snapshot.taken_at_unix_ms);
        let warm_up = self.settings.warm_up.as_millis() as u64;
        let of_plugins = self.sources.iter_mut().filter(|(source, _)| &***source != HOST);
        for (identity, entry) in of_plugins.flat_map(|(_, entries)| entries) {
            let knowledge = doubts.about(&identity.subject);
            entry.trends = match (knowledge, entry.trends) {
                (Knowledge::Unseen, _) | (Knowledge::Gone, Trends::Restored) => Trends::Lost,
                (Knowledge::Gone | Knowledge::CaughtUp, _) => Trends::Warm,
                (Knowledge::Known, Trends::Restored | Trends::Lost) => Trends::WarmingSince(now),
                (_, Trends::WarmingSince(since)) if now.abs_diff(since) >= warm_up => Trends::Warm,
                (_, unchanged) => unchanged,
            };
            let awaits_trends = entry.has_fired() && !matches!(entry.trends, Trends::Warm);
            entry.in_doubt = matches!(knowledge, Knowledge::Incomplete | Knowledge::Unseen) || awaits_trends;
        }
    }

    /// Takes all that `source` raises now. What it leaves out ends, unless that is in doubt or `may_resolve` is false.
    /// Returns how many new alerts did not fit.
    pub fn update(&mut self, source: &Name, raised: Vec<Raised>, may_resolve: bool, now_unix_ms: u64) -> usize {
        let mut earlier = self.sources.remove(source).unwrap_or_default();
        let raised: Vec<_> = raised.into_iter().map(|raised| (earlier.remove(&raised.identity), raised)).collect();
        let mut entries = earlier;
        entries.retain(|_, entry| {
            // One that is only pending starts again, or a later spike would fire it without its wait.
            let stays = entry.in_doubt || (!may_resolve && entry.has_fired());
            entry.set_held(stays);
            if !stays && entry.has_fired() {
                let at = Some(now_unix_ms).max(entry.alert.fired_at_unix_ms);
                self.events.push(Event { alert: entry.alert.clone(), resolved_at_unix_ms: at });
            }
            stays
        });

        let standing = || entries.values().chain(raised.iter().flat_map(|(entry, _)| entry));
        let (mut count, mut bytes) = (standing().count(), standing().map(|it| it.alert.text_bytes()).sum::<usize>());
        let mut left_out = 0;
        for (before, raised) in raised {
            let for_ms = raised.for_ms;
            let mut alert = self.alert_for(source, raised, before.as_ref().map(|entry| &*entry.alert), now_unix_ms);
            let wanted = bytes - before.as_ref().map_or(0, |entry| entry.alert.text_bytes()) + alert.text_bytes();
            match &before {
                None if count >= MAX_ALERTS || wanted > MAX_TEXT_BYTES => {
                    left_out += 1;
                    continue;
                }
                Some(entry) if wanted > MAX_TEXT_BYTES => alert = Alert { held: false, ..(*entry.alert).clone() },
                _ => (count, bytes) = (count + usize::from(before.is_none()), wanted),
            }
            let fires =
                alert.fired_at_unix_ms.is_none() && now_unix_ms.saturating_sub(alert.raised_at_unix_ms) >= for_ms;
            alert.fired_at_unix_ms = alert.fired_at_unix_ms.or(fires.then_some(now_unix_ms));
            let alert = Arc::new(alert);
            self.events.extend(fires.then(|| Event { alert: alert.clone(), resolved_at_unix_ms: None }));
            // Being raised again proves no warmth: a plugin may only be keeping up what it cannot judge yet.
            let trends = before.map_or(Trends::Warm, |entry| entry.trends);
            entries.insert(alert.identity.clone(), Entry { alert, trends, in_doubt: false });
        }
        if !entries.is_empty() {
            self.sources.insert(source.clone(), entries);
        }
        left_out
    }

    /// For a source that was not asked.
    pub fn hold(&mut self, source: &str) {
        self.sources.get_mut(source).into_iter().flat_map(BTreeMap::values_mut).for_each(|entry| entry.set_held(true));
    }

    /// Resolves the alerts of a plugin that is no longer there.
    pub fn close(&mut self, source: &Name, now_unix_ms: u64) {
        self.sources.get_mut(source).into_iter().flat_map(BTreeMap::values_mut).for_each(|it| it.in_doubt = false);
        self.update(source, Vec::new(), true, now_unix_ms);
    }

    pub fn sources(&self) -> Vec<Name> {
        self.sources.keys().cloned().collect()
    }

    pub fn alerts(&self) -> impl Iterator<Item = &Arc<Alert>> {
        self.sources.values().flat_map(BTreeMap::values).map(|entry| &entry.alert)
    }

    pub fn firing(&self, source: &str) -> impl Iterator<Item = &Arc<Alert>> {
        let alerts = self.sources.get(source).into_iter().flat_map(BTreeMap::values).map(|entry| &entry.alert);
        alerts.filter(|alert| alert.fired_at_unix_ms.is_some())
    }

    /// All that fired or was resolved since the last call, in order.
    pub fn take_events(&mut self) -> Vec<Event> {
        std::mem::take(&mut self.events)
    }

    fn alert_for(&self, source: &Name, raised: Raised, before: Option<&Alert>, now_unix_ms: u64) -> Alert {
        let Raised { identity, labels, annotations, .. } = raised;
        let key = before.map_or_else(|| self.key(source, &identity), |alert| alert.key.clone());
        let fired_at_unix_ms = before.and_then(|alert| alert.fired_at_unix_ms);
        let labels = match before {
            Some(alert) if fired_at_unix_ms.is_some() => alert.labels.clone(),
            _ => {
                let cluster = self.settings.cluster_name.as_ref().or(self.cluster_id.as_ref());
                let added = [("alertname", Some(&identity.name)), ("alert_key", Some(&key)), ("cluster", cluster)];
                let added = added.into_iter().filter_map(|(name, value)| Some((Name::from(name), value?.clone())));
                let mut all = self.settings.labels.clone();
                all.extend(labels.into_iter().chain(added).filter(|(_, value)| !value.is_empty()));
                all
            }
        };
        let raised_at_unix_ms = before.map_or(now_unix_ms, |alert| alert.raised_at_unix_ms);
        Alert {
            key,
            source: source.clone(),
            identity,
            labels,
            annotations,
            raised_at_unix_ms,
            fired_at_unix_ms,
            held: false,
        }
    }

    fn key(&self, source: &str, identity: &Identity) -> Name {
        let subject = identity.subject.words();
        let words = [self.cluster_id.as_deref().unwrap_or_default(), source, &identity.name];
        let (shard, mut hash) = (self.settings.labels.get("shard").map(|it| &**it), Sha256::new());
        for word in words.into_iter().chain(subject.iter().map(String::as_str)).chain(shard) {
            hash.update((word.len() as u64).to_be_bytes());
            hash.update(word);
        }
        format!("{:x}", hash.finalize())[..2 * KEY_BYTES].into()
    }
}

impl Entry {
    fn has_fired(&self) -> bool {
        self.alert.fired_at_unix_ms.is_some()
    }

    fn set_held(&mut self, held: bool) {
        if self.alert.held != held {
            Arc::make_mut(&mut self.alert).held = held;
        }
    }
}
