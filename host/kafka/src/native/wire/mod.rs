//! Encodes requests, and decodes responses in a way that is safe on any bytes.

mod api;
mod custom_apis;
mod decode;
mod library_apis;
mod schema;
mod strings;
#[cfg(test)]
mod tests;

pub use self::api::Api;
pub use self::custom_apis::{
    DescribeShareGroupOffsets, Fetch, ListOffsets, Metadata, OffsetFetch, StreamsGroupDescribe,
};
pub use self::decode::{decode_assignment, decode_response, throttle_time};
pub use self::strings::{to_group_id, to_name, to_optional_name, to_str_bytes};
