//! lagline's outputs. They read what the cycle put on the [`Board`], and never talk to Kafka or run a plugin.

mod board;
pub mod catalogue;
mod health;
pub mod otlp;
pub mod prometheus;

pub use board::{Board, CycleEnd, Published, View};
pub use health::{Health, OtlpHealth, PluginHealth};
