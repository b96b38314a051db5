//! The routes for lagline's own status on each cluster. They respond whether or not Kafka is reachable.

use std::time::{Duration, Instant};

use lagline_engine::Name;
use lagline_engine::model::Snapshot;
use lagline_export::views::segment_for;
use lagline_export::{CycleStatus, PluginStatus, Published, json};
use schemars::JsonSchema;
use serde::Serialize;

use crate::api::request::{ClusterRequest, GlobalRequest};
use crate::api::response::{JsonResult, to_json};
use crate::served_cluster::ServedCluster;

#[derive(Serialize, JsonSchema)]
pub struct Clusters {
    clusters: Vec<Cluster>,
    /// lagline's version.
    version: &'static str,
}

#[derive(Serialize, JsonSchema)]
pub struct Cluster {
    /// The cluster's name in lagline's settings, or `default` if it has none.
    name: String,
    /// The cluster's name, encoded for use in a URL's path.
    path: String,
    /// Whether at least one broker responded in the last cycle.
    up: bool,
    /// Whether the snapshot is missing or too old, in which case the routes that need it respond with 503.
    stale: bool,
    /// The age of the newest snapshot, whether or not it is stale.
    age_seconds: Option<f64>,
    /// A summary of the snapshot. Null while the snapshot is stale.
    snapshot: Option<SnapshotSummary>,
    /// The shard that this process monitors. Null unless there are several shards.
    shard: Option<Shard>,
    cycles: u64,
    failed_cycles: u64,
    /// The duration of the last cycle that produced a snapshot.
    cycle_seconds: Option<f64>,
    /// The phases of the last cycle that produced a snapshot, in order. A replay has none.
    phases: Vec<Phase>,
    /// The plugins, in the order in which they run.
    plugins: Vec<Plugin>,
    /// The outputs that push or write, and the plugins that have been reloaded.
    outputs: Vec<Output>,
    /// The errors of the last cycle.
    #[serde(rename = "troubles")]
    errors: Vec<String>,
    firing_alerts: usize,
}

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Contents")]
struct SnapshotSummary {
    /// When the snapshot's cycle began.
    as_of: String,
    cluster_id: Option<Name>,
    kafka_version: Option<Name>,
    brokers: Vec<Broker>,
    topics: usize,
    groups: usize,
    positions: usize,
    /// The number of groups whose committed offsets could not be read.
    unknown_groups: u32,
    /// Whether all groups were listed. If false, groups may be missing.
    listing_complete: bool,
}

#[derive(Serialize, JsonSchema)]
struct Broker {
    id: i32,
    address: Name,
    rack: Option<Name>,
    /// Whether the broker responds to lagline's requests.
    #[serde(rename = "answering")]
    responding: bool,
    fenced: bool,
}

#[derive(Serialize, JsonSchema)]
struct Shard {
    index: u32,
    count: u32,
}

#[derive(Serialize, JsonSchema)]
struct Phase {
    name: &'static str,
    seconds: f64,
}

#[derive(Serialize, JsonSchema)]
struct Plugin {
    name: String,
    /// The duration of the plugin's last invocation.
    seconds: Option<f64>,
    memory_bytes: u64,
    /// Why the plugin's last invocation failed. Null if it succeeded.
    error: Option<String>,
    failures: u64,
}

#[derive(Serialize, JsonSchema)]
struct Output {
    name: String,
    /// Whether the last attempt failed. lagline's log has the reason. Null before the first attempt.
    failing: Option<bool>,
    failures: u64,
}

pub fn list(request: &GlobalRequest) -> JsonResult {
    let mut clusters = Vec::new();
    for cluster in request.clusters {
        clusters.push(describe_cluster(cluster, &cluster.feed.current(), Instant::now()));
    }
    to_json(&Clusters { clusters, version: env!("CARGO_PKG_VERSION") }, request.max_bytes)
}

pub fn status(request: &ClusterRequest) -> JsonResult {
    to_json(&describe_cluster(request.cluster, &request.published, request.now), request.max_bytes)
}

fn describe_cluster(cluster: &ServedCluster, published: &Published, now: Instant) -> Cluster {
    let status = &published.status;
    let fresh = published.fresh_snapshot(now);
    let shard = cluster.cycle_settings.shard;
    let up = published.is_kafka_up(now);
    let outputs = cluster.instruments.output_health().list().into_iter();
    Cluster {
        name: cluster.name.clone(),
        path: segment_for(&cluster.name),
        up,
        stale: fresh.is_none(),
        age_seconds: published.snapshot_age(now).map(seconds),
        snapshot: fresh.map(|fresh| summarize_snapshot(&fresh.snapshot, up)),
        shard: if shard.is_whole() { None } else { Some(Shard { index: shard.index(), count: shard.count() }) },
        cycles: status.cycles,
        failed_cycles: status.failed_cycles,
        cycle_seconds: status.cycle_time.map(seconds),
        phases: describe_phases(status),
        plugins: status.plugins.iter().map(describe_plugin).collect(),
        outputs: outputs
            .map(|(name, attempts)| Output { name, failing: attempts.last_failed, failures: attempts.failures })
            .collect(),
        errors: status.errors.clone(),
        firing_alerts: published.alerts.list.iter().filter(|alert| alert.fired_at_unix_ms.is_some()).count(),
    }
}

/// While no broker responds, the snapshot is from before that.
fn summarize_snapshot(snapshot: &Snapshot, is_kafka_up: bool) -> SnapshotSummary {
    let brokers = snapshot.brokers.iter().map(|broker| Broker {
        id: broker.id,
        address: broker.address.clone(),
        rack: broker.rack.clone(),
        responding: broker.responding && is_kafka_up,
        fenced: broker.fenced,
    });
    SnapshotSummary {
        as_of: json::time(snapshot.taken_at_unix_ms),
        cluster_id: snapshot.cluster_id.clone(),
        kafka_version: snapshot.cluster.as_ref().and_then(|cluster| cluster.version.clone()),
        brokers: brokers.collect(),
        topics: snapshot.topics.len(),
        groups: snapshot.groups.len(),
        positions: snapshot.positions.len(),
        unknown_groups: snapshot.summary.unknown_groups,
        listing_complete: snapshot.summary.listing_complete,
    }
}

fn describe_phases(status: &CycleStatus) -> Vec<Phase> {
    let Some(times) = &status.phase_times else { return Vec::new() };
    vec![
        Phase { name: "offsets", seconds: seconds(times.offsets) },
        Phase { name: "groups", seconds: seconds(times.groups) },
        Phase { name: "refresh", seconds: seconds(times.refresh) },
        Phase { name: "trends", seconds: seconds(status.analysis_time) },
    ]
}

fn describe_plugin(plugin: &PluginStatus) -> Plugin {
    Plugin {
        name: plugin.name.to_string(),
        seconds: plugin.last_time.map(seconds),
        memory_bytes: plugin.memory_bytes,
        error: plugin.error.clone(),
        failures: plugin.failures_by_reason.values().sum(),
    }
}

/// Rounds down to microseconds, which keeps the JSON short.
fn seconds(duration: Duration) -> f64 {
    duration.as_micros() as f64 / 1e6
}
