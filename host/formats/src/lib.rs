//! Decoders for the Kafka formats that lagline reads itself, written from Kafka's schemas.
//!
//! These are the formats that no library decodes, and the three responses that have an item for each partition, which
//! `kafka-protocol` decodes several times slower. A module that is named after a Kafka API decodes that API's response.
//!
//! On any input, a decoder ends without a panic and uses memory that is linear in the input's size. A decoder returns
//! `None` for input that is cut short or invalid. This is a crate of its own so that the fuzzer has little to build.

pub mod describe_share_group_offsets;
pub mod fetch;
pub mod list_offsets;
pub mod metadata;
pub mod offset_fetch;
pub mod offsets_topic;
mod reader;
pub mod streams_group_describe;
mod writer;
