//! The APIs whose responses `lagline-formats` decodes: the largest ones, and those that `kafka-protocol` lacks.

use std::ops::RangeInclusive;

use bytes::{Bytes, BytesMut};
use kafka_protocol::messages::{ApiKey, FetchRequest, ListOffsetsRequest, MetadataRequest, OffsetFetchRequest};
use kafka_protocol::protocol::{Encodable, HeaderVersion};
use lagline_formats::{fetch, list_offsets, metadata, offset_fetch};

use super::api::{Api, DecodeError};

const FLEXIBLE_REQUEST_HEADER: i16 = 2;
const FLEXIBLE_RESPONSE_HEADER: i16 = 1;

/// Defines APIs whose request `kafka-protocol` encodes.
macro_rules! custom_decoders {
    ($($api:ident($request:ident) in $format:ident -> $response:ty, throttled from $first_throttled_version:literal;)*) => {$(
        pub struct $api(pub $request);

        impl Api for $api {
            const KEY: i16 = ApiKey::$api as i16;
            const NAME: &str = stringify!($api);
            const VERSIONS: RangeInclusive<i16> = $format::VERSIONS;
            type Response = $response;

            fn request_header_version(version: i16) -> i16 {
                $request::header_version(version)
            }

            fn response_header_version(version: i16) -> i16 {
                ApiKey::$api.response_header_version(version)
            }

            fn response_starts_with_throttle_time(version: i16) -> bool {
                version >= $first_throttled_version
            }

            fn encode_body(&self, buffer: &mut BytesMut, version: i16) -> Result<(), String> {
                self.0.encode(buffer, version).map_err(|error| error.to_string())
            }

            fn decode_body(body: Bytes, version: i16) -> Result<Self::Response, DecodeError> {
                $format::decode(&body, version).ok_or(DecodeError::Truncated)
            }
        }
    )*};
}

custom_decoders! {
    Metadata(MetadataRequest) in metadata -> metadata::MetadataResponse, throttled from 3;
    Fetch(FetchRequest) in fetch -> fetch::FetchResponse, throttled from 1;
    ListOffsets(ListOffsetsRequest) in list_offsets -> Vec<list_offsets::Topic>, throttled from 2;
    OffsetFetch(OffsetFetchRequest) in offset_fetch -> Vec<offset_fetch::Group>, throttled from 3;
}

/// Defines APIs whose request, a list of groups, `lagline-formats` encodes too.
macro_rules! custom_codecs {
    ($($api:ident in $format:ident;)*) => {$(
        pub struct $api(Vec<u8>);

        impl $api {
            pub fn new(groups: &[&str]) -> Self {
                Self(lagline_formats::$format::request(groups))
            }
        }

        impl Api for $api {
            const KEY: i16 = lagline_formats::$format::KEY;
            const NAME: &str = stringify!($api);
            const VERSIONS: RangeInclusive<i16> = lagline_formats::$format::VERSION..=lagline_formats::$format::VERSION;
            type Response = Vec<lagline_formats::$format::Group>;

            fn request_header_version(_: i16) -> i16 {
                FLEXIBLE_REQUEST_HEADER
            }

            fn response_header_version(_: i16) -> i16 {
                FLEXIBLE_RESPONSE_HEADER
            }

            fn response_starts_with_throttle_time(_: i16) -> bool {
                true
            }

            fn encode_body(&self, buffer: &mut BytesMut, _: i16) -> Result<(), String> {
                buffer.extend_from_slice(&self.0);
                Ok(())
            }

            fn decode_body(body: Bytes, _: i16) -> Result<Self::Response, DecodeError> {
                lagline_formats::$format::decode(&body).ok_or(DecodeError::Truncated)
            }
        }
    )*};
}

custom_codecs! {
    DescribeShareGroupOffsets in describe_share_group_offsets;
    StreamsGroupDescribe in streams_group_describe;
}
