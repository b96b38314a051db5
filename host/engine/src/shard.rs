//! Splits a cluster's groups and topics between processes.

use std::str::FromStr;

const MAX_SHARDS: u32 = 1024;

/// One of `count`, from 0. The default is the whole cluster.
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

    /// It speaks for the cluster and its brokers.
    pub fn is_first(self) -> bool {
        self.index == 0
    }

    /// The index of the shard that has a group or a topic. It must never change, or shards of two releases would overlap.
    pub fn owner_of(self, name: &str) -> u32 {
        let fnv = crate::stable_hash(name.bytes());
        // FNV-1a's low bits alone are poorly mixed.
        (((fnv ^ fnv >> 32).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32) % u64::from(self.count)) as u32
    }

    pub fn owns(self, name: &str) -> bool {
        self.is_whole() || self.owner_of(name) == self.index
    }
}

impl FromStr for Shard {
    type Err = &'static str;

    /// `2/4`, or with a StatefulSet's pod name, `lagline-2/4`.
    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let read = || {
            let (pod, count) = text.trim().split_once('/')?;
            let index = pod.rsplit_once('-').filter(|(name, _)| !name.is_empty()).map_or(pod, |(_, ordinal)| ordinal);
            Self::new(index.parse().ok()?, count.parse().ok()?)
        };
        read().ok_or("expected I/N, such as 0/4 or lagline-3/4, with I from 0 to N-1 and N up to 1024")
    }
}
