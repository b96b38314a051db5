//! The native client, which speaks Kafka's protocol on one persistent connection to each broker.

mod broker_client;
mod broker_pool;
mod client;
mod connection;
mod header_reader;
#[cfg(test)]
mod mock_broker;
mod pipeline;
mod requests;
mod sasl;
#[cfg(test)]
mod tests;
mod transport;
mod wire;

pub use self::client::{NativeClient, list_brokers};
pub use self::header_reader::read_headers;
pub use self::requests::describe_groups::decode_assignment;
