//! DescribeShareGroupOffsets, in the first version that tells lag.

use lagline_engine::Name;
use lagline_engine::cluster::{CommitNote, PartitionCommit, TopicCommits};

use crate::reader::Reader;
use crate::writer::{NO_TAGS, NULL, put_length, put_text};

pub const KEY: i16 = 90;
pub const VERSION: i16 = 1;

#[derive(Debug)]
pub struct Group {
    pub id: Name,
    pub error_code: i16,
    pub topics: Vec<TopicCommits>,
}

/// It asks for all their topics.
pub fn request(groups: &[&str]) -> Vec<u8> {
    let mut out = Vec::new();
    put_length(&mut out, groups.len());
    for group in groups {
        put_text(&mut out, group);
        out.extend([NULL, NO_TAGS]);
    }
    out.push(NO_TAGS);
    out
}

pub fn decode(answer: &[u8]) -> Option<Vec<Group>> {
    Reader::new(answer, true).whole(|it| {
        let _throttle_time = it.i32()?;
        it.structs(group)
    })
}

fn group(it: &mut Reader) -> Option<Group> {
    let (id, topics, error_code, _message) = (it.text()?.into(), it.structs(topic)?, it.i16()?, it.skip_text()?);
    Some(Group { id, error_code, topics })
}

fn topic(it: &mut Reader) -> Option<TopicCommits> {
    let (topic, _id, partitions) = (it.text()?.into(), it.uuid()?, it.structs(partition)?);
    Some(TopicCommits::with_notes(topic, partitions))
}

fn partition(it: &mut Reader) -> Option<(PartitionCommit, CommitNote)> {
    let (number, start, _leader_epoch, lag) = (it.i32()?, it.i64()?, it.i32()?, it.i64()?);
    let (is_sound, _message) = (it.i16()? == 0, it.skip_text()?);
    let share_lag = u64::try_from(lag).ok().filter(|_| is_sound);
    Some((PartitionCommit::new(number, is_sound.then_some(start)), CommitNote { share_lag, history: None }))
}
