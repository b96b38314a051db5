//! Lag events: one for each group or instance, to standard output or as OTLP logs. A slow output skips to the newest snapshot.

mod lines;

use std::io::Write;
use std::sync::Arc;

use lagline_engine::snapshot::Snapshot;

pub(crate) use self::lines::Event;
use self::lines::Teller;
use crate::catalogue::Selection;
use crate::otlp::LogPusher;
use crate::views::Views;
use crate::{Board, CycleEnd, json};

/// So many are in memory at once.
const EVENTS_A_BATCH: usize = 500;

#[derive(Clone, Copy, Debug)]
pub struct Settings {
    pub of_groups: bool,
    pub of_instances: bool,
    pub only_changes: bool,
}

pub enum Output {
    Stdout,
    Otlp(Box<LogPusher>),
}

impl Output {
    fn name(&self) -> &'static str {
        if matches!(self, Self::Stdout) { "stdout" } else { "otlp" }
    }

    /// Runs for ever, and blocks, so it needs a thread of its own.
    pub async fn run(mut self, settings: Settings, selection: Arc<Selection>, board: Arc<Board>) {
        let (output, mut teller, mut last_error) = (self.name(), Teller::new(settings), None);
        let count = |sent: usize, failures: bool| {
            board.record(|health| {
                let counts = health.events.entry(output.to_owned()).or_default();
                (counts.sent, counts.failures) = (counts.sent + sent as u64, counts.failures + u64::from(failures));
            });
        };
        count(0, false);
        let mut cycle_ends = board.cycle_ends();
        while cycle_ends.changed().await.is_ok() {
            let Some(CycleEnd { snapshot: Some(snapshot), .. }) = cycle_ends.borrow_and_update().clone() else {
                continue;
            };
            let (views, mut error) = (Views::of(&snapshot), None);
            let (rows, told) = teller.due(&views);
            for rows in rows.chunks(EVENTS_A_BATCH) {
                let events = Vec::from_iter(rows.iter().map(|row| row.event(&views, &selection)));
                error = self.send(&events, &snapshot).await.err();
                count(if error.is_none() { events.len() } else { 0 }, error.is_some());
                if error.is_some() {
                    break;
                }
            }
            teller.remember(told, error.is_none());
            if let Some(error) = error.as_ref().filter(|_| error != last_error) {
                tracing::warn!(output, "cannot send lag events: {error}");
            }
            last_error = error;
        }
    }

    async fn send(&mut self, events: &[Event<'_>], snapshot: &Snapshot) -> Result<(), String> {
        match self {
            Self::Otlp(pusher) => pusher.push(events, snapshot).await,
            Self::Stdout => {
                let mut lines = Vec::new();
                events.iter().for_each(|event| json::write_line(&mut lines, event));
                std::io::stdout().write_all(&lines).map_err(|error| error.to_string())
            }
        }
    }
}
