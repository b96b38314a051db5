//! The answer to OffsetFetch.

use std::ops::RangeInclusive;

use lagline_engine::Name;
use lagline_engine::cluster::{PartitionCommit, TopicCommits};

use crate::reader::Reader;

/// Version 2 is the first that can ask for all topics.
pub const VERSIONS: RangeInclusive<i16> = 2..=9;
pub const FIRST_BATCHED: i16 = 8;
const FIRST_FLEXIBLE: i16 = 6;

#[derive(Debug)]
pub struct Group {
    /// `None` before [`FIRST_BATCHED`], when an answer is about one group.
    pub id: Option<Name>,
    pub topics: Vec<TopicCommits>,
    pub error_code: i16,
}

pub fn decode(answer: &[u8], version: i16) -> Option<Vec<Group>> {
    let partition = |it: &mut Reader| {
        let (number, offset) = (it.i32()?, it.i64()?);
        let (_leader_epoch, _metadata) = (it.i32_if(version >= 5)?, it.skip_text()?);
        Some(PartitionCommit::new(number, (it.i16()? == 0).then_some(offset)))
    };
    let topic = |it: &mut Reader| Some(TopicCommits::new(it.text()?.into(), it.structs(partition)?));
    let group = |it: &mut Reader, id| Some(Group { id, topics: it.structs(topic)?, error_code: it.i16()? });
    Reader::new(answer, version >= FIRST_FLEXIBLE).whole(|it| {
        let _throttle_time = it.i32_if(version >= 3)?;
        match version {
            ..FIRST_BATCHED => Some(vec![group(it, None)?]),
            _ => it.structs(|it| it.text().and_then(|id| group(it, Some(id.into())))),
        }
    })
}
