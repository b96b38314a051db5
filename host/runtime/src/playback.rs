//! Reads a recording's cycles at the pace at which they were recorded.

use std::fs::File;
use std::io::BufReader;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, anyhow, bail, ensure};
use lagline_config::Replay;
use lagline_export::json::time_to_the_second;
use lagline_store::recording::{Entry, ReadError, Reader};

use crate::cycle_result::Cycle;

/// A longer gap between two cycles is a time when nothing was recording, so the replay shortens it to this.
const LONGEST_GAP: Duration = Duration::from_secs(300);

pub struct Playback {
    path: PathBuf,
    reader: Reader<BufReader<File>>,
    speed: f64,
    /// Only the cycles in this range of Unix milliseconds are replayed.
    range: RangeInclusive<u64>,
    last_cycle: Option<LastCycle>,
}

#[derive(Clone, Copy)]
struct LastCycle {
    replayed_at: Instant,
    recorded_at_unix_ms: u64,
}

pub fn open_recording(path: &Path) -> anyhow::Result<Reader<BufReader<File>>> {
    let reader = File::open(path).map_err(ReadError::Io).and_then(|file| Reader::open(BufReader::new(file)));
    let with_advice = reader.map_err(|error| match error {
        ReadError::NotARecording => anyhow!("{error}: make one with `lagline record` or --record.file"),
        error => error.into(),
    });
    with_advice.with_context(|| format!("cannot read {}", path.display()))
}

impl Playback {
    pub fn open(Replay { file, speed, from, until, .. }: &Replay) -> anyhow::Result<Self> {
        let range = from.unwrap_or(0)..=until.unwrap_or(u64::MAX);
        ensure!(!range.is_empty(), "--from is later than --until");
        Ok(Self { path: file.clone(), reader: open_recording(file)?, speed: *speed, range, last_cycle: None })
    }

    /// Returns `None` at the end of the recording.
    pub async fn next_cycle(&mut self) -> anyhow::Result<Option<Cycle>> {
        let Some(entry) = self.next_entry()? else { return Ok(None) };
        if let Some(last) = self.last_cycle {
            let gap = Duration::from_millis(entry.at_unix_ms().saturating_sub(last.recorded_at_unix_ms));
            tokio::time::sleep_until((last.replayed_at + gap.min(LONGEST_GAP).div_f64(self.speed)).into()).await;
        }
        let began = Instant::now();
        self.last_cycle = Some(LastCycle { replayed_at: began, recorded_at_unix_ms: entry.at_unix_ms() });
        let errors = match entry {
            Entry::Snapshot(_) => Vec::new(),
            Entry::Failure { .. } => vec!["no snapshot: the recorded cycle failed".to_owned()],
        };
        Ok(Some(Cycle::new(began, entry, errors)))
    }

    /// A truncated or corrupt recording ends where the damage begins. That is an error only before the first cycle.
    fn next_entry(&mut self) -> anyhow::Result<Option<Entry>> {
        let path = self.path.display();
        let is_first = self.last_cycle.is_none();
        let mut skipped: Option<RangeInclusive<u64>> = None;
        for result in &mut self.reader {
            match result {
                Ok(entry) if self.range.contains(&entry.at_unix_ms()) => return Ok(Some(entry)),
                Ok(entry) if entry.at_unix_ms() > *self.range.end() && !is_first => break,
                Ok(entry) => {
                    let time = entry.at_unix_ms();
                    skipped = Some(skipped.map_or(time, |skipped| *skipped.start())..=time);
                }
                Err(error) if is_first => return Err(error).with_context(|| format!("cannot read {path}")),
                Err(error) => {
                    tracing::warn!("{path}: {error}, so the replay ends there");
                    break;
                }
            }
        }
        match skipped {
            _ if !is_first => Ok(None),
            Some(skipped) => {
                let [first, last] = [skipped.start(), skipped.end()].map(|&time| time_to_the_second(time));
                bail!("{path} holds no cycle between --from and --until: it runs from {first} to {last}")
            }
            None => bail!("{path} holds no cycle yet"),
        }
    }
}
