//! The `mirrormaker` plugin: shows MirrorMaker 2 as a group, from the topic in which Kafka Connect stores its offsets.

mod stored_offset;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet};

use common::{OneOrMany, Text};
use lagline_plugin::{ExternalGroup, Plugin, Result, Snapshot, inputs};
use regex_lite::{Regex, escape};
use serde::Deserialize;

use self::stored_offset::{Heartbeat, StoredOffset};

/// A group's name leaves out these usual names.
const USUAL_CONNECTOR: &str = "MirrorSourceConnector";
const USUAL_INPUT: &str = "offsets";
const HOW_TO_GRANT: &str = "--plugin.input=mirrormaker=offsets=kafka:mm2-offsets.SOURCE_ALIAS.internal";
/// MirrorMaker's default for `topics.exclude`.
const DEFAULT_EXCLUDED: &str = r"mm2.*\.internal, .*\.replica, __.*";
/// MirrorMaker never copies these, whatever its settings.
const INTERNAL_TOPICS: &str = r"__.*, \..*, mm2.*\.internal, .*\.checkpoints\.internal";

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "the keys `topics`, `exclude`, `cluster` and `target`")]
struct Settings {
    /// MirrorMaker's `topics`. It stores nothing for a topic until it has copied a record of it, so its offsets do not
    /// show which topics it should copy.
    #[serde(default)]
    topics: OneOrMany<Text>,
    /// MirrorMaker's `topics.exclude`.
    exclude: Option<OneOrMany<Text>>,
    /// MirrorMaker's alias for the cluster that lagline watches.
    cluster: Option<Text>,
    /// MirrorMaker's alias for the cluster that it copies to.
    target: Option<Text>,
}

struct MirrorMaker {
    alias: Option<String>,
    target: Option<String>,
    included: Regex,
    excluded: Regex,
}

/// The next offset to copy, by topic and partition.
type Offsets = BTreeMap<String, BTreeMap<u32, u64>>;

lagline_plugin::export!(MirrorMaker);

impl Plugin for MirrorMaker {
    type Settings = Settings;

    fn new(Settings { topics, exclude, cluster, target }: Settings) -> Result<Self> {
        let join = |list: OneOrMany<Text>| Vec::from_iter(list.0.into_iter().map(|text| text.0)).join(",");
        let included = join(topics);
        if included.trim().is_empty() {
            return Err("topics: missing: give MirrorMaker's own `topics`, or `.*` if it has none, so that a topic \
                that it has never copied shows as behind"
                .into());
        }
        let excluded = exclude.map_or(DEFAULT_EXCLUDED.to_owned(), join);
        let compile = |key, patterns| Regex::new(&whole_names(patterns)).map_err(|error| format!("{key}: {error}"));
        Ok(Self {
            alias: cluster.map(|alias| alias.0),
            target: target.map(|alias| alias.0),
            included: compile("topics", &included)?,
            excluded: compile("exclude", &excluded)?,
        })
    }

    fn source(&mut self) -> Result<Vec<ExternalGroup>> {
        let mut groups = Vec::new();
        for input in inputs::granted() {
            let added = self.groups_in(&input.name).map_err(|error| format!("input {}: {error}", input.name))?;
            groups.extend(added);
        }
        Ok(groups)
    }

    /// lagline does not call `source` without an input, so the operator is told here.
    fn derive(&mut self, _: &Snapshot) -> Result<Vec<lagline_plugin::Gauge>> {
        if inputs::granted().is_empty() {
            return Err(format!("the plugin has no input: add {HOW_TO_GRANT}").into());
        }
        Ok(Vec::new())
    }
}

impl MirrorMaker {
    fn groups_in(&self, input: &str) -> Result<Vec<ExternalGroup>> {
        let (mut stored, mut heartbeats) = (Vec::new(), Vec::new());
        for entry in inputs::read(input)? {
            stored.extend(StoredOffset::parse(&entry)?);
            heartbeats.extend(Heartbeat::parse(&entry));
        }
        let Some(alias) = self.alias_among(&stored, &heartbeats)? else { return Ok(Vec::new()) };

        // MirrorMaker keeps the offsets of a topic that it is no longer set to copy.
        let is_copied = |topic: &str| self.included.is_match(topic) && !self.excluded.is_match(topic);
        let mut connectors = BTreeMap::<&str, Offsets>::new();
        for offset in stored.iter().filter(|offset| offset.alias == alias && is_copied(&offset.topic)) {
            let partitions = connectors.entry(&offset.connector).or_default().entry(offset.topic.clone()).or_default();
            partitions.insert(offset.partition, offset.next);
        }
        let mut excluded = INTERNAL_TOPICS.to_owned();
        // MirrorMaker does not copy a topic back to a cluster that it has come from, even by way of others.
        for target in self.targets_of(alias, &heartbeats)? {
            excluded += &format!(r",(?:.*\.)?{}\..*", escape(target));
        }
        // The topics that no connector has copied yet go to the only connector, or else to the usual one.
        let only_connector = connectors.keys().next().copied().filter(|_| connectors.len() == 1);
        let responsible = only_connector.unwrap_or(USUAL_CONNECTOR);
        for (_, offsets) in connectors.iter().filter(|(connector, _)| **connector != responsible) {
            excluded.extend(offsets.keys().map(|topic| format!(",{}", escape(topic))));
        }
        let offsets = connectors.entry(responsible).or_default();
        offsets.insert(self.included.to_string(), BTreeMap::new());
        offsets.insert(format!("!{}|{}", self.excluded, whole_names(&excluded)), BTreeMap::new());
        Ok(connectors.into_iter().map(|(connector, offsets)| group(alias, connector, input, offsets)).collect())
    }

    /// Without the target's alias, the topics that have come from the target would show as never copied.
    fn targets_of<'a>(&'a self, alias: &str, heartbeats: &'a [Heartbeat]) -> Result<BTreeSet<&'a str>> {
        let outgoing = heartbeats.iter().filter(|heartbeat| heartbeat.source_cluster_alias == alias);
        let mut targets = BTreeSet::from_iter(outgoing.map(|heartbeat| heartbeat.target_cluster_alias.as_str()));
        targets.extend(self.target.as_deref());
        if targets.is_empty() {
            return Err(
                "the topic has no heartbeat that names the target cluster: set `target` to MirrorMaker's alias \
                for the cluster that it copies to"
                    .into(),
            );
        }
        Ok(targets)
    }

    /// Offsets from another cluster would give a wrong lag on topics of the same name, so the alias must be certain.
    fn alias_among<'a>(&'a self, stored: &'a [StoredOffset], heartbeats: &'a [Heartbeat]) -> Result<Option<&'a str>> {
        let mut aliases = BTreeSet::from_iter(stored.iter().map(|offset| offset.alias.as_str()));
        if aliases.is_empty() || self.alias.is_some() {
            aliases.extend(heartbeats.iter().map(|heartbeat| heartbeat.source_cluster_alias.as_str()));
        }
        match &self.alias {
            Some(alias) if aliases.is_empty() || aliases.contains(alias.as_str()) => Ok(Some(alias)),
            Some(alias) => {
                Err(format!("the setting `cluster` is {alias:?}, but the offsets are from {aliases:?}").into())
            }
            None if aliases.len() > 1 => {
                Err(format!("the offsets are from {aliases:?}: set `cluster` to the one that lagline watches").into())
            }
            None => Ok(aliases.first().copied()),
        }
    }
}

/// Joins a list of MirrorMaker's patterns into one. Each must match a topic's whole name.
fn whole_names(patterns: &str) -> String {
    format!("^(?:{})$", Vec::from_iter(patterns.split(',').map(str::trim)).join("|"))
}

fn group(alias: &str, connector: &str, input: &str, offsets: Offsets) -> ExternalGroup {
    let mut group = ExternalGroup::new(format!("mirrormaker.{alias}"));
    for (name, usual) in [(connector, USUAL_CONNECTOR), (input, USUAL_INPUT)] {
        if name != usual {
            group.name += &format!(".{name}");
        }
    }
    // MirrorMaker copies a partition from its start until it has stored an offset for it.
    group.starts_at_earliest = true;
    for (topic, partitions) in offsets {
        group.add(topic, partitions);
    }
    group
}
