//! Takes one receiver's events to it, in order, trying again until they are accepted or refused.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use http::header::CONTENT_TYPE;
use lagline_engine::alerts::Event;
use reqwest::{Client, StatusCode, Url};
use tokio::time::{Instant, sleep, timeout_at};

use super::queue::Queue;
use super::{Kind, Settings, forms};
use crate::Board;
use crate::http::{cause_without_url, client_builder};

const BATCH_EVENTS: usize = 200;
const BATCH_TEXT_BYTES: usize = 256 << 10;
const FIRST_PAUSE: Duration = Duration::from_millis(500);
const LONGEST_PAUSE: Duration = Duration::from_secs(30);
/// Alertmanager resolves an alert after this many intervals without word of it.
const INTERVALS_VALID: u32 = 4;
/// So that a short interval does not let a restart resolve alerts.
const LEAST_VALIDITY: Duration = Duration::from_secs(240);

pub(super) struct Courier {
    kind: Kind,
    url: Url,
    client: Client,
    resend_interval: Duration,
    timeout: Duration,
    queue: Arc<Queue>,
    board: Arc<Board>,
    last_trouble: Option<String>,
}

struct Undelivered {
    why: String,
    /// The receiver will never take this very request.
    refused: bool,
    retry_after: Option<Duration>,
}

impl Courier {
    pub fn new(
        kind: Kind,
        url: Url,
        settings: &Settings,
        queue: Arc<Queue>,
        board: Arc<Board>,
    ) -> Result<Self, String> {
        let client = client_builder(url.scheme() == "https").user_agent(concat!("lagline/", env!("CARGO_PKG_VERSION")));
        let client = client.build().map_err(|error| cause_without_url(&error))?;
        let Settings { resend_interval, timeout, .. } = *settings;
        Ok(Self { kind, url, client, resend_interval, timeout, queue, board, last_trouble: None })
    }

    pub async fn run(mut self) {
        // At once, for the alerts of a state file.
        let mut resend_at = Instant::now();
        loop {
            if self.kind == Kind::Alertmanager && Instant::now() >= resend_at {
                resend_at = Instant::now() + self.resend_interval;
                self.resend().await;
            }
            let batch = match self.kind {
                Kind::Alertmanager => {
                    let next = self.queue.next_batch(BATCH_EVENTS, BATCH_TEXT_BYTES);
                    timeout_at(resend_at, next).await.unwrap_or_default()
                }
                Kind::Webhook => self.queue.next_batch(BATCH_EVENTS, BATCH_TEXT_BYTES).await,
                // One message sums up all that wait, so that an outage does not flood a channel.
                Kind::Slack => self.queue.next_batch(usize::MAX, usize::MAX).await,
            };
            self.deliver(&batch).await;
        }
    }

    /// Whatever ends meanwhile is queued behind this, so the last word on each alert is the right one.
    async fn resend(&mut self) {
        let (mut batch, mut text_bytes) = (Vec::new(), 0);
        for alert in self.board.view().health.alerts.iter().filter(|alert| alert.fired_at_unix_ms.is_some()) {
            text_bytes += alert.text_bytes();
            batch.push(Event { alert: alert.clone(), resolved_at_unix_ms: None });
            if batch.len() == BATCH_EVENTS || text_bytes >= BATCH_TEXT_BYTES {
                self.deliver(&std::mem::take(&mut batch)).await;
                text_bytes = 0;
            }
        }
        self.deliver(&batch).await;
    }

    async fn deliver(&mut self, batch: &[Event]) {
        if batch.is_empty() {
            return;
        }
        let (mut pause, count) = (FIRST_PAUSE, batch.len() as u64);
        while let Err(Undelivered { why, refused, retry_after }) = self.post(batch).await {
            self.queue.count(|health| {
                health.failed_requests += 1;
                health.dropped += if refused { count } else { 0 };
            });
            if self.last_trouble.as_ref() != Some(&why) {
                let then = if refused { "they are dropped" } else { "trying again" };
                tracing::warn!(receiver = self.queue.receiver, "cannot deliver alerts: {why}; {then}");
            }
            self.last_trouble = Some(why);
            if refused {
                return;
            }
            sleep(pause.max(retry_after.unwrap_or_default()).min(LONGEST_PAUSE)).await;
            pause = LONGEST_PAUSE.min(pause * 2);
        }
        self.queue.count(|health| health.delivered += count);
        if self.last_trouble.take().is_some() {
            tracing::info!(receiver = self.queue.receiver, "alerts are delivered again");
        }
    }

    async fn post(&self, batch: &[Event]) -> Result<(), Undelivered> {
        let body = match self.kind {
            Kind::Alertmanager => {
                let valid_for = LEAST_VALIDITY.max(self.resend_interval * INTERVALS_VALID);
                forms::alertmanager(batch, SystemTime::now() + valid_for)
            }
            Kind::Webhook => forms::webhook(batch),
            Kind::Slack => forms::slack(batch),
        };
        let request = self.client.post(self.url.clone()).header(CONTENT_TYPE, "application/json").timeout(self.timeout);
        let response = request.body(body).send().await.map_err(|error| {
            let too_slow = format!("no answer within {:?}, the limit of --alerts.timeout", self.timeout);
            let why = if error.is_timeout() { too_slow } else { cause_without_url(&error) };
            Undelivered { why, refused: false, retry_after: None }
        })?;
        let status = response.status();
        if status.is_success() {
            return Ok(());
        }
        // Only these are about the content. A wrong path or password can be put right, and then nothing is lost.
        let about_content = [StatusCode::BAD_REQUEST, StatusCode::PAYLOAD_TOO_LARGE, StatusCode::UNPROCESSABLE_ENTITY];
        let seconds = response.headers().get("retry-after").and_then(|it| it.to_str().ok()?.parse().ok());
        Err(Undelivered {
            why: format!("it answered {status}"),
            refused: about_content.contains(&status),
            retry_after: seconds.map(Duration::from_secs),
        })
    }
}
