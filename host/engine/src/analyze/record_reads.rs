//! Remembers what reading one partition's batch headers has shown, and queues the reads that are still wanted.

use std::cell::Cell;

use serde::{Deserialize, Serialize};

use crate::collect::background::{BatchHeader, FirstRecord};
use crate::model::Millis;

/// How long a partition is not read after a read was denied or has failed.
const RETRY_AFTER: Millis = 10 * 60 * 1000;
/// The most reads in one plan. The rest wait for later cycles.
const MAX_READS: usize = 2_048;

#[derive(Debug, Default, Serialize, Deserialize)]
pub(super) struct RecordReads {
    /// The reads are ordered by commit.
    reads: Vec<ReadAtCommit>,
    #[serde(skip)]
    paused_until: Millis,
    /// The offsets below this one are only in the remote tier.
    #[serde(skip)]
    local_start: u64,
}

#[derive(Debug, Serialize, Deserialize)]
struct ReadAtCommit {
    commit: u64,
    /// Only transaction markers and aborted records lie from the commit up to this offset.
    markers_until: u64,
    next: Next,
    /// Some group has needed this read since the last pruning.
    #[serde(skip)]
    is_used: Cell<bool>,
}

/// What lies at the first offset that is not known to be a marker.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(super) enum Next {
    NotRead,
    Record(BatchHeader),
    /// A record of an open transaction, which may yet be aborted.
    OpenTransaction,
}

/// What the reads show about one commit.
pub(super) struct Finding {
    /// The commit, moved past the offsets that are known to hold no record.
    pub past_markers: u64,
    pub next: Next,
    /// The batch of the oldest unread record or, if that was not read, the last batch before it that was.
    pub nearest_batch: Option<BatchHeader>,
}

impl RecordReads {
    pub fn add(&mut self, commit: u64, found: FirstRecord, now: Millis) {
        let (markers_until, next) = match found {
            FirstRecord::At { offset, batch } => (offset, Next::Record(batch)),
            FirstRecord::NoneBefore(offset) => (offset, Next::NotRead),
            FirstRecord::InOpenTransaction(offset) => (offset, Next::OpenTransaction),
            FirstRecord::Remote { local_start } => {
                self.local_start = local_start;
                return;
            }
            FirstRecord::Unreadable => {
                self.paused_until = now + RETRY_AFTER;
                return;
            }
        };
        let read = ReadAtCommit { commit, markers_until, next, is_used: Cell::new(false) };
        match self.reads.binary_search_by_key(&commit, |read| read.commit) {
            Ok(index) => self.reads[index] = read,
            Err(index) => {
                self.reads.reserve_exact(1);
                self.reads.insert(index, read);
            }
        }
    }

    /// Also keeps the read that it uses from being pruned in this cycle.
    #[inline]
    pub fn find(&self, commit: u64) -> Finding {
        let mut finding = Finding { past_markers: commit, next: Next::NotRead, nearest_batch: None };
        let Some(read) = self.reads[..self.reads.partition_point(|read| read.commit <= commit)].last() else {
            return finding;
        };
        read.is_used.set(true);
        let mut covers_until = read.markers_until;
        if let Next::Record(batch) = read.next {
            finding.nearest_batch = Some(batch);
            covers_until = covers_until.max(batch.last_offset);
        }
        if commit <= covers_until {
            finding.past_markers = commit.max(read.markers_until);
            finding.next = read.next;
        }
        finding
    }

    /// The batches are ordered by offset.
    pub fn batches(&self) -> impl Iterator<Item = BatchHeader> {
        self.reads.iter().filter_map(|read| if let Next::Record(batch) = read.next { Some(batch) } else { None })
    }

    #[inline]
    pub fn may_read(&self, offset: u64, now: Millis) -> bool {
        now >= self.paused_until && offset >= self.local_start
    }

    /// Forgets the reads that no group has used since the last call.
    pub fn prune(&mut self) {
        self.reads.retain(|read| read.is_used.take());
        self.reads.shrink_to_fit();
    }
}

/// The variants are ordered from the most urgent to the least.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Urgency {
    /// So few offsets follow the commit that they may well be markers.
    NearTheEnd,
    /// The commit of a member stands still.
    HeldByMember,
    AtRest,
    /// The commit moves through records from before lagline started, whose timestamps may be out of order.
    Moving,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct WantedRead {
    pub urgency: Urgency,
    /// The index among the snapshot's partitions.
    pub partition: u32,
    pub commit: u64,
    pub from: u64,
}

/// The most urgent of one cycle's wanted reads.
#[derive(Default)]
pub(super) struct ReadQueue {
    by_urgency: [Vec<WantedRead>; 4],
}

impl ReadQueue {
    #[inline]
    pub fn push(&mut self, read: WantedRead) {
        let reads = &mut self.by_urgency[read.urgency as usize];
        if reads.len() < MAX_READS {
            reads.push(read);
        }
    }

    pub fn merge(&mut self, later: Self) {
        later.by_urgency.into_iter().flatten().for_each(|read| self.push(read));
    }

    /// Groups with the same commit share one read.
    pub fn into_most_urgent(self) -> Vec<WantedRead> {
        let mut reads = self.by_urgency.concat();
        reads.sort_unstable_by_key(|read| (read.partition, read.commit, read.urgency));
        reads.dedup_by_key(|read| (read.partition, read.commit));
        reads.sort_unstable();
        reads.truncate(MAX_READS);
        reads
    }
}
