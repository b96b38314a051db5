//! Each member states its own length in gzip's extra field, so old ones can be skipped without unpacking them.

use std::fs::{File, TryLockError};
use std::io::{self, BufReader, BufWriter, Read, Seek, SeekFrom, Write};
use std::os::unix::fs::{FileExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use bytesize::ByteSize;
use flate2::{Compression, GzBuilder};

use super::format::{Line, VERSION};
use super::{Entry, Reader, limits};
use crate::files::{Access, OWNER_ONLY, remove_draft, replace, restrict_to_owner};

/// A subfield's id and size, and room for the member's length.
const EXTRA: [u8; 8] = *b"LL\x04\0\0\0\0\0";
const EXTRA_AT: usize = 12;
const LENGTH_AT: usize = EXTRA_AT + 4;
const HEAD_BYTES: usize = EXTRA_AT + EXTRA.len();

pub struct Writer {
    path: PathBuf,
    file: File,
    size: u64,
    max_size: u64,
}

impl Writer {
    /// Refuses a file that exists.
    pub fn create(path: &Path) -> io::Result<Self> {
        let file = File::options().read(true).append(true).create_new(true).mode(OWNER_ONLY).open(path)?;
        // An empty file that a full disk left behind would make the next attempt fail too.
        Self::over(path, file, u64::MAX).inspect_err(|_| _ = std::fs::remove_file(path))
    }

    /// Goes on with the recording at `path`, if there is one. When it is full, its older half goes.
    pub fn rolling(path: &Path, max_size: ByteSize) -> io::Result<Self> {
        Self::over(path, File::options().read(true).append(true).create(true).mode(OWNER_ONLY).open(path)?, max_size.0)
    }

    fn over(path: &Path, file: File, max_size: u64) -> io::Result<Self> {
        lock(&file)?;
        remove_draft(path);
        let mut writer = Self { path: path.to_owned(), size: file.metadata()?.len(), file, max_size };
        if writer.size > 0 {
            Reader::open(BufReader::new(&writer.file)).map_err(io::Error::other)?;
            // What follows the last whole member is the one that a crash cut off.
            writer.size = writer.first_member_from(u64::MAX)?;
            writer.file.set_len(writer.size)?;
        }
        if restrict_to_owner(&writer.file).is_err() {
            // Only the owner may change a file's mode, so another user's file is replaced with a private copy.
            writer.keep_from(0, &[])?;
        }
        if writer.size == 0 {
            writer.add(&first_member()?)?;
        }
        Ok(writer)
    }

    pub fn append(&mut self, entry: &Entry) -> io::Result<()> {
        let member = member(&match *entry {
            Entry::Snapshot(ref snapshot) => Line::Snapshot(Box::new((&**snapshot).into())),
            Entry::Failure { at_unix_ms, some_broker_answered } => Line::Failure { at_unix_ms, some_broker_answered },
        })?;
        let first = first_member()?;
        let (wanted, half) = ((first.len() + member.len()) as u64, self.max_size / 2);
        if wanted > half {
            return Err(io::Error::other(format!("one snapshot takes over half of {}", ByteSize(self.max_size))));
        }
        if self.size + member.len() as u64 > self.max_size {
            self.keep_from(self.first_member_from(self.size - half)?, &first)?;
        }
        self.add(&member)
    }

    fn add(&mut self, member: &[u8]) -> io::Result<()> {
        // Half a member, as on a full disk, would hide all that follow.
        self.file.write_all(member).inspect_err(|_| _ = self.file.set_len(self.size))?;
        self.size += member.len() as u64;
        Ok(())
    }

    /// Where the first member at or after `offset` begins, or else where the last whole one ends.
    fn first_member_from(&self, offset: u64) -> io::Result<u64> {
        let (mut at, mut head) = (0, [0; HEAD_BYTES]);
        while at < offset && at + HEAD_BYTES as u64 <= self.size {
            self.file.read_exact_at(&mut head, at)?;
            let length = head[LENGTH_AT..].iter().rev().fold(0, |length, &byte| length << 8 | u64::from(byte));
            let is_ours = head[EXTRA_AT..LENGTH_AT] == EXTRA[..4] && length >= HEAD_BYTES as u64;
            // A power cut can leave zeros at the end.
            if head == [0; HEAD_BYTES] || (is_ours && at + length > self.size) {
                break;
            } else if !is_ours {
                return Err(io::Error::other("something else has changed it, so it cannot be continued: move it away"));
            }
            at += length;
        }
        Ok(at)
    }

    fn keep_from(&mut self, offset: u64, first: &[u8]) -> io::Result<()> {
        let kept = self.size - offset;
        self.file = replace(&self.path, Access::OwnerOnly, |new| {
            lock(new)?;
            new.write_all(first)?;
            (&self.file).seek(SeekFrom::Start(offset))?;
            io::copy(&mut (&self.file).take(kept), new).map(drop)
        })?;
        self.size = first.len() as u64 + kept;
        Ok(())
    }
}

fn lock(file: &File) -> io::Result<()> {
    match file.try_lock() {
        Err(TryLockError::WouldBlock) => Err(io::Error::other("another lagline is recording to it: name another file")),
        // Some network file systems have no locks.
        Ok(()) | Err(TryLockError::Error(_)) => Ok(()),
    }
}

fn first_member() -> io::Result<Vec<u8>> {
    member(&Line::LaglineRecording { version: VERSION })
}

fn member(line: &Line) -> io::Result<Vec<u8>> {
    let member = pack(line, Compression::new(4))?;
    // gzip's last four bytes give the unpacked size.
    let unpacked = member.last_chunk().map_or(0, |&size| u32::from_le_bytes(size));
    if u64::from(unpacked) <= limits::allowance(member.len()) {
        return Ok(member);
    }
    // The reader would refuse what shrinks so well. The fastest level has fixed codes, and shrinks under 160 times.
    pack(line, Compression::fast())
}

fn pack(line: &Line, level: Compression) -> io::Result<Vec<u8>> {
    let mut packer = BufWriter::new(GzBuilder::new().extra(EXTRA).write(Vec::new(), level));
    serde_json::to_writer(&mut packer, line)?;
    packer.write_all(b"\n")?;
    let mut member = packer.into_inner()?.finish()?;
    let length = u32::try_from(member.len()).map_err(io::Error::other)?;
    member[LENGTH_AT..HEAD_BYTES].copy_from_slice(&length.to_le_bytes());
    Ok(member)
}
