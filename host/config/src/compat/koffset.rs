//! Translates koffset's environment variables into values for lagline's settings.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use anyhow::bail;

use crate::diagnostics::quote;

const PREFIX: &str = "KOFFSET_";
const DEFAULT_PORT: u64 = 8080;
const DEFAULT_INTERVAL_MS: u64 = 5_000;
const MAX_MILLIS: u64 = u32::MAX as u64;
/// Each of these limits one request. lagline gives a request a third of `--kafka.timeout`.
const REQUEST_TIMEOUTS: [&str; 5] = [
    "COLLECTOR_ADMIN_TIMEOUT",
    "KAFKA_DEFAULT_API_TIMEOUT_MS",
    "KAFKA_REQUEST_TIMEOUT_MS",
    "KAFKA_SOCKET_CONNECTION_SETUP_TIMEOUT_MS",
    "KAFKA_SOCKET_CONNECTION_SETUP_TIMEOUT_MAX_MS",
];
/// These variables take the same values as their settings, which validate them.
const EQUIVALENTS: [(&str, &str); 4] = [
    ("AUTO_ADJUST_ENABLED", "collect.align"),
    ("AUTO_ADJUST_SAMPLES", "collect.align-samples"),
    ("AUTO_ADJUST_TOLERANCE", "collect.align-tolerance"),
    ("COLLECTOR_HISTORY_SIZE", "time-lag.history"),
];

/// Maps the name of each setting to the variable that gives it, and to its value. koffset's own defaults apply too,
/// but only if at least one of its variables is set.
pub fn translate(environment: &BTreeMap<String, String>) -> anyhow::Result<BTreeMap<&'static str, (String, String)>> {
    let mut translator = Translator::default();
    for (name, value) in environment {
        if let Some(name) = name.strip_prefix(PREFIX)
            && !value.trim().is_empty()
        {
            translator.unread.insert(name, value.trim());
        }
    }
    let variable_count = translator.unread.len();

    for (variable, setting) in EQUIVALENTS {
        if let Some(value) = translator.unread.remove(variable) {
            translator.set(setting, variable, value.to_owned());
        }
    }
    translator.translate_listener()?;
    translator.translate_intervals()?;
    translator.translate_timeouts()?;

    // Other names do not count, because Kubernetes derives some from a Service called koffset.
    let has_koffset_variable = translator.unread.len() < variable_count || !client_properties(environment).is_empty();
    Ok(if has_koffset_variable { translator.settings } else { BTreeMap::new() })
}

/// Maps the key of each client property to its variable. koffset passes `KOFFSET_KAFKA_SSL_KEY_PASSWORD` to its Java
/// client as `ssl.key.password`, and so on.
pub fn client_properties(environment: &BTreeMap<String, String>) -> BTreeMap<String, &String> {
    let mut variables = BTreeMap::new();
    for variable in environment.keys() {
        if let Some(name) = variable.strip_prefix(PREFIX).filter(|name| !REQUEST_TIMEOUTS.contains(name))
            && let Some(key) = name.strip_prefix("KAFKA_")
        {
            variables.insert(key.to_ascii_lowercase().replace('_', "."), variable);
        }
    }
    variables
}

#[derive(Default)]
struct Translator<'a> {
    /// The variables that have not been translated yet, without their prefix.
    unread: BTreeMap<&'a str, &'a str>,
    settings: BTreeMap<&'static str, (String, String)>,
}

impl Translator<'_> {
    fn translate_listener(&mut self) -> anyhow::Result<()> {
        let port = self.take_number("SERVER_PORT", 0..=65_535)?.unwrap_or(DEFAULT_PORT);
        self.set("web.listen-address", "SERVER_PORT", format!(":{port}"));
        self.set("metrics.names", "*", "kafka_exporter,lagline,koffset".to_owned());
        Ok(())
    }

    fn translate_intervals(&mut self) -> anyhow::Result<()> {
        let variable = "COLLECTOR_INITIAL_INTERVAL";
        let interval = self.take_number(variable, 1..=MAX_MILLIS)?.unwrap_or(DEFAULT_INTERVAL_MS);
        self.set_millis("collect.interval", variable, interval);

        let variable = "COLLECTOR_VELOCITY_WINDOW_MULTIPLIER";
        if let Some(intervals) = self.take_number(variable, 2..=1_000)? {
            self.set_millis("rate.window", variable, intervals * interval);
        }
        let variable = "COLLECTOR_INITIAL_DELAY";
        if let Some(delay) = self.take_number(variable, 0..=MAX_MILLIS)? {
            self.set_millis("collect.initial-delay", variable, delay);
        }
        let variable = "AUTO_ADJUST_MIN_REFRESH_MS";
        if let Some(min_interval) = self.take_number(variable, 1..=MAX_MILLIS)? {
            self.set_millis("collect.min-interval", variable, min_interval);
        }
        Ok(())
    }

    fn translate_timeouts(&mut self) -> anyhow::Result<()> {
        let mut longest_timeout = 0;
        for variable in REQUEST_TIMEOUTS {
            if let Some(timeout) = self.take_number(variable, 1..=MAX_MILLIS)?
                && timeout > longest_timeout
            {
                longest_timeout = timeout;
                self.set_millis("kafka.timeout", variable, timeout * 3);
            }
        }
        Ok(())
    }

    fn take_number(&mut self, variable: &str, range: RangeInclusive<u64>) -> anyhow::Result<Option<u64>> {
        let Some(text) = self.unread.remove(variable) else { return Ok(None) };
        if let Ok(number) = text.parse()
            && range.contains(&number)
        {
            return Ok(Some(number));
        }
        bail!("{PREFIX}{variable}: {}: expected a whole number from {} to {}", quote(text), range.start(), range.end())
    }

    fn set(&mut self, setting: &'static str, variable: &str, value: String) {
        self.settings.insert(setting, (format!("{PREFIX}{variable}"), value));
    }

    fn set_millis(&mut self, setting: &'static str, variable: &str, millis: u64) {
        self.set(setting, variable, format!("{millis}ms"));
    }
}
