//! Counts each plugin's reloads.

use lagline_engine::Name;
use lagline_export::OutputHealth;
use lagline_export::instruments::{Counter, Definition, Instruments};

pub(super) static RELOADS: Definition =
    Definition::counter("lagline_plugin_reloads_total", "Reloads that replaced the running plugin.")
        .otlp("lagline.plugin.reloads", "{reload}")
        .labels(&["plugin"]);
pub(super) static RELOAD_FAILURES: Definition = Definition::counter(
    "lagline_plugin_reload_failures_total",
    "Reloads of the plugin that failed, and so left the running plugin unchanged.",
)
.otlp("lagline.plugin.reload_failures", "{reload}")
.labels(&["plugin"]);

#[derive(Clone)]
pub struct ReloadCounters {
    reloads: Counter,
    failures: Counter,
    health: OutputHealth,
}

impl ReloadCounters {
    /// Each plugin's counters start at 0.
    pub fn new(instruments: &Instruments, plugin_names: &[Name]) -> Self {
        let reloads = instruments.counter(&RELOADS);
        let failures = instruments.counter(&RELOAD_FAILURES);
        for name in plugin_names {
            reloads.add(0, &[name]);
            failures.add(0, &[name]);
        }
        Self { reloads, failures, health: instruments.output_health().clone() }
    }

    pub fn succeeded(&self, plugin_name: &str) {
        self.reloads.add(1, &[plugin_name]);
        self.record_attempt(plugin_name, false);
    }

    pub fn failed(&self, plugin_name: &str) {
        self.failures.add(1, &[plugin_name]);
        self.record_attempt(plugin_name, true);
    }

    fn record_attempt(&self, plugin_name: &str, has_failed: bool) {
        self.health.register(format!("Reload of plugin {plugin_name}")).record_attempt(has_failed);
    }
}
