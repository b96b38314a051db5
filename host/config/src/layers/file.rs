//! Reads the settings file into one shared layer, and one layer for each of its clusters.
//!
//! A key is the name of a setting, written whole or nested at any of its dots.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::layer::{Assignment, Layer, ListedPlugin};
use super::names::{MAX_NAME_BYTES, nearest, printable_part};
use super::schema::{Schema, Setting};
use super::validate::validate;
use super::value_type::ValueType;
use crate::compat::other_files;
use crate::diagnostics::Diagnostics;
use crate::plugin_files::argument::{PluginArgument, is_file};
use crate::plugin_files::inline::SettingsFile;
use crate::plugin_files::version::FileVersion;
use crate::values::{grant_in_folder, header_in_folder};
use crate::yaml::parser::MAX_FILE;
use crate::yaml::tree::{self, Node, Value};

const MAX_CLUSTERS: usize = 64;
/// These settings have no key. The file has a list of `plugins` in place of `plugin`.
const NOT_KEYS: [&str; 3] = ["config", "cluster", "plugin"];

type Entries = Vec<(String, Node)>;

#[derive(Default)]
pub struct FileLayers<'a> {
    pub shared: Layer<'a>,
    pub clusters: Vec<ClusterSection<'a>>,
    /// Present only if some plugin has inline settings, and they could be read.
    inline_settings: Option<Arc<SettingsFile>>,
}

pub struct ClusterSection<'a> {
    pub name: String,
    pub layer: Layer<'a>,
    /// The cluster's index in the file's list.
    index: usize,
}

impl FileLayers<'_> {
    /// The plugins from the file that remain in a cluster's merged layer, each with its inline settings.
    pub fn plugins_in(&self, merged: &Layer, cluster: Option<&ClusterSection>) -> Vec<PluginArgument> {
        let mut plugins = Vec::new();
        for listed in merged.iter().filter_map(|assignment| assignment.plugin.as_ref()) {
            let mut argument = listed.argument.clone();
            if let Some(index) = listed.inline_index {
                // If the inline settings could not be read, that error has been reported.
                let Some(file) = &self.inline_settings else { continue };
                argument.inline = Some(file.inline_settings(cluster.map(|cluster| cluster.index), index));
            }
            plugins.push(argument);
        }
        plugins
    }

    fn has_inline_settings(&self) -> bool {
        let all = self.shared.iter().chain(self.clusters.iter().flat_map(|cluster| cluster.layer.iter()));
        all.filter_map(|assignment| assignment.plugin.as_ref()).any(|plugin| plugin.inline_index.is_some())
    }
}

pub fn read<'a>(schema: &'a Schema, path: &Path, diagnostics: &mut Diagnostics) -> FileLayers<'a> {
    let version = FileVersion::of(path);
    let text = match lagline_files::read_text(path, MAX_FILE) {
        Ok(text) => text,
        Err(error) => {
            diagnostics.error(format!("--config: cannot read {}: {error}", path.display()));
            return FileLayers::default();
        }
    };
    let earlier_errors = diagnostics.errors.len();
    let mut layers = Reader { schema, path, diagnostics }.read_file(&text);
    if diagnostics.errors.len() > earlier_errors
        && let Some(advice) = other_files::recognise(&text)
    {
        diagnostics.errors.truncate(earlier_errors);
        diagnostics.error(format!("--config: {}: {advice}", path.display()));
        return FileLayers::default();
    }
    // The same text is used, so that an edit during start-up cannot give a plugin the settings of another.
    if layers.has_inline_settings() {
        match SettingsFile::new(path, version, &text) {
            Ok(file) => layers.inline_settings = Some(file),
            Err(error) => diagnostics.error(format!("{error:#}")),
        }
    }
    sort_by_line(&mut diagnostics.errors[earlier_errors..], path);
    layers
}

/// Sorts messages of the form `PATH:LINE: ...`.
fn sort_by_line(errors: &mut [String], path: &Path) {
    let prefix = format!("{}:", path.display());
    errors.sort_by_key(|error| error.strip_prefix(&prefix)?.split(':').next()?.parse::<usize>().ok());
}

struct Reader<'a, 'b> {
    schema: &'a Schema,
    path: &'b Path,
    diagnostics: &'b mut Diagnostics,
}

impl<'a> Reader<'a, '_> {
    fn read_file(&mut self, text: &str) -> FileLayers<'a> {
        let mut layers = FileLayers::default();
        let root = match tree::parse(text) {
            Ok(root) => root,
            Err(error) => {
                self.error(error.line, &format!("the file {}", error.kind));
                return layers;
            }
        };
        let (cluster_lists, shared) = self.split_off_key(root, "clusters");
        layers.shared = self.read_section(shared, "");
        for (_, list) in cluster_lists {
            match list.value {
                Value::List(items) if layers.clusters.is_empty() && (1..=MAX_CLUSTERS).contains(&items.len()) => {
                    layers.clusters = self.read_clusters(items);
                }
                _ => self.error(
                    list.line,
                    &format!("clusters: expected one list of 1 to {MAX_CLUSTERS} clusters, each with a `name`"),
                ),
            }
        }
        layers
    }

    /// Returns the entries of a map that have this key, and then its other entries.
    fn split_off_key(&mut self, map: Node, wanted: &str) -> (Entries, Entries) {
        if let Value::Map(entries) = map.value {
            return entries.into_iter().partition(|(key, _)| key == wanted);
        }
        if !map.value.is_null() {
            self.error(map.line, "expected keys with their values, such as `kafka.server: kafka:9092`");
        }
        (Vec::new(), Vec::new())
    }

    fn read_clusters(&mut self, items: Vec<Node>) -> Vec<ClusterSection<'a>> {
        let mut clusters = Vec::<ClusterSection>::new();
        for (index, item) in items.into_iter().enumerate() {
            let line = item.line;
            let (names, entries) = self.split_off_key(item, "name");
            let mut layer = self.read_section(entries, &format!("/clusters/{index}"));
            for misplaced in layer.assignments.extract_if(.., |assignment| assignment.setting.is_process_wide()) {
                let origin = misplaced.origin;
                self.diagnostics
                    .error(format!("{origin}: this setting is for the whole process: move it out of `clusters`"));
            }
            if let [(_, Node { value: Value::Text(name), .. })] = &names[..]
                && !name.is_empty()
                && clusters.iter().all(|other| other.name != *name)
            {
                clusters.push(ClusterSection { name: name.clone(), layer, index });
            } else {
                self.error(line, "each cluster needs one `name`, which no other cluster has");
            }
        }
        clusters
    }

    /// Reads the top of the file or one cluster. `pointer` is the section's JSON pointer (RFC 6901).
    fn read_section(&mut self, entries: Entries, pointer: &str) -> Layer<'a> {
        let mut assignments = Vec::new();
        for (key, node) in entries {
            // As in Docker Compose, a key that starts with `x-` is only a place for anchors.
            if key.starts_with("x-") {
                continue;
            }
            if key == "plugins" {
                self.read_plugins(node, pointer, &mut assignments);
            } else {
                self.read_key(&key, node, &mut assignments);
            }
        }
        validate(assignments, self.diagnostics)
    }

    fn settings_with_keys(&self) -> impl Iterator<Item = &'a Setting> + use<'a> {
        self.schema.settings.iter().filter(|setting| !NOT_KEYS.contains(&setting.name.as_str()))
    }

    fn read_key(&mut self, key: &str, node: Node, assignments: &mut Vec<Assignment<'a>>) {
        if self.diagnostics.is_full() {
            return;
        }
        if let Some(setting) = self.settings_with_keys().find(|setting| setting.name == key) {
            let first = assignments.len();
            self.read_values(setting, node, assignments);
            assignments[first..].iter_mut().for_each(|assignment| self.resolve_files_in_pair(assignment));
            return;
        }
        let prefix = format!("{key}.");
        let is_prefix = self.settings_with_keys().any(|setting| setting.name.starts_with(&prefix));
        match node.value {
            Value::Map(entries) if is_prefix => {
                for (inner_key, inner_node) in entries {
                    self.read_key(&format!("{prefix}{inner_key}"), inner_node, assignments);
                }
            }
            value if is_prefix && value.is_null() => {}
            value => self.error(node.line, &self.unknown_key(key, &value)),
        }
    }

    fn unknown_key(&self, key: &str, value: &Value) -> String {
        let key = printable_part(key);
        if key.len() >= MAX_NAME_BYTES {
            return format!("{key}...: a key is over the limit of {MAX_NAME_BYTES} bytes");
        }
        let mut known: Vec<_> = self.settings_with_keys().map(|setting| setting.name.as_str()).collect();
        known.extend(["clusters", "plugins"]);
        if let Value::Map(_) = value {
            let prefixes = self.settings_with_keys().filter_map(|setting| setting.name.rsplit_once('.'));
            known.extend(prefixes.map(|(prefix, _)| prefix));
        }
        let suggestion = nearest(known, key);
        if suggestion == key {
            format!("{key}: expected a colon and a space after the key")
        } else if key.is_empty() || matches!(value, Value::Text(text) if text.is_empty()) {
            // In `{password: a,b}`, YAML takes the rest of the password for a key without a value, so it is not quoted.
            format!("a key on this line is not known; the nearest is {suggestion}")
        } else {
            format!("{key}: there is no such key; the nearest is {suggestion}")
        }
    }

    fn read_values(&mut self, setting: &'a Setting, node: Node, assignments: &mut Vec<Assignment<'a>>) {
        match node.value {
            Value::List(items) if setting.is_list() => {
                for item in items {
                    if let Some(assignment) = self.read_scalar(setting, item) {
                        assignments.push(Assignment { is_yaml_item: true, ..assignment });
                    }
                }
            }
            Value::Map(pairs) if setting.value_type.is_pair() => {
                for (name, item) in pairs {
                    let has_several_names = setting.name.starts_with("plugin.input") || setting.name == "alerts.header";
                    if has_several_names && matches!(item.value, Value::Map(_)) {
                        // These values have several names, which may be nested as in `PLUGIN: {NAME: SOURCE}`.
                        let mut inner = Vec::new();
                        self.read_values(setting, item, &mut inner);
                        let with_name =
                            |pair: Assignment<'a>| Assignment { value: format!("{name}={}", pair.value), ..pair };
                        assignments.extend(inner.into_iter().map(with_name));
                    } else {
                        assignments.extend(self.read_pair(setting, name, item));
                    }
                }
            }
            _ => assignments.extend(self.read_scalar(setting, node)),
        }
    }

    fn resolve_files_in_pair(&self, Assignment { setting, value, .. }: &mut Assignment) {
        match setting.value_type {
            ValueType::InputGrant => *value = grant_in_folder(value, &self.resolve("")),
            ValueType::InputHeader => *value = header_in_folder(value, &self.resolve("")),
            ValueType::ReceiverFile if let Some((receiver, file)) = value.split_once('=') => {
                *value = format!("{receiver}={}", self.resolve(file.trim()).display());
            }
            _ => {}
        }
    }

    fn read_pair(&mut self, setting: &'a Setting, name: String, node: Node) -> Option<Assignment<'a>> {
        let line = node.line;
        let assignment = self.read_scalar(setting, node)?;
        let value = if !name.contains('=') {
            format!("{name}={}", assignment.value)
        } else if assignment.value.is_empty() {
            // YAML reads `{env=prod}` as a key without a value.
            name
        } else {
            self.error(line, &format!("{}: a name in the map holds a `=`: write NAME: VALUE", setting.name));
            return None;
        };
        Some(Assignment { value, is_yaml_item: true, ..assignment })
    }

    fn read_scalar(&mut self, setting: &'a Setting, node: Node) -> Option<Assignment<'a>> {
        let Value::Text(text) = node.value else {
            self.error(node.line, &format!("{}: expected {}", setting.name, setting.placeholder()));
            return None;
        };
        // A block scalar ends in a line break.
        let text = text.trim_end_matches(['\r', '\n']);
        let value = match setting.value_type {
            ValueType::Path | ValueType::CacheFolder if !text.is_empty() => self.resolve(text).display().to_string(),
            ValueType::UrlOrFile if let Some(file) = text.strip_prefix('@') => {
                format!("@{}", self.resolve(file).display())
            }
            _ => text.to_owned(),
        };
        Some(Assignment::new(setting, value, self.at_line(node.line, &setting.name)))
    }

    fn read_plugins(&mut self, list: Node, section_pointer: &str, assignments: &mut Vec<Assignment<'a>>) {
        const EXPECTED: &str = "plugins: expected a list of `NAME`, `NAME: SETTINGS_FILE` or `NAME: {SETTINGS}`";
        let Some(setting) = self.schema.setting("plugin") else { return };
        let Value::List(items) = list.value else {
            self.error(list.line, EXPECTED);
            return;
        };
        for (index, item) in items.iter().enumerate() {
            let plugin = match &item.value {
                Value::Text(name) if !name.is_empty() && !name.contains('=') => {
                    self.listed_plugin(name, &Value::Text(String::new()), section_pointer, index)
                }
                Value::Map(entries) if let [(name, settings)] = &entries[..] => {
                    self.listed_plugin(name, &settings.value, section_pointer, index)
                }
                _ => {
                    self.error(item.line, EXPECTED);
                    continue;
                }
            };
            let name = plugin.argument.plugin.clone();
            let origin = self.at_line(item.line, "plugins");
            assignments.push(Assignment { plugin: Some(plugin), ..Assignment::new(setting, name, origin) });
        }
    }

    fn listed_plugin(&self, name: &str, settings: &Value, section_pointer: &str, index: usize) -> ListedPlugin {
        let plugin = if is_file(name) { self.resolve(name).display().to_string() } else { name.to_owned() };
        let mut argument = PluginArgument::new(&plugin, None);
        let mut inline_index = None;
        match settings {
            Value::Text(file) if file.is_empty() => {}
            Value::Text(file) => {
                // The pointer is split off first, because the name of the file's folder may hold a `#`.
                argument = PluginArgument::new(&plugin, Some(file));
                argument.settings = argument.settings.map(|file| self.resolve(file));
            }
            Value::List(_) | Value::Map(_) => {
                inline_index = Some(index);
                argument.settings = Some(self.path.to_owned());
                // The pointer to inline settings is used only in messages.
                argument.pointer = format!("{section_pointer}/plugins/{index}");
            }
        }
        ListedPlugin { argument, inline_index }
    }

    /// A path in the settings file is relative to that file.
    fn resolve(&self, path: impl AsRef<Path>) -> PathBuf {
        self.path.with_file_name("").join(path)
    }

    fn at_line(&self, line: usize, text: &str) -> String {
        format!("{}:{line}: {text}", self.path.display())
    }

    fn error(&mut self, line: usize, message: &str) {
        self.diagnostics.error(self.at_line(line, message));
    }
}
