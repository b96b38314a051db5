//! Evaluates one alert rule on one row.

use common::{Row, RowKind, Selector};
use lagline_plugin::{Backlog, Condition, Label, Status};

use crate::template::Template;

pub struct Rule {
    pub name: String,
    pub row_kind: RowKind,
    pub selector: Selector,
    /// A row must meet all of these criteria.
    pub criteria: Vec<Criterion>,
    pub for_seconds: u32,
    /// The `only-seen-at-work` setting.
    pub only_active_groups: bool,
    pub labels: Vec<(String, Template)>,
    pub annotations: Vec<(String, Template)>,
}

pub enum Criterion {
    OffsetsAbove(Threshold),
    SecondsAbove(Threshold),
    HeadroomBelow(Threshold),
    StatusIn(Vec<Status>),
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
            Self::StatusIn(statuses) => has_status(backlog.status(), statuses, is_firing),
            _ if is_caught_up(backlog) => Some(false),
            Self::OffsetsAbove(threshold) => {
                is_above(backlog.offsets()? as f64, threshold.limit(is_firing), backlog.complete())
            }
            Self::SecondsAbove(threshold) => {
                let seconds = backlog.seconds()?;
                let is_exact = backlog.uncertainty_seconds() != Some(f64::INFINITY);
                is_above(seconds, threshold.limit(is_firing), is_exact)
            }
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

fn has_status(actual: Status, listed: &[Status], is_firing: bool) -> Option<bool> {
    if listed.contains(&actual) {
        return Some(true);
    }
    if actual == Status::Unknown {
        return None;
    }
    // A row shows only its worst status, so a worse status may be hiding the one that fired the alert.
    Some(is_firing && listed.iter().any(|&status| status > Status::Unknown && actual > status))
}

fn is_caught_up(backlog: Backlog) -> bool {
    backlog.complete() && backlog.offsets().unwrap_or(0) == 0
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
