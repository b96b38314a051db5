//! Starts real servers on loopback, for the tests, the benchmark and the demo. Any failure is a panic.
//!
//! The servers come from `tests/setup`, through the `RIG_CACHE` variable that `tests/env` sets.

mod admin;
mod alertmanager;
pub mod backlog;
mod broker_log;
mod certificates;
mod collector;
mod connection;
mod delay_line;
pub mod demo;
mod environment;
mod http;
mod kafka;
mod kdc;
mod lagline;
mod paths;
mod ports;
mod process;
mod prometheus;
mod scrape;
pub mod scripted;
pub mod tap;
pub mod traffic;
mod wait;

pub use admin::Admin;
pub use alertmanager::Alertmanager;
pub use broker_log::BrokerLog;
pub use certificates::issue_certificate;
pub use collector::{Collector, OtlpPoint};
pub use connection::{Connection, text};
pub use delay_line::DelayLine;
pub use environment::number_from;
pub use http::http_get;
pub use kafka::{Kafka, KafkaOptions, Security};
pub use kdc::Kdc;
pub use lagline::Lagline;
pub use paths::{built, cached};
pub use ports::free_address;
pub use process::Process;
pub use prometheus::Prometheus;
pub use scrape::{Labels, Scrape};
pub use wait::{WAIT_TIMEOUT, wait_for, wait_until};
