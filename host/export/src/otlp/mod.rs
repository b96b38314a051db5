//! The OTLP push. It follows a cycle, and a snapshot is sent once or never: points are stamped when they are sent.

mod chunks;
mod health;
mod logs;
mod meter;
mod rejections;
mod settings;
mod transport;

use std::sync::Arc;
use std::time::{Duration, Instant};

use lagline_engine::Name;
use lagline_engine::snapshot::Snapshot;
use opentelemetry_otlp::MetricExporter;
use tokio::time::timeout;

use self::health::HealthMeter;
pub use self::logs::LogPusher;
pub use self::rejections::{RejectionCounter, is_rejection};
pub use self::settings::{Compression, Options, Protocol, Settings, SettingsError, Signal};
use self::transport::Transport;
use crate::catalogue::Selection;
use crate::{Board, CycleEnd};

/// A cycle that starts this much early still counts as due, since timers are not exact.
const TIMER_SLACK: Duration = Duration::from_millis(50);

pub struct Pusher {
    settings: Settings,
    selection: Arc<Selection>,
    board: Arc<Board>,
    transport: Transport<MetricExporter>,
    cluster_id: Option<Name>,
    health: HealthMeter,
}

impl Pusher {
    /// Reads the TLS files and connects to nothing yet. It needs a tokio runtime.
    pub fn new(settings: Settings, selection: Arc<Selection>, board: Arc<Board>) -> Result<Self, SettingsError> {
        let transport = Transport::new(&settings)?;
        board.record(|health| health.otlp = Some(Default::default()));
        let health = HealthMeter::new(meter::resource(None, &selection), &board, &selection);
        Ok(Self { settings, selection, board, transport, cluster_id: None, health })
    }

    /// Pushes for ever. Building requests takes CPU, so it should have a thread of its own.
    pub async fn run(mut self) {
        let (collector, protocol) = (self.settings.collector(), self.settings.protocol);
        tracing::info!(collector, %protocol, "pushing over OTLP");
        let mut last_pushed: Option<Instant> = None;
        let mut last_error = None;
        let mut cycle_ends = self.board.cycle_ends();
        while cycle_ends.changed().await.is_ok() {
            let Some(CycleEnd { began, snapshot }) = cycle_ends.borrow_and_update().clone() else { continue };
            if last_pushed.is_some_and(|last| began - last + TIMER_SLACK < self.settings.interval) {
                continue;
            }
            last_pushed = Some(began);

            let limit = self.settings.push_timeout;
            let too_slow = |_| Err(format!("it took more than {limit:?}: raise OTEL_METRIC_EXPORT_TIMEOUT"));
            let error = timeout(limit, self.push(snapshot.as_deref())).await.unwrap_or_else(too_slow).err();
            self.board.record(|health| {
                let otlp = health.otlp.get_or_insert_default();
                otlp.pushes += 1;
                otlp.rejected_points = otlp.rejected_points.saturating_add(rejections::take());
                otlp.failed_pushes += u64::from(error.is_some());
            });
            match &error {
                Some(error) if last_error.as_ref() != Some(error) => {
                    tracing::warn!(collector, "OTLP push failed: {error}")
                }
                None if last_error.is_some() => tracing::info!(collector, "OTLP push works again"),
                _ => {}
            }
            // The connection may be dead without knowing it.
            self.transport.reconnect_if(error.is_some());
            last_error = error;
            // A snapshot that came meanwhile would be stamped later than it was taken.
            cycle_ends.mark_unchanged();
        }
    }

    async fn push(&mut self, snapshot: Option<&Snapshot>) -> Result<(), String> {
        self.transport.refresh(&self.settings);
        if let Some(snapshot) = snapshot.filter(|snapshot| snapshot.cluster_id != self.cluster_id) {
            self.cluster_id = snapshot.cluster_id.clone();
            self.health = HealthMeter::new(
                meter::resource(self.cluster_id.clone(), &self.selection),
                &self.board,
                &self.selection,
            );
        }
        // First, so that it arrives even where the snapshot is too much for the collector.
        self.transport.send(&self.health.collect()?).await?;
        let mut families = Vec::from_iter(self.selection.alerts(&self.board.view().health));
        families.extend(snapshot.into_iter().flat_map(|snapshot| self.selection.derived(snapshot)));
        // Back ends copy a resource's attributes onto its points, so each family goes with its own constant labels.
        for families in families.chunk_by(|one, next| one.constants == next.constants) {
            let resource = meter::resource_with(self.cluster_id.clone(), &self.selection, &families[0].constants);
            for chunk in chunks::of_families(families, resource) {
                self.transport.send(&chunk?).await?;
            }
        }
        for chunk in snapshot.into_iter().flat_map(|snapshot| chunks::of(snapshot, &self.selection)) {
            self.transport.send(&chunk?).await?;
        }
        Ok(())
    }
}
