//! Selects rows by name, label, group state or status.

use std::collections::BTreeMap;

use lagline_plugin::{Group, Snapshot};
use serde::Deserialize;

use crate::any_row::{Row, RowKind};
use crate::one_or_many::OneOrMany;
use crate::setting_values::{LabelName, Pattern, StatusName, Text, reject_null};

/// The states of all group types, as Kafka spells them.
const GROUP_STATES: &[&str] = &[
    "Stable",
    "Empty",
    "Dead",
    "PreparingRebalance",
    "CompletingRebalance",
    "Assigning",
    "Reconciling",
    "NotReady",
    "Unknown",
];

/// A selector matches a row when every key that is given matches the row.
#[derive(Debug, Default, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a selector, such as {group: REGEX}")]
pub struct Selector {
    #[serde(default, deserialize_with = "reject_null")]
    group: Option<Pattern>,
    #[serde(default, deserialize_with = "reject_null")]
    topic: Option<Pattern>,
    #[serde(default)]
    labels: BTreeMap<LabelName, OneOrMany<Text>>,
    #[serde(default, deserialize_with = "reject_null")]
    state: Option<OneOrMany<GroupState>>,
    #[serde(default, deserialize_with = "reject_null")]
    status: Option<OneOrMany<StatusName>>,
    #[serde(default, deserialize_with = "reject_null")]
    except: Option<OneOrMany<Selector>>,
}

#[derive(Debug, Deserialize)]
#[serde(try_from = "String")]
struct GroupState(String);

impl TryFrom<String> for GroupState {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        if GROUP_STATES.iter().any(|state| state.eq_ignore_ascii_case(&text)) {
            return Ok(Self(text));
        }
        Err(format!("{text:?} is not a state: expected one of {}", GROUP_STATES.join(", ")))
    }
}

impl Selector {
    /// Rejects a key that does not apply to rows of this kind. The error starts with that key.
    pub fn validate(&self, kind: RowKind) -> Result<(), String> {
        let misplaced = |key, row| Err(format!("{key}: a {row} has no {key}: select subscriptions instead"));
        match kind {
            RowKind::Topic if self.group.is_some() => return misplaced("group", "topic"),
            RowKind::Topic if self.state.is_some() => return misplaced("state", "topic"),
            RowKind::Topic if self.status.is_some() => return misplaced("status", "topic"),
            RowKind::Group if self.topic.is_some() => return misplaced("topic", "group"),
            _ => {}
        }
        for exception in self.exceptions() {
            exception.validate(kind).map_err(|error| format!("except.{error}"))?;
        }
        Ok(())
    }

    /// Keeps the caches of regex results from growing without limit. Call this once for each snapshot.
    pub fn trim_caches(&self, snapshot: &Snapshot) {
        if let Some(pattern) = &self.group {
            pattern.trim_cache(snapshot.groups().len());
        }
        if let Some(pattern) = &self.topic {
            pattern.trim_cache(snapshot.topics().len());
        }
        for exception in self.exceptions() {
            exception.trim_caches(snapshot);
        }
    }

    pub fn matches(&self, row: Row) -> bool {
        self.matches_group_name(row)
            && self.matches_topic_name(row)
            && self.matches_labels(row)
            && self.matches_state(row)
            && self.matches_status(row)
            && !self.exceptions().iter().any(|exception| exception.matches(row))
    }

    /// Whether the selector could match a subscription of a group whose subscriptions are unknown. Only the group's
    /// name and its own labels can rule that out.
    pub fn may_match_subscription_of(&self, group: Group) -> bool {
        self.matches_group_name(Row::Group(group))
            && self.labels.iter().all(|(name, values)| group.label(&name.0).is_none_or(|value| contains(values, value)))
    }

    fn matches_group_name(&self, row: Row) -> bool {
        let Some(pattern) = &self.group else { return true };
        row.group().is_some_and(|group| pattern.is_match(group.name()))
    }

    fn matches_topic_name(&self, row: Row) -> bool {
        let Some(pattern) = &self.topic else { return true };
        row.topic().is_some_and(|topic| pattern.is_match(topic.name()))
    }

    fn matches_labels(&self, row: Row) -> bool {
        self.labels.iter().all(|(name, values)| contains(values, row.label(&name.0).unwrap_or_default()))
    }

    fn matches_state(&self, row: Row) -> bool {
        let Some(states) = &self.state else { return true };
        let actual = row.group().and_then(|group| group.state()).unwrap_or("Unknown");
        states.0.iter().any(|state| state.0.eq_ignore_ascii_case(actual))
    }

    fn matches_status(&self, row: Row) -> bool {
        let Some(statuses) = &self.status else { return true };
        let Some(backlog) = row.backlog() else { return false };
        let actual = backlog.status();
        statuses.0.iter().any(|status| status.0 == actual)
    }

    fn exceptions(&self) -> &[Self] {
        match &self.except {
            Some(selectors) => &selectors.0,
            None => &[],
        }
    }
}

fn contains(values: &OneOrMany<Text>, wanted: &str) -> bool {
    values.0.iter().any(|value| value.0 == wanted)
}
