//! Snapshots for unit tests, with no Wasm and no lagline.
//!
//! ```
//! use lagline_plugin::Status;
//! use lagline_plugin::testing::Sample;
//!
//! let mut sample = Sample::new();
//! sample.group("billing").members(2).label("team", "payments");
//! sample.position("billing", "orders", 0).offsets(10).seconds(3.0);
//! sample.position("billing", "orders", 1).offsets(5).seconds(90.0).status(Status::Stalled);
//!
//! let snapshot = sample.snapshot();
//! let subscription = snapshot.subscriptions().next().unwrap();
//! assert_eq!((subscription.backlog().offsets(), subscription.backlog().seconds()), (Some(15), Some(90.0)));
//! assert_eq!((subscription.status(), subscription.label("team")), (Status::Stalled, Some("payments")));
//! ```

use std::collections::{BTreeMap, BTreeSet};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use crate::bindings::exports::lagline::plugin::alert::Condition;
use crate::bindings::lagline::plugin::data::{FiringAlert, Label, Lateness, Status, Table, TextColumn};
use crate::columns::Source;
use crate::figures::sample_roll_up;
pub use crate::inputs::stand_in::grant_input;
use crate::snapshot::Snapshot;

/// Builds a snapshot. Naming a row creates that row and the rows above it.
///
/// A group or a subscription takes its backlog from its positions, unless the test sets the backlog.
#[derive(Clone, Default)]
pub struct Sample {
    pub taken_at_unix_ms: u64,
    /// When this field is true, `all_groups_listed` returns false.
    pub coordinator_is_down: bool,
    pub controller: Option<i32>,
    tables: BTreeMap<Table, BTreeMap<Id, SampleRow>>,
    firing: Vec<FiringAlert>,
}

/// Identifies a row. Ids sort in the order in which lagline sorts rows.
#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
struct Id {
    group: String,
    /// The topic's name, or the id of a member.
    topic: String,
    number: u32,
}

/// One row of a sample. A value that is not set is unknown, except that a row starts out complete and `ok`.
#[derive(Clone, Default)]
pub struct SampleRow {
    numbers: BTreeMap<String, f64>,
    texts: BTreeMap<String, String>,
    labels: BTreeMap<String, String>,
    topic_configs: BTreeMap<String, String>,
    lateness: Option<Lateness>,
}

impl Id {
    fn new(group: &str, topic: &str, number: u32) -> Self {
        Self { group: group.to_owned(), topic: topic.to_owned(), number }
    }
}

impl Sample {
    pub fn new() -> Self {
        Self::default()
    }

    pub fn broker(&mut self, id: u32) -> &mut SampleRow {
        self.row(Table::Brokers, Id::new("", "", id)).set("id", id)
    }

    pub fn topic(&mut self, name: &str) -> &mut SampleRow {
        self.row(Table::Topics, Id::new("", name, 0)).named(name)
    }

    pub fn partition(&mut self, topic: &str, number: u32) -> &mut SampleRow {
        self.topic(topic);
        self.row(Table::Partitions, Id::new("", topic, number)).set("number", number)
    }

    pub fn group(&mut self, name: &str) -> &mut SampleRow {
        self.row(Table::Groups, Id::new(name, "", 0)).named(name)
    }

    pub fn member(&mut self, group: &str, id: &str) -> &mut SampleRow {
        self.group(group);
        self.row(Table::Members, Id::new(group, id, 0)).text("id", id)
    }

    pub fn subscription(&mut self, group: &str, topic: &str) -> &mut SampleRow {
        self.group(group);
        self.topic(topic);
        self.row(Table::Subscriptions, Id::new(group, topic, 0))
    }

    pub fn position(&mut self, group: &str, topic: &str, number: u32) -> &mut SampleRow {
        self.subscription(group, topic);
        self.partition(topic, number);
        self.row(Table::Positions, Id::new(group, topic, number))
    }

    /// Makes exactly these conditions the firing alerts. Add no rows afterwards, because a target is a row's index.
    pub fn fire(&mut self, conditions: &[Condition]) {
        let alert = |condition: &Condition| {
            let labels = if condition.target.is_none() { condition.labels.clone() } else { Vec::new() };
            FiringAlert { name: condition.name.clone(), target: condition.target, labels }
        };
        self.firing = conditions.iter().map(alert).collect();
    }

    /// In a sample's snapshot, every row counts as one series.
    pub fn snapshot(&self) -> Snapshot<'static> {
        Snapshot::new(self.clone())
    }

    fn row(&mut self, table: Table, id: Id) -> &mut SampleRow {
        self.tables.entry(table).or_default().entry(id).or_default()
    }

    fn rows(&self, table: Table) -> impl Iterator<Item = (&Id, &SampleRow)> {
        self.tables.get(&table).into_iter().flatten()
    }

    fn index_of(&self, table: Table, wanted: Id) -> Option<f64> {
        let index = self.rows(table).position(|(id, _)| *id == wanted)?;
        Some(index as f64)
    }

    /// The values that are set in a column of a group's or a subscription's positions.
    fn position_values(&self, table: Table, parent: &Id, column: &str) -> impl Iterator<Item = f64> {
        let positions = self.rows(Table::Positions).filter(move |(position, _)| match table {
            Table::Groups => position.group == parent.group,
            Table::Subscriptions => position.group == parent.group && position.topic == parent.topic,
            _ => false,
        });
        positions.filter_map(move |(_, row)| row.numbers.get(column).copied())
    }

    /// The value that the test set, or else one that follows from the other rows.
    fn number(&self, table: Table, id: &Id, row: &SampleRow, column: &str) -> Option<f64> {
        if let Some(&number) = row.numbers.get(column) {
            return Some(number);
        }
        let values = self.position_values(table, id, column);
        if let Some(roll_up) = sample_roll_up(column) {
            return values.reduce(roll_up);
        }
        match column {
            "group" => self.index_of(Table::Groups, Id::new(&id.group, "", 0)),
            "topic" => self.index_of(Table::Topics, Id::new("", &id.topic, 0)),
            "partition" => self.index_of(Table::Partitions, Id::new("", &id.topic, id.number)),
            "subscription" => self.index_of(Table::Subscriptions, Id::new(&id.group, &id.topic, 0)),
            "key" => Some(f64::from(BuildHasherDefault::<DefaultHasher>::new().hash_one(id) as u32)),
            "partitions" => {
                let partitions = self.rows(Table::Partitions).filter(|(partition, _)| partition.topic == id.topic);
                Some(partitions.count() as f64)
            }
            "status" => Some(values.fold(0.0, f64::max)),
            "complete" | "has-lag" | "answering" | "replicas" | "in-sync" => Some(values.fold(1.0, f64::min)),
            "fenced" | "foreign" | "offline-partitions" => Some(0.0),
            "last-commit-unix-ms" => values.reduce(f64::max),
            _ => values.reduce(|sum, value| sum + value),
        }
    }

    fn numbers<T>(&self, table: Table, column: &str, convert: fn(Option<f64>) -> T) -> Option<Vec<T>> {
        Some(self.rows(table).map(|(id, row)| convert(self.number(table, id, row, column))).collect())
    }

    fn text_column(&self, table: Table, text: impl Fn(&SampleRow) -> Option<&String>) -> TextColumn {
        let mut column = TextColumn { utf8: Vec::new(), ends: Vec::new() };
        for (_, row) in self.rows(table) {
            if let Some(text) = text(row) {
                column.utf8.extend(text.bytes());
            }
            column.ends.push(column.utf8.len() as u32);
        }
        column
    }
}

impl SampleRow {
    pub fn offsets(&mut self, offsets: u64) -> &mut Self {
        self.set("offsets", offsets as f64)
    }

    pub fn seconds(&mut self, seconds: f64) -> &mut Self {
        self.set("seconds", seconds)
    }

    pub fn status(&mut self, status: Status) -> &mut Self {
        self.set("status", status as u8)
    }

    /// Sets a group's member count.
    pub fn members(&mut self, count: u32) -> &mut Self {
        self.set("members", count)
    }

    /// Makes the row's figures unknown, as they are when a broker is down.
    pub fn unreadable(&mut self) -> &mut Self {
        self.numbers.retain(|column, _| ["id", "number"].contains(&column.as_str()));
        self.set("complete", 0).status(Status::Unknown)
    }

    pub fn label(&mut self, name: &str, value: &str) -> &mut Self {
        self.labels.insert(name.to_owned(), value.to_owned());
        self
    }

    /// Sets a topic config, by Kafka's key.
    pub fn setting(&mut self, key: &str, value: &str) -> &mut Self {
        self.topic_configs.insert(key.to_owned(), value.to_owned());
        self
    }

    /// Sets what a position's `lateness` returns, whatever its arguments.
    pub fn lateness(&mut self, lateness: Lateness) -> &mut Self {
        self.lateness = Some(lateness);
        self
    }

    /// Sets any number, by the name of its column in `plugin.wit`, such as `stalled-seconds`.
    pub fn set(&mut self, column: &str, value: impl Into<f64>) -> &mut Self {
        self.numbers.insert(column.to_owned(), value.into());
        self
    }

    /// Sets any text, such as `state`. Setting `name` acts as if an earlier plugin had renamed the row.
    pub fn text(&mut self, column: &str, value: &str) -> &mut Self {
        self.texts.insert(column.to_owned(), value.to_owned());
        self
    }

    fn named(&mut self, name: &str) -> &mut Self {
        self.texts.entry("name".to_owned()).or_insert_with(|| name.to_owned());
        self
    }
}

impl Source for Sample {
    fn cluster(&self) -> String {
        "sample".to_owned()
    }

    fn taken_at_unix_ms(&self) -> u64 {
        self.taken_at_unix_ms
    }

    fn all_groups_listed(&self) -> bool {
        !self.coordinator_is_down
    }

    fn controller(&self) -> Option<i32> {
        self.controller
    }

    fn topic_settings(&self, topic: u32) -> Vec<Label> {
        match self.rows(Table::Topics).nth(topic as usize) {
            Some((_, row)) => row.topic_configs.iter().map(|(name, value)| Label::new(name, value)).collect(),
            None => Vec::new(),
        }
    }

    fn row_count(&self, table: Table) -> u32 {
        self.rows(table).count() as u32
    }

    fn integers(&self, table: Table, column: &str) -> Option<Vec<i64>> {
        self.numbers(table, column, |number| number.map_or(-1, |number| number as i64))
    }

    fn floats(&self, table: Table, column: &str) -> Option<Vec<f64>> {
        self.numbers(table, column, |number| number.unwrap_or(f64::NAN))
    }

    fn texts(&self, table: Table, column: &str) -> Option<TextColumn> {
        Some(self.text_column(table, |row| row.texts.get(column)))
    }

    fn label_names(&self, table: Table) -> Vec<String> {
        let names: BTreeSet<_> = self.rows(table).flat_map(|(_, row)| row.labels.keys().cloned()).collect();
        names.into_iter().collect()
    }

    fn label_values(&self, table: Table, name: &str) -> TextColumn {
        self.text_column(table, |row| row.labels.get(name))
    }

    fn series_per_row(&self, _: Table) -> u32 {
        1
    }

    fn firing(&self) -> Vec<FiringAlert> {
        self.firing.clone()
    }

    fn lateness(&self, position: u32, _: f64, _: u64) -> Option<Lateness> {
        self.rows(Table::Positions).nth(position as usize)?.1.lateness
    }
}
