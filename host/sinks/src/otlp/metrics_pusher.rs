//! The sink that pushes metrics over OTLP after a cycle.
//!
//! A point gets its timestamp when it is sent. So a snapshot is pushed at once or not at all, and is never queued.

use std::sync::Arc;
use std::time::{Duration, Instant};

use lagline_engine::Name;
use lagline_engine::model::Snapshot;
use lagline_export::Feed;
use lagline_export::catalogue::{Family, Selection};
use lagline_export::instruments::{Definition, Instruments};
use lagline_export::otlp_self_metrics::SelfMetricsMeter;
use lagline_files::{FileError, WarningLog};
use opentelemetry_otlp::MetricExporter;
use tokio::sync::Mutex;

use super::chunks;
use super::rejections::take_rejected_points;
use super::resource::{resource, resource_with};
use super::settings::Settings;
use super::transport::{PushError, Transport};
use crate::sink::Sink;

pub(crate) static PUSHES: Definition =
    Definition::counter("lagline_otlp_pushes_total", "OTLP pushes of metrics that have ended, failed ones included.")
        .otlp("lagline.otlp.pushes", "{push}");

pub(crate) static FAILED_PUSHES: Definition =
    Definition::counter("lagline_otlp_failures_total", "OTLP pushes of metrics that were not delivered in full.")
        .otlp("lagline.otlp.failures", "{push}");

pub(crate) static REJECTED_POINTS: Definition = Definition::counter(
    "lagline_otlp_rejected_points_total",
    "Data points that the OTLP collector reported as rejected, in requests that it otherwise accepted.",
)
.otlp("lagline.otlp.rejected_points", "{point}");

/// A push is also due after a cycle that begins this much too early, because timers are not exact.
const TIMER_SLACK: Duration = Duration::from_millis(50);

pub struct MetricsPusher {
    settings: Settings,
    selection: Arc<Selection>,
    transport: Mutex<Transport<MetricExporter>>,
}

/// The meter for lagline's own metrics. Its resource holds the cluster id, so another id needs another meter.
struct SelfMetrics {
    cluster_id: Option<Name>,
    meter: SelfMetricsMeter,
}

impl MetricsPusher {
    /// Reads the TLS files, but does not connect yet. It must be called inside a tokio runtime.
    pub fn new(settings: Settings, selection: Arc<Selection>) -> Result<Self, FileError> {
        let transport = Mutex::new(Transport::new(settings.clone())?);
        Ok(Self { settings, selection, transport })
    }

    fn self_metrics(&self, cluster_id: Option<Name>, instruments: &Instruments) -> SelfMetrics {
        let resource = resource(cluster_id.clone(), &self.selection);
        SelfMetrics { cluster_id, meter: SelfMetricsMeter::new(resource, instruments, self.selection.clone()) }
    }

    /// Waits for a cycle that began at least one interval after the last pushed one.
    /// Returns when that cycle began, and its snapshot if it produced one.
    async fn next_due_cycle(&self, feed: &mut Feed, last_pushed: Option<Instant>) -> (Instant, Option<Arc<Snapshot>>) {
        loop {
            let published = feed.next_cycle().await;
            let Some(began) = published.status.last_cycle_began else { continue };
            if last_pushed.is_none_or(|last| began - last + TIMER_SLACK >= self.settings.interval) {
                return (began, published.last_cycle_snapshot().cloned());
            }
        }
    }

    async fn push(
        &self,
        feed: &Feed,
        self_metrics: &mut SelfMetrics,
        snapshot: Option<&Snapshot>,
    ) -> Result<(), PushError> {
        let mut transport = self.transport.lock().await;
        transport.refresh();
        let timeout = &self.settings.push_timeout;
        let requests = self.send_requests(&transport, feed, self_metrics, snapshot);
        let result = match tokio::time::timeout(timeout.duration, requests).await {
            Ok(result) => result,
            Err(_) => Err(PushError::PushTimeout(timeout.clone())),
        };
        if result.is_err() {
            transport.reconnect_at_next_refresh();
        }
        result
    }

    async fn send_requests(
        &self,
        transport: &Transport<MetricExporter>,
        feed: &Feed,
        self_metrics: &mut SelfMetrics,
        snapshot: Option<&Snapshot>,
    ) -> Result<(), PushError> {
        // lagline's own metrics go first, so that they arrive even if the snapshot is too much for the collector.
        let own_metrics = self_metrics.meter.collect(&feed.current())?;
        transport.send(&own_metrics).await?;

        let mut families = Vec::from_iter(self.selection.alerts(&feed.current().alerts.list));
        if let Some(snapshot) = snapshot {
            families.extend(self.selection.derived(snapshot));
        }
        self.send_families(transport, &families, &self_metrics.cluster_id).await?;

        if let Some(snapshot) = snapshot {
            for chunk in chunks::of_snapshot(snapshot, &self.selection) {
                transport.send(&chunk?).await?;
            }
        }
        Ok(())
    }

    /// Back ends copy a resource's attributes onto its points, so each family is sent with its own constant labels.
    async fn send_families(
        &self,
        transport: &Transport<MetricExporter>,
        families: &[Family<'_>],
        cluster_id: &Option<Name>,
    ) -> Result<(), PushError> {
        for with_same_labels in families.chunk_by(|family, next| family.constants == next.constants) {
            let resource = resource_with(cluster_id.clone(), &self.selection, &with_same_labels[0].constants);
            for chunk in chunks::of_families(with_same_labels, resource) {
                transport.send(&chunk?).await?;
            }
        }
        Ok(())
    }
}

#[async_trait::async_trait(?Send)]
impl Sink for MetricsPusher {
    fn name(&self) -> &'static str {
        "otlp"
    }

    async fn run(&self, mut feed: Feed, instruments: Instruments) {
        let pushes = instruments.counter(&PUSHES);
        let failed_pushes = instruments.counter(&FAILED_PUSHES);
        let rejected_points = instruments.counter(&REJECTED_POINTS);
        for counter in [&pushes, &failed_pushes, &rejected_points] {
            counter.add(0, &[]);
        }
        let collector = self.settings.loggable_endpoint();
        tracing::info!(collector, protocol = %self.settings.protocol, "pushing over OTLP");
        let mut warnings = WarningLog::new(format!("OTLP push works again (collector {collector})"));
        let mut self_metrics = self.self_metrics(None, &instruments);
        let health = instruments.output_health().register("OTLP metrics".to_owned());
        let mut last_pushed = None;
        loop {
            let (began, snapshot) = self.next_due_cycle(&mut feed, last_pushed).await;
            last_pushed = Some(began);
            if let Some(snapshot) = &snapshot
                && snapshot.cluster_id != self_metrics.cluster_id
            {
                self_metrics = self.self_metrics(snapshot.cluster_id.clone(), &instruments);
            }

            let result = self.push(&feed, &mut self_metrics, snapshot.as_deref()).await;
            if result.is_err() {
                failed_pushes.add(1, &[]);
            }
            rejected_points.add(take_rejected_points(), &[]);
            pushes.add(1, &[]);
            health.record_attempt(result.is_err());
            warnings.report(result.map_err(|error| format!("OTLP push failed (collector {collector}): {error}")));

            // A snapshot that was published during the push would get a timestamp later than its true time.
            feed.skip_ended_cycles();
        }
    }
}
