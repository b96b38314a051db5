//! The plugins: loading and reloading them, and passing each cycle through them.

mod compiler;
mod fallback;
mod files;
mod inline;
mod loader;
mod own_alerts;
mod pipeline;
mod reload;
mod settings_file;
mod slot;

use std::str::FromStr;

use lagline_engine::Name;
use lagline_engine::snapshot::Labels;
use lagline_sandbox::{CompileLimits, Level, Limits, LogLine};

pub use self::files::{PluginArgument, names};
pub use self::inline::SettingsFile;
pub use self::loader::{FileMark, Loader, file_mark};
pub use self::pipeline::{Passage, Pipeline, PipelineSettings, public_cause};
pub use self::reload::{Candidates, refuse_reload};
pub use self::settings_file::{limits as settings_limits, settings_value, syntax_error};
pub use self::slot::Report;

/// All that the command line says about one plugin.
#[derive(Clone)]
pub struct Spec {
    pub name: Name,
    pub argument: PluginArgument,
    pub limits: Limits,
    pub compile_limits: CompileLimits,
    pub on_failure: OnFailure,
    pub sha256: Option<String>,
    /// The labels that the outputs add to every series of the plugin's cluster.
    pub constant_labels: Labels,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum OnFailure {
    Keep,
    Bypass,
    Withhold,
}

impl FromStr for OnFailure {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text.to_ascii_lowercase().as_str() {
            "keep" => Ok(Self::Keep),
            "bypass" => Ok(Self::Bypass),
            "withhold" => Ok(Self::Withhold),
            _ => Err("expected keep, bypass or withhold"),
        }
    }
}

/// Puts a plugin's lines into lagline's log.
pub fn log(plugin: &str, lines: &[LogLine]) {
    for LogLine { level, text } in lines {
        match level {
            Level::Debug => tracing::debug!(plugin, "{text}"),
            Level::Info => tracing::info!(plugin, "{text}"),
            Level::Warn => tracing::warn!(plugin, "{text}"),
            Level::Error => tracing::error!(plugin, "{text}"),
        }
    }
}
