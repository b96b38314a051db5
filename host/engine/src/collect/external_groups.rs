//! The groups whose offsets come from source plugins instead of a coordinator.

use foldhash::HashSet;
use regex::{Regex, RegexBuilder};

use super::settings::CollectorSettings;
use crate::model::{GroupType, Name};

const MAX_COMPILED_PATTERN_BYTES: usize = 4 << 20;

/// What all the sources gave before a cycle began. Any end offset of that cycle is therefore newer than these offsets.
#[derive(Clone, Debug, Default)]
pub struct ExternalGroups {
    pub read: Vec<ExternalGroup>,
    /// The last known groups of the sources that have failed or are stale.
    pub unreadable: Vec<Name>,
    /// Some source has yet to give fresh offsets, so a group from before a restart may still be one of its groups.
    pub is_provisional: bool,
    /// Some source may have groups that lagline has never seen.
    pub may_lack_groups: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ExternalGroup {
    pub name: Name,
    pub topics: Vec<ExternalTopic>,
    /// A partition without an offset is read from its start.
    pub starts_at_earliest: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ExternalTopic {
    /// A topic's name, or a pattern. `^REGEX` adds the topics that match, and `!^REGEX` keeps them from being added.
    pub name: Name,
    /// Partition numbers, each with the next offset to read.
    pub offsets: Vec<(u32, u64)>,
}

/// Counts the external groups that a cycle has left out.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct LeftOutGroups {
    /// Kafka or an earlier source has a group of that name.
    pub with_taken_names: usize,
    /// None of the group's topics is among those that lagline reads.
    pub without_topics: usize,
}

impl ExternalTopic {
    /// No topic's name can start like a pattern.
    pub fn is_pattern(&self) -> bool {
        self.name.starts_with(['^', '!'])
    }

    pub fn compile_pattern(&self) -> Result<Regex, regex::Error> {
        RegexBuilder::new(self.name.trim_start_matches('!')).size_limit(MAX_COMPILED_PATTERN_BYTES).build()
    }
}

impl ExternalGroup {
    fn expand_patterns<'a>(&mut self, all_topics: impl Iterator<Item = &'a Name>) {
        let (mut included, mut excluded) = (Vec::new(), Vec::new());
        for pattern in self.topics.extract_if(.., |topic| topic.is_pattern()) {
            let list = if pattern.name.starts_with('!') { &mut excluded } else { &mut included };
            list.extend(pattern.compile_pattern());
        }
        if included.is_empty() {
            return;
        }
        let any_matches = |patterns: &[Regex], name: &str| patterns.iter().any(|pattern| pattern.is_match(name));
        let mut listed = HashSet::from_iter(self.topics.iter().map(|topic| topic.name.clone()));
        for name in all_topics {
            if any_matches(&included, name) && !any_matches(&excluded, name) && listed.insert(name.clone()) {
                self.topics.push(ExternalTopic { name: name.clone(), offsets: Vec::new() });
            }
        }
    }
}

impl ExternalGroups {
    /// Replaces each pattern with the topics that it matches.
    pub(super) fn expand_patterns<'a>(&mut self, all_topics: impl Iterator<Item = &'a Name> + Clone) {
        for group in &mut self.read {
            group.expand_patterns(all_topics.clone());
        }
    }

    /// The groups that were read, and that the filters and the shard keep.
    pub(super) fn watched(&self, settings: &CollectorSettings) -> impl Iterator<Item = &ExternalGroup> {
        let is_excluded = settings.excluded_types.contains(&GroupType::External);
        self.read.iter().filter(move |group| !is_excluded && settings.watches_group(&group.name))
    }
}
