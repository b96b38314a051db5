//! lagline's commands. Without a command, lagline serves.

mod check;
mod lag;
mod plugin;
mod record;
mod why;

use anyhow::Context;
use lagline_config::{Cluster, Command, Config, Diagnostics};
use lagline_engine::model::escape_controls;

pub use self::lag::OverLimit;
use crate::terminal::print_line;

pub async fn run(Config { command, clusters, diagnostics }: Config) -> anyhow::Result<()> {
    if !diagnostics.ignored_flags.is_empty() {
        let flags = Vec::from_iter(diagnostics.ignored_flags.iter().map(String::as_str)).join(", ");
        tracing::info!("these flags of kafka_exporter are accepted but have no effect: {flags}");
    }
    if !matches!(command, Some(Command::Check(_))) {
        log_warnings(&diagnostics);
    }
    match command {
        None => lagline_runtime::serve(clusters).await,
        Some(Command::Check(check)) => check::run(clusters, diagnostics, check.offline).await,
        Some(Command::Lag(lag)) => lag::run(lag, only_cluster(clusters)?.settings).await,
        Some(Command::Why(why)) => why::run(why, only_cluster(clusters)?.settings).await,
        Some(Command::Record(record)) => record::run(record, only_cluster(clusters)?.settings).await,
        Some(Command::Replay(replay)) => lagline_runtime::replay(only_cluster(clusters)?, &replay).await,
        Some(Command::Plugin(command)) => plugin::run(command).await,
        Some(Command::Completions { shell }) => {
            print_line(lagline_config::completions(shell).trim_end());
            Ok(())
        }
    }
}

fn log_warnings(diagnostics: &Diagnostics) {
    for warning in &diagnostics.warnings {
        tracing::warn!("{}", escape_controls(warning));
    }
}

/// Reading the settings has already refused several clusters for the commands that take one.
fn only_cluster(mut clusters: Vec<Cluster>) -> anyhow::Result<Cluster> {
    clusters.pop().context("the settings name no cluster")
}
