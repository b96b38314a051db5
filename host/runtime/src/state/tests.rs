//! Restarts and outages at random moments, on the simulator with the bundled `alert` plugin and real state files.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use fastrand::Rng;
use lagline_config::{PluginArgument, Settings};
use lagline_engine::analyze::Analyzer;
use lagline_engine::collect::{Clock, Collector};
use lagline_engine::model::{Group, Status, Trend};
use lagline_engine::scaling::{ScalingRequest, ScalingSnapshot};
use lagline_engine::sim::{self, Monitor, World};
use lagline_export::History;
use lagline_export::incidents::Change;
use lagline_sandbox::{BUNDLED, Compiled, Plugin, Sandbox};
use lagline_store::recording::Entry;
use lagline_store::state::{SavedState, trends};

use super::open::read_trends;
use super::trends::Trends;
use crate::plugins::Pipeline;

/// Each group reads a topic of its own name.
const HEALTHY: [&str; 4] = ["prompt", "checkpointing", "transactional", "idle"];
const FAILING: [&str; 4] = ["stalled", "stopped", "slow", "uncommitted"];
/// The failing groups work until this step.
const FAILURE_STEP: u64 = 20;
const STEPS: u64 = 400;

fn cluster() -> Monitor {
    let monitor = Monitor::new(sim::analyzer_settings());
    let mut world = monitor.sim.world();
    for (coordinator, group) in (1..=2).cycle().zip(HEALTHY.into_iter().chain(FAILING)) {
        world.topic(group, &[10, 0]).commit(group, group, 0, 10).member(group, "m", group, &[0, 1]);
        world.group(group).coordinator = coordinator;
    }
    drop(world);
    monitor
}

/// Lets an interval of traffic happen, as far as the brokers allow. Consumers take a while to come back after an outage.
fn run_traffic(monitor: &Monitor, step: u64, consumers_are_back: bool) {
    let now = monitor.sim.true_unix_ms();
    let mut world = monitor.sim.world();
    let has_failed = step >= FAILURE_STEP;
    for group in HEALTHY.into_iter().chain(FAILING) {
        let has_leader = !world.hung.contains(&1);
        let coordinator = world.group(group).coordinator;
        let has_coordinator = !world.hung.contains(&coordinator) && !world.loading.contains(&coordinator);
        let log = world.log(group, 0);
        let is_transactional = group == "transactional";
        if has_leader && group != "idle" && (!is_transactional || (step.is_multiple_of(5) && step < 50)) {
            log.append([now; 10]);
            if is_transactional {
                log.markers.insert(log.end - 1);
            }
        }
        let end = log.end as i64;
        let commit = world.group(group).commits[&(group.to_owned(), 0)];
        let new_commit = match group {
            "transactional" if end > 10 => end - 1,
            "checkpointing" if !step.is_multiple_of(6) => commit,
            "stalled" | "stopped" if has_failed => commit,
            "slow" if has_failed => commit + 5,
            _ => end,
        };
        if consumers_are_back && has_leader && has_coordinator {
            world.commit(group, group, 0, new_commit);
        }
    }
    if has_failed {
        world.group("stopped").members.clear();
        world.log("uncommitted", 1).append([now]);
    }
}

fn begin_outage(world: &mut World, rng: &mut Rng) {
    let broker = rng.i32(1..=2);
    match rng.u8(..5) {
        0 => world.hung.extend([1, 2]),
        1 => _ = world.hung.insert(broker),
        2 => _ = world.loading.insert(broker),
        3 => world.silent_listings.extend([1, 2]),
        _ => {
            world.silent_listings.extend([1, 2]);
            world.loading.insert(broker);
            world.hung.insert(3 - broker);
        }
    }
}

fn save_trends(monitor: &Monitor, state_file: &Path) {
    let charts = History::default();
    let incidents = Default::default();
    let trends = Trends::of(&monitor.collector, &monitor.analyzer, &charts, &incidents, Default::default());
    let (encoder, encoded) = trends::pipe();
    encoder.encode(&trends).unwrap();
    encoded.write(&trends::path_beside(state_file)).unwrap();
}

/// Replaces everything that a process holds with what its files hold.
fn start(monitor: &mut Monitor, alert: &Compiled, state_file: &Path) -> Pipeline {
    monitor.sim.restart_clock();
    monitor.collector = Collector::new(sim::collector_settings());
    monitor.analyzer = Analyzer::new(sim::analyzer_settings());
    let trends = read_trends(&trends::path_beside(state_file));
    let trends_unix_ms = trends.as_ref().and_then(|trends| trends.analysis.watched_unix_ms());
    if let Some(trends) = trends {
        trends.restore(&mut monitor.collector, &mut monitor.analyzer);
    }

    let mut settings = Settings::defaults();
    settings.plugins.plugins.push(PluginArgument::new("alert", None));
    let spec = settings.plugin_specs().unwrap().remove(0);
    let saved = SavedState::read(state_file).unwrap();
    let plugin = Plugin::new(alert.clone(), "{}".to_owned(), spec.limits);
    Pipeline::of_one_plugin(spec, plugin, saved, trends_unix_ms)
}

async fn run(seed: u64, alert: &Compiled) {
    let mut rng = Rng::with_seed(seed);
    let folder = tempfile::tempdir().unwrap();
    let state_file = folder.path().join("state.json");
    let mut monitor = cluster();
    monitor.sim.world().denies_reads = seed % 2 == 1;
    let mut pipeline = start(&mut monitor, alert, &state_file);

    let mut fired = Vec::new();
    let mut were_bad = BTreeSet::new();
    let (mut outage_left, mut rejoin_left, mut downtime_left) = (0, 0, 0);
    for step in 0..STEPS {
        // The first steps show the groups at work, and the last ones let every alert fire.
        let is_disturbed = (15..STEPS - 120).contains(&step);
        if is_disturbed && outage_left == 0 && rng.u8(..25) == 0 {
            begin_outage(&mut monitor.sim.world(), &mut rng);
            outage_left = if rng.bool() { rng.u32(1..4) } else { rng.u32(30..45) };
            rejoin_left = rng.u32(..5);
        }
        run_traffic(&monitor, step, outage_left > 0 || rejoin_left == 0);
        if outage_left == 0 {
            rejoin_left = rejoin_left.saturating_sub(1);
        }

        if downtime_left > 0 {
            monitor.sim.advance(Monitor::INTERVAL);
            downtime_left -= 1;
        } else {
            let entry = match monitor.try_cycle() {
                Some(snapshot) => Entry::Snapshot(Arc::new(snapshot)),
                None => Entry::Failure { at_unix_ms: monitor.sim.unix_ms(), some_broker_answered: false },
            };
            let output = pipeline.process(entry).await;
            assert!(output.warnings.is_empty(), "seed {seed}: {}", output.warnings[0].for_the_log);
            for group in output.snapshot.iter().flat_map(|snapshot| &snapshot.groups) {
                let (name, status) = (&group.name, group.trend.status);
                assert!(
                    status != Status::Ok || !were_bad.contains(name),
                    "seed {seed}, step {step}: {name} is ok again"
                );
                if status > Status::Unknown {
                    assert!(FAILING.contains(&&**name), "seed {seed}, step {step}: {name} is {status:?}");
                    were_bad.insert(name.clone());
                }
            }
            for event in output.events.iter().filter(|event| &*event.alert.source == "alert") {
                // The outage of a broker is itself worth an alert, which ends with it.
                if &*event.alert.identity.name == "KafkaBrokerBlocksConsumers" {
                    continue;
                }
                assert_eq!(event.state(), "firing", "seed {seed}, step {step}: {}", event.alert);
                fired.push(format!("{} {}", event.alert.identity.name, event.alert.labels["consumergroup"]));
            }
            if is_disturbed && rng.u8(..15) == 0 {
                pipeline.saved_state().write(&state_file).unwrap();
                save_trends(&monitor, &state_file);
                pipeline = start(&mut monitor, alert, &state_file);
                downtime_left = if rng.u8(..4) == 0 { rng.u32(30..45) } else { rng.u32(..3) };
            }
        }

        outage_left = outage_left.saturating_sub(1);
        if outage_left == 0 {
            let world = &mut *monitor.sim.world();
            for brokers in [&mut world.hung, &mut world.loading, &mut world.silent_listings] {
                brokers.clear();
            }
        }
    }
    fired.sort();
    let expected = [
        "KafkaConsumerFallingBehind slow",
        "KafkaConsumerNeverCommitted uncommitted",
        "KafkaConsumerStuck stalled",
        "KafkaConsumerStuck stopped",
    ];
    assert_eq!((fired, were_bad.len()), (expected.map(String::from).into(), FAILING.len()), "seed {seed}");
}

fn compile_alert_plugin() -> Compiled {
    let sandbox = Sandbox::new().unwrap();
    let wasm = BUNDLED.iter().find(|bundled| bundled.name == "alert").unwrap().wasm();
    sandbox.load(&sandbox.compile(&wasm).unwrap()).unwrap()
}

/// The released files were saved after 80 steps of [`run_traffic`], with a webhook that had accepted nothing.
#[tokio::test]
async fn released_state_with_trends_opens_whole() {
    let folder = tempfile::tempdir().unwrap();
    let state_file = folder.path().join("state.json");
    let released = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/released/trends-1");
    for name in ["state.json", "state.json.trends"] {
        std::fs::copy(released.join(name), folder.path().join(name)).unwrap();
    }
    assert_eq!(SavedState::read(&state_file).unwrap().undelivered["webhook"].len(), 3);
    let trends = read_trends(&trends::path_beside(&state_file)).unwrap();
    assert_eq!(trends.charts.of("stalled").last().unwrap().lag, Some(600.0));

    let mut monitor = cluster();
    for step in 0..80 {
        run_traffic(&monitor, step, true);
        monitor.sim.advance(Monitor::INTERVAL);
    }
    let mut pipeline = start(&mut monitor, &compile_alert_plugin(), &state_file);
    monitor.sim.world().silent_listings.extend([1, 2]);
    let snapshot = monitor.cycle();
    let describe = |group: &Group| {
        let Trend { status, stalled, time_lag, produce_rate, .. } = group.trend;
        let seconds = time_lag.unwrap().at_least;
        format!("{} {} {} {seconds} {:.1}", group.name, status.as_str(), stalled.unwrap(), produce_rate.unwrap())
    };
    let expected = [
        "checkpointing ok 0 10 0.8",
        "idle ok 0 0 0.0",
        "prompt ok 0 0 0.8",
        "slow falling-behind 0 300 0.8",
        "stalled stalled 590 600 0.8",
        "stopped stopped 590 600 0.8",
        "transactional ok 0 0 0.0",
        "uncommitted stalled 590 0 0.8",
    ];
    assert_eq!(Vec::from_iter(snapshot.groups.iter().map(describe)), expected);
    // The rule for this alert is newer than the file.
    let events = pipeline.process(Entry::Snapshot(Arc::new(snapshot))).await.events;
    assert_eq!(Vec::from_iter(events.iter().map(|event| &*event.alert.identity.name)), ["KafkaConsumerFallingBehind"]);
    assert_eq!(pipeline.alerts().filter(|alert| !alert.held).count(), 4);
}

#[tokio::test]
async fn restarts_and_outages_never_turn_a_bad_status_ok_resolve_an_alert_or_fire_one_for_a_healthy_group() {
    let alert = compile_alert_plugin();
    let seeds = std::env::var("SEEDS").map_or(24, |count| count.parse().unwrap());
    for seed in 0..seeds {
        run(seed, &alert).await;
    }
}

/// The released files were saved after a minute of `examples/demo/run`.
#[test]
fn released_state_with_causes_opens_whole() {
    let state_file = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/released/causes-1/state.json");
    assert!(SavedState::read(&state_file).is_ok());
    let trends = read_trends(&trends::path_beside(&state_file)).unwrap();
    let first_cause = |group: &str| {
        trends.incidents.of(Some(&group.into())).find_map(|incident| match &incident.change {
            Change::Cause(cause) => Some(cause.kind.as_str()),
            _ => None,
        })
    };
    assert_eq!(
        ["reports-gone", "billing-stuck", "search-slow", "checkout-healthy"].map(first_cause),
        [Some("no-consumers"), Some("stuck-member"), Some("hot-partition"), None]
    );
}

/// The file was saved on real Kafka, after the group `orders` had been led down to a size that was too small.
#[test]
fn a_trends_file_with_throughputs_opens() {
    let state_file = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/released/scaling-1/state.json");
    let trends = read_trends(&trends::path_beside(&state_file)).unwrap();
    let snapshot =
        lagline_engine::sim::snapshot(|world| _ = world.topic("orders", &[10]).commit("orders", "orders", 0, 4));
    let window = Duration::from_secs(60);
    let scaling =
        ScalingSnapshot::new(&snapshot, Default::default(), &ScalingSnapshot::from_memory(trends.scaling), window);
    let throughput = scaling.for_group("orders", &ScalingRequest::new(window)).unwrap().recommendation.throughput;
    assert!((40.0..=55.0).contains(&throughput.unwrap()), "{throughput:?}");
}
