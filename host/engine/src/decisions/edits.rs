//! Changing names and labels, on a copy, until they are known to be sound.

use std::hash::Hash;

use foldhash::HashSet;

use super::cuts::Survivors;
use super::{Change, Edit, Owner, Refusal, Table};
use crate::Name;
use crate::snapshot::{Labels, Snapshot, inherit};

/// On one row, not counting those it inherits.
pub const MAX_LABELS: usize = 32;
/// For a label's name.
pub const MAX_NAME_BYTES: usize = 128;
/// For a label's value or a new name: the longest group id that Kafka accepts.
pub const MAX_VALUE_BYTES: usize = 32_767;

/// Names that lagline's own series use, or that mean something to Prometheus.
pub const RESERVED_LABELS: &[&str] = &[
    "client_id",
    "cluster",
    "cluster_name",
    "consumer_id",
    "consumergroup",
    "coordinator",
    "group",
    "group_state",
    "group_type",
    "instance",
    "job",
    "le",
    "member_host",
    "member_id",
    "partition",
    "quantile",
    "state",
    "status",
    "topic",
];

pub(super) struct Naming {
    topics: Vec<(Name, Labels)>,
    groups: Vec<(Name, Labels)>,
    subscriptions: Vec<Labels>,
    /// Thousands of rows share a few label names and values.
    texts: HashSet<Name>,
}

impl Naming {
    pub fn after(snapshot: &Snapshot, edits: Vec<Edit>) -> Result<Self, Refusal> {
        let mut naming = Self {
            topics: snapshot.topics.iter().map(|row| (row.name.clone(), row.labels.clone())).collect(),
            groups: snapshot.groups.iter().map(|row| (row.name.clone(), row.labels.clone())).collect(),
            subscriptions: snapshot.subscriptions.iter().map(|row| row.labels.clone()).collect(),
            texts: HashSet::default(),
        };
        edits.into_iter().try_for_each(|edit| naming.edit(edit))?;
        Ok(naming)
    }

    fn edit(&mut self, Edit { owner, change }: Edit) -> Result<(), Refusal> {
        let row = super::Row::from(owner);
        let (own_name, labels) = match owner {
            Owner::Topic(at) => self.topics.get_mut(at as usize).map(|(name, labels)| (Some(name), labels)),
            Owner::Group(at) => self.groups.get_mut(at as usize).map(|(name, labels)| (Some(name), labels)),
            Owner::Subscription(at) => self.subscriptions.get_mut(at as usize).map(|labels| (None, labels)),
        }
        .ok_or(Refusal::NoSuchRow(row))?;

        match change {
            Change::Set { name, value } => {
                check_label_name(&name)?;
                check_length("a label's value", &value, MAX_VALUE_BYTES)?;
                if value.is_empty() {
                    labels.remove(name.as_str());
                } else {
                    labels.insert(intern(&mut self.texts, &name), intern(&mut self.texts, &value));
                }
            }
            Change::Unset(name) => {
                check_label_name(&name)?;
                labels.remove(name.as_str());
            }
            Change::Rename(name) => {
                check_length("a new name", &name, MAX_VALUE_BYTES)?;
                *own_name.ok_or(Refusal::SubscriptionRenamed)? = name.into();
            }
        }
        if labels.len() > MAX_LABELS { Err(Refusal::TooManyLabels(row.0)) } else { Ok(()) }
    }

    /// Two equal series would make Prometheus drop one, or the whole scrape.
    pub fn check_distinct(&self, snapshot: &Snapshot, survivors: &Survivors) -> Result<(), Refusal> {
        let topics_share_a_name = check_owners(Table::Topic, &self.topics, &survivors.topics)?;
        let groups_share_a_name = check_owners(Table::Group, &self.groups, &survivors.groups)?;
        if !topics_share_a_name && !groups_share_a_name {
            return Ok(());
        }
        // The label that keeps two owners apart can be overridden further down.
        let rows = snapshot.subscriptions.iter().zip(&self.subscriptions);
        let identities = surviving(rows, &survivors.subscriptions).map(|(row, labels)| {
            let (topic, group) = (&self.topics[row.topic as usize], &self.groups[row.group as usize]);
            (&group.0, &topic.0, inherit([&topic.1, &group.1, labels]))
        });
        match first_repeat(identities) {
            Some((group, topic, _)) => {
                Err(Refusal::Collision { table: Table::Subscription, name: format!("{group} on {topic}") })
            }
            None => Ok(()),
        }
    }

    pub fn write_to(self, snapshot: &mut Snapshot) {
        snapshot.topics.iter_mut().zip(self.topics).for_each(|(row, new)| (row.name, row.labels) = new);
        snapshot.groups.iter_mut().zip(self.groups).for_each(|(row, new)| (row.name, row.labels) = new);
        snapshot.subscriptions.iter_mut().zip(self.subscriptions).for_each(|(row, labels)| row.labels = labels);
    }
}

/// Refuses two equal rows, and tells whether any two share a name.
fn check_owners(table: Table, rows: &[(Name, Labels)], kept: &[bool]) -> Result<bool, Refusal> {
    if first_repeat(surviving(rows.iter(), kept).map(|(name, _)| name)).is_none() {
        return Ok(false);
    }
    match first_repeat(surviving(rows.iter(), kept)) {
        Some((name, _)) => Err(Refusal::Collision { table, name: name.to_string() }),
        None => Ok(true),
    }
}

fn surviving<T>(rows: impl Iterator<Item = T>, kept: &[bool]) -> impl Iterator<Item = T> {
    rows.zip(kept).filter_map(|(row, &kept)| kept.then_some(row))
}

fn first_repeat<T: Hash + Eq>(mut items: impl Iterator<Item = T>) -> Option<T> {
    let mut seen = HashSet::default();
    items.find_map(|item| seen.replace(item))
}

fn intern(texts: &mut HashSet<Name>, text: &str) -> Name {
    texts.get(text).cloned().unwrap_or_else(|| {
        let text = Name::from(text);
        texts.insert(text.clone());
        text
    })
}

/// Whether a plugin may use this name for a label.
pub fn check_label_name(name: &str) -> Result<(), Refusal> {
    check_length("a label's name", name, MAX_NAME_BYTES)?;
    let well_formed = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
        && name.starts_with(|first: char| !first.is_ascii_digit())
        && !name.starts_with("__");
    if !well_formed {
        Err(Refusal::BadLabelName(name.to_owned()))
    } else if RESERVED_LABELS.contains(&name) {
        Err(Refusal::ReservedLabel(name.to_owned()))
    } else {
        Ok(())
    }
}

fn check_length(what: &'static str, text: &str, limit: usize) -> Result<(), Refusal> {
    if text.len() > limit { Err(Refusal::TooLong { what, bytes: text.len(), limit }) } else { Ok(()) }
}
