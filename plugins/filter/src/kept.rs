//! The cuts so far, and what they leave.

use common::Row;
use lagline_plugin::{Cut, Group, Snapshot, Subscription, Topic};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Left {
    Nothing,
    Totals,
    Detail,
}

pub struct Kept {
    pub cuts: Vec<Cut>,
    topics: Vec<Left>,
    groups: Vec<Left>,
    subscriptions: Vec<Left>,
    /// For each subscription.
    dropped_positions: Vec<u32>,
}

impl Kept {
    pub fn all(snapshot: &Snapshot) -> Self {
        Self {
            cuts: Vec::new(),
            topics: vec![Left::Detail; snapshot.topics().len()],
            groups: vec![Left::Detail; snapshot.groups().len()],
            subscriptions: vec![Left::Detail; snapshot.subscriptions().len()],
            dropped_positions: vec![0; snapshot.subscriptions().len()],
        }
    }

    pub fn drop(&mut self, row: Row) {
        self.cuts.push(Cut::drop(row));
        match row {
            Row::Topic(row) => self.topics[row.index()] = Left::Nothing,
            Row::Group(row) => self.groups[row.index()] = Left::Nothing,
            Row::Subscription(row) => self.subscriptions[row.index()] = Left::Nothing,
            Row::Position(row) => self.dropped_positions[row.subscription().index()] += 1,
        }
    }

    pub fn collapse(&mut self, row: Row) {
        let (left, cut) = match row {
            Row::Topic(row) => (&mut self.topics[row.index()], Cut::collapse(row)),
            Row::Group(row) => (&mut self.groups[row.index()], Cut::collapse(row)),
            Row::Subscription(row) => (&mut self.subscriptions[row.index()], Cut::collapse(row)),
            Row::Position(_) => return self.drop(row),
        };
        *left = (*left).min(Left::Totals);
        self.cuts.push(cut);
    }

    pub fn has_topic(&self, topic: Topic) -> bool {
        self.topics[topic.index()] > Left::Nothing
    }

    pub fn has_group(&self, group: Group) -> bool {
        self.groups[group.index()] > Left::Nothing
    }

    pub fn has_subscription(&self, subscription: Subscription) -> bool {
        self.left_of(subscription) > Left::Nothing
    }

    pub fn has_detail(&self, subscription: Subscription) -> bool {
        self.left_of(subscription) == Left::Detail
    }

    pub fn partitions_of(&self, topic: Topic) -> u64 {
        if self.topics[topic.index()] == Left::Detail { topic.partitions().len() as u64 } else { 0 }
    }

    pub fn positions_of(&self, subscription: Subscription) -> u64 {
        let dropped = u64::from(self.dropped_positions[subscription.index()]);
        if self.has_detail(subscription) { subscription.positions().len() as u64 - dropped } else { 0 }
    }

    fn left_of(&self, subscription: Subscription) -> Left {
        let above = self.topics[subscription.topic().index()].min(self.groups[subscription.group().index()]);
        above.min(self.subscriptions[subscription.index()])
    }
}
