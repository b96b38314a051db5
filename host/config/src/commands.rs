//! The subcommands, their own arguments, and the settings that each of them takes as flags.

use std::path::PathBuf;
use std::time::Duration;

use clap::{Arg, ArgGroup, Args, CommandFactory, Parser, Subcommand, ValueEnum};
use clap_complete::Shell;
use lagline_registry::Artifact;
use serde::Deserialize;

use crate::plugin_files::argument::PluginArgument;
use crate::settings::Settings;
use crate::settings::general::General;
use crate::settings::monitoring::Monitoring;
use crate::settings::plugins::Plugins;
use crate::{headings, outputs, values};

/// The subcommands that read settings from flags, variables and the settings file, as serving does.
pub const COMMANDS_WITH_SETTINGS: [&str; 5] = ["check", "lag", "why", "record", "replay"];

/// A replay accepts these settings, so that a production command line works unchanged, but does not use them.
const HEADINGS_UNUSED_IN_REPLAY: [&str; 10] = [
    headings::KAFKA,
    headings::TLS,
    headings::SASL,
    headings::COLLECTION,
    headings::ANALYSIS,
    headings::BACKGROUND,
    headings::OFFSETS,
    headings::END_TO_END,
    outputs::FILES_HEADING,
    headings::IGNORED,
];

/// A fast Kafka lag monitor. lagline collects offsets in the background, passes each snapshot through WebAssembly
/// plugins, and exports the result to Prometheus and over OTLP.
#[derive(Parser)]
#[command(name = "lagline", version, max_term_width = 120, args_conflicts_with_subcommands = true)]
#[command(
    after_help = "Each flag is also a variable (--kafka.server is LAGLINE_KAFKA_SERVER) and a key in the --config file."
)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Option<Command>,
}

/// The whole command line: the subcommands of [`Cli`], and the flag of each setting wherever it is accepted.
pub fn definition() -> clap::Command {
    Settings::augment_args(Cli::command()).mut_subcommands(|command| match command.get_name() {
        "check" => Settings::augment_args(command),
        "lag" => with_monitoring_flags(command).mut_args(with_default_for_lag),
        "why" => with_monitoring_flags(command).mut_args(with_default_for_lag).mut_args(with_default_for_why),
        "record" => with_monitoring_flags(command),
        "replay" => Settings::augment_args(command).mut_args(hide_if_unused_in_replay),
        _ => command,
    })
}

fn with_monitoring_flags(command: clap::Command) -> clap::Command {
    let command = Monitoring::augment_args(General::augment_args(command.next_help_heading(headings::GENERAL)));
    // These commands run only the plugins that have inputs, for their sources.
    Plugins::augment_args(command.next_help_heading(headings::PLUGINS))
}

/// `lag` runs in a terminal, so it refreshes sooner and logs less. `mut_arg` would move a flag to the end of the help.
fn with_default_for_lag(flag: Arg) -> Arg {
    match flag.get_long() {
        Some("collect.interval") => flag.default_value("2s"),
        Some("log.level") => flag.default_value("warn"),
        _ => flag,
    }
}

/// `why` has no history, and must not watch for five minutes to learn that a group is stuck.
fn with_default_for_why(flag: Arg) -> Arg {
    if flag.get_long() == Some("status.window") { flag.default_value("90s") } else { flag }
}

fn hide_if_unused_in_replay(flag: Arg) -> Arg {
    let is_unused = flag.get_help_heading().is_some_and(|heading| HEADINGS_UNUSED_IN_REPLAY.contains(&heading));
    flag.hide(is_unused)
}

/// The script that completes lagline's commands and flags in a shell.
pub fn completions(shell: Shell) -> String {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut definition(), "lagline", &mut script);
    String::from_utf8_lossy(&script).into_owned()
}

#[derive(Subcommand)]
pub enum Command {
    /// Show consumer lag in the terminal, straight from Kafka, or wait for the lag to drain
    #[command(after_help = "The exit status is 3 if the lag is over a limit or unknown, and 1 or 2 after an error.")]
    Lag(Lag),
    /// Say why a consumer group is behind, with the evidence and the next step
    #[command(
        after_help = "With --url the answer comes at once, from all that the running lagline has seen. Without it, this \
        command watches Kafka until it can tell."
    )]
    Why(Why),
    /// Report every error in the settings, and then test each broker and each enabled feature
    Check(Check),
    /// Record snapshots of the cluster to a file, until Ctrl-C or a limit
    Record(Record),
    /// Serve a recording through the plugins, without connecting to Kafka
    Replay(Replay),
    /// Create, build, test, push and list plugins
    #[command(subcommand)]
    Plugin(PluginCommand),
    /// Print a shell script that completes lagline's commands and flags
    Completions {
        /// The shell that the script is for
        shell: Shell,
    },
}

#[derive(Args)]
#[command(group(ArgGroup::new("limit").multiple(true)))]
pub struct Lag {
    /// Show this consumer group's instances and partitions, instead of a table of all groups
    #[arg(id = "GROUP")]
    pub group: Option<String>,
    /// Refresh the output after each cycle, until Ctrl-C
    #[arg(long, conflicts_with = "limit")]
    pub watch: bool,
    /// Print the API's JSON instead of a table, on one line for each refresh
    #[arg(long)]
    pub json: bool,
    /// Print the table as soon as the lag is known, instead of first measuring the rates for about 10 s
    #[arg(long)]
    pub quick: bool,
    /// Fail if a group's lag is more than this many offsets
    #[arg(long, value_name = "OFFSETS", group = "limit")]
    pub max_lag: Option<u64>,
    /// Fail if a group's oldest unread record may be older than this many seconds
    #[arg(long, value_name = "SECONDS", group = "limit", value_parser = values::seconds)]
    pub max_seconds: Option<f64>,
    /// Wait until the lag is within --max-lag and --max-seconds. With a duration, fail if that takes longer
    #[arg(
        long,
        value_name = "DURATION",
        num_args = 0..=1,
        default_missing_value = values::LONGEST_DURATION,
        requires = "limit",
        value_parser = values::duration
    )]
    pub wait: Option<Duration>,
}

#[derive(Args)]
pub struct Why {
    /// The consumer group
    #[arg(id = "GROUP")]
    pub group: String,
    /// Ask the lagline that serves at this address, instead of watching Kafka. With several clusters, add #/CLUSTER
    #[arg(long, value_name = "URL")]
    pub url: Option<String>,
    /// How long to watch Kafka at most
    #[arg(long, value_name = "DURATION", default_value = "3m", value_parser = values::duration)]
    pub wait: Duration,
    /// Print the API's JSON for the group instead of text
    #[arg(long)]
    pub json: bool,
}

#[derive(Args)]
pub struct Check {
    /// Check only the settings and their files, without connecting to Kafka
    #[arg(long)]
    pub offline: bool,
}

#[derive(Args)]
pub struct Record {
    /// The recording to create. The file must not exist yet
    pub file: PathBuf,
    /// Stop recording after this long
    #[arg(long, value_name = "DURATION", value_parser = values::duration)]
    pub duration: Option<Duration>,
    /// Stop recording after this many snapshots
    #[arg(long, value_name = "COUNT", value_parser = values::count)]
    pub snapshots: Option<u32>,
}

#[derive(Args)]
pub struct Replay {
    /// A recording made by `lagline record` or --record.file
    pub file: PathBuf,
    /// The playback speed as a multiple of real time, or max
    #[arg(long, value_name = "FACTOR", default_value = "1", value_parser = values::speed)]
    pub speed: f64,
    /// Skip the cycles before this time, such as 2026-01-31T02:00:00Z or 2026-01-31T03:00:00+01:00. Without an offset, a time is in UTC
    #[arg(long, value_name = "TIME", value_parser = values::unix_ms)]
    pub from: Option<u64>,
    /// End the replay at this time
    #[arg(long, value_name = "TIME", value_parser = values::unix_ms)]
    pub until: Option<u64>,
    /// Exit at the end of the recording, instead of serving its last snapshot
    #[arg(long)]
    pub exit: bool,
    /// Send alerts to the alert receivers. By default a replay only logs and serves its alerts
    #[arg(long)]
    pub deliver_alerts: bool,
}

#[derive(Subcommand)]
pub enum PluginCommand {
    /// Create a working plugin project in a new folder
    New {
        /// The project's folder, whose name is also the plugin's name
        name: PathBuf,
        /// The language to write the plugin in
        #[arg(long, default_value = "rust")]
        lang: Language,
        /// The kind of plugin to start from
        #[arg(long, default_value = "filter")]
        kind: PluginKind,
    },
    /// Build a plugin project into NAME.wasm
    Build {
        /// The project's folder
        #[arg(default_value = ".")]
        folder: PathBuf,
    },
    /// Run plugins in the sandbox on a recording, and show their effects
    Test(Box<Test>),
    /// Push a plugin to an OCI registry, and print the reference with its digest
    Push {
        /// Where to push the plugin
        #[arg(value_name = "oci://REGISTRY/NAME:TAG")]
        reference: Artifact,
        /// The plugin's .wasm file. By default that of the project in this folder
        file: Option<PathBuf>,
    },
    /// List the bundled plugins
    List,
    /// Compile the Wasm on standard input to machine code on standard output. lagline runs this command itself
    #[command(hide = true)]
    Compile { max_memory_bytes: u64 },
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Language {
    Rust,
    Python,
    Js,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum PluginKind {
    Filter,
    Relabel,
    Alert,
    Derive,
    Count,
    Source,
}

#[derive(Args)]
pub struct Test {
    /// The plugins to test, which run after any --plugin. By default the project in this folder, with its settings.yaml
    #[arg(value_name = "NAME_OR_PATH[=SETTINGS_FILE]")]
    pub tested: Vec<PluginArgument>,
    /// The recording to run the plugins on. By default a built-in recording of four groups on one topic
    #[arg(long, value_name = "FILE")]
    pub recording: Option<PathBuf>,
    /// Fail unless the plugins' effects equal the effects in this file
    #[arg(long, value_name = "FILE")]
    pub expect: Option<PathBuf>,
    /// Write the plugins' effects to the --expect file, instead of comparing them
    #[arg(long, requires = "expect")]
    pub update: bool,
    /// Show long lists of effects in full
    #[arg(long)]
    pub all: bool,
    #[command(flatten, next_help_heading = headings::PLUGINS)]
    pub plugins: Plugins,
}

#[test]
fn the_definition_passes_claps_own_checks() {
    definition().debug_assert();
}
