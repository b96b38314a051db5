//! Lists which positions a snapshot has, as runs of consecutive partitions.
//!
//! Most subscriptions have a position on every partition of their topic, so the list takes little memory.

use super::row::PositionRow;
use super::table::Positions;

/// Positions of one subscription whose partitions follow each other in the table of partitions.
#[derive(Clone, Copy, Debug)]
pub(crate) struct PositionRun {
    pub subscription: u32,
    pub first_position: u32,
    first_partition: u32,
    pub length: u32,
}

impl PositionRun {
    pub fn positions_and_partitions(self) -> impl Iterator<Item = (u32, u32)> {
        (0..self.length).map(move |step| (self.first_position + step, self.first_partition + step))
    }

    /// The index of the position on `partition`. All of `runs` must belong to one subscription.
    pub fn find(runs: &[Self], partition: u32) -> Option<u32> {
        let run = runs[..runs.partition_point(|run| run.first_partition <= partition)].last()?;
        let step = partition - run.first_partition;
        (step < run.length).then(|| run.first_position + step)
    }
}

impl Positions {
    /// The runs are in the order of the positions.
    pub(crate) fn runs(&self) -> Vec<PositionRun> {
        let mut runs = Vec::with_capacity(self.blocks.len());
        for block in &self.blocks {
            let rows = block.rows.rows();
            let count = rows.len() as u32;
            let partition_at = |index: u32| PositionRow((&rows, index as usize)).partition();
            let run_from = |index: u32, length: u32| PositionRun {
                subscription: block.subscription,
                first_position: block.first_position + index,
                first_partition: partition_at(index),
                length,
            };
            // The partitions are in order, so the first and the last show whether there is a gap.
            if partition_at(0) + count == partition_at(count - 1) + 1 {
                runs.push(run_from(0, count));
                continue;
            }
            let mut start = 0;
            for index in 1..=count {
                if index == count || partition_at(index) != partition_at(index - 1) + 1 {
                    runs.push(run_from(start, index - start));
                    start = index;
                }
            }
        }
        runs
    }
}
