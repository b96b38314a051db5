//! The sink that sends lag events to one output. When the output is slow, it skips to the newest snapshot.

use std::io::{self, Write};
use std::sync::Arc;

use lagline_engine::model::Snapshot;
use lagline_export::catalogue::Selection;
use lagline_export::instruments::{Counter, Definition, Instruments};
use lagline_export::views::Views;
use lagline_export::{Feed, json};
use lagline_files::{FileError, WarningLog};
use tokio::sync::Mutex;

use super::change_tracker::ChangeTracker;
use super::event::{Event, Subject};
use super::otlp_logs::LogPusher;
use super::settings::Settings;
use crate::otlp::{self, PushError};
use crate::sink::Sink;

pub(crate) static SENT_EVENTS: Definition =
    Definition::counter("lagline_events_total", "Lag events sent to the output.")
        .otlp("lagline.events", "{event}")
        .labels(&["output"]);

pub(crate) static FAILURES: Definition = Definition::counter(
    "lagline_event_failures_total",
    "Snapshots whose lag events could not all be sent to the output.",
)
.otlp("lagline.event_failures", "{failure}")
.labels(&["output"]);

/// Events are built and sent in batches, which bounds the memory that they take.
const EVENTS_PER_BATCH: usize = 500;

pub struct LagEvents {
    settings: Settings,
    selection: Arc<Selection>,
    output: Output,
}

enum Output {
    Stdout,
    Otlp(Box<Mutex<LogPusher>>),
}

#[derive(Debug, thiserror::Error)]
enum SendError {
    #[error(transparent)]
    Stdout(#[from] io::Error),
    #[error(transparent)]
    Otlp(#[from] PushError),
}

impl LagEvents {
    pub fn to_stdout(settings: Settings, selection: Arc<Selection>) -> Self {
        Self { settings, selection, output: Output::Stdout }
    }

    /// Reads the TLS files, but does not connect yet.
    pub fn to_otlp(settings: Settings, selection: Arc<Selection>, otlp: otlp::Settings) -> Result<Self, FileError> {
        let pusher = LogPusher::new(otlp)?;
        Ok(Self { settings, selection, output: Output::Otlp(Box::new(Mutex::new(pusher))) })
    }

    /// The value of the `output` label.
    fn output_name(&self) -> &'static str {
        match self.output {
            Output::Stdout => "stdout",
            Output::Otlp(_) => "otlp",
        }
    }

    /// Stops at the first batch that fails, unless the collector has only rejected some of its events.
    async fn send(&self, subjects: &[Subject], snapshot: &Snapshot, sent_events: &Counter) -> Result<(), SendError> {
        let views = Views::of(snapshot);
        let mut result = Ok(());
        for batch in subjects.chunks(EVENTS_PER_BATCH) {
            let events: Vec<_> = batch.iter().map(|subject| Event::new(subject, &views, &self.selection)).collect();
            match &self.output {
                Output::Stdout => {
                    write_to_stdout(&events)?;
                    sent_events.add(events.len() as i64, &[self.output_name()]);
                }
                Output::Otlp(pusher) => {
                    match pusher.lock().await.push(&events, snapshot, &self.selection, sent_events).await {
                        Err(error @ PushError::Rejected(_)) => result = Err(error.into()),
                        other => other?,
                    }
                }
            }
        }
        result
    }
}

#[async_trait::async_trait(?Send)]
impl Sink for LagEvents {
    fn name(&self) -> &'static str {
        "events"
    }

    async fn run(&self, mut feed: Feed, instruments: Instruments) {
        let output = self.output_name();
        let sent_events = instruments.counter(&SENT_EVENTS);
        sent_events.add(0, &[output]);
        let failures = instruments.counter(&FAILURES);
        failures.add(0, &[output]);
        let mut warnings = WarningLog::new(format!("lag events are sent to {output} again"));
        let health = instruments.output_health().register(format!("Lag events to {output}"));
        let mut tracker = ChangeTracker::new(self.settings);
        loop {
            let Some(snapshot) = feed.next_cycle().await.last_cycle_snapshot().cloned() else { continue };
            let due = tracker.due_events(&snapshot);
            let result = self.send(&due.subjects, &snapshot, &sent_events).await;
            if result.is_ok() {
                tracker.record_success(due);
            } else {
                tracker.record_failure();
                failures.add(1, &[output]);
            }
            health.record_attempt(result.is_err());
            warnings.report(result.map_err(|error| format!("cannot send lag events to {output}: {error}")));
        }
    }
}

fn write_to_stdout(events: &[Event<'_>]) -> io::Result<()> {
    let mut lines = Vec::new();
    for event in events {
        json::write_line(&mut lines, event);
    }
    io::stdout().write_all(&lines)
}
