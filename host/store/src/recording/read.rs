use std::io::{self, BufRead};
use std::sync::Arc;

use super::Entry;
use super::check::check;
use super::format::{Line, VERSION};
use super::member::Member;

#[derive(Debug, thiserror::Error)]
pub enum ReadError {
    #[error("it is not a recording: make one with `lagline record` or --record.file")]
    NotARecording,
    #[error("it has format version {0}, and this lagline reads up to {VERSION}: use a newer lagline")]
    TooNew(u32),
    #[error("it is cut off after {0} cycles")]
    CutOff(u64),
    #[error("it is damaged after {cycles} cycles: {cause}")]
    Damaged { cycles: u64, cause: String },
    #[error(transparent)]
    Io(io::Error),
}

/// Gives each entry, and ends after the first error.
pub struct Reader<R> {
    input: Option<R>,
    member: Option<Member>,
    cycles: u64,
}

impl<R: BufRead> Reader<R> {
    pub fn open(input: R) -> Result<Self, ReadError> {
        let mut reader = Self { input: Some(input), member: None, cycles: 0 };
        match reader.next_line() {
            Ok(Some(Line::LaglineRecording { .. })) => Ok(reader),
            Err(error @ (ReadError::TooNew(_) | ReadError::Io(_))) => Err(error),
            _ => Err(ReadError::NotARecording),
        }
    }

    fn next_line(&mut self) -> Result<Option<Line>, ReadError> {
        loop {
            if let Some(member) = &mut self.member {
                match member.next_line().map_err(|error| self.damaged(error))? {
                    Some(Line::LaglineRecording { version }) if version > VERSION => {
                        return Err(ReadError::TooNew(version));
                    }
                    Some(line) => return Ok(Some(line)),
                    None => self.member = None,
                }
            }
            if !self.next_member().map_err(|error| self.explain(error))? {
                return Ok(None);
            }
        }
    }

    fn next_member(&mut self) -> io::Result<bool> {
        let Some(input) = &mut self.input else { return Ok(false) };
        if input.fill_buf()?.is_empty() {
            return Ok(false);
        }
        self.member = Some(Member::read(input)?);
        Ok(true)
    }

    fn unsound(&self, part: &str) -> ReadError {
        self.damaged(format!("the next has unsound {part}"))
    }

    fn next_entry(&mut self) -> Result<Option<Entry>, ReadError> {
        let mut entry = loop {
            match self.next_line()? {
                None => return Ok(None),
                // Recordings may be joined with `cat`.
                Some(Line::LaglineRecording { .. }) => {}
                Some(Line::Snapshot(snapshot)) => {
                    break Entry::Snapshot(Arc::new((*snapshot).try_into().map_err(|part| self.unsound(part))?));
                }
                Some(Line::Failure { at_unix_ms, some_broker_answered }) => {
                    break Entry::Failure { at_unix_ms, some_broker_answered };
                }
            }
        };
        check(&entry).map_err(|part| self.unsound(part))?;
        if let Entry::Snapshot(snapshot) = &mut entry {
            Arc::make_mut(snapshot).add_up_topics();
        }
        self.cycles += 1;
        Ok(Some(entry))
    }

    fn explain(&self, error: io::Error) -> ReadError {
        match error.kind() {
            io::ErrorKind::UnexpectedEof => ReadError::CutOff(self.cycles),
            _ if error.raw_os_error().is_some() => ReadError::Io(error),
            _ => self.damaged(error),
        }
    }

    fn damaged(&self, cause: impl ToString) -> ReadError {
        let cause = cause.to_string();
        let cause = lagline_engine::escape_controls(&cause[..cause.floor_char_boundary(200)]);
        ReadError::Damaged { cycles: self.cycles, cause }
    }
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
