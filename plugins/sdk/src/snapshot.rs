use crate::columns::{Columns, Source};
use crate::rows::Place;
use crate::{Broker, FiringAlert, Group, Member, Partition, Position, Subscription, Table, Topic};

/// One cluster at one moment, as the plugins before this one left it.
pub struct Snapshot<'a>(Columns<'a>);

impl<'a> Snapshot<'a> {
    pub(crate) fn new(source: impl Source + 'a) -> Self {
        Self(Columns::new(source))
    }

    /// Kafka's cluster id, or empty if it gives none.
    pub fn cluster(&self) -> String {
        self.0.source.cluster()
    }

    /// Use this as the time: in a replay it is the recorded one.
    pub fn taken_at_unix_ms(&self) -> u64 {
        self.0.source.taken_at_unix_ms()
    }

    /// False when a coordinator did not answer, so that groups which lagline has never seen may be missing.
    pub fn all_groups_listed(&self) -> bool {
        self.0.source.all_groups_listed()
    }

    /// The active controller's node id, which need not be a broker's.
    pub fn controller(&self) -> Option<i32> {
        self.0.source.controller()
    }

    /// The most series that one row puts into a scrape.
    pub fn series_per_row(&self, table: Table) -> u32 {
        self.0.source.series_per_row(table)
    }

    /// This plugin's alerts that fire, except those whose target has no row.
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

    fn rows(&self, table: Table) -> impl ExactSizeIterator<Item = Place<'_>> + Clone {
        (0..self.0.source.row_count(table)).map(move |index| Place { columns: &self.0, table, index })
    }
}
