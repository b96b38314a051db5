//! Parses one record of Kafka Connect's offsets topic.

use lagline_plugin::Result;
use lagline_plugin::inputs::Entry;
use serde::Deserialize;
use serde_json::Value;

pub struct StoredOffset {
    pub connector: String,
    /// MirrorMaker's alias for the source cluster.
    pub alias: String,
    pub topic: String,
    pub partition: u32,
    /// The next offset to copy.
    pub next: u64,
}

#[derive(Deserialize)]
struct SourcePartition {
    cluster: String,
    topic: String,
    partition: u32,
}

#[derive(Deserialize)]
struct LastCopied {
    offset: i64,
}

impl StoredOffset {
    /// Returns `None` for the offsets of other connectors, such as MirrorMaker's heartbeats and checkpoints.
    pub fn parse(entry: &Entry) -> Result<Option<Self>> {
        let (connector, source): (String, Value) = serde_json::from_slice(&entry.key).map_err(|_| {
            "a key is not one of Kafka Connect's: give the topic of MirrorMaker's offsets, such as mm2-offsets.a.internal"
        })?;
        let Ok(SourcePartition { cluster, topic, partition }) = serde_json::from_value(source) else { return Ok(None) };
        let LastCopied { offset } = entry.json().map_err(|error| format!("a value holds no offset: {error}"))?;
        // MirrorMaker takes a negative offset for none.
        let Ok(last_copied) = u64::try_from(offset) else { return Ok(None) };
        Ok(Some(Self { connector, alias: cluster, topic, partition, next: last_copied + 1 }))
    }
}

/// The key under which MirrorMaker's heartbeat connector stores its offset, from the moment that it starts.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Heartbeat {
    pub source_cluster_alias: String,
    pub target_cluster_alias: String,
}

impl Heartbeat {
    pub fn parse(entry: &Entry) -> Option<Self> {
        serde_json::from_slice::<(String, Self)>(&entry.key).ok().map(|(_connector, heartbeat)| heartbeat)
    }
}
