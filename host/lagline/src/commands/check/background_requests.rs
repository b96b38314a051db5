//! Tries each kind of request that lagline sends beside the cycle.

use std::collections::BTreeSet;
use std::time::Duration;

use lagline_config::{Monitoring, Settings};
use lagline_engine::analyze::{Analyzer, CycleTiming};
use lagline_engine::collect::background::{
    BackgroundClient, Budget, FirstRecord, PlanKind, RecordRead, Runner, TimestampLookup,
};
use lagline_engine::collect::{Batch, PartitionRef};
use lagline_engine::model::{KafkaError, KafkaErrorKind, Leader, Name, Snapshot};
use lagline_kafka::KafkaBackgroundClient;
use lagline_kafka::offsets_topic::Follower;
use lagline_runtime::SystemClock;
use lagline_runtime::advice::describe;
use lagline_runtime::scheduler::{describe_read_error, describe_record_read_error};

use super::report::Report;

pub async fn check(settings: &Settings, kafka: &lagline_kafka::Settings, snapshot: Snapshot, report: &mut Report) {
    let monitoring = &settings.monitoring;
    let config_keys = monitoring.background.topic_config_keys();
    let client = KafkaBackgroundClient::new(kafka, &config_keys);
    if let Some(trial) = PartitionTrial::choose(&snapshot, monitoring, &client) {
        client.use_brokers(&snapshot.brokers);
        let may_be_tiered = trial.read_topic_configs(report).await;
        trial.look_up_timestamp(snapshot.taken_at_unix_ms, may_be_tiered, report).await;
        trial.read_records(may_be_tiered, report).await;
    }
    read_cluster_facts(settings, &client, snapshot, report).await;
    if monitoring.offsets.follows_topic() {
        let follower = Follower::new(monitoring.cycle_settings(), monitoring.offsets.max_delay);
        match follower.try_reading(kafka, monitoring.kafka.timeout).await {
            Ok(()) => report.ok("reading the offsets topic"),
            Err(error) => report.fail(describe(&error)),
        }
    }
    if settings.end_to_end.is_enabled() {
        report.note("the end-to-end probe is not tried, since it would write");
    }
}

async fn read_cluster_facts(
    settings: &Settings,
    client: &KafkaBackgroundClient,
    mut snapshot: Snapshot,
    report: &Report,
) {
    let monitoring = &settings.monitoring;
    let mut analyzer = Analyzer::new(monitoring.analysis_settings(false, settings.selection().needs_sizes()));
    let timing = CycleTiming { began: Duration::ZERO, ended: Duration::ZERO, interval: Duration::ZERO };
    let mut plans = analyzer.update(&mut snapshot, timing).into_iter();
    let Some(plan) = plans.find(|plan| plan.kind() == PlanKind::ClusterFacts) else { return };
    let results = Runner::new(monitoring.budget()).run(plan, client, &SystemClock).await;
    for error in BTreeSet::from_iter(results.errors.iter().map(describe_read_error)) {
        report.note(error);
    }
    analyzer.apply(results);
    analyzer.update(&mut snapshot, timing);
    if snapshot.cluster.is_some_and(|facts| facts.controller.is_some()) {
        report.ok("reading the controller");
    }
    if snapshot.brokers.iter().any(|broker| broker.retention_ms.is_some()) {
        report.ok("reading broker configs");
    }
    if snapshot.brokers.iter().any(|broker| broker.size_bytes().is_some()) {
        report.ok("reading sizes");
    }
}

/// The one partition on which the requests about partitions are tried.
struct PartitionTrial<'a> {
    monitoring: &'a Monitoring,
    client: &'a KafkaBackgroundClient,
    timeout: Duration,
    topic: &'a Name,
    number: i32,
    leader: Leader,
    start: u64,
    end: u64,
}

impl<'a> PartitionTrial<'a> {
    /// Prefers a partition that is consumed and holds records.
    fn choose(snapshot: &'a Snapshot, monitoring: &'a Monitoring, client: &'a KafkaBackgroundClient) -> Option<Self> {
        let trials = snapshot.partitions.iter().filter_map(|partition| {
            let trial = Self {
                monitoring,
                client,
                timeout: monitoring.budget().request_timeout,
                topic: &snapshot.topics[partition.topic as usize].name,
                number: partition.number,
                leader: partition.leader?,
                start: partition.bounds.start?,
                end: partition.bounds.end?,
            };
            Some((partition.consumed, trial))
        });
        let (_, trial) = trials.max_by_key(|(is_consumed, trial)| (*is_consumed, trial.end > trial.start))?;
        Some(trial)
    }

    /// Tells whether the topic may be tiered.
    async fn read_topic_configs(&self, report: &Report) -> bool {
        if self.monitoring.background.topic_configs_interval().is_none() {
            return true;
        }
        let topics = std::slice::from_ref(self.topic);
        let response = self.client.topic_configs(self.leader.broker, topics, self.timeout).await;
        let is_local = response.iter().flatten().flatten().any(|configs| !configs.may_be_tiered());
        match first_error(response) {
            Ok(()) => report.ok("reading topic configs"),
            Err(error) => report.note(format!("cannot read topic configs: {}", describe(&error))),
        }
        !is_local
    }

    async fn look_up_timestamp(&self, now_unix_ms: u64, may_be_tiered: bool, report: &mut Report) {
        if self.monitoring.budget().lookups == 0 {
            return;
        }
        let Leader { broker, epoch, .. } = self.leader;
        let lookup = async {
            if may_be_tiered {
                self.client.supports_tiering(broker, self.timeout).await?;
            }
            // The current time is looked up, because an earlier one would open a segment in the remote tier.
            let lookups = [TimestampLookup::From(now_unix_ms as i64)];
            let partitions = [PartitionRef { topic: self.topic, number: self.number, leader_epoch: epoch }];
            first_error(self.client.look_up_timestamps(broker, &partitions, &lookups, self.timeout).await)
        };
        match lookup.await {
            Ok(()) => report.ok("timestamp lookups for lag in seconds"),
            Err(error) if error.kind == KafkaErrorKind::Unsupported => report.note(describe(&error)),
            Err(error) => report.fail(format!(
                "timestamp lookups for lag in seconds: {}; --time-lag.probes=0 turns them off",
                describe(&error)
            )),
        }
    }

    /// Lag does not depend on reading, so a failure is only a note.
    async fn read_records(&self, may_be_tiered: bool, report: &mut Report) {
        if !self.monitoring.kafka.read_records || self.end <= self.start {
            return;
        }
        let read = RecordRead::trial(self.topic.clone(), self.number, self.leader, self.end, may_be_tiered);
        let budget = Budget { record_read_time: self.timeout, ..self.monitoring.budget() };
        let (found, error) = self.client.read_records(&[read], budget).await;
        match (&found[..], error) {
            (_, Some(error)) => report.note(describe_record_read_error(&error)),
            ([None | Some(FirstRecord::Unreadable | FirstRecord::Remote { .. })], None) => {
                report.note("no batch header could be read, so transaction markers cannot be told from records");
            }
            _ => report.ok("reading batch headers"),
        }
    }
}

fn first_error<T>(response: Batch<T>) -> Result<(), KafkaError> {
    response?.into_iter().try_for_each(|result| result.map(drop))
}
