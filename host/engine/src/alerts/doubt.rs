//! Whether a snapshot knows enough about a subject for silence to mean that its alert has ended.

use std::cell::OnceCell;

use super::Subject;
use crate::decisions::{Row, Table};
use crate::snapshot::{Partition, Snapshot, Status, Totals, Trend};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Knowledge {
    Known,
    /// No record waits, so there is nothing that trends have yet to show.
    CaughtUp,
    Gone,
    Incomplete,
    /// It has no row, but may well exist. Its trends will start again.
    Unseen,
}

pub(super) struct Doubts<'a> {
    snapshot: &'a Snapshot,
    all_was_read: OnceCell<bool>,
}

impl<'a> Doubts<'a> {
    /// `snapshot` is from before the plugins, so that dropping an unreadable row does not make it gone.
    pub fn new(snapshot: &'a Snapshot) -> Self {
        Self { snapshot, all_was_read: OnceCell::new() }
    }

    pub fn about(&self, subject: &Subject) -> Knowledge {
        let either = |holds, then, otherwise| if holds { then } else { otherwise };
        match (subject, subject.find(self.snapshot)) {
            (Subject::Labels(_), _) => either(self.all_was_read(), Knowledge::Known, Knowledge::Incomplete),
            (_, Some(row)) if self.was_read(row) && self.lag(row) == Some(0) => Knowledge::CaughtUp,
            (_, Some(row)) => either(self.was_read(row), Knowledge::Known, Knowledge::Incomplete),
            (_, None) => either(self.is_gone(subject), Knowledge::Gone, Knowledge::Unseen),
        }
    }

    fn was_read(&self, Row(table, index): Row) -> bool {
        let Snapshot { brokers, partitions, groups, members, subscriptions, .. } = self.snapshot;
        // Without a log's start, the status cannot show that records are being lost.
        let judged = |totals: &Totals, trend: &Trend| {
            totals.complete() && totals.0.without_start == 0 && trend.status != Status::Unknown
        };
        let at = index as usize;
        match table {
            Table::Broker => brokers[at].answering,
            Table::Topic => {
                let first = partitions.partition_point(|row| row.topic < index);
                partitions[first..].iter().take_while(|row| row.topic == index).all(has_bounds)
            }
            Table::Partition => has_bounds(&partitions[at]),
            Table::Group => groups[at].commits_read && judged(&groups[at].totals, &groups[at].trend),
            Table::Member => judged(&members[at].totals, &members[at].trend),
            Table::Subscription => judged(&subscriptions[at].totals, &subscriptions[at].trend),
            Table::Position => {
                let position = self.snapshot.position(at);
                judged(&self.snapshot.totals_of(&position), &position.trend)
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

    fn is_gone(&self, subject: &Subject) -> bool {
        let Some(name) = subject.group() else {
            // Kafka does not list a dead broker, so only whole replica sets show that one was retired.
            let replicas_are_whole = || self.snapshot.partitions.iter().all(|row| row.in_sync >= row.replicas);
            return self.all_was_read() && (!matches!(subject, Subject::Broker(_)) || replicas_are_whole());
        };
        match Subject::Group(name.clone()).find(self.snapshot) {
            Some(Row(_, at)) => {
                let group = &self.snapshot.groups[at as usize];
                group.complete() && (group.member_count.is_some() || !matches!(subject, Subject::Member { .. }))
            }
            None => self.snapshot.summary.listing_complete,
        }
    }

    fn all_was_read(&self) -> bool {
        let Snapshot { summary, groups, partitions, .. } = self.snapshot;
        *self.all_was_read.get_or_init(|| {
            summary.listing_complete
                && summary.unknown_groups == 0
                && groups.iter().all(|group| group.totals.complete())
                && partitions.iter().all(has_bounds)
        })
    }
}

fn has_bounds(partition: &Partition) -> bool {
    partition.bounds.end.is_some()
}
