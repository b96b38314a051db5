//! Evaluates one alert rule on one row.

use common::{Row, RowKind, Selector};
use lagline_plugin::{Backlog, Condition, Label, Status};
use serde::Deserialize;

use crate::template::Template;

pub struct Rule {
    pub name: String,
    pub row_kind: RowKind,
    pub selector: Selector,
    /// A row must meet all of these criteria.
    pub criteria: Vec<Criterion>,
    pub for_seconds: u32,
    /// Whether the row's group must have been active, or must not have been. `None` allows both.
    pub has_been_active: Option<bool>,
    pub labels: Vec<(String, Template)>,
    pub annotations: Vec<(String, Template)>,
}

pub enum Criterion {
    OffsetsAbove(Threshold),
    SecondsAbove(Threshold),
    HeadroomBelow(Threshold),
    StatusIn(Vec<Status>),
    /// The oldest unread record has waited for less than this many seconds.
    YoungerThan(f64),
    Uncommitted(Uncommitted),
    /// Every partition of the row could be read.
    Complete,
}

/// How a rule treats a row that is stuck only on partitions that a member holds and has never committed.
#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Uncommitted {
    Exclude,
    Only,
}

pub struct Threshold {
    pub to_fire: f64,
    pub to_clear: f64,
}

impl Rule {
    /// An unknown value neither starts an alert nor resolves one.
    pub fn is_met(&self, backlog: Backlog, is_firing: bool) -> bool {
        self.criteria.iter().all(|criterion| criterion.is_met(backlog, is_firing).unwrap_or(is_firing))
    }

    pub fn condition(&self, row: Row) -> Condition {
        Condition {
            labels: render_all(&self.labels, row),
            annotations: render_all(&self.annotations, row),
            ..Condition::on(row, &self.name).after_seconds(self.for_seconds)
        }
    }
}

fn render_all(templates: &[(String, Template)], row: Row) -> Vec<Label> {
    templates.iter().map(|(name, template)| Label::new(name, template.render(row))).collect()
}

impl Criterion {
    /// Returns `None` when the value that the criterion needs is unknown.
    fn is_met(&self, backlog: Backlog, is_firing: bool) -> Option<bool> {
        match self {
            Self::StatusIn(statuses) => has_status(backlog, statuses, is_firing),
            Self::Complete => backlog.complete().then_some(true),
            Self::Uncommitted(Uncommitted::Exclude) => {
                let may_be_without_commit = backlog.status() == Status::Stalled && backlog.stuck_partitions().is_none();
                (backlog.complete() || !may_be_without_commit).then(|| !is_stuck_only_without_commit(backlog))
            }
            // A worse status may be hiding the partition that fired the alert.
            Self::Uncommitted(Uncommitted::Only) => {
                let may_be_hidden = is_firing && backlog.status() >= Status::Stalled;
                let is_met = is_stuck_only_without_commit(backlog) || may_be_hidden;
                (is_met || backlog.complete()).then_some(is_met)
            }
            Self::YoungerThan(limit) => {
                let seconds = backlog.seconds()?;
                is_above(seconds, *limit, backlog.uncertainty_seconds() != Some(f64::INFINITY))
                    .map(|is_older| !is_older)
            }
            _ if is_caught_up(backlog) => Some(false),
            Self::OffsetsAbove(threshold) => {
                is_above(backlog.offsets()? as f64, threshold.limit(is_firing), backlog.complete())
            }
            Self::SecondsAbove(threshold) => is_lag_above(backlog, threshold.limit(is_firing)),
            Self::HeadroomBelow(threshold) => Some(backlog.retention_headroom_seconds()? < threshold.limit(is_firing)),
        }
    }
}

impl Threshold {
    /// Without a threshold to clear at, an alert clears at the threshold that fired it.
    pub fn new(to_fire: f64, to_clear: Option<f64>) -> Self {
        Self { to_fire, to_clear: to_clear.unwrap_or(to_fire) }
    }

    fn limit(&self, is_firing: bool) -> f64 {
        if is_firing { self.to_clear } else { self.to_fire }
    }
}

fn has_status(backlog: Backlog, listed: &[Status], is_firing: bool) -> Option<bool> {
    let actual = backlog.status();
    if listed.contains(&actual) {
        return Some(true);
    }
    // If every partition was read, one that fired the alert would still show its status, whatever else is undecided.
    if actual == Status::Unknown && !backlog.complete() {
        return None;
    }
    // A row shows only its worst status, so a worse status may be hiding the one that fired the alert.
    Some(is_firing && listed.iter().any(|&status| status > Status::Unknown && actual > status))
}

/// Under `read_committed`, an open transaction can keep records waiting at a lag of 0 offsets.
fn is_caught_up(backlog: Backlog) -> bool {
    backlog.complete() && backlog.offsets().unwrap_or(0) == 0 && backlog.seconds().unwrap_or(0.0) == 0.0
}

/// A partition without a commit has a stalled time only after a whole status window. It is `stalled` then if its group
/// commits elsewhere, and otherwise `unknown`.
fn is_stuck_only_without_commit(backlog: Backlog) -> bool {
    let has_no_commit = backlog.complete() && backlog.offsets().is_none();
    (backlog.status() == Status::Stalled && backlog.stuck_partitions() == Some(0.0))
        || (has_no_commit && backlog.stalled_seconds().is_some())
}

fn is_lag_above(backlog: Backlog, limit: f64) -> Option<bool> {
    let seconds = backlog.seconds()?;
    let uncertainty = backlog.uncertainty_seconds().unwrap_or(0.0);
    // The true lag may be 0, as when only transaction markers may follow the commit.
    if seconds > limit && uncertainty.is_finite() && uncertainty >= seconds {
        return (backlog.status() == Status::Unknown).then_some(false);
    }
    is_above(seconds, limit, uncertainty.is_finite())
}

/// A value that is not exact is a lower bound. It can prove that the limit is exceeded, but not that the limit is kept.
fn is_above(value: f64, limit: f64, is_exact: bool) -> Option<bool> {
    if value > limit {
        Some(true)
    } else if is_exact {
        Some(false)
    } else {
        None
    }
}
