//! Identifies the row that an alert is about by its names in Kafka, which outlast the row's index and any rename.

use std::fmt;

use crate::model::{BrokerId, Labels, Name, Row, Snapshot, Table};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Subject {
    /// The alert is about no row, and its labels tell it from other alerts of the same name.
    Labels(Labels),
    Broker(BrokerId),
    Topic(Name),
    Partition {
        topic: Name,
        number: i32,
    },
    Group(Name),
    Member {
        group: Name,
        id: Name,
    },
    Subscription {
        group: Name,
        topic: Name,
    },
    Position {
        group: Name,
        topic: Name,
        number: i32,
    },
}

impl Subject {
    /// The row must exist in the snapshot.
    pub fn of(snapshot: &Snapshot, Row(table, index): Row) -> Self {
        let topic_name = |topic: u32| snapshot.topics[topic as usize].kafka_name.clone();
        let group_name = |group: u32| snapshot.groups[group as usize].kafka_name.clone();
        match table {
            Table::Broker => Self::Broker(snapshot.brokers[index as usize].id),
            Table::Topic => Self::Topic(topic_name(index)),
            Table::Partition => {
                let partition = &snapshot.partitions[index as usize];
                Self::Partition { topic: topic_name(partition.topic), number: partition.number }
            }
            Table::Group => Self::Group(group_name(index)),
            Table::Member => {
                let member = &snapshot.members[index as usize];
                Self::Member { group: group_name(member.group), id: member.id.clone() }
            }
            Table::Subscription => {
                let subscription = &snapshot.subscriptions[index as usize];
                Self::Subscription { group: group_name(subscription.group), topic: topic_name(subscription.topic) }
            }
            Table::Position => {
                let position = snapshot.position(index as usize);
                let subscription = &snapshot.subscriptions[position.subscription as usize];
                Self::Position {
                    group: group_name(subscription.group),
                    topic: topic_name(subscription.topic),
                    number: snapshot.partitions[position.partition as usize].number,
                }
            }
        }
    }

    /// The subject's row in `snapshot`, if it has one.
    pub fn find(&self, snapshot: &Snapshot) -> Option<Row> {
        Some(match self {
            Self::Labels(_) => return None,
            Self::Broker(id) => Row(Table::Broker, snapshot.brokers.iter().position(|broker| broker.id == *id)? as u32),
            Self::Topic(topic) => Row(Table::Topic, snapshot.find_topic(topic)?),
            Self::Partition { topic, number } => Row(Table::Partition, find_partition(snapshot, topic, *number)?),
            Self::Group(group) => Row(Table::Group, snapshot.find_group(group)?),
            Self::Member { group, id } => {
                let mut members = snapshot.members_of(snapshot.find_group(group)?);
                Row(Table::Member, members.find(|&index| snapshot.members[index].id == *id)? as u32)
            }
            Self::Subscription { group, topic } => Row(Table::Subscription, find_subscription(snapshot, group, topic)?),
            Self::Position { group, topic, number } => {
                let subscription = find_subscription(snapshot, group, topic)?;
                let partition = find_partition(snapshot, topic, *number)?;
                Row(Table::Position, snapshot.positions.find(subscription, partition)?)
            }
        })
    }

    pub fn topic(&self) -> Option<&Name> {
        match self {
            Self::Topic(topic)
            | Self::Partition { topic, .. }
            | Self::Subscription { topic, .. }
            | Self::Position { topic, .. } => Some(topic),
            Self::Labels(_) | Self::Broker(_) | Self::Group(_) | Self::Member { .. } => None,
        }
    }

    pub fn group(&self) -> Option<&Name> {
        match self {
            Self::Group(group)
            | Self::Member { group, .. }
            | Self::Subscription { group, .. }
            | Self::Position { group, .. } => Some(group),
            Self::Labels(_) | Self::Broker(_) | Self::Topic(_) | Self::Partition { .. } => None,
        }
    }

    /// The subject's kind and its names. Alerts' keys are hashed from these, so they must never change.
    pub(super) fn key_parts(&self) -> Vec<String> {
        let to_strings = |parts: &[&dyn fmt::Display]| parts.iter().map(ToString::to_string).collect();
        match self {
            Self::Labels(labels) => {
                let pairs = labels.iter().flat_map(|(name, value)| [name.to_string(), value.to_string()]);
                std::iter::once("labels".to_owned()).chain(pairs).collect()
            }
            Self::Broker(id) => to_strings(&[&"broker", id]),
            Self::Topic(topic) => to_strings(&[&"topic", topic]),
            Self::Partition { topic, number } => to_strings(&[&"partition", topic, number]),
            Self::Group(group) => to_strings(&[&"group", group]),
            Self::Member { group, id } => to_strings(&[&"member", group, id]),
            Self::Subscription { group, topic } => to_strings(&[&"subscription", group, topic]),
            Self::Position { group, topic, number } => to_strings(&[&"position", group, topic, number]),
        }
    }
}

fn find_partition(snapshot: &Snapshot, topic: &Name, number: i32) -> Option<u32> {
    let key = (snapshot.find_topic(topic)?, number);
    let index = snapshot.partitions.binary_search_by_key(&key, |row| (row.topic, row.number)).ok()?;
    Some(index as u32)
}

fn find_subscription(snapshot: &Snapshot, group: &Name, topic: &Name) -> Option<u32> {
    let key = (snapshot.find_group(group)?, snapshot.find_topic(topic)?);
    let index = snapshot.subscriptions.binary_search_by_key(&key, |row| (row.group, row.topic)).ok()?;
    Some(index as u32)
}

impl fmt::Display for Subject {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Labels(labels) => write!(formatter, "labels {labels:?}"),
            Self::Broker(id) => write!(formatter, "broker {id}"),
            Self::Topic(topic) => write!(formatter, "topic {topic:?}"),
            Self::Partition { topic, number } => write!(formatter, "partition {topic:?}/{number}"),
            Self::Group(group) => write!(formatter, "group {group:?}"),
            Self::Member { group, id } => write!(formatter, "member {id:?} of {group:?}"),
            Self::Subscription { group, topic } => write!(formatter, "subscription {group:?} on {topic:?}"),
            Self::Position { group, topic, number } => write!(formatter, "position {group:?} on {topic:?}/{number}"),
        }
    }
}
