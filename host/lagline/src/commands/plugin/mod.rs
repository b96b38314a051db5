//! `lagline plugin`: the commands for plugin authors.

mod build;
mod effects;
mod new;
mod project;
mod push;
mod test;

use bytesize::ByteSize;
use lagline_config::PluginCommand;
use lagline_sandbox::{BUNDLED, compile_for_parent};

use crate::terminal::print_line;

pub async fn run(command: PluginCommand) -> anyhow::Result<()> {
    match command {
        PluginCommand::New { name, lang, kind } => new::write(&name, lang, kind),
        PluginCommand::Build { folder } => build::build(&folder),
        PluginCommand::Test(test) => test::run(*test).await,
        PluginCommand::Push { reference, file } => push::run(&reference, file).await,
        PluginCommand::Compile { max_memory_bytes } => Ok(compile_for_parent(ByteSize(max_memory_bytes))?),
        PluginCommand::List => {
            for plugin in BUNDLED {
                print_line(format!("{:<13}{}", plugin.name, plugin.about));
            }
            Ok(())
        }
    }
}
