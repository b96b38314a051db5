//! Keeps an alert from being resolved while the row that it is about could not be read.

use std::cell::OnceCell;

use super::subject::Subject;
use crate::model::{Partition, Row, Snapshot, Status, Table, Totals, Trend};

/// What a snapshot knows about an alert's subject.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum SubjectState {
    /// Everything about the subject was read.
    Read,
    /// The subject was read and has no lag, so there is nothing that its trends have yet to show.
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
            Some(row) if self.lag(row) == Some(0) => SubjectState::CaughtUp,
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
            Table::Group => groups[index].commits_read && has_known_status(&groups[index].totals, &groups[index].trend),
            Table::Member => has_known_status(&members[index].totals, &members[index].trend),
            Table::Subscription => has_known_status(&subscriptions[index].totals, &subscriptions[index].trend),
            Table::Position => {
                let position = self.snapshot.position(index);
                has_known_status(&self.snapshot.totals_of(&position), &position.trend)
            }
        }
    }

    fn lag(&self, Row(table, index): Row) -> Option<u64> {
        match table {
            Table::Broker | Table::Topic | Table::Partition => None,
            Table::Group => self.snapshot.groups[index as usize].totals.lag(),
            Table::Member => self.snapshot.members[index as usize].totals.lag(),
            Table::Subscription => self.snapshot.subscriptions[index as usize].totals.lag(),
            Table::Position => self.snapshot.position(index as usize).lag.offsets(),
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
            _ => group.complete(),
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

/// Without the log start offsets, the status cannot show that records are being lost.
fn has_known_status(totals: &Totals, trend: &Trend) -> bool {
    totals.complete() && totals.0.without_start == 0 && trend.status != Status::Unknown
}

fn has_end_offset(partition: &Partition) -> bool {
    partition.bounds.end.is_some()
}
