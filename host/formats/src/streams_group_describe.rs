//! Encodes the StreamsGroupDescribe request, and decodes its response.

use foldhash::HashMap;
use lagline_engine::Name;
use lagline_engine::collect::{DescribedMember, GroupDescription};

use crate::reader::Reader;
use crate::writer::{NO_TAGGED_FIELDS, put_compact_length, put_compact_string};

pub const KEY: i16 = 89;
pub const VERSION: i16 = 0;

/// A task means one partition of each of its subtopology's topics, so a short response could mean billions of
/// partitions. A group's assignments are left out if they have more topics and partitions than this for each byte that
/// the group took in the response.
const MAX_ASSIGNED_PER_BYTE: usize = 16;

#[derive(Debug)]
pub struct Group {
    pub id: Name,
    pub error_code: i16,
    pub description: GroupDescription,
}

/// Partition numbers by subtopology.
type Tasks<'a> = Vec<(&'a str, Vec<i32>)>;
/// The topics that each subtopology reads.
type Topology<'a> = HashMap<&'a str, Vec<Name>>;

pub fn request(groups: &[&str]) -> Vec<u8> {
    let mut request = Vec::new();
    put_compact_length(&mut request, groups.len());
    for group in groups {
        put_compact_string(&mut request, group);
    }
    let include_authorized_operations = false;
    request.extend([include_authorized_operations.into(), NO_TAGGED_FIELDS]);
    request
}

pub fn decode(response: &[u8]) -> Option<Vec<Group>> {
    Reader::new(response, true).structure(|reader| {
        let _throttle_time = reader.i32()?;
        reader.struct_array(group)
    })
}

fn group(reader: &mut Reader) -> Option<Group> {
    let bytes_left_before = reader.bytes_left();
    let error_code = reader.i16()?;
    let _error_message = reader.raw_string()?;
    let id = reader.string()?.into();
    let state = reader.string()?.into();
    let _group_epoch = reader.i32()?;
    let epoch = Some(reader.i32()?);
    let topology = reader.nullable_structure(topology)?.flatten().unwrap_or_default();
    let members_with_tasks = reader.struct_array(member)?;
    let _authorized_operations = reader.i32()?;

    let max_assigned = MAX_ASSIGNED_PER_BYTE * (bytes_left_before - reader.bytes_left());
    let assignments_known = count_assigned(&members_with_tasks, &topology).is_some_and(|count| count <= max_assigned);
    let mut members = Vec::with_capacity(members_with_tasks.len());
    for (mut member, tasks) in members_with_tasks {
        if assignments_known {
            member.assignment = assignment(&tasks, &topology)?;
        }
        members.push(member);
    }
    let description =
        GroupDescription { state, protocol: None, epoch, join_metadata_hash: 0, members, assignments_known };
    Some(Group { id, error_code, description })
}

/// How many topics and partitions the members' assignments would have. Returns `None` if the topology lacks some task's
/// subtopology.
fn count_assigned(members: &[(DescribedMember, Tasks)], topology: &Topology) -> Option<usize> {
    let mut count = 0usize;
    for (_, tasks) in members {
        for (subtopology, numbers) in tasks {
            let topics = topology.get(subtopology)?;
            count = count.checked_add(topics.len().checked_mul(1 + numbers.len())?)?;
        }
    }
    Some(count)
}

/// Turns tasks into partition numbers by topic.
fn assignment(tasks: &Tasks, topology: &Topology) -> Option<Vec<(Name, Vec<i32>)>> {
    let mut assignment = Vec::new();
    for (subtopology, numbers) in tasks {
        for topic in topology.get(subtopology)? {
            assignment.push((topic.clone(), numbers.clone()));
        }
    }
    Some(assignment)
}

/// Returns `Some(None)` for a topology whose topics the broker has yet to find.
fn topology<'a>(reader: &mut Reader<'a>) -> Option<Option<Topology<'a>>> {
    let _epoch = reader.i32()?;
    let subtopologies = reader.nullable_array(|reader| reader.structure(subtopology))?;
    Some(subtopologies.map(Topology::from_iter))
}

fn subtopology<'a>(reader: &mut Reader<'a>) -> Option<(&'a str, Vec<Name>)> {
    let id = reader.string()?;
    let mut source_topics = reader.array(|reader| reader.string().map(Name::from))?;
    let _repartition_sink_topics = reader.array(|reader| reader.raw_string().map(drop))?;
    let _changelog_topics = reader.struct_array(internal_topic)?;
    let repartition_source_topics = reader.struct_array(internal_topic)?;
    source_topics.extend(repartition_source_topics.into_iter().map(Name::from));
    Some((id, source_topics))
}

/// Returns the topic's name.
fn internal_topic<'a>(reader: &mut Reader<'a>) -> Option<&'a str> {
    let name = reader.string()?;
    let _partitions = reader.i32()?;
    let _replication_factor = reader.i16()?;
    let _configs = reader.struct_array(skip_key_and_value)?;
    Some(name)
}

fn member<'a>(reader: &mut Reader<'a>) -> Option<(DescribedMember, Tasks<'a>)> {
    let id = reader.string()?.into();
    let _epoch = reader.i32()?;
    let instance_id = reader.nullable_string()?.map(Name::from);
    let _rack = reader.raw_string()?;
    let client_id = reader.string()?.into();
    let host = reader.string()?.into();
    let _topology_epoch = reader.i32()?;
    let _process_id = reader.raw_string()?;
    let _user_endpoint = reader.nullable_structure(skip_endpoint)?;
    let _client_tags = reader.struct_array(skip_key_and_value)?;
    let _task_offsets = reader.struct_array(skip_task_offset)?;
    let _task_end_offsets = reader.struct_array(skip_task_offset)?;
    let tasks = reader.structure(active_tasks)?;
    let _target_tasks = reader.structure(active_tasks)?;
    let _is_classic = reader.i8()?;
    Some((DescribedMember { id, instance_id, client_id, host, ..DescribedMember::default() }, tasks))
}

/// Standby and warm-up tasks are left out, because they read only changelog topics.
fn active_tasks<'a>(reader: &mut Reader<'a>) -> Option<Tasks<'a>> {
    let active = reader.struct_array(task_ids)?;
    let _standby = reader.struct_array(task_ids)?;
    let _warm_up = reader.struct_array(task_ids)?;
    Some(active)
}

fn task_ids<'a>(reader: &mut Reader<'a>) -> Option<(&'a str, Vec<i32>)> {
    let subtopology = reader.string()?;
    let numbers = reader.array(Reader::i32)?;
    Some((subtopology, numbers))
}

fn skip_key_and_value(reader: &mut Reader) -> Option<()> {
    let _key = reader.raw_string()?;
    let _value = reader.raw_string()?;
    Some(())
}

fn skip_endpoint(reader: &mut Reader) -> Option<()> {
    let _host = reader.raw_string()?;
    let _port = reader.i16()?;
    Some(())
}

fn skip_task_offset(reader: &mut Reader) -> Option<()> {
    let _subtopology = reader.raw_string()?;
    let _partition = reader.i32()?;
    let _offset = reader.i64()?;
    Some(())
}
