//! The JSON of the state file. Released files hold these names, so a field is never renamed, and a new one is optional.

use std::collections::BTreeMap;
use std::num::NonZeroU64;

use lagline_engine::model::Labels;
use lagline_engine::{Name, alerts};
use serde::{Deserialize, Serialize};

pub(super) const VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
pub(super) struct StateFile {
    pub lagline_state: u32,
    pub cluster_id: Option<Name>,
    /// Each plugin's state, in Base64.
    pub plugins: BTreeMap<Name, String>,
    pub alerts: Vec<Alert>,
    /// The notifications that each receiver has yet to accept, oldest first.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub undelivered: BTreeMap<Name, Vec<Notification>>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Notification {
    pub alert: Alert,
    pub resolved_at_unix_ms: Option<u64>,
}

/// The one field that a state file of any version has.
#[derive(Deserialize)]
pub(super) struct Version {
    pub lagline_state: u32,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Alert {
    pub key: Name,
    pub source: Name,
    pub name: Name,
    #[serde(with = "Subject")]
    pub subject: alerts::Subject,
    pub labels: Labels,
    pub annotations: Labels,
    pub raised_at_unix_ms: u64,
    pub fired_at_unix_ms: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pending_ms: Option<NonZeroU64>,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "alerts::Subject", rename_all = "snake_case")]
enum Subject {
    Labels(Labels),
    Broker(i32),
    Topic(Name),
    Partition { topic: Name, number: i32 },
    Group(Name),
    Member { group: Name, id: Name },
    Subscription { group: Name, topic: Name },
    Position { group: Name, topic: Name, number: i32 },
}
