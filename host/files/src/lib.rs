//! Reads the files that operators give lagline. Every read is bounded, and no error quotes a file's content.

mod secret;
mod tls;

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::time::Duration;

use bytesize::ByteSize;

pub use self::secret::Secret;
pub use self::tls::{Pems, Reloading, TlsFiles};

/// A file, and the flag or variable that names it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct NamedFile {
    pub setting: String,
    pub path: PathBuf,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{setting}: {problem}")]
pub struct FileError {
    pub setting: String,
    pub problem: String,
}

/// Such as `1m30s`. The library panics on a sum that just overflows, which takes a longer text than this allows.
pub fn parse_duration(text: &str) -> Option<Duration> {
    const MAX_BYTES: usize = 24;
    (text.len() <= MAX_BYTES).then(|| humantime::parse_duration(text).ok())?
}

impl FileError {
    pub fn new(setting: &str, problem: impl Into<String>) -> Self {
        Self { setting: setting.to_owned(), problem: problem.into() }
    }
}

impl NamedFile {
    pub fn new(setting: &str, path: &Path) -> Self {
        Self { setting: setting.to_owned(), path: path.to_owned() }
    }

    fn refuse(&self, why: impl std::fmt::Display) -> FileError {
        FileError { setting: self.setting.clone(), problem: format!("{}: {why}", self.path.display()) }
    }
}

pub fn read_bounded(path: &Path, limit: ByteSize) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    if File::open(path)?.take(limit.0 + 1).read_to_end(&mut bytes)? as u64 > limit.0 {
        return Err(io::Error::other(format!("it is over the fixed limit of {limit}")));
    }
    Ok(bytes)
}

/// UTF-8, or UTF-16 as Windows tools write it. A byte-order mark is left out.
pub fn read_text(path: &Path, limit: ByteSize) -> io::Result<String> {
    let utf16 = |bytes: &[u8], unit: fn([u8; 2]) -> u16| match bytes.as_chunks() {
        (units, []) => String::from_utf16(&Vec::from_iter(units.iter().copied().map(unit))).ok(),
        _ => None,
    };
    let text = match &read_bounded(path, limit)?[..] {
        [0xff, 0xfe, rest @ ..] => utf16(rest, u16::from_le_bytes),
        [0xfe, 0xff, rest @ ..] => utf16(rest, u16::from_be_bytes),
        [0xef, 0xbb, 0xbf, rest @ ..] | rest => String::from_utf8(rest.to_vec()).ok(),
    };
    text.ok_or_else(|| io::Error::other("it is not text: save it as UTF-8"))
}
