//! lagline's outputs. They read what the cycle put on the [`Board`], and never talk to Kafka or run a plugin.

pub mod alerts;
mod board;
pub mod catalogue;
mod health;
mod http;
pub mod otlp;
pub mod prometheus;

pub use board::{Board, CycleEnd, Published, View};
pub use health::{DeliveryHealth, Health, OtlpHealth, PluginHealth, count_log_line};
