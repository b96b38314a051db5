//! Phases 1 and 3: marks in the logs, batched by leader, from all leaders at once.

use std::collections::BTreeMap;

use futures_util::future::join_all;

use super::Clock;
use super::logs::Logs;
use super::round::Round;
use crate::cluster::{Cluster, Leader, Mark, PartitionRef};
use crate::snapshot::Bounds;
use crate::{BrokerId, FaultKind, NameFilter};

/// The bounds of each of `partitions`, which are in table order.
pub(super) async fn read(
    round: &Round<'_, impl Cluster, impl Clock>,
    logs: &Logs,
    marks: &[Mark],
    partitions: &[u32],
) -> Vec<Bounds> {
    let mut reader = Reader { logs, marks, partitions, bounds: vec![Bounds::default(); partitions.len()] };
    let leaders = partitions.iter().map(|&partition| logs.partitions[partition as usize].leader).enumerate();
    let moved = reader.ask_leaders(round, leaders).await;

    if !moved.is_empty()
        && round.settle().await
        && let Ok(layout) = round.layout().await
    {
        let current = Logs::new(layout.topics, &NameFilter::default());
        let leaders = moved.into_iter().map(|slot| (slot, current_leader(logs, partitions[slot], &current)));
        reader.ask_leaders(round, leaders).await;
    }
    reader.bounds
}

/// The same, into the table.
pub(super) async fn fill(
    round: &Round<'_, impl Cluster, impl Clock>,
    logs: &mut Logs,
    marks: &[Mark],
    partitions: &[u32],
) {
    let bounds = read(round, logs, marks, partitions).await;
    partitions.iter().zip(bounds).for_each(|(&at, bounds)| logs.partitions[at as usize].bounds = bounds);
}

fn current_leader(logs: &Logs, partition: u32, current: &Logs) -> Option<Leader> {
    let partition = &logs.partitions[partition as usize];
    let topic = &logs.topics[partition.topic as usize];
    let same_topic = current.topic_named(&topic.name).filter(|&it| current.topics[it as usize].id == topic.id)?;
    current.partitions[current.partitions_of(same_topic)][current.rank(same_topic, partition.number)?].leader
}

/// A slot is an index into both `partitions` and `bounds`.
struct Reader<'a> {
    logs: &'a Logs,
    marks: &'a [Mark],
    partitions: &'a [u32],
    bounds: Vec<Bounds>,
}

impl Reader<'_> {
    /// Returns the slots whose leader has moved, in order.
    async fn ask_leaders(
        &mut self,
        round: &Round<'_, impl Cluster, impl Clock>,
        leaders: impl Iterator<Item = (usize, Option<Leader>)>,
    ) -> Vec<usize> {
        let (logs, marks) = (self.logs, self.marks);
        let mut batches = BTreeMap::<BrokerId, (Vec<usize>, Vec<PartitionRef<'_>>)>::new();
        for (slot, leader) in leaders {
            let Some(leader) = leader else { continue };
            let partition = &logs.partitions[self.partitions[slot] as usize];
            let topic = &logs.topics[partition.topic as usize].name;
            let (slots, asked) = batches.entry(leader.broker).or_default();
            slots.push(slot);
            asked.push(PartitionRef { topic, number: partition.number, leader_epoch: leader.epoch });
        }

        let questions = batches.iter().map(|(&leader, (_, asked))| {
            round.ask_each(leader, "offsets", marks.len() * asked.len(), async move |within| {
                round.cluster.offsets(leader, marks, asked, within).await
            })
        });
        let mut moved = Vec::new();
        for ((slots, _), answers) in batches.values().zip(join_all(questions).await) {
            for (rank, &slot) in slots.iter().enumerate() {
                let answers = || answers[rank..].iter().step_by(slots.len());
                self.bounds[slot] = bounds_from(marks, answers().map(|answer| answer.as_ref().ok().copied()));
                if answers().any(|answer| answer.as_ref().is_err_and(|fault| fault.kind == FaultKind::Moved)) {
                    moved.push(slot);
                }
            }
        }
        moved.sort_unstable();
        moved
    }
}

fn bounds_from(marks: &[Mark], offsets: impl Iterator<Item = Option<u64>>) -> Bounds {
    let (mut start, mut stable, mut end) = (None, None, None);
    for (mark, offset) in marks.iter().zip(offsets) {
        match mark {
            Mark::Start => start = offset,
            Mark::Stable => stable = Some(offset),
            Mark::End => end = offset,
        }
    }
    let readable = stable.unwrap_or(end);
    // Lag needs both, and from the same moment.
    match readable.zip(end) {
        Some(_) => Bounds { start, readable, end },
        None => Bounds { start, readable: None, end: None },
    }
}
