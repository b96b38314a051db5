//! Decodes the OffsetFetch response.

use std::ops::RangeInclusive;

use lagline_engine::Name;
use lagline_engine::collect::{PartitionCommit, TopicCommits};

use crate::reader::Reader;

/// Version 2 is the first that can request all topics.
pub const VERSIONS: RangeInclusive<i16> = 2..=9;
/// From this version on, one request can be about several groups.
pub const FIRST_BATCHED: i16 = 8;
const FIRST_FLEXIBLE: i16 = 6;

#[derive(Debug)]
pub struct Group {
    /// `None` before version [`FIRST_BATCHED`], when a response is about one group and does not name it.
    pub id: Option<Name>,
    pub topics: Vec<TopicCommits>,
    pub error_code: i16,
}

pub fn decode(response: &[u8], version: i16) -> Option<Vec<Group>> {
    Reader::new(response, version >= FIRST_FLEXIBLE).structure(|reader| {
        if version >= 3 {
            let _throttle_time = reader.i32()?;
        }
        if version >= FIRST_BATCHED {
            reader.struct_array(|reader| group(reader, version))
        } else {
            Some(vec![group(reader, version)?])
        }
    })
}

fn group(reader: &mut Reader, version: i16) -> Option<Group> {
    let id = if version >= FIRST_BATCHED { Some(reader.string()?.into()) } else { None };
    let topics = reader.struct_array(|reader| topic(reader, version))?;
    let error_code = reader.i16()?;
    Some(Group { id, topics, error_code })
}

fn topic(reader: &mut Reader, version: i16) -> Option<TopicCommits> {
    let name = reader.string()?.into();
    let partitions = reader.struct_array(|reader| partition(reader, version))?;
    Some(TopicCommits::new(name, partitions))
}

#[inline]
fn partition(reader: &mut Reader, version: i16) -> Option<PartitionCommit> {
    let number = reader.i32()?;
    let offset = reader.i64()?;
    if version >= 5 {
        let _leader_epoch = reader.i32()?;
    }
    let _metadata = reader.raw_string()?;
    let error_code = reader.i16()?;
    Some(PartitionCommit::new(number, (error_code == 0).then_some(offset)))
}
