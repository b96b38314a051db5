//! The binary: reads the command line, and runs the command.

mod authoring;
mod cli;
mod clock;
mod errands;
mod journal;
mod logging;
mod pace;
mod playback;
mod plugins;
mod publisher;
mod recorder;
mod routes;
mod schedule;
mod serve;
mod state_file;

use tokio::runtime::{Handle, Runtime};
use tokio::signal::unix::{Signal, SignalKind, signal};
use tokio::sync::oneshot;

use self::cli::{Cli, Command};

/// Each snapshot is many small allocations, which cost the system's allocator several times as much.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// They only move bytes: the cycle, its errands, the OTLP push and rendering have other threads.
const IO_THREADS: usize = 2;

fn main() {
    let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(IO_THREADS).enable_all().build();
    let outcome = runtime.as_ref().map_err(|error| anyhow::anyhow!("cannot start threads: {error}"));
    // Exits without dropping the runtime, which would wait for threads that may be waiting for a hung broker.
    match outcome.and_then(|runtime: &Runtime| runtime.block_on(run())) {
        Ok(()) => std::process::exit(0),
        Err(error) => {
            eprintln!("error: {error:#}");
            std::process::exit(1)
        }
    }
}

async fn run() -> anyhow::Result<()> {
    let Cli { command, flags } = Cli::from_process()?;
    match command {
        None => serve::serve(flags).await,
        Some(Command::Record(record)) => recorder::record(*record).await,
        Some(Command::Replay(replay)) => serve::replay(*replay).await,
        Some(Command::Plugin(command)) => authoring::run(command).await,
    }
}

struct StopSignals(Signal, Signal);

impl StopSignals {
    fn listen() -> std::io::Result<Self> {
        Ok(Self(signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?))
    }

    async fn until_one(&mut self) {
        tokio::select! {
            _ = self.0.recv() => {}
            _ = self.1.recv() => {}
        }
    }
}

/// Runs work that computes for long stretches away from the threads that answer requests.
fn on_own_thread<T: Send + 'static>(
    name: &str,
    work: impl AsyncFnOnce() -> T + Send + 'static,
) -> std::io::Result<oneshot::Receiver<T>> {
    let (runtime, (done, outcome)) = (Handle::current(), oneshot::channel());
    std::thread::Builder::new().name(name.to_owned()).spawn(move || _ = done.send(runtime.block_on(work())))?;
    Ok(outcome)
}
