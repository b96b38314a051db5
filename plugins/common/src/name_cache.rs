//! Caches a result for each group or topic name. Names seldom change between snapshots, and a regex costs microseconds.

use std::cell::RefCell;

use foldhash::HashMap;

/// Extra room for short-lived names, so that the cache of a small cluster is not cleared often.
const SPARE_ENTRIES: usize = 1_024;

#[derive(Debug)]
pub struct NameCache<T>(RefCell<HashMap<Box<str>, T>>);

impl<T> Default for NameCache<T> {
    fn default() -> Self {
        Self(RefCell::default())
    }
}

impl<T: Clone> NameCache<T> {
    pub fn get_or_compute(&self, name: &str, compute: impl FnOnce() -> T) -> T {
        if let Some(cached) = self.0.borrow().get(name) {
            return cached.clone();
        }
        let value = compute();
        self.0.borrow_mut().insert(name.into(), value.clone());
        value
    }

    /// Clears the cache once it holds far more names than the snapshot has rows.
    pub fn trim(&self, row_count: usize) {
        if self.0.borrow().len() > 2 * row_count + SPARE_ENTRIES {
            self.0.take();
        }
    }
}
