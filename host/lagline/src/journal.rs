//! Logs a lasting trouble when it starts and when it ends, not in every cycle.

use std::collections::BTreeSet;

use lagline_engine::escape_controls;

#[derive(Default)]
pub struct Journal {
    standing: BTreeSet<String>,
}

impl Journal {
    /// `troubles` are all that stand now.
    pub fn update(&mut self, troubles: impl IntoIterator<Item = String>) {
        let troubles: BTreeSet<_> = troubles.into_iter().map(|text| escape_controls(&text)).collect();
        troubles.difference(&self.standing).for_each(|trouble| tracing::warn!("{trouble}"));
        if troubles.is_empty() && !self.standing.is_empty() {
            tracing::info!("all earlier warnings have cleared");
        }
        self.standing = troubles;
    }
}
