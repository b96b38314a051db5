//! The labels that plugins add to rows, gauges and alerts.

use std::collections::BTreeMap;

use super::ids::Name;

/// Label values by label name. No value is empty, except on a plugin's gauge, where an empty value keeps the outputs
/// from adding the constant label of that name.
pub type Labels = BTreeMap<Name, Name>;

/// Formats labels as `{team="pay", tier="gold"}`.
pub fn show_labels<'a>(labels: impl IntoIterator<Item = (&'a Name, &'a Name)>) -> String {
    let pairs: Vec<_> = labels.into_iter().map(|(name, value)| format!("{name}={value:?}")).collect();
    format!("{{{}}}", pairs.join(", "))
}

/// The labels on a subscription's series. The subscription's own override its group's, which override its topic's.
pub(crate) fn merge_labels<'a>(
    topic: &'a Labels,
    group: &'a Labels,
    subscription: &'a Labels,
) -> BTreeMap<&'a str, &'a str> {
    let mut merged = BTreeMap::new();
    for labels in [topic, group, subscription] {
        if !labels.is_empty() {
            merged.extend(labels.iter().map(|(name, value)| (&**name, &**value)));
        }
    }
    merged
}

pub(crate) fn label_bytes(labels: &Labels) -> usize {
    labels.iter().map(|(name, value)| name.len() + value.len()).sum()
}
