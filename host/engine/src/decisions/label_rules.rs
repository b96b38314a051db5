//! The rules for the labels and names that come from a plugin.

use std::hash::Hash;

use foldhash::{HashSet, HashSetExt};

use super::error::DecisionError;
use super::types::Pairs;
use crate::model::{Labels, Name};

/// The most labels on one row, point or alert, not counting the ones that it inherits.
pub const MAX_LABELS: usize = 32;
/// The longest name of a label, a gauge or an alert.
pub(super) const MAX_NAME_BYTES: usize = 128;
/// The longest label value or new name. This is the length of the longest group id that Kafka accepts.
pub(super) const MAX_VALUE_BYTES: usize = 32_767;

/// The labels that lagline adds to any series or alert, or that mean something to Prometheus.
const ADDED_LABELS: &[&str] =
    &["alert_key", "alertname", "alertstate", "cluster", "cluster_name", "instance", "job", "le", "quantile"];
/// The labels that a row's own series use. A plugin may put them on a gauge or an alert, but not on a row.
const ROW_LABELS: &[&str] = &[
    "client_id",
    "consumer_id",
    "consumergroup",
    "coordinator",
    "coordinator_id",
    "group",
    "group_id",
    "group_state",
    "group_type",
    "member_host",
    "member_id",
    "partition",
    "partition_count",
    "partition_id",
    "protocol",
    "protocol_type",
    "replication_factor",
    "state",
    "status",
    "topic",
    "topic_name",
];
pub const RESERVED_LABELS: [&[&str]; 2] = [ADDED_LABELS, ROW_LABELS];

/// Keeps one copy of each text, because thousands of rows share a few label names and values.
#[derive(Default)]
pub(super) struct Interner(HashSet<Name>);

impl Interner {
    pub fn intern(&mut self, text: &str) -> Name {
        if let Some(shared) = self.0.get(text) {
            return shared.clone();
        }
        let shared = Name::from(text);
        self.0.insert(shared.clone());
        shared
    }
}

/// Checks the labels of a gauge's point or of an alert.
pub(super) fn check_labels(pairs: Pairs, interner: &mut Interner) -> Result<Labels, DecisionError> {
    for (name, _) in &pairs {
        check_unreserved(name, ADDED_LABELS)?;
    }
    check_annotations(pairs, interner)
}

/// Annotations follow the rules for labels, except that no name is reserved. A pair with an empty value is left out, as
/// in Prometheus.
pub(super) fn check_annotations(pairs: Pairs, interner: &mut Interner) -> Result<Labels, DecisionError> {
    if pairs.len() > MAX_LABELS {
        return Err(DecisionError::TooMany { what: "labels or annotations on one point or alert", limit: MAX_LABELS });
    }
    let mut labels = Labels::new();
    for (name, value) in pairs {
        check_well_formed(&name)?;
        check_length("a label's value", &value, MAX_VALUE_BYTES)?;
        if !value.is_empty() && labels.insert(interner.intern(&name), interner.intern(&value)).is_some() {
            return Err(DecisionError::Repeated(format!("the label {name:?}")));
        }
    }
    Ok(labels)
}

/// Checks that a plugin may use this name for a label on a row.
pub fn check_label_name(name: &str) -> Result<(), DecisionError> {
    check_well_formed(name)?;
    check_unreserved(name, ADDED_LABELS)?;
    check_unreserved(name, ROW_LABELS)
}

/// Checks that Prometheus accepts this name for a label.
pub fn check_well_formed(name: &str) -> Result<(), DecisionError> {
    check_length("a label's name", name, MAX_NAME_BYTES)?;
    let starts_well = name.starts_with(|first: char| !first.is_ascii_digit()) && !name.starts_with("__");
    if !starts_well || !has_only_name_characters(name) {
        return Err(DecisionError::BadLabelName(name.to_owned()));
    }
    Ok(())
}

fn check_unreserved(name: &str, reserved: &[&str]) -> Result<(), DecisionError> {
    if reserved.contains(&name) { Err(DecisionError::ReservedLabel(name.to_owned())) } else { Ok(()) }
}

pub(super) fn has_only_name_characters(name: &str) -> bool {
    name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
}

pub(super) fn check_length(what: &'static str, text: &str, limit: usize) -> Result<(), DecisionError> {
    if text.len() > limit { Err(DecisionError::TooLong { what, bytes: text.len(), limit }) } else { Ok(()) }
}

/// The first item that equals an earlier one.
pub(super) fn first_repeat<T: Hash + Eq>(mut items: impl Iterator<Item = T>) -> Option<T> {
    let (_, max_count) = items.size_hint();
    let mut seen = HashSet::with_capacity(max_count.unwrap_or(0));
    items.find_map(|item| seen.replace(item))
}
