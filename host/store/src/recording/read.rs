//! Reads a recording, one cycle at a time.

use std::io::{self, BufRead};
use std::sync::Arc;

use lagline_engine::model::{Snapshot, escape_controls};

use super::entry::Entry;
use super::format::{self, Line, VERSION};
use super::gzip_member::GzipMember;
use super::validate::{InvalidPart, validate_snapshot, validate_time};

/// A parser's message can quote any amount of the file.
const MAX_CAUSE_BYTES: usize = 200;

#[derive(Debug, thiserror::Error)]
pub enum ReadError {
    #[error("the file is not a lagline recording")]
    NotARecording,
    #[error("the recording has format version {0}, and this lagline reads up to {VERSION}: use a newer lagline")]
    TooNew(u32),
    #[error("the recording is truncated after {0} cycles")]
    Truncated(u64),
    #[error("the recording is corrupt after {cycles} cycles: {cause}")]
    Corrupt { cycles: u64, cause: String },
    #[error(transparent)]
    Io(io::Error),
}

/// Iterates over a recording's entries, and ends after the first error.
pub struct Reader<R> {
    /// `None` after the end or an error.
    input: Option<R>,
    member: Option<GzipMember>,
    cycles_read: u64,
}

impl<R: BufRead> Reader<R> {
    pub fn open(input: R) -> Result<Self, ReadError> {
        let mut reader = Self { input: Some(input), member: None, cycles_read: 0 };
        match reader.next_line() {
            Ok(Some(Line::LaglineRecording { .. })) => Ok(reader),
            Err(error @ (ReadError::TooNew(_) | ReadError::Io(_))) => Err(error),
            _ => Err(ReadError::NotARecording),
        }
    }

    fn next_entry(&mut self) -> Result<Option<Entry>, ReadError> {
        while let Some(line) = self.next_line()? {
            let entry = match line {
                // Recordings may be joined with `cat`, so a header can appear anywhere.
                Line::LaglineRecording { .. } => continue,
                Line::Snapshot(stored) => snapshot_entry(*stored),
                Line::Failure { at_unix_ms, some_broker_answered } => {
                    validate_time(at_unix_ms).map(|()| Entry::Failure { at_unix_ms, some_broker_answered })
                }
            };
            let entry = entry.map_err(|error| self.corrupt(error))?;
            self.cycles_read += 1;
            return Ok(Some(entry));
        }
        Ok(None)
    }

    fn next_line(&mut self) -> Result<Option<Line>, ReadError> {
        loop {
            if let Some(member) = &mut self.member {
                match member.next_line().map_err(|error| self.corrupt(error))? {
                    Some(Line::LaglineRecording { version }) if version > VERSION => {
                        return Err(ReadError::TooNew(version));
                    }
                    Some(line) => return Ok(Some(line)),
                    None => self.member = None,
                }
            }
            self.member = self.next_member().map_err(|error| self.classify(error))?;
            if self.member.is_none() {
                return Ok(None);
            }
        }
    }

    fn next_member(&mut self) -> io::Result<Option<GzipMember>> {
        let Some(input) = &mut self.input else { return Ok(None) };
        if input.fill_buf()?.is_empty() {
            return Ok(None);
        }
        GzipMember::read(input).map(Some)
    }

    /// Separates the operating system's errors from the gzip decoder's.
    fn classify(&self, error: io::Error) -> ReadError {
        if error.kind() == io::ErrorKind::UnexpectedEof {
            ReadError::Truncated(self.cycles_read)
        } else if error.raw_os_error().is_some() {
            ReadError::Io(error)
        } else {
            self.corrupt(error)
        }
    }

    fn corrupt(&self, cause: impl ToString) -> ReadError {
        let cause = cause.to_string();
        let cause = escape_controls(&cause[..cause.floor_char_boundary(MAX_CAUSE_BYTES)]);
        ReadError::Corrupt { cycles: self.cycles_read, cause }
    }
}

fn snapshot_entry(stored: format::Snapshot) -> Result<Entry, InvalidPart> {
    let mut snapshot = Snapshot::try_from(stored)?;
    validate_snapshot(&snapshot)?;
    snapshot.add_up_topics();
    Ok(Entry::Snapshot(Arc::new(snapshot)))
}

impl<R: BufRead> Iterator for Reader<R> {
    type Item = Result<Entry, ReadError>;

    fn next(&mut self) -> Option<Self::Item> {
        let entry = self.next_entry().transpose();
        if !matches!(entry, Some(Ok(_))) {
            self.input = None;
            self.member = None;
        }
        entry
    }
}
