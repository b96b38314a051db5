//! Finds the positions that an open transaction blocks, from last stable offsets that are read only for them.

use std::collections::BTreeMap;

use super::episode::Finding;
use super::suspect_group::{SeenPosition, Suspect};
use crate::collect::background::{StableOffset, StableOffsetRead};
use crate::model::{CauseKind, Measure, Millis, Name, Snapshot, seconds};

/// The most last stable offsets that one cycle requests, and the most for one group.
const MAX_READS: usize = 2_048;
const MAX_READS_OF_A_GROUP: usize = 256;
/// A group is diagnosed without its last stable offsets if they have not come after this many cycles.
const CYCLES_TO_WAIT: Millis = 3;
/// A partition's entry goes when no examination has needed it for this many cycles.
const CYCLES_TO_KEEP: u8 = 16;

type PartitionKey = (Name, i32);

#[derive(Debug, Default)]
pub struct StableOffsets {
    known: BTreeMap<PartitionKey, Entry>,
    wanted: BTreeMap<PartitionKey, StableOffsetRead>,
}

#[derive(Debug)]
struct Entry {
    found: StableOffset,
    unused_cycles: u8,
    /// The entry blocked a position when an examination last needed it.
    is_blocking: bool,
}

impl StableOffsets {
    pub fn add(&mut self, topic: Name, number: i32, found: StableOffset) {
        self.known.insert((topic, number), Entry { found, unused_cycles: 0, is_blocking: false });
    }

    /// Call this once in each cycle.
    pub fn take_reads(&mut self) -> Vec<StableOffsetRead> {
        self.known.retain(|_, entry| {
            entry.unused_cycles += 1;
            entry.is_blocking = false;
            entry.unused_cycles <= CYCLES_TO_KEEP
        });
        std::mem::take(&mut self.wanted).into_values().collect()
    }

    /// Sets the last stable offset of each partition that has blocked a position in this cycle.
    pub(super) fn mark_blocked_partitions(&self, snapshot: &mut Snapshot) {
        for ((topic, number), entry) in self.known.iter().filter(|(_, entry)| entry.is_blocking) {
            let Some(topic) = snapshot.find_topic(topic) else { continue };
            let key = (topic, *number);
            if let Ok(index) = snapshot.partitions.binary_search_by_key(&key, |row| (row.topic, row.number)) {
                snapshot.partitions[index].blocked_at = entry.found.offset;
            }
        }
    }

    /// Also requests the offsets of the positions that will be stuck by the next cycle. `was_blocked` says that the
    /// group's cause is an open transaction already, as after a restart.
    pub(super) fn check(&mut self, suspect: &Suspect, was_blocked: bool) -> Finding {
        let Suspect { patience, clock, .. } = suspect;
        let nearly_stuck = (patience.limit - clock.interval).max(1);
        let mut candidates =
            Vec::from_iter(suspect.positions.iter().filter(|position| position.stalled >= nearly_stuck));
        candidates.sort_by_key(|position| -position.stalled);
        let mut blocked = Vec::new();
        let mut is_pending = false;
        for position in candidates.into_iter().take(MAX_READS_OF_A_GROUP) {
            let topic = &suspect.snapshot.topics[position.partition.topic as usize].kafka_name;
            let key = (topic.clone(), position.partition.number);
            let is_stuck = position.stalled >= patience.limit;
            let mut found = None;
            if let Some(entry) = self.known.get_mut(&key) {
                entry.unused_cycles = 0;
                if is_stuck && entry.found.blocks(position.oldest_unread) {
                    entry.is_blocking = true;
                    blocked.push((position, entry.found.transaction.clone(), entry.found.offset));
                }
                found = Some(entry.found.clone());
            } else {
                is_pending |=
                    was_blocked || (is_stuck && position.stalled < patience.limit + CYCLES_TO_WAIT * clock.interval);
            }
            if !found.as_ref().is_some_and(|found| found.is_well_past(position.oldest_unread)) {
                self.request(key, position, found);
            }
        }

        let count = blocked.len();
        let Some((position, transaction, offset)) = blocked.into_iter().next() else {
            return if is_pending { Finding::Pending } else { Finding::Nothing };
        };
        let mut cause = suspect.stall_at(CauseKind::OpenTransaction, position);
        cause.subject.offset = offset;
        cause.subject.transaction = transaction;
        // The member only waits, as it should.
        cause.subject.instances.clear();
        Finding::Cause(cause.with(Measure::LagSeconds, seconds(position.age)).with(Measure::Partitions, count as f32))
    }

    fn request(&mut self, key: PartitionKey, position: &SeenPosition, earlier: Option<StableOffset>) {
        let (Some(leader), Some(end)) = (position.partition.leader, position.partition.bounds.end) else { return };
        if self.wanted.len() < MAX_READS {
            let (topic, number) = key.clone();
            let oldest_unread = position.oldest_unread;
            self.wanted.entry(key).or_insert(StableOffsetRead { topic, number, leader, oldest_unread, end, earlier });
        }
    }
}
