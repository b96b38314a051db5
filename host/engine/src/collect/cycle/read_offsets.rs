//! Phases 1 and 3: reads partitions' start and end offsets, batched by leader, from all leaders at once.

use std::collections::BTreeMap;

use futures_util::future::join_all;

use super::context::CycleContext;
use super::topic_tables::TopicTables;
use crate::collect::clock::Clock;
use crate::collect::cluster_client::{Cluster, OffsetSpec, PartitionRef};
use crate::model::{Bounds, BrokerId, KafkaError, KafkaErrorKind, Leader, NameFilter};

/// Returns the bounds of each of `partitions`, which are indices into `tables` in ascending order.
pub(super) async fn read_bounds(
    context: &CycleContext<'_, impl Cluster, impl Clock>,
    tables: &TopicTables,
    specs: &[OffsetSpec],
    partitions: &[u32],
) -> Vec<Bounds> {
    let mut reader = OffsetReader { tables, specs, partitions, bounds: vec![Bounds::default(); partitions.len()] };
    let leaders = partitions.iter().map(|&partition| tables.partitions[partition as usize].leader).enumerate();
    let moved = reader.read_from_leaders(context, leaders).await;

    if !moved.is_empty()
        && context.wait_before_retry().await
        && let Ok(metadata) = context.metadata().await
    {
        let current = TopicTables::new(metadata.topics, &NameFilter::default());
        let leaders = moved.into_iter().map(|slot| (slot, current_leader(tables, partitions[slot], &current)));
        reader.read_from_leaders(context, leaders).await;
    }
    reader.bounds
}

/// Like [`read_bounds`], but stores the bounds in `tables`.
pub(super) async fn fill_bounds(
    context: &CycleContext<'_, impl Cluster, impl Clock>,
    tables: &mut TopicTables,
    specs: &[OffsetSpec],
    partitions: &[u32],
) {
    let all_bounds = read_bounds(context, tables, specs, partitions).await;
    for (&partition, bounds) in partitions.iter().zip(all_bounds) {
        tables.partitions[partition as usize].bounds = bounds;
    }
}

/// The leader that the `current` tables show for a partition of the `earlier` ones.
fn current_leader(earlier: &TopicTables, partition: u32, current: &TopicTables) -> Option<Leader> {
    let partition = &earlier.partitions[partition as usize];
    let topic = &earlier.topics[partition.topic as usize];
    let current_topic = current.find_topic_with_id(&topic.name, topic.id)?;
    let index_in_topic = current.index_in_topic(current_topic, partition.number)?;
    current.partitions[current.partitions_of(current_topic)][index_in_topic].leader
}

/// A slot is an index into both `partitions` and `bounds`.
struct OffsetReader<'a> {
    tables: &'a TopicTables,
    specs: &'a [OffsetSpec],
    partitions: &'a [u32],
    bounds: Vec<Bounds>,
}

/// The partitions to request from one leader, and the slot of each.
#[derive(Default)]
struct LeaderBatch<'a> {
    slots: Vec<usize>,
    partitions: Vec<PartitionRef<'a>>,
}

impl<'a> OffsetReader<'a> {
    /// `leaders` holds slots with their leaders. Returns the slots whose leader has moved, in ascending order.
    async fn read_from_leaders(
        &mut self,
        context: &CycleContext<'_, impl Cluster, impl Clock>,
        leaders: impl Iterator<Item = (usize, Option<Leader>)>,
    ) -> Vec<usize> {
        let specs = self.specs;
        let batches = self.batch_by_leader(leaders);
        let requests = batches.iter().map(|(&leader, batch)| {
            context.send_batch(leader, "offsets", specs.len() * batch.partitions.len(), async move |timeout| {
                context.cluster.list_offsets(leader, specs, &batch.partitions, timeout).await
            })
        });
        let responses = join_all(requests).await;

        let mut moved = Vec::new();
        for (batch, results) in batches.values().zip(responses) {
            for (index, &slot) in batch.slots.iter().enumerate() {
                // The results hold all partitions for the first spec, then all for the second, and so on.
                let mut result_by_spec = results[index..].iter().step_by(batch.slots.len());
                self.bounds[slot] = bounds_from(specs, result_by_spec.clone());
                if result_by_spec.any(|result| result.as_ref().is_err_and(|error| error.kind == KafkaErrorKind::Moved))
                {
                    moved.push(slot);
                }
            }
        }
        moved.sort_unstable();
        moved
    }

    fn batch_by_leader(
        &self,
        leaders: impl Iterator<Item = (usize, Option<Leader>)>,
    ) -> BTreeMap<BrokerId, LeaderBatch<'a>> {
        let tables = self.tables;
        let mut batches = BTreeMap::<BrokerId, LeaderBatch>::new();
        for (slot, leader) in leaders {
            let Some(leader) = leader else { continue };
            let partition = &tables.partitions[self.partitions[slot] as usize];
            let topic = &tables.topics[partition.topic as usize].name;
            let batch = batches.entry(leader.broker).or_default();
            batch.slots.push(slot);
            batch.partitions.push(PartitionRef { topic, number: partition.number, leader_epoch: leader.epoch });
        }
        batches
    }
}

pub(super) fn bounds_from<'a>(
    specs: &[OffsetSpec],
    results: impl Iterator<Item = &'a Result<u64, KafkaError>>,
) -> Bounds {
    let mut bounds = Bounds::default();
    for (spec, result) in specs.iter().zip(results) {
        let offset = result.as_ref().ok().copied();
        match spec {
            OffsetSpec::Earliest => bounds.start = offset,
            OffsetSpec::LastStable => bounds.visible_end = offset,
            OffsetSpec::Latest => bounds.end = offset,
        }
    }
    if !specs.contains(&OffsetSpec::LastStable) {
        bounds.visible_end = bounds.end;
    }
    // Lag needs both ends, read at the same moment, so one end without the other is dropped.
    if bounds.visible_end.is_none() || bounds.end.is_none() {
        bounds.visible_end = None;
        bounds.end = None;
    }
    bounds
}
