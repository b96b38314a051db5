//! The `mirrormaker` plugin: shows MirrorMaker 2 as a group, from the topic in which Kafka Connect stores its offsets.

mod stored_offset;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet};

use common::{OneOrMany, Text};
use lagline_plugin::{ExternalGroup, Plugin, Result, Snapshot, inputs};
use serde::Deserialize;

use self::stored_offset::StoredOffset;

/// A group's name leaves out these usual names.
const USUAL_CONNECTOR: &str = "MirrorSourceConnector";
const USUAL_INPUT: &str = "offsets";
const HOW_TO_GRANT: &str = "--plugin.input=mirrormaker=offsets=kafka:mm2-offsets.SOURCE_ALIAS.internal";

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "the keys `cluster` and `topics`")]
struct Settings {
    /// MirrorMaker's alias for the cluster that lagline watches.
    cluster: Option<Text>,
    /// The topics that must be mirrored. MirrorMaker stores nothing for a topic until it has copied a record of it.
    #[serde(default)]
    topics: OneOrMany<Text>,
}

struct MirrorMaker {
    alias: Option<String>,
    topics: Vec<String>,
}

/// The next offset to copy, by topic and partition.
type Offsets = BTreeMap<String, BTreeMap<u32, u64>>;

lagline_plugin::export!(MirrorMaker);

impl Plugin for MirrorMaker {
    type Settings = Settings;

    fn new(Settings { cluster, topics }: Settings) -> Result<Self> {
        if cluster.is_none() && !topics.0.is_empty() {
            return Err("cluster: missing, but `topics` needs MirrorMaker's alias for the source cluster".into());
        }
        Ok(Self { alias: cluster.map(|alias| alias.0), topics: topics.0.into_iter().map(|topic| topic.0).collect() })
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
        let mut stored = Vec::new();
        for entry in inputs::read(input)? {
            stored.extend(StoredOffset::parse(&entry)?);
        }
        let Some(alias) = self.alias_among(&stored)? else { return Ok(Vec::new()) };

        let mut connectors = BTreeMap::<&str, Offsets>::new();
        for offset in stored.iter().filter(|offset| offset.alias == alias) {
            let partitions = connectors.entry(&offset.connector).or_default().entry(offset.topic.clone()).or_default();
            partitions.insert(offset.partition, offset.next);
        }
        for topic in &self.topics {
            if !connectors.values().any(|offsets| offsets.contains_key(topic)) {
                let only_connector = connectors.keys().next().copied().filter(|_| connectors.len() == 1);
                let offsets = connectors.entry(only_connector.unwrap_or(USUAL_CONNECTOR)).or_default();
                offsets.insert(topic.clone(), BTreeMap::new());
            }
        }
        Ok(connectors.into_iter().map(|(connector, offsets)| group(alias, connector, input, offsets)).collect())
    }

    /// Offsets from another cluster would give a wrong lag on topics of the same name, so the alias must be certain.
    fn alias_among<'a>(&'a self, stored: &'a [StoredOffset]) -> Result<Option<&'a str>> {
        let aliases = BTreeSet::from_iter(stored.iter().map(|offset| offset.alias.as_str()));
        match &self.alias {
            Some(alias) if aliases.is_empty() || aliases.contains(alias.as_str()) || !self.topics.is_empty() => {
                Ok(Some(alias))
            }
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
