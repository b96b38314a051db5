//! Bounds the memory that unfinished scrapes hold.
//!
//! Scrapes of the newest snapshot share its rendering, which is in memory anyway. The limit covers each scrape's
//! own few lines, and the renderings of older snapshots that slow readers keep alive. A new scrape never waits for
//! memory: the slowest readers are disconnected instead.

use std::cmp::Reverse;
use std::collections::HashSet;
use std::sync::{Arc, Mutex, Weak};
use std::time::Instant;

use lagline_export::prometheus::Scrape;

use crate::connection::InUse;
use crate::lock::lock;
use crate::metrics::EvictionReason;

/// Readers that are not stalled may also hold this many scrapes of the largest size, so that a scrape of a large
/// cluster survives when the next snapshots are published while it is being sent.
const SPARE_SCRAPES: usize = 2;

pub struct ScrapeMemory {
    max_bytes: usize,
    readers: Mutex<Vec<Weak<Reader>>>,
}

/// One scrape that has not been sent in full.
pub struct Reader {
    pub scrape: Arc<Scrape>,
    in_use: InUse,
}

/// A block of memory that one or more readers keep alive.
struct Block {
    id: usize,
    bytes: usize,
}

impl Reader {
    fn blocks(&self) -> Vec<Block> {
        let mut blocks = vec![Block { id: Arc::as_ptr(&self.scrape).addr(), bytes: self.scrape.own_bytes() }];
        for rendering in &self.scrape.shared {
            if rendering.is_outdated() {
                blocks.push(Block { id: rendering.id(), bytes: rendering.bytes });
            }
        }
        blocks
    }
}

impl ScrapeMemory {
    pub fn new(max_bytes: usize) -> Self {
        Self { max_bytes, readers: Mutex::default() }
    }

    /// The scrape counts toward the limit until the last reference to the returned reader is dropped.
    pub fn add(&self, scrape: Arc<Scrape>, in_use: InUse) -> Arc<Reader> {
        let reader = Arc::new(Reader { scrape, in_use });
        lock(&self.readers).push(Arc::downgrade(&reader));
        reader
    }

    /// Disconnects the readers that do not fit. Call it before each scrape is built, since only that takes more memory.
    pub fn evict_excess(&self) {
        let mut readers = self.connected_readers();
        let now = Instant::now();
        // The readers that accepted data most recently are kept first.
        readers.sort_by_cached_key(|reader| Reverse(reader.in_use.connection.blocked_since().unwrap_or(now)));
        let largest_scrape = readers.iter().map(|reader| reader.scrape.body_bytes()).max().unwrap_or(0);
        let max_kept_bytes = self.max_bytes + SPARE_SCRAPES * largest_scrape;

        let mut kept_blocks = HashSet::new();
        let mut kept_bytes = 0;
        let mut stalled_bytes = 0;
        for reader in readers {
            let connection = &reader.in_use.connection;
            let mut new_blocks = reader.blocks();
            new_blocks.retain(|block| !kept_blocks.contains(&block.id));
            let new_bytes: usize = new_blocks.iter().map(|block| block.bytes).sum();
            let new_stalled_bytes = if connection.is_stalled() { new_bytes } else { 0 };
            if kept_bytes + new_bytes > max_kept_bytes || stalled_bytes + new_stalled_bytes > self.max_bytes {
                connection.evict(EvictionReason::ResponseMemory);
                continue;
            }
            kept_blocks.extend(new_blocks.iter().map(|block| block.id));
            kept_bytes += new_bytes;
            stalled_bytes += new_stalled_bytes;
        }
    }

    fn connected_readers(&self) -> Vec<Arc<Reader>> {
        let mut readers = lock(&self.readers);
        readers.retain(|reader| reader.strong_count() > 0);
        readers.iter().filter_map(Weak::upgrade).filter(|reader| !reader.in_use.connection.is_evicted()).collect()
    }
}
