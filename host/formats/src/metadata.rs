//! The answer to Metadata.

use std::ops::RangeInclusive;

use lagline_engine::cluster::{Leader, PartitionLayout, TopicLayout};
use lagline_engine::{BrokerId, Name};

use crate::reader::Reader;

/// Version 4 is the first that can forbid creating topics.
pub const VERSIONS: RangeInclusive<i16> = 4..=13;
const FIRST_FLEXIBLE: i16 = 9;

#[derive(Debug, Default)]
pub struct Metadata {
    pub brokers: Vec<Broker>,
    pub cluster_id: Option<Name>,
    pub controller: BrokerId,
    /// Each with its error code.
    pub topics: Vec<(TopicLayout, i16)>,
    /// A bit for each ACL operation that the principal may do on a topic. Empty unless the request asks for them.
    pub topic_operations: Vec<(Name, i32)>,
    pub error_code: i16,
}

#[derive(Debug)]
pub struct Broker {
    pub id: BrokerId,
    pub host: Name,
    pub port: i32,
    pub rack: Option<Name>,
}

pub fn decode(answer: &[u8], version: i16) -> Option<Metadata> {
    Reader::new(answer, version >= FIRST_FLEXIBLE).whole(|it| {
        let (_throttle_time, brokers) = (it.i32()?, it.structs(broker)?);
        let (cluster_id, controller) = (it.nullable_text()?.map(Name::from), it.i32()?);
        let mut topic_operations = Vec::new();
        let topics = it.structs(|it| topic(it, version, &mut topic_operations))?.into_iter().flatten().collect();
        let _authorized_operations = it.i32_if((8..=10).contains(&version))?;
        let error_code = if version >= 13 { it.i16()? } else { 0 };
        Some(Metadata { brokers, cluster_id, controller, topics, topic_operations, error_code })
    })
}

fn broker(it: &mut Reader) -> Option<Broker> {
    Some(Broker { id: it.i32()?, host: it.text()?.into(), port: it.i32()?, rack: it.nullable_text()?.map(Name::from) })
}

/// The inner `None` is one without a name.
fn topic(it: &mut Reader, version: i16, operations: &mut Vec<(Name, i32)>) -> Option<Option<(TopicLayout, i16)>> {
    let (error_code, name) = (it.i16()?, it.nullable_text()?);
    let (id, internal) = (if version >= 10 { it.uuid()? } else { 0 }, it.i8()? != 0);
    let partitions = it.structs(|it| partition(it, version))?;
    let (name, authorized) = (name.map(Name::from), it.i32_if(version >= 8)?.filter(|&bits| bits > 0));
    operations.extend(authorized.and_then(|bits| Some((name.clone()?, bits))));
    Some(name.map(|name| (TopicLayout { name, id, internal, partitions }, error_code)))
}

fn partition(it: &mut Reader, version: i16) -> Option<PartitionLayout> {
    let (_error_code, number, broker) = (it.i16()?, it.i32()?, it.i32()?);
    let epoch = it.i32_if(version >= 7)?.unwrap_or(-1);
    let (replicas, in_sync) = (it.i32s()?, it.i32s()?);
    let _offline = if version >= 5 { it.i32s()? } else { &[] };
    let preferred = replicas.first() == Some(&broker.to_be_bytes());
    Some(PartitionLayout {
        number,
        leader: (broker >= 0).then_some(Leader { broker, epoch, preferred }),
        replicas: replicas.len() as u32,
        in_sync: in_sync.len() as u32,
    })
}
