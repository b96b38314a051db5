//! The data that lagline reads for plugins from outside the cycle.

use std::sync::Arc;

use super::ids::Name;
use super::text::stable_hash;

/// One input of one plugin, as it was when a cycle began.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Input {
    pub plugin: Name,
    pub name: Name,
    /// `None` until the input has been read.
    pub content: Option<InputContent>,
    /// The time since the last good read.
    pub age_ms: Option<u64>,
    /// The input has never been read, or is older than its limit.
    pub is_stale: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct InputContent {
    /// A hash of the entries, which has 53 bits so that any language holds it exactly.
    pub version: u64,
    /// The entries are ordered by key.
    pub entries: Arc<[InputEntry]>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct InputEntry {
    pub key: Vec<u8>,
    pub value: Vec<u8>,
}

impl InputContent {
    pub fn new(mut entries: Vec<InputEntry>) -> Self {
        entries.sort_unstable();
        let fields = entries.iter().flat_map(|entry| [&entry.key, &entry.value]);
        let bytes =
            fields.flat_map(|field| (field.len() as u64).to_le_bytes().into_iter().chain(field.iter().copied()));
        Self { version: stable_hash(bytes) >> 11, entries: entries.into() }
    }
}

impl InputEntry {
    /// What an entry counts for against an input's size limit. It includes the memory that an empty entry takes.
    pub fn size_of(key: &[u8], value: &[u8]) -> u64 {
        (key.len() + value.len() + size_of::<Self>()) as u64
    }
}
