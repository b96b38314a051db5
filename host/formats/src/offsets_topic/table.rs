//! Keeps the last value of each live key of the offsets topic. A tombstone frees the memory of its key.

use std::collections::BTreeMap;
use std::num::NonZeroU64;

use foldhash::HashMap;
use lagline_engine::Name;
use lagline_engine::collect::{CommitDetails, GroupCommits, PartitionCommit, TopicCommits};
use lagline_engine::model::CommitHistory;

use super::partitioner::partition_for;
use super::records::{Assignment, ClassicGroup, Commit, Member, Record, Value};

/// Says which groups and topics the table keeps, by name.
pub struct Filter {
    pub groups: Box<dyn Fn(&str) -> bool + Send>,
    pub topics: Box<dyn Fn(&str) -> bool + Send>,
}

pub struct Table {
    filter: Filter,
    /// The groups in each partition of the offsets topic. Kafka uses only the partition that a group's id hashes to.
    partitions: Vec<HashMap<Name, Group>>,
    keys: usize,
    has_misplaced_group: bool,
}

#[derive(Debug, Default)]
pub struct Group {
    /// The commits on each topic, ordered by partition.
    commits: BTreeMap<Name, Vec<StoredCommit>>,
    history: Option<CommitHistory>,
    pub classic: Option<ClassicGroup>,
    /// The epoch of a KIP-848 group.
    pub epoch: Option<i32>,
    /// The members of a KIP-848 group, by member id.
    pub members: BTreeMap<Name, Member>,
    /// The assignments of a KIP-848 group, by member id.
    pub assignments: BTreeMap<Name, Assignment>,
}

#[derive(Debug)]
struct StoredCommit {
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

    /// Empties the table, and sizes it for an offsets topic with this many partitions.
    pub fn reset(&mut self, partitions: usize) {
        self.partitions = (0..partitions).map(|_| HashMap::default()).collect();
        self.keys = 0;
        self.has_misplaced_group = false;
    }

    /// How many commits, groups, members and assignments the table holds.
    pub fn keys(&self) -> usize {
        self.keys
    }

    /// Whether some group's records were in another partition than its id hashes to. If so, a group that is not found
    /// may still have commits.
    pub fn has_misplaced_group(&self) -> bool {
        self.has_misplaced_group
    }

    pub fn group(&self, partition: usize, name: &str) -> Option<&Group> {
        self.partitions.get(partition)?.get(name)
    }

    /// Applies a record from the given partition of the offsets topic.
    pub fn apply(&mut self, partition: usize, record: Record) {
        let Some(name) = record.group() else { return };
        let partition_count = self.partitions.len();
        let Some(groups) = self.partitions.get_mut(partition) else { return };
        let group = match groups.get_mut(name) {
            Some(group) => group,
            None if (self.filter.groups)(name) => {
                self.has_misplaced_group |= partition_for(name, partition_count) != Some(partition);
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
    pub fn commits(&self) -> GroupCommits {
        let with_details = |stored: &StoredCommit| {
            let commit = PartitionCommit::new(stored.partition, stored.is_known.then_some(stored.offset));
            (commit, CommitDetails { share_lag: None, history: stored.history })
        };
        let topics = self
            .commits
            .iter()
            .map(|(topic, commits)| TopicCommits::with_details(topic.clone(), commits.iter().map(with_details)));
        GroupCommits { topics: topics.collect(), history: self.history }
    }

    fn is_empty(&self) -> bool {
        self.commits.is_empty()
            && self.classic.is_none()
            && self.epoch.is_none()
            && self.members.is_empty()
            && self.assignments.is_empty()
    }

    /// Returns the change in the number of keys, as the functions below do. A value that cannot be decoded still makes
    /// the value before it out of date.
    fn apply(&mut self, record: Record, filter: &Filter) -> isize {
        match record {
            Record::Commit { topic, partition, value: Value::Tombstone, .. } => self.delete_commit(topic, partition),
            Record::Commit { topic, partition, value, .. } => self.set_commit(topic, partition, value.known(), filter),
            Record::ClassicGroup { value, .. } => set_value(&mut self.classic, value, |group| 1 + group.members.len()),
            Record::Epoch { value, .. } => set_value(&mut self.epoch, value, |_| 1),
            Record::Member { id, value, .. } => set_member_value(&mut self.members, id, value),
            Record::Assignment { id, value, .. } => set_member_value(&mut self.assignments, id, value),
            Record::Skipped(_) => 0,
        }
    }

    /// `commit` is `None` if it could not be decoded.
    fn set_commit(&mut self, topic: &str, partition: i32, commit: Option<Commit>, filter: &Filter) -> isize {
        let commits = match self.commits.get_mut(topic) {
            Some(commits) => commits,
            None if (filter.topics)(topic) => self.commits.entry(topic.into()).or_default(),
            None => return 0,
        };
        let (index, added_keys) = match commits.binary_search_by_key(&partition, |stored| stored.partition) {
            Ok(index) => (index, 0),
            Err(index) => {
                commits.insert(index, StoredCommit { partition, offset: 0, is_known: false, history: None });
                (index, 1)
            }
        };
        let stored = &mut commits[index];
        stored.is_known = commit.is_some();
        if let Some(Commit { offset, unix_ms }) = commit {
            stored.offset = offset;
            let one_commit = CommitHistory { count: NonZeroU64::MIN, last_unix_ms: unix_ms.try_into().unwrap_or(0) };
            one_commit.add_to(&mut stored.history);
            one_commit.add_to(&mut self.history);
        }
        added_keys
    }

    fn delete_commit(&mut self, topic: &str, partition: i32) -> isize {
        let Some(commits) = self.commits.get_mut(topic) else { return 0 };
        let Ok(index) = commits.binary_search_by_key(&partition, |stored| stored.partition) else { return 0 };
        commits.remove(index);
        if commits.is_empty() {
            self.commits.remove(topic);
        } else if commits.len() < commits.capacity() / 4 {
            commits.shrink_to(2 * commits.len());
        }
        -1
    }
}

fn set_value<T>(stored: &mut Option<T>, value: Value<T>, count_keys: fn(&T) -> usize) -> isize {
    let keys_before = stored.as_ref().map_or(0, count_keys);
    *stored = value.known();
    stored.as_ref().map_or(0, count_keys) as isize - keys_before as isize
}

fn set_member_value<T>(by_member: &mut BTreeMap<Name, T>, id: &str, value: Value<T>) -> isize {
    match value.known() {
        Some(value) => isize::from(by_member.insert(id.into(), value).is_none()),
        None => -isize::from(by_member.remove(id).is_some()),
    }
}
