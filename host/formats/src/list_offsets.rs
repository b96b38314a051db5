//! Decodes the ListOffsets response.

use std::ops::RangeInclusive;

use lagline_engine::Name;

use crate::reader::Reader;

/// Version 2 is the first with an isolation level.
pub const VERSIONS: RangeInclusive<i16> = 2..=10;
const FIRST_FLEXIBLE: i16 = 6;

#[derive(Debug)]
pub struct Topic {
    pub name: Name,
    pub partitions: Vec<PartitionOffset>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PartitionOffset {
    pub number: i32,
    pub error_code: i16,
    pub timestamp: i64,
    pub offset: i64,
}

pub fn decode(response: &[u8], version: i16) -> Option<Vec<Topic>> {
    Reader::new(response, version >= FIRST_FLEXIBLE).structure(|reader| {
        let _throttle_time = reader.i32()?;
        reader.struct_array(|reader| topic(reader, version))
    })
}

fn topic(reader: &mut Reader, version: i16) -> Option<Topic> {
    let name = reader.string()?.into();
    let partitions = reader.struct_array(|reader| partition(reader, version))?;
    Some(Topic { name, partitions })
}

#[inline]
fn partition(reader: &mut Reader, version: i16) -> Option<PartitionOffset> {
    let number = reader.i32()?;
    let error_code = reader.i16()?;
    let timestamp = reader.i64()?;
    let offset = reader.i64()?;
    if version >= 4 {
        let _leader_epoch = reader.i32()?;
    }
    Some(PartitionOffset { number, error_code, timestamp, offset })
}
