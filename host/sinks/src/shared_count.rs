//! A counter that a sink can add to from the cycle's thread, even before `Sink::run` has been given its instruments.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use lagline_export::instruments::{Definition, Instruments};

#[derive(Default)]
pub(crate) struct SharedCount(Arc<AtomicU64>);

impl SharedCount {
    pub fn add(&self, amount: u64) {
        self.0.fetch_add(amount, Ordering::Relaxed);
    }

    /// Reports the count as a metric, including what was added before this call.
    pub fn observe(&self, instruments: &Instruments, definition: &'static Definition, label_value: Option<String>) {
        let count = self.0.clone();
        instruments.observe(definition, move |report| {
            report(count.load(Ordering::Relaxed) as f64, label_value.as_deref().as_slice());
        });
    }
}
