//! Splits a cluster's groups and topics between processes.

use std::str::FromStr;

use super::text::stable_hash;

const MAX_SHARDS: u32 = 1024;

/// One of `count` shards, numbered from 0. The default shard is the whole cluster.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shard {
    index: u32,
    count: u32,
}

impl Default for Shard {
    fn default() -> Self {
        Self { index: 0, count: 1 }
    }
}

impl Shard {
    pub fn new(index: u32, count: u32) -> Option<Self> {
        (index < count && count <= MAX_SHARDS).then_some(Self { index, count })
    }

    pub fn index(self) -> u32 {
        self.index
    }

    pub fn count(self) -> u32 {
        self.count
    }

    pub fn is_whole(self) -> bool {
        self.count == 1
    }

    /// The first shard reports the figures of the cluster and its brokers.
    pub fn is_first(self) -> bool {
        self.index == 0
    }

    /// The index of the shard that owns a group or a topic.
    ///
    /// This function must never change, or shards that run different versions of lagline would overlap.
    pub fn owner_of(self, name: &str) -> u32 {
        let hash = stable_hash(name.bytes());
        // FNV-1a's low bits alone are poorly mixed.
        let mixed = (hash ^ (hash >> 32)).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32;
        (mixed % u64::from(self.count)) as u32
    }

    pub fn owns(self, name: &str) -> bool {
        self.is_whole() || self.owner_of(name) == self.index
    }

    fn parse(text: &str) -> Option<Self> {
        let (index_or_pod, count) = text.trim().split_once('/')?;
        let index = match index_or_pod.rsplit_once('-') {
            Some((stateful_set, ordinal)) if !stateful_set.is_empty() => ordinal,
            _ => index_or_pod,
        };
        Self::new(index.parse().ok()?, count.parse().ok()?)
    }
}

impl FromStr for Shard {
    type Err = &'static str;

    /// Accepts `2/4`, or a StatefulSet's pod name in place of the index, as in `lagline-2/4`.
    fn from_str(text: &str) -> Result<Self, Self::Err> {
        Self::parse(text).ok_or("expected I/N, such as 0/4 or lagline-3/4, with I from 0 to N-1 and N up to 1024")
    }
}
