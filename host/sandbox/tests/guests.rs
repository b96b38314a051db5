//! Real guests in the sandbox. `RIG_PLUGINS` names a folder of fresh builds to use instead of the committed ones.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use bytesize::ByteSize;
use lagline_engine::sim;
use lagline_engine::snapshot::Snapshot;
use lagline_sandbox::{FailureKind, Limits, LoadError, Plugin, Sandbox};

const LIMITS: Limits = Limits { time: Duration::from_secs(60), memory: ByteSize::mib(32), answer: ByteSize::mib(1) };
const IMPATIENT: Limits = Limits { time: Duration::from_secs(2), ..LIMITS };

fn wasm(name: &str) -> Vec<u8> {
    let committed = concat!(env!("CARGO_MANIFEST_DIR"), "/../../plugins/dist");
    let folder = std::env::var_os("RIG_PLUGINS").map_or(committed.into(), PathBuf::from);
    std::fs::read(folder.join(name).with_extension("wasm")).unwrap()
}

async fn load(wasm: &[u8], settings: &str, limits: Limits) -> Result<Plugin, LoadError> {
    Sandbox::new().unwrap().load("guest", wasm, settings.to_owned(), limits).await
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

async fn after(plugin: &mut Plugin) -> Arc<Snapshot> {
    let mut snapshot = sample();
    plugin.run(&mut snapshot).await.unwrap();
    snapshot
}

#[tokio::test]
async fn relabel_sets_labels_as_a_core_module_and_as_a_component() {
    let settings = r#"{"groups": [{"match": "^(?<team>\\w+)-"}], "topics": [{"table": {"orders": {"tier": "gold"}}}]}"#;
    let module = wasm("relabel");
    let component = wit_component::ComponentEncoder::default().module(&module).unwrap().encode().unwrap();
    for wasm in [module, component] {
        let snapshot = after(&mut load(&wasm, settings, LIMITS).await.unwrap()).await;
        let labels = snapshot.inherited_labels(&snapshot.subscriptions[1]);
        assert_eq!(labels, [("team", "web"), ("tier", "gold")].into());
    }
}

#[tokio::test]
async fn a_reserved_label_in_the_settings_is_refused_at_load() {
    let error = load(&wasm("relabel"), r#"{"groups": [{"set": {"job": "x"}}]}"#, LIMITS).await.err().unwrap();
    assert!(
        error.to_string().contains(r#"refuses its settings: groups[0].set: the label "job" is reserved"#),
        "{error}"
    );
}

#[tokio::test]
async fn a_guest_sees_every_table_and_its_cuts_are_applied() {
    let snapshot = after(&mut unruly("report", LIMITS).await).await;
    assert_eq!(snapshot.groups.iter().map(|it| &*it.name).collect::<Vec<_>>(), ["pay-api"]);
    let expected = [
        ("cluster_id", "sim"),
        ("brokers", r#"id: 2, address: "broker-2:9092", rack: None, answering: true"#),
        ("topics", r#"name: "orders", labels: [], internal: false, partitions: 2"#),
        ("partitions", "number: 1, leader: Some(2), replicas: 1, in-sync: 1, start: Some(0), end: Some(10)"),
        ("groups", r#"kind: "classic", state: Some("Stable"), members: Some(1), status: Status::Ok"#),
        ("members", r#"host: "/127.0.0.1", status: Status::Ok, backlog: Backlog { offsets: Some(6), complete: true"#),
        (
            "subscriptions",
            "seconds: Some(0.0), uncertainty-seconds: Some(0.0), stalled-seconds: Some(0.0), lost: Some(0)",
        ),
        ("positions", "partition: 1, member: None, commit: None, status: Status::Ok, backlog: Backlog { offsets: None"),
        ("counts", "4 0"),
    ];
    for (table, part) in expected {
        let seen = &snapshot.topics[0].labels[table];
        assert!(seen.contains(part), "{table}: {seen}");
    }
}

#[tokio::test]
async fn a_trap_costs_one_turn_and_the_instance() {
    let mut plugin = unruly("trap-on-second-call", LIMITS).await;
    assert_eq!(&*after(&mut plugin).await.topics[0].labels["calls"], "1");
    assert_eq!(plugin.run(&mut sample()).await.unwrap_err().kind, FailureKind::Trap);
    assert_eq!(&*after(&mut plugin).await.topics[0].labels["calls"], "1");
}

#[tokio::test]
async fn a_failure_names_its_cause_and_changes_nothing() {
    let cases = [
        ("spin", IMPATIENT, FailureKind::Timeout, "more than 2s, the limit of --plugin.timeout"),
        ("sleep", IMPATIENT, FailureKind::Timeout, "--plugin.timeout"),
        ("hoard", LIMITS, FailureKind::Memory, "over 32.0 MiB, the limit of --plugin.max-memory"),
        ("recurse", LIMITS, FailureKind::Trap, "wasm trap"),
        ("give-up", LIMITS, FailureKind::Error, r"gave up\non purpose"),
        ("flood", LIMITS, FailureKind::Refused, "over 1.0 MiB, the limit of --plugin.max-answer-size"),
        ("bad-index", LIMITS, FailureKind::Refused, "no group with index 4294967295"),
    ];
    for (act, limits, kind, message) in cases {
        let mut snapshot = sample();
        let failure = unruly(act, limits).await.run(&mut snapshot).await.unwrap_err();
        assert_eq!(failure.kind, kind, "{act}: {failure}");
        assert!(failure.message.contains(message), "{act}: {failure}");
        assert_eq!(snapshot, sample(), "{act}");
    }
}

#[tokio::test]
async fn a_file_that_is_no_plugin_is_refused_with_what_is_expected() {
    let guest = wasm("unruly");
    let mut newer = wit_component::ComponentEncoder::default().module(&guest).unwrap().encode().unwrap();
    let export = b"lagline:plugin/relabel@1";
    let places: Vec<_> = (0..newer.len()).filter(|&at| newer[at..].starts_with(export)).collect();
    places.into_iter().for_each(|at| newer[at + export.len() - 1] = b'2');
    let cases: [(&[u8], &str); 6] = [
        (b"", "not WebAssembly"),
        (b"#!/bin/sh", "not WebAssembly"),
        (b"\0asm\x01\0\0\0", "none of lagline's interfaces"),
        (&guest[..guest.len() / 2], "not a valid component"),
        (&newer, "relabel@2.0.0, lagline:plugin/setup@1.0.0: expected lagline:plugin/setup@1.0.0"),
        (&guest, "failed to start: it ran for more than"),
    ];
    for (wasm, message) in cases {
        let error = load(wasm, r#""spin-in-configure""#, IMPATIENT).await.err().unwrap().to_string();
        assert!(error.contains(message), "{error}");
    }
}
