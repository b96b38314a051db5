//! The answer to ListOffsets.

use std::ops::RangeInclusive;

use lagline_engine::Name;

use crate::reader::Reader;

/// Version 2 is the first with an isolation level.
pub const VERSIONS: RangeInclusive<i16> = 2..=10;
const FIRST_FLEXIBLE: i16 = 6;

#[derive(Debug)]
pub struct Topic {
    pub name: Name,
    pub partitions: Vec<Found>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Found {
    pub number: i32,
    pub error_code: i16,
    pub stamp: i64,
    pub offset: i64,
}

pub fn decode(answer: &[u8], version: i16) -> Option<Vec<Topic>> {
    let partition = |it: &mut Reader| {
        let found = Found { number: it.i32()?, error_code: it.i16()?, stamp: it.i64()?, offset: it.i64()? };
        let _leader_epoch = it.i32_if(version >= 4)?;
        Some(found)
    };
    Reader::new(answer, version >= FIRST_FLEXIBLE).whole(|it| {
        let _throttle_time = it.i32()?;
        it.structs(|it| Some(Topic { name: it.text()?.into(), partitions: it.structs(partition)? }))
    })
}
