//! Looks up the `OTEL_*` variables that apply to one signal.

use lagline_files::FileError;
use lagline_sinks::otlp::Signal;

fn name_in_variables(signal: Signal) -> &'static str {
    match signal {
        Signal::Metrics => "METRICS",
        Signal::Logs => "LOGS",
    }
}

/// Returns the name of the exporter's variable that applies to this signal only.
pub(super) fn own_variable(signal: Signal, suffix: &str) -> String {
    format!("OTEL_EXPORTER_OTLP_{}_{suffix}", name_in_variables(signal))
}

/// A value, and the flag or variable that it comes from.
pub(super) struct NamedValue {
    pub setting: String,
    pub value: String,
}

impl NamedValue {
    pub fn new(setting: &str, value: &str) -> Self {
        Self { setting: setting.to_owned(), value: value.to_owned() }
    }

    pub fn is(&self, word: &str) -> bool {
        self.value.eq_ignore_ascii_case(word)
    }

    pub fn error(&self, reason: &str) -> FileError {
        FileError::new(&self.setting, reason)
    }
}

pub(super) struct Environment<'a> {
    pub signal: Signal,
    /// Returns the value of the variable with the given name.
    pub lookup: &'a dyn Fn(&str) -> Option<String>,
}

impl Environment<'_> {
    /// An empty variable counts as unset.
    pub fn variable(&self, name: &str) -> Option<NamedValue> {
        match (self.lookup)(name)?.trim() {
            "" => None,
            value => Some(NamedValue::new(name, value)),
        }
    }

    /// Reads an `OTEL_EXPORTER_OTLP_*` variable. The one for this signal overrides the one for all signals.
    pub fn exporter_variable(&self, suffix: &str) -> Option<NamedValue> {
        self.variable(&own_variable(self.signal, suffix))
            .or_else(|| self.variable(&format!("OTEL_EXPORTER_OTLP_{suffix}")))
    }

    pub fn disables_otlp(&self) -> bool {
        if self.variable("OTEL_SDK_DISABLED").is_some_and(|disabled| disabled.is("true")) {
            return true;
        }
        match self.variable(&format!("OTEL_{}_EXPORTER", name_in_variables(self.signal))) {
            Some(exporters) => !exporters.value.split(',').any(|name| name.trim().eq_ignore_ascii_case("otlp")),
            None => false,
        }
    }
}
