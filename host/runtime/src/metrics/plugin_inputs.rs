//! Reports how fresh each plugin's inputs are.

use lagline_export::instruments::{Definition, Instruments};
use lagline_inputs::Inputs;

pub(super) static AGE: Definition = Definition::gauge(
    "lagline_plugin_input_age_seconds",
    "Time since the last good read of the plugin's input began. Absent until there has been one.",
)
.otlp("lagline.plugin.input.age", "s")
.labels(&["plugin", "input"]);

pub(super) static STALE: Definition = Definition::gauge(
    "lagline_plugin_input_stale",
    "1 if the plugin's input has never been read or is older than --plugin.input-max-age, else 0.",
)
.otlp("lagline.plugin.input.stale", "")
.labels(&["plugin", "input"]);

pub fn observe_inputs(instruments: &Instruments, inputs: &Inputs) {
    if inputs.current().is_empty() {
        return;
    }
    let observed = inputs.clone();
    instruments.observe(&AGE, move |report| {
        for input in observed.current() {
            if let Some(age_ms) = input.age_ms {
                report(age_ms as f64 / 1e3, &[&input.plugin, &input.name]);
            }
        }
    });
    let observed = inputs.clone();
    instruments.observe(&STALE, move |report| {
        for input in observed.current() {
            report(input.is_stale.into(), &[&input.plugin, &input.name]);
        }
    });
}
