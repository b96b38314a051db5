//! Runs real plugins in the sandbox. `RIG_PLUGINS` names a folder of fresh builds to use instead of the committed ones.

use std::fs::Permissions;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use bytesize::ByteSize;
use lagline_engine::analyze::{AnalyzerSettings, FactIntervals};
use lagline_engine::model::{CommitHistory, RoundTrips, Snapshot};
use lagline_engine::sim;
use lagline_sandbox::{CacheError, CompileCache, Context, Failure, Limits, LoadError, Plugin, Sandbox, State};

const LIMITS: Limits = Limits {
    time: Duration::from_secs(60),
    memory: ByteSize::mib(32),
    response: ByteSize::mib(1),
    state: ByteSize::mib(1),
    log_lines: 10,
};
const SHORT_TIMEOUT: Limits = Limits { time: Duration::from_secs(2), ..LIMITS };

fn wasm(name: &str) -> Vec<u8> {
    let committed = concat!(env!("CARGO_MANIFEST_DIR"), "/../../plugins/dist");
    let folder = std::env::var_os("RIG_PLUGINS").map_or(committed.into(), PathBuf::from);
    std::fs::read(folder.join(name).with_extension("wasm")).unwrap()
}

async fn load(wasm: &[u8], settings: &str, limits: Limits) -> Result<Plugin, LoadError> {
    let sandbox = Sandbox::new()?;
    let mut plugin = Plugin::new(sandbox.load(&sandbox.compile(wasm)?)?, settings.to_owned(), limits);
    plugin.start(&State::default()).await.outcome.map(|()| plugin)
}

async fn unruly(act: &str, limits: Limits) -> Plugin {
    load(&wasm("unruly"), &format!("{act:?}"), limits).await.unwrap()
}

/// `pay-api` is behind, and `web-ui` is caught up.
fn sample() -> Arc<Snapshot> {
    Arc::new(sim::snapshot(|world| {
        world.topic("orders", &[10, 10]).commit("pay-api", "orders", 0, 4).commit("web-ui", "orders", 0, 10);
        world.member("pay-api", "m", "orders", &[0]);
    }))
}

async fn invoke(plugin: &mut Plugin, state: &mut State) -> Result<Arc<Snapshot>, Failure> {
    let mut snapshot = sample();
    let outcome = plugin.run(&mut snapshot, state, Context::default()).await.outcome;
    assert!(outcome.is_ok() || snapshot == sample());
    outcome.map(|_| snapshot)
}

async fn invoke_without_state(plugin: &mut Plugin) -> Arc<Snapshot> {
    invoke(plugin, &mut State::default()).await.unwrap()
}

#[tokio::test]
async fn relabel_sets_labels_as_a_core_module_and_as_a_component() {
    let settings = r#"{"groups": [{"match": "^(?<team>\\w+)-"}], "topics": [{"table": {"orders": {"tier": "gold"}}}]}"#;
    let module = wasm("relabel");
    let component = wit_component::ComponentEncoder::default().module(&module).unwrap().encode().unwrap();
    for wasm in [module, component] {
        let snapshot = invoke_without_state(&mut load(&wasm, settings, LIMITS).await.unwrap()).await;
        let labels = snapshot.inherited_labels(&snapshot.subscriptions[1]);
        assert_eq!(labels, [("team", "web"), ("tier", "gold")].into());
    }
}

#[tokio::test]
async fn a_guest_sees_every_table_and_its_cuts_are_applied() {
    let snapshot = invoke_without_state(&mut unruly("report", LIMITS).await).await;
    assert_eq!(snapshot.groups.iter().map(|group| &*group.name).collect::<Vec<_>>(), ["pay-api"]);
    let expected = [
        ("cluster_id", "sim"),
        ("brokers", r#"id: 2, address: "broker-2:9092", rack: None, answering: true"#),
        ("topics", r#"name: "orders", labels: [], internal: false, partitions: 2"#),
        ("partitions", "number: 1, leader: Some(2), replicas: 1, in-sync: 1, start: Some(0), end: Some(10)"),
        ("groups", r#"kind: "classic", state: Some("Stable"), members: Some(1), status: Status::Unknown"#),
        (
            "members",
            r#"host: "/127.0.0.1", status: Status::Unknown, backlog: Backlog { offsets: Some(6), complete: true"#,
        ),
        (
            "subscriptions",
            "seconds: Some(0.0), uncertainty-seconds: Some(0.0), stalled-seconds: Some(0.0), lost: Some(0)",
        ),
        ("positions", "partition: 1, member: None, commit: None, status: Status::Ok, backlog: Backlog { offsets: None"),
        ("counts", "4 0"),
        ("no_column", "None"),
        // Plugins store keys, so they never change.
        ("topics", "key: 2584716291032486,"),
    ];
    for (table, part) in expected {
        let seen = &snapshot.topics[0].labels[table];
        assert!(seen.contains(part), "{table}: {seen}");
    }
}

#[tokio::test]
async fn a_trap_costs_one_invocation_and_the_instance_but_not_the_state() {
    let mut plugin = unruly("trap-on-second-call", LIMITS).await;
    let mut state = State::default();
    let mut invocations = Vec::new();
    for _ in 0..3 {
        let calls =
            invoke(&mut plugin, &mut state).await.ok().map(|snapshot| snapshot.topics[0].labels["calls"].to_string());
        invocations.push((calls, state.len()));
    }
    assert_eq!(invocations, [(Some("1".to_owned()), 1), (None, 1), (Some("1".to_owned()), 2)]);
}

#[tokio::test]
async fn a_refused_response_saves_no_state() {
    let mut state = State::default();
    assert!(invoke(&mut unruly("bad-target", LIMITS).await, &mut state).await.is_err() && state.is_empty());
}

#[tokio::test]
async fn a_backtrace_names_the_guests_functions() {
    for (act, limits, function) in [("recurse", LIMITS, "unruly::recurse"), ("spin", SHORT_TIMEOUT, "unruly::spin")] {
        let failure = invoke(&mut unruly(act, limits).await, &mut State::default()).await.unwrap_err();
        assert_eq!(failure.backtrace[0], function);
    }
}

#[test]
fn the_cache_is_private_and_gives_only_whole_entries_that_nobody_else_could_write() {
    let parent = tempfile::tempdir().unwrap();
    let sandbox = Sandbox::new().unwrap();
    let guest = wasm("unruly");
    let cache = CompileCache::open(parent.path(), &sandbox).unwrap();
    let code = sandbox.compile(&guest).unwrap();
    assert!(cache.read(&guest).unwrap().is_none());
    cache.write(&guest, &code).unwrap();
    assert!(sandbox.load(&cache.read(&guest).unwrap().unwrap()).is_ok());
    assert!(cache.read(&wasm("echo")).unwrap().is_none());

    let folder = parent.path().join("compiled-plugins");
    let entry = folder.read_dir().unwrap().next().unwrap().unwrap().path();
    assert_eq!([&folder, &entry].map(|path| path.metadata().unwrap().permissions().mode() & 0o777), [0o700, 0o600]);
    let mut corrupt = std::fs::read(&entry).unwrap();
    corrupt[5_000] ^= 1;
    for content in [&corrupt[..], b"cut off", b""] {
        std::fs::write(&entry, content).unwrap();
        assert!(cache.read(&guest).unwrap().is_none());
    }

    cache.write(&guest, &code).unwrap();
    std::fs::set_permissions(&entry, Permissions::from_mode(0o602)).unwrap();
    assert!(matches!(cache.read(&guest), Err(CacheError::NotPrivate { .. })));
    cache.write(&guest, &code).unwrap();
    assert!(cache.read(&guest).unwrap().is_some());
    std::fs::set_permissions(&folder, Permissions::from_mode(0o1777)).unwrap();
    assert!(matches!(CompileCache::open(parent.path(), &sandbox), Err(CacheError::NotPrivate { .. })));
    assert!(matches!(CompileCache::open(&entry, &sandbox), Err(CacheError::Io { .. })));
}

#[test]
fn a_full_cache_deletes_its_oldest_entries_and_no_other_files() {
    let parent = tempfile::tempdir().unwrap();
    let sandbox = Sandbox::new().unwrap();
    let guest = wasm("unruly");
    let cache = CompileCache::open(parent.path(), &sandbox).unwrap();
    let files = ["other", "old.cwasm", "new.cwasm"].map(|name| parent.path().join("compiled-plugins").join(name));
    for (day, path) in (1..).zip(&files) {
        let file = std::fs::File::create(path).unwrap();
        file.set_len(300 << 20).unwrap();
        file.set_modified(std::time::UNIX_EPOCH + Duration::from_secs(day * 86_400)).unwrap();
    }
    cache.write(&guest, &sandbox.compile(&guest).unwrap()).unwrap();
    assert_eq!(files.map(|path| path.exists()), [true, false, true]);
}

#[tokio::test]
async fn the_sdks_columns_give_what_the_rows_do() {
    let mut guests = [load(&wasm("echo"), "{}", LIMITS).await.unwrap(), unruly("report", LIMITS).await];
    let mut monitor = sim::Monitor::new(sim::analyzer_settings());
    monitor.sim.world().topic("a", &[10, 20]).topic("b", &[5]).member("g", "m", "a", &[1]).commit("h", "b", 0, 99);
    // Every figure gets a value of its own, and at the end some are unknown.
    for cycle in 0..8 {
        monitor.sim.world().commit("g", "a", 0, cycle).commit("g", "a", 1, 2).log("a", 1).end += 7;
        monitor.sim.world().log("a", 1).start = 5;
        monitor.sim.world().hung.extend((cycle == 7).then_some(2));
        let shown = Arc::new(monitor.cycle());
        let mut reports = Vec::new();
        for guest in &mut guests {
            let mut snapshot = shown.clone();
            guest.run(&mut snapshot, &mut State::default(), Context::default()).await.outcome.unwrap();
            reports.push(snapshot.topics[0].labels.clone());
        }
        reports[0].retain(|table, _| !table.ends_with("_facts"));
        assert_eq!(reports[0].len(), 7);
        for (table, rows) in &reports[0] {
            assert_eq!(*rows, reports[1][table]);
        }
    }
}

#[tokio::test]
async fn the_facts_beside_lag_reach_a_plugin() {
    let every = Some(sim::Monitor::INTERVAL);
    let fact_intervals =
        FactIntervals { cluster: every, sizes: every, broker_configs: every, sizes_for_headroom: None };
    let mut monitor = sim::Monitor::new(AnalyzerSettings { fact_intervals, ..sim::analyzer_settings() });
    monitor.sim.world().topic("a", &[10, 20]).member("g", "m", "a", &[1]).commit("g", "a", 1, 2);
    monitor.sim.world().topic_configs.insert("a".into(), [("min.insync.replicas", "2")].into_iter().collect());
    monitor.cycle();
    let mut snapshot = monitor.cycle();
    sim::add_history(&mut snapshot, CommitHistory { count: 3.try_into().unwrap(), last_unix_ms: 77 });
    snapshot.members[0].session_timeout_ms = Some(45);
    snapshot.brokers.truncate(1);
    snapshot.brokers[0].round_trips = Some(RoundTrips { failed: 1, received: 2, lost: 3, last_seconds: Some(0.5) });

    let mut echo = load(&wasm("echo"), "{}", LIMITS).await.unwrap();
    let mut snapshot = Arc::new(snapshot);
    echo.run(&mut snapshot, &mut State::default(), Context::default()).await.outcome.unwrap();
    let tables = ["controller", "broker", "topic", "group", "member", "subscription", "position"];
    assert_eq!(
        tables.map(|table| snapshot.topics[0].labels[&*format!("{table}_facts")]
            .replace("Some", "")
            .replace(['(', ')'], "")),
        [
            "[1]",
            "[false, 100, 999900, 1000000, 3600000, 1, 2, 3, 0.5]",
            r#"[300, 30, 1, 0, 0, 1, {"min.insync.replicas": "2"}, false]"#,
            r#"["consumer", "range", 1, 0, 1, true, 3, 77]"#,
            "[1, 45]",
            "[1, 1, 3]",
            "[None, None, 3, 77]",
        ]
    );
}

#[tokio::test]
async fn a_file_that_is_not_a_plugin_is_rejected_with_what_is_expected() {
    let guest = wasm("unruly");
    let cases: [(&[u8], &str); 5] = [
        (b"", "not WebAssembly"),
        (b"#!/bin/sh", "not WebAssembly"),
        (b"\0asm\x01\0\0\0", "none of lagline's interfaces"),
        (&guest[..guest.len() / 2], "not a valid component"),
        (&guest, "failed to start: the plugin ran for more than"),
    ];
    for (wasm, message) in cases {
        let error = load(wasm, r#""spin-in-configure""#, SHORT_TIMEOUT).await.err().unwrap().to_string();
        assert!(error.contains(message), "{error}");
    }
}

#[tokio::test]
async fn a_dry_run_tells_whether_a_plugin_has_cuts() {
    let guest = unruly("", LIMITS).await;
    let state = State::default();
    let behind = Arc::new(sim::snapshot(|world| _ = world.topic("orders", &[10]).commit("pay-api", "orders", 0, 4)));
    // The guest drops groups that are caught up.
    for (snapshot, has_no_cuts) in [(behind, true), (sample(), false)] {
        let known = guest.dry_run_row_decisions(&snapshot, &state, Context::default(), false).await;
        assert_eq!((known.has_no_cuts, known.has_no_edits), (has_no_cuts, false));
    }
}
