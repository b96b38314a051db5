//! Runs the cycles, the listener, reloading and the pushes side by side, on Kafka or on a recording.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, bail};
use futures_util::future::OptionFuture;
use lagline_export::Board;
use lagline_export::alerts::Outbox;
use lagline_export::otlp::{self, Pusher};
use lagline_store::state::Saved;
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::oneshot;

use crate::cli::{Flags, Replay};
use crate::pace::Pace;
use crate::playback::Playback;
use crate::plugins::{self, Candidates, Loader, Pipeline};
use crate::publisher::{Publisher, Sinks};
use crate::recorder::Recorder;
use crate::schedule::Schedule;
use crate::state_file::StateFile;
use crate::{StopSignals, logging, on_own_thread, routes};

/// How long scrapes, alerts and the state file may take after a signal.
const DRAIN_TIME: Duration = Duration::from_secs(2);

enum Source {
    Kafka,
    Recording { playback: Box<Playback>, exit: bool },
}

pub async fn serve(flags: Flags) -> anyhow::Result<()> {
    let board = Arc::new(Board::new(flags.watch.collect.stale_after()?));
    logging::start(flags.log.level, board.clone());
    run(flags, Source::Kafka, board).await
}

pub async fn replay(Replay { file, speed, exit, deliver_alerts, mut flags }: Replay) -> anyhow::Result<()> {
    // Snapshots go stale by the recording's clock.
    let board = Arc::new(Board::new(Duration::MAX));
    logging::start(flags.log.level, board.clone());
    let playback = Box::new(Playback::open(&file, speed)?);
    let (alerts, files) = (&mut flags.alerts, &mut flags.files);
    if [files.state.take(), files.recording.take()].iter().any(Option::is_some) {
        tracing::info!("a replay leaves --state.file and --record.file alone");
    }
    let receivers = [&mut alerts.alertmanagers, &mut alerts.webhooks, &mut alerts.slack];
    if !deliver_alerts && receivers.map(std::mem::take).iter().any(|urls| !urls.is_empty()) {
        tracing::info!("a replay delivers alerts only with --deliver-alerts");
    }
    run(flags, Source::Recording { playback, exit }, board).await
}

async fn run(flags: Flags, source: Source, board: Arc<Board>) -> anyhow::Result<()> {
    let (mut stop_signals, hang_up) = (StopSignals::listen()?, signal(SignalKind::hangup())?);
    let pace = Arc::new(Pace::new(flags.watch.collect.cadence()?, flags.watch.collect.align, board.clone()));
    let selection = Arc::new(flags.web.selection());
    let mut loader = Loader::read(flags.plugin.specs()?, flags.plugin.cache_folder())?;
    let otlp = otlp::Settings::resolve(flags.otlp.options(), &|name| std::env::var(name).ok())?;
    let pusher = otlp.map(|settings| Pusher::new(settings, selection.clone(), board.clone())).transpose()?;
    let listener = flags.web.listen_address.bind().await?;
    let (sinks, saved) = open_sinks(&flags, &board)?;
    tracing::info!(version = env!("CARGO_PKG_VERSION"), address = %listener.local_addr()?, "listening");

    let (stop_serving, stopped) = oneshot::channel::<()>();
    let server = axum::serve(listener, routes::router(board.clone(), selection.clone(), pace.clone()));
    let mut server = tokio::spawn(server.with_graceful_shutdown(async { _ = stopped.await }).into_future());
    let sinks_to_drain = sinks.clone();
    // The listener is up first, so that probes are answered while plugins compile.
    let cycles = on_own_thread("cycle", async move || {
        let pipeline = Pipeline::start(&mut loader, flags.pipeline_settings()?, saved, plugins::log).await?;
        let (candidates, has_plugins) = (Candidates::default(), pipeline.names().next().is_some());
        let mut publisher = Publisher::new(pipeline, candidates.clone(), sinks, board.clone());
        if has_plugins {
            let board = board.clone();
            on_own_thread("reload", async || loader.watch(hang_up, candidates, board).await)?;
        }
        match source {
            Source::Kafka => {
                let mut schedule = Schedule::start(&flags.watch, selection.needs_newest_stamps(), pace, board)?;
                loop {
                    publisher.publish(schedule.next().await?).await;
                }
            }
            Source::Recording { playback, exit } => play(*playback, exit, publisher).await,
        }
    })?;
    let pushes = pusher.map(|pusher| on_own_thread("otlp", async || pusher.run().await)).transpose()?;

    tokio::select! {
        () = stop_signals.until_one() => {}
        outcome = cycles => outcome.context("the cycle's thread crashed")??,
        Some(_) = OptionFuture::from(pushes) => bail!("the OTLP thread crashed"),
        _ = &mut server => bail!("the listener stopped"),
    }
    tracing::info!("stopping");
    drop(stop_serving);
    _ = tokio::time::timeout(DRAIN_TIME, async { tokio::join!(server, sinks_to_drain.until_done()) }).await;
    Ok(())
}

fn open_sinks(flags: &Flags, board: &Arc<Board>) -> anyhow::Result<(Sinks, Saved)> {
    let (files, delivery) = (&flags.files, flags.alerts.delivery()?);
    let opened = files.state.as_deref().map(|path| StateFile::open(path, board.clone())).transpose()?;
    let (state_file, saved) = opened.unzip();
    let saved = saved.unwrap_or_default();
    // Before the outbox starts, which tells Alertmanager of them at once.
    board.record(|health| health.alerts = saved.alerts.as_slice().into());
    let record = |path| Recorder::start(path, files.max_recording_size, board.clone());
    let recorder = files.recording.as_deref().map(record).transpose()?;
    Ok((Sinks { outbox: Outbox::start(&delivery, board)?, state_file, recorder }, saved))
}

async fn play(mut playback: Playback, exit: bool, mut publisher: Publisher) -> anyhow::Result<()> {
    while let Some(cycle) = playback.next().await? {
        publisher.publish(cycle).await;
    }
    tracing::info!("the recording has ended");
    if exit { Ok(()) } else { std::future::pending().await }
}
