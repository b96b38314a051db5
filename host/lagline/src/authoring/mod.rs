//! `lagline plugin`: the commands for plugins' authors.

mod build;
mod effects;
mod project;
mod scaffold;
mod test;

use std::io::Write;

use bytesize::ByteSize;
use clap::ValueEnum;
use lagline_sandbox::{BUNDLED, compile_for_parent};
use serde::Deserialize;

use crate::cli::PluginCommand;

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Language {
    Rust,
    Python,
    Js,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Kind {
    Filter,
    Relabel,
    Alert,
    Derive,
}

pub async fn run(command: PluginCommand) -> anyhow::Result<()> {
    match command {
        PluginCommand::New { name, lang, kind } => scaffold::write(&name, lang, kind),
        PluginCommand::Build { folder } => build::build(&folder),
        PluginCommand::Test(test) => test::run(*test).await,
        PluginCommand::Compile { max_memory_bytes } => Ok(compile_for_parent(ByteSize(max_memory_bytes))?),
        PluginCommand::List => {
            BUNDLED.iter().for_each(|plugin| say(format!("{:<9}{}", plugin.name, plugin.about)));
            Ok(())
        }
    }
}

/// Unlike `println!`, it does not panic when the reader has left, as `head` does.
pub fn say(text: impl std::fmt::Display) {
    _ = writeln!(std::io::stdout(), "{text}");
}
