//! Describes what plugins did to a snapshot, as lines of text.
//!
//! Authors keep these lines in expected files, so their form never changes. They speak of rows and not of series,
//! because later releases add series.

use std::collections::BTreeSet;

use lagline_engine::Name;
use lagline_engine::alerts::{Alert, Event, Subject};
use lagline_engine::collect::ExternalGroup;
use lagline_engine::model::{Labels, Row, Snapshot, Table, escape_controls, show_labels};

pub fn on_rows(before: &Snapshot, after: &Snapshot) -> Vec<String> {
    let mut lines = Vec::new();
    let mut dropped = BTreeSet::new();
    for table in Table::ALL {
        for index in 0..before.count(table) as u32 {
            let subject = Subject::of(before, Row(table, index));
            if let Some(row) = subject.find(after) {
                lines.extend(edits(after, row).into_iter().map(|edit| format!("{subject} {edit}")));
                continue;
            }
            let parents = parents(before, Row(table, index));
            if !parents.iter().any(|&Row(table, index)| dropped.contains(&(table, index))) {
                lines.push(format!("{subject} is dropped"));
            }
            dropped.insert((table, index));
        }
    }
    for gauge in &after.gauges {
        for (labels, value) in &gauge.points {
            let kind = if gauge.is_counter { "counter" } else { "gauge" };
            lines.push(format!("{kind} {}{} is {value}", gauge.name, show_labels(labels)));
        }
    }
    lines
}

pub fn of_sources(groups: &[ExternalGroup]) -> Vec<String> {
    let mut lines = Vec::new();
    for group in groups {
        for topic in &group.topics {
            for (number, offset) in &topic.offsets {
                lines.push(format!(
                    "external group {:?} is at {offset} on partition {number} of {:?}",
                    group.name, topic.name
                ));
            }
        }
    }
    lines
}

/// Dropping one of these rows also drops the given one.
fn parents(snapshot: &Snapshot, Row(table, index): Row) -> Vec<Row> {
    let index = index as usize;
    match table {
        Table::Broker | Table::Topic | Table::Group => Vec::new(),
        Table::Partition => vec![Row(Table::Topic, snapshot.partitions[index].topic)],
        Table::Member => vec![Row(Table::Group, snapshot.members[index].group)],
        Table::Subscription => {
            let row = &snapshot.subscriptions[index];
            vec![Row(Table::Group, row.group), Row(Table::Topic, row.topic)]
        }
        Table::Position => {
            let row = snapshot.position(index);
            vec![Row(Table::Subscription, row.subscription), Row(Table::Partition, row.partition)]
        }
    }
}

fn edits(snapshot: &Snapshot, Row(table, index): Row) -> Vec<String> {
    let renamed = |name: &Name, kafka_name: &Name| (name != kafka_name).then(|| format!("is renamed to {name:?}"));
    let labelled = |labels: &Labels| (!labels.is_empty()).then(|| format!("is labelled {}", show_labels(labels)));
    let edits = match table {
        Table::Topic => {
            let row = &snapshot.topics[index as usize];
            [renamed(&row.name, &row.kafka_name), labelled(&row.labels)]
        }
        Table::Group => {
            let row = &snapshot.groups[index as usize];
            [renamed(&row.name, &row.kafka_name), labelled(&row.labels)]
        }
        Table::Subscription => [None, labelled(&snapshot.subscriptions[index as usize].labels)],
        Table::Broker | Table::Partition | Table::Member | Table::Position => [None, None],
    };
    edits.into_iter().flatten().collect()
}

pub fn of_event(event: &Event, seconds_in: u64) -> String {
    let what = if event.resolved_at_unix_ms.is_some() { "is resolved" } else { "fires" };
    format!("at {seconds_in} s an alert {what}: {}", describe(&event.alert))
}

pub fn of_pending(alert: &Alert) -> String {
    format!("at the end an alert is pending: {}", describe(alert))
}

fn describe(alert: &Alert) -> String {
    let mut others = alert.annotations.clone();
    others.remove("summary");
    let others = if others.is_empty() { String::new() } else { format!(" {}", show_labels(&others)) };
    escape_controls(&format!("{alert}{others}")).trim_end().to_owned()
}
