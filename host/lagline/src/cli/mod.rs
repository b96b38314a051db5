//! The settings: their definitions, where they come from, and what they come to.

mod commands;
mod extras;
mod flags;
mod go_regex;
mod idle;
mod listen;
mod listener;
mod outputs;
mod plugins;
#[cfg(test)]
mod reference;
mod security;
mod settings;
mod sources;
mod values;

use std::ffi::OsString;
use std::path::PathBuf;

use clap::{Arg, CommandFactory, Parser};

pub use self::commands::{Command, Lag, PluginCommand, Record, Replay, Test};
pub use self::flags::{Flags, General, LogFormat, Watch};
pub use self::sources::{Reading, Remarks};
pub use self::values::Pattern;

/// A replay takes these, so that a production command line works as it is, but has no use for them.
const HEADINGS_UNUSED_IN_REPLAY: [&str; 10] = [
    "Kafka",
    "TLS to Kafka",
    "Sign-in to Kafka",
    "Collection",
    "Time and status",
    extras::FACTS,
    extras::OFFSETS,
    extras::END_TO_END,
    "Files",
    idle::HEADING,
];
/// Clusters cannot differ in these.
const PROCESS_HEADINGS: [&str; 2] = ["General", "Listener"];

/// A fast Kafka lag monitor. It collects in the background, passes each snapshot through WebAssembly plugins, and
/// serves Prometheus and OTLP.
#[derive(Parser)]
#[command(version, max_term_width = 120, args_conflicts_with_subcommands = true)]
#[command(
    after_help = "Each flag is also a variable (--kafka.server is LAGLINE_KAFKA_SERVER) and a key in the --config file."
)]
#[command(mut_subcommand("replay", |replay| replay.mut_args(hide_if_unused_in_replay)))]
pub struct Cli {
    #[command(subcommand)]
    pub command: Option<Command>,
    #[command(flatten)]
    pub flags: Flags,
}

fn hide_if_unused_in_replay(flag: Arg) -> Arg {
    let is_unused = flag.get_help_heading().is_some_and(|it| HEADINGS_UNUSED_IN_REPLAY.contains(&it));
    flag.hide(is_unused)
}

/// Prints help or the version, and exits, if that is what is asked for.
pub fn read() -> Reading {
    let text = |it: OsString| it.to_string_lossy().into_owned();
    let environment = std::env::vars_os().map(|(name, value)| (text(name), text(value))).collect();
    sources::read(std::env::args_os().skip(1).collect(), &environment).unwrap_or_else(|error| error.exit())
}

pub fn completions(shell: clap_complete::Shell) -> String {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "lagline", &mut script);
    String::from_utf8_lossy(&script).into_owned()
}

impl Cli {
    /// `None` for a command that never talks to Kafka.
    pub fn watch(&self) -> Option<&Watch> {
        match &self.command {
            None => Some(&self.flags.watch),
            Some(Command::Check(check)) => Some(&check.flags.watch),
            Some(Command::Record(record)) => Some(&record.watch),
            Some(Command::Lag(lag)) => Some(&lag.kafka),
            Some(Command::Replay(_) | Command::Plugin(_) | Command::Completions { .. }) => None,
        }
    }

    /// `None` for a command that takes no plugins from the settings.
    fn plugins_mut(&mut self) -> Option<&mut plugins::Plugins> {
        match &mut self.command {
            None => Some(&mut self.flags.plugin),
            Some(Command::Check(check)) => Some(&mut check.flags.plugin),
            Some(Command::Replay(replay)) => Some(&mut replay.flags.plugin),
            Some(Command::Record(_) | Command::Lag(_) | Command::Plugin(_) | Command::Completions { .. }) => None,
        }
    }

    pub fn general(&self) -> Option<&General> {
        match &self.command {
            None => Some(&self.flags.general),
            Some(Command::Check(check)) => Some(&check.flags.general),
            Some(Command::Record(record)) => Some(&record.general),
            Some(Command::Replay(replay)) => Some(&replay.flags.general),
            Some(Command::Lag(lag)) => Some(&lag.general),
            Some(Command::Plugin(_) | Command::Completions { .. }) => None,
        }
    }
}

impl Flags {
    /// As with no flag given.
    pub fn defaults() -> Self {
        Cli::parse_from(["lagline"]).flags
    }
}

fn user_cache_folder() -> Option<PathBuf> {
    let variable = |name| std::env::var_os(name).map(PathBuf::from).filter(|path| path.is_absolute());
    Some(variable("XDG_CACHE_HOME").or_else(|| Some(variable("HOME")?.join(".cache")))?.join("lagline"))
}
