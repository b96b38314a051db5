//! The value that the runtime publishes after each cycle, and the watch channel on which the outputs read it.

use std::sync::Arc;
use std::time::{Duration, Instant};

use lagline_engine::alerts::Alert;
use lagline_engine::model::Snapshot;
use lagline_engine::scaling::ScalingSnapshot;
use tokio::sync::watch;

use crate::health::CycleStatus;
use crate::history::History;
use crate::incidents::Incidents;
use crate::render_cache::RenderCache;
use crate::unchanged_sections::UnchangedSections;

/// Everything that the outputs know about one cluster. A published value never changes: the next one replaces it.
#[derive(Clone)]
pub struct Published {
    /// The newest snapshot, after the plugins. A failed cycle leaves the previous one here.
    pub snapshot: Option<Arc<PublishedSnapshot>>,
    /// What the scaling routes answer from. It is taken before the plugins, so that no plugin can stop an autoscaler.
    pub scaling: Option<PublishedScaling>,
    pub alerts: Arc<PublishedAlerts>,
    pub history: Arc<History>,
    pub incidents: Arc<Incidents>,
    pub status: CycleStatus,
    /// The age at which a snapshot is no longer served.
    pub stale_after: Duration,
    /// Set when the snapshot is stale by the cycles' own clock, which in a replay is the recording's.
    pub is_withdrawn: bool,
    /// All the values of one cluster share this.
    pub unchanged_sections: Arc<UnchangedSections>,
}

pub struct PublishedSnapshot {
    pub snapshot: Arc<Snapshot>,
    pub cycle_began: Instant,
    pub(crate) rendered: RenderCache,
}

#[derive(Clone)]
pub struct PublishedScaling {
    pub snapshot: Arc<ScalingSnapshot>,
    pub cycle_began: Instant,
}

/// The alerts that are pending or firing.
#[derive(Default)]
pub struct PublishedAlerts {
    pub list: Vec<Arc<Alert>>,
    pub(crate) rendered: RenderCache,
}

impl PublishedSnapshot {
    pub fn new(snapshot: Arc<Snapshot>, cycle_began: Instant) -> Arc<Self> {
        Arc::new(Self { snapshot, cycle_began, rendered: RenderCache::default() })
    }
}

impl PublishedAlerts {
    pub fn new(list: Vec<Arc<Alert>>) -> Arc<Self> {
        Arc::new(Self { list, rendered: RenderCache::default() })
    }
}

impl Published {
    /// The value before the first cycle has ended.
    pub fn empty(stale_after: Duration) -> Self {
        Self {
            snapshot: None,
            scaling: None,
            alerts: Arc::default(),
            history: Arc::default(),
            incidents: Arc::default(),
            status: CycleStatus::default(),
            stale_after,
            is_withdrawn: false,
            unchanged_sections: Arc::default(),
        }
    }

    /// The time since the newest snapshot's cycle began, whether or not that snapshot is stale.
    pub fn snapshot_age(&self, now: Instant) -> Option<Duration> {
        Some(now.saturating_duration_since(self.snapshot.as_ref()?.cycle_began))
    }

    /// `None` before the first snapshot, and once the newest one is stale.
    pub fn fresh_snapshot(&self, now: Instant) -> Option<&Arc<PublishedSnapshot>> {
        self.snapshot.as_ref().filter(|snapshot| !self.is_withdrawn && self.is_recent(snapshot.cycle_began, now))
    }

    /// `None` before the first snapshot, once the newest one is stale, and when the scaling routes are off.
    pub fn fresh_scaling(&self, now: Instant) -> Option<&PublishedScaling> {
        self.scaling.as_ref().filter(|scaling| self.is_recent(scaling.cycle_began, now))
    }

    /// Whether a broker responded in the last cycle, and that cycle is recent enough to say something about Kafka now.
    pub fn is_kafka_up(&self, now: Instant) -> bool {
        self.status.some_broker_responded
            && self.status.last_cycle_began.is_some_and(|began| self.is_recent(began, now))
    }

    /// The snapshot that the last cycle produced. `None` if that cycle failed, or a plugin withheld its snapshot.
    pub fn last_cycle_snapshot(&self) -> Option<&Arc<Snapshot>> {
        let newest = self.snapshot.as_ref()?;
        (Some(newest.cycle_began) == self.status.last_cycle_began).then_some(&newest.snapshot)
    }

    fn is_recent(&self, began: Instant, now: Instant) -> bool {
        now.saturating_duration_since(began) <= self.stale_after
    }
}

/// The reading end of the watch channel. The channel holds one value, so a slow reader skips to the newest.
#[derive(Clone)]
pub struct Feed {
    receiver: watch::Receiver<Arc<Published>>,
    cycles_seen: u64,
}

impl Feed {
    pub fn channel(first: Published) -> (watch::Sender<Arc<Published>>, Self) {
        let (sender, receiver) = watch::channel(Arc::new(first));
        (sender, Self { receiver, cycles_seen: 0 })
    }

    pub fn current(&self) -> Arc<Published> {
        self.receiver.borrow().clone()
    }

    /// Waits for the end of a cycle that this feed has not returned yet. It never returns once the cycles have stopped.
    pub async fn next_cycle(&mut self) -> Arc<Published> {
        let cycles_seen = self.cycles_seen;
        let next = self.receiver.wait_for(|published| published.status.cycles > cycles_seen).await;
        let Ok(published) = next.map(|published| published.clone()) else { return std::future::pending().await };
        self.cycles_seen = published.status.cycles;
        published
    }

    /// Makes [`Self::next_cycle`] ignore the cycles that have already ended.
    pub fn skip_ended_cycles(&mut self) {
        self.cycles_seen = self.receiver.borrow().status.cycles;
    }
}
