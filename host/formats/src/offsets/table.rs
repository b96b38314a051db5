//! The last value of each live key. A tombstone frees what its key held.

use std::collections::BTreeMap;
use std::num::NonZeroU64;

use foldhash::HashMap;
use lagline_engine::Name;
use lagline_engine::cluster::{CommitNote, Commits, PartitionCommit, TopicCommits};
use lagline_engine::snapshot::CommitHistory;

use super::{Assignment, ClassicGroup, Commit, Member, Record, Value, partition_for};

/// Which names are worth keeping.
pub struct Filter {
    pub groups: Box<dyn Fn(&str) -> bool + Send>,
    pub topics: Box<dyn Fn(&str) -> bool + Send>,
}

pub struct Table {
    filter: Filter,
    /// By partition of the offsets topic. Kafka believes only the one that a group's id hashes to.
    partitions: Vec<HashMap<Name, Group>>,
    keys: usize,
    has_misplaced_group: bool,
}

#[derive(Debug, Default)]
pub struct Group {
    /// Ordered by partition.
    commits: BTreeMap<Name, Vec<Held>>,
    history: Option<CommitHistory>,
    pub classic: Option<ClassicGroup>,
    /// These three are of a KIP-848 group.
    pub epoch: Option<i32>,
    pub members: BTreeMap<Name, Member>,
    pub assignments: BTreeMap<Name, Assignment>,
}

#[derive(Debug)]
struct Held {
    partition: i32,
    offset: i64,
    /// False when the newest commit could not be decoded.
    is_known: bool,
    history: Option<CommitHistory>,
}

impl Table {
    pub fn new(filter: Filter) -> Self {
        Self { filter, partitions: Vec::new(), keys: 0, has_misplaced_group: false }
    }

    /// Empties it, for a topic with so many partitions.
    pub fn reset(&mut self, partitions: usize) {
        (self.partitions, self.keys) = ((0..partitions).map(|_| HashMap::default()).collect(), 0);
        self.has_misplaced_group = false;
    }

    /// Commits, groups, members and assignments.
    pub fn keys(&self) -> usize {
        self.keys
    }

    /// If so, a group that is not found may still have commits.
    pub fn has_misplaced_group(&self) -> bool {
        self.has_misplaced_group
    }

    pub fn group(&self, partition: usize, name: &str) -> Option<&Group> {
        self.partitions.get(partition)?.get(name)
    }

    pub fn apply(&mut self, partition: usize, record: Record) {
        let (Record::Commit { group: name, .. }
        | Record::ClassicGroup { group: name, .. }
        | Record::Epoch { group: name, .. }
        | Record::Member { group: name, .. }
        | Record::Assignment { group: name, .. }) = record
        else {
            return;
        };
        let partitions = self.partitions.len();
        let Some(groups) = self.partitions.get_mut(partition) else { return };
        let group = match groups.get_mut(name) {
            Some(group) => group,
            None if (self.filter.groups)(name) => {
                self.has_misplaced_group |= partition_for(name, partitions) != Some(partition);
                groups.entry(name.into()).or_default()
            }
            None => return,
        };
        self.keys = self.keys.saturating_add_signed(group.apply(record, &self.filter));
        if group.is_empty() {
            groups.remove(name);
            if groups.len() < groups.capacity() / 4 {
                groups.shrink_to(2 * groups.len());
            }
        }
    }
}

impl Group {
    pub fn commits(&self) -> Commits {
        let commit = |it: &Held| {
            (
                PartitionCommit::new(it.partition, it.is_known.then_some(it.offset)),
                CommitNote { share_lag: None, history: it.history },
            )
        };
        let topics =
            self.commits.iter().map(|(topic, held)| TopicCommits::with_notes(topic.clone(), held.iter().map(commit)));
        Commits { topics: topics.collect(), history: self.history }
    }

    fn is_empty(&self) -> bool {
        self.commits.is_empty()
            && (self.classic.is_none() && self.epoch.is_none())
            && (self.members.is_empty() && self.assignments.is_empty())
    }

    /// Returns by how much the number of keys has changed. A value that cannot be read outdates the one before it.
    fn apply(&mut self, record: Record, filter: &Filter) -> isize {
        match record {
            Record::Commit { topic, partition, value: Value::Tombstone, .. } => self.delete(topic, partition),
            Record::Commit { topic, partition, value, .. } => self.commit(topic, partition, value.known(), filter),
            Record::ClassicGroup { value, .. } => replace(&mut self.classic, value, |it| 1 + it.members.len()),
            Record::Epoch { value, .. } => replace(&mut self.epoch, value, |_| 1),
            Record::Member { id, value, .. } => set(&mut self.members, id, value),
            Record::Assignment { id, value, .. } => set(&mut self.assignments, id, value),
            Record::Skipped(_) => 0,
        }
    }

    fn commit(&mut self, topic: &str, partition: i32, commit: Option<Commit>, filter: &Filter) -> isize {
        let held = match self.commits.get_mut(topic) {
            Some(held) => held,
            None if (filter.topics)(topic) => self.commits.entry(topic.into()).or_default(),
            None => return 0,
        };
        let found = held.binary_search_by_key(&partition, |it| it.partition);
        let (Ok(at) | Err(at)) = found;
        if found.is_err() {
            held.insert(at, Held { partition, offset: 0, is_known: false, history: None });
        }
        held[at].is_known = commit.is_some();
        if let Some(Commit { offset, unix_ms }) = commit {
            let one_more = CommitHistory { count: NonZeroU64::MIN, last_unix_ms: unix_ms.try_into().unwrap_or(0) };
            held[at].offset = offset;
            one_more.add_to(&mut held[at].history);
            one_more.add_to(&mut self.history);
        }
        found.is_err().into()
    }

    fn delete(&mut self, topic: &str, partition: i32) -> isize {
        let Some(held) = self.commits.get_mut(topic) else { return 0 };
        let Ok(at) = held.binary_search_by_key(&partition, |it| it.partition) else { return 0 };
        held.remove(at);
        if held.is_empty() {
            self.commits.remove(topic);
        } else if held.len() < held.capacity() / 4 {
            held.shrink_to(2 * held.len());
        }
        -1
    }
}

fn replace<T>(slot: &mut Option<T>, value: Value<T>, keys: fn(&T) -> usize) -> isize {
    let before = std::mem::replace(slot, value.known());
    slot.as_ref().map_or(0, keys) as isize - before.as_ref().map_or(0, keys) as isize
}

fn set<T>(by_member: &mut BTreeMap<Name, T>, id: &str, value: Value<T>) -> isize {
    match value.known() {
        Some(value) => by_member.insert(id.into(), value).is_none().into(),
        None => -isize::from(by_member.remove(id).is_some()),
    }
}
