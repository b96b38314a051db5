//! Counts lagline's requests to Kafka, and the responses.

use std::sync::{Arc, Mutex, PoisonError};
use std::time::Instant;

use lagline_export::catalogue::Scheme;
use lagline_export::instruments::{Counter, Definition, Instruments};
use lagline_kafka::Traffic;

pub(super) static REQUESTS: Definition =
    Definition::counter("lagline_kafka_requests_total", "Requests sent to Kafka, by API.")
        .otlp("lagline.kafka.requests", "{request}")
        .labels(&["api"]);
pub(super) static THROTTLE_TIME: Definition = Definition::counter(
    "lagline_kafka_throttled_seconds_total",
    "Time for which brokers throttled lagline's requests because of a client quota. Absent with librdkafka.",
)
.otlp("lagline.kafka.throttled", "s");
pub(super) static TIMESTAMP_LOOKUPS: Definition =
    Definition::counter("lagline_probes_total", "Requests sent to Kafka to look up offsets by timestamp.")
        .otlp("lagline.probes", "{request}");
pub(super) static KMINION_REQUESTS: Definition =
    Definition::counter("kminion_kafka_requests_sent_total", "Requests sent to Kafka by the native client.")
        .only_in(Scheme::Kminion);
pub(super) static KMINION_RESPONSES: Definition =
    Definition::counter("kminion_kafka_requests_received_total", "Responses received from Kafka by the native client.")
        .only_in(Scheme::Kminion);
pub(super) static KMINION_SENT_BYTES: Definition =
    Definition::counter("kminion_kafka_sent_bytes", "Bytes sent to Kafka in the native client's requests.")
        .only_in(Scheme::Kminion);
pub(super) static KMINION_RECEIVED_BYTES: Definition =
    Definition::counter("kminion_kafka_received_bytes", "Bytes received from Kafka in responses to the native client.")
        .only_in(Scheme::Kminion);

#[derive(Clone)]
pub struct TrafficMeter {
    requests_by_api: Counter,
    requests: Counter,
    responses: Counter,
    sent_bytes: Counter,
    received_bytes: Counter,
    /// This counter is absent until the first response, because librdkafka reports no responses.
    throttle_time: Counter,
    last_throttled_at: Arc<Mutex<Option<Instant>>>,
}

impl TrafficMeter {
    pub fn new(instruments: &Instruments) -> Self {
        Self {
            requests_by_api: instruments.counter(&REQUESTS),
            requests: counter_from_zero(instruments, &KMINION_REQUESTS),
            responses: counter_from_zero(instruments, &KMINION_RESPONSES),
            sent_bytes: counter_from_zero(instruments, &KMINION_SENT_BYTES),
            received_bytes: counter_from_zero(instruments, &KMINION_RECEIVED_BYTES),
            throttle_time: instruments.counter(&THROTTLE_TIME),
            last_throttled_at: Arc::default(),
        }
    }

    pub fn record(&self, traffic: Traffic) {
        match traffic {
            Traffic::Request { api, bytes } => {
                self.requests_by_api.add(1, &[api]);
                self.requests.add(1, &[]);
                self.sent_bytes.add(bytes as i64, &[]);
            }
            Traffic::Response { bytes, throttle_time } => {
                self.responses.add(1, &[]);
                self.received_bytes.add(bytes as i64, &[]);
                self.throttle_time.add_seconds(throttle_time, &[]);
                if !throttle_time.is_zero() {
                    *self.last_throttled_at.lock().unwrap_or_else(PoisonError::into_inner) = Some(Instant::now());
                }
            }
        }
    }

    /// When a broker last responded with a throttle time.
    pub fn last_throttled_at(&self) -> Option<Instant> {
        *self.last_throttled_at.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

pub fn timestamp_lookups(instruments: &Instruments) -> Counter {
    counter_from_zero(instruments, &TIMESTAMP_LOOKUPS)
}

fn counter_from_zero(instruments: &Instruments, definition: &'static Definition) -> Counter {
    let counter = instruments.counter(definition);
    counter.add(0, &[]);
    counter
}
