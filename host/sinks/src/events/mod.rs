//! Lag events: one for each group or instance, written to standard output or sent as OTLP logs.

mod change_tracker;
mod event;
mod otlp_logs;
mod sender;
mod settings;

pub use self::sender::LagEvents;
pub(crate) use self::sender::{FAILURES, SENT_EVENTS};
pub use self::settings::Settings;
