//! Constructors for the decisions that a plugin returns: cuts, edits, alert conditions, gauges, counters and
//! groups.

use crate::bindings::exports::lagline::plugin::alert::Condition;
use crate::bindings::exports::lagline::plugin::count::{Counter, Increment};
use crate::bindings::exports::lagline::plugin::derive::{Gauge, Point};
use crate::bindings::exports::lagline::plugin::filter::Cut;
use crate::bindings::exports::lagline::plugin::relabel::{Change, Edit};
use crate::bindings::exports::lagline::plugin::source::{ExternalGroup, PartitionOffset, TopicOffsets};
use crate::bindings::lagline::plugin::data::{Label, Owner, Target};

impl Label {
    pub fn new(name: impl Into<String>, value: impl Into<String>) -> Self {
        Self { name: name.into(), value: value.into() }
    }
}

impl Cut {
    /// Removes a row and the rows under it. The totals of the rows above still count the removed row.
    pub fn drop(row: impl Into<Target>) -> Self {
        Self::Drop(row.into())
    }

    /// Keeps the totals of a topic, group or subscription, and removes its per-partition rows.
    pub fn collapse(row: impl Into<Owner>) -> Self {
        Self::Collapse(row.into())
    }
}

impl Edit {
    /// Sets a label on a row. An empty value removes the label.
    pub fn set(row: impl Into<Owner>, name: impl Into<String>, value: impl Into<String>) -> Self {
        Self::set_all([row], name, value)
    }

    /// Sets one label on many rows, which is far cheaper than an edit for each row.
    pub fn set_all(
        rows: impl IntoIterator<Item: Into<Owner>>,
        name: impl Into<String>,
        value: impl Into<String>,
    ) -> Self {
        Self { owners: rows.into_iter().map(Into::into).collect(), change: Change::Set(Label::new(name, value)) }
    }

    pub fn unset(row: impl Into<Owner>, name: impl Into<String>) -> Self {
        Self { owners: vec![row.into()], change: Change::Unset(name.into()) }
    }

    /// Renames a topic or a group. Two rows that end up with the same name must differ in a label.
    pub fn rename(row: impl Into<Owner>, name: impl Into<String>) -> Self {
        Self { owners: vec![row.into()], change: Change::Rename(name.into()) }
    }
}

impl Condition {
    /// A condition without a target row. Its labels distinguish it from other conditions of the same name.
    pub fn new(name: impl Into<String>) -> Self {
        Self { name: name.into(), target: None, labels: Vec::new(), annotations: Vec::new(), for_seconds: 0 }
    }

    /// A condition about a row. The alert gets that row's names and labels.
    pub fn on(row: impl Into<Target>, name: impl Into<String>) -> Self {
        Self { target: Some(row.into()), ..Self::new(name) }
    }

    pub fn label(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.labels.push(Label::new(name, value));
        self
    }

    /// Adds an annotation. Unlike a label, an annotation is updated from each snapshot while the alert fires.
    pub fn annotation(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.annotations.push(Label::new(name, value));
        self
    }

    /// Makes the alert fire only after the condition has held for this long.
    pub fn after_seconds(self, for_seconds: u32) -> Self {
        Self { for_seconds, ..self }
    }
}

impl Gauge {
    pub fn new(name: impl Into<String>, help: impl Into<String>) -> Self {
        Self { name: name.into(), help: help.into(), points: Vec::new() }
    }

    /// Adds a point. No two points of a gauge may have the same labels.
    pub fn add<'a>(&mut self, labels: impl IntoIterator<Item = (&'a str, &'a str)>, value: f64) {
        let labels = labels.into_iter().map(|(name, value)| Label::new(name, value)).collect();
        self.points.push(Point { labels, value });
    }
}

impl Counter {
    /// The name must end in `_total`.
    pub fn new(name: impl Into<String>, help: impl Into<String>) -> Self {
        Self { name: name.into(), help: help.into(), increments: Vec::new() }
    }

    /// Adds to the total of one series, once for each snapshot. A series that gets no increment ends, so add 0 to keep it.
    pub fn add<'a>(&mut self, labels: impl IntoIterator<Item = (&'a str, &'a str)>, value: f64) {
        let labels = labels.into_iter().map(|(name, value)| Label::new(name, value)).collect();
        self.increments.push(Increment { labels, value });
    }
}

impl ExternalGroup {
    pub fn new(name: impl Into<String>) -> Self {
        Self { name: name.into(), topics: Vec::new(), starts_at_earliest: false }
    }

    /// Adds a topic, with each partition's number and the next offset that the consumer will read there.
    pub fn add(&mut self, topic: impl Into<String>, offsets: impl IntoIterator<Item = (u32, u64)>) {
        let offsets = offsets.into_iter().map(|(partition, offset)| PartitionOffset { partition, offset }).collect();
        self.topics.push(TopicOffsets { topic: topic.into(), offsets });
    }
}
