//! Runs the listener and, for each cluster, the cycles, reloading and the pushes, on Kafka or on a recording.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, bail};
use futures_util::future::{OptionFuture, join_all, select_all};
use futures_util::stream::FuturesUnordered;
use futures_util::{FutureExt, StreamExt};
use lagline_engine::end_to_end::Figures;
use lagline_export::alerts::Outbox;
use lagline_export::otlp::Pusher;
use lagline_export::{Board, api, events};
use lagline_kafka::end_to_end::Plan;
use lagline_store::state::Saved;
use tokio::signal::unix::{Signal, SignalKind, signal};
use tokio::sync::oneshot;
use tracing::Instrument;

use crate::cli::{Flags, Replay};
use crate::clusters::{self, Cluster};
use crate::pace::Pace;
use crate::playback::Playback;
use crate::plugins::{self, Candidates, Loader, Pipeline};
use crate::publisher::{Publisher, Sinks};
use crate::recorder::Recorder;
use crate::schedule::{Needs, Schedule};
use crate::state_file::StateFile;
use crate::web::{self, Watched};
use crate::{StopSignals, background, logging, on_own_thread};

/// How long scrapes, alerts and the state file may take after a signal.
const DRAIN_TIME: Duration = Duration::from_secs(2);

enum Source {
    Kafka(lagline_kafka::Settings, Option<Plan>),
    Recording { playback: Box<Playback>, exit: bool },
}

/// A cluster whose settings and files have been read.
struct Prepared {
    cluster: Cluster,
    source: Source,
    watched: Watched,
    loader: Loader,
    pusher: Option<Pusher>,
    event_outputs: Vec<events::Output>,
    hang_up: Signal,
}

pub async fn serve(clusters: Vec<Cluster>) -> anyhow::Result<()> {
    clusters::check_own_files(&clusters)?;
    let prepare = |cluster: Cluster| {
        let board = Arc::new(Board::new(cluster.flags.watch.stale_after()?));
        let plan = cluster.flags.end_to_end.plan()?.filter(|_| cluster.flags.watch.collect.shard.is_first());
        board.record(|health| health.end_to_end = plan.as_ref().map(|it| Arc::new(Figures::new(it.timeouts))));
        let kafka = cluster.flags.watch.connection(Some(board.clone()), plan.is_some())?;
        Prepared::new(cluster, Source::Kafka(kafka, plan), board)
    };
    run(clusters.into_iter().map(|it| about(it.name.clone().as_deref(), || prepare(it))).collect::<Result<_, _>>()?)
        .await
}

pub async fn replay(name: Option<String>, replay: Replay) -> anyhow::Result<()> {
    let Replay { file, speed, exit, deliver_alerts, mut flags } = replay;
    let playback = Box::new(Playback::open(&file, speed)?);
    let (alerts, files) = (&mut flags.alerts, &mut flags.files);
    if [files.state.take(), files.recording.take()].iter().any(Option::is_some) {
        tracing::info!("a replay leaves --state.file and --record.file alone");
    }
    let receivers = [&mut alerts.alertmanagers, &mut alerts.webhooks, &mut alerts.slack];
    if !deliver_alerts && receivers.map(std::mem::take).iter().any(|urls| !urls.is_empty()) {
        tracing::info!("a replay delivers alerts only with --deliver-alerts");
    }
    // Snapshots go stale by the recording's clock.
    let board = Arc::new(Board::new(Duration::MAX));
    run(vec![Prepared::new(Cluster::new(name, flags), Source::Recording { playback, exit }, board)?]).await
}

/// What it logs, and its error, name the cluster.
fn about<T>(cluster: Option<&str>, work: impl FnOnce() -> anyhow::Result<T>) -> anyhow::Result<T> {
    logging::span_for(cluster).in_scope(work).map_err(|error| Cluster::blame(cluster, error))
}

async fn run(prepared: Vec<Prepared>) -> anyhow::Result<()> {
    let mut stop_signals = StopSignals::listen()?;
    let flags = &prepared.first().context("there is no cluster")?.cluster.flags.listener;
    let (listener, socket) = (flags.build()?, flags.address.bind().await?);
    let router = web::router(prepared.iter().map(|it| it.watched.clone()).collect(), flags.route_settings());
    let open =
        |it: &Prepared| about(it.cluster.name.as_deref(), || open_sinks(&it.cluster.flags, &it.watched.source.board));
    let opened = prepared.iter().map(open).collect::<anyhow::Result<Vec<_>>>()?;
    tracing::info!(version = env!("CARGO_PKG_VERSION"), address = %socket.local_addr()?, "listening");

    // The listener is up first, so that probes are answered while plugins compile.
    let (stop_serving, stopped) = oneshot::channel::<()>();
    let mut server = tokio::spawn(listener.serve(socket, router, stopped));
    let sinks_to_drain: Vec<_> = opened.iter().map(|(sinks, _)| sinks.clone()).collect();
    let running = prepared.into_iter().zip(opened).map(|(it, (sinks, saved))| {
        let name = it.cluster.name.clone();
        let work = it.run(sinks, saved).instrument(logging::span_for(name.as_deref()));
        Box::pin(async move { work.await.map_err(|error| Cluster::blame(name.as_deref(), error)) })
    });
    tokio::select! {
        () = stop_signals.until_one() => {}
        (outcome, ..) = select_all(running) => outcome?,
        _ = &mut server => bail!("the listener stopped"),
    }
    tracing::info!("stopping");
    drop(stop_serving);
    let drained = join_all(sinks_to_drain.iter().map(Sinks::until_done));
    _ = tokio::time::timeout(DRAIN_TIME, async { tokio::join!(server, drained) }).await;
    Ok(())
}

impl Prepared {
    fn new(cluster: Cluster, source: Source, board: Arc<Board>) -> anyhow::Result<Self> {
        let flags = &cluster.flags;
        let pace = Arc::new(Pace::new(flags.watch.cadence()?, flags.watch.collect.align, board.clone()));
        let selection = Arc::new(flags.selection());
        board.keep_history(flags.listener.history());
        let for_api = api::Source {
            name: selection.cluster_name.clone().unwrap_or("default".to_owned()),
            board: board.clone(),
            watched: flags.watch.cycle_settings(),
            drain_time: flags.scale.drain_time(),
        };
        Ok(Self {
            event_outputs: flags.events.outputs(&flags.otlp, selection.clone())?,
            loader: Loader::read(flags.plugin.specs()?, flags.plugin.cache_folder())?,
            pusher: flags.otlp.pusher(selection.clone(), board)?,
            hang_up: signal(SignalKind::hangup())?,
            watched: Watched { source: for_api, selection, pace },
            cluster,
            source,
        })
    }

    /// Kafka's faults never end it: only a plugin that cannot start, a crash, or the end of a recording does.
    async fn run(self, sinks: Sinks, saved: Saved) -> anyhow::Result<()> {
        let Self { cluster: Cluster { flags, .. }, source, watched, mut loader, pusher, event_outputs, hang_up } = self;
        let Watched { source: api::Source { board, .. }, selection, pace } = watched;
        let mut endless = Vec::new();
        for output in event_outputs {
            let (settings, selection, board) = (flags.events.settings(), selection.clone(), board.clone());
            endless.push((
                "lag events'",
                on_own_thread("events", async move || output.run(settings, selection, board).await)?,
            ));
        }
        let probe = match &source {
            Source::Kafka(kafka, Some(plan)) => {
                Some(background::probe_end_to_end(plan.clone(), kafka.clone(), board.clone())?)
            }
            _ => None,
        };
        let cycles = on_own_thread("cycle", async move || {
            let pipeline = Pipeline::start(&mut loader, flags.pipeline_settings()?, saved, plugins::log).await?;
            let (candidates, has_plugins) = (Candidates::default(), pipeline.names().next().is_some());
            let rate_window = flags.scale.drain_time().map(|_| flags.watch.time.rate_window);
            let mut publisher = Publisher::new(pipeline, candidates.clone(), sinks, board.clone(), rate_window);
            if has_plugins {
                let board = board.clone();
                on_own_thread("reload", async || loader.watch(hang_up, candidates, board).await)?;
            }
            match source {
                Source::Kafka(kafka, _) => {
                    let needs =
                        Needs { newest_stamps: selection.needs_newest_stamps(), sizes: selection.needs_sizes() };
                    let mut schedule = Schedule::start(&flags.watch, kafka, needs, pace, board)?;
                    loop {
                        publisher.publish(schedule.next().await?).await;
                    }
                }
                Source::Recording { playback, exit } => play(*playback, exit, publisher).await,
            }
        })?;
        if let Some(pusher) = pusher {
            endless.push(("OTLP", on_own_thread("otlp", async || pusher.run().await)?));
        }
        let mut crashes =
            FuturesUnordered::from_iter(endless.into_iter().map(|(name, thread)| thread.map(move |_| name)));
        tokio::select! {
            outcome = cycles => outcome.context("the cycle's thread crashed")?,
            Some(name) = crashes.next() => bail!("the {name} thread crashed"),
            Some(_) = OptionFuture::from(probe) => bail!("the end-to-end probe's thread crashed"),
        }
    }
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
