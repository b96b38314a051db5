//! Computes one gauge from a snapshot. A point whose total depends on an unknown value is left out.

use common::{Row, RowKind, Selector};
use foldhash::{HashMap, HashSet};
use lagline_plugin::{Gauge, Group, Snapshot};

use crate::dimension::Dimension;
use crate::figure::{Contribution, Figure};

pub struct Rule {
    pub name: String,
    pub help: String,
    pub row_kind: RowKind,
    pub selector: Selector,
    pub dimensions: Vec<Dimension>,
    pub figure: Figure,
    pub aggregation: Aggregation,
}

#[derive(Clone, Copy)]
pub enum Aggregation {
    Sum,
    Max,
    Min,
}

impl Aggregation {
    /// The result is unknown if either value is unknown.
    fn combine(self, total: Option<f64>, value: Option<f64>) -> Option<f64> {
        Some(match self {
            Self::Sum => total? + value?,
            Self::Max => total?.max(value?),
            Self::Min => total?.min(value?),
        })
    }
}

/// The total for each combination of label values. An unknown total is `None`.
type Totals<'a> = HashMap<Vec<&'a str>, Option<f64>>;

/// One label value for each dimension, where `None` matches any value.
type LabelPattern<'a> = Vec<Option<&'a str>>;

impl Rule {
    pub fn gauge(&self, snapshot: &Snapshot) -> Gauge {
        self.selector.trim_caches(snapshot);
        let mut totals = self.totals(snapshot);
        if self.row_kind == RowKind::Subscription {
            remove_matching(&mut totals, &self.patterns_of_unread_groups(snapshot));
        }

        let mut points: Vec<_> = totals.into_iter().filter_map(|(values, total)| Some((values, total?))).collect();
        points.sort_unstable_by(|(left, _), (right, _)| left.cmp(right));
        let mut gauge = Gauge::new(&self.name, &self.help);
        for (label_values, total) in points {
            gauge.add(self.dimensions.iter().map(Dimension::label_name).zip(label_values), round(total));
        }
        gauge
    }

    fn totals<'a>(&self, snapshot: &'a Snapshot) -> Totals<'a> {
        let mut totals = Totals::default();
        let mut label_values = Vec::new();
        for row in self.row_kind.rows(snapshot) {
            if !self.selector.matches(row) {
                continue;
            }
            let value = match self.figure.read(row) {
                Contribution::Value(value) => Some(value),
                Contribution::Unknown => None,
                Contribution::Nothing => continue,
            };
            label_values.clear();
            label_values.extend(self.dimensions.iter().map(|dimension| dimension.value(row)));
            if let Some(total) = totals.get_mut(&label_values) {
                *total = self.aggregation.combine(*total, value);
            } else {
                totals.insert(label_values.clone(), value);
            }
        }
        totals
    }

    /// A group whose offsets have never been read has no subscriptions, so no row marks the totals that lack the group.
    /// Returns patterns for the label values of the totals that such groups may belong to.
    fn patterns_of_unread_groups<'a>(&self, snapshot: &'a Snapshot) -> HashSet<LabelPattern<'a>> {
        let unread_groups: Vec<_> = snapshot
            .groups()
            .filter(|&group| is_unread(group) && self.selector.may_match_subscription_of(group))
            .collect();
        if unread_groups.is_empty() {
            return HashSet::default();
        }
        let is_topic_label =
            |dimension: &Dimension| snapshot.topics().any(|topic| topic.label(dimension.label_name()).is_some());
        let topic_labels: Vec<_> = self.dimensions.iter().map(is_topic_label).collect();
        unread_groups.into_iter().map(|group| self.pattern_of(group, &topic_labels)).collect()
    }

    /// `topic_labels` says for each dimension whether some topic has that label, which a subscription could inherit.
    fn pattern_of<'a>(&self, group: Group<'a>, topic_labels: &[bool]) -> LabelPattern<'a> {
        let mut pattern = Vec::new();
        for (dimension, &is_topic_label) in self.dimensions.iter().zip(topic_labels) {
            let value = dimension.value(Row::Group(group));
            pattern.push(match dimension {
                Dimension::Topic | Dimension::Status => None,
                Dimension::Label(_) if value.is_empty() && is_topic_label => None,
                _ => Some(value),
            });
        }
        pattern
    }
}

fn is_unread(group: Group) -> bool {
    !group.backlog().complete() && group.has_lag() && group.subscriptions().len() == 0
}

/// There can be many patterns, but they have their wildcards in few arrangements. So each total is masked with each
/// arrangement and looked up, instead of being compared with every pattern.
fn remove_matching<'a>(totals: &mut Totals<'a>, patterns: &HashSet<LabelPattern<'a>>) {
    let masks: HashSet<Vec<bool>> =
        patterns.iter().map(|pattern| pattern.iter().map(Option::is_some).collect()).collect();
    for mask in masks {
        totals.retain(|label_values, _| {
            let masked: LabelPattern =
                label_values.iter().zip(&mask).map(|(&value, is_fixed)| is_fixed.then_some(value)).collect();
            !patterns.contains(&masked)
        });
    }
}

/// Rounds to three decimals, because lagline keeps rates as `f32`, whose further digits are noise.
fn round(total: f64) -> f64 {
    if total.fract() == 0.0 || total < 0.001 { total } else { (total * 1e3).round() / 1e3 }
}
