//! Implements the engine's Kafka traits with a native client or librdkafka. No type of a Kafka library leaves this
//! crate.

mod acls;
mod address;
mod authentication_backoff;
mod background;
mod client;
pub mod end_to_end;
mod environment_and_exit;
mod errors;
mod input_topic;
mod librdkafka;
mod list_offsets;
mod native;
pub mod offsets_topic;
mod result_order;
pub mod security;
mod settings;

pub use self::address::{Address, InvalidAddress};
pub use self::background::KafkaBackgroundClient;
pub use self::client::{Client, check_librdkafka_property, check_librdkafka_settings, list_brokers};
pub use self::environment_and_exit::exit;
pub use self::input_topic::{TopicTable, TopicTableError};
pub use self::settings::{ClientKind, Settings, Traffic};
