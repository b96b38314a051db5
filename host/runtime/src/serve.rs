//! Runs the HTTP listener and every cluster until a stop signal arrives, and then lets the outputs finish.

use std::time::Duration;

use anyhow::{Context, bail};
use futures_util::future::{join_all, select_all};
use lagline_config::{Cluster, Replay};
use tokio::sync::oneshot;
use tracing::Instrument;

use crate::cluster_runner::{ClusterRunner, Stopper};
use crate::logging;
use crate::shutdown::StopSignals;

/// How long unfinished HTTP responses and the sinks' queues may take after a stop signal.
const DRAIN_TIME: Duration = Duration::from_secs(2);
/// How long the last write of the state may take after that.
const SAVE_TIME: Duration = Duration::from_secs(1);

pub async fn serve(clusters: Vec<Cluster>) -> anyhow::Result<()> {
    lagline_config::check_output_files(&clusters)?;
    run(clusters, None).await
}

/// Serves a recording as if its cycles were being collected now.
pub async fn replay(mut cluster: Cluster, replay: &Replay) -> anyhow::Result<()> {
    let outputs = &mut cluster.settings.outputs;
    if outputs.disable_files() {
        tracing::info!("a replay leaves --state.file and --record.file alone");
    }
    if !replay.deliver_alerts && outputs.disable_alert_receivers() {
        tracing::info!("a replay delivers alerts only with --deliver-alerts");
    }
    run(vec![cluster], Some(replay)).await
}

async fn run(clusters: Vec<Cluster>, replay: Option<&Replay>) -> anyhow::Result<()> {
    // All clusters share the listener, so its settings are the same in each.
    let listener_settings = &clusters.first().context("the settings name no cluster")?.settings.listener;
    let listener = listener_settings.build()?;
    let route_settings = listener_settings.route_settings();
    let address = listener_settings.address.clone();
    let mut runners = Vec::new();
    for cluster in clusters {
        runners.push(in_cluster(cluster.name.clone().as_deref(), || ClusterRunner::new(cluster, replay))?);
    }

    let mut stop_signals = StopSignals::listen()?;
    let socket = address.bind().await?;
    // Files are opened only once the port is ours. Until then another lagline may still be writing them.
    let mut stoppers = Vec::new();
    for runner in &mut runners {
        stoppers.push(in_cluster(runner.name.clone().as_deref(), || runner.open_files())?);
    }
    tracing::info!(version = env!("CARGO_PKG_VERSION"), address = %socket.local_addr()?, "listening");

    // The listener starts first, so that health checks are answered while plugins compile.
    let router = lagline_http::router(runners.iter().map(|runner| runner.served.clone()).collect(), route_settings);
    let (stop_serving, stopped) = oneshot::channel::<()>();
    let mut server = tokio::spawn(listener.serve(socket, router, stopped));
    tokio::select! {
        () = stop_signals.until_one() => {}
        (result, ..) = select_all(runners.into_iter().map(|runner| Box::pin(run_cluster(runner)))) => result?,
        _ = &mut server => bail!("the HTTP listener stopped"),
    }

    tracing::info!("stopping");
    drop(stop_serving);
    let drained = join_all(stoppers.iter().map(Stopper::drain));
    _ = tokio::time::timeout(DRAIN_TIME, async { tokio::join!(server, drained) }).await;
    _ = tokio::time::timeout(SAVE_TIME, join_all(stoppers.iter().map(Stopper::save_state))).await;
    Ok(())
}

async fn run_cluster(runner: ClusterRunner) -> anyhow::Result<()> {
    let name = runner.name.clone();
    let result = runner.run().instrument(logging::span_for(name.as_deref())).await;
    result.map_err(|error| Cluster::name_in_error(name.as_deref(), error))
}

/// Runs `work` so that its log lines and its error name the cluster.
fn in_cluster<T>(name: Option<&str>, work: impl FnOnce() -> anyhow::Result<T>) -> anyhow::Result<T> {
    logging::span_for(name).in_scope(work).map_err(|error| Cluster::name_in_error(name, error))
}
