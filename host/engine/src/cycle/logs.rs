//! The topic and partition tables while a cycle fills them.

use std::ops::Range;

use foldhash::{HashMap, HashSet};

use crate::cluster::TopicLayout;
use crate::snapshot::{Bounds, Labels, Partition, Topic, TopicTotals};
use crate::{Name, NameFilter};

#[derive(Debug, Default)]
pub(super) struct Logs {
    pub topics: Vec<Topic>,
    pub partitions: Vec<Partition>,
    /// Topics that exist but came without partitions.
    pub undescribed: HashSet<Name>,
    first_partitions: Vec<u32>,
    by_name: HashMap<Name, u32>,
}

impl Logs {
    pub fn new(mut topics: Vec<TopicLayout>, filter: &NameFilter) -> Self {
        topics.retain(|topic| filter.keeps(&topic.name));
        topics.sort_unstable_by(|a, b| a.name.cmp(&b.name));
        topics.dedup_by(|a, b| a.name == b.name);
        let mut logs = Self::default();
        logs.partitions.reserve_exact(topics.iter().map(|topic| topic.partitions.len()).sum());
        topics.into_iter().for_each(|topic| logs.add(topic));
        logs
    }

    fn add(&mut self, TopicLayout { name, id, internal, mut partitions }: TopicLayout) {
        if partitions.is_empty() {
            self.undescribed.insert(name);
            return;
        }
        partitions.sort_unstable_by_key(|partition| partition.number);
        partitions.dedup_by_key(|partition| partition.number);
        let topic = self.topics.len() as u32;
        self.by_name.insert(name.clone(), topic);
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
            settings: None,
            totals: TopicTotals::default(),
        });
        self.partitions.extend(partitions.into_iter().map(|it| Partition {
            topic,
            number: it.number,
            leader: it.leader,
            replicas: it.replicas,
            in_sync: it.in_sync,
            bounds: Bounds::default(),
            consumed: false,
            produce_rate: None,
            newest_stamp_ms: None,
        }));
    }

    /// Takes over what was read of an earlier table's topics, and returns the partitions of the others.
    pub fn adopt_bounds(&mut self, earlier: &Self) -> Vec<u32> {
        let mut unread = Vec::new();
        for topic in 0..self.topics.len() as u32 {
            let own = self.partitions_of(topic);
            match earlier.topic_named(&self.topics[topic as usize].name) {
                Some(same) => own.zip(earlier.partitions_of(same)).for_each(|(at, from)| {
                    self.partitions[at].bounds = earlier.partitions[from].bounds;
                }),
                None => unread.extend(own.map(|at| at as u32)),
            }
        }
        unread
    }

    pub fn topic_named(&self, name: &str) -> Option<u32> {
        self.by_name.get(name).copied()
    }

    pub fn partitions_of(&self, topic: u32) -> Range<usize> {
        let first = self.first_partitions[topic as usize] as usize;
        first..first + self.topics[topic as usize].partition_count as usize
    }

    /// Where a partition stands among those of its topic.
    pub fn rank(&self, topic: u32, number: i32) -> Option<usize> {
        let partitions = &self.partitions[self.partitions_of(topic)];
        match partitions.get(number as usize) {
            Some(partition) if partition.number == number => Some(number as usize),
            _ => partitions.binary_search_by_key(&number, |partition| partition.number).ok(),
        }
    }

    /// Takes in refreshed ends, and returns the partitions for which there was none.
    pub fn refresh(&mut self, partitions: &[u32], refreshed: Vec<Bounds>) -> HashSet<u32> {
        let mut stale = HashSet::default();
        for (&partition, fresh) in partitions.iter().zip(refreshed) {
            let bounds = &mut self.partitions[partition as usize].bounds;
            match fresh.end {
                Some(end) => *bounds = Bounds { start: bounds.start.filter(|&start| start <= end), ..fresh },
                None => _ = stale.insert(partition),
            }
        }
        stale
    }
}
