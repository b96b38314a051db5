//! Collapses rows, the healthiest first, until the series fit.

use common::Row;
use lagline_plugin::{Snapshot, Subscription, Table};

use crate::kept::Kept;

/// Returns the most series that are left. Totals are never dropped, so that can still be too many.
pub fn collapse_to_fit(snapshot: &Snapshot, budget: u64, kept: &mut Kept) -> u64 {
    let cost = |table| u64::from(snapshot.series_per_row(table));
    let (a_partition, a_position) = (cost(Table::Partitions), cost(Table::Positions));
    let positions: Vec<_> = snapshot.subscriptions().map(|row| kept.positions_of(row)).collect();
    let rows = [
        (Table::Brokers, snapshot.brokers().len() as u64),
        (Table::Topics, snapshot.topics().filter(|&row| kept.has_topic(row)).count() as u64),
        (Table::Partitions, snapshot.topics().map(|row| kept.partitions_of(row)).sum()),
        (Table::Groups, snapshot.groups().filter(|&row| kept.has_group(row)).count() as u64),
        (Table::Members, snapshot.members().filter(|row| kept.has_group(row.group())).count() as u64),
        (Table::Subscriptions, snapshot.subscriptions().filter(|&row| kept.has_subscription(row)).count() as u64),
        (Table::Positions, positions.iter().sum()),
    ];
    let mut series: u64 = rows.into_iter().map(|(table, count)| cost(table) * count).sum();
    if series <= budget {
        return series;
    }

    let mut detailed: Vec<_> = snapshot.subscriptions().filter(|row| positions[row.index()] > 0).collect();
    detailed.sort_by_cached_key(|&row| sickness(row));
    let mut readers = vec![0u32; snapshot.topics().len()];
    detailed.iter().for_each(|row| readers[row.topic().index()] += 1);
    // A topic's partitions go once no position needs them.
    let mut order: Vec<_> = snapshot.topics().filter(|row| readers[row.index()] == 0).map(Row::Topic).collect();
    for row in detailed {
        readers[row.topic().index()] -= 1;
        order.push(Row::Subscription(row));
        order.extend((readers[row.topic().index()] == 0).then(|| Row::Topic(row.topic())));
    }
    for row in order {
        if series <= budget {
            break;
        }
        series -= match row {
            Row::Topic(topic) => a_partition * kept.partitions_of(topic),
            Row::Subscription(subscription) => a_position * positions[subscription.index()],
            Row::Group(_) | Row::Position(_) => 0,
        };
        kept.collapse(row);
    }
    series
}

/// Lag counts by its number of digits, so that its usual swings do not make series come and go.
fn sickness(row: Subscription) -> (u8, Option<u32>, Option<u32>) {
    let backlog = row.backlog();
    let seconds = crate::waited(backlog).and_then(u64::checked_ilog10);
    (backlog.status() as u8, seconds, backlog.offsets().and_then(u64::checked_ilog10))
}
