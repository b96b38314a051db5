//! Which alerts are pending or firing. Plugins say what holds now, and the book works out what began and ended.

mod book;
mod doubt;
mod subject;

use std::sync::Arc;

pub use self::book::{Book, MAX_ALERTS, Settings};
pub use self::subject::Subject;
use crate::Name;
use crate::decisions::label_bytes;
use crate::snapshot::Labels;

/// The source of the alerts that lagline raises about itself. No plugin has this name.
pub const HOST: &str = "lagline";

/// What makes two conditions of one source the same alert.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Identity {
    pub name: Name,
    pub subject: Subject,
}

/// A condition that holds now, checked.
#[derive(Clone, Debug, PartialEq)]
pub struct Raised {
    pub identity: Identity,
    pub labels: Labels,
    pub annotations: Labels,
    pub for_ms: u64,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Alert {
    /// Equal on every lagline that watches the same cluster with the same settings.
    pub key: Name,
    /// A plugin's name, or [`HOST`].
    pub source: Name,
    pub identity: Identity,
    /// With `alertname` and `alert_key`. Fixed once it fires, since receivers know an alert by its labels.
    pub labels: Labels,
    pub annotations: Labels,
    pub raised_at_unix_ms: u64,
    /// `None` while it is pending.
    pub fired_at_unix_ms: Option<u64>,
    /// It stands only because lagline cannot tell whether it has ended.
    pub held: bool,
}

/// An alert fired, or one that had fired ended.
#[derive(Clone, Debug, PartialEq)]
pub struct Event {
    pub alert: Arc<Alert>,
    pub resolved_at_unix_ms: Option<u64>,
}

impl Alert {
    pub fn text_bytes(&self) -> usize {
        label_bytes(&self.labels) + label_bytes(&self.annotations)
    }

    pub fn state(&self) -> &'static str {
        if self.fired_at_unix_ms.is_some() { "firing" } else { "pending" }
    }
}

impl Event {
    pub fn state(&self) -> &'static str {
        if self.resolved_at_unix_ms.is_some() { "resolved" } else { "firing" }
    }
}

/// Its name, the labels that tell it apart, and its summary.
impl std::fmt::Display for Alert {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let shown = self.labels.iter().filter(|(name, _)| !["alertname", "alert_key", "cluster"].contains(&&***name));
        write!(f, "{}{}", self.identity.name, crate::show_labels(shown))?;
        self.annotations.get("summary").map_or(Ok(()), |summary| write!(f, ": {summary}"))
    }
}
