//! The sink that delivers alert events to one receiver, in order, and retries until they are accepted or rejected.

use std::time::{Duration, SystemTime};

use http::header::{CONTENT_TYPE, RETRY_AFTER};
use lagline_engine::alerts::Event;
use lagline_engine::model::Backoff;
use lagline_export::instruments::{Counter, Definition, Instruments};
use lagline_export::{Feed, OutputReporter};
use lagline_files::http_client::cause_without_url;
use lagline_files::{FileError, Reloading, WarningLog, reloading_client};
use reqwest::{Client, Response, StatusCode};
use tokio::time::{Instant, sleep, timeout_at};

use super::payloads;
use super::receivers::{Credentials, Receiver, ReceiverKind, Settings};
use crate::named_timeout::NamedTimeout;
use crate::notification_queue::{BatchLimit, Queue};
use crate::shared_count::SharedCount;
use crate::sink::{CycleOutcome, Sink};

pub(crate) static DELIVERED_NOTIFICATIONS: Definition =
    Definition::counter("lagline_alert_notifications_total", "Alert notifications that the receiver accepted.")
        .otlp("lagline.alert.notifications", "{notification}")
        .labels(&["receiver"]);

pub(crate) static FAILED_REQUESTS: Definition =
    Definition::counter("lagline_alert_delivery_failures_total", "Failed requests to the alert receiver.")
        .otlp("lagline.alert.delivery_failures", "{request}")
        .labels(&["receiver"]);

pub(crate) static DROPPED_NOTIFICATIONS: Definition = Definition::counter(
    "lagline_alert_notifications_dropped_total",
    "Alert notifications that were dropped, because the receiver's queue was full or the receiver rejected them.",
)
.otlp("lagline.alert.notifications_dropped", "{notification}")
.labels(&["receiver"]);

const BATCH_LIMIT: BatchLimit = BatchLimit { events: 200, text_bytes: 256 << 10 };
const FIRST_RETRY_PAUSE: Duration = Duration::from_millis(500);
const LONGEST_RETRY_PAUSE: Duration = Duration::from_secs(30);
/// Alertmanager resolves an alert that it has not received for this many resend intervals.
const VALID_FOR_RESEND_INTERVALS: u32 = 4;
/// An alert stays valid through a restart of this length, and through the warm-up of the new process after it.
const RESTART_TIME: Duration = Duration::from_secs(240);

pub struct Notifier {
    receiver: Receiver,
    client: Reloading<Client>,
    credentials: Credentials,
    resend_interval: Duration,
    /// How long Alertmanager keeps an alert firing that is not sent again.
    valid_for: Duration,
    timeout: NamedTimeout,
    queue: Queue,
    dropped: SharedCount,
}

/// The counters and the log of a running notifier.
struct Reporting {
    delivered: Counter,
    failed_requests: Counter,
    warnings: WarningLog,
    health: OutputReporter,
}

#[derive(Debug, thiserror::Error)]
enum DeliveryError {
    #[error("no response within {0}")]
    Timeout(NamedTimeout),
    #[error("{0}")]
    Network(String),
    #[error(transparent)]
    Token(#[from] FileError),
    #[error("the receiver responded with {status}")]
    Status { status: StatusCode, retry_after: Option<Duration> },
}

impl DeliveryError {
    /// Only a rejection of the request's content is final. A wrong path or password can be fixed at the receiver, and
    /// then no notification is lost.
    fn is_retriable(&self) -> bool {
        let Self::Status { status, .. } = *self else { return true };
        !matches!(status, StatusCode::BAD_REQUEST | StatusCode::PAYLOAD_TOO_LARGE | StatusCode::UNPROCESSABLE_ENTITY)
    }

    fn retry_after(&self) -> Duration {
        match *self {
            Self::Status { retry_after: Some(pause), .. } => pause,
            _ => Duration::ZERO,
        }
    }
}

impl Notifier {
    pub fn for_each_receiver(settings: &Settings) -> Result<Vec<Self>, FileError> {
        settings.parse_receivers()?.into_iter().map(|receiver| Self::new(receiver, settings)).collect()
    }

    fn new(receiver: Receiver, settings: &Settings) -> Result<Self, FileError> {
        let credentials = settings.credentials.get(&receiver.name).cloned().unwrap_or_default();
        let client = reloading_client(&receiver.kind.flag(), &receiver.url, credentials.tls.clone())?;
        Ok(Self {
            queue: Queue::new(&receiver.name),
            receiver,
            client,
            credentials,
            resend_interval: settings.resend_interval,
            valid_for: RESTART_TIME.max(settings.resend_interval * VALID_FOR_RESEND_INTERVALS) + settings.warm_up,
            timeout: settings.timeout.clone(),
            dropped: SharedCount::default(),
        })
    }

    /// The counters start at 0, so that the first failure shows as an increase.
    fn start_reporting(&self, instruments: &Instruments) -> Reporting {
        let name = &self.receiver.name;
        let delivered = instruments.counter(&DELIVERED_NOTIFICATIONS);
        delivered.add(0, &[name]);
        let failed_requests = instruments.counter(&FAILED_REQUESTS);
        failed_requests.add(0, &[name]);
        self.dropped.observe(instruments, &DROPPED_NOTIFICATIONS, Some(name.clone()));
        let warnings = WarningLog::new(format!("alerts are delivered to {name} again"));
        let health = instruments.output_health().register(format!("Alerts to {name}"));
        Reporting { delivered, failed_requests, warnings, health }
    }

    async fn deliver_queue(&self, limit: BatchLimit, reporting: &mut Reporting) {
        loop {
            let batch = self.queue.next_batch(limit).await;
            self.deliver(&batch, reporting).await;
        }
    }

    async fn deliver_queue_and_resend(&self, feed: &Feed, reporting: &mut Reporting) {
        // The first resend is at once, for the alerts that were restored from the state file.
        let mut next_resend = Instant::now();
        loop {
            if Instant::now() >= next_resend {
                next_resend = Instant::now() + self.resend_interval;
                self.resend_firing_alerts(feed, reporting).await;
            }
            if let Ok(batch) = timeout_at(next_resend, self.queue.next_batch(BATCH_LIMIT)).await {
                self.deliver(&batch, reporting).await;
            }
        }
    }

    /// An alert that is resolved during the resend waits in the queue, so Alertmanager gets its current state last.
    async fn resend_firing_alerts(&self, feed: &Feed, reporting: &mut Reporting) {
        let alerts = feed.current().alerts.clone();
        let firing = alerts.list.iter().filter(|alert| alert.fired_at_unix_ms.is_some());
        let mut events = firing.map(|alert| Event { alert: alert.clone(), resolved_at_unix_ms: None }).peekable();
        while events.peek().is_some() {
            self.deliver(&BATCH_LIMIT.take(&mut events), reporting).await;
        }
    }

    /// Returns when the receiver has accepted the batch, or has rejected it for good.
    async fn deliver(&self, batch: &[Event], reporting: &mut Reporting) {
        let name = &self.receiver.name;
        let mut backoff = Backoff::default();
        while let Err(error) = self.post(batch).await {
            reporting.failed_requests.add(1, &[name]);
            reporting.health.record_attempt(true);
            let warning = format!("cannot deliver alerts to {name}: {error}");
            if !error.is_retriable() {
                self.dropped.add(batch.len() as u64);
                reporting.warnings.update([format!("{warning}; the notifications are dropped")]);
                return;
            }
            reporting.warnings.update([format!("{warning}; trying again")]);
            let pause = backoff.pause_after_failure(FIRST_RETRY_PAUSE, LONGEST_RETRY_PAUSE);
            sleep(error.retry_after().clamp(pause, LONGEST_RETRY_PAUSE)).await;
        }
        reporting.delivered.add(batch.len() as i64, &[name]);
        reporting.health.record_attempt(false);
        reporting.warnings.update([]);
    }

    async fn post(&self, batch: &[Event]) -> Result<(), DeliveryError> {
        let mut request = self
            .client
            .current()
            .post(self.receiver.url.clone())
            .header(CONTENT_TYPE, "application/json")
            .headers(self.credentials.headers.clone())
            .timeout(self.timeout.duration)
            .body(self.payload(batch));
        if let Some(token) = &self.credentials.bearer_token {
            request = request.bearer_auth(token.read()?.trim());
        }
        match request.send().await {
            Ok(response) if response.status().is_success() => Ok(()),
            Ok(response) => {
                Err(DeliveryError::Status { status: response.status(), retry_after: retry_after(&response) })
            }
            Err(error) if error.is_timeout() => Err(DeliveryError::Timeout(self.timeout.clone())),
            Err(error) => Err(DeliveryError::Network(cause_without_url(&error))),
        }
    }

    fn payload(&self, batch: &[Event]) -> String {
        match self.receiver.kind {
            ReceiverKind::Alertmanager => payloads::alertmanager(batch, SystemTime::now() + self.valid_for),
            ReceiverKind::Webhook => payloads::webhook(batch),
            ReceiverKind::Slack => payloads::slack(batch),
        }
    }
}

#[async_trait::async_trait(?Send)]
impl Sink for Notifier {
    fn name(&self) -> &'static str {
        self.receiver.kind.as_str()
    }

    fn notification_queue(&self) -> Option<Queue> {
        Some(self.queue.clone())
    }

    fn on_published(&self, outcome: &CycleOutcome<'_>) {
        let dropped = self.queue.push(outcome.alert_events);
        self.dropped.add(dropped);
    }

    async fn run(&self, feed: Feed, instruments: Instruments) {
        let mut reporting = self.start_reporting(&instruments);
        match self.receiver.kind {
            ReceiverKind::Alertmanager => self.deliver_queue_and_resend(&feed, &mut reporting).await,
            ReceiverKind::Webhook => self.deliver_queue(BATCH_LIMIT, &mut reporting).await,
            // One message sums up the whole queue, so that the end of an outage does not flood the channel.
            ReceiverKind::Slack => self.deliver_queue(BatchLimit::NONE, &mut reporting).await,
        }
    }

    async fn flush(&self) {
        self.queue.wait_until_empty().await;
    }
}

/// Reads a `Retry-After` header that gives seconds. One that gives a date is ignored.
fn retry_after(response: &Response) -> Option<Duration> {
    let seconds = response.headers().get(RETRY_AFTER)?.to_str().ok()?.parse().ok()?;
    Some(Duration::from_secs(seconds))
}
