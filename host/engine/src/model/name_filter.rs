//! Chooses topics or groups by name.

use regex::Regex;

/// The patterns are unanchored, and `exclude` overrides `include`. The default filter keeps every name.
#[derive(Clone, Debug, Default)]
pub struct NameFilter {
    pub include: Option<Regex>,
    pub exclude: Option<Regex>,
}

impl NameFilter {
    pub fn keeps(&self, name: &str) -> bool {
        self.include.as_ref().is_none_or(|include| include.is_match(name))
            && !self.exclude.as_ref().is_some_and(|exclude| exclude.is_match(name))
    }
}
