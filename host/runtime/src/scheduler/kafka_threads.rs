//! Builds a scheduler for a real cluster, and starts the threads that talk to Kafka beside its cycle.
//!
//! Each thread has connections of its own, so a slow request there never holds up a cycle's request.

use std::io;
use std::sync::Arc;

use lagline_config::Monitoring;
use lagline_engine::analyze::Analyzer;
use lagline_engine::collect::Collector;
use lagline_engine::collect::background::{PlanKind, Runner};
use lagline_engine::model::{KafkaError, KafkaErrorKind, Resource};
use lagline_export::instruments::{Counter, Instruments};
use lagline_files::WarningLog;
use lagline_kafka::offsets_topic::{Follower, FollowingClient};
use lagline_kafka::{Client, KafkaBackgroundClient, end_to_end};

use super::cycle_loop::{Progress, Scheduler, Workers};
use super::error_text::{describe_read_error, describe_record_read_error, log_client_warnings};
use super::hints::Hints;
use super::worker::Worker;
use crate::clock::SystemClock;
use crate::metrics::{self, EndToEndMeter, OffsetsTopicMeter};
use crate::threads::{EndlessThread, spawn_thread};

pub struct SchedulerSettings {
    pub client: lagline_kafka::Settings,
    /// Whether an output shows each partition's newest timestamp. Keeping that current takes extra requests.
    pub needs_newest_timestamps: bool,
    /// Whether an output shows the sizes of topics and log directories.
    pub needs_sizes: bool,
    pub end_to_end_probe: Option<end_to_end::Plan>,
    pub hints: Arc<Hints>,
    pub meters: Meters,
}

/// What the scheduler's threads count with. A replay creates them too, so that its series are the same.
pub struct Meters {
    instruments: Instruments,
    lookup_requests: Counter,
    offsets_topic: OffsetsTopicMeter,
}

impl Meters {
    pub fn new(instruments: &Instruments) -> Self {
        Self {
            instruments: instruments.clone(),
            lookup_requests: metrics::timestamp_lookups(instruments),
            offsets_topic: OffsetsTopicMeter::new(instruments),
        }
    }
}

impl SchedulerSettings {
    /// For a command that runs cycles but serves nothing.
    pub fn without_outputs(monitoring: &Monitoring) -> anyhow::Result<Self> {
        Ok(Self {
            client: monitoring.client_settings(false)?,
            needs_newest_timestamps: false,
            needs_sizes: false,
            end_to_end_probe: None,
            hints: Arc::new(Hints::new(monitoring.cadence()?, false)),
            meters: Meters::new(&Instruments::new()),
        })
    }
}

/// Fails only if a thread cannot be started.
pub fn start(monitoring: &Monitoring, settings: SchedulerSettings) -> io::Result<Scheduler> {
    let SchedulerSettings { mut client, needs_newest_timestamps, needs_sizes, end_to_end_probe, hints, meters } =
        settings;
    let Meters { instruments, lookup_requests, offsets_topic } = meters;
    log_client_warnings(&mut client);
    let observed = hints.clone();
    metrics::observe_scrape_period(&instruments, move || observed.timer.scrape_period());

    let mut threads = Vec::new();
    let mut follower = None;
    if monitoring.offsets.follows_topic() {
        let new = follower.insert(Follower::new(monitoring.cycle_settings(), monitoring.offsets.max_delay));
        threads.push(follow_offsets_topic(new.clone(), client.clone(), offsets_topic)?);
    }
    let mut end_to_end = None;
    if let Some(plan) = end_to_end_probe {
        let meter = end_to_end.insert(EndToEndMeter::new(&instruments, plan.timeouts));
        threads.push(probe_end_to_end(plan, client.clone(), meter.clone())?);
    }
    let mut workers = Vec::new();
    for kind in PlanKind::ALL {
        workers.push(start_worker(kind, monitoring, client.clone(), lookup_requests.clone())?);
    }
    Ok(Scheduler {
        client: FollowingClient::new(Client::new(client), follower.clone()),
        collector: Collector::new(monitoring.cycle_settings()),
        analyzer: Analyzer::new(monitoring.analysis_settings(needs_newest_timestamps, needs_sizes)),
        workers: Workers(workers),
        hints,
        initial_delay: monitoring.collect.initial_delay,
        follower,
        end_to_end,
        threads,
        progress: Progress::default(),
    })
}

fn start_worker(
    kind: PlanKind,
    monitoring: &Monitoring,
    settings: lagline_kafka::Settings,
    lookup_requests: Counter,
) -> io::Result<Worker> {
    let (worker, inbox) = Worker::new(kind);
    let mut runner = Runner::new(monitoring.budget());
    let config_keys = monitoring.background.topic_config_keys();
    let ignores_denied_topics = monitoring.background.only_for_lag && kind == PlanKind::Lookups;
    spawn_thread(kind.as_str(), async move || {
        // The client is made here, because it cannot leave the thread that made it.
        let client = KafkaBackgroundClient::new(&settings, &config_keys);
        let mut warnings = WarningLog::default();
        let run = async |plan| {
            let results = runner.run(plan, &client, &SystemClock).await;
            lookup_requests.add(results.lookup_requests as i64, &[]);
            let is_shown =
                |error: &KafkaError| !(ignores_denied_topics && error.kind == KafkaErrorKind::Denied(Resource::Topic));
            for error in results.errors.iter().filter(|error| is_shown(&error.error)) {
                warnings.warn_once(describe_read_error(error));
            }
            if let Some(error) = results.record_read_error.as_ref().filter(|error| is_shown(error)) {
                warnings.warn_once(describe_record_read_error(error));
            }
            results
        };
        inbox.serve(run).await;
    })?;
    Ok(worker)
}

fn follow_offsets_topic(
    follower: Follower,
    settings: lagline_kafka::Settings,
    meter: OffsetsTopicMeter,
) -> io::Result<EndlessThread> {
    meter.update(Default::default());
    EndlessThread::spawn("offsets topic", async move || {
        follower.run(&settings, move |progress| meter.update(progress)).await
    })
}

fn probe_end_to_end(
    plan: end_to_end::Plan,
    settings: lagline_kafka::Settings,
    meter: EndToEndMeter,
) -> io::Result<EndlessThread> {
    EndlessThread::spawn("end to end", async move || {
        end_to_end::run(&settings, plan, move |observation| meter.record(observation)).await
    })
}
