//! A topic's configs, and what follows from them.

use std::collections::BTreeMap;
use std::time::Duration;

use super::ids::Name;

/// Config values by key, both spelled as Kafka spells them.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct TopicConfigs(pub BTreeMap<Name, Name>);

/// When Kafka deletes a topic's records.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Retention {
    Unlimited,
    Time(Duration),
    /// The configs are unknown, or a size limit may delete records at any age.
    Unpredictable,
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

    pub fn retention(&self) -> Retention {
        let Some(policy) = self.get("cleanup.policy") else { return Retention::Unpredictable };
        if !policy.contains("delete") {
            return Retention::Unlimited;
        }
        match (self.retention_ms(), self.retention_bytes()) {
            (Some(..0), Some(..0)) => Retention::Unlimited,
            (Some(millis), Some(..0)) => Retention::Time(Duration::from_millis(millis as u64)),
            _ => Retention::Unpredictable,
        }
    }
}

impl<Text: Into<Name>> FromIterator<(Text, Text)> for TopicConfigs {
    fn from_iter<Pairs: IntoIterator<Item = (Text, Text)>>(pairs: Pairs) -> Self {
        Self(pairs.into_iter().map(|(key, value)| (key.into(), value.into())).collect())
    }
}
