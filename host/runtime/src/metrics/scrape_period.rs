//! The period of the scrapes, as the scheduler has learned it.

use std::time::Duration;

use lagline_export::instruments::{Definition, Instruments};

pub(super) static SCRAPE_PERIOD: Definition = Definition::gauge(
    "lagline_scrape_period_seconds",
    "Period of the scrapes to which lagline aligns its cycles. Absent while cycles are not aligned.",
)
.otlp("lagline.scrape_period", "s");

/// The period is read at each scrape, because it can be learned or lost between two cycles.
pub fn observe_scrape_period(instruments: &Instruments, period: impl Fn() -> Option<Duration> + Send + Sync + 'static) {
    instruments.observe(&SCRAPE_PERIOD, move |report| {
        if let Some(period) = period() {
            report(period.as_micros() as f64 / 1e6, &[]);
        }
    });
}
