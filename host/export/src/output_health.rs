//! Whether each output works, and whether each plugin's last reload was accepted, for the API and the page.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, PoisonError};

/// Clones share their entries. An entry has no error text, since that can quote a receiver or a plugin.
#[derive(Clone, Default)]
pub struct OutputHealth(Arc<Mutex<BTreeMap<String, Attempts>>>);

#[derive(Clone, Copy, Default)]
pub struct Attempts {
    /// `None` before the first attempt.
    pub last_failed: Option<bool>,
    pub failures: u64,
}

impl OutputHealth {
    /// Lists an output that has made no attempt yet. `name` is shown to users, as in `Alerts to slack`.
    pub fn register(&self, name: String) -> OutputReporter {
        let reporter = OutputReporter { health: self.clone(), name };
        reporter.change(|_| {});
        reporter
    }

    /// The outputs are ordered by name.
    pub fn list(&self) -> Vec<(String, Attempts)> {
        let outputs = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        outputs.iter().map(|(name, &attempts)| (name.clone(), attempts)).collect()
    }
}

pub struct OutputReporter {
    health: OutputHealth,
    name: String,
}

impl OutputReporter {
    pub fn record_attempt(&self, has_failed: bool) {
        self.change(|attempts| {
            attempts.last_failed = Some(has_failed);
            attempts.failures += u64::from(has_failed);
        });
    }

    fn change(&self, change: impl FnOnce(&mut Attempts)) {
        change(self.health.0.lock().unwrap_or_else(PoisonError::into_inner).entry(self.name.clone()).or_default());
    }
}
