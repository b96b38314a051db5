//! Where the cycle and the outputs meet. It holds one snapshot, so a slow output skips to the newest.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use lagline_engine::Name;
use lagline_engine::cycle::PhaseTimes;
use lagline_engine::demand::Demand;
use lagline_engine::end_to_end::Observation;
use lagline_engine::snapshot::{Snapshot, Summary};
use tokio::sync::watch;

use crate::Health;
use crate::catalogue::Step;
use crate::history::History;
use crate::prometheus::Rendered;
use crate::wishes::Wishes;

/// Of the end-to-end probe's times that wait for an OTLP push. Past that the oldest go.
const MAX_UNPUSHED: usize = 100_000;

pub struct Board {
    stale_after: Duration,
    state: Mutex<State>,
    history: Mutex<History>,
    cycle_ends: watch::Sender<Option<CycleEnd>>,
}

#[derive(Default)]
struct State {
    published: Option<Arc<Published>>,
    /// The snapshot is stale by another clock than this machine's.
    withdrawn: bool,
    /// Of the last cycle that ended, failed or not.
    last_cycle_began: Option<Instant>,
    /// With when its cycle began.
    demand: Option<(Arc<Demand>, Instant)>,
    wishes: Wishes,
    unpushed: VecDeque<Observation>,
    health: Health,
}

/// A snapshot that nothing changes any more.
pub struct Published {
    pub snapshot: Arc<Snapshot>,
    began: Instant,
    pub(crate) rendered: Rendered,
}

/// The board at one moment.
pub struct View {
    /// `None` before the first snapshot, and once the last is stale.
    pub fresh: Option<Arc<Published>>,
    pub health: Health,
}

#[derive(Clone)]
pub struct CycleEnd {
    pub began: Instant,
    /// What this very cycle gave.
    pub snapshot: Option<Arc<Snapshot>>,
}

impl Board {
    pub fn new(stale_after: Duration) -> Self {
        Self { stale_after, state: Mutex::default(), history: Mutex::default(), cycle_ends: watch::Sender::new(None) }
    }

    pub fn stale_after(&self) -> Duration {
        self.stale_after
    }

    /// By default none is kept.
    pub fn keep_history(&self, window: Duration) {
        self.history().window = window;
    }

    pub(crate) fn history(&self) -> MutexGuard<'_, History> {
        self.history.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// With when its cycle began. It is apart from the snapshot, so that no plugin can withhold it.
    pub fn set_demand(&self, demand: Option<(Arc<Demand>, Instant)>) {
        let replaced = std::mem::replace(&mut self.state().demand, demand);
        drop(replaced);
    }

    /// With its age, unless it is stale.
    pub(crate) fn demand(&self) -> Option<(Arc<Demand>, Duration)> {
        let demand = self.state().demand.clone();
        demand.map(|(demand, began)| (demand, began.elapsed())).filter(|&(_, age)| age <= self.stale_after)
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Returns for how long the topic has been wished for.
    pub(crate) fn wish_for(&self, topic: &str) -> Duration {
        self.state().wishes.add(topic)
    }

    /// Other shards' topics that autoscalers have asked about in the last hour.
    pub fn wished_topics(&self) -> Vec<Name> {
        self.state().wishes.current()
    }

    pub fn record(&self, change: impl FnOnce(&mut Health)) {
        change(&mut self.state().health);
    }

    /// Takes in what the end-to-end probe has seen.
    pub fn observe(&self, observation: Observation) {
        let State { health, unpushed, .. } = &mut *self.state();
        health.end_to_end.iter_mut().for_each(|figures| Arc::make_mut(figures).add(&observation));
        if health.otlp.is_some() && Step::timed(&observation).is_some() {
            unpushed.drain(..unpushed.len().saturating_sub(MAX_UNPUSHED - 1));
            unpushed.push_back(observation);
        }
    }

    pub(crate) fn take_unpushed(&self) -> VecDeque<Observation> {
        std::mem::take(&mut self.state().unpushed)
    }

    /// Ends a cycle that gave a snapshot, and returns how long it took. A replayed one has no phases.
    pub fn publish(&self, began: Instant, snapshot: Arc<Snapshot>, phases: Option<PhaseTimes>) -> Duration {
        let published = Arc::new(Published { snapshot: snapshot.clone(), began, rendered: Rendered::default() });
        let Summary { listing_complete, unknown_groups, .. } = snapshot.summary;
        let all_answered = snapshot.brokers.iter().all(|broker| broker.answering || broker.fenced);
        let all_read = snapshot.partitions.iter().all(|partition| partition.bounds.end.is_some());
        self.history().add(&snapshot);
        let mut state = self.state();
        state.health.all_was_read = listing_complete && unknown_groups == 0 && all_answered && all_read;
        let took = began.elapsed();
        let replaced = state.published.replace(published);
        state.withdrawn = false;
        state.last_cycle_began = Some(began);
        state.health.up = true;
        state.health.cycles += 1;
        state.health.cycle_time = Some(took);
        state.health.phase_times = phases;
        state.health.collected_at_unix =
            Some(Duration::from_millis(snapshot.taken_at_unix_ms + snapshot.collected_in_ms));
        // Freeing a large snapshot takes a while, and no scrape should wait for that.
        drop(state);
        self.cycle_ends.send_replace(Some(CycleEnd { began, snapshot: Some(snapshot) }));
        drop(replaced);
        took
    }

    /// Ends a cycle that gave none. The last snapshot is served until it is stale.
    pub fn fail(&self, began: Instant, some_broker_answered: bool) {
        self.state().last_cycle_began = Some(began);
        self.record(|health| {
            (health.up, health.all_was_read) = (some_broker_answered, false);
            health.cycles += 1;
            health.failed_cycles += 1;
        });
        self.history().add_gap();
        self.cycle_ends.send_replace(Some(CycleEnd { began, snapshot: None }));
    }

    /// Stops serving the snapshot, as if it were stale.
    pub fn withdraw(&self) {
        self.state().withdrawn = true;
    }

    pub fn view(&self) -> View {
        self.view_at(Instant::now())
    }

    pub fn view_at(&self, now: Instant) -> View {
        let state = self.state();
        let snapshot_age = state.published.as_ref().map(|published| now.saturating_duration_since(published.began));
        let is_fresh = !state.withdrawn && snapshot_age.is_some_and(|age| age <= self.stale_after);
        let fresh = state.published.clone().filter(|_| is_fresh);
        // What a cycle found long ago says nothing about Kafka now.
        let is_recent = |began| now.saturating_duration_since(began) <= self.stale_after;
        let up = state.health.up && state.last_cycle_began.is_some_and(is_recent);
        View { fresh, health: Health { snapshot_age, up, ..state.health.clone() } }
    }

    /// Each change is the end of a cycle. One that ended before this call counts as a change too.
    pub(crate) fn cycle_ends(&self) -> watch::Receiver<Option<CycleEnd>> {
        let mut cycle_ends = self.cycle_ends.subscribe();
        cycle_ends.mark_changed();
        cycle_ends
    }
}
