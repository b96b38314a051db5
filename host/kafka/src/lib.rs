//! Kafka behind the engine's [`Cluster`](lagline_engine::cluster::Cluster) and
//! [`Extras`](lagline_engine::extras::Extras) traits. No Kafka type leaves this crate.

mod address;
mod native;
mod records;

pub use address::{Address, BadAddress};
pub use native::{ExtrasClient, NativeClient, Settings};
