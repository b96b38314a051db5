//! Keeps an alert from being resolved while the row that it is about could not be read.

use std::cell::OnceCell;

use super::subject::Subject;
use crate::model::{Course, Partition, Row, Snapshot, Status, Table, Totals, Trend};

/// What a snapshot knows about an alert's subject.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum SubjectState {
    /// Everything about the subject was read.
    Read,
    /// The subject was read and is not behind, so there is nothing that its trends have yet to show.
    CaughtUp,
    /// The subject no longer exists.
    Gone,
    /// A part of the subject could not be read.
    Incomplete,
    /// The subject has no row, but may well exist. Its trends will start afresh.
    Missing,
}

pub(super) struct ResolveGuard<'a> {
    snapshot: &'a Snapshot,
    all_was_read: OnceCell<bool>,
}

impl<'a> ResolveGuard<'a> {
    /// `snapshot` must be from before the plugins, so that a plugin that drops an unreadable row does not make it gone.
    pub fn new(snapshot: &'a Snapshot) -> Self {
        Self { snapshot, all_was_read: OnceCell::new() }
    }

    pub fn state_of(&self, subject: &Subject) -> SubjectState {
        // An alert without a row may depend on anything in the snapshot.
        if let Subject::Labels(_) = subject {
            return if self.all_was_read() { SubjectState::Read } else { SubjectState::Incomplete };
        }
        match subject.find(self.snapshot) {
            Some(row) if !self.was_read(row) => SubjectState::Incomplete,
            Some(row) if self.course(row).is_some_and(|course| course <= Course::KeepingPace) => SubjectState::CaughtUp,
            Some(_) => SubjectState::Read,
            None if self.is_gone(subject) => SubjectState::Gone,
            None => SubjectState::Missing,
        }
    }

    fn was_read(&self, Row(table, index): Row) -> bool {
        let Snapshot { brokers, partitions, groups, members, subscriptions, .. } = self.snapshot;
        let index = index as usize;
        match table {
            Table::Broker => brokers[index].responding,
            Table::Topic => self.snapshot.partitions_of(index as u32).iter().all(has_end_offset),
            Table::Partition => has_end_offset(&partitions[index]),
            Table::Group => {
                let group = &groups[index];
                group.commits_read
                    && can_be_judged(&group.totals, &group.trend)
                    && self.snapshot.subscriptions_of(index as u32).all(|index| self.has_uncommitted_ends(index))
            }
            Table::Member => can_be_judged(&members[index].totals, &members[index].trend),
            Table::Subscription => {
                can_be_judged(&subscriptions[index].totals, &subscriptions[index].trend)
                    && self.has_uncommitted_ends(index)
            }
            Table::Position => {
                let position = self.snapshot.position(index);
                can_be_judged(&self.snapshot.totals_of(&position), &position.trend)
                    && has_end_offset(&partitions[position.partition as usize])
            }
        }
    }

    /// A partition without a commit counts as read in the totals, even if its offsets were not.
    fn has_uncommitted_ends(&self, subscription: usize) -> bool {
        let subscription = &self.snapshot.subscriptions[subscription];
        subscription.totals.uncommitted_partitions() == 0
            || self.snapshot.partitions_of(subscription.topic).iter().all(has_end_offset)
    }

    fn course(&self, Row(table, index): Row) -> Option<Course> {
        match table {
            Table::Broker | Table::Topic | Table::Partition => None,
            Table::Group => Some(self.snapshot.groups[index as usize].trend.course),
            Table::Member => Some(self.snapshot.members[index as usize].trend.course),
            Table::Subscription => Some(self.snapshot.subscriptions[index as usize].trend.course),
            Table::Position => Some(self.snapshot.position(index as usize).trend.course),
        }
    }

    /// Whether a subject that has no row is certain not to exist.
    fn is_gone(&self, subject: &Subject) -> bool {
        let Some(group_name) = subject.group() else {
            return self.all_was_read() && (!matches!(subject, Subject::Broker(_)) || self.all_replicas_are_in_sync());
        };
        let Some(Row(_, index)) = Subject::Group(group_name.clone()).find(self.snapshot) else {
            return self.snapshot.summary.listing_complete;
        };
        let group = &self.snapshot.groups[index as usize];
        match subject {
            Subject::Member { .. } => group.complete() && group.member_count.is_some(),
            // A group without commits has subscriptions only through its members.
            _ => group.complete() && (group.member_count.is_some() || group.totals.lag().is_some()),
        }
    }

    /// Kafka does not list a dead broker, so only full replica sets show that a missing broker was retired.
    fn all_replicas_are_in_sync(&self) -> bool {
        self.snapshot.partitions.iter().all(|partition| partition.in_sync >= partition.replicas)
    }

    fn all_was_read(&self) -> bool {
        let Snapshot { summary, groups, partitions, .. } = self.snapshot;
        *self.all_was_read.get_or_init(|| {
            summary.listing_complete
                && summary.unknown_groups == 0
                && groups.iter().all(|group| group.totals.complete())
                && partitions.iter().all(has_end_offset)
        })
    }
}

/// A status that is unknown although everything was read does not hold an alert: the positions that raised the alert
/// would still have their bad status. But without the log start offsets the status cannot show that records are being
/// lost, and a commit past the end is unknown for a cycle before it is `rewound`.
fn can_be_judged(totals: &Totals, trend: &Trend) -> bool {
    totals.complete() && totals.0.without_start == 0 && (trend.status != Status::Unknown || totals.0.ahead == 0)
}

fn has_end_offset(partition: &Partition) -> bool {
    partition.bounds.end.is_some()
}
