//! Builds the snapshot's tables of topics and partitions.

use std::ops::Range;

use foldhash::{HashMap, HashSet};

use crate::collect::responses::TopicMetadata;
use crate::model::{Bounds, Labels, Name, NameFilter, Partition, Topic, TopicId, TopicTotals};

#[derive(Debug, Default)]
pub(super) struct TopicTables {
    pub topics: Vec<Topic>,
    pub partitions: Vec<Partition>,
    /// The topics that exist, but whose metadata came without partitions. They have no row.
    pub undescribed: HashSet<Name>,
    /// For each topic, the index of its first partition.
    first_partitions: Vec<u32>,
    topic_by_name: HashMap<Name, u32>,
}

impl TopicTables {
    pub fn new(mut topics: Vec<TopicMetadata>, filter: &NameFilter) -> Self {
        topics.retain(|topic| filter.keeps(&topic.name));
        topics.sort_unstable_by(|left, right| left.name.cmp(&right.name));
        topics.dedup_by(|left, right| left.name == right.name);
        let mut tables = Self::default();
        tables.partitions.reserve_exact(topics.iter().map(|topic| topic.partitions.len()).sum());
        for topic in topics {
            tables.add_topic(topic);
        }
        tables
    }

    fn add_topic(&mut self, TopicMetadata { name, id, internal, mut partitions }: TopicMetadata) {
        if partitions.is_empty() {
            self.undescribed.insert(name);
            return;
        }
        partitions.sort_unstable_by_key(|partition| partition.number);
        partitions.dedup_by_key(|partition| partition.number);
        let topic = self.topics.len() as u32;
        self.topic_by_name.insert(name.clone(), topic);
        self.first_partitions.push(self.partitions.len() as u32);
        self.topics.push(Topic {
            kafka_name: name.clone(),
            name,
            labels: Labels::new(),
            id,
            internal,
            partition_count: partitions.len() as u32,
            produce_rate: None,
            size_bytes: None,
            configs: None,
            totals: TopicTotals::default(),
        });
        self.partitions.extend(partitions.into_iter().map(|partition| Partition {
            topic,
            number: partition.number,
            leader: partition.leader,
            replicas: partition.replicas,
            in_sync: partition.in_sync,
            bounds: Bounds::default(),
            consumed: false,
            produce_rate: None,
            newest_timestamp_ms: None,
            blocked_at: None,
        }));
    }

    /// Copies the bounds of the topics that `earlier` has too, and returns the partitions of all other topics.
    pub fn copy_bounds_from(&mut self, earlier: &Self) -> Vec<u32> {
        let mut new_partitions = Vec::new();
        for topic in 0..self.topics.len() as u32 {
            let partitions = self.partitions_of(topic);
            let Some(earlier_topic) = earlier.find_topic(&self.topics[topic as usize].name) else {
                new_partitions.extend(partitions.map(|index| index as u32));
                continue;
            };
            for (index, earlier_index) in partitions.zip(earlier.partitions_of(earlier_topic)) {
                self.partitions[index].bounds = earlier.partitions[earlier_index].bounds;
            }
        }
        new_partitions
    }

    pub fn find_topic(&self, name: &str) -> Option<u32> {
        self.topic_by_name.get(name).copied()
    }

    /// Finds nothing if the topic has been created again under the same name.
    pub fn find_topic_with_id(&self, name: &str, id: TopicId) -> Option<u32> {
        self.find_topic(name).filter(|&topic| self.topics[topic as usize].id == id)
    }

    pub fn partitions_of(&self, topic: u32) -> Range<usize> {
        let first = self.first_partitions[topic as usize] as usize;
        first..first + self.topics[topic as usize].partition_count as usize
    }

    /// A partition's index among its topic's partitions. This is its number, unless the numbers have gaps.
    pub fn index_in_topic(&self, topic: u32, number: i32) -> Option<usize> {
        let partitions = &self.partitions[self.partitions_of(topic)];
        match partitions.get(number as usize) {
            Some(partition) if partition.number == number => Some(number as usize),
            _ => partitions.binary_search_by_key(&number, |partition| partition.number).ok(),
        }
    }

    /// Stores the end offsets that the refresh read, and returns the partitions for which it read none.
    pub fn update_ends(&mut self, partitions: &[u32], new_bounds: Vec<Bounds>) -> HashSet<u32> {
        let mut not_refreshed = HashSet::default();
        for (&partition, new) in partitions.iter().zip(new_bounds) {
            let Some(end) = new.end else {
                not_refreshed.insert(partition);
                continue;
            };
            let bounds = &mut self.partitions[partition as usize].bounds;
            *bounds = Bounds { start: bounds.start.filter(|&start| start <= end), ..new };
        }
        not_refreshed
    }
}
