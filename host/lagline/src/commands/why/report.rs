//! The text that `lagline why` prints, from a group's row of the API.

use std::collections::BTreeMap;
use std::fmt;

use lagline_engine::model::escape_controls;
use serde::Deserialize;

use crate::terminal::format_seconds;

#[derive(Deserialize)]
pub struct GroupReport {
    group: String,
    status: String,
    lag: Option<u64>,
    lag_seconds: Option<f64>,
    lag_uncertainty_seconds: Option<f64>,
    trend: Option<String>,
    catch_up_seconds: Option<f64>,
    cause: Option<Cause>,
}

#[derive(Deserialize)]
struct Cause {
    kind: String,
    since: String,
    evidence: BTreeMap<String, f64>,
    summary: String,
    next_step: String,
    commands: Vec<String>,
}

impl GroupReport {
    fn headline(&self) -> String {
        let mut line = format!("{}: status {}", self.group, self.status);
        if let Some(lag) = self.lag {
            line += &format!(", lag {lag}");
        }
        if let Some(seconds) = self.lag_seconds {
            let bound = if self.lag_uncertainty_seconds.is_none() { "at least " } else { "" };
            line += &format!(", {bound}{} behind", format_seconds(seconds));
        }
        line
    }

    fn without_a_cause(&self) -> String {
        match (self.status.as_str(), self.trend.as_deref(), self.catch_up_seconds) {
            ("ok", Some("recovering"), Some(seconds)) => format!("The group is catching up, and needs about {} more.", format_seconds(seconds)),
            ("ok", _, Some(0.0)) => "The group is no further behind than its commits explain.".to_owned(),
            ("abandoned", ..) => "The group has commits on a topic that none of its members reads any more.".to_owned(),
            _ => "lagline has found no cause so far. It finds one when a group stays behind for longer than its commits explain.".to_owned(),
        }
    }
}

impl fmt::Display for GroupReport {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut lines = vec![self.headline(), String::new()];
        match &self.cause {
            None => lines.push(self.without_a_cause()),
            Some(cause) => {
                lines.push(format!("Cause      {}, since {}", cause.kind, cause.since));
                lines.push(format!("           {}", cause.summary));
                if !cause.evidence.is_empty() {
                    let figures =
                        cause.evidence.iter().map(|(name, value)| format!("{name}={}", (value * 10.0).round() / 10.0));
                    lines.push(format!("Evidence   {}", Vec::from_iter(figures).join("  ")));
                }
                lines.push(format!("Next step  {}", cause.next_step));
                lines.extend(cause.commands.iter().map(|command| format!("           {command}")));
            }
        }
        formatter.write_str(&Vec::from_iter(lines.iter().map(|line| escape_controls(line))).join("\n"))
    }
}
