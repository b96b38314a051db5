//! Carries the compressed text of each metric that does not change from one snapshot to the next.
//!
//! Leaders, replicas and assignments are over half of a scrape, even while every group consumes. Telling that they are
//! unchanged takes a small part of the time of rendering them.

use std::collections::BTreeMap;
use std::io;
use std::sync::{Mutex, PoisonError};

use crate::render_cache::Section;

#[derive(Default)]
pub struct UnchangedSections(Mutex<BTreeMap<&'static str, LastRendering>>);

struct LastRendering {
    fingerprint: u128,
    /// Kept only once a fingerprint has repeated, so that a metric that always changes takes no memory here.
    section: Option<Section>,
}

impl UnchangedSections {
    /// `fingerprint` is a hash of all the metric's labels and values.
    pub(crate) fn get_or_render(
        &self,
        metric: &'static str,
        fingerprint: u128,
        render: impl FnOnce() -> io::Result<Option<Section>>,
    ) -> io::Result<Option<Section>> {
        let lock = || self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let unchanged = lock().remove(metric).filter(|last| last.fingerprint == fingerprint);
        let is_unchanged = unchanged.is_some();
        let section = match unchanged.and_then(|last| last.section) {
            Some(section) => Some(section),
            None => render()?,
        };
        lock().insert(metric, LastRendering { fingerprint, section: section.clone().filter(|_| is_unchanged) });
        Ok(section)
    }
}
