//! How lagline is doing on each cluster. These routes answer whether or not Kafka does.

use std::time::Duration;

use lagline_engine::Name;
use lagline_engine::snapshot::Snapshot;
use schemars::JsonSchema;
use serde::Serialize;

use super::request::Request;
use super::{Outcome, Source, body};
use crate::views::segment_for;
use crate::{View, json};

#[derive(Serialize, JsonSchema)]
pub(super) struct Clusters {
    clusters: Vec<Cluster>,
    /// lagline's.
    version: &'static str,
}

#[derive(Serialize, JsonSchema)]
pub(super) struct Cluster {
    /// `default`, unless the settings name it.
    name: String,
    /// What stands for it in a URL, ready to use.
    path: String,
    /// Some broker answered in the last cycle.
    up: bool,
    /// There is no snapshot, or it is too old, so the other routes answer 503.
    stale: bool,
    /// Of the last snapshot, stale or not.
    age_seconds: Option<f64>,
    /// Null while it is stale.
    snapshot: Option<Contents>,
    /// Null unless there are several.
    shard: Option<Shard>,
    cycles: u64,
    failed_cycles: u64,
    /// Of the last cycle that gave a snapshot.
    cycle_seconds: Option<f64>,
    /// In order. A replay has none.
    phases: Vec<Phase>,
    /// In order.
    plugins: Vec<Plugin>,
    /// What went wrong in the last cycle.
    troubles: Vec<String>,
    firing_alerts: usize,
}

#[derive(Serialize, JsonSchema)]
struct Contents {
    as_of: String,
    cluster_id: Option<Name>,
    kafka_version: Option<Name>,
    brokers: Vec<Broker>,
    topics: usize,
    groups: usize,
    positions: usize,
    /// Groups whose commits could not be read.
    unknown_groups: u32,
    /// When false, groups may be missing.
    listing_complete: bool,
}

#[derive(Serialize, JsonSchema)]
struct Broker {
    id: i32,
    address: Name,
    rack: Option<Name>,
    answering: bool,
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
    /// Of its last turn.
    seconds: Option<f64>,
    memory_bytes: u64,
    /// Why its last turn failed, if it did.
    error: Option<String>,
    failures: u64,
}

fn seconds(time: Duration) -> f64 {
    time.as_micros() as f64 / 1e6
}

fn contents(snapshot: &Snapshot) -> Contents {
    let brokers = snapshot.brokers.iter().map(|it| Broker {
        id: it.id,
        address: it.address.clone(),
        rack: it.rack.clone(),
        answering: it.answering,
        fenced: it.fenced,
    });
    Contents {
        as_of: json::time(snapshot.taken_at_unix_ms),
        cluster_id: snapshot.cluster_id.clone(),
        kafka_version: snapshot.cluster.as_ref().and_then(|it| it.version.clone()),
        brokers: brokers.collect(),
        topics: snapshot.topics.len(),
        groups: snapshot.groups.len(),
        positions: snapshot.positions.len(),
        unknown_groups: snapshot.summary.unknown_groups,
        listing_complete: snapshot.summary.listing_complete,
    }
}

fn cluster(source: &Source) -> Cluster {
    let (View { fresh, health }, shard) = (source.board.view(), source.watched.shard);
    let phases = health.phase_times.iter().flat_map(|it| {
        [("offsets", it.offsets), ("groups", it.groups), ("refresh", it.refresh), ("trends", health.trends_time)]
    });
    let mut plugins = Vec::from_iter(&health.plugins);
    plugins.sort_by_key(|(_, it)| it.place);
    let plugins = plugins.into_iter().map(|(name, it)| Plugin {
        name: name.clone(),
        seconds: it.last_time.map(seconds),
        memory_bytes: it.memory_bytes,
        error: it.failure.as_deref().map(str::to_owned),
        failures: it.failures_by_reason.values().sum(),
    });
    Cluster {
        name: source.name.clone(),
        path: segment_for(&source.name),
        up: health.up,
        stale: fresh.is_none(),
        age_seconds: health.snapshot_age.map(seconds),
        snapshot: fresh.map(|it| contents(&it.snapshot)),
        shard: (!shard.is_whole()).then(|| Shard { index: shard.index(), count: shard.count() }),
        cycles: health.cycles,
        failed_cycles: health.failed_cycles,
        cycle_seconds: health.cycle_time.map(seconds),
        phases: phases.map(|(name, time)| Phase { name, seconds: seconds(time) }).collect(),
        plugins: plugins.collect(),
        troubles: health.troubles.to_vec(),
        firing_alerts: health.alerts.iter().filter(|it| it.fired_at_unix_ms.is_some()).count(),
    }
}

pub(super) fn list(sources: &[Source], max_bytes: usize) -> Outcome {
    let clusters = sources.iter().map(cluster).collect();
    body::json(&Clusters { clusters, version: env!("CARGO_PKG_VERSION") }, max_bytes)
}

pub(super) fn status(request: &Request) -> Outcome {
    body::json(&cluster(request.source), request.max_bytes)
}
