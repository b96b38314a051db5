//! Collects the plugin's cuts for one snapshot, and tracks which rows they leave.

use common::Row;
use lagline_plugin::{Cut, Group, Snapshot, Subscription, Topic};

/// How much of a row is left, ordered from least to most.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Visibility {
    Dropped,
    /// The row keeps its totals, but not its per-partition rows.
    Collapsed,
    Full,
}

/// Each list but `cuts` is indexed like the snapshot's table.
pub struct CutList {
    cuts: Vec<Cut>,
    topics: Vec<Visibility>,
    groups: Vec<Visibility>,
    subscriptions: Vec<Visibility>,
    /// The number of dropped positions in each subscription.
    dropped_positions: Vec<u32>,
}

impl CutList {
    pub fn new(snapshot: &Snapshot) -> Self {
        Self {
            cuts: Vec::new(),
            topics: vec![Visibility::Full; snapshot.topics().len()],
            groups: vec![Visibility::Full; snapshot.groups().len()],
            subscriptions: vec![Visibility::Full; snapshot.subscriptions().len()],
            dropped_positions: vec![0; snapshot.subscriptions().len()],
        }
    }

    pub fn into_vec(self) -> Vec<Cut> {
        self.cuts
    }

    pub fn drop(&mut self, row: Row) {
        self.cuts.push(Cut::drop(row));
        match row {
            Row::Topic(topic) => self.topics[topic.index()] = Visibility::Dropped,
            Row::Group(group) => self.groups[group.index()] = Visibility::Dropped,
            Row::Subscription(subscription) => self.subscriptions[subscription.index()] = Visibility::Dropped,
            Row::Position(position) => self.dropped_positions[position.subscription().index()] += 1,
        }
    }

    pub fn collapse(&mut self, row: Row) {
        let (visibility, cut) = match row {
            Row::Topic(topic) => (&mut self.topics[topic.index()], Cut::collapse(topic)),
            Row::Group(group) => (&mut self.groups[group.index()], Cut::collapse(group)),
            Row::Subscription(subscription) => {
                (&mut self.subscriptions[subscription.index()], Cut::collapse(subscription))
            }
            Row::Position(_) => return self.drop(row),
        };
        if *visibility == Visibility::Full {
            *visibility = Visibility::Collapsed;
        }
        self.cuts.push(cut);
    }

    pub fn keeps_topic(&self, topic: Topic) -> bool {
        self.topics[topic.index()] != Visibility::Dropped
    }

    pub fn keeps_group(&self, group: Group) -> bool {
        self.groups[group.index()] != Visibility::Dropped
    }

    pub fn keeps_subscription(&self, subscription: Subscription) -> bool {
        self.visibility_of(subscription) != Visibility::Dropped
    }

    pub fn keeps_positions_of(&self, subscription: Subscription) -> bool {
        self.visibility_of(subscription) == Visibility::Full
    }

    pub fn partitions_left(&self, topic: Topic) -> u64 {
        if self.topics[topic.index()] == Visibility::Full { topic.partitions().len() as u64 } else { 0 }
    }

    pub fn positions_left(&self, subscription: Subscription) -> u64 {
        let dropped = u64::from(self.dropped_positions[subscription.index()]);
        if self.keeps_positions_of(subscription) { subscription.positions().len() as u64 - dropped } else { 0 }
    }

    /// A cut of a topic or a group also applies to its subscriptions.
    fn visibility_of(&self, subscription: Subscription) -> Visibility {
        let topic = self.topics[subscription.topic().index()];
        let group = self.groups[subscription.group().index()];
        self.subscriptions[subscription.index()].min(topic).min(group)
    }
}
