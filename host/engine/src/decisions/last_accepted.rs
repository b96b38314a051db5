//! Keeps a plugin's last accepted cuts and edits, and applies them to later snapshots while the plugin fails.

use std::sync::Arc;

use foldhash::HashMap;

use super::cuts::SurvivingRows;
use super::error::DecisionError;
use super::row_keys::{EarlierIndices, RowKeys};
use super::types::{Cut, Decisions, Edit, Owner};
use crate::model::positions::PositionRun;
use crate::model::{Labels, Row, Snapshot, Table};

/// All the indices in these decisions refer to `keys`.
#[derive(Debug)]
pub struct KeptDecisions {
    keys: RowKeys,
    /// All cuts except those of single positions, which can number a million and take less room as flags.
    cuts: Vec<Cut>,
    /// For each position, whether a cut named it. The list is empty if no cut named any.
    dropped_positions: Vec<bool>,
    edits: Vec<Edit>,
}

/// Which of the rows that a plugin has never seen are left out of a snapshot.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LeaveOut {
    /// Leave out every new row. This suits a plugin that may drop any row.
    AllNewRows,
    /// Leave out new topics, groups and subscriptions. This suits a plugin that only labels and renames, since all
    /// other rows inherit their labels and names.
    NewOwners,
}

/// Maps a row's table and its earlier index to its index in the later snapshot.
type LaterIndices = HashMap<(Table, u32), u32>;

impl KeptDecisions {
    /// `keys` must be those of the snapshot that the plugin was shown.
    pub fn new(keys: RowKeys, mut cuts: Vec<Cut>, edits: Vec<Edit>) -> Self {
        let mut dropped_positions = Vec::new();
        cuts.retain(|cut| {
            let &Cut::Drop(Row(Table::Position, index)) = cut else { return true };
            dropped_positions.resize(keys.position_count(), false);
            if let Some(is_dropped) = dropped_positions.get_mut(index as usize) {
                *is_dropped = true;
            }
            false
        });
        cuts.shrink_to_fit();
        Self { keys, cuts, dropped_positions, edits }
    }

    /// Applies the decisions to the rows that have the same names in Kafka, or leaves the snapshot as it was.
    ///
    /// Returns how many new rows were left out. A row under one that the plugin dropped or collapsed is not counted.
    pub fn apply(
        &self,
        snapshot: &mut Arc<Snapshot>,
        leave_out: LeaveOut,
        constant_labels: &Labels,
    ) -> Result<usize, DecisionError> {
        let earlier = self.keys.find_rows_of(snapshot);
        let later: LaterIndices =
            earlier.rows().filter_map(|(Row(table, index), earlier)| Some(((table, earlier?), index))).collect();
        let mut cuts = Vec::from_iter(self.cuts.iter().filter_map(|&cut| later_cut(cut, &later)));
        let surviving = SurvivingRows::after(snapshot, &cuts)?;

        let mut left_out = 0;
        for (row @ Row(table, _), earlier_index) in earlier.rows() {
            let is_owner = matches!(table, Table::Topic | Table::Group | Table::Subscription);
            if earlier_index.is_none() && surviving.contains(row) && (is_owner || leave_out == LeaveOut::AllNewRows) {
                cuts.push(Cut::Drop(row));
                left_out += 1;
            }
        }
        if leave_out == LeaveOut::AllNewRows {
            left_out += self.cut_positions(snapshot, &earlier, &surviving, &mut cuts);
        }

        let edits = self.edits.iter().map(|edit| Edit {
            owners: edit.owners.iter().filter_map(|&owner| later_owner(owner, &later)).collect(),
            change: edit.change.clone(),
        });
        Decisions { cuts, edits: edits.collect(), ..Decisions::default() }.apply_with(snapshot, constant_labels)?;
        if left_out > 0 {
            // This tells later plugins and the API that a missing row may still exist.
            Arc::make_mut(snapshot).summary.listing_complete = false;
        }
        Ok(left_out)
    }

    /// Adds a cut for each position that the plugin dropped or never saw. Returns how many positions it never saw.
    fn cut_positions(
        &self,
        snapshot: &Snapshot,
        earlier: &EarlierIndices,
        surviving: &SurvivingRows,
        cuts: &mut Vec<Cut>,
    ) -> usize {
        let mut never_seen = 0;
        for run in snapshot.positions.runs() {
            let earlier_subscription = earlier.subscriptions[run.subscription as usize];
            let earlier_runs = earlier_subscription.map_or(&[][..], |index| self.keys.positions_of(index));
            for (position, partition) in run.positions_and_partitions() {
                if !surviving.parents_keep_position(run.subscription, partition) {
                    continue;
                }
                let earlier_partition = earlier.partitions[partition as usize];
                let earlier_position = earlier_partition.and_then(|index| PositionRun::find(earlier_runs, index));
                let is_cut = match earlier_position {
                    Some(index) => self.dropped_positions.get(index as usize) == Some(&true),
                    None => {
                        never_seen += 1;
                        true
                    }
                };
                if is_cut {
                    cuts.push(Cut::Drop(Row(Table::Position, position)));
                }
            }
        }
        never_seen
    }
}

/// Returns `None` if the cut's row is gone.
fn later_cut(cut: Cut, later: &LaterIndices) -> Option<Cut> {
    match cut {
        Cut::Drop(Row(table, index)) => Some(Cut::Drop(Row(table, *later.get(&(table, index))?))),
        Cut::Collapse(owner) => later_owner(owner, later).map(Cut::Collapse),
    }
}

fn later_owner(owner: Owner, later: &LaterIndices) -> Option<Owner> {
    let Row(table, index) = owner.into();
    let index = *later.get(&(table, index))?;
    Some(match owner {
        Owner::Topic(_) => Owner::Topic(index),
        Owner::Group(_) => Owner::Group(index),
        Owner::Subscription(_) => Owner::Subscription(index),
    })
}
