//! Tests that the files and names of past releases still work. Nothing in `tests/released` is ever rebuilt.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use lagline_rig::traffic::{Pace, Protocol, consume, consume_with};
use lagline_rig::{Collector, Kafka, KafkaOptions, Lagline, Prometheus, WAIT_TIMEOUT, built};

use crate::Case;
use crate::receiver::Receiver;

fn releases() -> Vec<PathBuf> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../released");
    let mut releases = Vec::from_iter(folder.read_dir().unwrap().map(|entry| entry.unwrap().path()));
    // The other folders each hold one file format, and are tested beside the code that reads it.
    releases.retain(|path| path.join("names.txt").exists());
    assert!(!releases.is_empty());
    releases
}

fn run(folder: &Path, arguments: &str) -> String {
    let output = Command::new(built("lagline"))
        .env_clear()
        .current_dir(folder)
        .args(arguments.split_whitespace())
        .output()
        .unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&[&output.stdout[..], &output.stderr].concat()));
    String::from_utf8(output.stdout).unwrap()
}

#[test]
fn released_plugins_have_the_same_effects_on_the_released_recording() {
    for release in releases() {
        for arguments in std::fs::read_to_string(release.join("plugin-tests.txt")).unwrap().lines() {
            run(&release, &format!("plugin test --recording=recording.gz {arguments}"));
        }
    }
}

/// The recording has a `kafka:` input, and the plugins were built for version 1.1.0 of the interface.
#[test]
fn released_sources_and_counters_have_the_same_effects_on_a_released_recording_with_inputs() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../released/inputs-1");
    let arguments = "--recording=recording.gz --plugin=mirrormaker.wasm slo.wasm=slo.yaml --expect=effects.expected";
    assert!(run(&folder, &format!("plugin test {arguments}")).contains("mirrormaker.a"));
}

#[test]
fn released_settings_and_state_files_open() {
    for release in releases() {
        run(&release, "check --offline --config=lagline.yaml");
        run(&release, "check --offline --state.file=state.json");
    }
}

/// The names in every release's `names.txt` for which `is_wanted` is true.
fn released_names(is_wanted: fn(&str) -> bool) -> BTreeSet<String> {
    let lists = Vec::from_iter(releases().iter().map(|release| std::fs::read_to_string(release.join("names.txt"))));
    let names = lists.iter().flat_map(|list| list.as_ref().unwrap().lines());
    let wanted = BTreeSet::from_iter(names.filter(|name| is_wanted(name)).map(str::to_owned));
    assert!(!wanted.is_empty());
    wanted
}

#[test]
fn released_flags_are_still_in_the_help() {
    let help = run(Path::new("."), "--help");
    // Only a line that defines a flag starts with one. Other lines may mention a flag that no longer exists.
    let definitions = help.lines().filter(|line| line.starts_with("  -") || line.starts_with("      --"));
    let flags = definitions.filter_map(|line| line.split([' ', '=', '[']).find(|word| word.starts_with("--")));
    let flags = BTreeSet::from_iter(flags.map(str::to_owned));
    let released = released_names(|name| name.starts_with("--"));
    assert_eq!(Vec::from_iter(released.difference(&flags)), [""; 0]);
}

#[test]
fn released_routes_are_still_served() {
    let lagline = Lagline::start(&["replay", releases()[0].join("recording.gz").to_str().unwrap()], &[]);
    lagline.api_until("groups", |_| true);
    let (_, document) = lagline.api("openapi.json");
    for route in released_names(|name| name.starts_with('/')) {
        assert!(document["paths"].get(&route).is_some(), "{route} is not in the OpenAPI document");
        let path = route.replace("{cluster}", "default").replace(['{', '}'], "");
        let body = String::from_utf8(lagline.get(&path, &[]).into_body()).unwrap();
        assert!(body.starts_with('{') && !body.contains("no such route"), "{route}: {body}");
    }
}

/// Turns on everything that has a metric, and gives each metric a reason to appear.
#[test]
fn released_metrics_are_still_scraped_and_pushed() {
    let kafka = Kafka::start(KafkaOptions::default());
    let mut case = Case::on(&kafka, "released").topic(&[100_000]);
    case.admin.set_topic_configs("released", &[("retention.ms", "3600000")]);
    case.admin.create_topics(&["released-bounded"], 1);
    case.admin.set_topic_configs("released-bounded", &[("retention.bytes", "1000000")]);
    // The member whose id sorts first gets the only partition. It stalls, which raises an alert.
    let stalled = case.group("stalled", &[1]);
    let _stuck = ["b", "a"].map(|id| {
        consume_with(&case.direct, &stalled, "released", Protocol::Classic, Pace::Stuck, &[("client.id", id)])
    });
    let group = case.group("reading", &[1]);
    let _consumer = consume(&case.direct, &group, "released", Protocol::Classic, Pace::Each(Duration::from_millis(20)));

    let folder = tempfile::tempdir().unwrap();
    let webhook = Receiver::start();
    let mut collector = Collector::start(Default::default());
    let flags = [
        "--metrics.names=kafka_exporter,lagline,kminion,koffset,kafka-lag-exporter",
        "--metrics.detail=partition",
        "--metrics.owners",
        "--offsets.source=topic",
        "--end-to-end.enabled",
        "--end-to-end.interval=100ms",
        "--end-to-end.timeout=1s",
        "--broker-settings.interval=1s",
        "--collect.min-interval=500ms",
        "--collect.align-tolerance=0.3",
        "--rate.window=3s",
        "--status.window=3s",
        "--plugin=alert",
        "--events.output=otlp",
        &webhook.flag(),
        &format!("--otlp.endpoint=http://{}", collector.address("http/protobuf")),
        &format!("--state.file={}", folder.path().join("state").display()),
        &format!("--record.file={}", folder.path().join("recording").display()),
        &format!("--kafka.server={}", case.direct),
    ];
    let lagline = case.lagline(&flags);
    let _primary = Prometheus::scraping(&[&lagline.address], "1s");

    let mut missing = released_names(|name| !name.starts_with(['-', '/']));
    let failed_commits = "kminion_end_to_end_offset_commits_failed_total";
    // That one needs a broker that hangs, which comes last.
    assert!(missing.remove(failed_commits));
    let deadline = std::time::Instant::now() + WAIT_TIMEOUT;
    while !missing.is_empty() {
        assert!(std::time::Instant::now() < deadline, "these metrics never appeared: {missing:?}");
        let scrape = lagline.scrape();
        for heading in scrape.text.lines().filter_map(|line| line.strip_prefix("# TYPE ")) {
            missing.remove(heading.split(' ').next().unwrap());
        }
        for point in collector.next_push() {
            missing.remove(&point.metric);
        }
    }
    kafka.broker(1).signal("STOP");
    lagline.scrape_until("a failed commit", |scrape| !scrape.all(failed_commits, &[]).is_empty());
    kafka.broker(1).signal("CONT");
}
