//! The outputs that push or write: OTLP metrics, lag events, alert notifications, the recorder and the state file.
//!
//! Each output is a [`Sink`]. To add one, write its file, list it and its metrics here, and build it from the settings
//! in `lagline-config`'s `outputs/mod.rs`.

pub mod alerts;
pub mod events;
mod named_timeout;
mod notification_queue;
pub mod otlp;
mod recorder;
mod shared_count;
mod sink;
mod state_file;
#[cfg(test)]
mod testing;

use lagline_export::instruments::Definition;

pub use self::named_timeout::NamedTimeout;
pub use self::notification_queue::Queue;
pub use self::recorder::Recorder;
pub use self::sink::{CycleOutcome, Sink};
pub use self::state_file::StateFile;

/// The metrics of all the sinks, for the reference in the docs.
pub static METRICS: &[&Definition] = &[
    &events::SENT_EVENTS,
    &events::FAILURES,
    &alerts::DELIVERED_NOTIFICATIONS,
    &alerts::FAILED_REQUESTS,
    &alerts::DROPPED_NOTIFICATIONS,
    &state_file::FAILED_WRITES,
    &recorder::UNRECORDED_CYCLES,
    &otlp::PUSHES,
    &otlp::FAILED_PUSHES,
    &otlp::REJECTED_POINTS,
];
