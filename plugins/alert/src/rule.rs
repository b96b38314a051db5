//! Evaluates one alert rule on one row.

use std::collections::BTreeMap;

use common::{Row, RowKind, Selector};
use lagline_plugin::{Backlog, Condition, Group, Label, Status};
use serde::Deserialize;

use crate::memory::Memory;
use crate::template::{Rows, Template};

pub struct Rule {
    pub name: String,
    pub row_kind: RowKind,
    /// The rows are groups, and those whose cause names the same broker share one alert.
    pub is_per_broker: bool,
    pub selector: Selector,
    /// A row must meet all of these criteria, and its group all of the next.
    pub criteria: Vec<Criterion>,
    pub group_criteria: Vec<GroupCriterion>,
    /// The range of the row's offsets per second.
    pub produce_rate: Option<Range>,
    /// The topic must be silent now, after at least this many seconds of traffic without a break.
    pub silent_after: Option<f64>,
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
    ConsumeRate(Range),
}

pub enum GroupCriterion {
    /// The group has a cause of one of these kinds, and the trouble has not ended.
    CauseIn(Vec<String>),
    /// A cause of one of these kinds starts no alert, but does not resolve one either.
    CauseNotIn(Vec<String>),
    Members(Range),
    /// The range of the number of rebalances within the last status window.
    Rebalances(Range),
}

/// The values strictly between two limits.
#[derive(Clone, Copy, Deserialize)]
#[serde(deny_unknown_fields, expecting = "the key `above`, the key `below`, or both")]
pub struct Range {
    pub above: Option<f64>,
    pub below: Option<f64>,
}

impl Range {
    fn contains(self, value: impl Into<f64>) -> bool {
        let value = value.into();
        self.above.is_none_or(|limit| value > limit) && self.below.is_none_or(|limit| value < limit)
    }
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
    pub fn is_met(&self, row: Row, is_firing: bool, memory: &Memory) -> bool {
        let holds = |verdict: Option<bool>| verdict.unwrap_or(is_firing);
        let (Some(backlog), Some(group)) = (row.backlog(), row.group()) else {
            let Some(topic) = row.topic() else { return false };
            let busy_time = memory.topic_traffic.busy_time_before_silence(topic);
            return self.produce_rate.is_none_or(|range| holds(topic.produce_rate().map(|rate| range.contains(rate))))
                && self.silent_after.is_none_or(|least| busy_time.is_some_and(|time| time as f64 >= least));
        };
        self.criteria.iter().all(|criterion| holds(criterion.is_met(backlog, is_firing)))
            && self.group_criteria.iter().all(|criterion| holds(criterion.is_met(group)))
            && self.produce_rate.is_none_or(|range| holds(backlog.produce_rate().map(|rate| range.contains(rate))))
            && match self.has_been_active {
                // The plugin's state may have been lost since the alert fired.
                Some(true) => is_firing || memory.active_groups.contains(group),
                Some(false) => !memory.active_groups.contains(group),
                None => true,
            }
    }

    pub fn condition(&self, row: Row) -> Condition {
        self.condition_for(Rows { first: row, count: 1 })
    }

    fn condition_for(&self, rows: Rows) -> Condition {
        Condition {
            labels: render_all(&self.labels, rows),
            annotations: render_all(&self.annotations, rows),
            ..Condition::on(rows.first, &self.name).after_seconds(self.for_seconds)
        }
    }

    /// A broker that is offline has no row, so a label tells these alerts apart.
    pub fn conditions_by_broker<'a>(&self, groups: impl Iterator<Item = Row<'a>>) -> Vec<Condition> {
        let mut by_broker = BTreeMap::new();
        for row in groups {
            let broker = row.group().and_then(Group::cause_broker);
            by_broker.entry(broker).or_insert(Rows { first: row, count: 0 }).count += 1;
        }
        let conditions = by_broker.into_iter().map(|(broker, rows)| {
            let mut condition = Condition { target: None, ..self.condition_for(rows) };
            condition.labels.retain(|label| label.name != "broker");
            condition.label("broker", broker.map_or("unknown".to_owned(), |id| id.to_string()))
        });
        conditions.collect()
    }
}

impl GroupCriterion {
    /// Returns `None` when the criterion neither starts nor resolves an alert.
    fn is_met(&self, group: Group) -> Option<bool> {
        let has_cause_in = |kinds: &[String]| {
            group.cause().is_some_and(|cause| kinds.iter().any(|kind| kind == cause)) && !group.cause_has_ended()
        };
        match self {
            Self::CauseIn(kinds) => Some(has_cause_in(kinds)),
            Self::CauseNotIn(kinds) => (!has_cause_in(kinds)).then_some(true),
            Self::Members(range) => Some(range.contains(group.member_count()?)),
            Self::Rebalances(range) => Some(range.contains(group.recent_rebalances()?)),
        }
    }
}

fn render_all(templates: &[(String, Template)], rows: Rows) -> Vec<Label> {
    templates.iter().map(|(name, template)| Label::new(name, template.render(rows))).collect()
}

impl Criterion {
    /// Returns `None` when the value that the criterion needs is unknown.
    fn is_met(&self, backlog: Backlog, is_firing: bool) -> Option<bool> {
        match self {
            Self::StatusIn(statuses) => has_status(backlog, statuses, is_firing),
            Self::ConsumeRate(range) => Some(range.contains(backlog.consume_rate()?)),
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
