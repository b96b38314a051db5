//! The calls into librdkafka that rdkafka does not wrap, or wraps with a panic.
//!
//! Every pointer that is read belongs to an event or to metadata that a guard keeps alive meanwhile, and all that is
//! read is copied. An empty list or an absent text is a null pointer. Each call blocks.
#![allow(unsafe_code)]

mod describe_topics;
mod fetcher;
mod groups;
mod new_topics;
mod topics;

use std::ffi::{CStr, CString, OsString, c_char, c_int, c_void};
use std::ptr::null_mut;
use std::time::{Duration, Instant, UNIX_EPOCH};
use std::{io, slice};

use lagline_engine::{BrokerId, Fault, FaultKind, Name};
use rdkafka::bindings::*;
use rdkafka::client::Client;
use rdkafka::consumer::Consumer;
use rdkafka::types::RDKafkaRespErr as Code;

pub use self::describe_topics::{DescribedTopic, Placement, describe_topics, topic_configs};
pub use self::fetcher::Fetcher;
pub use self::groups::{commits, describe_groups, list_groups};
pub use self::new_topics::{add_partitions, create_topic};
pub use self::topics::{Metadata, connect, list_offsets, metadata};
use super::handle::{Context, Handle};
use crate::errors::{self, no_answer};
use crate::security::{Token, excerpt};

/// Calls under way at once, for one question.
const WINDOW: usize = 1_000;
/// librdkafka looks at its deadlines once a second, and its answer then says more than silence.
const GRACE: Duration = Duration::from_millis(1_200);

// rdkafka declares these with an enum for the code, which one from a newer broker would not fit.
unsafe extern "C" {
    fn rd_kafka_event_error(event: *mut rd_kafka_event_t) -> c_int;
    fn rd_kafka_error_code(error: *const rd_kafka_error_t) -> c_int;
    fn rd_kafka_topic_result_error(result: *const rd_kafka_topic_result_t) -> c_int;
    fn rd_kafka_ConfigResource_error(resource: *const rd_kafka_ConfigResource_t) -> c_int;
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

unsafe fn c_text<'a>(text: *const c_char) -> Option<&'a CStr> {
    (!text.is_null()).then(|| unsafe { CStr::from_ptr(text) })
}

unsafe fn text(text: *const c_char) -> Option<Name> {
    unsafe { c_text(text) }.map(|text| text.to_string_lossy().into())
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

/// The results of several calls as one list, or the first error.
fn flatten<T>(batches: Vec<Result<Vec<T>, Fault>>) -> Result<Vec<T>, Fault> {
    Ok(batches.into_iter().collect::<Result<Vec<_>, _>>()?.into_iter().flatten().collect())
}

/// Makes one admin call for each of `asked`, a window at a time, and reads each event that is not an error.
/// Without a broker, librdkafka routes the call.
fn call_each<A, T>(
    handle: &Handle,
    (operation, broker, deadline): (rd_kafka_admin_op_t, Option<BrokerId>, Instant),
    asked: &[A],
    submit: impl Fn(&A, *mut rd_kafka_t, *mut rd_kafka_AdminOptions_t, *mut rd_kafka_queue_t),
    read: impl Fn(*mut rd_kafka_event_t) -> Result<T, Fault>,
) -> Vec<Result<T, Fault>> {
    // librdkafka would ignore such an id, and route the call itself.
    if broker.is_some_and(|id| id < 0) {
        return asked.iter().map(|_| Err(no_answer())).collect();
    }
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
                if let Some(broker) = broker {
                    rd_kafka_AdminOptions_set_broker(options.0, broker, null_mut(), 0);
                }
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

/// C's texts end at a NUL. With one, it names nothing that Kafka has.
fn c_name(name: &str) -> CString {
    CString::new(name.replace('\0', "\u{fffd}")).unwrap_or_default()
}

/// rdkafka's own way takes no extensions.
pub(super) fn set_token(client: &Client<Context>, token: &Token, extensions: &[(String, String)]) -> Result<(), Name> {
    let extensions: Vec<_> = extensions.iter().flat_map(|(key, value)| [c_name(key), c_name(value)]).collect();
    let mut pointers: Vec<_> = extensions.iter().map(|it| it.as_ptr()).collect();
    let expires_ms = token.expires.duration_since(UNIX_EPOCH).unwrap_or_default().as_millis() as i64;
    let mut why = [0; 512];
    let code = unsafe {
        rd_kafka_oauthbearer_set_token(
            client.native_ptr(),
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
/// Standard output is not flushed: all that is written there ends in a newline, and a blocked writer holds its lock.
pub fn exit(status: i32) -> ! {
    unsafe extern "C" {
        safe fn _exit(status: c_int) -> !;
    }
    _exit(status)
}
