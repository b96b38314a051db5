//! What is remembered of one metric from push to push: its series, and where its counters stood.

use std::collections::HashMap;

use lagline_engine::model::Labels;

use super::request::Descriptor;
use super::series_set::{Series, SeriesSet};
use crate::catalogue::Value;

pub(super) struct PushedMetric {
    pub descriptor: Descriptor,
    /// The constant labels that the metric's points and its resource get.
    pub constants: Labels,
    pub live: SeriesSet,
    /// The series that the receiver may still take for live.
    pub ended: SeriesSet,
    pub counters: HashMap<Series, CounterState>,
}

pub(super) struct CounterState {
    start_unix_nanos: u64,
    last_unix_nanos: u64,
    last_total: Value,
}

impl PushedMetric {
    pub fn new(descriptor: Descriptor, constants: Labels) -> Self {
        Self {
            descriptor,
            constants,
            live: SeriesSet::default(),
            ended: SeriesSet::default(),
            counters: HashMap::new(),
        }
    }

    /// Returns the start time and the value of a counter's point.
    ///
    /// Nothing is known of the time before a series' first point. The specification has such a point start at its own
    /// time, and as a delta it is 0.
    pub fn count(&mut self, series: Series, total: Value, unix_nanos: u64, as_delta: bool) -> (u64, Value) {
        let first = CounterState { start_unix_nanos: unix_nanos, last_unix_nanos: unix_nanos, last_total: total };
        let state = self.counters.entry(series).or_insert(first);
        let since = std::mem::replace(&mut state.last_unix_nanos, unix_nanos);
        let last_total = std::mem::replace(&mut state.last_total, total);
        if total.as_f64() < last_total.as_f64() {
            // The counter has been reset. Its start must not fall on the last point.
            state.start_unix_nanos = since.midpoint(unix_nanos);
            return (if as_delta { since } else { state.start_unix_nanos }, total);
        }
        match total {
            _ if !as_delta => (state.start_unix_nanos, total),
            Value::Int(total) => (since, Value::Int(total - last_total.as_i64())),
            Value::Float(total) => (since, Value::Float(total - last_total.as_f64())),
        }
    }
}
