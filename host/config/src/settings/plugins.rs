//! The settings of the plugins. Each limit can be given for all plugins, and again for one plugin by its name.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, ensure};
use bytesize::ByteSize;
use clap::Parser;
use lagline_engine::Name;
use lagline_engine::model::Labels;
use lagline_sandbox::{CompileLimits, Limits};

use super::plugin_inputs::PluginInputs;
use crate::plugin_files::argument::{PluginArgument, unique_names};
use crate::user_folder::user_folder;
use crate::values::{CacheFolder, OnFailure, PerPlugin, count, duration, sha256, size};

const MAX_PLUGINS: usize = 64;

#[derive(Parser)]
pub struct Plugins {
    /// A bundled plugin (filter, relabel, alert, rollup, mirrormaker, slo), a .wasm file, or oci://REGISTRY/NAME with :TAG or @DIGEST, with its settings in YAML or JSON. Repeat the flag to run several plugins in order
    #[arg(long = "plugin", value_name = "NAME_OR_PATH[=SETTINGS_FILE]")]
    pub plugins: Vec<PluginArgument>,
    /// How long a plugin may take for one snapshot. In any --plugin flag, PLUGIN= limits the value to that plugin, and the flag may be repeated
    #[arg(long = "plugin.timeout", value_name = "[PLUGIN=]DURATION", default_value = "5s")]
    #[arg(value_parser = PerPlugin::parser(duration))]
    time: Vec<PerPlugin<Duration>>,
    /// The total memory that a plugin may use
    #[arg(long = "plugin.max-memory", value_name = "[PLUGIN=]SIZE", default_value = "256MiB")]
    #[arg(value_parser = PerPlugin::parser(size))]
    memory: Vec<PerPlugin<ByteSize>>,
    /// How much of lagline's own memory one response from a plugin may take
    #[arg(long = "plugin.max-answer-size", value_name = "[PLUGIN=]SIZE", default_value = "64MiB")]
    #[arg(value_parser = PerPlugin::parser(size))]
    response_size: Vec<PerPlugin<ByteSize>>,
    /// How much state lagline keeps for a plugin
    #[arg(long = "plugin.max-state-size", value_name = "[PLUGIN=]SIZE", default_value = "32MiB")]
    #[arg(value_parser = PerPlugin::parser(size))]
    state_size: Vec<PerPlugin<ByteSize>>,
    /// How many lines a plugin may log for one snapshot
    #[arg(long = "plugin.max-log-lines", value_name = "[PLUGIN=]COUNT", default_value = "100")]
    #[arg(value_parser = PerPlugin::parser(count))]
    log_lines: Vec<PerPlugin<u32>>,
    /// How long compiling a plugin's Wasm may take
    #[arg(long = "plugin.compile-timeout", value_name = "[PLUGIN=]DURATION", default_value = "5m")]
    #[arg(value_parser = PerPlugin::parser(duration))]
    compile_time: Vec<PerPlugin<Duration>>,
    /// How much memory the process that compiles a plugin's Wasm may use
    #[arg(long = "plugin.compile-max-memory", value_name = "[PLUGIN=]SIZE", default_value = "768MiB")]
    #[arg(value_parser = PerPlugin::parser(size))]
    compile_memory: Vec<PerPlugin<ByteSize>>,
    /// What to do while a plugin fails: keep applies its last decisions and leaves out the rows that it has never seen, bypass skips the plugin, and withhold publishes no new snapshot
    #[arg(long = "plugin.on-failure", value_name = "[PLUGIN=]ACTION", default_value = "keep")]
    #[arg(value_parser = PerPlugin::parser(str::parse::<OnFailure>))]
    on_failure: Vec<PerPlugin<OnFailure>>,
    /// Load and reload a plugin only if its Wasm has this SHA-256 hash
    #[arg(long = "plugin.sha256", value_name = "[PLUGIN=]HEX", value_parser = PerPlugin::parser(sha256))]
    sha256: Vec<PerPlugin<String>>,
    /// The folder for the cache of pulled and compiled plugins. By default lagline's folder in $XDG_CACHE_HOME or ~/.cache. An empty value turns the cache off
    #[arg(long = "plugin.cache-dir", value_name = "FOLDER")]
    cache_folder: Option<CacheFolder>,
    #[command(flatten)]
    pub inputs: PluginInputs,
}

/// All that the settings say about one plugin.
#[derive(Clone)]
pub struct PluginSpec {
    pub name: Name,
    pub argument: PluginArgument,
    pub limits: Limits,
    pub compile_limits: CompileLimits,
    pub on_failure: OnFailure,
    pub sha256: Option<String>,
    /// The labels that the outputs add to every series of the plugin's cluster.
    pub constant_labels: Labels,
    /// Other clusters run the plugin on the same inputs, so any offsets in them cannot be known to be this cluster's.
    pub shares_inputs: bool,
}

impl Plugins {
    pub fn specs(&self, constant_labels: &Labels) -> anyhow::Result<Vec<PluginSpec>> {
        ensure!(self.plugins.len() <= MAX_PLUGINS, "--plugin: at most {MAX_PLUGINS} plugins can be given");
        let names = unique_names(&self.plugins);
        self.check_plugin_names(&names)?;
        self.inputs.check_names(&names)?;

        let defaults = Self::parse_from(["lagline"]);
        let mut specs = Vec::new();
        for (name, argument) in names.into_iter().zip(&self.plugins) {
            let limits = Limits {
                time: value_for(&name, &self.time, &defaults.time)?,
                memory: value_for(&name, &self.memory, &defaults.memory)?,
                response: value_for(&name, &self.response_size, &defaults.response_size)?,
                state: value_for(&name, &self.state_size, &defaults.state_size)?,
                log_lines: value_for(&name, &self.log_lines, &defaults.log_lines)?,
            };
            let compile_limits = CompileLimits {
                time: value_for(&name, &self.compile_time, &defaults.compile_time)?,
                memory: value_for(&name, &self.compile_memory, &defaults.compile_memory)?,
            };
            specs.push(PluginSpec {
                argument: argument.clone(),
                limits,
                compile_limits,
                on_failure: value_for(&name, &self.on_failure, &defaults.on_failure)?,
                sha256: PerPlugin::select(&self.sha256, &name),
                constant_labels: constant_labels.clone(),
                shares_inputs: self.inputs.are_same_on_other_clusters(&name),
                name,
            });
        }
        Ok(specs)
    }

    fn check_plugin_names(&self, names: &[Name]) -> anyhow::Result<()> {
        check_names_in("--plugin.timeout", &self.time, names)?;
        check_names_in("--plugin.max-memory", &self.memory, names)?;
        check_names_in("--plugin.max-answer-size", &self.response_size, names)?;
        check_names_in("--plugin.max-state-size", &self.state_size, names)?;
        check_names_in("--plugin.max-log-lines", &self.log_lines, names)?;
        check_names_in("--plugin.compile-timeout", &self.compile_time, names)?;
        check_names_in("--plugin.compile-max-memory", &self.compile_memory, names)?;
        check_names_in("--plugin.on-failure", &self.on_failure, names)?;
        check_names_in("--plugin.sha256", &self.sha256, names)
    }

    /// Returns `None` if the cache is off.
    pub fn cache_folder(&self) -> Option<PathBuf> {
        match &self.cache_folder {
            Some(CacheFolder::At(folder)) => Some(folder.clone()),
            Some(CacheFolder::Off) => None,
            None => user_folder("XDG_CACHE_HOME", ".cache"),
        }
    }
}

/// clap drops a flag's default once the flag is given for any plugin, so the other plugins need `default`.
fn value_for<T: Clone>(plugin: &str, given: &[PerPlugin<T>], default: &[PerPlugin<T>]) -> anyhow::Result<T> {
    PerPlugin::select(given, plugin).or(PerPlugin::select(default, plugin)).context("a plugin setting has no default")
}

fn check_names_in<T>(flag: &str, values: &[PerPlugin<T>], names: &[Name]) -> anyhow::Result<()> {
    for plugin in values.iter().filter_map(|value| value.plugin.as_deref()) {
        ensure!(!names.is_empty(), "{flag}: no plugin is called {plugin:?}: add --plugin");
        let is_known = names.iter().any(|name| **name == *plugin);
        ensure!(is_known, "{flag}: no plugin is called {plugin:?}: expected {}", names.join(", "));
    }
    Ok(())
}

#[test]
fn a_value_for_one_plugin_overrides_one_for_all_which_overrides_the_default() {
    let flags =
        "lagline --plugin=alert --plugin=a=b.yaml --plugin.timeout=a=1s --plugin.timeout=2s --plugin.max-log-lines=a=7";
    let specs = Plugins::parse_from(flags.split(' ')).specs(&Labels::new()).unwrap();
    let limits: Vec<_> = specs.iter().map(|spec| (spec.limits.time.as_secs(), spec.limits.log_lines)).collect();
    assert_eq!(limits, [(2, 100), (1, 7)]);
}
