//! Turns the end-to-end probe's observations into metrics: by broker in lagline's names, by partition in kminion's.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use lagline_engine::model::end_to_end::{BrokerTotals, Observation, Route, TIMED_OUT, Timeouts};
use lagline_engine::model::{Broker, BrokerId};
use lagline_export::catalogue::Scheme;
use lagline_export::instruments::{Counter, Definition, Histogram, Instruments};

const BROKER: &[&str] = &["broker"];
const PARTITION: &[&str] = &["partition_id"];
const COORDINATOR: &[&str] = &["coordinator_id"];
/// The upper bound of a histogram's first bucket. Each further bound is twice the one before.
const FIRST_BOUND: Duration = Duration::from_micros(1_250);
const KMINION_FIRST_BOUND: Duration = Duration::from_millis(5);

const WRITES_HELP: &str = "Writes of the end-to-end probe that have ended, including failed ones.";
const WRITE_FAILURES_HELP: &str = "Writes of the end-to-end probe that failed or were not acknowledged in time.";
const RECEIVED_HELP: &str = "Messages of the end-to-end probe that were read back in time.";
const LOST_HELP: &str = "Messages of the end-to-end probe that were acknowledged, but not read back in time.";
const WRITE_TIME_HELP: &str = "Histogram of the time until a write of the end-to-end probe is acknowledged.";
const ROUND_TRIP_TIME_HELP: &str =
    "Histogram of the time from a write of the end-to-end probe until the message is read back.";
const COMMIT_TIME_HELP: &str =
    "Histogram of the time that an offset commit of the end-to-end probe takes, by coordinator.";

pub(super) static WRITES: Definition = Definition::counter("lagline_end_to_end_writes_total", WRITES_HELP)
    .otlp("lagline.end_to_end.writes", "{message}")
    .labels(BROKER);
pub(super) static WRITE_FAILURES: Definition =
    Definition::counter("lagline_end_to_end_write_failures_total", WRITE_FAILURES_HELP)
        .otlp("lagline.end_to_end.write_failures", "{message}")
        .labels(BROKER);
pub(super) static RECEIVED: Definition = Definition::counter("lagline_end_to_end_received_total", RECEIVED_HELP)
    .otlp("lagline.end_to_end.received", "{message}")
    .labels(BROKER);
pub(super) static LOST: Definition = Definition::counter("lagline_end_to_end_lost_total", LOST_HELP)
    .otlp("lagline.end_to_end.lost", "{message}")
    .labels(BROKER);
pub(super) static COMMIT_FAILURES: Definition = Definition::counter(
    "lagline_end_to_end_commit_failures_total",
    "Offset commits of the end-to-end probe that failed or timed out, by coordinator.",
)
.otlp("lagline.end_to_end.commit_failures", "{commit}")
.labels(BROKER);
pub(super) static WRITE_TIME: Definition = Definition::histogram("lagline_end_to_end_write_seconds", WRITE_TIME_HELP)
    .otlp("lagline.end_to_end.write", "s")
    .labels(BROKER);
pub(super) static ROUND_TRIP_TIME: Definition =
    Definition::histogram("lagline_end_to_end_round_trip_seconds", ROUND_TRIP_TIME_HELP)
        .otlp("lagline.end_to_end.round_trip", "s")
        .labels(BROKER);
pub(super) static COMMIT_TIME: Definition =
    Definition::histogram("lagline_end_to_end_commit_seconds", COMMIT_TIME_HELP)
        .otlp("lagline.end_to_end.commit", "s")
        .labels(BROKER);

pub(super) static KMINION_IN_FLIGHT: Definition = Definition::gauge(
    "kminion_end_to_end_messages_produced_in_flight",
    "Writes of the end-to-end probe that are waiting for a response.",
)
.labels(PARTITION)
.only_in(Scheme::Kminion);
pub(super) static KMINION_WRITES: Definition =
    Definition::counter("kminion_end_to_end_messages_produced_total", WRITES_HELP)
        .labels(PARTITION)
        .only_in(Scheme::Kminion);
pub(super) static KMINION_WRITE_FAILURES: Definition =
    Definition::counter("kminion_end_to_end_messages_produced_failed_total", WRITE_FAILURES_HELP)
        .labels(PARTITION)
        .only_in(Scheme::Kminion);
pub(super) static KMINION_RECEIVED: Definition =
    Definition::counter("kminion_end_to_end_messages_received_total", RECEIVED_HELP)
        .labels(PARTITION)
        .only_in(Scheme::Kminion);
pub(super) static KMINION_LOST: Definition =
    Definition::counter("kminion_end_to_end_messages_lost_total", LOST_HELP).labels(PARTITION).only_in(Scheme::Kminion);
pub(super) static KMINION_COMMITS: Definition = Definition::counter(
    "kminion_end_to_end_offset_commits_total",
    "Offset commits of the end-to-end probe that have ended, including failed ones.",
)
.labels(COORDINATOR)
.only_in(Scheme::Kminion);
pub(super) static KMINION_COMMIT_FAILURES: Definition = Definition::counter(
    "kminion_end_to_end_offset_commits_failed_total",
    "Offset commits of the end-to-end probe that failed or timed out, by reason.",
)
.labels(&["coordinator_id", "reason"])
.only_in(Scheme::Kminion);
pub(super) static KMINION_WRITE_TIME: Definition =
    Definition::histogram("kminion_end_to_end_produce_latency_seconds", WRITE_TIME_HELP)
        .labels(PARTITION)
        .only_in(Scheme::Kminion);
pub(super) static KMINION_ROUND_TRIP_TIME: Definition =
    Definition::histogram("kminion_end_to_end_roundtrip_latency_seconds", ROUND_TRIP_TIME_HELP)
        .labels(PARTITION)
        .only_in(Scheme::Kminion);
pub(super) static KMINION_COMMIT_TIME: Definition =
    Definition::histogram("kminion_end_to_end_offset_commit_latency_seconds", COMMIT_TIME_HELP)
        .labels(COORDINATOR)
        .only_in(Scheme::Kminion);

#[derive(Clone)]
pub struct EndToEndMeter(Arc<Shared>);

struct Shared {
    by_broker: MessageInstruments,
    by_partition: MessageInstruments,
    kminion_in_flight: Counter,
    commits: CommitInstruments,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// The routes whose series have been started at 0.
    known_routes: BTreeSet<Route>,
    totals: BrokerTotals,
}

/// The instruments for the probe's messages in one naming scheme. They all have the same single label.
struct MessageInstruments {
    writes: Counter,
    write_failures: Counter,
    received: Counter,
    lost: Counter,
    write_time: Histogram,
    round_trip_time: Histogram,
}

struct CommitInstruments {
    failures: Counter,
    time: Histogram,
    kminion_commits: Counter,
    kminion_failures: Counter,
    kminion_time: Histogram,
}

impl EndToEndMeter {
    pub fn new(instruments: &Instruments, timeouts: Timeouts) -> Self {
        let histogram = |definition, timeout| instruments.histogram(definition, bucket_bounds(FIRST_BOUND, timeout));
        let kminion_histogram =
            |definition, timeout| instruments.histogram(definition, bucket_bounds(KMINION_FIRST_BOUND, timeout));
        Self(Arc::new(Shared {
            by_broker: MessageInstruments {
                writes: instruments.counter(&WRITES),
                write_failures: instruments.counter(&WRITE_FAILURES),
                received: instruments.counter(&RECEIVED),
                lost: instruments.counter(&LOST),
                write_time: histogram(&WRITE_TIME, timeouts.response),
                round_trip_time: histogram(&ROUND_TRIP_TIME, timeouts.round_trip),
            },
            by_partition: MessageInstruments {
                writes: instruments.counter(&KMINION_WRITES),
                write_failures: instruments.counter(&KMINION_WRITE_FAILURES),
                received: instruments.counter(&KMINION_RECEIVED),
                lost: instruments.counter(&KMINION_LOST),
                write_time: kminion_histogram(&KMINION_WRITE_TIME, timeouts.response),
                round_trip_time: kminion_histogram(&KMINION_ROUND_TRIP_TIME, timeouts.round_trip),
            },
            kminion_in_flight: instruments.counter(&KMINION_IN_FLIGHT),
            commits: CommitInstruments {
                failures: instruments.counter(&COMMIT_FAILURES),
                time: histogram(&COMMIT_TIME, timeouts.response),
                kminion_commits: instruments.counter(&KMINION_COMMITS),
                kminion_failures: instruments.counter(&KMINION_COMMIT_FAILURES),
                kminion_time: kminion_histogram(&KMINION_COMMIT_TIME, timeouts.response),
            },
            state: Mutex::default(),
        }))
    }

    pub fn record(&self, observation: Observation) {
        self.state().totals.add(&observation);
        match observation {
            Observation::Sent(route) => self.record_message(route, 1, &observation),
            Observation::Written(route, _) | Observation::WriteFailed(route) | Observation::Withdrawn(route) => {
                self.record_message(route, -1, &observation);
            }
            Observation::Received(route, _) | Observation::Lost(route) => self.record_message(route, 0, &observation),
            Observation::Committed(coordinator, time) => self.0.commits.record_success(coordinator, time),
            Observation::CommitFailed(coordinator, reason) => self.0.commits.record_failure(coordinator, &reason),
        }
    }

    /// Adds each broker's round trips to its row in a snapshot.
    pub fn fill(&self, brokers: &mut [Broker]) {
        self.state().totals.fill(brokers);
    }

    fn record_message(&self, route: Route, in_flight_change: i64, observation: &Observation) {
        let broker = route.broker.to_string();
        let partition = route.partition.to_string();
        if self.state().known_routes.insert(route) {
            self.0.by_broker.start_at_zero(&[&broker]);
            self.0.by_partition.start_at_zero(&[&partition]);
        }
        self.0.by_broker.record(observation, &[&broker]);
        self.0.by_partition.record(observation, &[&partition]);
        self.0.kminion_in_flight.add(in_flight_change, &[&partition]);
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.0.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl MessageInstruments {
    fn start_at_zero(&self, label_values: &[&str]) {
        for counter in [&self.writes, &self.write_failures, &self.received, &self.lost] {
            counter.add(0, label_values);
        }
        self.write_time.declare(label_values);
        self.round_trip_time.declare(label_values);
    }

    fn record(&self, observation: &Observation, label_values: &[&str]) {
        match *observation {
            Observation::Written(_, time) => {
                self.writes.add(1, label_values);
                self.write_time.record(time, label_values);
            }
            Observation::WriteFailed(_) => {
                self.writes.add(1, label_values);
                self.write_failures.add(1, label_values);
            }
            Observation::Received(_, time) => {
                self.received.add(1, label_values);
                if let Some(time) = time {
                    self.round_trip_time.record(time, label_values);
                }
            }
            Observation::Lost(_) => self.lost.add(1, label_values),
            Observation::Sent(_) | Observation::Withdrawn(_) => {}
            Observation::Committed(..) | Observation::CommitFailed(..) => {}
        }
    }
}

impl CommitInstruments {
    fn record_success(&self, coordinator: BrokerId, time: Duration) {
        let coordinator = coordinator.to_string();
        self.kminion_commits.add(1, &[&coordinator]);
        self.failures.add(0, &[&coordinator]);
        self.time.record(time, &[&coordinator]);
        self.kminion_time.record(time, &[&coordinator]);
    }

    fn record_failure(&self, coordinator: BrokerId, reason: &str) {
        let coordinator = coordinator.to_string();
        let kminion_reason = if reason == TIMED_OUT { "OFFSET_COMMIT_SLA_EXCEEDED" } else { reason };
        self.kminion_commits.add(1, &[&coordinator]);
        self.failures.add(1, &[&coordinator]);
        self.kminion_failures.add(1, &[&coordinator, kminion_reason]);
        self.time.declare(&[&coordinator]);
        self.kminion_time.declare(&[&coordinator]);
    }
}

/// The bounds in seconds double from `first`, up to the first bound that reaches `timeout`.
fn bucket_bounds(first: Duration, timeout: Duration) -> Vec<f64> {
    let mut bounds = Vec::new();
    let mut bound = first;
    loop {
        // A single division gives the float that prints as the bound's short decimal.
        bounds.push(bound.as_micros() as f64 / 1e6);
        if bound >= timeout {
            return bounds;
        }
        bound = bound.saturating_mul(2);
    }
}

#[cfg(test)]
mod tests {
    use std::time::Instant;

    use lagline_export::Published;
    use lagline_export::catalogue::Selection;
    use lagline_export::prometheus::{Encoding, ScrapedCluster, scrape};

    use super::*;

    #[test]
    fn bounds_double_until_they_reach_the_timeout() {
        assert_eq!(bucket_bounds(FIRST_BOUND, Duration::from_millis(10)), [0.00125, 0.0025, 0.005, 0.01]);
        assert_eq!(bucket_bounds(KMINION_FIRST_BOUND, Duration::from_millis(11)), [0.005, 0.01, 0.02]);
    }

    #[tokio::test]
    async fn observations_count_by_broker_and_by_partition() {
        let instruments = Instruments::new();
        let time = Duration::from_millis(2);
        let meter = EndToEndMeter::new(&instruments, Timeouts { response: time * 5, round_trip: time * 5 });
        let first = Route { broker: 1, partition: 0 };
        let second = Route { broker: 1, partition: 7 };
        for observation in [
            Observation::Sent(first),
            Observation::Written(first, time),
            Observation::Received(first, Some(time)),
            Observation::Sent(second),
            Observation::WriteFailed(second),
            Observation::Sent(second),
            Observation::Committed(2, time),
            Observation::CommitFailed(2, TIMED_OUT.into()),
        ] {
            meter.record(observation);
        }

        let cluster = ScrapedCluster {
            published: Arc::new(Published::empty(Duration::ZERO)),
            instruments,
            selection: Arc::new(Selection { schemes: vec![Scheme::Kminion], ..Selection::default() }),
            now: Instant::now(),
        };
        let text = String::from_utf8(scrape(vec![cluster], Encoding::Plain).await.unwrap().concat()).unwrap();
        for expected in [
            r#"lagline_end_to_end_writes_total{broker="1"} 2"#,
            r#"lagline_end_to_end_write_failures_total{broker="1"} 1"#,
            r#"lagline_end_to_end_lost_total{broker="1"} 0"#,
            r#"lagline_end_to_end_round_trip_seconds_bucket{broker="1",le="0.0025"} 1"#,
            r#"lagline_end_to_end_commit_failures_total{broker="2"} 1"#,
            r#"kminion_end_to_end_messages_produced_in_flight{partition_id="0"} 0"#,
            r#"kminion_end_to_end_messages_produced_in_flight{partition_id="7"} 1"#,
            r#"kminion_end_to_end_produce_latency_seconds_count{partition_id="7"} 0"#,
            r#"kminion_end_to_end_offset_commits_total{coordinator_id="2"} 2"#,
            r#"kminion_end_to_end_offset_commits_failed_total{coordinator_id="2",reason="OFFSET_COMMIT_SLA_EXCEEDED"} 1"#,
        ] {
            assert!(text.lines().any(|line| line == expected), "{expected} is missing from:\n{text}");
        }
    }
}
