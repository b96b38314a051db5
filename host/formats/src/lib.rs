//! The formats that lagline decodes itself, written from Kafka's schemas: those that no library has, and the three
//! answers with an item for each partition, which `kafka-protocol` decodes several times slower.
//!
//! On any bytes a decoder ends without a panic, in memory linear in their number. This is a crate of its own so
//! that the fuzzer has little to build.

pub mod list_offsets;
pub mod metadata;
pub mod offset_fetch;
pub mod offsets;
mod reader;
pub mod share_offsets;
pub mod streams_groups;
mod writer;
