//! The settings of alert delivery, and the receivers that they name.

use std::collections::BTreeMap;
use std::time::Duration;

use http::HeaderMap;
use lagline_files::{FileError, Secret, TlsFiles};
use reqwest::Url;

use crate::named_timeout::NamedTimeout;

const MAX_RECEIVERS: usize = 16;
const ALERTMANAGER_PATH: &str = "/api/v2/alerts";

pub struct Settings {
    /// The kind and the URL of each receiver.
    pub receivers: Vec<(ReceiverKind, String)>,
    /// By the name of the receiver. A receiver without an entry gets none.
    pub credentials: BTreeMap<String, Credentials>,
    /// How often the firing alerts are sent to Alertmanager again. It resolves an alert that is not repeated.
    pub resend_interval: Duration,
    /// How long a process that starts without state may take to raise an alert again.
    pub warm_up: Duration,
    /// The timeout of one request.
    pub timeout: NamedTimeout,
}

#[derive(Clone, Default)]
pub struct Credentials {
    pub bearer_token: Option<Secret>,
    pub headers: HeaderMap,
    pub tls: TlsFiles,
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

    pub(super) fn flag(self) -> String {
        format!("--alerts.{}", self.as_str())
    }
}

/// Names the first webhook `webhook`, the second `webhook-2`, and so on.
pub fn receiver_names(receivers: &[(ReceiverKind, String)]) -> Vec<String> {
    let name = |(index, (kind, _)): (usize, &(ReceiverKind, String))| {
        let number = receivers[..index].iter().filter(|(earlier, _)| earlier == kind).count() + 1;
        if number == 1 { kind.as_str().to_owned() } else { format!("{}-{number}", kind.as_str()) }
    };
    receivers.iter().enumerate().map(name).collect()
}

pub(super) struct Receiver {
    pub kind: ReceiverKind,
    /// The value of the `receiver` label.
    pub name: String,
    pub url: Url,
}

impl Settings {
    /// No error quotes a URL, which can hold a secret.
    pub(super) fn parse_receivers(&self) -> Result<Vec<Receiver>, FileError> {
        if let Some((kind, _)) = self.receivers.get(MAX_RECEIVERS) {
            return Err(FileError::new(&kind.flag(), format!("there may be at most {MAX_RECEIVERS} receivers")));
        }
        let mut receivers = Vec::new();
        for (&(kind, ref url), name) in self.receivers.iter().zip(receiver_names(&self.receivers)) {
            let invalid = || FileError::new(&kind.flag(), "expected an http:// or https:// URL");
            receivers.push(Receiver { kind, name, url: parse_url(kind, url).ok_or_else(invalid)? });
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

    fn names(kinds: &[ReceiverKind]) -> Result<Vec<String>, FileError> {
        let settings = Settings {
            receivers: kinds.iter().map(|&kind| (kind, "http://127.0.0.1".to_owned())).collect(),
            credentials: BTreeMap::new(),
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
        let error = names(&[Slack; MAX_RECEIVERS + 1]).unwrap_err();
        assert_eq!(error.to_string(), "--alerts.slack: there may be at most 16 receivers");
    }
}
