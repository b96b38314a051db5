//! The requests that `kafka-protocol` lacks. `lagline-formats` writes and reads them.

use std::ops::RangeInclusive;

use bytes::{Bytes, BytesMut};

use super::{Call, Garbled};

const FLEXIBLE_HEADERS: (i16, i16) = (2, 1);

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
