//! Adds up the increments of one plugin's counters.
//!
//! The totals are not saved. A total that came back lower after a crash would read as a reset, and so as a huge increase.

use foldhash::HashMap;

use crate::model::{Gauge, Labels, Name};

#[derive(Debug, Default)]
pub struct CounterTotals(HashMap<(Name, Labels), f64>);

impl CounterTotals {
    /// Replaces each increment among the plugin's `gauges` with its series' total. Forgets the series that have none.
    pub fn add_up(&mut self, gauges: &mut [Gauge]) {
        let earlier = std::mem::take(&mut self.0);
        for counter in gauges.iter_mut().filter(|gauge| gauge.is_counter) {
            for (labels, value) in &mut counter.points {
                let mut series = (counter.name.clone(), labels.clone());
                series.1.retain(|_, value| !value.is_empty());
                *value += earlier.get(&series).unwrap_or(&0.0);
                self.0.insert(series, *value);
            }
        }
    }
}
