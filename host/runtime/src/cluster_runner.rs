//! Wires up and runs one cluster: its source of cycles, its plugins, its publisher and its sinks.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, anyhow};
use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use lagline_config::{Cluster, Replay, Settings};
use lagline_export::instruments::Instruments;
use lagline_export::{Feed, History, Published, PublishedAlerts};
use lagline_http::ServedCluster;
use lagline_sinks::Sink;
use lagline_store::state::SavedState;
use tokio::signal::unix::{Signal, SignalKind, signal};

use crate::metrics::{ReloadCounters, TrafficMeter};
use crate::playback::Playback;
use crate::plugins::{self, Candidates, Loader, Pipeline};
use crate::publisher::{Outputs, Publisher};
use crate::scheduler::{self, Hints, Meters, SchedulerSettings};
use crate::threads::{EndlessThread, ThreadCrashed, spawn_thread};

/// A cluster whose settings and files have been read. Nothing has been written or connected to yet.
pub struct ClusterRunner {
    pub name: Option<String>,
    /// What the HTTP routes need of this cluster.
    pub served: ServedCluster,
    pub sinks: Vec<Arc<dyn Sink>>,
    cycles: CycleThread,
}

/// What moves to the thread that runs the cycles.
struct CycleThread {
    settings: Settings,
    source: Source,
    loader: Loader,
    saved_state: SavedState,
    outputs: Outputs,
    instruments: Instruments,
    traffic: TrafficMeter,
    /// SIGHUP, which reloads the plugins. It is caught from the start, since by default it would end the process.
    hang_up: Signal,
}

enum Source {
    Kafka(Box<SchedulerSettings>),
    Recording { playback: Box<Playback>, exit_at_end: bool },
}

impl ClusterRunner {
    /// With `replay`, the cycles come from a recording instead of Kafka.
    pub fn new(Cluster { name, settings }: Cluster, replay: Option<&Replay>) -> anyhow::Result<Self> {
        let monitoring = &settings.monitoring;
        let selection = Arc::new(settings.selection());
        let instruments = Instruments::new();
        let traffic = TrafficMeter::new(&instruments);
        let meters = Meters::new(&instruments);
        let hints = Arc::new(Hints::new(monitoring.cadence()?, monitoring.collect.align));
        let source = match replay {
            Some(replay) => {
                let playback = Box::new(Playback::open(&replay.file, replay.speed)?);
                Source::Recording { playback, exit_at_end: replay.exit }
            }
            None => Source::Kafka(Box::new(scheduler_settings(&settings, &hints, meters, &traffic)?)),
        };
        let mut sinks = Vec::<Arc<dyn Sink>>::new();
        for sink in settings.outputs.sinks(&selection) {
            sinks.push(sink?.into());
        }
        let loader = Loader::read(settings.plugin_specs()?, settings.plugins.cache_folder())?;
        let saved_state = SavedState::default();

        // In a replay, snapshots go stale by the recording's clock and not by this machine's.
        let stale_after = if replay.is_some() { Duration::MAX } else { monitoring.stale_after()? };
        let (channel, feed) = Feed::channel(Published {
            history: Arc::new(History::new(settings.listener.history())),
            ..Published::empty(stale_after)
        });
        let drain_time = settings.scale.drain_time();
        let scaling_rate_window = drain_time.map(|_| monitoring.analysis.rate_window);
        let outputs = Outputs { channel, sinks: sinks.clone(), scaling_rate_window };
        let served = ServedCluster {
            name: selection.cluster_name.clone().unwrap_or("default".to_owned()),
            feed,
            instruments: instruments.clone(),
            selection,
            cycle_settings: monitoring.cycle_settings(),
            drain_time,
            hints,
        };
        let hang_up = signal(SignalKind::hangup())?;
        let cycles = CycleThread { settings, source, loader, saved_state, outputs, instruments, traffic, hang_up };
        Ok(Self { name, served, sinks, cycles })
    }

    /// Restores the state file's content, and lets the sinks create their files.
    pub fn open_files(&mut self) -> anyhow::Result<()> {
        let cycles = &mut self.cycles;
        cycles.saved_state = read_saved_state(&cycles.settings)?;
        // The restored alerts are published at once, so that Alertmanager hears of them before they expire there.
        let alerts = PublishedAlerts::new(cycles.saved_state.alerts.clone());
        cycles.outputs.channel.send_modify(|published| Arc::make_mut(published).alerts = alerts);
        for sink in &self.sinks {
            sink.open().map_err(|error| anyhow!(error))?;
        }
        Ok(())
    }

    /// Errors from Kafka never end this. Only a plugin that cannot start, a crash, or the end of a recording does.
    pub async fn run(self) -> anyhow::Result<()> {
        let mut sink_crashes = FuturesUnordered::new();
        for sink in self.sinks {
            let feed = self.served.feed.clone();
            let instruments = self.served.instruments.clone();
            let thread = EndlessThread::spawn(sink.name(), async move || sink.run(feed, instruments).await)?;
            sink_crashes.push(thread.until_crashed());
        }
        let cycles = self.cycles;
        let cycles_ended = spawn_thread("cycle", async move || cycles.run().await)?;
        tokio::select! {
            result = cycles_ended => result.map_err(|_| ThreadCrashed("cycle"))?,
            Some(crash) = sink_crashes.next() => Err(crash.into()),
        }
    }
}

impl CycleThread {
    async fn run(self) -> anyhow::Result<()> {
        let Self { settings, source, mut loader, saved_state, outputs, instruments, traffic, hang_up } = self;
        let pipeline =
            Pipeline::start(&mut loader, settings.pipeline_settings()?, saved_state, plugins::log_lines).await?;
        let plugin_names = Vec::from_iter(pipeline.names().cloned());
        let reloads = ReloadCounters::new(&instruments, &plugin_names);
        let candidates = Candidates::default();
        let mut publisher = Publisher::new(pipeline, candidates.clone(), reloads.clone(), traffic, outputs);
        if !plugin_names.is_empty() {
            spawn_thread("reload", async || plugins::watch_files(loader, hang_up, candidates, reloads).await)?;
        }
        match source {
            Source::Kafka(scheduler_settings) => {
                let mut scheduler = scheduler::start(&settings.monitoring, *scheduler_settings)?;
                loop {
                    publisher.publish(scheduler.next_cycle().await?).await;
                }
            }
            Source::Recording { mut playback, exit_at_end } => {
                while let Some(cycle) = playback.next_cycle().await? {
                    publisher.publish(cycle).await;
                }
                tracing::info!("the recording has ended");
                if exit_at_end { Ok(()) } else { std::future::pending().await }
            }
        }
    }
}

fn scheduler_settings(
    settings: &Settings,
    hints: &Arc<Hints>,
    meters: Meters,
    traffic: &TrafficMeter,
) -> anyhow::Result<SchedulerSettings> {
    let selection = settings.selection();
    // Only the first shard probes, or every broker would get each shard's messages.
    let end_to_end_probe = settings.end_to_end.plan()?.filter(|_| selection.shard.is_first());
    let mut client = settings.monitoring.client_settings(end_to_end_probe.is_some())?;
    let traffic = traffic.clone();
    client.on_traffic = Arc::new(move |event| traffic.record(event));
    Ok(SchedulerSettings {
        client,
        needs_newest_timestamps: selection.needs_newest_timestamps(),
        needs_sizes: selection.needs_sizes(),
        end_to_end_probe,
        hints: hints.clone(),
        meters,
    })
}

/// Returns an empty state when there is no state file.
pub fn read_saved_state(settings: &Settings) -> anyhow::Result<SavedState> {
    match settings.outputs.state_file() {
        Some(path) => SavedState::read(path).with_context(|| format!("--state.file {}", path.display())),
        None => Ok(SavedState::default()),
    }
}
