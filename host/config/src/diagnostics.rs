//! Collects the errors and warnings about the settings, so that the user gets all of them at once.

use std::collections::BTreeSet;

/// Each suggestion takes time to find, and a file that is not a settings file has an error on every line.
const MAX_ERRORS: usize = 100;
const MAX_QUOTED_BYTES: usize = 256;

#[derive(Default)]
pub struct Diagnostics {
    /// Any error stops start-up.
    pub errors: Vec<String>,
    pub warnings: BTreeSet<String>,
    /// The flags of kafka_exporter that were given and have no effect.
    pub ignored_flags: BTreeSet<String>,
}

impl Diagnostics {
    pub(crate) fn error(&mut self, message: String) {
        if !self.is_full() {
            self.errors.push(message);
        }
    }

    /// Reports an error in shared settings, which every cluster finds again.
    pub(crate) fn error_once(&mut self, message: String) {
        if !self.errors.contains(&message) {
            self.error(message);
        }
    }

    pub(crate) fn warn(&mut self, message: String) {
        self.warnings.insert(message);
    }

    /// Whether there are so many errors that looking for more is pointless.
    pub(crate) fn is_full(&self) -> bool {
        self.errors.len() > MAX_ERRORS
    }

    /// Tells the user if the list of errors is incomplete.
    pub(crate) fn finish(&mut self) {
        if self.is_full() {
            self.errors.truncate(MAX_ERRORS);
            self.errors.push(format!("lagline stopped looking for errors in the settings after {MAX_ERRORS}"));
        }
    }
}

/// Puts a value in quotes for a message. A long value is cut short.
pub fn quote(value: &str) -> String {
    let start = &value[..value.floor_char_boundary(MAX_QUOTED_BYTES)];
    if start.len() < value.len() { format!("{start:?}...") } else { format!("{value:?}") }
}
