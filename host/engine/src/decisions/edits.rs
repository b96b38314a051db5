//! Applies a plugin's edits to a copy of the snapshot's names and labels, and checks the copy before it is used.

use super::cuts::SurvivingRows;
use super::error::DecisionError;
use super::label_rules::{Interner, MAX_LABELS, MAX_VALUE_BYTES, check_label_name, check_length, first_repeat};
use super::types::{Change, Edit, Owner};
use crate::model::{Labels, Name, Snapshot, Table, label_bytes, merge_labels};

/// How many bytes labels and longer names may add to a row's series on average, besides twice its names in Kafka.
const ADDED_BYTES_PER_ROW: u64 = 1024;
/// This allowance comes on top of the rows' own, so that a small cluster can have a few long labels.
const ADDED_BYTES_IN_ALL: u64 = 1 << 20;

/// The names and labels of all topics, groups and subscriptions, in the snapshot's order.
pub(super) struct EditedRows {
    topics: Vec<NamedRow>,
    groups: Vec<NamedRow>,
    subscriptions: Vec<Labels>,
}

struct NamedRow {
    name: Name,
    labels: Labels,
}

impl NamedRow {
    fn new(name: &Name, labels: &Labels) -> Self {
        Self { name: name.clone(), labels: labels.clone() }
    }

    /// The bytes of the name and the labels, less three times the name in Kafka. The result may be negative.
    fn added_bytes(&self, kafka_name: &Name) -> i64 {
        (label_bytes(&self.labels) + self.name.len()) as i64 - 3 * kafka_name.len() as i64
    }
}

impl EditedRows {
    pub fn after(snapshot: &Snapshot, edits: &[Edit]) -> Result<Self, DecisionError> {
        let mut rows = Self {
            topics: snapshot.topics.iter().map(|topic| NamedRow::new(&topic.name, &topic.labels)).collect(),
            groups: snapshot.groups.iter().map(|group| NamedRow::new(&group.name, &group.labels)).collect(),
            subscriptions: snapshot.subscriptions.iter().map(|subscription| subscription.labels.clone()).collect(),
        };
        let mut interner = Interner::default();
        for Edit { owners, change } in edits {
            match change {
                Change::Set { name, value } if !value.is_empty() => {
                    rows.set_label(owners, name, value, &mut interner)?
                }
                Change::Set { name, .. } | Change::Unset(name) => rows.unset_label(owners, name)?,
                Change::Rename(name) => rows.rename(owners, name)?,
            }
        }
        Ok(rows)
    }

    fn set_label(
        &mut self,
        owners: &[Owner],
        name: &str,
        value: &str,
        interner: &mut Interner,
    ) -> Result<(), DecisionError> {
        check_label_name(name)?;
        check_length("a label's value", value, MAX_VALUE_BYTES)?;
        let name = interner.intern(name);
        let value = interner.intern(value);
        for &owner in owners {
            let labels = self.labels_mut(owner)?;
            labels.insert(name.clone(), value.clone());
            if labels.len() > MAX_LABELS {
                return Err(DecisionError::TooMany { what: "labels on one row", limit: MAX_LABELS });
            }
        }
        Ok(())
    }

    fn unset_label(&mut self, owners: &[Owner], name: &str) -> Result<(), DecisionError> {
        check_label_name(name)?;
        for &owner in owners {
            self.labels_mut(owner)?.remove(name);
        }
        Ok(())
    }

    fn rename(&mut self, owners: &[Owner], name: &str) -> Result<(), DecisionError> {
        check_length("a new name", name, MAX_VALUE_BYTES)?;
        let name = Name::from(name);
        for &owner in owners {
            let row = match owner {
                Owner::Topic(index) => self.topics.get_mut(index as usize),
                Owner::Group(index) => self.groups.get_mut(index as usize),
                Owner::Subscription(index) if index as usize >= self.subscriptions.len() => None,
                Owner::Subscription(_) => return Err(DecisionError::SubscriptionRenamed),
            };
            row.ok_or(DecisionError::NoSuchRow(owner.into()))?.name = name.clone();
        }
        Ok(())
    }

    fn labels_mut(&mut self, owner: Owner) -> Result<&mut Labels, DecisionError> {
        let labels = match owner {
            Owner::Topic(index) => self.topics.get_mut(index as usize).map(|topic| &mut topic.labels),
            Owner::Group(index) => self.groups.get_mut(index as usize).map(|group| &mut group.labels),
            Owner::Subscription(index) => self.subscriptions.get_mut(index as usize),
        };
        labels.ok_or(DecisionError::NoSuchRow(owner.into()))
    }

    /// Rejects edits that give two rows equal series. Prometheus would drop one of them, or the whole scrape.
    pub fn check_distinct(
        &self,
        snapshot: &Snapshot,
        surviving: &SurvivingRows,
        constants: &Labels,
    ) -> Result<(), DecisionError> {
        let topics_share_a_name = check_table_distinct(Table::Topic, &self.topics, &surviving.topics, constants)?;
        let groups_share_a_name = check_table_distinct(Table::Group, &self.groups, &surviving.groups, constants)?;
        if !topics_share_a_name && !groups_share_a_name {
            return Ok(());
        }
        // On a subscription's series, another row's label can override the one that keeps two topics or groups apart.
        let subscriptions = flagged(snapshot.subscriptions.iter().zip(&self.subscriptions), &surviving.subscriptions);
        let identities = subscriptions.map(|(subscription, own_labels)| {
            let topic = &self.topics[subscription.topic as usize];
            let group = &self.groups[subscription.group as usize];
            let labels = merge_labels(&topic.labels, &group.labels, own_labels);
            (&group.name, &topic.name, without_constants(labels, constants))
        });
        if let Some((group, topic, _)) = first_repeat(identities) {
            return Err(DecisionError::Collision { table: Table::Subscription, name: format!("{group} on {topic}") });
        }
        Ok(())
    }

    /// Rejects edits that add too much text. Every series repeats its row's labels, so a few small edits could make a
    /// scrape of gigabytes.
    pub fn check_size(&self, snapshot: &Snapshot) -> Result<(), DecisionError> {
        let topics = self.topics.iter().zip(&snapshot.topics);
        let topic_bytes = Vec::from_iter(topics.map(|(edited, topic)| edited.added_bytes(&topic.kafka_name)));
        let groups = self.groups.iter().zip(&snapshot.groups);
        let group_bytes = Vec::from_iter(groups.map(|(edited, group)| edited.added_bytes(&group.kafka_name)));

        let mut bytes = 0u64;
        let mut limit = ADDED_BYTES_IN_ALL;
        let mut add_rows = |rows: u64, bytes_per_row: i64| {
            bytes = bytes.saturating_add(bytes_per_row.max(0) as u64 * rows);
            limit = limit.saturating_add(ADDED_BYTES_PER_ROW * rows);
        };
        // A topic's or a subscription's text is repeated on a row for each partition.
        let with_partitions = |topic: usize| 1 + u64::from(snapshot.topics[topic].partition_count);
        for (topic, &bytes_per_row) in topic_bytes.iter().enumerate() {
            add_rows(with_partitions(topic), bytes_per_row);
        }
        for &bytes_per_row in &group_bytes {
            add_rows(1, bytes_per_row);
        }
        for member in &snapshot.members {
            add_rows(1, group_bytes[member.group as usize]);
        }
        for (subscription, labels) in snapshot.subscriptions.iter().zip(&self.subscriptions) {
            let topic = subscription.topic as usize;
            let inherited_bytes = topic_bytes[topic] + group_bytes[subscription.group as usize];
            add_rows(with_partitions(topic), inherited_bytes + label_bytes(labels) as i64);
        }
        if bytes > limit { Err(DecisionError::TooMuchText { bytes, limit }) } else { Ok(()) }
    }

    pub fn write_to(self, snapshot: &mut Snapshot) {
        for (topic, edited) in snapshot.topics.iter_mut().zip(self.topics) {
            topic.name = edited.name;
            topic.labels = edited.labels;
        }
        for (group, edited) in snapshot.groups.iter_mut().zip(self.groups) {
            group.name = edited.name;
            group.labels = edited.labels;
        }
        for (subscription, labels) in snapshot.subscriptions.iter_mut().zip(self.subscriptions) {
            subscription.labels = labels;
        }
    }
}

/// Rejects two surviving rows with the same name and labels. Returns whether any two share a name.
fn check_table_distinct(
    table: Table,
    rows: &[NamedRow],
    survives: &[bool],
    constants: &Labels,
) -> Result<bool, DecisionError> {
    if first_repeat(flagged(rows.iter(), survives).map(|row| &row.name)).is_none() {
        return Ok(false);
    }
    let identities = flagged(rows.iter(), survives).map(|row| {
        let labels = row.labels.iter().map(|(name, value)| (&**name, &**value));
        (&row.name, without_constants(labels, constants))
    });
    match first_repeat(identities) {
        Some((name, _)) => Err(DecisionError::Collision { table, name: name.to_string() }),
        None => Ok(true),
    }
}

/// A label that repeats a constant label does not tell its row from a row that lacks the label.
fn without_constants<'a>(
    labels: impl IntoIterator<Item = (&'a str, &'a str)>,
    constants: &Labels,
) -> Vec<(&'a str, &'a str)> {
    let repeats_a_constant = |name: &str, value: &str| constants.get(name).is_some_and(|constant| **constant == *value);
    labels.into_iter().filter(|(name, value)| !repeats_a_constant(name, value)).collect()
}

fn flagged<T>(rows: impl Iterator<Item = T>, flags: &[bool]) -> impl Iterator<Item = T> {
    rows.zip(flags).filter_map(|(row, &flag)| flag.then_some(row))
}
