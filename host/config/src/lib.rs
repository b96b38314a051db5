//! lagline's settings: one typed tree, filled from flags, environment variables and the settings file.
//!
//! - `settings` and `outputs` define each setting once, as a field with a clap attribute, and build the other crates'
//!   settings from those fields. `commands` defines the subcommands. `values` has the types and parsers of values.
//! - `layers` reads and validates each source of values, and `load` merges them for each cluster.
//! - `client_properties` translates a Kafka client's properties file into one more layer.
//! - `compat` holds what exists only for other exporters' command lines and variables.
//! - `plugin_files` reads plugins' Wasm and settings, and `yaml` parses every YAML file.

mod client_properties;
mod cluster;
mod commands;
mod compat;
mod credentials;
mod diagnostics;
mod headings;
mod layers;
mod load;
mod otlp_variables;
mod outputs;
mod plugin_files;
mod property_origins;
mod settings;
#[cfg(test)]
mod settings_page;
mod user_folder;
mod values;
mod yaml;

pub use self::cluster::{Cluster, check_output_files};
pub use self::commands::{
    Check, Command, Lag, Language, PluginCommand, PluginKind, Record, Replay, Test, Why, completions,
};
pub use self::diagnostics::Diagnostics;
pub use self::load::{Config, read};
pub use self::outputs::{Outputs, StateLocation};
pub use self::plugin_files::argument::{MAX_WASM_FILE, PluginArgument, PluginSource};
pub use self::plugin_files::version::FileVersion;
pub use self::settings::general::{General, LogFormat};
pub use self::settings::monitoring::Monitoring;
pub use self::settings::plugins::{PluginSpec, Plugins};
pub use self::settings::{PipelineSettings, Settings};
pub use self::values::OnFailure;
pub use self::yaml::json::read_yaml_as_json;
