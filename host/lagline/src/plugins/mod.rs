//! The plugins: loading and reloading them, and passing each cycle through them.

mod files;
mod loader;
mod own_alerts;
mod pipeline;
mod reload;
mod slot;

use std::str::FromStr;

use lagline_engine::Name;
use lagline_sandbox::{Level, Limits, LogLine};

pub use self::files::{PluginArgument, names, settings_value};
pub use self::loader::Loader;
pub use self::pipeline::{Passage, Pipeline, PipelineSettings};
pub use self::reload::{Candidates, refuse_reload};
pub use self::slot::Report;

/// All that the command line says about one plugin.
#[derive(Clone)]
pub struct Spec {
    pub name: Name,
    pub argument: PluginArgument,
    pub limits: Limits,
    pub on_failure: OnFailure,
    pub sha256: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum OnFailure {
    Bypass,
    Withhold,
}

impl FromStr for OnFailure {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text.to_ascii_lowercase().as_str() {
            "bypass" => Ok(Self::Bypass),
            "withhold" => Ok(Self::Withhold),
            _ => Err("expected bypass or withhold"),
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
