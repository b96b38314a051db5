//! The calls into librdkafka that rdkafka does not wrap, or wraps with a panic. This is the host's only `unsafe` code.
//!
//! Every pointer that is read belongs to an event or to metadata that a guard keeps alive meanwhile, and all that is
//! read is copied. An empty list or an absent text is a null pointer. Each call blocks.
#![allow(unsafe_code)]

use std::ffi::{CStr, CString, OsString, c_char, c_int, c_void};
use std::ptr::{null, null_mut};
use std::time::{Duration, Instant, UNIX_EPOCH};
use std::{io, slice};

use lagline_engine::cluster::{
    DescribedMember, Description, GroupKind, Leader, ListedGroup, Listing, PartitionCommit, PartitionLayout,
    TopicCommits, TopicLayout,
};
use lagline_engine::{BrokerId, Fault, FaultKind, Name};
use rdkafka::bindings::rd_kafka_admin_op_t::*;
use rdkafka::bindings::*;
use rdkafka::consumer::Consumer;
use rdkafka::types::RDKafkaRespErr as Code;
use rdkafka::{Offset, TopicPartitionList};

use super::handle::Handle;
use crate::Address;
use crate::errors::{self, no_answer};
use crate::security::{Token, excerpt};

/// Calls under way at once, for one question.
const WINDOW: usize = 256;
/// librdkafka looks at its deadlines once a second, and its answer then says more than silence.
const GRACE: Duration = Duration::from_millis(1_200);

// rdkafka declares these with an enum for the code, which one from a newer broker would not fit.
unsafe extern "C" {
    fn rd_kafka_event_error(event: *mut rd_kafka_event_t) -> c_int;
    fn rd_kafka_error_code(error: *const rd_kafka_error_t) -> c_int;
    fn rd_kafka_metadata(
        handle: *mut rd_kafka_t,
        all_topics: c_int,
        only: *mut rd_kafka_topic_t,
        answer: *mut *const rdkafka::bindings::rd_kafka_metadata,
        timeout_ms: c_int,
    ) -> c_int;
}

struct Guard<T>(*mut T, unsafe extern "C" fn(*mut T));

impl<T> Drop for Guard<T> {
    fn drop(&mut self) {
        if !self.0.is_null() {
            unsafe { self.1(self.0) }
        }
    }
}

unsafe fn items<'a, T>(first: *const T, count: impl TryInto<usize>) -> &'a [T] {
    if first.is_null() { &[] } else { unsafe { slice::from_raw_parts(first, count.try_into().unwrap_or(0)) } }
}

/// For the functions that return an array and write its length.
unsafe fn counted<'a, T>(get: impl FnOnce(*mut usize) -> *mut *const T) -> &'a [*const T] {
    let mut count = 0;
    let first = get(&raw mut count);
    unsafe { items(first, count) }
}

unsafe fn text(text: *const c_char) -> Option<Name> {
    (!text.is_null()).then(|| unsafe { CStr::from_ptr(text) }.to_string_lossy().into())
}

unsafe fn name(name: *const c_char) -> Name {
    unsafe { text(name) }.unwrap_or_default()
}

unsafe fn code_in(field: *const Code) -> c_int {
    unsafe { field.cast::<c_int>().read() }
}

unsafe fn check_error(error: *const rd_kafka_error_t) -> Result<(), Fault> {
    if error.is_null() { Ok(()) } else { unsafe { check(rd_kafka_error_code(error), rd_kafka_error_string(error)) } }
}

/// Codes below -1 are librdkafka's own.
unsafe fn check(code: c_int, message: *const c_char) -> Result<(), Fault> {
    let is = |codes: &[Code]| codes.iter().any(|&it| it as c_int == code);
    let kind = match i16::try_from(code) {
        Ok(code @ -1..) => return errors::check(code),
        _ if is(&[Code::RD_KAFKA_RESP_ERR__TIMED_OUT, Code::RD_KAFKA_RESP_ERR__TIMED_OUT_QUEUE]) => {
            return Err(no_answer());
        }
        _ if is(&[Code::RD_KAFKA_RESP_ERR__TRANSPORT, Code::RD_KAFKA_RESP_ERR__ALL_BROKERS_DOWN]) => {
            FaultKind::Unreachable
        }
        _ if is(&[Code::RD_KAFKA_RESP_ERR__UNKNOWN_PARTITION, Code::RD_KAFKA_RESP_ERR__UNKNOWN_TOPIC]) => {
            FaultKind::Moved
        }
        _ if is(&[Code::RD_KAFKA_RESP_ERR__UNSUPPORTED_FEATURE]) => FaultKind::Unsupported,
        _ => FaultKind::Refused,
    };
    let message = unsafe { text(message) }.unwrap_or_else(|| "failed".into());
    Err(kind.because(format!("librdkafka: {} (code {code})", excerpt(&message))))
}

fn millis_until(deadline: Instant) -> c_int {
    deadline.saturating_duration_since(Instant::now()).as_millis().clamp(1, 3_600_000) as c_int
}

/// Makes one admin call for each of `asked`, a window at a time, and reads each event that is not an error.
fn call_each<A, T>(
    handle: &Handle,
    (operation, deadline): (rd_kafka_admin_op_t, Instant),
    asked: &[A],
    submit: impl Fn(&A, *mut rd_kafka_t, *mut rd_kafka_AdminOptions_t, *mut rd_kafka_queue_t),
    read: impl Fn(*mut rd_kafka_event_t) -> Result<T, Fault>,
) -> Vec<Result<T, Fault>> {
    let client = handle.client().native_ptr();
    let queue = Guard(unsafe { rd_kafka_queue_new(client) }, rd_kafka_queue_destroy);
    let mut answers: Vec<_> = asked.iter().map(|_| Err(no_answer())).collect();
    let (mut waiting, mut under_way) = (asked.iter().enumerate(), 0);
    loop {
        let room = if Instant::now() < deadline { WINDOW - under_way } else { 0 };
        for (index, item) in waiting.by_ref().take(room) {
            let options = Guard(unsafe { rd_kafka_AdminOptions_new(client, operation) }, rd_kafka_AdminOptions_destroy);
            unsafe {
                rd_kafka_AdminOptions_set_request_timeout(options.0, millis_until(deadline), null_mut(), 0);
                rd_kafka_AdminOptions_set_opaque(options.0, index as *mut c_void);
            }
            submit(item, client, options.0, queue.0);
            under_way += 1;
        }
        if under_way == 0 {
            return answers;
        }
        let event =
            Guard(unsafe { rd_kafka_queue_poll(queue.0, millis_until(deadline + GRACE)) }, rd_kafka_event_destroy);
        if event.0.is_null() {
            return answers;
        }
        under_way -= 1;
        if let Some(answer) = answers.get_mut(unsafe { rd_kafka_event_opaque(event.0) } as usize) {
            *answer = unsafe { check(rd_kafka_event_error(event.0), rd_kafka_event_error_string(event.0)) }
                .and_then(|()| read(event.0));
        }
    }
}

pub(super) struct Metadata {
    pub cluster_id: Option<Name>,
    pub brokers: Vec<(BrokerId, Address)>,
    pub topics: Vec<TopicLayout>,
}

pub(super) fn metadata(handle: &Handle, with_topics: bool, deadline: Instant) -> Result<Metadata, Fault> {
    let (client, mut answer) = (handle.client().native_ptr(), null());
    unsafe {
        let code = rd_kafka_metadata(client, with_topics.into(), null_mut(), &raw mut answer, millis_until(deadline));
        check(code, c"no broker could be reached".as_ptr())?;
        let all = answer.as_ref().ok_or_else(no_answer)?;
        let brokers = items(all.brokers, all.broker_cnt).iter().filter_map(|broker| {
            Some((broker.id, Address { host: name(broker.host).to_string(), port: broker.port.try_into().ok()? }))
        });
        let topics = items(all.topics, all.topic_cnt).iter().filter_map(|it| topic(it));
        let (brokers, topics) = (brokers.collect(), topics.collect());
        rd_kafka_metadata_destroy(answer);
        let id = rd_kafka_clusterid(client, 0);
        let cluster_id = text(id);
        rd_kafka_mem_free(client, id.cast());
        Ok(Metadata { cluster_id, brokers, topics })
    }
}

unsafe fn topic(topic: &rd_kafka_metadata_topic) -> Option<TopicLayout> {
    let absent = [Code::RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART, Code::RD_KAFKA_RESP_ERR_TOPIC_AUTHORIZATION_FAILED];
    if absent.iter().any(|&code| code as c_int == unsafe { code_in(&raw const topic.err) }) {
        return None;
    }
    let partitions = unsafe { items(topic.partitions, topic.partition_cnt) }.iter().map(|it| {
        let replicas = unsafe { items(it.replicas, it.replica_cnt) };
        let leader = Leader { broker: it.leader, epoch: -1, preferred: replicas.first() == Some(&it.leader) };
        let (replicas, in_sync) = (replicas.len() as u32, it.isr_cnt as u32);
        PartitionLayout { number: it.id, leader: (it.leader >= 0).then_some(leader), replicas, in_sync }
    });
    let name = unsafe { name(topic.topic) };
    let internal = ["__consumer_offsets", "__transaction_state", "__share_group_state"].contains(&&*name);
    Some(TopicLayout { name, id: 0, internal, partitions: partitions.collect() })
}

pub(super) struct Found {
    pub topic: Name,
    pub number: i32,
    /// An offset and a timestamp, each -1 for none.
    pub answer: Result<(i64, i64), Fault>,
}

/// Each partition comes with a timestamp, or with one of Kafka's negative stand-ins for one.
pub(super) fn list_offsets(
    handle: &Handle,
    batches: &[&[(Name, i32, i64)]],
    read_committed: bool,
    deadline: Instant,
) -> Vec<Result<Vec<Found>, Fault>> {
    let submit = |batch: &&[(Name, i32, i64)], client, options, queue| unsafe {
        let mut list = TopicPartitionList::with_capacity(batch.len());
        for (topic, number, time) in *batch {
            _ = list.add_partition(topic, *number).set_offset(Offset::from_raw(*time));
        }
        if read_committed {
            let level = rd_kafka_IsolationLevel_t::RD_KAFKA_ISOLATION_LEVEL_READ_COMMITTED;
            drop(Guard(rd_kafka_AdminOptions_set_isolation_level(options, level), rd_kafka_error_destroy));
        }
        rd_kafka_ListOffsets(client, list.ptr(), options, queue);
    };
    let read = |event| unsafe {
        let infos = counted(|count| rd_kafka_ListOffsets_result_infos(rd_kafka_event_ListOffsets_result(event), count));
        let found = infos.iter().filter_map(|&info| {
            let it = rd_kafka_ListOffsetsResultInfo_topic_partition(info).as_ref()?;
            // A partition whose request failed is left as it was preset, with no error.
            let was_answered =
                || if it.offset == i64::from(RD_KAFKA_OFFSET_INVALID) { Err(no_answer()) } else { Ok(()) };
            let answer = check(code_in(&raw const it.err), null()).and_then(|()| was_answered());
            let answer = answer.map(|()| (it.offset, rd_kafka_ListOffsetsResultInfo_timestamp(info)));
            Some(Found { topic: name(it.topic), number: it.partition, answer })
        });
        Ok(found.collect())
    };
    call_each(handle, (RD_KAFKA_ADMIN_OP_LISTOFFSETS, deadline), batches, submit, read)
}

/// Of all brokers together.
pub(super) fn list_groups(handle: &Handle, deadline: Instant) -> Result<Listing, Fault> {
    let submit =
        |_: &(), client, options: *mut _, queue| unsafe { rd_kafka_ListConsumerGroups(client, options, queue) };
    let read = |event| unsafe {
        let result = rd_kafka_event_ListConsumerGroups_result(event);
        let groups = counted(|count| rd_kafka_ListConsumerGroups_result_valid(result, count)).iter().map(|&group| {
            let is_consumer = rd_kafka_ConsumerGroupListing_type(group)
                == rd_kafka_consumer_group_type_t::RD_KAFKA_CONSUMER_GROUP_TYPE_CONSUMER;
            ListedGroup {
                name: name(rd_kafka_ConsumerGroupListing_group_id(group)),
                kind: if is_consumer { GroupKind::Consumer } else { GroupKind::Classic },
                state: text(rd_kafka_consumer_group_state_name(rd_kafka_ConsumerGroupListing_state(group))),
            }
        });
        let errors = counted(|count| rd_kafka_ListConsumerGroups_result_errors(result, count));
        Ok(Listing { groups: groups.collect(), partial: errors.iter().find_map(|&error| check_error(error).err()) })
    };
    call_each(handle, (RD_KAFKA_ADMIN_OP_LISTCONSUMERGROUPS, deadline), &[()], submit, read).remove(0)
}

/// Each with its coordinator.
pub(super) fn describe_groups(
    handle: &Handle,
    groups: &[Name],
    deadline: Instant,
) -> Vec<Result<(BrokerId, Description), Fault>> {
    let submit = |group: &Name, client, options: *mut _, queue| unsafe {
        rd_kafka_DescribeConsumerGroups(client, [c_name(group).as_ptr()].as_mut_ptr(), 1, options, queue);
    };
    let read = |event| unsafe {
        let result = rd_kafka_event_DescribeConsumerGroups_result(event);
        let groups = counted(|count| rd_kafka_DescribeConsumerGroups_result_groups(result, count));
        let &group = groups.first().ok_or_else(no_answer)?;
        check_error(rd_kafka_ConsumerGroupDescription_error(group))?;
        let coordinator = rd_kafka_ConsumerGroupDescription_coordinator(group);
        let coordinator = (!coordinator.is_null()).then(|| rd_kafka_Node_id(coordinator)).ok_or_else(no_answer)?;
        let members = (0..rd_kafka_ConsumerGroupDescription_member_count(group))
            .map(|at| member(rd_kafka_ConsumerGroupDescription_member(group, at)));
        let state = name(rd_kafka_consumer_group_state_name(rd_kafka_ConsumerGroupDescription_state(group)));
        Ok((coordinator, Description { state, members: members.collect(), assignments_known: true }))
    };
    call_each(handle, (RD_KAFKA_ADMIN_OP_DESCRIBECONSUMERGROUPS, deadline), groups, submit, read)
}

unsafe fn member(member: *const rd_kafka_MemberDescription_t) -> DescribedMember {
    unsafe {
        let assigned = rd_kafka_MemberDescription_assignment(member);
        let assigned = if assigned.is_null() { null() } else { rd_kafka_MemberAssignment_partitions(assigned) };
        DescribedMember {
            id: name(rd_kafka_MemberDescription_consumer_id(member)),
            instance_id: text(rd_kafka_MemberDescription_group_instance_id(member)),
            client_id: name(rd_kafka_MemberDescription_client_id(member)),
            host: name(rd_kafka_MemberDescription_host(member)),
            assignment: by_topic(assigned, |it| it.partition),
        }
    }
}

pub(super) fn commits(handle: &Handle, groups: &[Name], deadline: Instant) -> Vec<Result<Vec<TopicCommits>, Fault>> {
    let submit = |group: &Name, client, options: *mut _, queue| unsafe {
        let all_topics = rd_kafka_ListConsumerGroupOffsets_new(c_name(group).as_ptr(), null());
        let request = Guard(all_topics, rd_kafka_ListConsumerGroupOffsets_destroy);
        rd_kafka_ListConsumerGroupOffsets(client, [request.0].as_mut_ptr(), 1, options, queue);
    };
    let read = |event| unsafe {
        let result = rd_kafka_event_ListConsumerGroupOffsets_result(event);
        let groups = counted(|count| rd_kafka_ListConsumerGroupOffsets_result_groups(result, count));
        let &group = groups.first().ok_or_else(no_answer)?;
        check_error(rd_kafka_group_result_error(group))?;
        let topics = by_topic(rd_kafka_group_result_partitions(group), |it| PartitionCommit {
            number: it.partition,
            offset: (code_in(&raw const it.err) == 0).then_some(it.offset),
        });
        Ok(topics.into_iter().map(|(topic, partitions)| TopicCommits { topic, partitions }).collect())
    };
    call_each(handle, (RD_KAFKA_ADMIN_OP_LISTCONSUMERGROUPOFFSETS, deadline), groups, submit, read)
}

unsafe fn by_topic<T>(
    list: *const rd_kafka_topic_partition_list_t,
    convert: impl Fn(&rd_kafka_topic_partition_t) -> T,
) -> Vec<(Name, Vec<T>)> {
    let all = unsafe { list.as_ref().map_or(&[][..], |list| items(list.elems, list.cnt)) };
    let topics = all.chunk_by(|a, b| unsafe { name(a.topic) == name(b.topic) });
    topics.map(|topic| (unsafe { name(topic[0].topic) }, topic.iter().map(&convert).collect())).collect()
}

/// C's texts end at a NUL. With one, it names nothing that Kafka has.
fn c_name(name: &str) -> CString {
    CString::new(name.replace('\0', "\u{fffd}")).unwrap_or_default()
}

/// rdkafka's own way takes no extensions.
pub(super) fn set_token(handle: &Handle, token: &Token, extensions: &[(String, String)]) -> Result<(), Name> {
    let extensions: Vec<_> = extensions.iter().flat_map(|(key, value)| [c_name(key), c_name(value)]).collect();
    let mut pointers: Vec<_> = extensions.iter().map(|it| it.as_ptr()).collect();
    let expires_ms = token.expires.duration_since(UNIX_EPOCH).unwrap_or_default().as_millis() as i64;
    let mut why = [0; 512];
    let code = unsafe {
        rd_kafka_oauthbearer_set_token(
            handle.client().native_ptr(),
            c_name(&token.value).as_ptr(),
            expires_ms,
            c"lagline".as_ptr(),
            pointers.as_mut_ptr(),
            pointers.len(),
            why.as_mut_ptr(),
            why.len(),
        )
    };
    if code == Code::RD_KAFKA_RESP_ERR_NO_ERROR { Ok(()) } else { Err(unsafe { name(why.as_ptr()) }) }
}

/// For the C libraries under librdkafka. It refuses once there is a second thread, which could be reading them.
pub fn set_variables(variables: impl Iterator<Item = (&'static str, OsString)>) -> io::Result<()> {
    if std::fs::read_dir("/proc/self/task")?.count() != 1 {
        return Err(io::Error::other("the environment can only be changed before threads start"));
    }
    variables.for_each(|(name, value)| unsafe { std::env::set_var(name, value) });
    Ok(())
}

/// Ends the process without the C libraries' clean-up, which would free OpenSSL under librdkafka's running threads.
pub fn exit(status: i32) -> ! {
    unsafe extern "C" {
        safe fn _exit(status: c_int) -> !;
    }
    _ = io::Write::flush(&mut io::stdout());
    _exit(status)
}
