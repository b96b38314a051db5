//! The end-to-end probe's figures: by broker in lagline's names, and by partition in kminion's.

use std::collections::BTreeMap;
use std::time::Duration;

use lagline_engine::BrokerId;
use lagline_engine::end_to_end::{Commits, Figures, Histogram, Messages, Observation, Route, TIMED_OUT, Timeouts};

use super::health::{HealthMetric, Points, metric};
use super::kminion::health_metric as kminion;
use super::{Instrument, Names, OtlpName, Scheme, counter};
use crate::Health;

const BROKER: &[&str] = &["broker"];
const PARTITION: &[&str] = &["partition_id"];
const MESSAGE: &str = "{message}";
const KMINIONS_FIRST_BOUND: Duration = Duration::from_millis(5);

fn sums(health: &Health, key: fn(&Route) -> i32, value: fn(&Messages) -> u64) -> Points<'_> {
    let mut sums = BTreeMap::<_, u64>::new();
    let messages = health.end_to_end.iter().flat_map(|it| &it.messages);
    messages.for_each(|(route, messages)| *sums.entry(key(route)).or_default() += value(messages));
    sums.into_iter().map(|(key, sum)| (vec![key.to_string().into()], sum as f64)).collect()
}

fn by_broker(health: &Health, value: fn(&Messages) -> u64) -> Points<'_> {
    sums(health, |route| route.broker, value)
}

fn by_partition(health: &Health, value: fn(&Messages) -> u64) -> Points<'_> {
    sums(health, |route| route.partition, value)
}

fn by_coordinator(health: &Health, value: fn(&Commits) -> u64) -> Points<'_> {
    let commits = health.end_to_end.iter().flat_map(|it| &it.commits);
    commits.map(|(broker, commits)| (vec![broker.to_string().into()], value(commits) as f64)).collect()
}

fn writes(messages: &Messages) -> u64 {
    messages.writes.count + messages.failed
}

fn failures(commits: &Commits) -> u64 {
    commits.failures_by_reason.values().sum()
}

pub(super) static COUNTERS: &[HealthMetric] = &[
    metric(
        "lagline_end_to_end_writes_total",
        counter("lagline.end_to_end.writes", MESSAGE),
        "The end-to-end probe's writes that have ended, failed ones included.",
        BROKER,
        |it| by_broker(it, writes),
    ),
    metric(
        "lagline_end_to_end_write_failures_total",
        counter("lagline.end_to_end.write_failures", MESSAGE),
        "Writes that were not acknowledged in time.",
        BROKER,
        |it| by_broker(it, |it| it.failed),
    ),
    metric(
        "lagline_end_to_end_received_total",
        counter("lagline.end_to_end.received", MESSAGE),
        "Messages that came back in time.",
        BROKER,
        |it| by_broker(it, |it| it.received),
    ),
    metric(
        "lagline_end_to_end_lost_total",
        counter("lagline.end_to_end.lost", MESSAGE),
        "Messages that were acknowledged and did not.",
        BROKER,
        |it| by_broker(it, |it| it.lost),
    ),
    metric(
        "lagline_end_to_end_commit_failures_total",
        counter("lagline.end_to_end.commit_failures", "{commit}"),
        "The probe's commits that failed or came late, by coordinator.",
        BROKER,
        |it| by_coordinator(it, failures),
    ),
    kminion(
        "kminion_end_to_end_messages_produced_in_flight",
        "The probe's writes that are not answered yet.",
        PARTITION,
        |it| by_partition(it, |it| it.in_flight),
    ),
    kminion("kminion_end_to_end_messages_produced_total", "Writes ended, failed ones included.", PARTITION, |it| {
        by_partition(it, writes)
    }),
    kminion("kminion_end_to_end_messages_produced_failed_total", "Writes that failed.", PARTITION, |it| {
        by_partition(it, |it| it.failed)
    }),
    kminion("kminion_end_to_end_messages_received_total", "Messages that came back in time.", PARTITION, |it| {
        by_partition(it, |it| it.received)
    }),
    kminion(
        "kminion_end_to_end_messages_lost_total",
        "Messages that were acknowledged and did not.",
        PARTITION,
        |it| by_partition(it, |it| it.lost),
    ),
    kminion(
        "kminion_end_to_end_offset_commits_total",
        "Commits ended, failed ones included.",
        &["coordinator_id"],
        |it| by_coordinator(it, |it| it.times.count + failures(it)),
    ),
    kminion(
        "kminion_end_to_end_offset_commits_failed_total",
        "Commits that failed.",
        &["coordinator_id", "reason"],
        |it| {
            let commits = it.end_to_end.iter().flat_map(|it| &it.commits);
            let failures = commits.flat_map(|(broker, it)| it.failures_by_reason.iter().map(move |it| (broker, it)));
            let points = failures.map(|(broker, (reason, &count))| {
                let reason = if &**reason == TIMED_OUT { "OFFSET_COMMIT_SLA_EXCEEDED" } else { reason };
                (vec![broker.to_string().into(), reason.into()], count as f64)
            });
            points.collect()
        },
    ),
];

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Step {
    Write,
    RoundTrip,
    Commit,
}

impl Step {
    pub fn timed(observation: &Observation) -> Option<(Self, BrokerId, Duration)> {
        match *observation {
            Observation::Written(route, time) => Some((Self::Write, route.broker, time)),
            Observation::Received(route, time) => Some((Self::RoundTrip, route.broker, time?)),
            Observation::Committed(broker, time) => Some((Self::Commit, broker, time)),
            _ => None,
        }
    }
}

pub(crate) struct HistogramMetric {
    pub names: Names,
    /// `None` for one that every scheme has.
    pub scheme: Option<Scheme>,
    pub label: &'static str,
    pub step: Step,
}

impl HistogramMetric {
    /// By the value of its label.
    pub fn points(&self, figures: &Figures) -> BTreeMap<i32, Histogram> {
        if self.step == Step::Commit {
            return figures.commits.iter().map(|(&broker, it)| (broker, it.times.clone())).collect();
        }
        let mut sums = BTreeMap::<_, Histogram>::new();
        for (route, messages) in &figures.messages {
            let part = if self.step == Step::Write { &messages.writes } else { &messages.round_trips };
            let key = if self.label == PARTITION[0] { route.partition } else { route.broker };
            sums.entry(key).and_modify(|sum| sum.add(part)).or_insert_with(|| part.clone());
        }
        sums
    }

    /// Each bound in seconds, and how many were at most that.
    pub fn buckets(&self, histogram: &Histogram) -> impl Iterator<Item = (f64, u64)> {
        let least = if self.scheme == Some(Scheme::Kminion) { KMINIONS_FIRST_BOUND } else { Duration::ZERO };
        let buckets = histogram.buckets.iter().zip(Histogram::bounds(Duration::MAX));
        buckets.filter(move |&(_, bound)| bound >= least).map(|(&count, bound)| (seconds(bound), count))
    }

    pub fn bounds(&self, timeouts: Timeouts) -> impl Iterator<Item = f64> {
        Histogram::bounds(if self.step == Step::RoundTrip { timeouts.round_trip } else { timeouts.answer }).map(seconds)
    }
}

/// In one division, so that it prints as the short decimal that it is.
fn seconds(bound: Duration) -> f64 {
    bound.as_micros() as f64 / 1e6
}

const fn own(prometheus: &'static str, name: &'static str, help: &'static str, step: Step) -> HistogramMetric {
    let otlp = Some(OtlpName { name, unit: "s", instrument: Instrument::Histogram });
    HistogramMetric { names: Names { prometheus, otlp, help }, scheme: None, label: BROKER[0], step }
}

const fn kminions(prometheus: &'static str, label: &'static str, help: &'static str, step: Step) -> HistogramMetric {
    HistogramMetric { names: Names { prometheus, otlp: None, help }, scheme: Some(Scheme::Kminion), label, step }
}

const WRITE: &str = "Histogram of the time until a write is acknowledged.";
const ROUND_TRIP: &str = "Histogram of the time from a write until the message is back.";
const COMMIT: &str = "Histogram of the time that a commit takes, by coordinator.";

pub(super) static HISTOGRAMS: &[HistogramMetric] = &[
    own("lagline_end_to_end_write_seconds", "lagline.end_to_end.write", WRITE, Step::Write),
    own("lagline_end_to_end_round_trip_seconds", "lagline.end_to_end.round_trip", ROUND_TRIP, Step::RoundTrip),
    own("lagline_end_to_end_commit_seconds", "lagline.end_to_end.commit", COMMIT, Step::Commit),
    kminions("kminion_end_to_end_produce_latency_seconds", PARTITION[0], WRITE, Step::Write),
    kminions("kminion_end_to_end_roundtrip_latency_seconds", PARTITION[0], ROUND_TRIP, Step::RoundTrip),
    kminions("kminion_end_to_end_offset_commit_latency_seconds", "coordinator_id", COMMIT, Step::Commit),
];
