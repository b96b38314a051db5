//! Changing names and labels, on a copy, until they are known to be sound.

use std::hash::Hash;

use foldhash::HashSet;

use super::cuts::Survivors;
use super::texts::{MAX_LABELS, MAX_VALUE_BYTES, Texts, check_label_name, check_length, label_bytes};
use super::{Change, Edit, Owner, Refusal, Table};
use crate::Name;
use crate::snapshot::{Labels, Snapshot, inherit};

/// What labels and longer names may add to a row's series on average, beside twice its names in Kafka.
const ADDED_BYTES_A_ROW: u64 = 1024;
/// On top of that, so that a small cluster can have a few long labels.
const ADDED_BYTES_IN_ALL: u64 = 1 << 20;

pub(super) struct Naming {
    topics: Vec<(Name, Labels)>,
    groups: Vec<(Name, Labels)>,
    subscriptions: Vec<Labels>,
    texts: Texts,
}

impl Naming {
    pub fn after(snapshot: &Snapshot, edits: &[Edit]) -> Result<Self, Refusal> {
        let mut naming = Self {
            topics: snapshot.topics.iter().map(|row| (row.name.clone(), row.labels.clone())).collect(),
            groups: snapshot.groups.iter().map(|row| (row.name.clone(), row.labels.clone())).collect(),
            subscriptions: snapshot.subscriptions.iter().map(|row| row.labels.clone()).collect(),
            texts: Texts::default(),
        };
        edits.iter().try_for_each(|edit| naming.edit(edit))?;
        Ok(naming)
    }

    fn edit(&mut self, Edit { owners, change }: &Edit) -> Result<(), Refusal> {
        let mut owners = owners.iter().copied();
        match change {
            Change::Set { name, value } if !value.is_empty() => {
                check_label_name(name)?;
                check_length("a label's value", value, MAX_VALUE_BYTES)?;
                let (name, value) = (self.texts.share(name), self.texts.share(value));
                owners.try_for_each(|owner| {
                    let (_, labels) = self.row(owner)?;
                    labels.insert(name.clone(), value.clone());
                    let too_many = Refusal::TooMany { what: "labels on one row", limit: MAX_LABELS };
                    if labels.len() > MAX_LABELS { Err(too_many) } else { Ok(()) }
                })
            }
            Change::Set { name, .. } | Change::Unset(name) => {
                check_label_name(name)?;
                owners.try_for_each(|owner| self.row(owner).map(|(_, labels)| _ = labels.remove(name.as_str())))
            }
            Change::Rename(name) => {
                check_length("a new name", name, MAX_VALUE_BYTES)?;
                let name = Name::from(name.as_str());
                owners.try_for_each(|owner| {
                    *self.row(owner)?.0.ok_or(Refusal::SubscriptionRenamed)? = name.clone();
                    Ok(())
                })
            }
        }
    }

    /// Its name, if it has one of its own, and its labels.
    fn row(&mut self, owner: Owner) -> Result<(Option<&mut Name>, &mut Labels), Refusal> {
        match owner {
            Owner::Topic(at) => self.topics.get_mut(at as usize).map(|(name, labels)| (Some(name), labels)),
            Owner::Group(at) => self.groups.get_mut(at as usize).map(|(name, labels)| (Some(name), labels)),
            Owner::Subscription(at) => self.subscriptions.get_mut(at as usize).map(|labels| (None, labels)),
        }
        .ok_or(Refusal::NoSuchRow(owner.into()))
    }

    /// Two equal series would make Prometheus drop one, or the whole scrape.
    pub fn check_distinct(
        &self,
        snapshot: &Snapshot,
        survivors: &Survivors,
        constants: &Labels,
    ) -> Result<(), Refusal> {
        let topics_share_a_name = check_owners(Table::Topic, &self.topics, &survivors.topics, constants)?;
        let groups_share_a_name = check_owners(Table::Group, &self.groups, &survivors.groups, constants)?;
        if !topics_share_a_name && !groups_share_a_name {
            return Ok(());
        }
        // The label that keeps two owners apart can be overridden further down.
        let rows = snapshot.subscriptions.iter().zip(&self.subscriptions);
        let identities = surviving(rows, &survivors.subscriptions).map(|(row, labels)| {
            let (topic, group) = (&self.topics[row.topic as usize], &self.groups[row.group as usize]);
            (&group.0, &topic.0, without_constants(inherit([&topic.1, &group.1, labels]), constants))
        });
        match first_repeat(identities) {
            Some((group, topic, _)) => {
                Err(Refusal::Collision { table: Table::Subscription, name: format!("{group} on {topic}") })
            }
            None => Ok(()),
        }
    }

    /// Every series repeats its row's labels, so a small answer could make a scrape of gigabytes.
    pub fn check_size(&self, snapshot: &Snapshot) -> Result<(), Refusal> {
        let beyond_allowance = |(name, labels): &(Name, Labels), kafka_name: &Name| {
            (label_bytes(labels) + name.len()) as i64 - 3 * kafka_name.len() as i64
        };
        let topics = self.topics.iter().zip(&snapshot.topics).map(|(new, row)| beyond_allowance(new, &row.kafka_name));
        let groups = self.groups.iter().zip(&snapshot.groups).map(|(new, row)| beyond_allowance(new, &row.kafka_name));
        let (topics, groups): (Vec<_>, Vec<_>) = (topics.collect(), groups.collect());

        let rows_under = |topic: u32| u64::from(snapshot.topics[topic as usize].partition_count) + 1;
        let of_topics = (0..).zip(&topics).map(|(at, &bytes)| (bytes, rows_under(at)));
        let of_groups = groups.iter().map(|&bytes| (bytes, 1));
        let of_members = snapshot.members.iter().map(|row| (groups[row.group as usize], 1));
        let of_subscriptions = snapshot.subscriptions.iter().zip(&self.subscriptions).map(|(row, labels)| {
            (
                topics[row.topic as usize] + groups[row.group as usize] + label_bytes(labels) as i64,
                rows_under(row.topic),
            )
        });
        let all = of_topics.chain(of_groups).chain(of_members).chain(of_subscriptions);
        let (bytes, limit) = all.fold((0u64, ADDED_BYTES_IN_ALL), |(sum, limit), (bytes, rows)| {
            (sum.saturating_add(bytes.max(0) as u64 * rows), limit.saturating_add(ADDED_BYTES_A_ROW * rows))
        });
        if bytes > limit { Err(Refusal::TooMuchText { bytes, limit }) } else { Ok(()) }
    }

    pub fn write_to(self, snapshot: &mut Snapshot) {
        snapshot.topics.iter_mut().zip(self.topics).for_each(|(row, new)| (row.name, row.labels) = new);
        snapshot.groups.iter_mut().zip(self.groups).for_each(|(row, new)| (row.name, row.labels) = new);
        snapshot.subscriptions.iter_mut().zip(self.subscriptions).for_each(|(row, labels)| row.labels = labels);
    }
}

/// Refuses two equal rows, and tells whether any two share a name.
fn check_owners(table: Table, rows: &[(Name, Labels)], kept: &[bool], constants: &Labels) -> Result<bool, Refusal> {
    if first_repeat(surviving(rows.iter(), kept).map(|(name, _)| name)).is_none() {
        return Ok(false);
    }
    let identities = surviving(rows.iter(), kept).map(|(name, labels)| {
        (name, without_constants(labels.iter().map(|(label, value)| (&**label, &**value)), constants))
    });
    match first_repeat(identities) {
        Some((name, _)) => Err(Refusal::Collision { table, name: name.to_string() }),
        None => Ok(true),
    }
}

/// A label that repeats a constant one does not tell its row from a row that lacks the label.
fn without_constants<'a>(
    labels: impl IntoIterator<Item = (&'a str, &'a str)>,
    constants: &Labels,
) -> Vec<(&'a str, &'a str)> {
    let repeats_a_constant = |name: &str, value: &str| constants.get(name).is_some_and(|constant| **constant == *value);
    labels.into_iter().filter(|(name, value)| !repeats_a_constant(name, value)).collect()
}

fn surviving<T>(rows: impl Iterator<Item = T>, kept: &[bool]) -> impl Iterator<Item = T> {
    rows.zip(kept).filter_map(|(row, &kept)| kept.then_some(row))
}

pub(super) fn first_repeat<T: Hash + Eq>(mut items: impl Iterator<Item = T>) -> Option<T> {
    let mut seen = HashSet::with_capacity_and_hasher(items.size_hint().1.unwrap_or(0), Default::default());
    items.find_map(|item| seen.replace(item))
}
