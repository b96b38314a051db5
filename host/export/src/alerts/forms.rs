//! An alert in each receiver's JSON.

use std::sync::Arc;
use std::time::SystemTime;

use lagline_engine::alerts::{Alert, Event};
use lagline_engine::escape_controls;
use lagline_engine::snapshot::Labels;
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::{Value, json};

use crate::json::time;

const SLACK_LINES: usize = 20;
const SLACK_LINE_BYTES: usize = 400;

/// The alerts in `/api/v1/alerts`, and the body of a webhook's request.
#[derive(Serialize, JsonSchema)]
pub(crate) struct Listing<'a> {
    alerts: Vec<OwnForm<'a>>,
}

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Alert")]
struct OwnForm<'a> {
    key: &'a str,
    name: &'a str,
    /// The plugin that raised it, or lagline.
    source: &'a str,
    /// pending or firing.
    state: &'static str,
    /// It stands only because nothing is known to the contrary.
    held: bool,
    labels: &'a Labels,
    annotations: &'a Labels,
    raised_at: String,
    fired_at: Option<String>,
    resolved_at: Option<String>,
}

impl<'a> Listing<'a> {
    pub fn of(alerts: &'a [Arc<Alert>]) -> Self {
        Self { alerts: alerts.iter().map(|alert| own_form(alert, alert.state(), None)).collect() }
    }
}

pub(super) fn webhook(events: &[Event]) -> String {
    let alerts = events.iter().map(|event| own_form(&event.alert, event.state(), event.resolved_at_unix_ms));
    json!(Listing { alerts: alerts.collect() }).to_string()
}

fn own_form<'a>(alert: &'a Alert, state: &'static str, resolved_at_unix_ms: Option<u64>) -> OwnForm<'a> {
    OwnForm {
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

pub(super) fn alertmanager(events: &[Event], valid_until: SystemTime) -> String {
    let alert = |Event { alert, resolved_at_unix_ms }: &Event| {
        json!({
            "labels": alert.labels,
            "annotations": alert.annotations,
            "startsAt": alert.fired_at_unix_ms.map(time),
            "endsAt": resolved_at_unix_ms.map_or_else(|| humantime::format_rfc3339_millis(valid_until).to_string(), time),
        })
    };
    events.iter().map(alert).collect::<Value>().to_string()
}

pub(super) fn slack(events: &[Event]) -> String {
    let (shown, rest) = events.split_at(events.len().min(SLACK_LINES));
    let mut lines: Vec<_> = shown.iter().map(slack_line).collect();
    if !rest.is_empty() {
        let resolved = rest.iter().filter(|event| event.resolved_at_unix_ms.is_some()).count();
        lines.push(format!("and {} more fired, and {resolved} more were resolved", rest.len() - resolved));
    }
    // Without markup or link previews, so that a group's name stays text.
    json!({ "text": lines.join("\n"), "mrkdwn": false, "parse": "none", "unfurl_links": false }).to_string()
}

fn slack_line(event: &Event) -> String {
    let Alert { identity, labels, annotations, .. } = &*event.alert;
    let shown = labels.iter().filter(|(name, _)| !["alertname", "alert_key"].contains(&&***name));
    let labels: Vec<_> = shown.map(|(name, value)| format!("{name}={value}")).collect();
    // The summary of a resolved alert describes the trouble as if it still stood.
    let summary = annotations.get("summary").filter(|_| event.resolved_at_unix_ms.is_none());
    let summary = summary.map_or(String::new(), |text| format!(": {text}"));
    let line = format!("[{}] {}{summary} ({})", event.state().to_uppercase(), identity.name, labels.join(", "));
    let line = escape_controls(&line[..line.floor_char_boundary(SLACK_LINE_BYTES)]);
    line.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}
