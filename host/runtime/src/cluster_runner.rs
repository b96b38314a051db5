//! Wires up and runs one cluster: its source of cycles, its plugins, its publisher and its sinks.

use std::sync::Arc;
use std::time::Duration;

use anyhow::anyhow;
use futures_util::StreamExt;
use futures_util::future::join_all;
use futures_util::stream::FuturesUnordered;
use lagline_config::{Cluster, Replay, Settings};
use lagline_engine::collect::Clock;
use lagline_export::instruments::Instruments;
use lagline_export::{Feed, History, Published, PublishedAlerts};
use lagline_http::ServedCluster;
use lagline_inputs::{InputSpec, Inputs};
use lagline_sinks::Sink;
use lagline_store::recording::Entry;
use tokio::signal::unix::{Signal, SignalKind, signal};
use tokio::sync::{mpsc, oneshot};

use crate::clock::SystemClock;
use crate::metrics::{ReloadCounters, TrafficMeter, observe_inputs, observe_shards};
use crate::playback::Playback;
use crate::plugins::{self, Candidates, Loader, Pipeline};
use crate::publisher::{Outputs, Publisher};
use crate::scheduler::{self, Hints, Meters, Scheduler, SchedulerSettings};
use crate::state::{OpenState, Storage, TrendSaver, open_state};
use crate::threads::{EndlessThread, ThreadCrashed, spawn_thread};

/// How long the first cycle waits for the inputs, so that a normal start shows no unknown group and no missing label.
const FIRST_INPUT_WAIT: Duration = Duration::from_secs(3);

/// A cluster whose settings and files have been read. Nothing has been written or connected to yet.
pub struct ClusterRunner {
    pub name: Option<String>,
    /// What the HTTP routes need of this cluster.
    pub served: ServedCluster,
    cycles: CycleThread,
    stop_requests: mpsc::Sender<StopRequest>,
}

/// The cycle thread drops this once it has handed its trends to the state file's sink.
type StopRequest = oneshot::Sender<()>;

/// What a stop signal needs of a running cluster.
pub struct Stopper {
    stop_requests: mpsc::Sender<StopRequest>,
    sinks: Vec<Arc<dyn Sink>>,
    state_file: Option<Arc<dyn Sink>>,
}

impl Stopper {
    /// Stops the cycles, and waits until the sinks' queues are empty.
    pub async fn drain(&self) {
        if self.state_file.is_some() {
            let (request, done) = oneshot::channel();
            _ = self.stop_requests.send(request).await;
            _ = done.await;
        }
        join_all(self.sinks.iter().map(|sink| sink.flush())).await;
    }

    /// Call this last, so that the state holds only the notifications that could not be delivered in time.
    pub async fn save_state(&self) {
        if let Some(state_file) = &self.state_file {
            state_file.flush().await;
        }
    }
}

/// What moves to the thread that runs the cycles.
struct CycleThread {
    settings: Settings,
    source: Source,
    loader: Loader,
    state: OpenState,
    stop_requests: mpsc::Receiver<StopRequest>,
    outputs: Outputs,
    instruments: Instruments,
    traffic: TrafficMeter,
    /// SIGHUP, which reloads the plugins. It is caught from the start, since by default it would end the process.
    hang_up: Signal,
}

enum Source {
    Kafka(Box<SchedulerSettings>, Vec<InputSpec>),
    Recording { playback: Box<Playback>, exit_at_end: bool },
}

impl ClusterRunner {
    /// With `replay`, the cycles come from a recording instead of Kafka.
    pub fn new(Cluster { name, settings }: Cluster, replay: Option<&Replay>) -> anyhow::Result<Self> {
        let monitoring = &settings.monitoring;
        let selection = Arc::new(settings.selection());
        let instruments = Instruments::new();
        observe_shards(&instruments, selection.shard);
        let traffic = TrafficMeter::new(&instruments);
        let meters = Meters::new(&instruments);
        let hints = Arc::new(Hints::new(monitoring.cadence()?, monitoring.collect.align));
        let source = match replay {
            Some(replay) => {
                let playback = Box::new(Playback::open(replay)?);
                Source::Recording { playback, exit_at_end: replay.exit }
            }
            None => Source::Kafka(
                Box::new(scheduler_settings(&settings, &hints, meters, &traffic)?),
                settings.input_specs()?,
            ),
        };
        let mut sinks = Vec::<Arc<dyn Sink>>::new();
        for sink in settings.outputs.sinks(&selection, settings.warm_up(), &settings.instance_id()) {
            sinks.push(sink?.into());
        }
        let loader = Loader::read(settings.plugin_specs()?, settings.plugins.cache_folder())?;

        // In a replay, snapshots go stale by the recording's clock and not by this machine's.
        let stale_after = if replay.is_some() { Duration::MAX } else { monitoring.stale_after()? };
        let (channel, feed) = Feed::channel(Published {
            history: Arc::new(History::new(settings.listener.history())),
            ..Published::empty(stale_after)
        });
        let drain_time = settings.scale.drain_time();
        let scaling_rate_window = drain_time.map(|_| monitoring.analysis.rate_window);
        let outputs = Outputs { channel, sinks, scaling_rate_window };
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
        let (stop_sender, stop_requests) = mpsc::channel(1);
        let state = OpenState::default();
        let cycles =
            CycleThread { settings, source, loader, state, stop_requests, outputs, instruments, traffic, hang_up };
        Ok(Self { name, served, cycles, stop_requests: stop_sender })
    }

    /// Restores the state, and lets the sinks create their files.
    pub fn open_files(&mut self) -> anyhow::Result<Stopper> {
        let CycleThread { settings, state, outputs, .. } = &mut self.cycles;
        let queues = outputs.sinks.iter().filter_map(|sink| sink.notification_queue()).collect();
        *state = open_state(settings, self.name.as_deref(), queues)?;
        for sink in &outputs.sinks {
            sink.open().map_err(|error| anyhow!(error))?;
        }
        // This sink goes last, so that the other sinks have queued a cycle's notifications before it saves the cycle.
        let state_file = state.storage.as_ref().map(|storage| storage.sink.clone() as Arc<dyn Sink>);
        outputs.sinks.extend(state_file.clone());

        outputs.channel.send_modify(|published| {
            let published = Arc::make_mut(published);
            // The restored alerts are published at once, so that Alertmanager hears of them before they expire there.
            published.alerts = PublishedAlerts::new(state.saved.alerts.clone());
            if let Some(trends) = &mut state.trends {
                published.incidents = Arc::new(std::mem::take(&mut trends.incidents));
                let history = Arc::make_mut(&mut published.history);
                history.restore(std::mem::take(&mut trends.charts));
                let saved_at = trends.analysis.watched_unix_ms().map_or(0, |watched| *watched.end());
                if Duration::from_millis(SystemClock.unix_ms().saturating_sub(saved_at)) > published.stale_after {
                    history.add_gap();
                }
            }
        });
        Ok(Stopper { stop_requests: self.stop_requests.clone(), sinks: outputs.sinks.clone(), state_file })
    }

    /// Errors from Kafka never end this. Only a plugin that cannot start, a crash, or the end of a recording does.
    pub async fn run(self) -> anyhow::Result<()> {
        let mut sink_crashes = FuturesUnordered::new();
        for sink in self.cycles.outputs.sinks.clone() {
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
        let Self { settings, mut source, mut loader, state, stop_requests, outputs, instruments, traffic, hang_up } =
            self;
        let OpenState { saved, trends, storage } = state;
        let trends_unix_ms = trends.as_ref().and_then(|trends| trends.analysis.watched_unix_ms());
        let inputs = match &mut source {
            Source::Kafka(_, specs) => Inputs::start(std::mem::take(specs))?,
            Source::Recording { .. } => Inputs::default(),
        };
        observe_inputs(&instruments, &inputs);
        let pipeline_settings = settings.pipeline_settings()?;
        let pipeline =
            Pipeline::start(&mut loader, pipeline_settings, saved, trends_unix_ms, plugins::log_lines).await?;
        let plugin_names = Vec::from_iter(pipeline.names().cloned());
        let reloads = ReloadCounters::new(&instruments, &plugin_names);
        let candidates = Candidates::default();
        let mut publisher = Publisher::new(pipeline, candidates.clone(), reloads.clone(), traffic, outputs);
        if !plugin_names.is_empty() {
            spawn_thread("reload", async || plugins::watch_files(loader, hang_up, candidates, reloads).await)?;
        }
        match source {
            Source::Kafka(scheduler_settings, _) => {
                _ = tokio::time::timeout(FIRST_INPUT_WAIT, inputs.until_first_reads()).await;
                let mut scheduler = scheduler::start(&settings.monitoring, *scheduler_settings)?;
                if let Some(trends) = trends {
                    publisher.restore_scaling(trends.restore(&mut scheduler.collector, &mut scheduler.analyzer));
                }
                match storage {
                    Some(storage) => run_and_save_cycles(scheduler, publisher, inputs, storage, stop_requests).await,
                    None => loop {
                        let cycle = scheduler.next_cycle(async || publisher.gather_outside_data(&inputs).await).await?;
                        publisher.publish(cycle).await;
                    },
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

async fn run_and_save_cycles(
    mut scheduler: Scheduler,
    mut publisher: Publisher,
    inputs: Inputs,
    mut storage: Storage,
    mut stop_requests: mpsc::Receiver<StopRequest>,
) -> anyhow::Result<()> {
    let mut saver = TrendSaver::default();
    let stop_request = loop {
        let cycle = tokio::select! {
            cycle = scheduler.next_cycle(async || publisher.gather_outside_data(&inputs).await) => cycle?,
            Some(request) = stop_requests.recv() => break request,
        };
        let mut is_save_due = false;
        if let Entry::Snapshot(snapshot) = &cycle.entry {
            if storage.set_aside_if_of_another_cluster(snapshot.cluster_id.as_ref()) {
                publisher.forget_saved_state();
            }
            is_save_due = saver.is_due_after_snapshot();
        }
        publisher.publish(cycle).await;
        if is_save_due {
            saver.save(&scheduler, &publisher, &storage.sink)?;
        }
    };
    saver.save(&scheduler, &publisher, &storage.sink)?;
    drop(stop_request);
    // The folder stays locked until the process ends.
    std::future::pending().await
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
