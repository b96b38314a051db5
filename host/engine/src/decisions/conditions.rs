//! Checks a plugin's conditions, and turns each into a raised alert with its target's names and labels.

use super::error::DecisionError;
use super::label_rules::{Interner, MAX_NAME_BYTES, check_annotations, check_labels, check_length, first_repeat};
use super::types::Condition;
use crate::alerts::{Identity, RaisedAlert, Subject};
use crate::model::{Labels, Name, Row, Snapshot, Table};

/// Alerts that have only their own labels so far, each with its target.
pub(super) struct CheckedConditions {
    alerts: Vec<(RaisedAlert, Option<Row>)>,
    interner: Interner,
}

pub(super) fn check_conditions(
    snapshot: &Snapshot,
    conditions: Vec<Condition>,
) -> Result<CheckedConditions, DecisionError> {
    let mut interner = Interner::default();
    let mut alerts = Vec::with_capacity(conditions.len());
    for condition in conditions {
        let target = condition.target;
        alerts.push((check_condition(snapshot, condition, &mut interner)?, target));
    }
    if let Some(Identity { name, subject }) = first_repeat(alerts.iter().map(|(alert, _)| &alert.identity)) {
        return Err(DecisionError::Repeated(format!("the alert {name:?} on {subject}")));
    }
    Ok(CheckedConditions { alerts, interner })
}

impl CheckedConditions {
    /// Gives each alert its target's names and labels. No row may have been dropped since the check.
    pub fn raise(mut self, snapshot: &Snapshot) -> Vec<RaisedAlert> {
        let with_row_labels = |(alert, target): (RaisedAlert, Option<Row>)| match target {
            Some(row) => {
                RaisedAlert { labels: RowLabels::of(snapshot, row).merge(alert.labels, &mut self.interner), ..alert }
            }
            None => alert,
        };
        self.alerts.into_iter().map(with_row_labels).collect()
    }
}

fn check_condition(
    snapshot: &Snapshot,
    condition: Condition,
    interner: &mut Interner,
) -> Result<RaisedAlert, DecisionError> {
    let Condition { name, target, labels, annotations, for_seconds } = condition;
    check_length("an alert's name", &name, MAX_NAME_BYTES)?;
    if name.trim().is_empty() {
        return Err(DecisionError::NamelessAlert);
    }
    let labels = check_labels(labels, interner)?;
    let subject = match target {
        None => Subject::Labels(labels.clone()),
        Some(row @ Row(table, index)) => {
            if index as usize >= snapshot.count(table) {
                return Err(DecisionError::NoSuchRow(row));
            }
            Subject::of(snapshot, row)
        }
    };
    Ok(RaisedAlert {
        identity: Identity { name: interner.intern(&name), subject },
        labels,
        annotations: check_annotations(annotations, interner)?,
        for_ms: u64::from(for_seconds) * 1000,
    })
}

/// The labels that an alert takes from its row.
struct RowLabels {
    /// The labels that plugins gave the row and the rows above it.
    added: Labels,
    /// The labels that name the row, after any rename.
    names: Vec<(&'static str, Name)>,
}

impl RowLabels {
    /// The row must exist in the snapshot.
    fn of(snapshot: &Snapshot, Row(table, index): Row) -> Self {
        let index = index as usize;
        match table {
            Table::Broker => {
                let id = snapshot.brokers[index].id.to_string();
                Self { added: Labels::new(), names: vec![("broker", id.into())] }
            }
            Table::Topic => {
                let topic = &snapshot.topics[index];
                Self { added: topic.labels.clone(), names: vec![("topic", topic.name.clone())] }
            }
            Table::Partition => {
                let partition = &snapshot.partitions[index];
                let topic = Self::of(snapshot, Row(Table::Topic, partition.topic));
                topic.with_name("partition", partition.number.to_string().into())
            }
            Table::Group => {
                let group = &snapshot.groups[index];
                Self { added: group.labels.clone(), names: vec![("consumergroup", group.name.clone())] }
            }
            Table::Member => {
                let member = &snapshot.members[index];
                Self::of(snapshot, Row(Table::Group, member.group)).with_name("member_id", member.id.clone())
            }
            Table::Subscription => {
                let subscription = &snapshot.subscriptions[index];
                let topic = &snapshot.topics[subscription.topic as usize];
                let group = &snapshot.groups[subscription.group as usize];
                let mut added = topic.labels.clone();
                for (name, value) in group.labels.iter().chain(&subscription.labels) {
                    added.insert(name.clone(), value.clone());
                }
                Self { added, names: vec![("consumergroup", group.name.clone()), ("topic", topic.name.clone())] }
            }
            Table::Position => {
                let position = snapshot.position(index);
                let number = snapshot.partitions[position.partition as usize].number;
                let subscription = Self::of(snapshot, Row(Table::Subscription, position.subscription));
                subscription.with_name("partition", number.to_string().into())
            }
        }
    }

    fn with_name(mut self, label: &'static str, value: Name) -> Self {
        self.names.push((label, value));
        self
    }

    /// The condition's own labels override the added ones, and the row's names override both.
    fn merge(self, own_labels: Labels, interner: &mut Interner) -> Labels {
        let mut labels = self.added;
        labels.extend(own_labels);
        for (label, value) in self.names {
            labels.insert(interner.intern(label), value);
        }
        labels
    }
}
