//! Converts a plugin's responses from WIT types to the engine's decisions, which the engine then validates.

use lagline_engine::collect::{ExternalGroup, ExternalTopic};
use lagline_engine::decisions::{Change, Condition, Cut, Edit, NewGauge, Owner, Pairs};
use lagline_engine::model::{Row, Table};

use crate::bindings::{alert, count, data, derive, filter, relabel, source};

pub(crate) fn cut(cut: filter::Cut) -> Cut {
    match cut {
        filter::Cut::Drop(target) => Cut::Drop(row(target)),
        filter::Cut::Collapse(collapsed) => Cut::Collapse(owner(collapsed)),
    }
}

pub(crate) fn edit(edit: relabel::Edit) -> Edit {
    let change = match edit.change {
        relabel::Change::Set(data::Label { name, value }) => Change::Set { name, value },
        relabel::Change::Unset(name) => Change::Unset(name),
        relabel::Change::Rename(name) => Change::Rename(name),
    };
    Edit { owners: edit.owners.into_iter().map(owner).collect(), change }
}

pub(crate) fn condition(condition: alert::Condition) -> Condition {
    let alert::Condition { name, target, labels, annotations, for_seconds } = condition;
    Condition { name, target: target.map(row), labels: pairs(labels), annotations: pairs(annotations), for_seconds }
}

pub(crate) fn gauge(derive::Gauge { name, help, points }: derive::Gauge) -> NewGauge {
    NewGauge { name, help, points: points.into_iter().map(|point| (pairs(point.labels), point.value)).collect() }
}

pub(crate) fn counter(count::Counter { name, help, increments }: count::Counter) -> NewGauge {
    NewGauge { name, help, points: increments.into_iter().map(|point| (pairs(point.labels), point.value)).collect() }
}

pub(crate) fn external_group(group: source::ExternalGroup) -> ExternalGroup {
    let topics = group.topics.into_iter().map(|topic| ExternalTopic {
        name: topic.topic.into(),
        offsets: topic.offsets.into_iter().map(|entry| (entry.partition, entry.offset)).collect(),
    });
    ExternalGroup { name: group.name.into(), topics: topics.collect(), starts_at_earliest: group.starts_at_earliest }
}

fn pairs(labels: Vec<data::Label>) -> Pairs {
    labels.into_iter().map(|label| (label.name, label.value)).collect()
}

fn owner(owner: data::Owner) -> Owner {
    match owner {
        data::Owner::Topic(index) => Owner::Topic(index),
        data::Owner::Group(index) => Owner::Group(index),
        data::Owner::Subscription(index) => Owner::Subscription(index),
    }
}

fn row(target: data::Target) -> Row {
    match target {
        data::Target::Broker(index) => Row(Table::Broker, index),
        data::Target::Topic(index) => Row(Table::Topic, index),
        data::Target::Partition(index) => Row(Table::Partition, index),
        data::Target::Group(index) => Row(Table::Group, index),
        data::Target::Member(index) => Row(Table::Member, index),
        data::Target::Subscription(index) => Row(Table::Subscription, index),
        data::Target::Position(index) => Row(Table::Position, index),
    }
}
