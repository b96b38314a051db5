//! Encodes the DescribeShareGroupOffsets request, and decodes its response.

use lagline_engine::Name;
use lagline_engine::collect::{CommitDetails, PartitionCommit, TopicCommits};

use crate::reader::Reader;
use crate::writer::{NO_TAGGED_FIELDS, NULL_ARRAY, put_compact_length, put_compact_string};

pub const KEY: i16 = 90;
/// Version 1 is the first that reports lag.
pub const VERSION: i16 = 1;

#[derive(Debug)]
pub struct Group {
    pub id: Name,
    pub error_code: i16,
    pub topics: Vec<TopicCommits>,
}

/// Requests the offsets of each group on all its topics.
pub fn request(groups: &[&str]) -> Vec<u8> {
    let mut request = Vec::new();
    put_compact_length(&mut request, groups.len());
    for group in groups {
        put_compact_string(&mut request, group);
        request.extend([NULL_ARRAY, NO_TAGGED_FIELDS]);
    }
    request.push(NO_TAGGED_FIELDS);
    request
}

pub fn decode(response: &[u8]) -> Option<Vec<Group>> {
    Reader::new(response, true).structure(|reader| {
        let _throttle_time = reader.i32()?;
        reader.struct_array(group)
    })
}

fn group(reader: &mut Reader) -> Option<Group> {
    let id = reader.string()?.into();
    let topics = reader.struct_array(topic)?;
    let error_code = reader.i16()?;
    let _error_message = reader.raw_string()?;
    Some(Group { id, error_code, topics })
}

fn topic(reader: &mut Reader) -> Option<TopicCommits> {
    let name = reader.string()?.into();
    let _id = reader.uuid()?;
    let partitions = reader.struct_array(partition)?;
    Some(TopicCommits::with_details(name, partitions))
}

fn partition(reader: &mut Reader) -> Option<(PartitionCommit, CommitDetails)> {
    let number = reader.i32()?;
    let start_offset = reader.i64()?;
    let _leader_epoch = reader.i32()?;
    let lag = reader.i64()?;
    let error_code = reader.i16()?;
    let _error_message = reader.raw_string()?;
    if error_code != 0 {
        return Some((PartitionCommit::new(number, None), CommitDetails::default()));
    }
    // A negative lag means that the broker does not know it.
    let details = CommitDetails { share_lag: lag.try_into().ok(), history: None };
    Some((PartitionCommit::new(number, Some(start_offset)), details))
}
