//! The binary: reads the command line, then runs the cycle, the listener and the OTLP push side by side.

mod cli;
mod clock;
mod errands;
mod journal;
mod logging;
mod pace;
mod plugins;
mod routes;
mod schedule;

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, bail};
use futures_util::future::OptionFuture;
use lagline_export::Board;
use lagline_export::otlp::{self, Pusher};
use tokio::runtime::{Handle, Runtime};
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::oneshot;

use self::cli::Cli;
use self::pace::Pace;

/// How long scrapes under way may go on after a signal.
const DRAIN_TIME: Duration = Duration::from_secs(2);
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
    let cli = Cli::from_process()?;
    let (mut terminate, mut interrupt) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    let board = Arc::new(Board::new(cli.collect.stale_after()?));
    logging::start(cli.log_level, board.clone());

    let pace = Arc::new(Pace::new(cli.collect.cadence()?, cli.collect.align, board.clone()));
    let selection = Arc::new(cli.web.selection());
    let sources = plugins::read(&cli.plugin.plugins)?;
    let otlp = otlp::Settings::resolve(cli.otlp.options(), &|name| std::env::var(name).ok())?;
    let pusher = otlp.map(|settings| Pusher::new(settings, selection.clone(), board.clone())).transpose()?;
    let listener = cli.web.listen_address.bind().await?;
    tracing::info!(version = env!("CARGO_PKG_VERSION"), address = %listener.local_addr()?, "listening");

    let (stop_serving, stopped) = oneshot::channel::<()>();
    let server = axum::serve(listener, routes::router(board.clone(), selection, pace.clone()));
    let mut server = tokio::spawn(server.with_graceful_shutdown(async { _ = stopped.await }).into_future());
    // The listener is up first, so that probes are answered while plugins compile.
    let cycles = on_own_thread("cycle", async move || {
        let plugins = plugins::Pipeline::load(sources, cli.plugin.limits(), board.clone()).await?;
        schedule::run(&cli, plugins, &pace, board).await
    })?;
    let pushes = pusher.map(|pusher| on_own_thread("otlp", async || pusher.run().await)).transpose()?;

    tokio::select! {
        _ = terminate.recv() => {}
        _ = interrupt.recv() => {}
        failure = cycles => return failure.context("the cycle's thread crashed")?,
        Some(_) = OptionFuture::from(pushes) => bail!("the OTLP thread crashed"),
        _ = &mut server => bail!("the listener stopped"),
    }
    tracing::info!("stopping");
    drop(stop_serving);
    _ = tokio::time::timeout(DRAIN_TIME, server).await;
    Ok(())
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
