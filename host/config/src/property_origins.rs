//! Remembers which client property gave a setting, so that an error names what the user wrote.

use std::collections::BTreeMap;

#[derive(Clone, Default)]
pub struct Origins(BTreeMap<String, String>);

impl Origins {
    pub fn insert(&mut self, setting: &str, origin: &str) {
        self.0.insert(setting.to_owned(), origin.to_owned());
    }

    pub fn overridden_by(mut self, higher: Self) -> Self {
        self.0.extend(higher.0);
        self
    }

    pub fn has(&self, setting: &str) -> bool {
        self.0.contains_key(setting)
    }

    /// The property that gave the setting, or else the setting's flag.
    pub fn of(&self, setting: &str) -> String {
        self.0.get(setting).cloned().unwrap_or_else(|| format!("--{setting}"))
    }
}
