//! Decodes one record of the offsets topic. A record's key starts with its type, and its value with its version.

use lagline_engine::Name;
use lagline_engine::model::TopicId;
use lagline_engine::model::offsets_topic::RecordType;

use crate::reader::Reader;

const LEGACY_COMMIT_TYPE: i16 = 0;
const COMMIT_TYPE: i16 = 1;
const CLASSIC_GROUP_TYPE: i16 = 2;
const EPOCH_TYPE: i16 = 3;
const MEMBER_TYPE: i16 = 5;
const ASSIGNMENT_TYPE: i16 = 8;
/// The last type that Kafka 4.4 has, which is a streams group's topology.
const LAST_TYPE: i16 = 23;

const NEVER_FLEXIBLE: i16 = i16::MAX;
/// The last version of a commit's value and of a classic group's. It is also the first flexible version, so Kafka adds
/// later fields as tagged fields.
const LAST_CLASSIC_VERSION: i16 = 4;
/// The values of a KIP-848 group have only one version, which is flexible.
const LAST_KIP_848_VERSION: i16 = 0;

#[derive(Debug, PartialEq)]
pub enum Record<'a> {
    Commit {
        group: &'a str,
        topic: &'a str,
        partition: i32,
        value: Value<Commit>,
    },
    ClassicGroup {
        group: &'a str,
        value: Value<ClassicGroup>,
    },
    /// The epoch of a KIP-848 group.
    Epoch {
        group: &'a str,
        value: Value<i32>,
    },
    /// A member of a KIP-848 group.
    Member {
        group: &'a str,
        id: &'a str,
        value: Value<Member>,
    },
    /// The current assignment of a member of a KIP-848 group.
    Assignment {
        group: &'a str,
        id: &'a str,
        value: Value<Assignment>,
    },
    /// Any other record, such as a target assignment, a topology, or a member of a share or streams group.
    Skipped(RecordType),
}

#[derive(Debug, PartialEq)]
pub enum Value<T> {
    Known(T),
    Tombstone,
    /// The value's version is newer than lagline.
    Newer,
    Garbled,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Commit {
    pub offset: i64,
    pub unix_ms: i64,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ClassicGroup {
    pub protocol_type: Name,
    pub generation: i32,
    pub protocol: Option<Name>,
    pub members: Vec<ClassicMember>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ClassicMember {
    pub id: Name,
    pub member: Member,
    /// The assignment as the group's leader encoded it, in the format of the group's protocol type.
    pub assignment: Box<[u8]>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Member {
    pub instance_id: Option<Name>,
    pub client_id: Name,
    pub host: Name,
    /// Only a client of the classic protocol has a session timeout of its own.
    pub session_timeout_ms: Option<u32>,
}

/// Partition numbers by topic id.
pub type Assignment = Vec<(TopicId, Vec<i32>)>;

pub fn decode<'a>(key: Option<&'a [u8]>, value: Option<&[u8]>) -> Record<'a> {
    key.and_then(|key| decode_by_key(key, value)).unwrap_or(Record::Skipped(RecordType::Garbled))
}

/// Returns `None` if the key is garbled.
fn decode_by_key<'a>(key: &'a [u8], value: Option<&[u8]>) -> Option<Record<'a>> {
    let (key_type, mut key) = Reader::versioned(key, NEVER_FLEXIBLE)?;
    if !(0..=LAST_TYPE).contains(&key_type) {
        return Some(Record::Skipped(RecordType::Unknown));
    }
    let group = key.string()?;
    Some(match key_type {
        LEGACY_COMMIT_TYPE | COMMIT_TYPE => {
            let topic = key.string()?;
            let partition = key.i32()?;
            Record::Commit { group, topic, partition, value: Value::decode(value, LAST_CLASSIC_VERSION, commit) }
        }
        CLASSIC_GROUP_TYPE => {
            Record::ClassicGroup { group, value: Value::decode(value, LAST_CLASSIC_VERSION, classic_group) }
        }
        EPOCH_TYPE => {
            let value = Value::decode(value, LAST_KIP_848_VERSION, |reader, _| reader.structure(Reader::i32));
            Record::Epoch { group, value }
        }
        MEMBER_TYPE => {
            let id = key.string()?;
            Record::Member { group, id, value: Value::decode(value, LAST_KIP_848_VERSION, |reader, _| member(reader)) }
        }
        ASSIGNMENT_TYPE => {
            let id = key.string()?;
            let value = Value::decode(value, LAST_KIP_848_VERSION, |reader, _| reader.structure(assignment));
            Record::Assignment { group, id, value }
        }
        _ if value.is_none() => Record::Skipped(RecordType::Tombstone),
        _ => Record::Skipped(RecordType::Other),
    })
}

impl<T> Value<T> {
    /// `fields` is called with the value's version. In each type of record, only the last version is flexible.
    fn decode(bytes: Option<&[u8]>, last_version: i16, fields: impl FnOnce(&mut Reader, i16) -> Option<T>) -> Self {
        let Some(bytes) = bytes else { return Self::Tombstone };
        let Some((version @ 0.., mut reader)) = Reader::versioned(bytes, last_version) else { return Self::Garbled };
        if version > last_version {
            return Self::Newer;
        }
        fields(&mut reader, version).map_or(Self::Garbled, Self::Known)
    }

    fn record_type(&self, type_if_known: RecordType) -> RecordType {
        match self {
            Self::Known(_) => type_if_known,
            Self::Tombstone => RecordType::Tombstone,
            Self::Newer => RecordType::Unknown,
            Self::Garbled => RecordType::Garbled,
        }
    }

    pub(super) fn known(self) -> Option<T> {
        if let Self::Known(value) = self { Some(value) } else { None }
    }
}

impl<'a> Record<'a> {
    pub fn record_type(&self) -> RecordType {
        match self {
            Self::Commit { value, .. } => value.record_type(RecordType::Commit),
            Self::ClassicGroup { value, .. } => value.record_type(RecordType::Group),
            Self::Epoch { value, .. } => value.record_type(RecordType::Group),
            Self::Member { value, .. } => value.record_type(RecordType::Group),
            Self::Assignment { value, .. } => value.record_type(RecordType::Group),
            Self::Skipped(record_type) => *record_type,
        }
    }

    pub(super) fn group(&self) -> Option<&'a str> {
        match self {
            Self::Commit { group, .. }
            | Self::ClassicGroup { group, .. }
            | Self::Epoch { group, .. }
            | Self::Member { group, .. }
            | Self::Assignment { group, .. } => Some(group),
            Self::Skipped(_) => None,
        }
    }
}

fn commit(reader: &mut Reader, version: i16) -> Option<Commit> {
    reader.structure(|reader| {
        let offset = reader.i64()?;
        if version >= 3 {
            let _leader_epoch = reader.i32()?;
        }
        let _metadata = reader.raw_string()?;
        let unix_ms = reader.i64()?;
        if version == 1 {
            let _expire_timestamp = reader.i64()?;
        }
        Some(Commit { offset, unix_ms })
    })
}

fn classic_group(reader: &mut Reader, version: i16) -> Option<ClassicGroup> {
    reader.structure(|reader| {
        let protocol_type = reader.string()?.into();
        let generation = reader.i32()?;
        let protocol = reader.nullable_string()?.map(Name::from);
        let _leader = reader.raw_string()?;
        if version >= 2 {
            let _state_timestamp = reader.i64()?;
        }
        let members = reader.struct_array(|reader| classic_member(reader, version))?;
        Some(ClassicGroup { protocol_type, generation, protocol, members })
    })
}

fn classic_member(reader: &mut Reader, version: i16) -> Option<ClassicMember> {
    let id = reader.string()?.into();
    let instance_id = if version >= 3 { reader.nullable_string()?.map(Name::from) } else { None };
    let client_id = reader.string()?.into();
    let host = reader.string()?.into();
    if version >= 1 {
        let _rebalance_timeout = reader.i32()?;
    }
    let session_timeout_ms = reader.i32()?.try_into().ok();
    let _subscription = reader.bytes()?;
    let assignment = reader.bytes()?.into();
    Some(ClassicMember { id, member: Member { instance_id, client_id, host, session_timeout_ms }, assignment })
}

fn member(reader: &mut Reader) -> Option<Member> {
    const CLASSIC_MEMBER_TAG: usize = 0;
    let instance_id = reader.nullable_string()?.map(Name::from);
    let _rack = reader.raw_string()?;
    let client_id = reader.string()?.into();
    let host = reader.string()?.into();
    let _subscribed_topics = reader.array(|reader| reader.raw_string().map(drop))?;
    let _subscribed_pattern = reader.raw_string()?;
    let _rebalance_timeout = reader.i32()?;
    let _assignor = reader.raw_string()?;
    let mut session_timeout_ms = None;
    reader.tagged_fields(|tag, mut field| {
        // A tagged struct starts with a 0 if it is null.
        if tag == CLASSIC_MEMBER_TAG && field.unsigned_varint()? > 0 {
            session_timeout_ms = field.i32()?.try_into().ok();
        }
        Some(())
    })?;
    Some(Member { instance_id, client_id, host, session_timeout_ms })
}

fn assignment(reader: &mut Reader) -> Option<Assignment> {
    let _epoch = reader.i32()?;
    let _previous_epoch = reader.i32()?;
    let _state = reader.i8()?;
    let assigned = reader.struct_array(topic_partitions)?;
    let _pending_revocation = reader.struct_array(topic_partitions)?;
    Some(assigned)
}

fn topic_partitions(reader: &mut Reader) -> Option<(TopicId, Vec<i32>)> {
    let topic_id = reader.uuid()?;
    let numbers = reader.array(Reader::i32)?;
    Some((topic_id, numbers))
}
