//! What is remembered of each group from one cycle to the next.

use std::collections::BTreeMap;

use super::groups::Census;
use super::rebalances::Rebalances;
use crate::cluster::{GroupKind, TopicId};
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
    /// One for each partition, in order.
    pub commits: Box<[Option<u64>]>,
}

impl Roster {
    pub fn coordinators(&self) -> impl Iterator<Item = (&Name, BrokerId)> {
        self.0.iter().map(|(name, entry)| (name, entry.coordinator))
    }

    /// Adds the groups that are new, and forgets those that are gone.
    pub fn update(&mut self, census: &Census) {
        for (name, reading) in &census.readings {
            let (kind, coordinator) = (reading.listed.kind, reading.coordinator);
            let new = || Entry { kind, seen: Vec::new(), rebalances: Rebalances::default(), coordinator, absences: 0 };
            let entry = self.0.entry(name.clone()).or_insert_with(new);
            (entry.kind, entry.coordinator, entry.absences) = (kind, coordinator, 0);
            reading.description.iter().for_each(|description| entry.rebalances.note(description));
        }
        for name in &census.absent {
            let Some(entry) = self.0.get_mut(name) else { continue };
            entry.absences += 1;
            if entry.absences >= ABSENCES_UNTIL_GONE {
                self.0.remove(name);
            }
        }
    }

    /// In order of name.
    pub fn entries(&mut self) -> impl Iterator<Item = (&Name, &mut Entry)> {
        self.0.iter_mut()
    }
}

impl Entry {
    /// Nothing for a topic that was made again under its name.
    pub fn seen_on(&self, topic: &Topic) -> &[Option<u64>] {
        let found = self.seen.binary_search_by(|seen| seen.topic.cmp(&topic.name)).ok().map(|at| &self.seen[at]);
        found.filter(|seen| seen.topic_id == topic.id).map_or(&[], |seen| &seen.commits)
    }
}
