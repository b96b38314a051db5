//! The values that a metric about lagline itself has at one moment.

use std::borrow::Cow;

use super::self_metric::Definition;

pub(crate) struct Reading<'a> {
    pub definition: &'static Definition,
    pub samples: Vec<Sample<'a>>,
}

/// The value of one series.
pub(crate) struct Sample<'a> {
    /// The values are in the order of the definition's label names.
    pub label_values: Vec<Cow<'a, str>>,
    pub value: SampleValue,
}

pub(crate) enum SampleValue {
    Number(f64),
    Histogram(HistogramValue),
}

pub(crate) struct HistogramValue {
    /// Each bucket's upper bound, and how many observations were at most that bound.
    pub buckets: Vec<(f64, u64)>,
    pub count: u64,
    pub sum: f64,
}

impl<'a> Sample<'a> {
    pub fn new(value: f64, label_values: &[&'a str]) -> Self {
        Self { label_values: label_values.iter().copied().map(Cow::from).collect(), value: SampleValue::Number(value) }
    }
}

/// The samples of a metric without labels. An unknown value gives no sample.
pub(super) fn single(value: impl Into<Option<f64>>) -> Vec<Sample<'static>> {
    Vec::from_iter(value.into().map(|value| Sample::new(value, &[])))
}
