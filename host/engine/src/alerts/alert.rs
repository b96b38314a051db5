//! An alert, and the events of its firing and resolving.

use std::fmt;
use std::sync::Arc;

use super::subject::Subject;
use crate::model::{Labels, Name, label_bytes, show_labels};

/// The source of the alerts that lagline raises about itself. No plugin has this name.
pub const HOST: &str = "lagline";

/// Two conditions from one source are the same alert if their identities are equal.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Identity {
    pub name: Name,
    pub subject: Subject,
}

/// A condition that a source says holds now, and that has passed the checks.
#[derive(Clone, Debug, PartialEq)]
pub struct RaisedAlert {
    pub identity: Identity,
    pub labels: Labels,
    pub annotations: Labels,
    /// How long the condition must hold before the alert fires.
    pub for_ms: u64,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Alert {
    /// The key is equal on every lagline that watches the same cluster with the same settings.
    pub key: Name,
    /// A plugin's name, or [`HOST`].
    pub source: Name,
    pub identity: Identity,
    /// The labels include `alertname` and `alert_key`. They are fixed once the alert fires, since receivers know an
    /// alert by its labels.
    pub labels: Labels,
    pub annotations: Labels,
    pub raised_at_unix_ms: u64,
    /// How long lagline saw the condition hold while the alert was pending. Time without data does not count.
    pub pending_ms: u64,
    /// `None` while the alert is pending.
    pub fired_at_unix_ms: Option<u64>,
    /// The alert is kept only because lagline cannot tell whether it has ended.
    pub held: bool,
}

impl Alert {
    pub fn text_bytes(&self) -> usize {
        label_bytes(&self.labels) + label_bytes(&self.annotations)
    }

    pub fn state(&self) -> &'static str {
        if self.has_fired() { "firing" } else { "pending" }
    }

    pub(super) fn has_fired(&self) -> bool {
        self.fired_at_unix_ms.is_some()
    }
}

/// Shows the alert's name, the labels that tell it from other alerts, and its summary.
impl fmt::Display for Alert {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let is_shown = |name: &str| !matches!(name, "alertname" | "alert_key" | "cluster");
        let labels = show_labels(self.labels.iter().filter(|(name, _)| is_shown(name)));
        write!(formatter, "{}{labels}", self.identity.name)?;
        if let Some(summary) = self.annotations.get("summary") {
            write!(formatter, ": {summary}")?;
        }
        Ok(())
    }
}

/// An alert fired, or one that had fired was resolved.
#[derive(Clone, Debug, PartialEq)]
pub struct Event {
    pub alert: Arc<Alert>,
    pub resolved_at_unix_ms: Option<u64>,
}

impl Event {
    pub fn state(&self) -> &'static str {
        if self.resolved_at_unix_ms.is_some() { "resolved" } else { "firing" }
    }
}
