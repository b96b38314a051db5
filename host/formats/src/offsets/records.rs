//! Decodes one record. Its key starts with its type, and its value with its version.

use lagline_engine::Name;
use lagline_engine::cluster::TopicId;
use lagline_engine::offsets_topic::RecordType;

use crate::reader::Reader;

const NEVER_FLEXIBLE: i16 = i16::MAX;
/// Of a commit's value and of a classic group's. It is also the first flexible one, so later fields come as tags.
const LAST_VERSION: i16 = 4;
/// Kafka 4.2's: a streams group's topology.
const LAST_TYPE: i16 = 23;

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
    /// These three are of a KIP-848 group.
    Epoch {
        group: &'a str,
        value: Value<i32>,
    },
    Member {
        group: &'a str,
        id: &'a str,
        value: Value<Member>,
    },
    Assignment {
        group: &'a str,
        id: &'a str,
        value: Value<Assignment>,
    },
    /// Target assignments, topologies and the like, and the members of share and streams groups.
    Skipped(RecordType),
}

#[derive(Debug, PartialEq)]
pub enum Value<T> {
    Known(T),
    Tombstone,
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
    pub protocol: Option<Name>,
    pub members: Vec<ClassicMember>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ClassicMember {
    pub id: Name,
    pub member: Member,
    /// As the group's leader wrote it, in the group's protocol.
    pub assignment: Box<[u8]>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Member {
    pub instance_id: Option<Name>,
    pub client_id: Name,
    pub host: Name,
    /// Only a client of the classic protocol has one of its own.
    pub session_timeout_ms: Option<u32>,
}

pub type Assignment = Vec<(TopicId, Vec<i32>)>;

pub fn decode<'a>(key: Option<&'a [u8]>, value: Option<&[u8]>) -> Record<'a> {
    key.and_then(|key| by_key(key, value)).unwrap_or(Record::Skipped(RecordType::Garbled))
}

fn by_key<'a>(key: &'a [u8], value: Option<&[u8]>) -> Option<Record<'a>> {
    let (kind, mut key) = Reader::versioned(key, NEVER_FLEXIBLE)?;
    if !(0..=LAST_TYPE).contains(&kind) {
        return Some(Record::Skipped(RecordType::Unknown));
    }
    let group = key.text()?;
    Some(match kind {
        0 | 1 => {
            let (topic, partition) = (key.text()?, key.i32()?);
            Record::Commit { group, topic, partition, value: Value::of(value, LAST_VERSION, commit) }
        }
        2 => Record::ClassicGroup { group, value: Value::of(value, LAST_VERSION, classic_group) },
        3 => Record::Epoch { group, value: Value::of(value, 0, |_, it| it.whole(Reader::i32)) },
        5 => Record::Member { group, id: key.text()?, value: Value::of(value, 0, |_, it| member(it)) },
        8 => Record::Assignment { group, id: key.text()?, value: Value::of(value, 0, |_, it| it.whole(assignment)) },
        _ => Record::Skipped(if value.is_some() { RecordType::Other } else { RecordType::Tombstone }),
    })
}

impl<T> Value<T> {
    /// In each type, only the last version is flexible.
    fn of(bytes: Option<&[u8]>, last_version: i16, fields: impl FnOnce(i16, &mut Reader) -> Option<T>) -> Self {
        match bytes.map(|bytes| Reader::versioned(bytes, last_version)) {
            None => Self::Tombstone,
            Some(Some((version, _))) if version > last_version => Self::Newer,
            Some(Some((version @ 0.., mut it))) => fields(version, &mut it).map_or(Self::Garbled, Self::Known),
            Some(_) => Self::Garbled,
        }
    }

    fn record_type(&self, known: RecordType) -> RecordType {
        match self {
            Self::Known(_) => known,
            Self::Tombstone => RecordType::Tombstone,
            Self::Newer => RecordType::Unknown,
            Self::Garbled => RecordType::Garbled,
        }
    }

    pub(super) fn known(self) -> Option<T> {
        if let Self::Known(value) = self { Some(value) } else { None }
    }
}

impl Record<'_> {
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
}

fn commit(version: i16, it: &mut Reader) -> Option<Commit> {
    it.whole(|it| {
        let (offset, _leader_epoch) = (it.i64()?, it.skip(if version >= 3 { 4 } else { 0 })?);
        let (_metadata, unix_ms, _expiry) = (it.skip_text()?, it.i64()?, it.skip(if version == 1 { 8 } else { 0 })?);
        Some(Commit { offset, unix_ms })
    })
}

fn classic_group(version: i16, it: &mut Reader) -> Option<ClassicGroup> {
    it.whole(|it| {
        let (protocol_type, _generation, protocol) =
            (it.text()?.into(), it.i32()?, it.nullable_text()?.map(Name::from));
        let (_leader, _state_since) = (it.skip_text()?, it.skip(if version >= 2 { 8 } else { 0 })?);
        Some(ClassicGroup { protocol_type, protocol, members: it.structs(|it| classic_member(version, it))? })
    })
}

fn classic_member(version: i16, it: &mut Reader) -> Option<ClassicMember> {
    let id = it.text()?.into();
    let instance_id = if version >= 3 { it.nullable_text()?.map(Name::from) } else { None };
    let (client_id, host) = (it.text()?.into(), it.text()?.into());
    let (_rebalance_timeout, session_timeout_ms) =
        (it.skip(if version >= 1 { 4 } else { 0 })?, it.i32()?.try_into().ok());
    let (_subscription, assignment) = (it.bytes()?, it.bytes()?.into());
    Some(ClassicMember { id, member: Member { instance_id, client_id, host, session_timeout_ms }, assignment })
}

fn member(it: &mut Reader) -> Option<Member> {
    const CLASSIC_MEMBER: usize = 0;
    let (instance_id, _rack) = (it.nullable_text()?.map(Name::from), it.skip_text()?);
    let (client_id, host) = (it.text()?.into(), it.text()?.into());
    let (_topics, _pattern) = (it.list(Reader::skip_text)?, it.skip_text()?);
    let (_rebalance_timeout, _assignor) = (it.i32()?, it.skip_text()?);
    let mut session_timeout_ms = None;
    it.tagged(|tag, mut field| {
        // A tagged struct that is null is a 0.
        if tag == CLASSIC_MEMBER && field.varint()? > 0 {
            session_timeout_ms = field.i32()?.try_into().ok();
        }
        Some(())
    })?;
    Some(Member { instance_id, client_id, host, session_timeout_ms })
}

fn assignment(it: &mut Reader) -> Option<Assignment> {
    let (_epoch, _previous_epoch, _state) = (it.i32()?, it.i32()?, it.i8()?);
    let mut partitions = || it.structs(|it| Some((it.uuid()?, it.list(Reader::i32)?)));
    let (assigned, _being_revoked) = (partitions()?, partitions()?);
    Some(assigned)
}
