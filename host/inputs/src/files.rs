//! Reads the files that match a pattern.

use std::fs::File;
use std::io::{self, Read};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use bytesize::ByteSize;
use glob::MatchOptions;
use lagline_engine::model::InputEntry;

use crate::error::InputError;

/// No match is an error, because a volume that is not mounted must not look like an empty one.
pub fn read_files(pattern: &str, max_size: ByteSize) -> Result<Vec<InputEntry>, InputError> {
    // Hadoop's checksums, editors' drafts and a ConfigMap's inner folders all start with a dot.
    let options = MatchOptions { require_literal_leading_dot: true, ..MatchOptions::new() };
    let mut entries = Vec::new();
    let mut size = 0;
    for path in glob::glob_with(pattern, options)? {
        let path = path.map_err(|error| InputError::File { path: error.path().to_owned(), error: error.into() })?;
        let value = match read_regular_file(&path, max_size.0 - size) {
            Ok(Some(value)) => value,
            Ok(None) => continue,
            // A job deletes its old checkpoints while they are being listed.
            Err(error) if error.kind() == io::ErrorKind::NotFound => continue,
            Err(error) => return Err(InputError::File { path, error }),
        };
        let key = path.as_os_str().as_bytes().to_vec();
        size += InputEntry::size_of(&key, &value);
        if size > max_size.0 {
            return Err(InputError::TooLarge(max_size));
        }
        entries.push(InputEntry { key, value });
    }
    if entries.is_empty() { Err(InputError::NoFile(pattern.to_owned())) } else { Ok(entries) }
}

/// Returns `None` for a folder, and for a pipe or a device, whose read could wait forever.
fn read_regular_file(path: &Path, max_bytes: u64) -> io::Result<Option<Vec<u8>>> {
    if !path.metadata()?.is_file() {
        return Ok(None);
    }
    let mut bytes = Vec::new();
    File::open(path)?.take(max_bytes).read_to_end(&mut bytes)?;
    Ok(Some(bytes))
}

#[test]
fn only_visible_regular_files_are_read_up_to_the_limit() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::create_dir(folder.path().join("state")).unwrap();
    for name in ["1", ".1.crc"] {
        std::fs::write(folder.path().join(name), [7; 1_000]).unwrap();
    }
    let read = |pattern, limit| read_files(&format!("{}/{pattern}", folder.path().display()), ByteSize(limit));
    assert!(matches!(&read("*", 2_000).unwrap()[..], [only] if only.key.ends_with(b"/1") && only.value == [7; 1_000]));
    assert!(matches!(read("*", 1_000), Err(InputError::TooLarge(_))));
    assert!(matches!(read("state/*", 2_000), Err(InputError::NoFile(_))));
}
