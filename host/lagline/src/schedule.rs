//! Runs one cycle after another against Kafka: collect, work out trends, and add what is known beside.

use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::ensure;
use futures_util::future::OptionFuture;
use lagline_engine::FaultKind;
use lagline_engine::cycle::{Clock, Collected, Collector, CycleError, PhaseTimes};
use lagline_engine::extras::{Errands, Findings, TieredLookups};
use lagline_engine::survey::{Results, Survey, Surveyor};
use lagline_engine::trends::{Timing, Tracker};
use lagline_export::Board;
use lagline_kafka::Client;
use lagline_kafka::offsets_topic::{Follower, FollowingClient};
use lagline_store::recording::Entry;
use tokio::sync::oneshot::error::TryRecvError;

use crate::background::{self, Endless, ErrandLane};
use crate::cli::Watch;
use crate::clock::SystemClock;
use crate::lane::Lane;
use crate::pace::Pace;

/// So long the first cycle waits for the offsets topic, so that a start that goes well logs no failure.
const USUAL_CATCH_UP: Duration = Duration::from_secs(10);

/// What the outputs show, and so has to be read.
#[derive(Clone, Copy)]
pub struct Needs {
    pub newest_stamps: bool,
    pub sizes: bool,
}

/// One cycle, before the plugins.
pub struct Cycle {
    pub began: Instant,
    pub entry: Entry,
    /// `None` for one that failed or is replayed.
    pub phases: Option<PhaseTimes>,
    pub trends: Duration,
    pub troubles: Vec<String>,
}

pub struct Schedule {
    client: FollowingClient,
    follower: Option<(Follower, Endless)>,
    collector: Collector,
    tracker: Tracker,
    errands: ErrandLane,
    tiered_lookups: Lane<TieredLookups, Findings>,
    surveyor: Surveyor,
    surveys: Lane<Survey, Results>,
    pace: Arc<Pace>,
    board: Arc<Board>,
    initial_delay: Duration,
    /// When the last cycle began, and what it wants done.
    last: Option<(Duration, Option<Errands>)>,
    snapshots: u64,
}

impl Schedule {
    pub fn start(
        watch: &Watch,
        kafka: lagline_kafka::Settings,
        needs: Needs,
        pace: Arc<Pace>,
        board: Arc<Board>,
    ) -> std::io::Result<Self> {
        let follower =
            watch.offsets.follows_topic().then(|| Follower::new(watch.cycle_settings(), watch.offsets.max_delay));
        let follow =
            |it: Follower| background::follow(it.clone(), kafka.clone(), board.clone()).map(|thread| (it, thread));
        Ok(Self {
            client: FollowingClient::new(Client::new(kafka.clone()), follower.clone()),
            follower: follower.map(follow).transpose()?,
            collector: Collector::new(watch.cycle_settings()),
            tracker: Tracker::new(watch.trend_settings(needs.newest_stamps)),
            errands: background::errands(watch, kafka.clone(), board.clone())?,
            tiered_lookups: background::tiered_lookups(watch, kafka.clone(), board.clone())?,
            surveyor: Surveyor::new(watch.facts.intervals(needs.sizes)),
            surveys: background::surveys(watch, kafka)?,
            pace,
            board,
            initial_delay: watch.collect.initial_delay,
            last: None,
            snapshots: 0,
        })
    }

    /// Call it as soon as the last cycle is published. It fails only if a thread that it needs has crashed.
    pub async fn next(&mut self) -> anyhow::Result<Cycle> {
        self.until_due().await;
        let (began, began_by_clock, interval) = (Instant::now(), SystemClock.now(), self.pace.interval());
        let follows = self.follower.as_mut().is_none_or(|(_, thread)| thread.try_recv() == Err(TryRecvError::Empty));
        ensure!(follows, "the offsets topic's thread crashed");
        if let Some(mut findings) = self.errands.take()? {
            findings.left_to_do.take().into_iter().for_each(|lookups| self.tiered_lookups.offer(lookups));
            self.tracker.learn(findings);
        }
        self.tiered_lookups.take()?.into_iter().for_each(|findings| self.tracker.learn(findings));
        self.surveys.take()?.into_iter().for_each(|results| self.surveyor.learn(results));
        self.collector.also_read = self.board.wished_topics();
        let collected = match self.collector.collect(&self.client, &SystemClock).await {
            Ok(collected) => collected,
            Err(error) => {
                self.last = Some((began_by_clock, None));
                let some_broker_answered =
                    !matches!(&error, CycleError::Kafka(it) if it.kind == FaultKind::Unreachable);
                let entry = Entry::Failure { at_unix_ms: SystemClock.unix_ms(), some_broker_answered };
                let troubles = vec![format!("no snapshot: {error}")];
                return Ok(Cycle { began, entry, phases: None, trends: Duration::ZERO, troubles });
            }
        };
        if collected.denied_groups > 0 {
            tracing::warn!("{}", background::describe_denied(collected.denied_groups));
        }
        let troubles = troubles_of(&collected);
        let (Collected { mut snapshot, phases, .. }, ended) = (collected, SystemClock.now());
        let errands = self.tracker.update(&mut snapshot, Timing { began: began_by_clock, ended, interval });
        self.surveyor.update(&mut snapshot, began_by_clock, interval).into_iter().for_each(|it| self.surveys.offer(it));
        self.board.view().health.end_to_end.iter().for_each(|figures| figures.fill(&mut snapshot.brokers));
        (self.last, self.snapshots) = (Some((began_by_clock, Some(errands))), self.snapshots + 1);
        let entry = Entry::Snapshot(Arc::new(snapshot));
        Ok(Cycle { began, entry, phases: Some(phases), trends: SystemClock.now() - ended, troubles })
    }

    async fn until_due(&mut self) {
        let follower = self.follower.as_ref().filter(|_| self.snapshots == 0);
        let caught_up = OptionFuture::from(follower.map(|(follower, _)| follower.until_ready()));
        let Some((began, errands)) = self.last.take() else {
            SystemClock.pause(self.initial_delay).await;
            return drop(tokio::time::timeout(USUAL_CATCH_UP, caught_up).await);
        };
        let snapshot_number = errands.as_ref().map(|_| self.snapshots);
        // Only now, so that they do not compete with the plugins for a core.
        if let Some(errands) = errands.filter(|it| !it.is_empty()) {
            // So that the findings are usually in before the next cycle.
            self.errands.offer((errands, self.pace.interval() * 3 / 4));
        }
        self.pace.note_cycle(SystemClock.now() - began);
        // The first snapshot has no lag in seconds yet, so the next does not wait for its turn once lookups have ended.
        // Those on tiered topics can end after the second snapshot, and then bring the third forward.
        let first_lookups_have_ended = async {
            if let Some(findings) = self.errands.until_done().await {
                let are_worth_a_snapshot = findings.are_worth_a_snapshot();
                findings.left_to_do.take().into_iter().for_each(|lookups| self.tiered_lookups.offer(lookups));
                if are_worth_a_snapshot && snapshot_number == Some(1) {
                    return true;
                }
            }
            self.tiered_lookups.until_done().await.is_some() && matches!(snapshot_number, Some(1 | 2))
        };
        tokio::select! {
            () = self.pace.until_next_cycle(began) => {}
            true = first_lookups_have_ended => {}
            Some(()) = caught_up => {}
        }
    }
}

fn troubles_of(collected: &Collected) -> Vec<String> {
    // Kafka answers a principal that lacks a right with an empty list, not an error.
    let blind = [(collected.saw_no_topics, "topics"), (collected.saw_no_groups, "groups")];
    let blind = blind.into_iter().filter(|&(blind, _)| blind);
    let blind =
        blind.map(|(_, what)| format!("Kafka shows no {what}: if there are some, allow lagline Describe on them"));
    collected.problems.iter().map(ToString::to_string).chain(blind).collect()
}
