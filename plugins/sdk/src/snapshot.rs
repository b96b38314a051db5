//! The snapshot that a plugin reads, and its tables.

use crate::bindings::lagline::plugin::data::{FiringAlert, Table};
use crate::columns::{Columns, Source};
use crate::rows::{Broker, Group, Member, Partition, Position, RowRef, Subscription, Topic};

/// One cluster at one moment, as the plugins before this one left it.
pub struct Snapshot<'a>(Columns<'a>);

impl<'a> Snapshot<'a> {
    pub(crate) fn new(source: impl Source + 'a) -> Self {
        Self(Columns::new(source))
    }

    /// Kafka's cluster id, which is empty if the cluster reports none.
    pub fn cluster(&self) -> String {
        self.0.source.cluster()
    }

    /// When the snapshot was taken. Use this time as the current time, because in a replay it is the recorded time.
    pub fn taken_at_unix_ms(&self) -> u64 {
        self.0.source.taken_at_unix_ms()
    }

    /// False when a coordinator did not respond. Groups that lagline has never seen may then be missing.
    pub fn all_groups_listed(&self) -> bool {
        self.0.source.all_groups_listed()
    }

    /// The active controller's node id, which need not be the id of a broker.
    pub fn controller(&self) -> Option<i32> {
        self.0.source.controller()
    }

    /// The highest number of series that one row of the table adds to a scrape.
    pub fn series_per_row(&self, table: Table) -> u32 {
        self.0.source.series_per_row(table)
    }

    /// This plugin's firing alerts, except those whose target has no row in the snapshot.
    pub fn firing(&self) -> Vec<FiringAlert> {
        self.0.source.firing()
    }

    pub fn brokers(&self) -> impl ExactSizeIterator<Item = Broker<'_>> + Clone {
        self.rows(Table::Brokers).map(Broker)
    }

    pub fn topics(&self) -> impl ExactSizeIterator<Item = Topic<'_>> + Clone {
        self.rows(Table::Topics).map(Topic)
    }

    pub fn partitions(&self) -> impl ExactSizeIterator<Item = Partition<'_>> + Clone {
        self.rows(Table::Partitions).map(Partition)
    }

    pub fn groups(&self) -> impl ExactSizeIterator<Item = Group<'_>> + Clone {
        self.rows(Table::Groups).map(Group)
    }

    pub fn members(&self) -> impl ExactSizeIterator<Item = Member<'_>> + Clone {
        self.rows(Table::Members).map(Member)
    }

    pub fn subscriptions(&self) -> impl ExactSizeIterator<Item = Subscription<'_>> + Clone {
        self.rows(Table::Subscriptions).map(Subscription)
    }

    pub fn positions(&self) -> impl ExactSizeIterator<Item = Position<'_>> + Clone {
        self.rows(Table::Positions).map(Position)
    }

    fn rows(&self, table: Table) -> impl ExactSizeIterator<Item = RowRef<'_>> + Clone {
        (0..self.0.source.row_count(table)).map(move |index| RowRef { columns: &self.0, table, index })
    }
}
