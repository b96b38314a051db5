//! Tells whether a file has changed, without reading it.

use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

/// The version changes when the file does, and when a symbolic link on the way to the file is replaced.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FileVersion {
    /// The times are seconds and nanoseconds.
    Regular {
        device: u64,
        inode: u64,
        bytes: u64,
        modified: (i64, i64),
        changed: (i64, i64),
    },
    /// The file may be a pipe, which can be read only once.
    NotRegular,
    Unreadable(io::ErrorKind),
}

impl FileVersion {
    pub fn of(path: &Path) -> Self {
        match path.metadata() {
            Ok(file) if file.is_file() => Self::Regular {
                device: file.dev(),
                inode: file.ino(),
                bytes: file.len(),
                modified: (file.mtime(), file.mtime_nsec()),
                changed: (file.ctime(), file.ctime_nsec()),
            },
            Ok(_) => Self::NotRegular,
            Err(error) => Self::Unreadable(error.kind()),
        }
    }
}
