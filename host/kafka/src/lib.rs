//! Kafka behind the engine's [`Cluster`](lagline_engine::cluster::Cluster) trait. No Kafka type leaves this crate.

mod address;
mod native;

pub use address::{Address, BadAddress};
pub use native::{NativeClient, Settings};
