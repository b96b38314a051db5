//! Alert delivery. Each receiver has a task and a bounded queue, so none can delay a cycle or another receiver.

mod courier;
mod forms;
mod queue;

use std::sync::Arc;
use std::time::Duration;

use lagline_engine::alerts::Event;
use reqwest::Url;
use tracing::Instrument;

use self::courier::Courier;
pub(crate) use self::forms::Listing;
use self::queue::Queue;
use crate::Board;

const MAX_RECEIVERS: usize = 16;
const ALERTMANAGER_PATH: &str = "/api/v2/alerts";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Alertmanager,
    Webhook,
    Slack,
}

pub struct Settings {
    /// Each with its URL.
    pub receivers: Vec<(Kind, String)>,
    /// To Alertmanager, which forgets an alert that is not repeated.
    pub resend_interval: Duration,
    pub timeout: Duration,
}

/// It never quotes a URL, which can hold a secret.
#[derive(Debug, thiserror::Error)]
#[error("--alerts.{}: {why}", kind.as_str())]
pub struct SettingsError {
    kind: Kind,
    why: String,
}

#[derive(Clone, Default)]
pub struct Outbox(Vec<Arc<Queue>>);

impl Kind {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Alertmanager => "alertmanager",
            Self::Webhook => "webhook",
            Self::Slack => "slack",
        }
    }
}

impl Outbox {
    /// Connects to nothing yet. It needs a tokio runtime.
    pub fn start(settings: &Settings, board: &Arc<Board>) -> Result<Self, SettingsError> {
        let mut queues = Vec::new();
        for (at, (kind, url)) in settings.receivers.iter().enumerate() {
            let refuse = |why: String| SettingsError { kind: *kind, why };
            if at == MAX_RECEIVERS {
                return Err(refuse(format!("there may be at most {MAX_RECEIVERS} receivers")));
            }
            let url = parse_url(*kind, url).ok_or_else(|| refuse("expected an http:// or https:// URL".to_owned()))?;
            let name = match settings.receivers[..at].iter().filter(|(earlier, _)| earlier == kind).count() {
                0 => kind.as_str().to_owned(),
                earlier => format!("{}-{}", kind.as_str(), earlier + 1),
            };
            let queue = Arc::new(Queue::new(name, board.clone()));
            tokio::spawn(
                Courier::new(*kind, url, settings, queue.clone(), board.clone())
                    .map_err(refuse)?
                    .run()
                    .in_current_span(),
            );
            queues.push(queue);
        }
        Ok(Self(queues))
    }

    /// The board must already show the alerts as they stand after `events`.
    pub fn send(&self, events: &[Event]) {
        self.0.iter().for_each(|queue| queue.add(events));
    }

    pub async fn until_empty(&self) {
        for queue in &self.0 {
            queue.until_empty().await;
        }
    }
}

fn parse_url(kind: Kind, text: &str) -> Option<Url> {
    let mut url = Url::parse(text.trim()).ok().filter(|url| ["http", "https"].contains(&url.scheme()))?;
    if kind == Kind::Alertmanager {
        let path =
            format!("{}{ALERTMANAGER_PATH}", url.path().trim_end_matches('/').trim_end_matches(ALERTMANAGER_PATH));
        url.set_path(&path);
    }
    Some(url)
}

#[test]
fn alertmanagers_path_is_added_once() {
    for given in ["http://am/prefix", "http://am/prefix/", " http://am/prefix/api/v2/alerts\n"] {
        assert_eq!(parse_url(Kind::Alertmanager, given).unwrap().as_str(), "http://am/prefix/api/v2/alerts");
    }
    assert_eq!(parse_url(Kind::Alertmanager, "am:9093"), None);
}
