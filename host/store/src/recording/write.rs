//! Appends cycles to a recording, and drops the older half of a rolling recording when it is full.
//!
//! Each gzip member stores its own length in gzip's extra field, so old members can be skipped without decompressing
//! them.

use std::fs::{File, TryLockError};
use std::io::{self, BufReader, BufWriter, Read, Seek, SeekFrom, Write};
use std::os::unix::fs::{FileExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use bytesize::ByteSize;
use flate2::{Compression, GzBuilder};

use super::entry::Entry;
use super::format::{Line, VERSION};
use super::limits;
use super::read::Reader;
use crate::atomic_write::{Access, OWNER_ONLY, remove_draft, replace, restrict_to_owner};

/// The gzip extra field: a subfield's id and size, followed by four bytes for the member's length.
const EXTRA_FIELD: [u8; 8] = *b"LL\x04\0\0\0\0\0";
const EXTRA_FIELD_OFFSET: usize = 12;
const LENGTH_OFFSET: usize = EXTRA_FIELD_OFFSET + 4;
const GZIP_HEADER_BYTES: usize = EXTRA_FIELD_OFFSET + EXTRA_FIELD.len();

pub struct Writer {
    path: PathBuf,
    file: File,
    size: u64,
    max_size: u64,
}

impl Writer {
    /// Starts a recording with no size limit. Fails if the file exists.
    pub fn create(path: &Path) -> io::Result<Self> {
        let file = File::options().read(true).append(true).create_new(true).mode(OWNER_ONLY).open(path)?;
        let writer = Self::from_file(path, file, u64::MAX);
        if writer.is_err() {
            // An empty file that a full disk left behind would make the next attempt fail too.
            _ = std::fs::remove_file(path);
        }
        writer
    }

    /// Continues the recording at `path`, or starts one. When the recording reaches `max_size`, its older half is dropped.
    pub fn rolling(path: &Path, max_size: ByteSize) -> io::Result<Self> {
        let file = File::options().read(true).append(true).create(true).mode(OWNER_ONLY).open(path)?;
        Self::from_file(path, file, max_size.0)
    }

    fn from_file(path: &Path, file: File, max_size: u64) -> io::Result<Self> {
        lock(&file)?;
        remove_draft(path);
        let mut writer = Self { path: path.to_owned(), size: file.metadata()?.len(), file, max_size };
        if writer.size > 0 {
            Reader::open(BufReader::new(&writer.file)).map_err(io::Error::other)?;
            // Any bytes after the last complete member belong to a member that a crash truncated.
            writer.size = writer.first_member_from(u64::MAX)?;
            writer.file.set_len(writer.size)?;
        }
        if restrict_to_owner(&writer.file).is_err() {
            // Only the owner may change a file's mode, so another user's file is replaced with a private copy.
            writer.rewrite_from(0, &[])?;
        }
        if writer.size == 0 {
            writer.append_member(&version_member()?)?;
        }
        Ok(writer)
    }

    pub fn append(&mut self, entry: &Entry) -> io::Result<()> {
        let member = encode_member(&Line::from(entry))?;
        let version_member = version_member()?;
        let half = self.max_size / 2;
        if (version_member.len() + member.len()) as u64 > half {
            return Err(io::Error::other(format!("one snapshot takes over half of {}", ByteSize(self.max_size))));
        }
        if self.size + member.len() as u64 > self.max_size {
            let newer_half = self.first_member_from(self.size - half)?;
            self.rewrite_from(newer_half, &version_member)?;
        }
        self.append_member(&member)
    }

    fn append_member(&mut self, member: &[u8]) -> io::Result<()> {
        if let Err(error) = self.file.write_all(member) {
            // A partial member, as a full disk leaves, would make all later members unreadable.
            _ = self.file.set_len(self.size);
            return Err(error);
        }
        self.size += member.len() as u64;
        Ok(())
    }

    /// Returns where the first member at or after `offset` begins, or else where the last complete member ends.
    fn first_member_from(&self, offset: u64) -> io::Result<u64> {
        let mut member_start = 0;
        let mut header = [0; GZIP_HEADER_BYTES];
        while member_start < offset && member_start + GZIP_HEADER_BYTES as u64 <= self.size {
            self.file.read_exact_at(&mut header, member_start)?;
            // A power cut can leave zeros at the end of the file.
            if header == [0; GZIP_HEADER_BYTES] {
                break;
            }
            let Some(length) = member_length(&header) else {
                return Err(io::Error::other(
                    "another program has changed the recording, so it cannot be continued: move it away",
                ));
            };
            if member_start + length > self.size {
                break;
            }
            member_start += length;
        }
        Ok(member_start)
    }

    /// Replaces the file with `prefix`, followed by the old file's bytes from `offset` on.
    fn rewrite_from(&mut self, offset: u64, prefix: &[u8]) -> io::Result<()> {
        let kept_bytes = self.size - offset;
        self.file = replace(&self.path, Access::OwnerOnly, |new_file| {
            lock(new_file)?;
            new_file.write_all(prefix)?;
            (&self.file).seek(SeekFrom::Start(offset))?;
            io::copy(&mut (&self.file).take(kept_bytes), new_file)?;
            Ok(())
        })?;
        self.size = prefix.len() as u64 + kept_bytes;
        Ok(())
    }
}

fn lock(file: &File) -> io::Result<()> {
    match file.try_lock() {
        Err(TryLockError::WouldBlock) => {
            Err(io::Error::other("another lagline is recording to this file: name another file"))
        }
        // Some network file systems have no locks.
        Ok(()) | Err(TryLockError::Error(_)) => Ok(()),
    }
}

/// Returns `None` if lagline did not write this gzip header.
fn member_length(header: &[u8; GZIP_HEADER_BYTES]) -> Option<u64> {
    let length = u64::from(u32::from_le_bytes(*header.last_chunk()?));
    let has_extra_field = header[EXTRA_FIELD_OFFSET..LENGTH_OFFSET] == EXTRA_FIELD[..4];
    if has_extra_field && length >= GZIP_HEADER_BYTES as u64 { Some(length) } else { None }
}

/// The member with which every recording begins.
fn version_member() -> io::Result<Vec<u8>> {
    encode_member(&Line::LaglineRecording { version: VERSION })
}

fn encode_member(line: &Line) -> io::Result<Vec<u8>> {
    let member = compress(line, Compression::new(4))?;
    // A gzip member's last four bytes hold its decompressed size.
    let decompressed_bytes = member.last_chunk().map_or(0, |&size| u32::from_le_bytes(size));
    if u64::from(decompressed_bytes) <= limits::max_expanded_bytes(member.len()) {
        return Ok(member);
    }
    // The reader would reject a member that compresses this well. The fastest level uses fixed Huffman codes, which
    // compress less than 160 times.
    compress(line, Compression::fast())
}

fn compress(line: &Line, level: Compression) -> io::Result<Vec<u8>> {
    let mut encoder = BufWriter::new(GzBuilder::new().extra(EXTRA_FIELD).write(Vec::new(), level));
    serde_json::to_writer(&mut encoder, line)?;
    encoder.write_all(b"\n")?;
    let mut member = encoder.into_inner()?.finish()?;
    let length = u32::try_from(member.len()).map_err(io::Error::other)?;
    member[LENGTH_OFFSET..GZIP_HEADER_BYTES].copy_from_slice(&length.to_le_bytes());
    Ok(member)
}
