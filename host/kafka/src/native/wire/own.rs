//! The requests whose answers `lagline-formats` reads. It also writes those that `kafka-protocol` lacks.

use std::ops::RangeInclusive;

use bytes::{Bytes, BytesMut};
use kafka_protocol::messages::{ListOffsetsRequest, MetadataRequest, OffsetFetchRequest};
use kafka_protocol::protocol::{Encodable, HeaderVersion, Request};
use lagline_formats::{list_offsets, metadata, offset_fetch};

use super::{Call, Garbled};

const FLEXIBLE_HEADERS: (i16, i16) = (2, 1);

macro_rules! about_partitions {
    ($($call:ident($request:ident) in $format:ident -> $answer:ty, throttled from $first_throttled:literal;)*) => {$(
        pub struct $call(pub $request);

        impl Call for $call {
            const KEY: i16 = <$request as Request>::KEY;
            const NAME: &str = stringify!($call);
            const SPOKEN: RangeInclusive<i16> = $format::VERSIONS;
            type Answer = $answer;

            fn header_versions(version: i16) -> (i16, i16) {
                ($request::header_version(version), <$request as Request>::Response::header_version(version))
            }

            fn starts_with_throttle(version: i16) -> bool {
                version >= $first_throttled
            }

            fn write(&self, out: &mut BytesMut, version: i16) -> Result<(), String> {
                self.0.encode(out, version).map_err(|error| error.to_string())
            }

            fn read(body: Bytes, version: i16) -> Result<Self::Answer, Garbled> {
                $format::decode(&body, version).ok_or(Garbled::CutShort)
            }
        }
    )*};
}

about_partitions! {
    Metadata(MetadataRequest) in metadata -> metadata::Metadata, throttled from 3;
    ListOffsets(ListOffsetsRequest) in list_offsets -> Vec<list_offsets::Topic>, throttled from 2;
    OffsetFetch(OffsetFetchRequest) in offset_fetch -> Vec<offset_fetch::Group>, throttled from 3;
}

macro_rules! about_groups {
    ($($call:ident in $format:ident;)*) => {$(
        pub struct $call(Vec<u8>);

        impl $call {
            pub fn new(groups: &[&str]) -> Self {
                Self(lagline_formats::$format::request(groups))
            }
        }

        impl Call for $call {
            const KEY: i16 = lagline_formats::$format::KEY;
            const NAME: &str = stringify!($call);
            const SPOKEN: RangeInclusive<i16> = lagline_formats::$format::VERSION..=lagline_formats::$format::VERSION;
            type Answer = Vec<lagline_formats::$format::Group>;

            fn header_versions(_: i16) -> (i16, i16) {
                FLEXIBLE_HEADERS
            }

            fn starts_with_throttle(_: i16) -> bool {
                true
            }

            fn write(&self, out: &mut BytesMut, _: i16) -> Result<(), String> {
                out.extend_from_slice(&self.0);
                Ok(())
            }

            fn read(body: Bytes, _: i16) -> Result<Self::Answer, Garbled> {
                lagline_formats::$format::decode(&body).ok_or(Garbled::CutShort)
            }
        }
    )*};
}

about_groups! {
    DescribeShareGroupOffsets in share_offsets;
    StreamsGroupDescribe in streams_groups;
}
