//! The command line.

mod commands;
mod flags;
mod koffset;
mod listen;
mod plugins;
#[cfg(test)]
mod reference;
mod settings;
mod values;

use std::path::PathBuf;

use clap::{Arg, CommandFactory, FromArgMatches, Parser};

pub use self::commands::{Command, PluginCommand, Record, Replay, Test};
pub use self::flags::{Flags, Watch};

/// A replay takes these, so that a production command line works as it is, but has no use for them.
const HEADINGS_UNUSED_IN_REPLAY: [&str; 4] = ["Kafka", "Collection", "Time and status", "Files"];

/// A fast Kafka lag monitor. It collects in the background, passes each snapshot through WebAssembly plugins, and
/// serves Prometheus and OTLP.
#[derive(Parser)]
#[command(version, max_term_width = 120, args_conflicts_with_subcommands = true)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Option<Command>,
    #[command(flatten)]
    pub flags: Flags,
}

impl Cli {
    /// Prints help, or a mistake in the flags, and exits.
    pub fn from_process() -> anyhow::Result<Self> {
        let text = |it: std::ffi::OsString| it.to_string_lossy().into_owned();
        let defaults = koffset::defaults(std::env::vars_os().map(|(name, value)| (text(name), text(value))))?;
        let with_default = |flag: Arg| match flag.get_long().and_then(|long| defaults.get(long)) {
            Some(value) => flag.default_value(value.clone()),
            None => flag,
        };
        let hide_unused = |flag: Arg| {
            let is_unused = flag.get_help_heading().is_some_and(|it| HEADINGS_UNUSED_IN_REPLAY.contains(&it));
            flag.hide(is_unused)
        };
        let command = Self::command()
            .mut_args(with_default)
            .mut_subcommand("record", |record| record.mut_args(with_default))
            .mut_subcommand("replay", |replay| replay.mut_args(with_default).mut_args(hide_unused));
        Ok(Self::from_arg_matches(&command.get_matches())?)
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
