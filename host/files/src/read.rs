//! Reads a whole file, up to a size limit.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use bytesize::ByteSize;

/// Fails if the file is larger than `limit`. The file may be a pipe or a device, whose size is not known in advance.
pub fn read_bounded(path: &Path, limit: ByteSize) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    File::open(path)?.take(limit.0 + 1).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > limit.0 {
        return Err(io::Error::other(format!("the file is over the fixed limit of {limit}")));
    }
    Ok(bytes)
}

/// Reads UTF-8, or UTF-16 with a byte-order mark as Windows tools write it. The byte-order mark is removed.
pub fn read_text(path: &Path, limit: ByteSize) -> io::Result<String> {
    let bytes = read_bounded(path, limit)?;
    let (text, _encoding, is_malformed) = encoding_rs::UTF_8.decode(&bytes);
    if is_malformed {
        return Err(io::Error::other("the file is not text: save it as UTF-8"));
    }
    Ok(text.into_owned())
}
