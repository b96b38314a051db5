//! Submits requests to librdkafka's admin API, and waits for their result events.

use std::ffi::c_int;
use std::ptr::{null_mut, without_provenance_mut};
use std::time::{Duration, Instant};

use lagline_engine::BrokerId;
use lagline_engine::model::KafkaError;
use rdkafka::bindings::*;
use rdkafka::consumer::Consumer;

use super::error_codes::{self, check_code};
use super::memory::Owned;
use crate::errors::timed_out;
use crate::librdkafka::context::ConsumerHandle;

/// The most requests that one [`AdminCall`] has in flight.
const MAX_IN_FLIGHT: usize = 1_000;
/// How long to wait past the deadline. librdkafka checks its timeouts once a second, and its error says more than ours.
const GRACE_PERIOD: Duration = Duration::from_millis(1_200);
/// The longest request timeout that librdkafka accepts.
const MAX_TIMEOUT_MS: u128 = 3_600_000;

/// One or more requests of the same type, with a common deadline.
pub struct AdminCall<'a> {
    pub handle: &'a ConsumerHandle,
    pub operation: rd_kafka_admin_op_t,
    /// Without a broker, librdkafka routes the requests.
    pub broker: Option<BrokerId>,
    pub deadline: Instant,
}

/// The arguments that every admin function takes. All three are live, and not null, while `submit` runs.
pub struct Submission {
    pub client: *mut rd_kafka_t,
    pub options: *mut rd_kafka_AdminOptions_t,
    pub queue: *mut rd_kafka_queue_t,
}

impl AdminCall<'_> {
    /// Sends each request, and returns the results in the same order.
    ///
    /// `submit` must make exactly one admin call. `read` gets the result event of that call, if the event holds no
    /// error. The event, and all that it owns, is live until `read` returns.
    pub fn send_each<Request, Response>(
        &self,
        requests: &[Request],
        submit: impl Fn(&Request, Submission),
        read: impl Fn(*mut rd_kafka_event_t) -> Result<Response, KafkaError>,
    ) -> Vec<Result<Response, KafkaError>> {
        let mut results = Vec::from_iter(requests.iter().map(|_| Err(timed_out())));
        // librdkafka would ignore a negative id, and route the requests itself.
        if self.broker.is_some_and(|broker| broker < 0) {
            return results;
        }
        let client = self.handle.client().native_ptr();
        // SAFETY: `self.handle` keeps the client alive for longer than the new queue, which is ours to destroy.
        // librdkafka counts references to a queue, so it can discard a result that arrives after that.
        let queue = unsafe { Owned::new(rd_kafka_queue_new(client), rd_kafka_queue_destroy) };
        let mut unsent = requests.iter().enumerate();
        let mut in_flight = 0;
        loop {
            if Instant::now() < self.deadline {
                for (index, request) in unsent.by_ref().take(MAX_IN_FLIGHT - in_flight) {
                    let options = self.options(index);
                    submit(request, Submission { client, options: options.as_ptr(), queue: queue.as_ptr() });
                    in_flight += 1;
                }
            }
            if in_flight == 0 {
                return results;
            }
            let timeout_ms = millis_until(self.deadline + GRACE_PERIOD);
            // SAFETY: the queue is live. Polling returns null, or an event that is ours to destroy.
            let event = unsafe { Owned::new(rd_kafka_queue_poll(queue.as_ptr(), timeout_ms), rd_kafka_event_destroy) };
            if event.is_null() {
                return results;
            }
            in_flight -= 1;
            // SAFETY: the event is live and not null, and it owns its error string.
            let (index, status) = unsafe {
                let index = rd_kafka_event_opaque(event.as_ptr()).addr();
                let code = error_codes::rd_kafka_event_error(event.as_ptr());
                (index, check_code(code, rd_kafka_event_error_string(event.as_ptr())))
            };
            if let Some(result) = results.get_mut(index) {
                *result = status.and_then(|()| read(event.as_ptr()));
            }
        }
    }

    /// Like [`Self::send_each`], for a single request.
    pub fn send_one<Response>(
        &self,
        submit: impl Fn(Submission),
        read: impl Fn(*mut rd_kafka_event_t) -> Result<Response, KafkaError>,
    ) -> Result<Response, KafkaError> {
        let mut results = self.send_each(&[()], |(), submission| submit(submission), read);
        results.pop().unwrap_or_else(|| Err(timed_out()))
    }

    /// Like [`Self::send_each`], with one request for each chunk of `items`. Returns the entries of all responses as
    /// one list, or the first request's error.
    pub fn send_in_chunks<Item, Entry>(
        &self,
        items: &[Item],
        chunk_size: usize,
        submit: impl Fn(&[Item], Submission),
        read: impl Fn(*mut rd_kafka_event_t) -> Vec<Entry>,
    ) -> Result<Vec<Entry>, KafkaError> {
        let chunks = Vec::from_iter(items.chunks(chunk_size));
        let results = self.send_each(&chunks, |chunk, submission| submit(chunk, submission), |event| Ok(read(event)));
        let mut entries = Vec::new();
        for result in results {
            entries.extend(result?);
        }
        Ok(entries)
    }

    /// The options of one request. Its result event carries `index` back as the opaque value.
    fn options(&self, index: usize) -> Owned<rd_kafka_AdminOptions_t> {
        let client = self.handle.client().native_ptr();
        // SAFETY: the client is live, and the new options are ours to destroy.
        let options =
            unsafe { Owned::new(rd_kafka_AdminOptions_new(client, self.operation), rd_kafka_AdminOptions_destroy) };
        assert!(!options.is_null(), "{:?} is not an admin operation", self.operation);
        // SAFETY: the options are live and not null. librdkafka never dereferences the opaque value, and it writes no
        // error text to a buffer of size 0.
        unsafe {
            rd_kafka_AdminOptions_set_request_timeout(options.as_ptr(), millis_until(self.deadline), null_mut(), 0);
            rd_kafka_AdminOptions_set_opaque(options.as_ptr(), without_provenance_mut(index));
            if let Some(broker) = self.broker {
                rd_kafka_AdminOptions_set_broker(options.as_ptr(), broker, null_mut(), 0);
            }
        }
        options
    }
}

/// The time left, as a timeout for librdkafka.
pub fn millis_until(deadline: Instant) -> c_int {
    deadline.saturating_duration_since(Instant::now()).as_millis().clamp(1, MAX_TIMEOUT_MS) as c_int
}
