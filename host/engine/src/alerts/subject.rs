//! A row by its names in Kafka, which outlast its index and any rename.

use std::fmt;

use crate::decisions::{Row, Table};
use crate::snapshot::{Labels, Snapshot};
use crate::{BrokerId, Name};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Subject {
    /// No row: the labels tell such alerts apart.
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
    /// `row` must exist.
    pub fn of(snapshot: &Snapshot, Row(table, index): Row) -> Self {
        let topic = |at: u32| snapshot.topics[at as usize].kafka_name.clone();
        let group = |at: u32| snapshot.groups[at as usize].kafka_name.clone();
        let at = index as usize;
        match table {
            Table::Broker => Self::Broker(snapshot.brokers[at].id),
            Table::Topic => Self::Topic(topic(index)),
            Table::Partition => {
                let row = &snapshot.partitions[at];
                Self::Partition { topic: topic(row.topic), number: row.number }
            }
            Table::Group => Self::Group(group(index)),
            Table::Member => {
                let row = &snapshot.members[at];
                Self::Member { group: group(row.group), id: row.id.clone() }
            }
            Table::Subscription => {
                let row = &snapshot.subscriptions[at];
                Self::Subscription { group: group(row.group), topic: topic(row.topic) }
            }
            Table::Position => {
                let row = snapshot.position(at);
                let (above, number) = (
                    &snapshot.subscriptions[row.subscription as usize],
                    snapshot.partitions[row.partition as usize].number,
                );
                Self::Position { group: group(above.group), topic: topic(above.topic), number }
            }
        }
    }

    pub fn find(&self, snapshot: &Snapshot) -> Option<Row> {
        let Snapshot { brokers, topics, partitions, groups, members, subscriptions, positions, .. } = snapshot;
        let topic = |name: &Name| found(topics.binary_search_by(|row| row.kafka_name.cmp(name)));
        let group = |name: &Name| found(groups.binary_search_by(|row| row.kafka_name.cmp(name)));
        let partition = |name, number| {
            found(partitions.binary_search_by_key(&(topic(name)?, number), |row| (row.topic, row.number)))
        };
        let subscription =
            |of, on| found(subscriptions.binary_search_by_key(&(group(of)?, topic(on)?), |row| (row.group, row.topic)));
        Some(match self {
            Self::Labels(_) => return None,
            Self::Broker(id) => Row(Table::Broker, brokers.iter().position(|row| row.id == *id)? as u32),
            Self::Topic(name) => Row(Table::Topic, topic(name)?),
            Self::Partition { topic, number } => Row(Table::Partition, partition(topic, *number)?),
            Self::Group(name) => Row(Table::Group, group(name)?),
            Self::Member { group: name, id } => {
                let group = group(name)?;
                let first = members.partition_point(|row| row.group < group);
                let rank =
                    members[first..].iter().take_while(|row| row.group == group).position(|row| row.id == *id)?;
                Row(Table::Member, (first + rank) as u32)
            }
            Self::Subscription { group, topic } => Row(Table::Subscription, subscription(group, topic)?),
            Self::Position { group, topic, number } => {
                Row(Table::Position, positions.find(subscription(group, topic)?, partition(topic, *number)?)?)
            }
        })
    }

    pub(super) fn group(&self) -> Option<&Name> {
        match self {
            Self::Group(group)
            | Self::Member { group, .. }
            | Self::Subscription { group, .. }
            | Self::Position { group, .. } => Some(group),
            Self::Labels(_) | Self::Broker(_) | Self::Topic(_) | Self::Partition { .. } => None,
        }
    }

    /// Its kind and its names. Alerts' keys are made of these, so they never change.
    pub(super) fn words(&self) -> Vec<String> {
        let words = |words: &[&dyn fmt::Display]| words.iter().map(ToString::to_string).collect();
        match self {
            Self::Labels(labels) => {
                let pairs = labels.iter().flat_map(|(name, value)| [name.to_string(), value.to_string()]);
                ["labels".to_owned()].into_iter().chain(pairs).collect()
            }
            Self::Broker(id) => words(&[&"broker", id]),
            Self::Topic(topic) => words(&[&"topic", topic]),
            Self::Partition { topic, number } => words(&[&"partition", topic, number]),
            Self::Group(group) => words(&[&"group", group]),
            Self::Member { group, id } => words(&[&"member", group, id]),
            Self::Subscription { group, topic } => words(&[&"subscription", group, topic]),
            Self::Position { group, topic, number } => words(&[&"position", group, topic, number]),
        }
    }
}

fn found(search: Result<usize, usize>) -> Option<u32> {
    search.ok().map(|at| at as u32)
}

impl fmt::Display for Subject {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Labels(labels) => write!(f, "labels {labels:?}"),
            Self::Broker(id) => write!(f, "broker {id}"),
            Self::Topic(topic) => write!(f, "topic {topic:?}"),
            Self::Partition { topic, number } => write!(f, "partition {topic:?}/{number}"),
            Self::Group(group) => write!(f, "group {group:?}"),
            Self::Member { group, id } => write!(f, "member {id:?} of {group:?}"),
            Self::Subscription { group, topic } => write!(f, "subscription {group:?} on {topic:?}"),
            Self::Position { group, topic, number } => write!(f, "position {group:?} on {topic:?}/{number}"),
        }
    }
}

impl Snapshot {
    /// The labels that plugins gave an existing row or the rows above it, and those that name it as it is now called.
    pub(crate) fn labels_and_names(&self, Row(table, index): Row) -> (Labels, Vec<(&'static str, Name)>) {
        let with = |row, label, value: Name| {
            let (labels, mut names) = self.labels_and_names(row);
            names.push((label, value));
            (labels, names)
        };
        let number = |partition: u32| self.partitions[partition as usize].number.to_string().into();
        let at = index as usize;
        match table {
            Table::Broker => (Labels::new(), vec![("broker", self.brokers[at].id.to_string().into())]),
            Table::Topic => (self.topics[at].labels.clone(), vec![("topic", self.topics[at].name.clone())]),
            Table::Partition => with(Row(Table::Topic, self.partitions[at].topic), "partition", number(index)),
            Table::Group => (self.groups[at].labels.clone(), vec![("consumergroup", self.groups[at].name.clone())]),
            Table::Member => with(Row(Table::Group, self.members[at].group), "member_id", self.members[at].id.clone()),
            Table::Subscription => {
                let row = &self.subscriptions[at];
                let (topic, group) = (&self.topics[row.topic as usize], &self.groups[row.group as usize]);
                let mut labels = topic.labels.clone();
                labels
                    .extend(group.labels.iter().chain(&row.labels).map(|(name, value)| (name.clone(), value.clone())));
                (labels, vec![("consumergroup", group.name.clone()), ("topic", topic.name.clone())])
            }
            Table::Position => {
                let row = self.position(at);
                with(Row(Table::Subscription, row.subscription), "partition", number(row.partition))
            }
        }
    }
}
