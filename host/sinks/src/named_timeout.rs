//! A timeout together with the setting that it comes from, so that a warning can tell the user which setting to raise.

use std::fmt;
use std::time::Duration;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct NamedTimeout {
    /// The flag or environment variable that sets the timeout.
    pub setting: String,
    pub duration: Duration,
}

impl NamedTimeout {
    pub fn new(setting: &str, duration: Duration) -> Self {
        Self { setting: setting.to_owned(), duration }
    }
}

impl fmt::Display for NamedTimeout {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}, the limit of {}", self.duration, self.setting)
    }
}
