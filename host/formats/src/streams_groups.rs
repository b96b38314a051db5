//! StreamsGroupDescribe.

use foldhash::HashMap;
use lagline_engine::Name;
use lagline_engine::cluster::{DescribedMember, Description};

use crate::reader::Reader;
use crate::writer::{NO_TAGS, put_length, put_text};

pub const KEY: i16 = 89;
pub const VERSION: i16 = 0;

/// A task stands for a partition of each of its subtopology's topics, so a short answer could stand for billions.
/// A group with more topics and partitions in its assignments than this, for each byte it took, has them left out.
const MAX_ASSIGNED_PER_BYTE: usize = 16;

#[derive(Debug)]
pub struct Group {
    pub id: Name,
    pub error_code: i16,
    pub description: Description,
}

/// Partition numbers by subtopology.
type Tasks<'a> = Vec<(&'a str, Vec<i32>)>;
/// The topics that each subtopology reads.
type Topology<'a> = HashMap<&'a str, Vec<Name>>;

pub fn request(groups: &[&str]) -> Vec<u8> {
    let mut out = Vec::new();
    put_length(&mut out, groups.len());
    groups.iter().for_each(|group| put_text(&mut out, group));
    let with_authorized_operations = false;
    out.extend([with_authorized_operations.into(), NO_TAGS]);
    out
}

pub fn decode(answer: &[u8]) -> Option<Vec<Group>> {
    Reader::new(answer, true).whole(|it| {
        let _throttle_time = it.i32()?;
        it.structs(group)
    })
}

fn group(it: &mut Reader) -> Option<Group> {
    let unread = it.unread();
    let (error_code, _message, id, state) = (it.i16()?, it.skip_text()?, it.text()?.into(), it.text()?.into());
    let (_group_epoch, epoch) = (it.i32()?, Some(it.i32()?));
    let (topology, members, _operations) = (it.nullable(topology)?.flatten(), it.structs(member)?, it.i32()?);

    let topics_of = |subtopology| topology.as_ref().and_then(|it| it.get(subtopology));
    let mut tasks = members.iter().flat_map(|(_, tasks)| tasks);
    let assigned = tasks.try_fold(0usize, |sum, (subtopology, numbers)| {
        sum.checked_add(topics_of(subtopology)?.len().checked_mul(1 + numbers.len())?)
    });
    let assignments_known = assigned.is_some_and(|count| count <= MAX_ASSIGNED_PER_BYTE * (unread - it.unread()));
    let members = members.iter().map(|(member, tasks)| {
        let known = tasks.iter().filter(|_| assignments_known);
        let assignment = known.flat_map(|(subtopology, numbers)| {
            topics_of(subtopology).into_iter().flatten().map(|topic| (topic.clone(), numbers.clone()))
        });
        DescribedMember { assignment: assignment.collect(), ..member.clone() }
    });
    let description = Description { state, protocol: None, epoch, members: members.collect(), assignments_known };
    Some(Group { id, error_code, description })
}

/// The inner `None` is a topology whose topics the broker has yet to find.
fn topology<'a>(it: &mut Reader<'a>) -> Option<Option<Topology<'a>>> {
    let (_epoch, subtopologies) = (it.i32()?, it.nullable_list(|it| it.whole(subtopology))?);
    Some(subtopologies.map(Topology::from_iter))
}

fn subtopology<'a>(it: &mut Reader<'a>) -> Option<(&'a str, Vec<Name>)> {
    let (id, mut sources) = (it.text()?, it.list(|it| it.text().map(Name::from))?);
    let (_sinks, _changelogs) = (it.list(Reader::skip_text)?, it.structs(internal_topic)?);
    sources.extend(it.structs(internal_topic)?.into_iter().map(Name::from));
    Some((id, sources))
}

fn internal_topic<'a>(it: &mut Reader<'a>) -> Option<&'a str> {
    let (name, _partitions, _replicas, _settings) = (it.text()?, it.i32()?, it.i16()?, it.structs(pair)?);
    Some(name)
}

fn pair(it: &mut Reader) -> Option<()> {
    it.skip_text().and(it.skip_text())
}

fn member<'a>(it: &mut Reader<'a>) -> Option<(DescribedMember, Tasks<'a>)> {
    let (id, _epoch, instance_id, _rack) = (it.text()?, it.i32()?, it.nullable_text()?, it.skip_text()?);
    let (client_id, host, _topology_epoch, _process) = (it.text()?, it.text()?, it.i32()?, it.skip_text()?);
    let (_endpoint, _tags) = (it.nullable(|it| it.skip_text().and(it.i16()))?, it.structs(pair)?);
    let task_offset = |it: &mut Reader| it.skip_text().and(it.skip(size_of::<i32>() + size_of::<i64>()));
    let (_offsets, _end_offsets) = (it.structs(task_offset)?, it.structs(task_offset)?);
    let (tasks, _target, _is_classic) = (it.whole(active_tasks)?, it.whole(active_tasks)?, it.i8()?);
    let (id, instance_id, client_id, host) = (id.into(), instance_id.map(Name::from), client_id.into(), host.into());
    Some((DescribedMember { id, instance_id, client_id, host, ..DescribedMember::default() }, tasks))
}

/// Standby and warm-up tasks read only changelogs.
fn active_tasks<'a>(it: &mut Reader<'a>) -> Option<Tasks<'a>> {
    let mut tasks = || it.structs(|it| Some((it.text()?, it.list(Reader::i32)?)));
    let (active, _standby, _warm_up) = (tasks()?, tasks()?, tasks()?);
    Some(active)
}
