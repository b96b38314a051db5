//! When the scheduler runs its cycles, on a simulated cluster and tokio's paused clock.

use std::sync::Arc;
use std::time::Duration;

use lagline_config::Settings;
use lagline_engine::analyze::Analyzer;
use lagline_engine::collect::background::{PlanKind, Runner};
use lagline_engine::collect::{Clock, Collector, Scrape};
use lagline_engine::model::KafkaErrorKind;
use lagline_engine::sim::Sim;
use lagline_http::SchedulerHints;
use lagline_store::recording::Entry;
use tokio::time::Instant;

use super::cycle_loop::{Progress, Scheduler, Workers};
use super::hints::Hints;
use super::worker::{Worker, WorkerInbox};
use crate::clock::SystemClock;
use crate::outside_data::OutsideData;

/// One group is behind, so lag in seconds needs timestamp lookups.
fn cluster() -> Sim {
    let sim = Sim::new(1);
    sim.world().topic("orders", &[0]).commit("pay", "orders", 0, 4);
    let now = SystemClock.unix_ms() as i64;
    sim.world().log("orders", 0).append((0..10).map(|offset| now - 3_600_000 + offset * 60_000));
    sim
}

/// With default settings. The workers run nothing unless a test serves their inboxes.
fn scheduler() -> (Scheduler<Sim>, Vec<WorkerInbox>) {
    let monitoring = Settings::defaults().monitoring;
    let (workers, inboxes) = PlanKind::ALL.into_iter().map(Worker::new).unzip();
    let scheduler = Scheduler {
        client: cluster(),
        collector: Collector::new(monitoring.cycle_settings()),
        analyzer: Analyzer::new(monitoring.analysis_settings(false, false)),
        workers: Workers(workers),
        hints: Arc::new(Hints::new(monitoring.cadence().unwrap(), true)),
        initial_delay: Duration::ZERO,
        follower: None,
        end_to_end: None,
        threads: Vec::new(),
        progress: Progress::default(),
    };
    (scheduler, inboxes)
}

/// The second at which each of the next `count` cycles ends.
async fn cycle_seconds(scheduler: &mut Scheduler<Sim>, count: usize) -> Vec<u64> {
    let began = Instant::now();
    let mut seconds = Vec::new();
    for _ in 0..count {
        scheduler.next_cycle(async || OutsideData::default()).await.unwrap();
        seconds.push(began.elapsed().as_secs_f64().round() as u64);
    }
    seconds
}

#[tokio::test(start_paused = true)]
async fn cycles_keep_their_interval_while_background_requests_hang() {
    let (mut scheduler, _unserved) = scheduler();
    scheduler.initial_delay = Duration::from_secs(3);
    assert_eq!(cycle_seconds(&mut scheduler, 4).await, [3, 13, 23, 33]);
}

#[tokio::test(start_paused = true)]
async fn the_second_cycle_starts_as_soon_as_the_first_lookups_have_ended() {
    let (mut scheduler, inboxes) = scheduler();
    let client = cluster();
    let workers = inboxes.into_iter().map(async |inbox| {
        let mut runner = Runner::new(Settings::defaults().monitoring.budget());
        let run = async |plan| {
            tokio::time::sleep(Duration::from_secs(1)).await;
            runner.run(plan, &client, &SystemClock).await
        };
        inbox.serve(run).await;
    });
    tokio::select! {
        seconds = cycle_seconds(&mut scheduler, 4) => assert_eq!(seconds, [0, 1, 11, 21]),
        _ = futures_util::future::join_all(workers) => panic!("the workers stopped"),
    }
}

#[tokio::test(start_paused = true)]
async fn a_failed_cycle_is_reported_and_the_next_one_runs_on_time() {
    let (mut scheduler, _unserved) = scheduler();
    scheduler.client.before_each(|_, _| Err(KafkaErrorKind::Unreachable.because("connection refused")));
    let cycle = scheduler.next_cycle(async || OutsideData::default()).await.unwrap();
    assert!(matches!(cycle.entry, Entry::Failure { some_broker_answered: false, .. }));
    assert_eq!(cycle.errors, ["no snapshot: connection refused"]);

    scheduler.client.before_each(|_, _| Ok(()));
    let failed_at = Instant::now();
    assert!(matches!(scheduler.next_cycle(async || OutsideData::default()).await.unwrap().entry, Entry::Snapshot(_)));
    assert_eq!(failed_at.elapsed().as_secs_f64().round(), 10.0);
}

#[tokio::test(start_paused = true)]
async fn primary_scrapes_move_the_cycles_to_just_before_them() {
    let (mut scheduler, _unserved) = scheduler();
    let period = Duration::from_secs(15);
    let first_scrape = Instant::now() + Duration::from_secs(4);
    let hints = scheduler.hints.clone();
    tokio::spawn(async move {
        let mut scrapes = tokio::time::interval_at(first_scrape, period);
        loop {
            scrapes.tick().await;
            hints.note_scrape(Scrape::Primary);
        }
    });
    cycle_seconds(&mut scheduler, 10).await;
    scheduler.next_cycle(async || OutsideData::default()).await.unwrap();
    assert_eq!(scheduler.hints.timer.scrape_period().map(|period| period.as_secs_f64().round()), Some(15.0));
    let until_scrape = 15.0 - first_scrape.elapsed().as_secs_f64() % 15.0;
    assert!(until_scrape < 1.0, "the cycle ended {until_scrape} s before a scrape");
}

#[tokio::test(start_paused = true)]
async fn a_requested_topic_is_read_until_an_hour_after_the_last_request() {
    let (mut scheduler, _unserved) = scheduler();
    scheduler.hints.request_topic("foreign");
    cycle_seconds(&mut scheduler, 359).await;
    assert_eq!(scheduler.collector.requested_topics, ["foreign".into()]);
    cycle_seconds(&mut scheduler, 3).await;
    assert!(scheduler.collector.requested_topics.is_empty());
}

#[tokio::test(start_paused = true)]
async fn a_crashed_worker_stops_the_scheduler() {
    let (mut scheduler, mut inboxes) = scheduler();
    scheduler.next_cycle(async || OutsideData::default()).await.unwrap();
    drop(inboxes.remove(PlanKind::TieredLookups as usize));
    assert_eq!(
        scheduler.next_cycle(async || OutsideData::default()).await.err().map(|crash| crash.0),
        Some("tiered lookups")
    );
}
