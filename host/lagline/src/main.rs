//! The binary: reads the settings, and runs the command.

mod allocator;
mod authoring;
mod background;
mod check;
mod cli;
mod clock;
mod clusters;
mod journal;
mod lag;
mod lane;
mod log_queue;
mod logging;
mod pace;
mod playback;
mod plugins;
mod publisher;
mod record;
mod recorder;
mod schedule;
mod serve;
mod shutdown;
mod state_file;
mod web;

use std::panic::{AssertUnwindSafe, catch_unwind};

use anyhow::Context;
use lagline_engine::escape_controls;
use tokio::runtime::Handle;
use tokio::sync::oneshot;
use tracing::{Instrument, Span};

use self::cli::{Cli, Command, Reading, Remarks};
use self::clusters::Cluster;
use self::shutdown::StopSignals;

/// They only move bytes: the cycle, its errands, the OTLP push and rendering have other threads.
const IO_THREADS: usize = 2;
/// As Rust gives it.
const STATUS_AFTER_PANIC: i32 = 101;

fn main() {
    allocator::keep_little();
    logging::log_panics();
    let Reading { clusters, mut remarks } = cli::read();
    let tickets = clusters::enter_kerberos(&clusters).unwrap_or_else(|error| {
        remarks.mistakes.push(format!("{error:#}"));
        None
    });
    let status = match catch_unwind(AssertUnwindSafe(|| run_to_its_end(clusters, remarks))) {
        Ok(Ok(())) => 0,
        Ok(Err(errors)) => {
            for error in &errors {
                logging::report_error(&format!("{error:#}"));
            }
            if errors.iter().any(anyhow::Error::is::<lag::OverLimit>) { 3 } else { 1 }
        }
        Err(_) => STATUS_AFTER_PANIC,
    };
    drop(tickets);
    shutdown::exit(status)
}

fn run_to_its_end(clusters: Vec<(Option<String>, Cli)>, remarks: Remarks) -> Result<(), Vec<anyhow::Error>> {
    let first = clusters.first().map(|(_, cli)| cli);
    first.and_then(Cli::general).into_iter().for_each(logging::start);
    if !remarks.mistakes.is_empty() && !matches!(first, Some(Cli { command: Some(Command::Check(_)), .. })) {
        return Err(remarks.mistakes.into_iter().map(anyhow::Error::msg).collect());
    }
    let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(IO_THREADS).enable_all().build();
    // Never dropped, which would wait for threads that may be waiting for a hung broker.
    let runtime = runtime.context("cannot start threads").map(std::mem::ManuallyDrop::new);
    runtime.and_then(|runtime| runtime.block_on(run(clusters, remarks))).map_err(|error| vec![error])
}

async fn run(read: Vec<(Option<String>, Cli)>, remarks: Remarks) -> anyhow::Result<()> {
    if !remarks.idle_flags.is_empty() {
        let flags = Vec::from_iter(remarks.idle_flags.iter().map(String::as_str)).join(", ");
        tracing::info!("these flags of kafka_exporter have nothing left to do: {flags}");
    }
    let warn = || remarks.warnings.iter().for_each(|warning| tracing::warn!("{}", escape_controls(warning)));
    let (mut clusters, mut check_offline) = (Vec::new(), None);
    for (name, Cli { command, flags }) in read {
        match command {
            None => clusters.push(Cluster::new(name, flags)),
            Some(Command::Check(check)) => {
                check_offline = Some(check.offline);
                clusters.push(Cluster::new(name, check.flags));
            }
            Some(Command::Record(record)) => {
                warn();
                return record::run(*record).await;
            }
            Some(Command::Replay(replay)) => {
                warn();
                return serve::replay(name, *replay).await;
            }
            Some(Command::Lag(lag)) => {
                warn();
                return lag::run(*lag).await;
            }
            Some(Command::Completions { shell }) => {
                authoring::say(cli::completions(shell).trim_end());
                return Ok(());
            }
            Some(Command::Plugin(command)) => return authoring::run(command).await,
        }
    }
    match check_offline {
        Some(offline) => check::run(clusters, remarks, offline).await,
        None => {
            warn();
            serve::serve(clusters).await
        }
    }
}

/// Runs work that computes for long stretches away from the threads that answer requests.
fn on_own_thread<T: Send + 'static>(
    name: &str,
    work: impl AsyncFnOnce() -> T + Send + 'static,
) -> std::io::Result<oneshot::Receiver<T>> {
    let (runtime, span, (done, outcome)) = (Handle::current(), Span::current(), oneshot::channel());
    let run = move || _ = done.send(runtime.block_on(work().instrument(span)));
    std::thread::Builder::new().name(name.to_owned()).spawn(run)?;
    Ok(outcome)
}
