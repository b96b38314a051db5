//! Everything that talks to Kafka through librdkafka: the alternative to the native client, and the consumers and the
//! producer that the offsets topic, record reads and the end-to-end probe need.

mod client;
mod context;
mod coordinator_search;
mod cycle_requests;
mod ffi;
mod handle;
mod properties;
mod record_reader;

pub use self::client::{LibrdkafkaClient, list_brokers};
pub use self::context::{OnDelivery, ProducerHandle};
pub use self::ffi::{Creation, DescribedPartition, DescribedTopic, Fetcher};
pub use self::handle::{ManagedHandle, poll_until, run_blocking};
pub use self::properties::{Role, check_property, check_settings};
pub use self::record_reader::RecordReader;
