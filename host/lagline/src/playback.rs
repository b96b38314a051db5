//! Gives a recording's cycles at the pace at which they were recorded.

use std::fs::File;
use std::io::BufReader;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::Context;
use lagline_store::recording::{Entry, ReadError, Reader};

use crate::schedule::Cycle;

/// A longer gap is a time when nothing recorded.
const LONGEST_GAP: Duration = Duration::from_secs(300);

pub struct Playback {
    path: PathBuf,
    reader: Reader<BufReader<File>>,
    speed: f64,
    /// When the last cycle was given, and when it was recorded.
    last: Option<(Instant, u64)>,
}

pub fn open(path: &Path) -> anyhow::Result<Reader<BufReader<File>>> {
    let reader = File::open(path).map_err(ReadError::Io).and_then(|file| Reader::open(BufReader::new(file)));
    reader.with_context(|| format!("cannot read {}", path.display()))
}

impl Playback {
    pub fn open(path: &Path, speed: f64) -> anyhow::Result<Self> {
        Ok(Self { path: path.to_owned(), reader: open(path)?, speed, last: None })
    }

    /// `None` at the end, or where the file is cut off or damaged. That is an error only before the first cycle.
    pub async fn next(&mut self) -> anyhow::Result<Option<Cycle>> {
        let entry = match (self.reader.next().transpose(), self.last) {
            (Ok(Some(entry)), _) => entry,
            (Ok(None), None) => anyhow::bail!("{} holds no cycle yet", self.path.display()),
            (Err(error), None) => return Err(error).with_context(|| format!("cannot read {}", self.path.display())),
            (Ok(None), Some(_)) => return Ok(None),
            (Err(error), Some(_)) => {
                tracing::warn!("{}: {error}, so the replay ends there", self.path.display());
                return Ok(None);
            }
        };
        if let Some((given, recorded)) = self.last {
            let gap = Duration::from_millis(entry.at_unix_ms().saturating_sub(recorded)).min(LONGEST_GAP);
            tokio::time::sleep_until((given + gap.div_f64(self.speed)).into()).await;
        }
        let began = Instant::now();
        self.last = Some((began, entry.at_unix_ms()));
        let failed =
            matches!(entry, Entry::Failure { .. }).then(|| "no snapshot: the recorded cycle failed".to_owned());
        Ok(Some(Cycle { began, entry, phases: None, trends: Duration::ZERO, troubles: Vec::from_iter(failed) }))
    }
}
