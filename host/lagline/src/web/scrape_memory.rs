//! Bounds the memory that unfinished scrapes hold.
//!
//! Scrapes of the newest snapshot share its rendering, which is in memory anyway. What counts is each scrape's own
//! few lines, and the renderings of older snapshots that slow readers keep alive. A new scrape never waits for memory:
//! the slowest readers are disconnected instead.

use std::cmp::Reverse;
use std::collections::HashSet;
use std::sync::{Arc, Mutex, Weak};
use std::time::Instant;

use lagline_export::HttpLimit;
use lagline_export::prometheus::Scrape;

use super::connections::InUse;
use super::lock;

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

impl Reader {
    /// The blocks of memory that it keeps alive, each as an id and a size. Other readers may share any of them.
    fn blocks(&self) -> impl Iterator<Item = (usize, usize)> {
        let outdated = self.scrape.shared.iter().filter(|memory| memory.is_outdated());
        let own = (Arc::as_ptr(&self.scrape).addr(), self.scrape.own_bytes());
        outdated.map(|memory| (memory.id(), memory.bytes)).chain([own])
    }
}

impl ScrapeMemory {
    pub fn new(max_bytes: usize) -> Self {
        Self { max_bytes, readers: Mutex::default() }
    }

    /// The scrape counts until the last reference to what this returns is dropped.
    pub fn add(&self, scrape: Arc<Scrape>, in_use: InUse) -> Arc<Reader> {
        let reader = Arc::new(Reader { scrape, in_use });
        lock(&self.readers).push(Arc::downgrade(&reader));
        reader
    }

    /// Disconnects the readers that do not fit. Call it before each scrape is built, since only that takes more memory.
    pub fn evict_excess(&self) {
        let mut readers = {
            let mut all = lock(&self.readers);
            all.retain(|reader| reader.strong_count() > 0);
            Vec::from_iter(all.iter().filter_map(Weak::upgrade))
        };
        readers.retain(|reader| !reader.in_use.connection.is_evicted());
        let now = Instant::now();
        // Those that took data most recently have the first claim.
        readers.sort_by_cached_key(|reader| Reverse(reader.in_use.connection.blocked_since().unwrap_or(now)));
        let largest = readers.iter().map(|reader| reader.scrape.body_bytes()).max().unwrap_or(0);

        let mut kept_blocks = HashSet::new();
        let mut kept_bytes = 0;
        let mut stalled_bytes = 0;
        for reader in readers {
            let connection = &reader.in_use.connection;
            let new_blocks = Vec::from_iter(reader.blocks().filter(|(id, _)| !kept_blocks.contains(id)));
            let bytes: usize = new_blocks.iter().map(|(_, size)| size).sum();
            let stalled = if connection.is_stalled() { bytes } else { 0 };
            if kept_bytes + bytes > self.max_bytes + SPARE_SCRAPES * largest || stalled_bytes + stalled > self.max_bytes
            {
                connection.evict(HttpLimit::ResponseMemory);
                continue;
            }
            kept_blocks.extend(new_blocks.iter().map(|&(id, _)| id));
            kept_bytes += bytes;
            stalled_bytes += stalled;
        }
    }
}
