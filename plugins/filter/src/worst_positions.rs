//! The `worst-positions` step: keeps only the worst positions of each group.

use std::cmp::Reverse;

use common::Row;
use lagline_plugin::{Backlog, Snapshot};

use crate::cut_list::CutList;

pub fn keep_only_worst(snapshot: &Snapshot, count: usize, cuts: &mut CutList) {
    let mut ranked = Vec::new();
    for group in snapshot.groups() {
        ranked.clear();
        for subscription in group.subscriptions() {
            if !cuts.keeps_positions_of(subscription) {
                continue;
            }
            for position in subscription.positions() {
                let backlog = position.backlog();
                let severity = (backlog.status(), seconds_for_ranking(backlog), backlog.offsets());
                ranked.push((severity, position));
            }
        }
        if ranked.len() > count {
            // Ties go to the lower index, so that series do not come and go between snapshots.
            ranked.select_nth_unstable_by_key(count, |&(severity, position)| (Reverse(severity), position.index()));
            for &(_, position) in &ranked[count..] {
                cuts.drop(Row::Position(position));
            }
        }
    }
}

/// The lag in seconds. A lag whose age is not known yet, as at start-up, may be of any age and so ranks as the oldest.
pub fn seconds_for_ranking(backlog: Backlog) -> Option<u64> {
    match backlog.seconds() {
        Some(seconds) => Some(seconds as u64),
        None if backlog.offsets() > Some(0) => Some(u64::MAX),
        None => None,
    }
}
