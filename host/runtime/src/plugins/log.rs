//! Copies what a plugin logs into lagline's log.

use lagline_sandbox::{Failure, Invocation, Level, LogLine};

use super::advice::describe_log_line;

pub fn log_lines(plugin: &str, lines: &[LogLine]) {
    for line in lines {
        let text = describe_log_line(line);
        match line.level {
            Level::Debug => tracing::debug!(plugin, "{text}"),
            Level::Info => tracing::info!(plugin, "{text}"),
            Level::Warn => tracing::warn!(plugin, "{text}"),
            Level::Error => tracing::error!(plugin, "{text}"),
        }
    }
}

/// Logs the plugin's own lines and, at debug level, the backtrace of a failure.
pub fn log_invocation(plugin: &str, invocation: &Invocation<Result<(), Failure>>) {
    log_lines(plugin, &invocation.log);
    if let Err(failure) = &invocation.outcome {
        for function in &failure.backtrace {
            tracing::debug!(plugin, "in {function}");
        }
    }
}
