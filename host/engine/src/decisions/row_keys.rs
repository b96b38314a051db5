//! Remembers a snapshot's rows by their names in Kafka, so that the same rows can be found in a later snapshot.

use foldhash::HashMap;

use crate::model::positions::PositionRun;
use crate::model::{BrokerId, Member, Name, Partition, Row, Snapshot, Subscription, Table, child_rows};

/// Each list is in the order of its table, so a row's index in the list is its index in the snapshot.
#[derive(Debug, Default)]
pub struct RowKeys {
    topics: Vec<Name>,
    groups: Vec<Name>,
    /// The indices of a group and a topic.
    subscriptions: Vec<(u32, u32)>,
    brokers: Vec<BrokerId>,
    /// A topic's index, and the partition's number.
    partitions: Vec<(u32, i32)>,
    /// A group's index, and the member's id.
    members: Vec<(u32, Name)>,
    positions: Vec<PositionRun>,
}

/// For each row of a later snapshot, its index among the keys. A new row has `None`.
pub(super) struct EarlierIndices {
    brokers: Vec<Option<u32>>,
    topics: Vec<Option<u32>>,
    pub partitions: Vec<Option<u32>>,
    groups: Vec<Option<u32>>,
    members: Vec<Option<u32>>,
    pub subscriptions: Vec<Option<u32>>,
}

impl RowKeys {
    /// Remembers only the rows that can be labelled or renamed: topics, groups and subscriptions.
    pub fn of_owners(snapshot: &Snapshot) -> Self {
        Self {
            topics: snapshot.topics.iter().map(|topic| topic.kafka_name.clone()).collect(),
            groups: snapshot.groups.iter().map(|group| group.kafka_name.clone()).collect(),
            subscriptions: snapshot.subscriptions.iter().map(|row| (row.group, row.topic)).collect(),
            ..Self::default()
        }
    }

    pub fn of_all_rows(snapshot: &Snapshot) -> Self {
        Self {
            brokers: snapshot.brokers.iter().map(|broker| broker.id).collect(),
            partitions: snapshot.partitions.iter().map(|partition| (partition.topic, partition.number)).collect(),
            members: snapshot.members.iter().map(|member| (member.group, member.id.clone())).collect(),
            positions: snapshot.positions.runs(),
            ..Self::of_owners(snapshot)
        }
    }

    pub(super) fn position_count(&self) -> usize {
        self.positions.last().map_or(0, |run| (run.first_position + run.length) as usize)
    }

    pub(super) fn find_rows_of(&self, later: &Snapshot) -> EarlierIndices {
        let topics = Vec::from_iter(later.topics.iter().map(|topic| search(&self.topics, &topic.kafka_name)));
        let groups = Vec::from_iter(later.groups.iter().map(|group| search(&self.groups, &group.kafka_name)));
        let broker_by_id: HashMap<_, u32> = self.brokers.iter().zip(0..).collect();
        let member_by_key: HashMap<_, u32> = self.members.iter().map(|(group, id)| (*group, id)).zip(0..).collect();

        let find_member = |member: &Member| member_by_key.get(&(groups[member.group as usize]?, &member.id)).copied();
        let find_partition =
            |partition: &Partition| search(&self.partitions, &(topics[partition.topic as usize]?, partition.number));
        let find_subscription = |subscription: &Subscription| {
            let key = (groups[subscription.group as usize]?, topics[subscription.topic as usize]?);
            search(&self.subscriptions, &key)
        };
        EarlierIndices {
            brokers: later.brokers.iter().map(|broker| broker_by_id.get(&broker.id).copied()).collect(),
            members: later.members.iter().map(find_member).collect(),
            partitions: later.partitions.iter().map(find_partition).collect(),
            subscriptions: later.subscriptions.iter().map(find_subscription).collect(),
            topics,
            groups,
        }
    }

    /// `subscription` is an index among these keys.
    pub(super) fn positions_of(&self, subscription: u32) -> &[PositionRun] {
        &self.positions[child_rows(&self.positions, |run| run.subscription, subscription)]
    }
}

fn search<Key: Ord>(sorted: &[Key], key: &Key) -> Option<u32> {
    sorted.binary_search(key).ok().map(|index| index as u32)
}

impl EarlierIndices {
    /// Each row of the later snapshot, except the positions, with its earlier index.
    pub fn rows(&self) -> impl Iterator<Item = (Row, Option<u32>)> {
        let tables = [
            (Table::Broker, &self.brokers),
            (Table::Topic, &self.topics),
            (Table::Partition, &self.partitions),
            (Table::Group, &self.groups),
            (Table::Member, &self.members),
            (Table::Subscription, &self.subscriptions),
        ];
        tables
            .into_iter()
            .flat_map(|(table, indices)| (0..).zip(indices).map(move |(index, &earlier)| (Row(table, index), earlier)))
    }
}
