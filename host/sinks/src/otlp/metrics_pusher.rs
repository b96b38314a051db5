//! The sink that pushes metrics over OTLP after a cycle.
//!
//! A point gets its timestamp when it is sent. So only the newest snapshot is pushed, once, and none is queued.

use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use bytes::Bytes;
use futures_util::{StreamExt, stream};
use lagline_engine::Name;
use lagline_engine::model::Labels;
use lagline_export::catalogue::{Family, Selection};
use lagline_export::instruments::{Counter, Definition, Instruments};
use lagline_export::otlp::{Push, PushedSnapshot, SelfMetricsMeter, SnapshotEncoder};
use lagline_export::{Feed, Published};
use lagline_files::{FileError, WarningLog};
use opentelemetry_sdk::Resource;
use opentelemetry_sdk::metrics::Temporality;
use tokio::sync::{Mutex, Notify};

use super::resource::resource;
use super::sdk_encoder::SdkEncoder;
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

/// How many requests may wait for their responses at once, so that a distant collector keeps up with a large cluster.
const CONCURRENT_REQUESTS: usize = 4;

pub struct MetricsPusher {
    settings: Settings,
    selection: Arc<Selection>,
    transport: Mutex<Transport>,
    stop_requested: Notify,
    stopped: Notify,
}

/// What lasts from push to push.
struct Session<'a> {
    pusher: &'a MetricsPusher,
    transport: &'a mut Transport,
    instruments: &'a Instruments,
    /// The resource holds the cluster id, so another id needs another meter.
    cluster_id: Option<Name>,
    self_metrics: Option<SelfMetricsMeter>,
    encoder: SnapshotEncoder,
    /// Tells the snapshot of the last push.
    last_snapshot_began: Option<Instant>,
    rejected_points: Counter,
}

impl MetricsPusher {
    /// Reads the TLS files, but does not connect yet.
    pub fn new(settings: Settings, selection: Arc<Selection>) -> Result<Self, FileError> {
        let transport = Mutex::new(Transport::new(settings.clone())?);
        Ok(Self { settings, selection, transport, stop_requested: Notify::new(), stopped: Notify::new() })
    }

    fn resource(&self, cluster_id: &Option<Name>, constant_labels: &Labels) -> Resource {
        resource(&self.settings.instance_id, cluster_id.clone(), &self.selection, constant_labels)
    }

    async fn push_after_each_cycle(&self, session: &mut Session<'_>, mut feed: Feed) -> ! {
        let pushes = session.instruments.counter(&PUSHES);
        let failed_pushes = session.instruments.counter(&FAILED_PUSHES);
        for counter in [&pushes, &failed_pushes, &session.rejected_points] {
            counter.add(0, &[]);
        }
        let collector = self.settings.loggable_endpoint();
        tracing::info!(collector, protocol = %self.settings.protocol, "pushing over OTLP");
        let mut warnings = WarningLog::new(format!("OTLP push works again (collector {collector})"));
        let health = session.instruments.output_health().register("OTLP metrics".to_owned());
        let mut last_pushed: Option<Instant> = None;
        loop {
            let published = feed.next_cycle().await;
            let Some(began) = published.status.last_cycle_began else { continue };
            if last_pushed.is_some_and(|last| began - last + TIMER_SLACK < self.settings.interval) {
                continue;
            }
            last_pushed = Some(began);

            let result = session.push(published).await;
            // Rejected points have a counter of their own.
            let has_failed = result.as_ref().is_err_and(|error| !matches!(error, PushError::Rejected(_)));
            failed_pushes.add(has_failed.into(), &[]);
            pushes.add(1, &[]);
            health.record_attempt(has_failed);
            warnings.report(result.map_err(|error| format!("OTLP push failed (collector {collector}): {error}")));

            // A snapshot that was published during the push would get a timestamp later than its true time.
            feed.skip_ended_cycles();
        }
    }
}

impl Session<'_> {
    async fn push(&mut self, published: Arc<Published>) -> Result<(), PushError> {
        self.transport.refresh();
        let selection = &self.pusher.selection;
        let served = published.fresh_snapshot(Instant::now());
        let last_began = std::mem::replace(&mut self.last_snapshot_began, served.map(|served| served.cycle_began));
        let new_snapshot =
            served.filter(|served| Some(served.cycle_began) != last_began).map(|new| new.snapshot.clone());
        let snapshot = match &new_snapshot {
            Some(snapshot) => PushedSnapshot::New(snapshot),
            None if served.is_some() => PushedSnapshot::Unchanged,
            None => PushedSnapshot::None,
        };
        let mut families = Vec::from_iter(selection.alerts(&published.alerts.list));
        let mut cluster_id = self.cluster_id.clone();
        if let Some(snapshot) = &new_snapshot {
            families.extend(selection.derived(snapshot));
            cluster_id.clone_from(&snapshot.cluster_id);
        }
        let own_metrics = self.encode_own_metrics(cluster_id, &published).await?;
        // A slow push must not keep the rendered scrapes and the charts of an old cycle in memory.
        drop(published);
        self.send(Some(own_metrics), snapshot, &families).await
    }

    async fn encode_own_metrics(
        &mut self,
        cluster_id: Option<Name>,
        published: &Published,
    ) -> Result<Bytes, PushError> {
        let MetricsPusher { settings, selection, .. } = self.pusher;
        let replaced = self.self_metrics.take_if(|_| cluster_id != self.cluster_id);
        self.cluster_id = cluster_id;
        let meter = self.self_metrics.get_or_insert_with(|| {
            let resource = self.pusher.resource(&self.cluster_id, &selection.labels);
            SelfMetricsMeter::new(resource, settings.temporality, self.instruments, selection.clone())
        });
        if replaced.is_some() {
            // A new meter's first deltas are the whole totals, which have been sent already.
            meter.collect(published)?;
        }
        Ok(SdkEncoder::metrics(&meter.collect(published)?).await?)
    }

    async fn send(
        &mut self,
        own_metrics: Option<Bytes>,
        snapshot: PushedSnapshot<'_>,
        families: &[Family<'_>],
    ) -> Result<(), PushError> {
        let Self { pusher, transport, encoder, cluster_id, rejected_points, .. } = self;
        let unix_nanos = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_nanos() as u64;
        let resource = &|constants: &Labels| pusher.resource(cluster_id, constants);
        let push = Push { snapshot, families, selection: &pusher.selection, resource, unix_nanos };
        let requests = async {
            let mut first_error = None;
            // lagline's own metrics go first, so that they arrive even if the snapshot is too much for the collector.
            send_all(transport, own_metrics.into_iter(), rejected_points, &mut first_error).await?;
            send_all(transport, encoder.requests(push).map(Bytes::from), rejected_points, &mut first_error).await?;
            first_error.map_or(Ok(()), Err)
        };
        let limit = &pusher.settings.push_timeout;
        let result = tokio::time::timeout(limit.duration, requests).await.unwrap_or_else(|_| {
            transport.reconnect_at_next_refresh();
            Err(PushError::PushTimeout(limit.clone()))
        });
        encoder.finish_push(matches!(result, Ok(()) | Err(PushError::Rejected(_))), unix_nanos);
        result
    }
}

/// Goes on after a request that is refused or partly rejected, and leaves such an error in `first_error`.
async fn send_all(
    transport: &Transport,
    requests: impl Iterator<Item = Bytes>,
    rejected_points: &Counter,
    first_error: &mut Option<PushError>,
) -> Result<(), PushError> {
    let mut responses = stream::iter(requests).map(|request| transport.send(request)).buffered(CONCURRENT_REQUESTS);
    while let Some(response) = responses.next().await {
        match response {
            Ok(accepted) if accepted.rejected > 0 => {
                rejected_points.add(accepted.rejected, &[]);
                first_error.get_or_insert(PushError::Rejected(accepted.reason));
            }
            Ok(_) => {}
            Err(error @ PushError::Refused(_)) => {
                first_error.take_if(|earlier| matches!(earlier, PushError::Rejected(_)));
                first_error.get_or_insert(error);
            }
            Err(error) => return Err(error),
        }
    }
    Ok(())
}

#[async_trait::async_trait(?Send)]
impl Sink for MetricsPusher {
    fn name(&self) -> &'static str {
        "otlp"
    }

    async fn run(&self, feed: Feed, instruments: Instruments) {
        let mut session = Session {
            pusher: self,
            transport: &mut *self.transport.lock().await,
            instruments: &instruments,
            cluster_id: None,
            self_metrics: None,
            last_snapshot_began: None,
            encoder: SnapshotEncoder::new(self.settings.temporality == Temporality::Delta),
            rejected_points: instruments.counter(&REJECTED_POINTS),
        };
        tokio::select! {
            () = self.stop_requested.notified() => {}
            _ = self.push_after_each_cycle(&mut session, feed) => {}
        }
        // A new pod has another instance id, and sums would count its series and these ones together.
        _ = session.send(None, PushedSnapshot::None, &[]).await;
        self.stopped.notify_one();
        std::future::pending().await
    }

    async fn flush(&self) {
        self.stop_requested.notify_one();
        self.stopped.notified().await;
    }
}
