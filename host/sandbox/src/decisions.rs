//! A guest's answers in the engine's terms. The engine checks them.

use lagline_engine::decisions::{Change, Cut, Edit, Owner, Row, Table};

use crate::bindings::{data, filter, relabel};

pub(crate) fn cut(cut: filter::Cut) -> Cut {
    match cut {
        filter::Cut::Drop(target) => Cut::Drop(row(target)),
        filter::Cut::Collapse(it) => Cut::Collapse(owner(it)),
    }
}

pub(crate) fn edit(edit: relabel::Edit) -> Edit {
    let change = match edit.change {
        relabel::Change::Set(data::Label { name, value }) => Change::Set { name, value },
        relabel::Change::Unset(name) => Change::Unset(name),
        relabel::Change::Rename(name) => Change::Rename(name),
    };
    Edit { owner: owner(edit.owner), change }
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
