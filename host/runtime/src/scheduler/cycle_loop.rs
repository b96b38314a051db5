//! Runs one cycle after another: waits until it is due, collects, analyzes, and hands out the background requests.

use std::sync::Arc;
use std::time::{Duration, Instant};

use lagline_engine::analyze::{Analyzer, CycleTiming};
use lagline_engine::collect::background::{Plan, PlanKind};
use lagline_engine::collect::{Clock, Cluster, Collected, Collector, CycleError};
use lagline_engine::model::KafkaErrorKind;
use lagline_kafka::offsets_topic::{Follower, FollowingClient};
use lagline_store::recording::Entry;

use super::error_text::{describe_cycle_error, describe_denied_groups, errors_of};
use super::hints::Hints;
use super::worker::Worker;
use crate::clock::SystemClock;
use crate::cycle_result::Cycle;
use crate::metrics::EndToEndMeter;
use crate::outside_data::OutsideData;
use crate::threads::{EndlessThread, ThreadCrashed};

/// How long the first cycle waits for lagline to read the offsets topic, so that a normal start logs no failure.
const OFFSETS_TOPIC_WAIT: Duration = Duration::from_secs(10);

pub struct Scheduler<Client = FollowingClient> {
    pub(super) client: Client,
    pub(crate) collector: Collector,
    pub(crate) analyzer: Analyzer,
    pub(super) workers: Workers,
    pub(super) hints: Arc<Hints>,
    pub(super) initial_delay: Duration,
    /// Set when commits are read from the offsets topic.
    pub(super) follower: Option<Follower>,
    /// Set when the end-to-end probe is on.
    pub(super) end_to_end: Option<EndToEndMeter>,
    /// The threads of the follower and of the probe.
    pub(super) threads: Vec<EndlessThread>,
    pub(super) progress: Progress,
}

/// A worker for each [`PlanKind`], in the order of [`PlanKind::ALL`].
pub(super) struct Workers(pub Vec<Worker>);

#[derive(Default)]
pub(super) struct Progress {
    snapshots: u64,
    last_cycle: Option<LastCycle>,
}

struct LastCycle {
    /// On the monotonic clock.
    began: Duration,
    /// The background requests that are due. `None` if the cycle failed.
    plans: Option<Vec<Plan>>,
}

impl<Client: Cluster> Scheduler<Client> {
    /// Call this as soon as the last cycle is published. An error from Kafka is a failed [`Cycle`], not an `Err`.
    /// `gather` is called once the cycle is due.
    pub(crate) async fn next_cycle(
        &mut self,
        gather: impl AsyncFnOnce() -> OutsideData,
    ) -> Result<Cycle, ThreadCrashed> {
        self.until_due().await;
        let began = Instant::now();
        let began_on_clock = SystemClock.now();
        let interval = self.hints.timer.interval();
        for thread in &mut self.threads {
            thread.check()?;
        }
        self.apply_background_results()?;

        self.collector.requested_topics = self.hints.requested_topics();
        let OutsideData { inputs, groups, errors } = gather().await;
        self.collector.external_groups = groups;
        let collection_began = SystemClock.now();
        let (mut cycle, plans) = match self.collector.collect(&self.client, &SystemClock).await {
            Ok(mut collected) => {
                collected.snapshot.inputs = inputs;
                let timing = CycleTiming { began: collection_began, ended: SystemClock.now(), interval };
                let (cycle, plans) = self.analyze(collected, began, timing);
                (cycle, Some(plans))
            }
            Err(error) => {
                self.analyzer.note_failed_cycle();
                (failed_cycle(began, &error), None)
            }
        };
        cycle.errors.extend(errors);
        self.progress.last_cycle = Some(LastCycle { began: began_on_clock, plans });
        Ok(cycle)
    }

    fn apply_background_results(&mut self) -> Result<(), ThreadCrashed> {
        for kind in PlanKind::ALL {
            if let Some(mut results) = self.workers.of(kind).take_results()? {
                if let Some(plan) = results.follow_up.take() {
                    self.workers.offer(plan);
                }
                self.analyzer.apply(results);
            }
        }
        Ok(())
    }

    fn analyze(&mut self, collected: Collected, began: Instant, timing: CycleTiming) -> (Cycle, Vec<Plan>) {
        if collected.denied_groups > 0 {
            tracing::warn!("{}", describe_denied_groups(collected.denied_groups));
        }
        let errors = errors_of(&collected);
        let Collected { mut snapshot, phases, hidden_groups, .. } = collected;
        self.analyzer.lookups_are_running = self.workers.of(PlanKind::Lookups).is_busy();
        let plans = self.analyzer.update(&mut snapshot, timing);
        if let Some(meter) = &self.end_to_end {
            meter.fill(&mut snapshot.brokers);
        }
        self.progress.snapshots += 1;
        let cycle = Cycle {
            hidden_groups,
            phases: Some(phases),
            analysis_time: SystemClock.now() - timing.ended,
            ..Cycle::new(began, Entry::Snapshot(Arc::new(snapshot)), errors)
        };
        (cycle, plans)
    }

    async fn until_due(&mut self) {
        // Cycles fail until the offsets topic has been read, so the first snapshot is due as soon as it has.
        let follower = self.follower.as_ref().filter(|_| self.progress.snapshots == 0);
        let Some(LastCycle { began, plans }) = self.progress.last_cycle.take() else {
            SystemClock.sleep(self.initial_delay).await;
            if let Some(follower) = follower {
                _ = tokio::time::timeout(OFFSETS_TOPIC_WAIT, follower.until_ready()).await;
            }
            return;
        };
        let snapshot_number = plans.as_ref().map(|_| self.progress.snapshots);
        // The plans start only after the snapshot is published, so that they do not compete with the plugins for a core.
        for plan in plans.unwrap_or_default() {
            self.workers.offer(plan);
        }
        self.hints.timer.record_cycle(SystemClock.now() - began);

        let offsets_topic_is_read = async {
            match follower {
                Some(follower) => follower.until_ready().await,
                None => std::future::pending().await,
            }
        };
        tokio::select! {
            () = self.hints.timer.until_next_cycle(began) => {}
            true = self.workers.lookups_bring_cycle_forward(snapshot_number) => {}
            () = offsets_topic_is_read => {}
        }
    }
}

impl Workers {
    fn of(&mut self, kind: PlanKind) -> &mut Worker {
        &mut self.0[kind as usize]
    }

    fn offer(&mut self, plan: Plan) {
        self.of(plan.kind()).offer(plan);
    }

    /// Waits for the timestamp lookups, starts their follow-up on tiered topics, and tells whether the next cycle should
    /// start at once. The first snapshot has no lag in seconds, so the second starts as soon as lookups have ended.
    /// Lookups on tiered topics can end after the second snapshot, and then bring the third forward.
    async fn lookups_bring_cycle_forward(&mut self, snapshot_number: Option<u64>) -> bool {
        if let Some(results) = self.of(PlanKind::Lookups).until_done().await {
            let improve_time_lags = results.improve_time_lags();
            if let Some(plan) = results.follow_up.take() {
                self.offer(plan);
            }
            if improve_time_lags && snapshot_number == Some(1) {
                return true;
            }
        }
        self.of(PlanKind::TieredLookups).until_done().await.is_some() && matches!(snapshot_number, Some(1 | 2))
    }
}

fn failed_cycle(began: Instant, error: &CycleError) -> Cycle {
    let is_unreachable = matches!(error, CycleError::Kafka(error) if error.kind == KafkaErrorKind::Unreachable);
    let entry = Entry::Failure { at_unix_ms: SystemClock.unix_ms(), some_broker_answered: !is_unreachable };
    Cycle::new(began, entry, vec![format!("no snapshot: {}", describe_cycle_error(error))])
}
