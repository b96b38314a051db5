//! The formats that no library decodes for lagline, written from Kafka's schemas.
//!
//! On any bytes a decoder ends without a panic, in memory linear in their number. This is a crate of its own so
//! that the fuzzer has little to build.

pub mod offsets;
mod reader;
pub mod share_offsets;
pub mod streams_groups;
mod writer;
