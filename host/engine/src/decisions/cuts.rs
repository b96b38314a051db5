//! Drops rows from a snapshot, and renumbers the rows that remain.

use std::sync::Arc;

use super::error::DecisionError;
use super::types::{Cut, Owner};
use crate::model::{CauseSubject, LagCause, Row, Snapshot, Table};

/// For each row of each table, whether it survives the cuts.
pub(super) struct SurvivingRows {
    brokers: Vec<bool>,
    pub topics: Vec<bool>,
    partitions: Vec<bool>,
    pub groups: Vec<bool>,
    members: Vec<bool>,
    pub subscriptions: Vec<bool>,
    /// These flags show only the cuts of single positions. The cuts of the rows above a position take effect while the
    /// rows are dropped, which saves a pass over the largest table.
    positions: Vec<bool>,
    /// For each subscription, whether it keeps its positions.
    keeps_positions: Vec<bool>,
    /// Some cut names a member.
    hides_members: bool,
}

/// For each topic, group and subscription, whether no cut collapses it.
struct Uncollapsed {
    topics: Vec<bool>,
    groups: Vec<bool>,
    subscriptions: Vec<bool>,
}

impl SurvivingRows {
    pub fn after(snapshot: &Snapshot, cuts: &[Cut]) -> Result<Self, DecisionError> {
        let all_of = |table| vec![true; snapshot.count(table)];
        let mut surviving = Self {
            brokers: all_of(Table::Broker),
            topics: all_of(Table::Topic),
            partitions: all_of(Table::Partition),
            groups: all_of(Table::Group),
            members: all_of(Table::Member),
            subscriptions: all_of(Table::Subscription),
            positions: all_of(Table::Position),
            keeps_positions: all_of(Table::Subscription),
            hides_members: cuts.iter().any(|cut| matches!(cut, Cut::Drop(Row(Table::Member, _)))),
        };
        let mut uncollapsed = Uncollapsed {
            topics: all_of(Table::Topic),
            groups: all_of(Table::Group),
            subscriptions: all_of(Table::Subscription),
        };
        for &cut in cuts {
            let (flags, row) = match cut {
                Cut::Drop(row @ Row(table, _)) => (surviving.flags_mut(table), row),
                Cut::Collapse(owner @ Owner::Topic(_)) => (&mut uncollapsed.topics, owner.into()),
                Cut::Collapse(owner @ Owner::Group(_)) => (&mut uncollapsed.groups, owner.into()),
                Cut::Collapse(owner @ Owner::Subscription(_)) => (&mut uncollapsed.subscriptions, owner.into()),
            };
            let Row(_, index) = row;
            *flags.get_mut(index as usize).ok_or(DecisionError::NoSuchRow(row))? = false;
        }
        if !cuts.is_empty() {
            surviving.cascade(snapshot, &uncollapsed);
        }
        Ok(surviving)
    }

    /// For a position, this tells only whether a cut named it. See [`Self::parents_keep_position`] for the rest.
    pub fn contains(&self, Row(table, index): Row) -> bool {
        let flags = match table {
            Table::Broker => &self.brokers,
            Table::Topic => &self.topics,
            Table::Partition => &self.partitions,
            Table::Group => &self.groups,
            Table::Member => &self.members,
            Table::Subscription => &self.subscriptions,
            Table::Position => &self.positions,
        };
        flags[index as usize]
    }

    /// Whether a position survives the cuts of the rows above it.
    pub fn parents_keep_position(&self, subscription: u32, partition: u32) -> bool {
        self.keeps_positions[subscription as usize] && self.partitions[partition as usize]
    }

    fn flags_mut(&mut self, table: Table) -> &mut Vec<bool> {
        match table {
            Table::Broker => &mut self.brokers,
            Table::Topic => &mut self.topics,
            Table::Partition => &mut self.partitions,
            Table::Group => &mut self.groups,
            Table::Member => &mut self.members,
            Table::Subscription => &mut self.subscriptions,
            Table::Position => &mut self.positions,
        }
    }

    /// Extends each cut to the rows under the row that it names.
    fn cascade(&mut self, snapshot: &Snapshot, uncollapsed: &Uncollapsed) {
        for (survives, partition) in self.partitions.iter_mut().zip(&snapshot.partitions) {
            *survives &= self.topics[partition.topic as usize] && uncollapsed.topics[partition.topic as usize];
        }
        for (survives, member) in self.members.iter_mut().zip(&snapshot.members) {
            *survives &= self.groups[member.group as usize];
        }
        for (index, subscription) in snapshot.subscriptions.iter().enumerate() {
            let group = subscription.group as usize;
            self.subscriptions[index] &= self.groups[group] && self.topics[subscription.topic as usize];
            self.keeps_positions[index] =
                self.subscriptions[index] && uncollapsed.subscriptions[index] && uncollapsed.groups[group];
        }
    }

    pub fn drop_others_from(&self, snapshot: &mut Snapshot) {
        retain_flagged(&mut snapshot.brokers, &self.brokers);
        let new_topics = retain_flagged(&mut snapshot.topics, &self.topics);
        let new_partitions = retain_flagged(&mut snapshot.partitions, &self.partitions);
        let new_groups = retain_flagged(&mut snapshot.groups, &self.groups);
        let new_members = retain_flagged(&mut snapshot.members, &self.members);
        let new_subscriptions = retain_flagged(&mut snapshot.subscriptions, &self.subscriptions);

        for partition in &mut snapshot.partitions {
            partition.topic = new_topics[partition.topic as usize];
        }
        for member in &mut snapshot.members {
            member.group = new_groups[member.group as usize];
        }
        for subscription in &mut snapshot.subscriptions {
            subscription.group = new_groups[subscription.group as usize];
            subscription.topic = new_topics[subscription.topic as usize];
        }
        let renumber = |subscription: u32| {
            self.keeps_positions[subscription as usize].then_some(new_subscriptions[subscription as usize])
        };
        snapshot.positions.retain(renumber, |index, row| {
            let partition = row.partition() as usize;
            row.set_partition(new_partitions[partition]);
            row.set_member(match row.member() {
                Some(member) if self.members[member as usize] => Some(new_members[member as usize]),
                _ => None,
            });
            self.positions[index] && self.partitions[partition]
        });
        self.remove_hidden_names_from_causes(snapshot);
    }

    /// A cause must not reveal a topic or a member whose row was dropped. A member that has left has no row, so a plugin
    /// that drops any member hides those too.
    fn remove_hidden_names_from_causes(&self, snapshot: &mut Snapshot) {
        for index in 0..snapshot.groups.len() as u32 {
            let Some(cause) = &snapshot.groups[index as usize].cause else { continue };
            let mut subject = cause.subject.clone();
            if subject.topic.as_ref().is_some_and(|topic| snapshot.subscription_to(index, topic).is_none()) {
                subject =
                    CauseSubject { instances: subject.instances, broker: subject.broker, ..CauseSubject::default() };
            }
            if self.hides_members {
                let members = &snapshot.members[snapshot.members_of(index)];
                subject.instances.retain(|instance| members.iter().any(|member| member.instance() == *instance));
            }
            if subject != cause.subject {
                snapshot.groups[index as usize].cause = Some(Arc::new(LagCause { subject, ..LagCause::clone(cause) }));
            }
        }
    }
}

/// Keeps the rows whose flag is set. Returns the new index for each old index, which means nothing for a dropped row.
fn retain_flagged<T>(rows: &mut Vec<T>, flags: &[bool]) -> Vec<u32> {
    let mut new_indices = Vec::with_capacity(flags.len());
    let mut kept_count = 0;
    rows.retain(|_| {
        let is_kept = flags[new_indices.len()];
        new_indices.push(kept_count);
        kept_count += u32::from(is_kept);
        is_kept
    });
    new_indices
}
