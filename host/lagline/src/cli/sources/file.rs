//! The settings file. A key is a flag's name, whole or nested at its dots.

use std::path::Path;
use std::sync::Arc;

use clap::Arg;
use lagline_sandbox::BUNDLED;

use super::catalogue::{Catalogue, MAX_NAME_BYTES, is_repeatable, nearest, quotable, value_name};
use super::yaml::{self, Node, Value};
use super::{Given, Layer, Remarks};
use crate::cli::PROCESS_HEADINGS;
use crate::plugins::{FileMark, PluginArgument, SettingsFile, file_mark, settings_limits};

const MAX_CLUSTERS: usize = 64;
const NOT_IN_A_FILE: [&str; 2] = ["config", "cluster"];

#[derive(Default)]
pub(super) struct File<'a> {
    pub shared: Layer<'a>,
    pub clusters: Vec<ClusterSection<'a>>,
    /// `None` unless some plugin has inline settings, and they could be read.
    for_plugins: Option<Arc<SettingsFile>>,
}

pub(super) struct ClusterSection<'a> {
    pub name: String,
    /// In the file's list.
    index: usize,
    pub keys: Layer<'a>,
}

/// An item of `plugins`.
#[derive(Clone)]
pub(super) struct ListedPlugin {
    argument: PluginArgument,
    /// Its index in the list, if its settings are inline.
    inline_index: Option<usize>,
}

impl File<'_> {
    /// `None` if its inline settings could not be read, which is among the mistakes.
    pub fn argument_for(&self, plugin: &ListedPlugin, cluster: Option<&ClusterSection>) -> Option<PluginArgument> {
        let mut argument = plugin.argument.clone();
        if let Some(index) = plugin.inline_index {
            let cluster = cluster.map(|cluster| cluster.index);
            argument.inline = Some(self.for_plugins.as_ref()?.inline_settings(cluster, index));
        }
        Some(argument)
    }

    fn has_inline_settings(&self) -> bool {
        let mut all = self.shared.iter().chain(self.clusters.iter().flat_map(|cluster| &cluster.keys));
        all.any(|given| given.plugin.as_ref().is_some_and(|plugin| plugin.inline_index.is_some()))
    }
}

struct Reader<'a, 'b> {
    catalogue: &'a Catalogue,
    path: &'b Path,
    remarks: &'b mut Remarks,
}

pub(super) fn read<'a>(catalogue: &'a Catalogue, path: &Path, remarks: &mut Remarks) -> File<'a> {
    let mistakes_before = remarks.mistakes.len();
    let mark = file_mark(path);
    let file = match lagline_files::read_text(path, settings_limits::MAX_FILE) {
        Ok(text) => Reader { catalogue, path, remarks }.file(&text, mark),
        Err(error) => {
            remarks.mistakes.push(format!("--config: cannot read {}: {error}", path.display()));
            File::default()
        }
    };
    let prefix = format!("{}:", path.display());
    let line = |mistake: &String| mistake.strip_prefix(&prefix)?.split(':').next()?.parse::<usize>().ok();
    remarks.mistakes[mistakes_before..].sort_by_key(line);
    file
}

impl<'a> Reader<'a, '_> {
    fn file(&mut self, text: &str, mark: FileMark) -> File<'a> {
        let mut file = File::default();
        let root = match yaml::parse(text) {
            Ok(root) => root,
            Err((line, why)) => {
                self.refuse(line, &why);
                return file;
            }
        };
        let (clusters, shared) = self.entries(root).into_iter().partition::<Vec<_>, _>(|(key, _)| key == "clusters");
        file.shared = self.section(shared, "");
        for (_, list) in clusters {
            self.clusters(list, &mut file.clusters);
        }
        // From the same text, so that an edit during the start cannot give a plugin another's settings.
        if file.has_inline_settings() {
            match SettingsFile::new(self.path, mark, text) {
                Ok(parsed) => file.for_plugins = Some(parsed),
                Err(error) => self.remarks.mistakes.push(format!("{error:#}")),
            }
        }
        file
    }

    fn refuse(&mut self, line: usize, why: &str) {
        if !self.remarks.has_too_many_mistakes() {
            self.remarks.mistakes.push(format!("{}:{line}: {why}", self.path.display()));
        }
    }

    fn entries(&mut self, node: Node) -> Vec<(String, Node)> {
        match node.value {
            Value::Map(entries) => return entries,
            Value::Text(text) if text.is_empty() => {}
            _ => self.refuse(node.line, "expected keys with their values, such as `kafka.server: kafka:9092`"),
        }
        Vec::new()
    }

    fn clusters(&mut self, list: Node, clusters: &mut Vec<ClusterSection<'a>>) {
        let items = match list.value {
            Value::List(items) if clusters.is_empty() && (1..=MAX_CLUSTERS).contains(&items.len()) => items,
            _ => {
                return self.refuse(
                    list.line,
                    &format!("clusters: expected one list of 1 to {MAX_CLUSTERS}, each with a `name`"),
                );
            }
        };
        for (at, item) in items.into_iter().enumerate() {
            let line = item.line;
            let (names, rest) = self.entries(item).into_iter().partition::<Vec<_>, _>(|(key, _)| key == "name");
            let mut layer = self.section(rest, &format!("/clusters/{at}"));
            for given in
                layer.extract_if(.., |it| it.flag.get_help_heading().is_none_or(|it| PROCESS_HEADINGS.contains(&it)))
            {
                self.remarks
                    .mistakes
                    .push(format!("{}: it is for the whole process: move it out of `clusters`", given.origin));
            }
            match &names[..] {
                [(_, Node { value: Value::Text(name), .. })]
                    if !name.is_empty() && clusters.iter().all(|other| other.name != *name) =>
                {
                    clusters.push(ClusterSection { name: name.clone(), index: at, keys: layer });
                }
                _ => self.refuse(line, "each cluster needs one `name`, which no other has"),
            }
        }
    }

    /// `pointer` leads to the section, as in RFC 6901.
    fn section(&mut self, entries: Vec<(String, Node)>, pointer: &str) -> Layer<'a> {
        let mut layer = Layer::new();
        for (key, node) in entries {
            match key.as_str() {
                "plugins" => self.plugins(node, pointer, &mut layer),
                // As in Compose, a place for anchors.
                _ if key.starts_with("x-") => {}
                _ => self.key(key, node, &mut layer),
            }
        }
        self.catalogue.sound(layer, self.remarks)
    }

    fn flags(&self) -> impl Iterator<Item = (&'a str, &'a Arg)> + use<'a> {
        let flags = self.catalogue.settings.iter().filter_map(|flag| Some((flag.get_long()?, flag)));
        flags.filter(|(long, _)| !NOT_IN_A_FILE.contains(long))
    }

    fn key(&mut self, key: String, node: Node, layer: &mut Layer<'a>) {
        if self.remarks.has_too_many_mistakes() {
            return;
        }
        if quotable(&key).len() >= MAX_NAME_BYTES {
            let why = format!("{}...: a key is over the limit of {MAX_NAME_BYTES} bytes", quotable(&key));
            return self.refuse(node.line, &why);
        }
        let has_keys_under =
            self.flags().any(|(long, _)| long.strip_prefix(&key).is_some_and(|it| it.starts_with('.')));
        match (self.flags().find(|&(long, _)| long == key && long != "plugin"), node.value) {
            (Some((_, flag)), value) => self.values(flag, Node { line: node.line, value }, layer),
            (None, Value::Map(entries)) if has_keys_under => {
                entries.into_iter().for_each(|(inner, node)| self.key(format!("{key}.{inner}"), node, layer));
            }
            (None, Value::Text(text)) if has_keys_under && text.is_empty() => {}
            (None, value) => {
                let keys =
                    self.flags().map(|(long, _)| long).filter(|&it| it != "plugin").chain(["clusters", "plugins"]);
                let groups = self.flags().filter_map(|(long, _)| Some(long.rsplit_once('.')?.0));
                let groups = groups.filter(|_| matches!(value, Value::Map(_)));
                let why = match nearest(keys.chain(groups), quotable(&key)) {
                    nearest if nearest == quotable(&key) => "expected a colon and a space after the key".to_owned(),
                    nearest => format!("there is no such key; the nearest is {nearest}"),
                };
                self.refuse(node.line, &format!("{}: {why}", quotable(&key)));
            }
        }
    }

    fn values(&mut self, flag: &'a Arg, node: Node, layer: &mut Layer<'a>) {
        let (long, takes_pairs) = (flag.get_long().unwrap_or_default(), value_name(flag).contains('='));
        let is_one_item = !matches!(node.value, Value::Text(_));
        let is_empty = |node: &Node| matches!(&node.value, Value::Text(text) if text.is_empty());
        let items = match node.value {
            Value::Text(_) => vec![(String::new(), node)],
            Value::List(items) if is_repeatable(flag) => items.into_iter().map(|it| (String::new(), it)).collect(),
            Value::Map(pairs) if takes_pairs && pairs.iter().any(|(key, it)| key.contains('=') && !is_empty(it)) => {
                return self.refuse(node.line, &format!("{long}: a name in the map holds a `=`: write NAME: VALUE"));
            }
            Value::Map(pairs) if takes_pairs => {
                // YAML reads `{env=prod}` as a key without a value.
                pairs.into_iter().map(|(key, it)| (if key.contains('=') { key } else { key + "=" }, it)).collect()
            }
            _ => return self.refuse(node.line, &format!("{long}: expected {}", value_name(flag))),
        };
        for (prefix, Node { line, value }) in items {
            match value {
                Value::Text(text) => {
                    // A block scalar ends in a line break.
                    let text = text.trim_end_matches(['\r', '\n']);
                    let value = match (value_name(flag), text.strip_prefix('@')) {
                        ("FILE" | "FOLDER", _) if !text.is_empty() => self.beside(text),
                        ("URL", Some(file)) if long.starts_with("alerts.") => format!("@{}", self.beside(file)),
                        _ => prefix + text,
                    };
                    let origin = format!("{}:{line}: {long}", self.path.display());
                    layer.push(Given { is_one_item, ..Given::new(flag, value, origin) });
                }
                _ => self.refuse(line, &format!("{long}: expected {}", value_name(flag))),
            }
        }
    }

    fn plugins(&mut self, list: Node, pointer: &str, layer: &mut Layer<'a>) {
        const EXPECTED: &str = "plugins: expected a list of `NAME`, `NAME: SETTINGS_FILE` or `NAME: {SETTINGS}`";
        let (Value::List(items), Some((_, flag))) = (list.value, self.flags().find(|&(long, _)| long == "plugin"))
        else {
            return self.refuse(list.line, EXPECTED);
        };
        for (at, Node { line, value }) in items.into_iter().enumerate() {
            let (name, settings) = match value {
                Value::Text(name) if !name.is_empty() && !name.contains('=') => (name, Value::Text(String::new())),
                Value::Map(mut entries) if entries.len() == 1 => {
                    let (name, settings) = entries.remove(0);
                    (name, settings.value)
                }
                _ => {
                    self.refuse(line, EXPECTED);
                    continue;
                }
            };
            let plugin = if BUNDLED.iter().any(|it| it.name == name) { name.clone() } else { self.beside(&name) };
            let mut listed = ListedPlugin { argument: PluginArgument::new(&plugin, None), inline_index: None };
            match settings {
                Value::Text(file) if file.is_empty() => {}
                Value::Text(file) => {
                    listed.argument = PluginArgument::new(&plugin, Some(&file));
                    listed.argument.settings =
                        listed.argument.settings.map(|file| self.path.with_file_name("").join(file));
                }
                _ => {
                    listed.inline_index = Some(at);
                    listed.argument.settings = Some(self.path.to_owned());
                    // Only for messages.
                    listed.argument.pointer = format!("{pointer}/plugins/{at}");
                }
            }
            let origin = format!("{}:{line}: plugins", self.path.display());
            layer.push(Given { plugin: Some(listed), ..Given::new(flag, plugin, origin) });
        }
    }

    /// A path in the file is relative to the file.
    fn beside(&self, path: &str) -> String {
        self.path.with_file_name("").join(path).display().to_string()
    }
}
