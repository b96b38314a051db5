//! Encodes each distinct set of attributes once, and gives it a number that lasts from push to push.

use std::collections::HashMap;
use std::sync::Arc;

use lagline_engine::model::Labels;

use super::request::write_point_attribute;

/// Unused sets are dropped once the table has doubled, and grown by this many.
const SPARE_SETS: usize = 1_000;

#[derive(Default)]
pub(super) struct AttributeSets {
    ids: HashMap<Arc<[u8]>, u32>,
    sets: Vec<Arc<[u8]>>,
    free_ids: Vec<u32>,
    used_at_last_sweep: usize,
    buffer: Vec<u8>,
}

impl AttributeSets {
    /// A point's own label overrides a constant label of the same name.
    pub fn id_of(&mut self, labels: &[(&str, impl AsRef<str>)], constants: &Labels) -> u32 {
        self.buffer.clear();
        for (name, value) in constants {
            if labels.iter().all(|(own, _)| *own != &**name) {
                write_point_attribute(&mut self.buffer, name, value);
            }
        }
        for (name, value) in labels {
            // An empty value means no attribute, except that Kafka allows a group with an empty name.
            if !value.as_ref().is_empty() || *name == "group" {
                write_point_attribute(&mut self.buffer, name, value.as_ref());
            }
        }
        if let Some(&id) = self.ids.get(&self.buffer[..]) {
            return id;
        }
        let id = self.free_ids.pop().unwrap_or_else(|| {
            self.sets.push(Arc::default());
            self.sets.len() as u32 - 1
        });
        self.sets[id as usize] = self.buffer[..].into();
        self.ids.insert(self.sets[id as usize].clone(), id);
        id
    }

    #[inline]
    pub fn get(&self, id: u32) -> &[u8] {
        &self.sets[id as usize]
    }

    /// Drops the sets that are not in `used`, if enough may have fallen out of use.
    pub fn sweep(&mut self, used: impl Iterator<Item = u32>) {
        if self.ids.len() < 2 * self.used_at_last_sweep + SPARE_SETS {
            return;
        }
        let mut is_used = vec![false; self.sets.len()];
        used.for_each(|id| is_used[id as usize] = true);
        for (_, id) in self.ids.extract_if(|_, id| !is_used[*id as usize]) {
            self.sets[id as usize] = Arc::default();
            self.free_ids.push(id);
        }
        self.used_at_last_sweep = self.ids.len();
    }
}
