//! Pulls each column from lagline when it is first read, so that a plugin pays only for what it uses.

use std::cell::OnceCell;
use std::ops::Range;

use crate::bindings::lagline::plugin::data::{self, FiringAlert, Label, Lateness, Table, TextColumn};
use crate::figures::Figure;

/// Where a snapshot's data comes from: lagline, or a test's sample.
pub(crate) trait Source {
    fn cluster(&self) -> String;
    fn taken_at_unix_ms(&self) -> u64;
    fn all_groups_listed(&self) -> bool;
    fn controller(&self) -> Option<i32>;
    fn topic_settings(&self, topic: u32) -> Vec<Label>;
    fn row_count(&self, table: Table) -> u32;
    fn integers(&self, table: Table, column: &str) -> Option<Vec<i64>>;
    fn floats(&self, table: Table, column: &str) -> Option<Vec<f64>>;
    fn texts(&self, table: Table, column: &str) -> Option<TextColumn>;
    fn label_names(&self, table: Table) -> Vec<String>;
    fn label_values(&self, table: Table, name: &str) -> TextColumn;
    fn series_per_row(&self, table: Table) -> u32;
    fn firing(&self) -> Vec<FiringAlert>;
    fn lateness(&self, position: u32, seconds: f64, first_offset: u64) -> Option<Lateness>;
}

macro_rules! forward {
    ($($method:ident($($argument:ident: $type:ty),*) -> $output:ty;)*) => {
        $(fn $method(&self, $($argument: $type),*) -> $output {
            data::Snapshot::$method(self, $($argument),*)
        })*
    };
}

impl Source for &data::Snapshot {
    forward! {
        cluster() -> String;
        taken_at_unix_ms() -> u64;
        all_groups_listed() -> bool;
        controller() -> Option<i32>;
        topic_settings(topic: u32) -> Vec<Label>;
        row_count(table: Table) -> u32;
        integers(table: Table, column: &str) -> Option<Vec<i64>>;
        floats(table: Table, column: &str) -> Option<Vec<f64>>;
        texts(table: Table, column: &str) -> Option<TextColumn>;
        label_names(table: Table) -> Vec<String>;
        label_values(table: Table, name: &str) -> TextColumn;
        series_per_row(table: Table) -> u32;
        firing() -> Vec<FiringAlert>;
        lateness(position: u32, seconds: f64, first_offset: u64) -> Option<Lateness>;
    }
}

macro_rules! columns {
    ($kind:ident: $($variant:ident $name:literal)*) => {
        #[derive(Clone, Copy)]
        pub(crate) enum $kind { $($variant),* }

        impl $kind {
            const NAMES: &[&str] = &[$($name),*];
        }
    };
}

columns! { Integer:
    Ahead "ahead"
    AssignedMembers "assigned-members"
    AssignedPartitions "assigned-partitions"
    CapacityBytes "capacity-bytes"
    CauseBroker "cause-broker"
    CauseEnded "cause-ended"
    Commit "commit"
    CommitCount "commit-count"
    Commits "commits"
    Complete "complete"
    Coordinator "coordinator"
    End "end"
    Failed "failed"
    Fenced "fenced"
    Foreign "foreign"
    FreeBytes "free-bytes"
    Group "group"
    Groups "groups"
    HasLag "has-lag"
    Id "id"
    InSync "in-sync"
    Internal "internal"
    Key "key"
    LastCommitUnixMs "last-commit-unix-ms"
    Leader "leader"
    Lost "lost"
    Member "member"
    Members "members"
    NewestTimestamp "newest-stamp-unix-ms"
    Number "number"
    OfflinePartitions "offline-partitions"
    Offsets "offsets"
    Partition "partition"
    Partitions "partitions"
    Rebalances "rebalances"
    Received "received"
    RecentRebalances "recent-rebalances"
    Replicas "replicas"
    Responding "answering"
    RetainedOffsets "retained-offsets"
    RetentionMs "retention-ms"
    SessionTimeoutMs "session-timeout-ms"
    SizeBytes "size-bytes"
    Start "start"
    Status "status"
    Subscription "subscription"
    Topic "topic"
    UnderMinIsrPartitions "under-min-isr-partitions"
}

// The float columns of a backlog are in `figures.rs`.
columns! { Float:
    ProduceRate "produce-rate"
    RoundTripSeconds "round-trip-seconds"
}

columns! { Text:
    Address "address"
    Cause "cause"
    ClientId "client-id"
    Host "host"
    Id "id"
    InstanceId "instance-id"
    Kind "kind"
    Name "name"
    Protocol "protocol"
    ProtocolType "protocol-type"
    Rack "rack"
    State "state"
}

/// An array of cells. The wrapper is needed because an array of more than 32 elements has no `Default`.
struct Cells<T, const COUNT: usize>([OnceCell<T>; COUNT]);

impl<T, const COUNT: usize> Default for Cells<T, COUNT> {
    fn default() -> Self {
        Self([const { OnceCell::new() }; COUNT])
    }
}

/// The columns of one table that have been pulled so far.
#[derive(Default)]
struct PulledTable {
    integers: Cells<Vec<i64>, { Integer::NAMES.len() }>,
    floats: [OnceCell<Vec<f64>>; Float::NAMES.len()],
    figures: Cells<Vec<f64>, { Figure::NAMES.len() }>,
    texts: [OnceCell<Texts>; Text::NAMES.len()],
    labels: OnceCell<Vec<(String, OnceCell<Texts>)>>,
    /// For each row of the parent table, the index at which its children start in this table.
    first_children: OnceCell<Vec<u32>>,
}

pub(crate) struct Columns<'a> {
    pub source: Box<dyn Source + 'a>,
    tables: [PulledTable; Table::Positions as usize + 1],
}

const TOO_OLD: &str = "lagline lacks a column, because it is older than the plugin's SDK";

impl<'a> Columns<'a> {
    pub fn new(source: impl Source + 'a) -> Self {
        Self { source: Box::new(source), tables: Default::default() }
    }

    #[inline]
    pub fn integers(&self, table: Table, column: Integer) -> &[i64] {
        let pull = || self.source.integers(table, Integer::NAMES[column as usize]).expect(TOO_OLD);
        self.tables[table as usize].integers.0[column as usize].get_or_init(pull)
    }

    #[inline]
    pub fn floats(&self, table: Table, column: Float) -> &[f64] {
        let pull = || self.source.floats(table, Float::NAMES[column as usize]).expect(TOO_OLD);
        self.tables[table as usize].floats[column as usize].get_or_init(pull)
    }

    #[inline]
    pub fn figures(&self, table: Table, figure: Figure) -> &[f64] {
        let pull = || self.source.floats(table, Figure::NAMES[figure as usize]).expect(TOO_OLD);
        self.tables[table as usize].figures.0[figure as usize].get_or_init(pull)
    }

    /// The rows of `table` whose `link` column holds the index `parent`. The table must be ordered by that column.
    pub fn child_rows(&self, parent: u32, table: Table, link: Integer) -> Range<u32> {
        let links = self.integers(table, link);
        let first_children = self.tables[table as usize].first_children.get_or_init(|| {
            let mut first_children = Vec::new();
            for (row, &parent) in (0..).zip(links) {
                first_children.resize(parent as usize + 1, row);
            }
            first_children
        });
        let start = |parent: u32| first_children.get(parent as usize).copied().unwrap_or(links.len() as u32);
        start(parent)..start(parent + 1)
    }

    pub fn text(&self, table: Table, column: Text, row: u32) -> Option<&str> {
        let pull = || self.source.texts(table, Text::NAMES[column as usize]).expect(TOO_OLD).into();
        self.tables[table as usize].texts[column as usize].get_or_init(pull).get(row)
    }

    pub fn label_names(&self, table: Table) -> impl Iterator<Item = &str> {
        self.labels(table).iter().map(|(name, _)| name.as_str())
    }

    pub fn label(&self, table: Table, name: &str, row: u32) -> Option<&str> {
        let (_, values) = self.labels(table).iter().find(|(known, _)| known == name)?;
        values.get_or_init(|| self.source.label_values(table, name).into()).get(row)
    }

    fn labels(&self, table: Table) -> &[(String, OnceCell<Texts>)] {
        let pull = || self.source.label_names(table).into_iter().map(|name| (name, OnceCell::new())).collect();
        self.tables[table as usize].labels.get_or_init(pull)
    }
}

/// A text column: the texts of all rows joined, and the byte offset at which each row's text ends.
struct Texts {
    joined: String,
    ends: Vec<u32>,
}

impl From<TextColumn> for Texts {
    fn from(TextColumn { utf8, ends }: TextColumn) -> Self {
        Self { joined: String::from_utf8(utf8).expect("lagline's texts are UTF-8"), ends }
    }
}

impl Texts {
    fn get(&self, row: u32) -> Option<&str> {
        let start = row.checked_sub(1).map_or(0, |previous| self.ends[previous as usize]);
        let end = self.ends[row as usize];
        let text = &self.joined[start as usize..end as usize];
        if text.is_empty() { None } else { Some(text) }
    }
}
