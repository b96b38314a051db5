//! The `budget` step: collapses rows, the healthiest first, until the number of series fits the budget.

use common::Row;
use lagline_plugin::{Snapshot, Status, Subscription, Table};

use crate::cut_list::CutList;
use crate::worst_positions::seconds_for_ranking;

/// Returns an upper bound on the series that are left. Totals are never dropped, so the result can exceed the budget.
pub fn collapse_to_fit(snapshot: &Snapshot, budget: u64, cuts: &mut CutList) -> u64 {
    let positions_left: Vec<_> = snapshot.subscriptions().map(|row| cuts.positions_left(row)).collect();
    let mut series = count_series(snapshot, &positions_left, cuts);
    if series <= budget {
        return series;
    }

    let series_per_partition = u64::from(snapshot.series_per_row(Table::Partitions));
    let series_per_position = u64::from(snapshot.series_per_row(Table::Positions));
    for row in collapse_order(snapshot, &positions_left) {
        if series <= budget {
            break;
        }
        series -= match row {
            Row::Topic(topic) => series_per_partition * cuts.partitions_left(topic),
            Row::Subscription(subscription) => series_per_position * positions_left[subscription.index()],
            Row::Group(_) | Row::Position(_) => 0,
        };
        cuts.collapse(row);
    }
    series
}

/// `positions_left` has the number of positions that are left in each subscription.
fn count_series(snapshot: &Snapshot, positions_left: &[u64], cuts: &CutList) -> u64 {
    let row_counts = [
        (Table::Brokers, snapshot.brokers().len() as u64),
        (Table::Topics, snapshot.topics().filter(|&topic| cuts.keeps_topic(topic)).count() as u64),
        (Table::Partitions, snapshot.topics().map(|topic| cuts.partitions_left(topic)).sum()),
        (Table::Groups, snapshot.groups().filter(|&group| cuts.keeps_group(group)).count() as u64),
        (Table::Members, snapshot.members().filter(|member| cuts.keeps_group(member.group())).count() as u64),
        (Table::Subscriptions, snapshot.subscriptions().filter(|&row| cuts.keeps_subscription(row)).count() as u64),
        (Table::Positions, positions_left.iter().sum()),
    ];
    row_counts.into_iter().map(|(table, count)| u64::from(snapshot.series_per_row(table)) * count).sum()
}

/// Lists the subscriptions from the healthiest to the worst. Each topic comes as soon as no subscription with positions
/// reads it, because a position needs its partition.
fn collapse_order<'a>(snapshot: &'a Snapshot, positions_left: &[u64]) -> Vec<Row<'a>> {
    let mut subscriptions: Vec<_> = snapshot.subscriptions().filter(|row| positions_left[row.index()] > 0).collect();
    subscriptions.sort_by_cached_key(|&subscription| severity(subscription));
    let mut readers = vec![0u32; snapshot.topics().len()];
    for subscription in &subscriptions {
        readers[subscription.topic().index()] += 1;
    }

    let mut order: Vec<_> = snapshot.topics().filter(|topic| readers[topic.index()] == 0).map(Row::Topic).collect();
    for subscription in subscriptions {
        order.push(Row::Subscription(subscription));
        let topic = subscription.topic();
        readers[topic.index()] -= 1;
        if readers[topic.index()] == 0 {
            order.push(Row::Topic(topic));
        }
    }
    order
}

/// Lag is compared by its number of digits, so that its usual swings do not make series come and go.
fn severity(subscription: Subscription) -> (Status, Option<u32>, Option<u32>) {
    let backlog = subscription.backlog();
    let seconds_digits = seconds_for_ranking(backlog).and_then(u64::checked_ilog10);
    let offsets_digits = backlog.offsets().and_then(u64::checked_ilog10);
    (backlog.status(), seconds_digits, offsets_digits)
}
