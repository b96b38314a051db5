//! Finds a plugin's settings inside lagline's own settings file, also after that file is edited.
//!
//! An edit can move any cluster or plugin, so an index cannot identify one. A plugin's settings are found by its own
//! name and its cluster's name. If the names are ambiguous, the plugin keeps the settings that it runs with.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use anyhow::{Context, anyhow, bail, ensure};
use serde_json::Value;
use sha2::{Digest, Sha256};

use super::version::FileVersion;
use crate::yaml::json;

/// lagline's settings file. All plugins with inline settings share this value, so that each version of the file is parsed once.
pub struct SettingsFile {
    path: PathBuf,
    newest: Mutex<Arc<Outline>>,
}

/// One plugin's entry in one version of the file.
#[derive(Clone)]
pub struct InlineSettings {
    file: Arc<SettingsFile>,
    outline: Arc<Outline>,
    /// The index of the cluster that runs the plugin, if the file has clusters.
    cluster: Option<usize>,
    /// The index in the list of plugins that applies to that cluster.
    index: usize,
}

/// What one version of the file says about plugins.
struct Outline {
    version: FileVersion,
    shared_plugins: Vec<Entry>,
    clusters: Vec<ClusterOutline>,
}

struct ClusterOutline {
    name: Value,
    servers: Value,
    /// A hash of the cluster's keys and values, without `name` and `plugins`.
    other_keys: [u8; 32],
    own_plugins: Vec<Entry>,
}

#[derive(PartialEq)]
struct Entry {
    name: String,
    settings: EntrySettings,
}

#[derive(PartialEq)]
enum EntrySettings {
    InlineJson(String),
    /// The entry names a settings file, or has no settings.
    Elsewhere(Value),
}

impl SettingsFile {
    /// `text` is what the file held at the start, and `version` was taken before it was read.
    pub fn new(path: &Path, version: FileVersion, text: &str) -> anyhow::Result<Arc<Self>> {
        let outline = Outline::parse(path, version, text)?;
        Ok(Arc::new(Self { path: path.to_owned(), newest: Mutex::new(Arc::new(outline)) }))
    }

    /// The settings of the plugin at `index` among those that the cluster runs.
    pub fn inline_settings(self: &Arc<Self>, cluster: Option<usize>, index: usize) -> InlineSettings {
        let outline = self.newest.lock().unwrap_or_else(PoisonError::into_inner).clone();
        InlineSettings { file: self.clone(), outline, cluster, index }
    }

    fn read_again(&self) -> anyhow::Result<Arc<Outline>> {
        let mut newest = self.newest.lock().unwrap_or_else(PoisonError::into_inner);
        let version = FileVersion::of(&self.path);
        if version != newest.version {
            *newest = Arc::new(Outline::parse(&self.path, version, &json::read_text(&self.path)?)?);
        }
        Ok(newest.clone())
    }
}

impl Outline {
    fn parse(path: &Path, version: FileVersion, text: &str) -> anyhow::Result<Self> {
        let mut root = json::parse(text, path)?.unwrap_or_default();
        let clusters = take_list(&mut root, "clusters").into_iter().map(ClusterOutline::new).collect();
        Ok(Self { version, shared_plugins: take_plugins(&mut root), clusters })
    }

    /// Returns `None` if the cluster runs the shared plugins.
    fn own_plugins_of(&self, cluster: Option<usize>) -> Option<&[Entry]> {
        let plugins = &self.clusters.get(cluster?)?.own_plugins;
        if plugins.is_empty() { None } else { Some(plugins) }
    }

    fn plugins_of(&self, cluster: Option<usize>) -> &[Entry] {
        self.own_plugins_of(cluster).unwrap_or(&self.shared_plugins)
    }
}

impl ClusterOutline {
    fn new(mut keys: Value) -> Self {
        let name = take(&mut keys, "name");
        let own_plugins = take_plugins(&mut keys);
        let servers = keys.get("kafka.server").unwrap_or(&keys["kafka"]["server"]).clone();
        Self { name, servers, other_keys: Sha256::digest(keys.to_string()).into(), own_plugins }
    }
}

fn take(map: &mut Value, key: &str) -> Value {
    map.as_object_mut().and_then(|map| map.remove(key)).unwrap_or_default()
}

fn take_list(map: &mut Value, key: &str) -> Vec<Value> {
    match take(map, key) {
        Value::Array(items) => items,
        _ => Vec::new(),
    }
}

fn take_plugins(section: &mut Value) -> Vec<Entry> {
    let entry = |item: Value| {
        let (name, settings) = match item {
            Value::String(name) => (name, Value::Null),
            Value::Object(map) if map.len() == 1 => map.into_iter().next().unwrap_or_default(),
            // The entry is invalid, and no plugin has an empty name.
            other => (String::new(), other),
        };
        let settings = match settings {
            Value::Object(_) | Value::Array(_) => EntrySettings::InlineJson(settings.to_string()),
            other => EntrySettings::Elsewhere(other),
        };
        Entry { name, settings }
    };
    take_list(section, "plugins").into_iter().map(entry).collect()
}

impl InlineSettings {
    /// The version of the file that these settings are from.
    pub(super) fn file_version(&self) -> FileVersion {
        self.outline.version
    }

    pub(super) fn json(&self) -> anyhow::Result<&str> {
        match self.outline.plugins_of(self.cluster).get(self.index).map(|entry| &entry.settings) {
            Some(EntrySettings::InlineJson(json)) => Ok(json),
            _ => bail!("the plugin's entry no longer holds its settings"),
        }
    }

    /// The same plugin's settings in the current version of the file.
    pub(super) fn read_again(&self) -> anyhow::Result<Self> {
        let outline = self.file.read_again()?;
        self.find_in(outline).map_err(|reason| {
            let path = self.file.path.display();
            anyhow!(
                "lagline cannot tell which settings in {path} are this plugin's, because {reason}. \
                 Restart lagline to apply the edited file"
            )
        })
    }

    fn find_in(&self, outline: Arc<Outline>) -> anyhow::Result<Self> {
        let cluster = self.find_cluster_in(&outline)?;
        ensure!(
            self.outline.own_plugins_of(self.cluster).is_some() == outline.own_plugins_of(cluster).is_some(),
            "the plugin's cluster has changed between the shared list of plugins and a list of its own"
        );
        let index = find_plugin(self.outline.plugins_of(self.cluster), self.index, outline.plugins_of(cluster))?;
        let found = Self { file: self.file.clone(), outline, cluster, index };
        found.json()?;
        Ok(found)
    }

    fn find_cluster_in(&self, outline: &Outline) -> anyhow::Result<Option<usize>> {
        let Some(before) = self.cluster.and_then(|index| self.outline.clusters.get(index)) else {
            ensure!(outline.clusters.is_empty(), "the file now has `clusters`");
            return Ok(None);
        };
        let same_name: Vec<_> =
            outline.clusters.iter().enumerate().filter(|(_, now)| now.name == before.name).collect();
        let [(index, now)] = same_name[..] else { bail!("the file no longer has exactly one cluster {}", before.name) };
        // Two clusters may have swapped names, and each still watches the brokers that it started with.
        let has_keys_of_another_cluster = now.other_keys != before.other_keys
            && self.outline.clusters.iter().any(|other| other.other_keys == now.other_keys);
        ensure!(
            now.servers == before.servers && !has_keys_of_another_cluster,
            "the name {} now belongs to a cluster with other brokers or with another cluster's keys",
            before.name
        );
        Ok(Some(index))
    }
}

/// The index in `now` of the plugin at `index` in `before`.
fn find_plugin(before: &[Entry], index: usize, now: &[Entry]) -> anyhow::Result<usize> {
    let name = &before.get(index).context("the plugin's entry is not in the list")?.name;
    let indices_in =
        |entries: &[Entry]| Vec::from_iter((0..entries.len()).filter(|&index| entries[index].name == *name));
    let indices_before = indices_in(before);
    match (&indices_before[..], &indices_in(now)[..]) {
        (_, []) => bail!("the list no longer has a plugin {name:?}"),
        ([_], &[index_now]) => return Ok(index_now),
        _ => {}
    }
    // Only their order tells plugins with the same name apart. If two of them have changed, they may have been swapped.
    ensure!(
        before.iter().map(|entry| &entry.name).eq(now.iter().map(|entry| &entry.name)),
        "several plugins are called {name:?}, and plugins were added, removed or moved"
    );
    ensure!(
        indices_before.iter().filter(|&&index| before[index] != now[index]).count() <= 1,
        "the settings of several plugins called {name:?} changed at once, as if they were swapped"
    );
    Ok(index)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The settings after the edit of the plugin at `index` in the first cluster, or the reason for rejecting them.
    fn after_edit(before: &str, index: usize, after: &str) -> String {
        let path = Path::new("file");
        let version = FileVersion::NotRegular;
        let file = SettingsFile::new(path, version, before).unwrap();
        let running = file.inline_settings(before.contains("clusters").then_some(0), index);
        match running.find_in(Arc::new(Outline::parse(path, version, after).unwrap())) {
            Ok(found) => found.json().unwrap().to_owned(),
            Err(error) => error.to_string(),
        }
    }

    #[test]
    fn inline_settings_follow_their_plugins_name() {
        let one = "plugins: [f: [1], g: [2]]";
        let twins = "plugins: [f: [1], g, f: [2]]";
        let cases = [
            (one, 0, "plugins: [h: [9], g: [2], f: [3]]", "[3]"),
            (one, 1, "plugins: [g: [4]]", "[4]"),
            (one, 0, "plugins: [g: [2]]", "the list no longer has a plugin \"f\""),
            (one, 0, "", "the list no longer has a plugin \"f\""),
            (one, 0, "plugins: [f: other.yaml]", "the plugin's entry no longer holds its settings"),
            (one, 0, "plugins: [f: [9], f: [1], g: [2]]", "several plugins are called \"f\""),
            (one, 0, "plugins: [f: [3]]\nclusters: [name: a]", "the file now has `clusters`"),
            (twins, 2, "plugins: [f: [1], g, f: [3]]", "[3]"),
            (twins, 0, "plugins: [f: [1], g, f: [3]]", "[1]"),
            (twins, 0, "plugins: [f: [2], g, f: [1]]", "the settings of several plugins called \"f\" changed"),
            (twins, 0, "plugins: [g, f: [2]]", "several plugins are called \"f\""),
            (twins, 0, "plugins: [g, f: [9], f: [2]]", "several plugins are called \"f\""),
        ];
        for (before, index, after, expected) in cases {
            let found = after_edit(before, index, after);
            assert!(found.starts_with(expected), "{after}: {found}");
        }
    }

    #[test]
    fn inline_settings_follow_their_clusters_name() {
        let file = |clusters: [(&str, &str, &str); 2]| {
            let clusters =
                clusters.map(|(name, keys, plugins)| format!("{{name: {name}, {keys}, plugins: {plugins}}}"));
            format!("plugins: [f: [0]]\nclusters: [{}]", clusters.join(", "))
        };
        let here = "kafka.server: 'a:1'";
        let there = "kafka: {server: 'b:1'}";
        let apart = file([("a", here, "[f: [1]]"), ("b", there, "[f: [2]]")]);
        let on_one_kafka = file([("a", "group.filter: x", "[f: [1]]"), ("b", "group.filter: z", "[f: [2]]")]);
        let sharing = file([("a", here, "[]"), ("b", there, "[]")]);
        let cases = [
            (&apart, [("b", there, "[f: [2]]"), ("a", here, "[f: [3]]")], "[3]"),
            (&apart, [("a", "kafka: {server: 'a:1', timeout: 1s}", "[f: [3]]"), ("c", there, "[]")], "[3]"),
            (&apart, [("c", here, "[f: [1]]"), ("b", there, "[f: [2]]")], "the file no longer has exactly one"),
            (&apart, [("a", here, "[f: [1]]"), ("a", there, "[f: [2]]")], "the file no longer has exactly one"),
            (&apart, [("b", here, "[f: [1]]"), ("a", there, "[f: [2]]")], "the name \"a\" now belongs"),
            (&on_one_kafka, [("b", "group.filter: x", "[f: [1]]"), ("a", "group.filter: z", "[f: [2]]")], "the name"),
            (&apart, [("a", here, "[]"), ("b", there, "[f: [2]]")], "the plugin's cluster has changed between"),
            (&sharing, [("b", there, "[f: [2]]"), ("a", here, "[]")], "[0]"),
            (&sharing, [("a", here, "[f: [1]]"), ("b", there, "[]")], "the plugin's cluster has changed between"),
        ];
        for (before, after, expected) in cases {
            let found = after_edit(before, 0, &file(after));
            assert!(found.starts_with(expected), "{after:?}: {found}");
        }
    }
}
