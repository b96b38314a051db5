//! What is remembered of each group from one cycle to the next.

use std::collections::BTreeMap;

use super::groups::{Census, Reading};
use super::rebalances::Rebalances;
use crate::cluster::{GroupKind, TopicId};
use crate::packed::Packed;
use crate::snapshot::Topic;
use crate::{BrokerId, Name};

/// One listing can miss a group that moves between two brokers while they are asked.
const ABSENCES_UNTIL_GONE: u8 = 2;

/// One entry for each group that Kafka has, or had when it could last tell.
#[derive(Debug, Default)]
pub(super) struct Roster(BTreeMap<Name, Entry>);

#[derive(Debug)]
pub(super) struct Entry {
    pub kind: GroupKind,
    /// Ordered by topic name.
    pub seen: Vec<SeenCommits>,
    pub rebalances: Rebalances,
    coordinator: BrokerId,
    absences: u8,
}

/// A group's commits on one topic, as last read.
#[derive(Debug)]
pub(super) struct SeenCommits {
    pub topic: Name,
    pub topic_id: TopicId,
    /// The [code](crate::packed::code_of) of each partition's, in order.
    pub commits: Packed<1>,
}

impl Roster {
    pub fn coordinators(&self) -> impl Iterator<Item = (&Name, BrokerId)> {
        self.0.iter().map(|(name, entry)| (name, entry.coordinator))
    }

    pub fn has_commits_of(&self, group: &str) -> bool {
        self.0.get(group).is_some_and(|entry| !entry.seen.is_empty())
    }

    pub fn remove(&mut self, group: &str) {
        self.0.remove(group);
    }

    /// Adds the groups that are new, and forgets those that are gone.
    pub fn update(&mut self, census: &Census) {
        let mut known = 0;
        for (name, entry) in &mut self.0 {
            let Some(reading) = census.readings.get(name) else { continue };
            entry.note(reading);
            known += 1;
        }
        // Looking each one up by name costs more than the walk above, so it is done only when some are new.
        for (name, reading) in census.readings.iter().take_while(|_| known < census.readings.len()) {
            let (kind, coordinator) = (reading.listed.kind, reading.coordinator);
            self.0.entry(name.clone()).or_insert_with(|| {
                let mut entry =
                    Entry { kind, seen: Vec::new(), rebalances: Rebalances::default(), coordinator, absences: 0 };
                entry.note(reading);
                entry
            });
        }
        for name in &census.absent {
            let Some(entry) = self.0.get_mut(name) else { continue };
            entry.absences += 1;
            if entry.absences >= ABSENCES_UNTIL_GONE {
                self.0.remove(name);
            }
        }
    }

    /// Those that some group was on.
    pub fn topics(&self) -> impl Iterator<Item = &Name> {
        self.0.values().flat_map(|entry| &entry.seen).map(|seen| &seen.topic)
    }

    /// In order of name.
    pub fn entries(&mut self) -> impl Iterator<Item = (&Name, &mut Entry)> {
        self.0.iter_mut()
    }
}

impl Entry {
    fn note(&mut self, reading: &Reading) {
        (self.kind, self.coordinator, self.absences) = (reading.listed.kind, reading.coordinator, 0);
        reading.description.iter().for_each(|description| self.rebalances.note(description));
    }

    /// One for each partition. There are none on a topic that was made again under its name.
    pub fn seen_on(&self, topic: &Topic) -> Vec<[u64; 1]> {
        let found = self.seen.binary_search_by(|seen| seen.topic.cmp(&topic.name)).ok();
        let found = found.filter(|&at| self.seen[at].topic_id == topic.id);
        let mut commits = found.map(|at| self.seen[at].commits.unpack()).unwrap_or_default();
        commits.resize(topic.partition_count as usize, [0]);
        commits
    }
}
