//! lagline's outputs. They read what the cycle put on the [`Board`], and never talk to Kafka or run a plugin.

pub mod alerts;
pub mod api;
mod board;
pub mod catalogue;
pub mod events;
mod health;
mod history;
mod http;
pub mod json;
pub mod otlp;
mod process;
pub mod prometheus;
pub mod views;
mod wishes;

pub use board::{Board, CycleEnd, Published, View};
pub use health::{
    DeliveryHealth, Health, HttpLimit, OtlpHealth, PluginHealth, count_dropped_log_line, count_evicted_connection,
    count_log_line,
};
