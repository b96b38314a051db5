//! Kafka behind the engine's [`Cluster`](lagline_engine::cluster::Cluster) and
//! [`Extras`](lagline_engine::extras::Extras) traits. No Kafka type leaves this crate.

mod acls;
mod address;
mod answers;
mod client;
pub mod end_to_end;
mod errors;
mod extras;
mod librdkafka;
mod marks;
mod native;
pub mod offsets_topic;
pub mod security;
mod warnings;

pub use address::{Address, BadAddress};
pub use client::{Client, ClientKind, Settings, Traffic};
pub use extras::ExtrasClient;
pub use librdkafka::exit;
pub use warnings::Warnings;
