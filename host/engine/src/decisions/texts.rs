//! The rules for names and labels that come from a plugin.

use foldhash::HashSet;

use super::Refusal;
use crate::Name;
use crate::snapshot::Labels;

/// On one row, point or alert, not counting those it inherits.
pub const MAX_LABELS: usize = 32;
/// For the name of a label, a gauge or an alert.
pub(super) const MAX_NAME_BYTES: usize = 128;
/// For a label's value or a new name: the longest group id that Kafka accepts.
pub(super) const MAX_VALUE_BYTES: usize = 32_767;

/// Names that lagline adds to any series or alert, or that mean something to Prometheus.
const ADDED_LABELS: &[&str] =
    &["alert_key", "alertname", "alertstate", "cluster", "cluster_name", "instance", "job", "le", "quantile"];
/// Names that a row's series use. A gauge or an alert may have them, but a row may not.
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

/// Names and values, as a plugin gave them.
pub type Pairs = Vec<(String, String)>;

/// Thousands of rows share a few label names and values.
#[derive(Default)]
pub(super) struct Texts(HashSet<Name>);

impl Texts {
    pub fn share(&mut self, text: &str) -> Name {
        self.0.get(text).cloned().unwrap_or_else(|| {
            let text = Name::from(text);
            self.0.insert(text.clone());
            text
        })
    }

    /// The labels of a point or an alert. An empty value is no label, as in Prometheus.
    pub fn labels(&mut self, pairs: Pairs) -> Result<Labels, Refusal> {
        pairs.iter().try_for_each(|(name, _)| check_unreserved(name, ADDED_LABELS))?;
        self.annotations(pairs)
    }

    pub fn annotations(&mut self, pairs: Pairs) -> Result<Labels, Refusal> {
        if pairs.len() > MAX_LABELS {
            return Err(Refusal::TooMany { what: "labels or annotations on one point or alert", limit: MAX_LABELS });
        }
        let mut labels = Labels::new();
        for (name, value) in pairs {
            check_well_formed(&name)?;
            check_length("a label's value", &value, MAX_VALUE_BYTES)?;
            if !value.is_empty() && labels.insert(self.share(&name), self.share(&value)).is_some() {
                return Err(Refusal::Repeated(format!("the label {name:?}")));
            }
        }
        Ok(labels)
    }
}

/// Whether a plugin may use this name for a label on a row.
pub fn check_label_name(name: &str) -> Result<(), Refusal> {
    check_well_formed(name)?;
    RESERVED_LABELS.into_iter().try_for_each(|reserved| check_unreserved(name, reserved))
}

pub fn check_well_formed(name: &str) -> Result<(), Refusal> {
    check_length("a label's name", name, MAX_NAME_BYTES)?;
    let starts_well = name.starts_with(|first: char| !first.is_ascii_digit()) && !name.starts_with("__");
    if starts_well && is_word(name) { Ok(()) } else { Err(Refusal::BadLabelName(name.to_owned())) }
}

fn check_unreserved(name: &str, reserved: &[&str]) -> Result<(), Refusal> {
    if reserved.contains(&name) { Err(Refusal::ReservedLabel(name.to_owned())) } else { Ok(()) }
}

pub(super) fn is_word(name: &str) -> bool {
    name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
}

pub(super) fn check_length(what: &'static str, text: &str, limit: usize) -> Result<(), Refusal> {
    if text.len() > limit { Err(Refusal::TooLong { what, bytes: text.len(), limit }) } else { Ok(()) }
}

pub(crate) fn label_bytes(labels: &Labels) -> usize {
    labels.iter().map(|(name, value)| name.len() + value.len()).sum()
}
