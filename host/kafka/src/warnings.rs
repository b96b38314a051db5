use std::collections::BTreeSet;

use lagline_engine::escape_controls;

/// Distinct warnings remembered. Past that they are forgotten, and may be given again.
const MAX_REMEMBERED: usize = 1_000;

/// Logs each once: slow work recurs for weeks on end, and a missing right stays missing.
#[derive(Default)]
pub struct Warnings(BTreeSet<String>);

impl Warnings {
    pub fn give(&mut self, warning: String) {
        if self.0.len() >= MAX_REMEMBERED {
            self.0.clear();
        }
        if !self.0.contains(&warning) {
            tracing::warn!("{}", escape_controls(&warning));
            self.0.insert(warning);
        }
    }
}
