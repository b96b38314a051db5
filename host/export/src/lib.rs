//! What lagline's outputs share: the [`Published`] value, the metrics, the JSON views, the Prometheus text and
//! the OTLP messages.
//!
//! Nothing in this crate talks to Kafka, runs a plugin or opens a socket.

pub mod catalogue;
mod encoded_text;
mod explanation;
mod health;
mod history;
pub mod incidents;
pub mod instruments;
pub mod json;
pub mod manual_meter;
pub mod otlp;
mod output_health;
pub mod prometheus;
mod published;
mod render_cache;
mod unchanged_sections;
pub mod views;

pub use self::explanation::Explanation;
pub use self::health::{CycleStatus, PluginStatus};
pub use self::history::{History, HistoryPoint};
pub use self::output_health::{OutputHealth, OutputReporter};
pub use self::published::{Feed, Published, PublishedAlerts, PublishedScaling, PublishedSnapshot};
pub use self::unchanged_sections::UnchangedSections;
