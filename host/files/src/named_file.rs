//! A file together with the setting that names it, so that an error can tell the user which setting to fix.

use std::fmt::Display;
use std::path::{Path, PathBuf};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct NamedFile {
    /// The flag or environment variable that names the file.
    pub setting: String,
    pub path: PathBuf,
}

impl NamedFile {
    pub fn new(setting: &str, path: &Path) -> Self {
        Self { setting: setting.to_owned(), path: path.to_owned() }
    }

    pub(crate) fn error(&self, reason: impl Display) -> FileError {
        FileError::new(&self.setting, format!("{}: {reason}", self.path.display()))
    }
}

/// A setting, or the file that it names, cannot be used.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{setting}: {reason}")]
pub struct FileError {
    pub setting: String,
    pub reason: String,
}

impl FileError {
    pub fn new(setting: &str, reason: impl Into<String>) -> Self {
        Self { setting: setting.to_owned(), reason: reason.into() }
    }
}
