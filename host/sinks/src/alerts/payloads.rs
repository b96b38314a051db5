//! The JSON body of a request to each kind of receiver.

use std::time::SystemTime;

use lagline_engine::alerts::{Alert, Event};
use lagline_engine::model::escape_controls;
use lagline_export::json::time;
use lagline_export::views::alerts::AlertList;
use serde_json::{Value, json};

const MAX_SLACK_LINES: usize = 20;
const MAX_SLACK_LINE_BYTES: usize = 400;

pub(super) fn webhook(events: &[Event]) -> String {
    json!(AlertList::of_events(events)).to_string()
}

/// Alertmanager resolves a firing alert by itself at `valid_until`, unless the alert is sent again before then.
pub(super) fn alertmanager(events: &[Event], valid_until: SystemTime) -> String {
    let mut alerts = Vec::new();
    for Event { alert, resolved_at_unix_ms } in events {
        let ends_at = match *resolved_at_unix_ms {
            Some(unix_ms) => time(unix_ms),
            None => humantime::format_rfc3339_millis(valid_until).to_string(),
        };
        let mut body = json!({
            "labels": alert.labels,
            "annotations": alert.annotations,
            "startsAt": alert.fired_at_unix_ms.map(time),
            "endsAt": ends_at,
        });
        if let Some(link) = alert.annotations.get("link").filter(|link| reqwest::Url::parse(link).is_ok()) {
            body["generatorURL"] = json!(link);
        }
        alerts.push(body);
    }
    Value::Array(alerts).to_string()
}

pub(super) fn slack(events: &[Event]) -> String {
    let (shown, rest) = events.split_at(events.len().min(MAX_SLACK_LINES));
    let mut lines: Vec<_> = shown.iter().map(slack_line).collect();
    if !rest.is_empty() {
        let resolved = rest.iter().filter(|event| event.resolved_at_unix_ms.is_some()).count();
        let fired = rest.len() - resolved;
        lines.push(format!("and {fired} more fired, and {resolved} more were resolved"));
    }
    // Markup and link previews are off, so that a group's name stays plain text.
    json!({ "text": lines.join("\n"), "mrkdwn": false, "parse": "none", "unfurl_links": false }).to_string()
}

fn slack_line(event: &Event) -> String {
    let Alert { identity, labels, annotations, .. } = &*event.alert;
    let mut line = format!("[{}] {}", event.state().to_uppercase(), identity.name);
    // A resolved alert's summary is left out, because it describes a condition that has ended.
    if event.resolved_at_unix_ms.is_none()
        && let Some(summary) = annotations.get("summary")
    {
        line += &format!(": {summary}");
    }
    let mut shown_labels = Vec::new();
    for (name, value) in labels {
        if !matches!(&**name, "alertname" | "alert_key") {
            shown_labels.push(format!("{name}={value}"));
        }
    }
    line += &format!(" ({})", shown_labels.join(", "));

    let mut lines = vec![slack_text(&line)];
    if event.resolved_at_unix_ms.is_none() {
        let details = ["cause", "next_step", "link"].into_iter().filter_map(|name| annotations.get(name));
        lines.extend(details.map(|text| format!("    {}", slack_text(text))));
    }
    lines.join("\n")
}

fn slack_text(text: &str) -> String {
    let text = &text[..text.floor_char_boundary(MAX_SLACK_LINE_BYTES)];
    escape_controls(text).replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}
