//! Dropping rows, and renumbering those that remain.

use super::{Cut, Owner, Refusal, Row, Table};
use crate::snapshot::Snapshot;

/// Whether each row of each table stays.
pub(super) struct Survivors {
    brokers: Vec<bool>,
    pub topics: Vec<bool>,
    partitions: Vec<bool>,
    pub groups: Vec<bool>,
    members: Vec<bool>,
    pub subscriptions: Vec<bool>,
    /// Only by cuts of their own. The rest shows as they are removed, which saves a pass over the largest table.
    positions: Vec<bool>,
    /// Whether each subscription keeps its positions.
    detailed: Vec<bool>,
}

/// Whether each owner keeps its per-partition rows.
struct Detailed {
    topics: Vec<bool>,
    groups: Vec<bool>,
    subscriptions: Vec<bool>,
}

impl Survivors {
    pub fn after(snapshot: &Snapshot, cuts: &[Cut]) -> Result<Self, Refusal> {
        let mut kept = Self {
            brokers: vec![true; snapshot.brokers.len()],
            topics: vec![true; snapshot.topics.len()],
            partitions: vec![true; snapshot.partitions.len()],
            groups: vec![true; snapshot.groups.len()],
            members: vec![true; snapshot.members.len()],
            subscriptions: vec![true; snapshot.subscriptions.len()],
            positions: vec![true; snapshot.positions.len()],
            detailed: vec![true; snapshot.subscriptions.len()],
        };
        let mut detailed = Detailed {
            topics: kept.topics.clone(),
            groups: kept.groups.clone(),
            subscriptions: kept.subscriptions.clone(),
        };
        for &cut in cuts {
            let (flags, row) = match cut {
                Cut::Drop(row) => (kept.table(row.0), row),
                Cut::Collapse(owner @ Owner::Topic(_)) => (&mut detailed.topics, owner.into()),
                Cut::Collapse(owner @ Owner::Group(_)) => (&mut detailed.groups, owner.into()),
                Cut::Collapse(owner @ Owner::Subscription(_)) => (&mut detailed.subscriptions, owner.into()),
            };
            let Row(_, index) = row;
            *flags.get_mut(index as usize).ok_or(Refusal::NoSuchRow(row))? = false;
        }
        if !cuts.is_empty() {
            kept.cascade(snapshot, &detailed);
        }
        Ok(kept)
    }

    /// For a position it tells only whether a cut named it: see [`Self::has_position_of`].
    pub fn has(&self, Row(table, index): Row) -> bool {
        let flags = match table {
            Table::Broker => &self.brokers,
            Table::Topic => &self.topics,
            Table::Partition => &self.partitions,
            Table::Group => &self.groups,
            Table::Member => &self.members,
            Table::Subscription => &self.subscriptions,
            Table::Position => &self.positions,
        };
        flags[index as usize]
    }

    /// Whether the cuts of the rows above a position let it stay.
    pub fn has_position_of(&self, subscription: u32, partition: u32) -> bool {
        self.detailed[subscription as usize] && self.partitions[partition as usize]
    }

    fn table(&mut self, table: Table) -> &mut Vec<bool> {
        match table {
            Table::Broker => &mut self.brokers,
            Table::Topic => &mut self.topics,
            Table::Partition => &mut self.partitions,
            Table::Group => &mut self.groups,
            Table::Member => &mut self.members,
            Table::Subscription => &mut self.subscriptions,
            Table::Position => &mut self.positions,
        }
    }

    fn cascade(&mut self, snapshot: &Snapshot, detailed: &Detailed) {
        for (kept, partition) in self.partitions.iter_mut().zip(&snapshot.partitions) {
            *kept &= self.topics[partition.topic as usize] && detailed.topics[partition.topic as usize];
        }
        for (kept, member) in self.members.iter_mut().zip(&snapshot.members) {
            *kept &= self.groups[member.group as usize];
        }
        for (kept, subscription) in self.subscriptions.iter_mut().zip(&snapshot.subscriptions) {
            *kept &= self.groups[subscription.group as usize] && self.topics[subscription.topic as usize];
        }
        let rows = snapshot.subscriptions.iter().zip(&self.subscriptions).zip(&detailed.subscriptions);
        self.detailed = rows.map(|((row, &kept), &own)| kept && own && detailed.groups[row.group as usize]).collect();
    }

    pub fn keep_only(&self, snapshot: &mut Snapshot) {
        retain(&mut snapshot.brokers, &self.brokers, |_| ());
        let topics = retain(&mut snapshot.topics, &self.topics, |_| ());
        let groups = retain(&mut snapshot.groups, &self.groups, |_| ());
        let partitions =
            retain(&mut snapshot.partitions, &self.partitions, |row| row.topic = topics[row.topic as usize]);
        let members = retain(&mut snapshot.members, &self.members, |row| row.group = groups[row.group as usize]);
        let subscriptions = retain(&mut snapshot.subscriptions, &self.subscriptions, |row| {
            row.group = groups[row.group as usize];
            row.topic = topics[row.topic as usize];
        });
        let renumber = |it: u32| self.detailed[it as usize].then(|| subscriptions[it as usize]);
        snapshot.positions.retain(renumber, |at, row| {
            let partition = row.partition() as usize;
            row.set_partition(partitions[partition]);
            row.set_member(row.member().filter(|&it| self.members[it as usize]).map(|it| members[it as usize]));
            self.positions[at] && self.partitions[partition]
        });
    }
}

/// Keeps the flagged rows, lets `relink` correct each, and returns every old index's new one.
fn retain<T>(rows: &mut Vec<T>, kept: &[bool], mut relink: impl FnMut(&mut T)) -> Vec<u32> {
    let mut flags = kept.iter();
    rows.retain_mut(|row| flags.next().is_some_and(|&kept| kept).then(|| relink(row)).is_some());
    kept.iter().scan(0, |next, &kept| Some(std::mem::replace(next, *next + u32::from(kept)))).collect()
}
