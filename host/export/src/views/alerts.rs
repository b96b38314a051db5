//! The JSON views of alerts.

use lagline_engine::alerts::{Alert, Event};
use lagline_engine::model::Labels;
use schemars::JsonSchema;
use serde::Serialize;

use crate::json::time;

/// The body of a webhook request.
#[derive(Serialize)]
pub struct AlertList<'a> {
    alerts: Vec<AlertView<'a>>,
}

/// An alert that a plugin or lagline itself raised.
#[derive(Serialize, JsonSchema)]
pub struct AlertView<'a> {
    /// The key that tells this alert apart from all others. It is also the `alert_key` label.
    key: &'a str,
    /// The alert's name. It is also the `alertname` label.
    name: &'a str,
    /// The name of the plugin that raised the alert, or `lagline`.
    source: &'a str,
    /// `pending` or `firing`. In a webhook request, the state is `firing` or `resolved`.
    state: &'static str,
    /// True if the alert is kept only because the data that could resolve it is missing.
    held: bool,
    /// The alert's labels, as Alertmanager gets them.
    labels: &'a Labels,
    /// Texts that describe the alert, such as `summary`.
    annotations: &'a Labels,
    /// When the alert was first raised, in RFC 3339.
    raised_at: String,
    /// When the alert began to fire, in RFC 3339. Null while the alert is pending.
    fired_at: Option<String>,
    /// When the alert was resolved, in RFC 3339. Null while the alert is pending or firing.
    resolved_at: Option<String>,
}

impl<'a> AlertList<'a> {
    pub fn of_events(events: &'a [Event]) -> Self {
        let alerts = events.iter().map(|event| view_of(&event.alert, event.state(), event.resolved_at_unix_ms));
        Self { alerts: alerts.collect() }
    }
}

impl<'a> AlertView<'a> {
    pub fn of(alert: &'a Alert) -> Self {
        view_of(alert, alert.state(), None)
    }
}

fn view_of<'a>(alert: &'a Alert, state: &'static str, resolved_at_unix_ms: Option<u64>) -> AlertView<'a> {
    AlertView {
        key: &alert.key,
        name: &alert.identity.name,
        source: &alert.source,
        state,
        held: alert.held,
        labels: &alert.labels,
        annotations: &alert.annotations,
        raised_at: time(alert.raised_at_unix_ms),
        fired_at: alert.fired_at_unix_ms.map(time),
        resolved_at: resolved_at_unix_ms.map(time),
    }
}
