//! What lagline does beside serving.

use std::path::PathBuf;
use std::time::Duration;

use clap::{Arg, ArgGroup, Args, Subcommand};
use clap_complete::Shell;

use super::flags::{Flags, General, Watch};
use super::plugins::Plugins;
use super::values;
use crate::authoring::{Kind, Language};
use crate::plugins::PluginArgument;

#[derive(Subcommand)]
pub enum Command {
    /// Show lag in the terminal, straight from Kafka, or wait for it to drain
    #[command(after_help = "It exits with 3 if the lag is over a limit or not known, and with 1 or 2 on an error.")]
    #[command(mut_args(quick_and_quiet))]
    Lag(Box<Lag>),
    /// Find every mistake in the settings, and then try each broker and each feature
    Check(Box<Check>),
    /// Write snapshots to a file, until Ctrl-C or a limit
    Record(Box<Record>),
    /// Serve a recording through the plugins, with no Kafka
    Replay(Box<Replay>),
    /// Make, build, test and list plugins
    #[command(subcommand)]
    Plugin(PluginCommand),
    /// Print a script that completes lagline's commands and flags
    Completions { shell: Shell },
}

/// Changing one flag alone would move it to the end of the help.
fn quick_and_quiet(flag: Arg) -> Arg {
    match flag.get_long() {
        Some("collect.interval") => flag.default_value("2s"),
        Some("log.level") => flag.default_value("warn"),
        _ => flag,
    }
}

#[derive(Args)]
#[command(group(ArgGroup::new("limit").multiple(true)))]
pub struct Lag {
    /// Show this group's instances and partitions, instead of all groups
    #[arg(id = "GROUP")]
    pub group: Option<String>,
    /// Show it again after each cycle, until Ctrl-C
    #[arg(long, conflicts_with = "limit")]
    pub watch: bool,
    /// Print the API's JSON, one line each time
    #[arg(long)]
    pub json: bool,
    /// Fail if a group is more offsets behind
    #[arg(long, value_name = "OFFSETS", group = "limit")]
    pub max_lag: Option<u64>,
    /// Fail if a group's oldest unread record may have waited longer
    #[arg(long, value_name = "SECONDS", group = "limit", value_parser = values::seconds)]
    pub max_seconds: Option<f64>,
    /// Wait until the limits hold, and if a time is given, fail after that
    #[arg(long, value_name = "DURATION", num_args = 0..=1, default_missing_value = values::LONGEST_DURATION, requires = "limit", value_parser = values::duration)]
    pub wait: Option<Duration>,
    #[command(flatten, next_help_heading = "General")]
    pub general: General,
    #[command(flatten)]
    pub kafka: Watch,
}

#[derive(Args)]
pub struct Check {
    /// Connect to nothing
    #[arg(long)]
    pub offline: bool,
    #[command(flatten)]
    pub flags: Flags,
}

#[derive(Args)]
pub struct Record {
    /// It must not exist yet
    pub file: PathBuf,
    /// Stop after this long
    #[arg(long, value_name = "DURATION", value_parser = values::duration)]
    pub duration: Option<Duration>,
    /// Stop after this many snapshots
    #[arg(long, value_name = "COUNT", value_parser = values::count)]
    pub snapshots: Option<u32>,
    #[command(flatten, next_help_heading = "General")]
    pub general: General,
    #[command(flatten)]
    pub watch: Watch,
}

#[derive(Args)]
pub struct Replay {
    /// From `lagline record` or --record.file
    pub file: PathBuf,
    /// How many times faster than it was recorded, or max
    #[arg(long, value_name = "FACTOR", default_value = "1", value_parser = values::speed)]
    pub speed: f64,
    /// Exit at the end, instead of serving the last snapshot
    #[arg(long)]
    pub exit: bool,
    /// Send alerts to the receivers. Without it they are only logged and served
    #[arg(long)]
    pub deliver_alerts: bool,
    #[command(flatten)]
    pub flags: Flags,
}

#[derive(Subcommand)]
pub enum PluginCommand {
    /// Write a working project into a new folder
    New {
        /// The folder, whose name is also the plugin's
        name: PathBuf,
        #[arg(long, default_value = "rust")]
        lang: Language,
        #[arg(long, default_value = "filter")]
        kind: Kind,
    },
    /// Build a project into NAME.wasm
    Build {
        #[arg(default_value = ".")]
        folder: PathBuf,
    },
    /// Run plugins in the sandbox on a recording, and show what they do
    Test(Box<Test>),
    /// Show the bundled plugins
    List,
    /// Compile the Wasm on standard input to machine code on standard output. lagline runs this itself
    #[command(hide = true)]
    Compile { max_memory_bytes: u64 },
}

#[derive(Args)]
pub struct Test {
    /// They run after any --plugin. By default this folder's project, with its settings.yaml
    #[arg(value_name = "NAME_OR_PATH[=SETTINGS_FILE]")]
    pub tested: Vec<PluginArgument>,
    /// By default a built-in one, of four groups on one topic
    #[arg(long, value_name = "FILE")]
    pub recording: Option<PathBuf>,
    /// Fail unless the effects are those in this file
    #[arg(long, value_name = "FILE")]
    pub expect: Option<PathBuf>,
    /// Write the effects to that file instead
    #[arg(long, requires = "expect")]
    pub update: bool,
    /// Show long lists whole
    #[arg(long)]
    pub all: bool,
    #[command(flatten, next_help_heading = "Plugins")]
    pub plugin: Plugins,
}
