//! Logs a lasting error when it starts, changes and clears, instead of at every attempt.

use std::collections::BTreeSet;
use std::fmt::Display;

use lagline_engine::model::escape_controls;

/// At this many distinct warnings, [`WarningLog::warn_once`] forgets them all, and may log each again.
const MAX_REMEMBERED: usize = 1_000;

/// Control characters in a warning are escaped, because a warning can quote a name from Kafka or from a plugin.
#[derive(Debug)]
pub struct WarningLog {
    cleared_message: String,
    /// The warnings of the last call to `update` or `report`.
    current: BTreeSet<String>,
    /// The warnings that `warn_once` has logged.
    logged_once: BTreeSet<String>,
}

impl Default for WarningLog {
    fn default() -> Self {
        Self::new("all earlier warnings have cleared")
    }
}

impl WarningLog {
    /// `cleared_message` is logged at the info level when the last current warning clears.
    pub fn new(cleared_message: impl Into<String>) -> Self {
        Self { cleared_message: cleared_message.into(), current: BTreeSet::new(), logged_once: BTreeSet::new() }
    }

    /// Takes the result of one attempt at a repeated task. An error is logged unless the last attempt had the same.
    pub fn report(&mut self, result: Result<(), impl Display>) {
        match result {
            Ok(()) => self.update([]),
            Err(error) => self.update([error.to_string()]),
        }
    }

    /// Takes all the warnings that apply now, and logs the new ones.
    pub fn update(&mut self, warnings: impl IntoIterator<Item = String>) {
        let warnings: BTreeSet<String> = warnings.into_iter().collect();
        for warning in warnings.difference(&self.current) {
            tracing::warn!("{}", escape_controls(warning));
        }
        if warnings.is_empty() && !self.current.is_empty() {
            tracing::info!("{}", self.cleared_message);
        }
        self.current = warnings;
    }

    /// Logs a warning the first time that it occurs. Use this when the caller cannot tell that a warning has cleared.
    pub fn warn_once(&mut self, warning: String) {
        if self.logged_once.contains(&warning) {
            return;
        }
        if self.logged_once.len() >= MAX_REMEMBERED {
            self.logged_once.clear();
        }
        tracing::warn!("{}", escape_controls(&warning));
        self.logged_once.insert(warning);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn lines_logged_by(action: impl FnOnce(&mut WarningLog)) -> Vec<String> {
        let file = tempfile::NamedTempFile::new().unwrap();
        let format = tracing_subscriber::fmt().without_time().with_target(false);
        let subscriber = format.with_writer(file.reopen().unwrap()).finish();
        tracing::subscriber::with_default(subscriber, || action(&mut WarningLog::new("works again")));
        std::fs::read_to_string(&file).unwrap().lines().map(|line| line.trim().to_owned()).collect()
    }

    #[test]
    fn an_error_is_logged_when_it_starts_changes_and_clears() {
        let lines = lines_logged_by(|log| {
            for result in [Ok(()), Err("a"), Err("a"), Err("b\n"), Ok(()), Ok(()), Err("a")] {
                log.report(result);
            }
        });
        assert_eq!(lines, ["WARN a", "WARN b\\n", "INFO works again", "WARN a"]);
    }

    #[test]
    fn only_the_new_warnings_of_a_set_are_logged() {
        let lines = lines_logged_by(|log| {
            for warnings in ["a", "a b", "b", ""] {
                log.update(warnings.split_whitespace().map(str::to_owned));
            }
        });
        assert_eq!(lines, ["WARN a", "WARN b", "INFO works again"]);
    }

    #[test]
    fn a_warning_is_logged_once_until_too_many_others_follow() {
        let lines = lines_logged_by(|log| {
            log.warn_once("a".to_owned());
            log.warn_once("a".to_owned());
            for number in 0..MAX_REMEMBERED {
                log.warn_once(number.to_string());
            }
            log.warn_once("a".to_owned());
        });
        assert_eq!(lines.iter().filter(|line| *line == "WARN a").count(), 2);
    }
}
