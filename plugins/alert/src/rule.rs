//! When a rule holds.

use common::{Level, Row, Selector};
use lagline_plugin::{Backlog, Condition, Label, Status};

use crate::template::Template;

pub struct Rule {
    pub name: String,
    pub level: Level,
    pub selector: Selector,
    /// All must be met.
    pub tests: Vec<Test>,
    pub for_seconds: u32,
    pub only_seen_at_work: bool,
    pub labels: Vec<(String, Template)>,
    pub annotations: Vec<(String, Template)>,
}

pub enum Test {
    OffsetsAbove(Threshold),
    SecondsAbove(Threshold),
    HeadroomBelow(Threshold),
    Status(Vec<Status>),
}

pub struct Threshold {
    pub to_fire: f64,
    pub to_clear: f64,
}

impl Rule {
    /// What is unknown starts no alert, and ends none.
    pub fn holds(&self, backlog: Backlog, is_firing: bool) -> bool {
        self.tests.iter().all(|test| test.is_met(backlog, is_firing).unwrap_or(is_firing))
    }

    pub fn condition(&self, row: Row) -> Condition {
        let fill = |templates: &[(String, Template)]| {
            templates.iter().map(|(name, template)| Label::new(name, template.fill(row))).collect()
        };
        Condition {
            labels: fill(&self.labels),
            annotations: fill(&self.annotations),
            ..Condition::on(row, &self.name).after_seconds(self.for_seconds)
        }
    }
}

impl Test {
    fn is_met(&self, backlog: Backlog, is_firing: bool) -> Option<bool> {
        let limit = |threshold: &Threshold| if is_firing { threshold.to_clear } else { threshold.to_fire };
        // A lower bound can show that a limit is passed, but not that it is kept.
        let above =
            |value: f64, threshold, is_exact| (value > limit(threshold) || is_exact).then(|| value > limit(threshold));
        let nothing_waits = || backlog.complete() && backlog.offsets().unwrap_or(0) == 0;
        match self {
            Self::Status(statuses) => match backlog.status() {
                status if statuses.contains(&status) => Some(true),
                Status::Unknown => None,
                // A row shows only its worst status, so a worse one may be hiding this one.
                status => Some(is_firing && statuses.iter().any(|&listed| listed > Status::Unknown && status > listed)),
            },
            _ if nothing_waits() => Some(false),
            Self::OffsetsAbove(threshold) => above(backlog.offsets()? as f64, threshold, backlog.complete()),
            Self::SecondsAbove(threshold) => {
                above(backlog.seconds()?, threshold, backlog.uncertainty_seconds() != Some(f64::INFINITY))
            }
            Self::HeadroomBelow(threshold) => Some(backlog.retention_headroom_seconds()? < limit(threshold)),
        }
    }
}
