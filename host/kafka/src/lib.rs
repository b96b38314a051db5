//! Kafka behind the engine's [`Cluster`](lagline_engine::cluster::Cluster) and
//! [`Extras`](lagline_engine::extras::Extras) traits. No Kafka type leaves this crate.

mod address;
mod client;
mod errors;
mod extras;
mod librdkafka;
mod marks;
mod native;
pub mod security;

pub use address::{Address, BadAddress};
pub use client::{Client, ClientKind, Settings};
pub use extras::ExtrasClient;
pub use librdkafka::exit;
