//! The settings of alert delivery, and the receivers that they name.

use std::time::Duration;

use reqwest::Url;

use crate::named_timeout::NamedTimeout;

const MAX_RECEIVERS: usize = 16;
const ALERTMANAGER_PATH: &str = "/api/v2/alerts";

pub struct Settings {
    /// The kind and the URL of each receiver.
    pub receivers: Vec<(ReceiverKind, String)>,
    /// How often the firing alerts are sent to Alertmanager again. It resolves an alert that is not repeated.
    pub resend_interval: Duration,
    /// How long a process that starts without state may take to raise an alert again.
    pub warm_up: Duration,
    /// The timeout of one request.
    pub timeout: NamedTimeout,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ReceiverKind {
    Alertmanager,
    Webhook,
    Slack,
}

impl ReceiverKind {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Alertmanager => "alertmanager",
            Self::Webhook => "webhook",
            Self::Slack => "slack",
        }
    }
}

/// A receiver cannot be used. No message quotes the URL, which can hold a secret.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum ReceiverError {
    #[error("there may be at most {MAX_RECEIVERS} receivers")]
    TooMany(ReceiverKind),
    #[error("expected an http:// or https:// URL")]
    InvalidUrl(ReceiverKind),
    #[error("cannot set up the HTTP client: {cause}")]
    HttpClient { kind: ReceiverKind, cause: String },
}

impl ReceiverError {
    pub fn kind(&self) -> ReceiverKind {
        match *self {
            Self::TooMany(kind) | Self::InvalidUrl(kind) | Self::HttpClient { kind, .. } => kind,
        }
    }
}

pub(super) struct Receiver {
    pub kind: ReceiverKind,
    /// The value of the `receiver` label: `webhook` for the first webhook, `webhook-2` for the second, and so on.
    pub name: String,
    pub url: Url,
}

impl Settings {
    pub(super) fn parse_receivers(&self) -> Result<Vec<Receiver>, ReceiverError> {
        let mut receivers: Vec<Receiver> = Vec::new();
        for &(kind, ref url) in &self.receivers {
            if receivers.len() == MAX_RECEIVERS {
                return Err(ReceiverError::TooMany(kind));
            }
            let url = parse_url(kind, url).ok_or(ReceiverError::InvalidUrl(kind))?;
            let number = receivers.iter().filter(|earlier| earlier.kind == kind).count() + 1;
            let name = if number == 1 { kind.as_str().to_owned() } else { format!("{}-{number}", kind.as_str()) };
            receivers.push(Receiver { kind, name, url });
        }
        Ok(receivers)
    }
}

fn parse_url(kind: ReceiverKind, text: &str) -> Option<Url> {
    let mut url = Url::parse(text.trim()).ok()?;
    if !matches!(url.scheme(), "http" | "https") {
        return None;
    }
    if kind == ReceiverKind::Alertmanager {
        let prefix = url.path().trim_end_matches('/').trim_end_matches(ALERTMANAGER_PATH);
        url.set_path(&format!("{prefix}{ALERTMANAGER_PATH}"));
    }
    Some(url)
}

#[cfg(test)]
mod tests {
    use super::ReceiverKind::{Alertmanager, Slack, Webhook};
    use super::*;

    fn names(kinds: &[ReceiverKind]) -> Result<Vec<String>, ReceiverError> {
        let settings = Settings {
            receivers: kinds.iter().map(|&kind| (kind, "http://127.0.0.1".to_owned())).collect(),
            resend_interval: Duration::ZERO,
            warm_up: Duration::ZERO,
            timeout: NamedTimeout::new("--timeout", Duration::ZERO),
        };
        Ok(settings.parse_receivers()?.into_iter().map(|receiver| receiver.name).collect())
    }

    #[test]
    fn alertmanagers_path_is_added_once() {
        for given in ["http://am/prefix", "http://am/prefix/", " http://am/prefix/api/v2/alerts\n"] {
            assert_eq!(parse_url(Alertmanager, given).unwrap().as_str(), "http://am/prefix/api/v2/alerts");
        }
        assert_eq!(parse_url(Alertmanager, "am:9093"), None);
    }

    #[test]
    fn receivers_are_numbered_by_kind() {
        assert_eq!(names(&[Webhook, Slack, Webhook]).unwrap(), ["webhook", "slack", "webhook-2"]);
    }

    #[test]
    fn the_number_of_receivers_is_limited() {
        assert!(names(&[Slack; MAX_RECEIVERS]).is_ok());
        assert_eq!(names(&[Slack; MAX_RECEIVERS + 1]), Err(ReceiverError::TooMany(Slack)));
    }
}
