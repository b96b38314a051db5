//! Which positions a snapshot has, in little memory: most subscriptions have one on every partition of their topic.

use super::{Positions, Row};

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

    /// The index of the position on `partition`. `runs` are those of one subscription.
    pub fn find(runs: &[Self], partition: u32) -> Option<u32> {
        let run = runs[..runs.partition_point(|run| run.first_partition <= partition)].last()?;
        let step = partition - run.first_partition;
        (step < run.length).then(|| run.first_position + step)
    }
}

impl Positions {
    /// In the order of the positions.
    pub(crate) fn runs(&self) -> Vec<PositionRun> {
        let mut runs = Vec::with_capacity(self.blocks.len());
        for block in &self.blocks {
            let rows = block.rows.rows();
            let count = rows.len() as u32;
            let partition_at = |rank: u32| Row((&rows, rank as usize)).partition();
            let run_from = |rank: u32, length: u32| PositionRun {
                subscription: block.subscription,
                first_position: block.first + rank,
                first_partition: partition_at(rank),
                length,
            };
            // The partitions are in order, so the first and the last show whether there is a gap.
            if partition_at(0) + count == partition_at(count - 1) + 1 {
                runs.push(run_from(0, count));
                continue;
            }
            let mut start = 0;
            for rank in 1..=count {
                if rank == count || partition_at(rank) != partition_at(rank - 1) + 1 {
                    runs.push(run_from(start, rank - start));
                    start = rank;
                }
            }
        }
        runs
    }
}
