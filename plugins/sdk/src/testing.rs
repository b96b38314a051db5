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

use crate::bindings::lagline::plugin::data::TextColumn;
use crate::columns::Source;
use crate::{Condition, FiringAlert, Label, Snapshot, Status, Table};

/// Naming a row makes it, and the rows above it. Those take their backlog from their positions unless it is set.
#[derive(Clone, Default)]
pub struct Sample {
    pub taken_at_unix_ms: u64,
    /// Makes `all_groups_listed` false.
    pub coordinator_is_down: bool,
    pub controller: Option<i32>,
    tables: BTreeMap<Table, BTreeMap<Id, SampleRow>>,
    firing: Vec<FiringAlert>,
}

/// Orders rows as lagline does.
#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
struct Id {
    group: String,
    /// Or a member's id.
    topic: String,
    number: u32,
}

/// What is not set is unknown, but a row is complete and `ok`.
#[derive(Clone, Default)]
pub struct SampleRow {
    numbers: BTreeMap<String, f64>,
    texts: BTreeMap<String, String>,
    labels: BTreeMap<String, String>,
    settings: BTreeMap<String, String>,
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

    /// Has these, and no others, fire from now on. Add no rows afterwards: targets are indices.
    pub fn fire(&mut self, conditions: &[Condition]) {
        let alert = |it: &Condition| {
            let labels = if it.target.is_none() { it.labels.clone() } else { Vec::new() };
            FiringAlert { name: it.name.clone(), target: it.target, labels }
        };
        self.firing = conditions.iter().map(alert).collect();
    }

    /// In it, every row counts as one series.
    pub fn snapshot(&self) -> Snapshot<'static> {
        Snapshot::new(self.clone())
    }

    fn row(&mut self, table: Table, id: Id) -> &mut SampleRow {
        self.tables.entry(table).or_default().entry(id).or_default()
    }

    fn rows(&self, table: Table) -> impl Iterator<Item = (&Id, &SampleRow)> {
        self.tables.get(&table).into_iter().flatten()
    }

    fn number(&self, table: Table, id: &Id, row: &SampleRow, column: &str) -> Option<f64> {
        let index = |table, wanted: Id| self.rows(table).position(|(id, _)| *id == wanted).map(|at| at as f64);
        let under = self.rows(Table::Positions).filter(|(it, _)| match table {
            Table::Groups => it.group == id.group,
            Table::Subscriptions => it.group == id.group && it.topic == id.topic,
            _ => false,
        });
        let parts = under.filter_map(|(_, row)| row.numbers.get(column).copied());
        row.numbers.get(column).copied().or_else(|| match column {
            "group" => index(Table::Groups, Id::new(&id.group, "", 0)),
            "topic" => index(Table::Topics, Id::new("", &id.topic, 0)),
            "partition" => index(Table::Partitions, Id::new("", &id.topic, id.number)),
            "subscription" => index(Table::Subscriptions, Id::new(&id.group, &id.topic, 0)),
            "key" => Some(f64::from(BuildHasherDefault::<DefaultHasher>::new().hash_one(id) as u32)),
            "partitions" => Some(self.rows(Table::Partitions).filter(|(it, _)| it.topic == id.topic).count() as f64),
            "status" => Some(parts.fold(0.0, f64::max)),
            "complete" | "has-lag" | "answering" | "replicas" | "in-sync" => Some(parts.fold(1.0, f64::min)),
            "fenced" | "foreign" | "offline-partitions" => Some(0.0),
            "last-commit-unix-ms" => parts.reduce(f64::max),
            "retention-headroom-seconds" => parts.reduce(f64::min),
            _ if column.ends_with("seconds") => parts.reduce(f64::max),
            _ => parts.reduce(|a, b| a + b),
        })
    }

    fn numbers<T>(&self, table: Table, column: &str, convert: fn(Option<f64>) -> T) -> Option<Vec<T>> {
        Some(self.rows(table).map(|(id, row)| convert(self.number(table, id, row, column))).collect())
    }

    fn text_column(&self, table: Table, text: impl Fn(&SampleRow) -> Option<&String>) -> TextColumn {
        let mut column = TextColumn { utf8: Vec::new(), ends: Vec::new() };
        for (_, row) in self.rows(table) {
            column.utf8.extend(text(row).into_iter().flat_map(|text| text.bytes()));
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

    /// A group's count.
    pub fn members(&mut self, count: u32) -> &mut Self {
        self.set("members", count)
    }

    /// As when a broker is down.
    pub fn unreadable(&mut self) -> &mut Self {
        self.numbers.retain(|column, _| ["id", "number"].contains(&column.as_str()));
        self.set("complete", 0).status(Status::Unknown)
    }

    pub fn label(&mut self, name: &str, value: &str) -> &mut Self {
        self.labels.insert(name.to_owned(), value.to_owned());
        self
    }

    /// A topic's, by Kafka's key.
    pub fn setting(&mut self, key: &str, value: &str) -> &mut Self {
        self.settings.insert(key.to_owned(), value.to_owned());
        self
    }

    /// Any number, by its column's name in `plugin.wit`, such as `stalled-seconds`.
    pub fn set(&mut self, column: &str, value: impl Into<f64>) -> &mut Self {
        self.numbers.insert(column.to_owned(), value.into());
        self
    }

    /// Any text, such as `state`. Setting `name` is as if an earlier plugin had renamed the row.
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
        let settings =
            self.rows(Table::Topics).nth(topic as usize).into_iter().flat_map(|(_, row)| row.settings.clone());
        settings.map(|(name, value)| Label { name, value }).collect()
    }

    fn row_count(&self, table: Table) -> u32 {
        self.rows(table).count() as u32
    }

    fn integers(&self, table: Table, column: &str) -> Option<Vec<i64>> {
        self.numbers(table, column, |number| number.map_or(-1, |it| it as i64))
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
}
