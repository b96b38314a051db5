//! Decodes the Metadata response.

use std::ops::RangeInclusive;

use lagline_engine::collect::{PartitionMetadata, TopicMetadata};
use lagline_engine::model::Leader;
use lagline_engine::{BrokerId, Name};

use crate::reader::Reader;

/// Version 4 is the first that can forbid creating topics.
pub const VERSIONS: RangeInclusive<i16> = 4..=13;
const FIRST_FLEXIBLE: i16 = 9;

#[derive(Debug, Default)]
pub struct MetadataResponse {
    pub brokers: Vec<Broker>,
    pub cluster_id: Option<Name>,
    pub controller: BrokerId,
    /// Each topic with its error code.
    pub topics: Vec<(TopicMetadata, i16)>,
    /// Each topic's authorized operations, with a bit for each ACL operation that the principal is allowed. The list is
    /// empty unless the request included `include_topic_authorized_operations`.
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

pub fn decode(response: &[u8], version: i16) -> Option<MetadataResponse> {
    Reader::new(response, version >= FIRST_FLEXIBLE).structure(|reader| {
        let _throttle_time = reader.i32()?;
        let brokers = reader.struct_array(broker)?;
        let cluster_id = reader.nullable_string()?.map(Name::from);
        let controller = reader.i32()?;
        let mut topic_operations = Vec::new();
        let topics = reader.struct_array(|reader| topic(reader, version, &mut topic_operations))?;
        if (8..=10).contains(&version) {
            let _cluster_authorized_operations = reader.i32()?;
        }
        let error_code = if version >= 13 { reader.i16()? } else { 0 };
        let topics = topics.into_iter().flatten().collect();
        Some(MetadataResponse { brokers, cluster_id, controller, topics, topic_operations, error_code })
    })
}

fn broker(reader: &mut Reader) -> Option<Broker> {
    let id = reader.i32()?;
    let host = reader.string()?.into();
    let port = reader.i32()?;
    let rack = reader.nullable_string()?.map(Name::from);
    Some(Broker { id, host, port, rack })
}

/// Returns `Some(None)` for a topic without a name.
fn topic(
    reader: &mut Reader,
    version: i16,
    topic_operations: &mut Vec<(Name, i32)>,
) -> Option<Option<(TopicMetadata, i16)>> {
    let error_code = reader.i16()?;
    let name = reader.nullable_string()?;
    let id = if version >= 10 { reader.uuid()? } else { 0 };
    let internal = reader.i8()? != 0;
    let partitions = reader.struct_array(|reader| partition(reader, version))?;
    let authorized_operations = if version >= 8 { reader.i32()? } else { 0 };

    let Some(name) = name.map(Name::from) else { return Some(None) };
    if authorized_operations > 0 {
        topic_operations.push((name.clone(), authorized_operations));
    }
    Some(Some((TopicMetadata { name, id, internal, partitions }, error_code)))
}

fn partition(reader: &mut Reader, version: i16) -> Option<PartitionMetadata> {
    let _error_code = reader.i16()?;
    let number = reader.i32()?;
    let leader = reader.i32()?;
    let epoch = if version >= 7 { reader.i32()? } else { -1 };
    let replicas = reader.raw_i32_array()?;
    let in_sync = reader.raw_i32_array()?;
    if version >= 5 {
        let _offline_replicas = reader.raw_i32_array()?;
    }
    let preferred = replicas.first() == Some(&leader.to_be_bytes());
    Some(PartitionMetadata {
        number,
        leader: (leader >= 0).then_some(Leader { broker: leader, epoch, preferred }),
        replicas: replicas.len() as u32,
        in_sync: in_sync.len() as u32,
    })
}
