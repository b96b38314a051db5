//! A topic's configs, and what follows from them.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::ids::Name;

/// Config values by key, both spelled as Kafka spells them.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct TopicConfigs(pub BTreeMap<Name, Name>);

/// When Kafka deletes a topic's records.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Retention {
    /// `None` means no limit, as it does for `bytes`.
    pub time: Option<Duration>,
    /// The limit on the size of each partition.
    pub bytes: Option<u64>,
}

impl TopicConfigs {
    /// The keys that lagline always reads, besides those that the user picks.
    pub const KEYS: [&str; 5] =
        ["cleanup.policy", "min.insync.replicas", "remote.storage.enable", "retention.bytes", "retention.ms"];

    pub fn get(&self, key: &str) -> Option<&str> {
        self.0.get(key).map(|value| &**value)
    }

    pub fn may_be_compacted(&self) -> bool {
        self.get("cleanup.policy").is_none_or(|policy| policy.contains("compact"))
    }

    /// A hosted service that leaves the config out may still tier the topic.
    pub fn may_be_tiered(&self) -> bool {
        self.get("remote.storage.enable") != Some("false")
    }

    pub fn min_in_sync(&self) -> Option<u32> {
        self.get("min.insync.replicas")?.parse().ok()
    }

    /// A negative value means no limit.
    pub fn retention_ms(&self) -> Option<i64> {
        self.get("retention.ms")?.parse().ok()
    }

    /// The limit applies to each partition. A negative value means no limit.
    pub fn retention_bytes(&self) -> Option<i64> {
        self.get("retention.bytes")?.parse().ok()
    }

    /// Returns `None` if a config that it depends on is missing.
    pub fn retention(&self) -> Option<Retention> {
        if !self.get("cleanup.policy")?.contains("delete") {
            return Some(Retention::default());
        }
        let time = self.retention_ms()?.try_into().ok().map(Duration::from_millis);
        Some(Retention { time, bytes: self.retention_bytes()?.try_into().ok() })
    }

    /// Unlike [`Self::may_be_tiered`], this is false if the config is missing.
    pub fn is_tiered(&self) -> bool {
        self.get("remote.storage.enable") == Some("true")
    }
}

impl<Text: Into<Name>> FromIterator<(Text, Text)> for TopicConfigs {
    fn from_iter<Pairs: IntoIterator<Item = (Text, Text)>>(pairs: Pairs) -> Self {
        Self(pairs.into_iter().map(|(key, value)| (key.into(), value.into())).collect())
    }
}
