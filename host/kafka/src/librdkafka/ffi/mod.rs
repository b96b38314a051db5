//! Safe wrappers for the calls into librdkafka that the rdkafka crate does not wrap, or wraps with a panic.
//!
//! Every wrapper that sends a request blocks, and copies what it returns out of librdkafka's memory.
#![allow(unsafe_code)]

mod admin_call;
mod create_topics;
mod describe_configs;
mod describe_topics;
mod error_codes;
mod fetcher;
mod groups;
mod list_offsets;
mod memory;
mod metadata;
mod oauth_token;

pub use self::create_topics::{Creation, create_partitions, create_topic};
pub use self::describe_configs::describe_topic_configs;
pub use self::describe_topics::{DescribedPartition, DescribedTopic, describe_topics};
pub use self::fetcher::Fetcher;
pub use self::groups::{describe_groups, fetch_commits, list_groups};
pub use self::list_offsets::{ListedOffset, OffsetQuery, list_offsets};
pub use self::metadata::{ClusterMetadata, connect, metadata};
pub use self::oauth_token::set_oauth_token;
