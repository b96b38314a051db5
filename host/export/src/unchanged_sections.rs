//! Carries the compressed text of each metric that does not change from one snapshot to the next.
//!
//! Leaders, replicas and assignments are over half of a scrape, even while every group consumes. Telling that they are
//! unchanged takes a small part of the time of rendering them.

use std::collections::BTreeMap;
use std::io;
use std::sync::{Mutex, PoisonError};

use crate::render_cache::Section;

/// A metric that keeps changing has its fingerprint taken in only two of this many scrapes.
const CHANGES_BETWEEN_CHECKS: u32 = 8;

#[derive(Default)]
pub struct UnchangedSections(Mutex<BTreeMap<&'static str, LastRendering>>);

#[derive(Default)]
struct LastRendering {
    fingerprint: Option<u128>,
    /// Kept only once a fingerprint has repeated, so that a metric that always changes takes no memory here.
    section: Option<Section>,
    /// How many scrapes in a row have not found the metric unchanged.
    changes: u32,
}

impl UnchangedSections {
    /// `fingerprint` returns a hash of all the metric's labels and values.
    pub(crate) fn get_or_render(
        &self,
        metric: &'static str,
        fingerprint: impl FnOnce() -> u128,
        render: impl FnOnce() -> io::Result<Option<Section>>,
    ) -> io::Result<Option<Section>> {
        let lock = || self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let last = lock().remove(metric).unwrap_or_default();
        // The first scrapes after a start or a change are all checked, since a metric often settles soon.
        let is_checked = last.changes < CHANGES_BETWEEN_CHECKS / 2 || last.changes % CHANGES_BETWEEN_CHECKS < 2;
        let fingerprint = is_checked.then(fingerprint);
        let is_unchanged = is_checked && fingerprint == last.fingerprint;
        let section = match last.section.filter(|_| is_unchanged) {
            Some(section) => Some(section),
            None => render()?,
        };
        let changes = if is_unchanged { 0 } else { last.changes.wrapping_add(1) };
        lock()
            .insert(metric, LastRendering { fingerprint, section: section.clone().filter(|_| is_unchanged), changes });
        Ok(section)
    }
}

#[test]
fn a_metric_that_stops_changing_is_soon_rendered_no_more() {
    let sections = UnchangedSections::default();
    let mut renderings = 0;
    for scrape in 0..100 {
        let render = || {
            renderings += 1;
            Ok(Some(Section {
                family: scrape.min(20).to_string(),
                heading: Default::default(),
                lines: Default::default(),
            }))
        };
        let section = sections.get_or_render("metric", || scrape.min(20), render).unwrap().unwrap();
        assert_eq!(section.family, scrape.min(20).to_string());
    }
    assert_eq!(renderings, 26);
}
