//! The plugins' flags. Each limit can be given for all plugins, and again for one by its name.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, bail, ensure};
use bytesize::ByteSize;
use clap::Args;
use lagline_engine::Name;
use lagline_engine::snapshot::Labels;
use lagline_sandbox::{CompileLimits, Limits};

use super::values::{count, duration, sha256, size};
use super::{Flags, user_cache_folder};
use crate::plugins::{self, OnFailure, PluginArgument, Spec};

const MAX_PLUGINS: usize = 64;

#[derive(Args)]
pub struct Plugins {
    /// A bundled plugin (filter, relabel, alert, rollup) or a .wasm file, with its settings in YAML or JSON. Repeat it to run several in order
    #[arg(long = "plugin", value_name = "NAME_OR_PATH[=SETTINGS_FILE]")]
    pub plugins: Vec<PluginArgument>,
    /// How long a plugin may take on one snapshot. Repeat this flag, or any that takes PLUGIN=, to set one plugin apart
    #[arg(long = "plugin.timeout", value_name = "[PLUGIN=]DURATION", default_value = "5s", value_parser = each(duration))]
    time: Vec<For<Duration>>,
    /// How much memory a plugin may have in all
    #[arg(long = "plugin.max-memory", value_name = "[PLUGIN=]SIZE", default_value = "256MiB", value_parser = each(size))]
    memory: Vec<For<ByteSize>>,
    /// How much of lagline's memory one answer from a plugin may take
    #[arg(long = "plugin.max-answer-size", value_name = "[PLUGIN=]SIZE", default_value = "64MiB", value_parser = each(size))]
    answer: Vec<For<ByteSize>>,
    /// How much state lagline keeps for a plugin
    #[arg(long = "plugin.max-state-size", value_name = "[PLUGIN=]SIZE", default_value = "8MiB", value_parser = each(size))]
    state_size: Vec<For<ByteSize>>,
    /// How many lines a plugin may log on one snapshot
    #[arg(long = "plugin.max-log-lines", value_name = "[PLUGIN=]COUNT", default_value = "100", value_parser = each(count))]
    log_lines: Vec<For<u32>>,
    /// How long compiling a plugin's Wasm may take
    #[arg(long = "plugin.compile-timeout", value_name = "[PLUGIN=]DURATION", default_value = "5m", value_parser = each(duration))]
    compile_time: Vec<For<Duration>>,
    /// How much memory the process that compiles a plugin's Wasm may take
    #[arg(long = "plugin.compile-max-memory", value_name = "[PLUGIN=]SIZE", default_value = "768MiB", value_parser = each(size))]
    compile_memory: Vec<For<ByteSize>>,
    /// What to do while a plugin fails: keep its last decisions and leave out the rows that it has never seen, bypass it, or withhold every new snapshot
    #[arg(long = "plugin.on-failure", value_name = "[PLUGIN=]ACTION", default_value = "keep", value_parser = each(str::parse::<OnFailure>))]
    on_failure: Vec<For<OnFailure>>,
    /// Load and reload a plugin only if its Wasm has this hash
    #[arg(long = "plugin.sha256", value_name = "[PLUGIN=]HEX", value_parser = each(sha256))]
    sha256: Vec<For<String>>,
    /// Where to keep compiled plugins. By default lagline's folder in $XDG_CACHE_HOME or ~/.cache. Empty turns it off
    #[arg(long = "plugin.cache-dir", value_name = "FOLDER")]
    cache_folder: Option<String>,
    /// The cluster's constant labels, which a plugin's answer is checked against.
    #[arg(skip)]
    pub constant_labels: Labels,
}

/// A value for the named plugin, or for all.
#[derive(Clone)]
struct For<T>(Option<String>, T);

fn each<T>(
    parse: fn(&str) -> Result<T, &'static str>,
) -> impl Fn(&str) -> Result<For<T>, &'static str> + Clone + Send + Sync {
    move |text| match text.rsplit_once('=') {
        Some((plugin, value)) => Ok(For(Some(plugin.to_owned()), parse(value)?)),
        None => Ok(For(None, parse(text)?)),
    }
}

/// The last value for the plugin's name, or else the last for all.
fn value_for<T: Clone>(given: &[For<T>], plugin: &str) -> Option<T> {
    let last_for = |plugin: Option<&str>| given.iter().rfind(|it| it.0.as_deref() == plugin);
    last_for(Some(plugin)).or(last_for(None)).map(|it| it.1.clone())
}

fn check_names<T>(flag: &str, given: &[For<T>], names: &[Name]) -> anyhow::Result<()> {
    let mut named = given.iter().filter_map(|For(plugin, _)| plugin.as_deref());
    match named.find(|plugin| names.iter().all(|name| **name != **plugin)) {
        None => Ok(()),
        Some(unknown) if names.is_empty() => bail!("--plugin.{flag}: no plugin is called {unknown:?}: add --plugin"),
        Some(unknown) => bail!("--plugin.{flag}: no plugin is called {unknown:?}: expected {}", names.join(", ")),
    }
}

impl Plugins {
    pub fn specs(&self) -> anyhow::Result<Vec<Spec>> {
        ensure!(self.plugins.len() <= MAX_PLUGINS, "--plugin: at most {MAX_PLUGINS} plugins can be given");
        let names = plugins::names(&self.plugins);
        check_names("timeout", &self.time, &names)?;
        check_names("max-memory", &self.memory, &names)?;
        check_names("max-answer-size", &self.answer, &names)?;
        check_names("max-state-size", &self.state_size, &names)?;
        check_names("max-log-lines", &self.log_lines, &names)?;
        check_names("compile-timeout", &self.compile_time, &names)?;
        check_names("compile-max-memory", &self.compile_memory, &names)?;
        check_names("on-failure", &self.on_failure, &names)?;
        check_names("sha256", &self.sha256, &names)?;

        let defaults = Flags::defaults().plugin;
        let spec = |(name, argument): (Name, &PluginArgument)| {
            let limits = Limits {
                time: self.value(&defaults, |it| &it.time, &name)?,
                memory: self.value(&defaults, |it| &it.memory, &name)?,
                answer: self.value(&defaults, |it| &it.answer, &name)?,
                state: self.value(&defaults, |it| &it.state_size, &name)?,
                log_lines: self.value(&defaults, |it| &it.log_lines, &name)?,
            };
            let compile_limits = CompileLimits {
                time: self.value(&defaults, |flags| &flags.compile_time, &name)?,
                memory: self.value(&defaults, |flags| &flags.compile_memory, &name)?,
            };
            Ok(Spec {
                argument: argument.clone(),
                limits,
                compile_limits,
                on_failure: self.value(&defaults, |flags| &flags.on_failure, &name)?,
                sha256: value_for(&self.sha256, &name),
                constant_labels: self.constant_labels.clone(),
                name,
            })
        };
        names.into_iter().zip(&self.plugins).map(spec).collect()
    }

    /// A flag that is given for one plugin has lost its default for the others.
    fn value<T: Clone>(&self, defaults: &Self, flag: fn(&Self) -> &Vec<For<T>>, plugin: &str) -> anyhow::Result<T> {
        value_for(flag(self), plugin).or(value_for(flag(defaults), plugin)).context("a plugin's flag has no default")
    }

    pub fn cache_folder(&self) -> Option<PathBuf> {
        match self.cache_folder.as_deref() {
            None => user_cache_folder(),
            Some("") => None,
            Some(folder) => Some(folder.into()),
        }
    }
}

#[test]
fn a_value_for_one_plugin_beats_one_for_all_which_beats_the_default() {
    let flags =
        "lagline --plugin=alert --plugin=a=b.yaml --plugin.timeout=a=1s --plugin.timeout=2s --plugin.max-log-lines=a=7";
    let specs = <super::Cli as clap::Parser>::parse_from(flags.split(' ')).flags.plugin.specs().unwrap();
    let limits: Vec<_> = specs.iter().map(|spec| (spec.limits.time.as_secs(), spec.limits.log_lines)).collect();
    assert_eq!(limits, [(2, 100), (1, 7)]);
}
