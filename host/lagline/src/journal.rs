//! Logs a lasting trouble when it starts and when it ends, not in every cycle.

use std::collections::BTreeSet;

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
            tracing::info!("all that was warned of has passed");
        }
        self.standing = troubles;
    }
}

/// A broker's advertised host is its own text, and must not forge a log line.
pub fn escape_controls(text: &str) -> String {
    text.chars().map(|it| if it.is_control() { it.escape_default().to_string() } else { it.to_string() }).collect()
}
